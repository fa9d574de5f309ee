//! Which devices are tested, and what they are called.

use std::fmt;

use minim_gpu::{Device, DeviceChoice, Error};
use minim_topology::Sensors;
use serde::{Deserialize, Serialize};

/// A device under test. CUDA and nvidia-smi number cards differently, so it has several names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Card {
    /// The model, or `CPU`.
    pub name: String,
    /// CUDA's number, which `--device` takes. The CPU has none.
    pub index: Option<usize>,
    /// nvidia-smi's number, which tools that set clocks take.
    pub nvidia_smi_index: Option<u32>,
    /// Its place on the bus.
    pub pci_address: Option<String>,
    /// Its UUID, by which a baseline knows it.
    pub uuid: Option<String>,
}

impl Card {
    pub(crate) fn of(gpu: Option<&Device>) -> Self {
        let Some(gpu) = gpu else { return Self { name: "CPU".into(), ..Self::default() } };
        Self {
            name: gpu.name.clone(),
            index: Some(gpu.index),
            nvidia_smi_index: Sensors::of(gpu).nvidia_smi_index(),
            pci_address: gpu.pci_address().ok(),
            uuid: Some(gpu.uuid.clone()),
        }
    }
}

impl fmt::Display for Card {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(index) = self.index else { return formatter.write_str(&self.name) };
        let smi_index = self.nvidia_smi_index.map_or("?".into(), |index| index.to_string());
        let address = self.pci_address.as_deref().unwrap_or("?");
        write!(formatter, "GPU {index} ({}, PCI {address}, nvidia-smi {smi_index})", self.name)
    }
}

/// The devices that `choices` mean, each once, with `None` for the CPU. `warn` hears of each GPU
/// that is passed over.
pub(crate) fn choose(
    choices: &[DeviceChoice],
    warn: &mut dyn FnMut(String),
) -> Result<Vec<Option<Device>>, Error> {
    let mut chosen = Vec::new();
    for choice in if choices.is_empty() { &[DeviceChoice::Auto] } else { choices } {
        if *choice == DeviceChoice::Cpu {
            chosen.push(None);
            continue;
        }
        let survey = minim_gpu::survey()?;
        chosen.push(Some(survey.choose(choice)?.clone()));
        if matches!(choice, DeviceChoice::Auto | DeviceChoice::Gpu) {
            for gpu in survey.devices {
                if gpu.is_supported() {
                    chosen.push(Some(gpu));
                } else {
                    warn(format!("{gpu} is too old for minim, and is not tested"));
                }
            }
        }
    }
    let index = |gpu: &Option<Device>| gpu.as_ref().map(|gpu| gpu.index);
    chosen.sort_by_key(index);
    chosen.dedup_by_key(|gpu| index(gpu));
    Ok(chosen)
}
