//! A topology in a file: the outcome of `minim topology --json`, or a pasted matrix.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use crate::model::{Host, check_gpu_count, ordered_pairs};
use crate::{Error, Gpu, Link, LinkKind, Topology, pasted};

/// Room for the indented outcome of as many GPUs as a file may have.
const MAX_BYTES: u64 = 4 << 20;

impl Topology {
    /// Reads a saved outcome, or the text of `nvidia-smi topo -m` or `rocm-smi --showtopo`, of at
    /// most 4 MiB and 128 GPUs.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| {
                let decoder =
                    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
                decoder.take(MAX_BYTES + 1).read_to_end(&mut bytes)
            })
            .map_err(|cause| Error::Unreadable { path: path.to_owned(), cause })?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(Error::TooLarge { path: path.to_owned(), max_bytes: MAX_BYTES });
        }
        let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n");
        let is_saved = text.trim_start().starts_with('{') || text.contains("\"gpus\"");
        let topology = if is_saved { parse_saved(&text) } else { pasted::parse(&text) };
        topology.map_err(|problem| Error::Malformed { path: path.to_owned(), problem })
    }
}

/// The facts of an outcome. Its ring and summary follow from them, so they are not read.
#[derive(Deserialize)]
struct Saved {
    gpus: Vec<Gpu>,
    links: Vec<Link>,
    #[serde(default)]
    host: Host,
}

impl Serialize for Topology {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut outcome = serializer.serialize_struct("Topology", 5)?;
        outcome.serialize_field("gpus", &self.gpus)?;
        outcome.serialize_field("links", &self.links)?;
        outcome.serialize_field("host", &self.host)?;
        outcome.serialize_field("ring", &self.ring())?;
        outcome.serialize_field("summary", &self.summary())?;
        outcome.end()
    }
}

/// Reads the last object that starts a line: a log may hold other objects, and the lines of stderr.
pub(crate) fn parse_saved(text: &str) -> Result<Topology, String> {
    let start = text.rfind("\n{").unwrap_or(0);
    // Blank lines in place of what is skipped keep the line numbers of errors true.
    let object = "\n".repeat(text[..start].matches('\n').count()) + &text[start..];
    let Saved { gpus, links, host } =
        Saved::deserialize(&mut serde_json::Deserializer::from_str(&object))
            .map_err(|error| error.to_string())?;
    check_gpu_count(gpus.len())?;
    let mut indices = HashSet::new();
    if let Some(gpu) = gpus.iter().find(|gpu| !indices.insert(gpu.index)) {
        return Err(format!("it lists GPU {} twice", gpu.index));
    }

    let mut by_pair = HashMap::new();
    for mut link in links {
        let Link { from, to, .. } = link;
        if matches!(link.kind, LinkKind::NvLink | LinkKind::Unknown) {
            link.nvlinks = link.nvlinks.filter(|&count| count > 0);
        }
        if from == to || !indices.contains(&from) || !indices.contains(&to) {
            return Err(format!("its link from {from} to {to} does not join two of its GPUs"));
        }
        if by_pair.insert((from, to), link).is_some() {
            return Err(format!("it has two links from GPU {from} to GPU {to}"));
        }
    }
    let links = ordered_pairs(gpus.len()).map(|(a, b)| {
        let (from, to) = (gpus[a].index, gpus[b].index);
        by_pair
            .remove(&(from, to))
            .ok_or_else(|| format!("it has no link from GPU {from} to GPU {to}"))
    });
    Ok(Topology { links: links.collect::<Result<_, _>>()?, gpus, host })
}
