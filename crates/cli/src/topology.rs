//! `minim topology`.

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use itertools::Itertools;
use minim_gpu::Survey;
use minim_job::Event;
use minim_topology::{CpuList, Gpu, Link, Topology};
use serde::Serialize;

use crate::common::Common;
use crate::console::Console;
use crate::failure::Result;

#[derive(Args)]
pub(crate) struct Arguments {
    /// Read a saved --json outcome, or the text of `nvidia-smi topo -m` or `rocm-smi --showtopo`, in place of this machine
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Print only the value for `srun --cpu-bind=`
    #[arg(long, value_name = "FORM")]
    bind: Option<Form>,
    /// Bind only to these CPUs, such as 1-7,9-15 [default: all that are allowed]
    #[arg(long, value_name = "LIST", requires = "bind")]
    cpus: Option<CpuList>,
    /// How many tasks each GPU has [default: 1]
    #[arg(long, value_name = "N", requires = "bind")]
    tasks_per_gpu: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Form {
    /// One CPU for each task
    Map,
    /// All the CPUs of each task
    Mask,
}

#[derive(Serialize)]
struct BindingOutcome {
    #[serde(flatten)]
    topology: Topology,
    bind: String,
    tasks: Vec<CpuList>,
}

pub(crate) fn run(arguments: &Arguments, common: &Common, console: &mut Console) -> Result<()> {
    let discover = |survey, choices| Topology::of_survey(&survey, choices, Path::new("/"));
    let topology = match (&arguments.from, &common.devices) {
        (Some(path), Some(devices)) => Topology::read(path)?.select(&devices.all())?,
        (Some(path), None) => Topology::read(path)?,
        (None, Some(devices)) => discover(Survey::for_choices(&devices.all())?, &devices.all())?,
        (None, None) => discover(minim_gpu::survey()?.with_opencl(), &[])?,
    };
    let Some(form) = arguments.bind else {
        describe(&topology).iter().try_for_each(|line| console.print(line.trim_end()))?;
        return console.print_json(&topology);
    };

    let tasks_per_gpu = arguments.tasks_per_gpu.unwrap_or(NonZeroUsize::MIN);
    let binding = topology.bind(arguments.cpus.as_ref(), tasks_per_gpu)?;
    for Gpu { index, .. } in topology.gpus().iter().filter(|gpu| gpu.listed_cpus().is_none()) {
        let warning =
            format!("the CPUs near GPU {index} are unknown, so its cores may be far away");
        console.show(Event::Warning(warning));
    }
    let bind = match form {
        Form::Map => binding.slurm_map(),
        Form::Mask => binding.slurm_mask(),
    };
    console.print(&bind)?;
    console.print_json(&BindingOutcome { topology, bind, tasks: binding.tasks })
}

fn describe(topology: &Topology) -> Vec<String> {
    let mut lines: Vec<String> = topology.gpus().iter().flat_map(describe_gpu).collect();
    if topology.gpus().len() > 1 {
        lines.extend(matrix(topology, "Link", |link| match link.nvswitch {
            Some(true) => format!("{link}/sw"),
            _ => link.to_string(),
        }));
        lines.extend(matrix(topology, "P2P", |link| {
            link.p2p.map_or("?", |p2p| if p2p { "yes" } else { "no" }).into()
        }));
        let ring = topology.ring();
        let steps = ring.iter().circular_tuple_windows();
        let links = steps.filter_map(|(&from, &to)| topology.link(from, to));
        let path: String = links.map(|link| format!(" -{link}- {}", link.to)).collect();
        lines.extend([String::new(), format!("Ring    {}{path}", ring[0])]);
    }
    lines.push(topology.summary());
    lines
}

fn describe_gpu(gpu: &Gpu) -> Vec<String> {
    fn known(fact: &Option<impl Display>) -> String {
        fact.as_ref().map_or("unknown".into(), ToString::to_string)
    }
    let Gpu { index, name, uuid, pci_address, pcie, pcie_max, numa_node, .. } = gpu;
    let cpus = match &gpu.first_cpus {
        Some(first) => format!("{first} and any that nvidia-smi cut off"),
        None => known(&gpu.cpus),
    };
    let affinity = format!("NUMA node {}, CPUs {cpus}", known(numa_node));
    if name.is_none() && uuid.is_none() && pci_address.is_none() {
        return vec![format!("GPU {index:<3} unknown model, {affinity}")];
    }
    let (address, now, max) = (known(pci_address), known(pcie), known(pcie_max));
    let opencl = gpu.opencl.map(|_| format!("{}, ", gpu.label())).unwrap_or_default();
    vec![
        format!("GPU {index:<3} {opencl}{}, {}", known(name), known(uuid)),
        format!("        PCI {address}, PCIe {now} (at best {max}), {affinity}"),
    ]
}

/// A blank line, and a table with a row for each GPU that links start from.
fn matrix(topology: &Topology, title: &str, cell: fn(&Link) -> String) -> Vec<String> {
    let row = |label: &str, cell: &dyn Fn(usize) -> String| {
        let cells = topology.gpus().iter().map(|to| format!(" {:<7}", cell(to.index)));
        format!("{label:<7}{}", cells.collect::<String>())
    };
    let mut lines = vec![String::new(), row(title, &|to| format!("GPU {to}"))];
    lines.extend(topology.gpus().iter().map(|&Gpu { index, .. }| {
        row(&format!("GPU {index}"), &|to| topology.link(index, to).map_or("-".into(), cell))
    }));
    lines
}
