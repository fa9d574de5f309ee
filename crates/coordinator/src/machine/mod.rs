//! The devices that a run has, each with its CPUs and its speeds.

mod locks;
mod slurm;
mod speeds;

use std::path::Path;

use minim_gpu::DeviceChoice;
use minim_job::{Event, Report};
use minim_probe::profile::Profile;
use minim_topology::{CpuList, Gpu, Topology};
use serde::Serialize;

use crate::files::File;
use crate::{Error, Request};
use slurm::Slurm;
pub use speeds::Speeds;

/// A GPU, or some cores, with a worker of its own. `None` stands for unknown.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Device {
    /// Such as `GPU 0`, or `CPU`.
    pub name: String,
    /// A GPU's model.
    pub model: Option<String>,
    /// What `--device` would call it: a GPU's UUID, which outlasts a renumbering, or `cpu`.
    pub id: Option<String>,
    /// The size of a GPU's memory.
    pub memory_bytes: Option<u64>,
    /// The nearest NUMA node.
    pub numa_node: Option<usize>,
    /// The CPUs that its worker is bound to.
    pub cpus: Option<CpuList>,
    /// How fast it is.
    #[serde(flatten)]
    pub speeds: Speeds,
}

const CPU: &str = "cpu";

impl Device {
    pub(crate) fn is_cpu(&self) -> bool {
        self.id.as_deref() == Some(CPU)
    }

    pub(crate) fn lacks_profile(&self) -> bool {
        !self.is_cpu() && !self.speeds.measured
    }

    /// Its name and model.
    pub fn title(&self) -> String {
        self.model.as_ref().map_or(self.name.clone(), |model| format!("{} ({model})", self.name))
    }

    fn gpu(gpu: &Gpu, cuda: Option<&minim_gpu::Device>, cpus: Option<CpuList>) -> Self {
        let has_weak_fp64 = match (cuda, &gpu.name) {
            (Some(cuda), _) => cuda.limits.has_weak_fp64(),
            (None, name) => name.as_deref().is_some_and(speeds::is_named_for_graphics),
        };
        let saved = gpu.uuid.as_deref().and_then(Profile::saved_for);
        Self {
            name: format!("GPU {}", gpu.index),
            model: gpu.name.clone(),
            id: gpu.uuid.clone(),
            memory_bytes: cuda.map(|cuda| cuda.memory_bytes),
            numa_node: gpu.numa_node,
            cpus,
            speeds: saved.as_ref().and_then(Speeds::of).unwrap_or(Speeds::of_gpu(has_weak_fp64)),
        }
    }

    fn cpu(name: String, cpus: Option<CpuList>) -> Self {
        let speeds = Speeds::of_cpu(cpus.as_ref().map_or(1, |cpus| cpus.iter().count()));
        let id = Some(CPU.into());
        Self { name, model: None, id, memory_bytes: None, numa_node: None, cpus, speeds }
    }
}

/// The devices of this machine that `request` and Slurm give to this process.
pub(crate) fn here(
    request: &Request,
    files: &[File],
    report: Report,
) -> Result<Vec<Device>, Error> {
    let slurm = Slurm::of_this_process();
    if slurm.nodes > 1 {
        files.iter().try_for_each(|file| locks::check(&file.path, slurm.nodes))?;
    }
    let choices = choices(request, files);
    let (gpu_choices, mut cpu_count) = part(&choices);
    if gpu_choices.is_empty() {
        return equip(&Topology::of_host(Path::new("/")), &[], cpu_count, request);
    }

    let survey = minim_gpu::survey()?;
    let mut indices = Vec::new();
    for choice in &gpu_choices {
        match (choice, survey.choose(choice)) {
            (DeviceChoice::Auto, Err(minim_gpu::Error::NoGpu { reason })) => {
                report(Event::Notice(format!(
                    "using the CPU because {reason}; `minim run --dry-run` gives the expected times"
                )));
                cpu_count = cpu_count.max(1);
            }
            (_, Err(error)) => return Err(error.into()),
            (DeviceChoice::Auto | DeviceChoice::Gpu, _) => {
                let capable = survey.devices.iter().filter(|gpu| gpu.is_supported());
                indices.extend(capable.map(|gpu| gpu.index));
            }
            (_, Ok(gpu)) => indices.push(gpu.index),
        }
    }
    let own = slurm.own_part(indices, survey.devices.len());
    let own: Vec<_> = own.into_iter().map(DeviceChoice::Index).collect();
    equip(&Topology::discover(Path::new("/"))?.select(&own)?, &survey.devices, cpu_count, request)
}

/// The devices that `request` would have on another machine.
pub(crate) fn elsewhere(
    topology: &Topology,
    request: &Request,
    files: &[File],
) -> Result<Vec<Device>, Error> {
    let choices = choices(request, files);
    let (gpu_choices, cpu_count) = part(&choices);
    let chosen = topology.select(&gpu_choices)?;
    let indices = chosen.gpus().iter().map(|gpu| DeviceChoice::Index(gpu.index)).collect();
    let own = Slurm::of_this_process().own_part(indices, topology.gpus().len());
    let cpu_count = cpu_count.max(chosen.gpus().is_empty().into());
    equip(&chosen.select(&own)?, &[], cpu_count, request)
}

/// The flag's devices; or else all that the folders name, if each names one.
fn choices(request: &Request, files: &[File]) -> Vec<DeviceChoice> {
    let mut choices = request.devices.clone();
    for file in files.iter().filter(|_| request.devices.is_empty()) {
        let named = file.folder.settings().device.clone().unwrap_or_default();
        if !choices.contains(&named) {
            choices.push(named);
        }
    }
    let is_every_gpu =
        |choice: &DeviceChoice| matches!(choice, DeviceChoice::Auto | DeviceChoice::Gpu);
    if let Some(every) = choices.iter().find(|choice| is_every_gpu(choice)).cloned() {
        choices.retain(|choice| *choice == DeviceChoice::Cpu);
        choices.push(every);
    }
    choices
}

/// The choices of GPUs, and how many workers the CPU has.
fn part(choices: &[DeviceChoice]) -> (Vec<DeviceChoice>, usize) {
    let gpus: Vec<_> =
        choices.iter().filter(|&choice| *choice != DeviceChoice::Cpu).cloned().collect();
    let cpu_count = choices.len() - gpus.len();
    (gpus, cpu_count)
}

fn equip(
    topology: &Topology,
    cuda: &[minim_gpu::Device],
    cpu_count: usize,
    request: &Request,
) -> Result<Vec<Device>, Error> {
    let mut cpus = topology.divide_cpus(&request.reserved_cpus, cpu_count)?.into_iter();
    let gpu = |(gpu, cpus): (&Gpu, _)| Device::gpu(gpu, cuda.get(gpu.index), cpus);
    let mut devices: Vec<Device> = topology.gpus().iter().zip(cpus.by_ref()).map(gpu).collect();
    devices.extend(cpus.enumerate().map(|(number, cpus)| {
        Device::cpu(if cpu_count > 1 { format!("CPU {number}") } else { "CPU".into() }, cpus)
    }));
    Ok(devices)
}
