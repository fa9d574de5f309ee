//! The matrix of `nvidia-smi topo -m`. A row has links to GPUs, links to network cards, and then
//! affinities.

use super::table::{Cell, Line, Notation, Table};
use crate::model::Host;
use crate::{CpuList, Gpu, LinkKind, Topology};

const NOTATION: Notation =
    Notation { itself: "X", examples: "a link such as NV4 or SYS", parse: parse_cell };

/// Drivers of the Pascal era say SOC.
const DISTANCES: [(&str, LinkKind); 6] = [
    ("PIX", LinkKind::Pix),
    ("PXB", LinkKind::Pxb),
    ("PHB", LinkKind::Phb),
    ("NODE", LinkKind::Node),
    ("SYS", LinkKind::Sys),
    ("SOC", LinkKind::Sys),
];

/// The cells of `nvidia-smi topo -p2p`. Its tables are passed over, since one does not say which of
/// five abilities it shows.
const P2P_STATUSES: [&str; 8] = ["X", "OK", "CNS", "GNS", "TNS", "NS", "DR", "U"];

/// The columns that may follow the links, in order.
const AFFINITY_COLUMNS: [&str; 3] = ["CPU AFFINITY", "NUMA AFFINITY", "GPU NUMA ID"];

/// nvidia-smi ends a list of CPUs after this many entries, with no sign of it.
const MAX_CPU_ENTRIES: usize = 6;

/// The matrix in `lines`, if there is one.
pub(super) fn parse(lines: &[Line]) -> Result<Option<Topology>, String> {
    let lines: Vec<Line> = lines.iter().map(|line| line.split_words(split_cells)).collect();
    let Some(first) = lines.iter().position(is_row) else { return Ok(None) };
    let Table { rows, links } = Table::read(&lines, first, &NOTATION)?;
    // A lone X is the P2P table of one GPU.
    let is_further_row = |line: &&Line| is_row(line) && line.words.len() > 2;
    if let Some(line) = lines[first + rows.len()..].iter().find(is_further_row) {
        let gpu = line.words[0];
        return Err(line.error(format!("the matrix has ended, yet here is a row of {gpu}")));
    }

    let header = lines[first - 1].text();
    let columns = AFFINITY_COLUMNS.iter().filter(|name| header.contains(*name)).count();
    // Some systems, such as WSL, leave whole columns blank.
    let first_cells = affinities(rows[0].1);
    let is_unknown = first_cells.iter().all(|word| *word == "N/A")
        && rows.iter().all(|(_, row)| affinities(row) == first_cells);
    let columns = if is_unknown { columns.min(first_cells.len()) } else { columns };
    let gpu = |(index, row)| parse_gpu(index, row, columns).map_err(|problem| row.error(problem));
    let gpus: Vec<Gpu> = rows.into_iter().map(gpu).collect::<Result<_, _>>()?;
    let host = Host { cores: implied_cores(&gpus), ..Host::default() };
    Ok(Some(Topology { gpus, links, host }))
}

fn is_row(line: &Line) -> bool {
    let cells = &line.words[1..];
    let is_p2p = cells.len() > 1 && cells.iter().all(|cell| P2P_STATUSES.contains(cell));
    line.gpu().is_some() && cells.first().is_some_and(|word| is_cell(word)) && !is_p2p
}

fn is_cell(word: &str) -> bool {
    word == NOTATION.itself || parse_cell(word).is_some()
}

fn parse_cell(word: &str) -> Option<Cell> {
    match DISTANCES.iter().find(|(name, _)| *name == word) {
        Some(&(_, distance)) => Some((distance, 0)),
        None => Some((LinkKind::NvLink, word.strip_prefix("NV")?.parse().ok().filter(|&n| n > 0)?)),
    }
}

/// Parts the cells that have run together in `word`, such as `NODEPXB` or `GPU1NV18`.
fn split_cells(word: &str) -> Vec<&str> {
    let numbered = |text: &str, prefix: &str| {
        let digits = text.strip_prefix(prefix)?.bytes().take_while(u8::is_ascii_digit);
        Some(prefix.len() + digits.count()).filter(|&length| length > prefix.len())
    };
    let first_length = |text: &str| {
        let distance = DISTANCES.iter().find(|(name, _)| text.starts_with(name));
        distance.map(|(name, _)| name.len()).or(numbered(text, "NV")).or(numbered(text, "GPU"))
    };
    let (mut cells, mut rest) = (Vec::new(), word);
    while let Some(length) = first_length(rest) {
        cells.push(&rest[..length]);
        rest = &rest[length..];
    }
    match rest.bytes().next() {
        None => cells,
        Some(b'0'..=b'9') => [cells, vec![rest]].concat(),
        Some(_) => vec![word],
    }
}

/// The cells that follow the links of `row`.
fn affinities<'a>(row: &Line<'a>) -> Vec<&'a str> {
    row.words[1..].iter().copied().skip_while(|word| is_cell(word)).collect()
}

/// Reads the affinities at the end of `row`, for which the header has `columns`.
fn parse_gpu(index: usize, row: &Line, columns: usize) -> Result<Gpu, String> {
    let words = affinities(row);
    let is_number = |word: &str| word.parse::<u16>().is_ok();
    let (cpus, nodes) = match (columns.checked_sub(words.len()), &words[..]) {
        (Some(0), []) | (Some(1), ["N/A"] | ["N/A", "N/A"]) => ("N/A", "N/A"),
        (Some(0), &[cpus]) => (cpus, "N/A"),
        (Some(0), &[cpus, nodes, ..]) => (cpus, nodes),
        // Where the caller may use none of a GPU's CPUs, their cell is blank.
        (Some(1), &[node, ..]) if is_number(node) => ("N/A", node),
        (Some(1), &[cpus, node]) if is_number(node) => (cpus, node),
        _ => {
            return Err(format!(
                "{:?} does not fit the header's columns: the row is cut off, or its spaces are wrong",
                words.join(" ")
            ));
        }
    };
    let list = |word: &str| (word != "N/A").then(|| word.parse::<CpuList>()).transpose();
    let numa_nodes = list(nodes).map_err(|_| format!("{nodes:?} is not a NUMA node"))?;
    let gpu = Gpu { index, numa_node: numa_nodes.and_then(|nodes| nodes.only()), ..Gpu::default() };
    Ok(match cpus.split(',').count() {
        MAX_CPU_ENTRIES => Gpu { first_cpus: list(cpus)?, ..gpu },
        _ => Gpu { cpus: list(cpus)?, ..gpu },
    })
}

/// The cores that lists like `0-23,48-71` imply. Linux on x86 numbers every core's first thread
/// before any second one, so two runs of one length are the same cores twice.
fn implied_cores(gpus: &[Gpu]) -> Vec<CpuList> {
    let mut siblings = std::collections::BTreeSet::new();
    for cpus in gpus.iter().filter_map(|gpu| gpu.cpus.as_ref()) {
        if let [(a, a_last), (b, b_last)] = cpus.runs()[..]
            && a_last - a == b_last - b
            && a_last > a
        {
            siblings.extend((a..=a_last).zip(b..=b_last));
        }
    }
    siblings.into_iter().map(|(first, second)| CpuList::of([first, second])).collect()
}
