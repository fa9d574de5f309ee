//! The text of `rocm-smi --showtopo`: its table of link types, and its lines about NUMA nodes.

use super::table::{Cell, Line, Notation, Table, leading_number};
use crate::model::Host;
use crate::{Gpu, LinkKind, Topology};

const TITLE: &str = "LINK TYPE BETWEEN TWO GPUS";

const NOTATION: Notation = Notation { itself: "0", examples: "PCIE or XGMI", parse: parse_cell };

/// The first is Linux's node for the card, which is -1 where the firmware names none. The second
/// is the compute driver's.
const NODE_LABELS: [&str; 2] = ["NUMA AFFINITY: ", "NUMA NODE: "];

/// The topology in `lines`, if they have the table.
pub(super) fn parse(lines: &[Line]) -> Result<Option<Topology>, String> {
    let mut titles = (0..lines.len()).filter(|&at| lines[at].text().contains(TITLE));
    let Some(title) = titles.next() else { return Ok(None) };
    if let Some(second) = titles.next() {
        return Err(lines[second].error("here is a second table of link types"));
    }
    let first = title + 2;
    if first >= lines.len() {
        return Err(lines[title].error("the table under this title is cut off"));
    }
    let Table { rows, mut links } = Table::read(lines, first, &NOTATION)?;
    if let Some((_, row)) = rows.iter().find(|(_, row)| row.words.len() > 1 + rows.len()) {
        return Err(row.error("the row does not fit the header's columns"));
    }

    let facts: Vec<(usize, String)> = lines.iter().filter_map(fact_of_a_gpu).collect();
    let gpu = |&(index, _): &(usize, _)| {
        Ok(Gpu { index, numa_node: numa_node(index, &facts)?, ..Gpu::default() })
    };
    let gpus: Vec<Gpu> = rows.iter().map(gpu).collect::<Result<_, String>>()?;
    let node = |index| gpus.iter().find(|gpu| gpu.index == index)?.numa_node;
    for link in links.iter_mut().filter(|link| link.kind == LinkKind::Pcie) {
        if node(link.from).zip(node(link.to)).is_some_and(|(from, to)| from != to) {
            link.kind = LinkKind::Sys;
        }
    }
    Ok(Some(Topology { gpus, links, host: Host::default() }))
}

fn parse_cell(word: &str) -> Option<Cell> {
    match word {
        "PCIE" => Some((LinkKind::Pcie, 0)),
        "XGMI" => Some((LinkKind::Xgmi, 0)),
        _ => None,
    }
}

/// The index and the fact in a line such as `GPU[0] : (Topology) Numa Node: 1`. Old releases
/// write `GPU 0`.
fn fact_of_a_gpu(line: &Line) -> Option<(usize, String)> {
    let text = line.text();
    let (gpu, fact) = text.strip_prefix("GPU")?.split_once("(TOPOLOGY) ")?;
    Some((leading_number(gpu.trim_start_matches(['[', ' ']))?, fact.into()))
}

fn numa_node(index: usize, facts: &[(usize, String)]) -> Result<Option<usize>, String> {
    let own = || facts.iter().filter(|(gpu, _)| *gpu == index);
    let values = NODE_LABELS.map(|label| own().find_map(|(_, fact)| fact.strip_prefix(label)));
    if values == [None, None] && !facts.is_empty() {
        return Err(format!("the NUMA node of GPU{index} is missing"));
    }
    Ok(values.into_iter().find_map(|value| value?.parse::<u16>().ok()).map(usize::from))
}
