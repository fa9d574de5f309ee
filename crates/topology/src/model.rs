//! A machine as plain data. The names of the fields are those of the saved outcome.

use std::fmt;

use itertools::Itertools;
use minim_gpu::DeviceChoice;
use serde::{Deserialize, Serialize};

use crate::{CpuList, Error};

/// The most GPUs in a file. The largest NVLink rack has 72.
const MAX_GPUS: usize = 128;

/// A machine's GPUs, their links, and its CPUs. It serializes as the outcome of `minim topology`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Topology {
    pub(crate) gpus: Vec<Gpu>,
    /// One for each of [`ordered_pairs`], in that order.
    pub(crate) links: Vec<Link>,
    pub(crate) host: Host,
}

/// One GPU. `None` stands for unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gpu {
    /// CUDA's number for it, or in a pasted matrix its tool's. Cards that only OpenCL
    /// shows have the numbers after CUDA's.
    pub index: usize,
    /// The N of `opencl:N`, if OpenCL drives it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opencl: Option<usize>,
    pub name: Option<String>,
    /// Its UUID, as nvidia-smi writes it.
    pub uuid: Option<String>,
    /// Its PCI address, as Linux writes it.
    pub pci_address: Option<String>,
    /// Its PCIe link now. An idle card slows its link to save power.
    pub pcie: Option<PcieLink>,
    /// Its PCIe link at best.
    pub pcie_max: Option<PcieLink>,
    /// The nearest NUMA node.
    pub numa_node: Option<usize>,
    /// The nearby CPUs.
    pub cpus: Option<CpuList>,
    /// The first of them, where nvidia-smi may have cut off the rest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_cpus: Option<CpuList>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PcieLink {
    /// Such as 4 for PCIe 4.0.
    pub generation: u32,
    /// Such as 16 for x16.
    pub lanes: u32,
}

/// The path from one GPU to another. `None` stands for unknown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    /// A GPU's index, as `to` is.
    pub from: usize,
    pub to: usize,
    /// The fastest path known.
    pub kind: LinkKind,
    /// How many NVLinks join them.
    #[serde(default = "no_nvlinks")]
    pub nvlinks: Option<u16>,
    /// For NVLink, whether it runs through a switch.
    pub nvswitch: Option<bool>,
    /// Whether the first can address the second's memory.
    pub p2p: Option<bool>,
}

/// A link between GPUs alone, or the PCIe distance by nvidia-smi's name for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LinkKind {
    /// NVLink, direct or by switch.
    NvLink,
    /// AMD's Infinity Fabric.
    Xgmi,
    /// At most one PCIe switch lies between.
    Pix,
    /// Several PCIe switches do.
    Pxb,
    /// A host bridge does.
    Phb,
    /// Two host bridges of one NUMA node do.
    Node,
    /// The GPUs are on different NUMA nodes.
    Sys,
    /// PCIe, at an unknown distance.
    Pcie,
    Unknown,
}

/// What binding needs to know of the CPUs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Host {
    /// Those that the process may use.
    pub(crate) allowed_cpus: Option<CpuList>,
    /// The threads of each core. A CPU in none of these is a core of its own.
    pub(crate) cores: Vec<CpuList>,
    /// The CPUs that share each L3 cache.
    pub(crate) l3_groups: Vec<CpuList>,
}

/// Refuses a file with too many GPUs.
pub(crate) fn check_gpu_count(count: usize) -> Result<(), String> {
    match count {
        ..=MAX_GPUS => Ok(()),
        _ => Err(format!("it has more than the limit of {MAX_GPUS} GPUs")),
    }
}

fn no_nvlinks() -> Option<u16> {
    Some(0)
}

/// Each ordered pair of different positions below `count`, row by row.
pub(crate) fn ordered_pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(move |a| (0..count).filter(move |&b| a != b).map(move |b| (a, b)))
}

impl Gpu {
    pub fn choice(&self) -> DeviceChoice {
        self.opencl.map_or(DeviceChoice::Index(self.index), DeviceChoice::OpenCl)
    }

    /// Its nearby CPUs, as far as they are known.
    pub fn listed_cpus(&self) -> Option<&CpuList> {
        self.cpus.as_ref().or(self.first_cpus.as_ref())
    }

    /// Such as `GPU 0`, or `opencl:1`.
    pub fn label(&self) -> String {
        self.opencl.map_or(format!("GPU {}", self.index), |number| format!("opencl:{number}"))
    }
}

impl Topology {
    pub fn gpus(&self) -> &[Gpu] {
        &self.gpus
    }

    /// The link between the GPUs with these indices, if they are two of this topology's.
    pub fn link(&self, from: usize, to: usize) -> Option<&Link> {
        let position = |index| self.gpus.iter().position(|gpu| gpu.index == index);
        let (a, b) = (position(from)?, position(to)?);
        (a != b).then(|| self.link_at(a, b))
    }

    /// The link between two different positions in `gpus`.
    pub(crate) fn link_at(&self, a: usize, b: usize) -> &Link {
        &self.links[a * (self.gpus.len() - 1) + b - usize::from(b > a)]
    }

    /// The chosen GPUs alone, in the order given. `auto` and `gpu` each stand for all of them.
    pub fn select(&self, choices: &[DeviceChoice]) -> Result<Self, Error> {
        let mut chosen = Vec::new();
        for choice in choices {
            for position in self.positions(choice)? {
                let index = self.gpus[position].index;
                if chosen.iter().any(|&other: &usize| self.gpus[other].index == index) {
                    return Err(Error::ChosenTwice { index });
                }
                chosen.push(position);
            }
        }
        let links = ordered_pairs(chosen.len()).map(|(a, b)| self.link_at(chosen[a], chosen[b]));
        Ok(Self {
            gpus: chosen.iter().map(|&position| self.gpus[position].clone()).collect(),
            links: links.cloned().collect(),
            host: self.host.clone(),
        })
    }

    fn positions(&self, choice: &DeviceChoice) -> Result<Vec<usize>, Error> {
        let mut gpus = self.gpus.iter();
        let (wanted, found) = match choice {
            DeviceChoice::Gpu if self.gpus.is_empty() => return Err(Error::NoGpu),
            DeviceChoice::Auto | DeviceChoice::Gpu => return Ok((0..self.gpus.len()).collect()),
            DeviceChoice::Index(_) | DeviceChoice::OpenCl(_) => {
                (choice.to_string(), gpus.position(|gpu| gpu.choice() == *choice))
            }
            DeviceChoice::Uuid(digits) => {
                let prefix = format!("gpu{digits}");
                let matches =
                    |uuid: &String| uuid.replace('-', "").to_lowercase().starts_with(&prefix);
                let found = gpus.position(|gpu| gpu.uuid.as_ref().is_some_and(matches));
                (format!("with the UUID {digits}"), found)
            }
            DeviceChoice::Cpu => return Err(Error::NotAGpu),
        };
        found.map(|position| vec![position]).ok_or_else(|| {
            let present = self.gpus.iter().map(Gpu::label).join(", ");
            let present = if present.is_empty() { "none".into() } else { present };
            Error::NoSuchDevice { wanted, present }
        })
    }

    /// One line that counts ordered pairs, such as `4 GPUs, 4/12 NVLink, 12/12 P2P`.
    pub fn summary(&self) -> String {
        let pairs = self.links.len();
        let tally = |name: &str, fact: fn(&Link) -> Option<bool>| {
            let count = |answer| self.links.iter().filter(|link| fact(link) == answer).count();
            match (count(Some(true)), count(None)) {
                (yes, 0) => format!("{yes}/{pairs} {name}"),
                (_, unknown) if unknown == pairs => format!("{name} unknown"),
                (yes, unknown) => format!("{yes}/{pairs} {name} ({unknown} unknown)"),
            }
        };
        let nvlink = tally("NVLink", |link| {
            let is_nvlink = link.kind == LinkKind::NvLink;
            (is_nvlink || link.nvlinks.is_some()).then_some(is_nvlink)
        });
        let plural = if self.gpus.len() == 1 { "" } else { "s" };
        format!("{} GPU{plural}, {nvlink}, {}", self.gpus.len(), tally("P2P", |link| link.p2p))
    }
}

/// As nvidia-smi writes it, such as `NV4` or `SYS`, with `?` for what is unknown.
impl fmt::Display for Link {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind, self.nvlinks) {
            (LinkKind::NvLink, Some(count)) => formatter.pad(&format!("NV{count}")),
            (LinkKind::NvLink, None) => formatter.pad("NV?"),
            (LinkKind::Unknown, _) => formatter.pad("?"),
            (distance, _) => formatter.pad(&format!("{distance:?}").to_uppercase()),
        }
    }
}

impl fmt::Display for PcieLink {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.0 x{}", self.generation, self.lanes)
    }
}
