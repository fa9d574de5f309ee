//! What the makers' tools print of a topology, as people paste it.
//!
//! Pasting turns tabs into spaces or into nothing, and leaves the terminal's underlining in the
//! header. So cells are told apart by what they say, never by their column.

mod nvidia_smi;
mod rocm_smi;
mod table;

use crate::Topology;
use table::Line;

pub(crate) fn parse(text: &str) -> Result<Topology, String> {
    let text = text.to_ascii_uppercase();
    let lines = Line::all(&text);
    match (nvidia_smi::parse(&lines)?, rocm_smi::parse(&lines)?) {
        (Some(topology), None) | (None, Some(topology)) => Ok(topology),
        (Some(_), Some(_)) => Err("it holds the tables of both nvidia-smi and rocm-smi".into()),
        (None, None) => Err("it holds neither the matrix of `nvidia-smi topo -m`, nor the link \
                             types of `rocm-smi --showtopo`, nor an outcome of minim's"
            .into()),
    }
}
