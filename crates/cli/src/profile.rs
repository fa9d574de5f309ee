//! `minim profile`.

use std::path::PathBuf;

use clap::Args;
use itertools::Itertools;
use minim_gpu::{DeviceChoice, Survey};
use minim_job::Event;
use minim_mersenne::Exponent;
use minim_probe::profile::{self, Profile, SharingReport, Trial, WorkloadProfile};
use minim_squaring::EngineKind;

use crate::common::{Common, parse_exponent};
use crate::console::Console;
use crate::failure::{Failure, Result, Status};
use crate::plot_file::PlotFile;

#[derive(Args)]
pub(crate) struct Arguments {
    /// Run LL on fused, hybrid or cufft, and keep no profile [default: the engine that a test would run]
    #[arg(long, value_name = "NAME")]
    engine: Option<EngineKind>,
    /// Draw the roofline into this file
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Instead, measure a test of each of these exponents beside factoring, and beside another test
    #[arg(long, value_name = "P", value_delimiter = ',', value_parser = parse_exponent, conflicts_with = "plot")]
    sharing: Vec<Exponent>,
}

pub(crate) fn run(arguments: &Arguments, common: &Common, console: &mut Console) -> Result<()> {
    let choice = common.device().unwrap_or_default();
    if choice == DeviceChoice::Cpu {
        let message = "only a GPU can be profiled: leave out --device cpu";
        return Err(Failure::new(Status::BadInput, message));
    }
    let survey = Survey::for_choices(std::slice::from_ref(&choice))?;
    let device = survey.choose_fastest(&choice, &minim_squaring::expected_seconds)?;
    if !arguments.sharing.is_empty() {
        return arguments.sharing.iter().try_for_each(|&exponent| {
            let mut trial = Trial::new(device, exponent, arguments.engine)?;
            let (gains, pair) = (trial.beside_factoring()?, trial.beside_test(exponent)?);
            let engine = trial.engine().to_string();
            for line in gains.iter().map(ToString::to_string).chain([pair.to_string()]) {
                console.print(format_args!("M{exponent} on {engine}: {line}"))?;
            }
            console.print_json(&SharingReport { exponent, engine, gains, pair })
        });
    }
    let plot = arguments.plot.as_deref().map(PlotFile::check).transpose()?;

    let profile = profile::measure(device, arguments.engine, &mut |done, steps| {
        console.show_step(done, steps, device)
    })?;
    // Placement needs the times of the engine that the card chooses for itself.
    if arguments.engine.is_none()
        && let Err(error) = profile.save()
    {
        console.show(Event::Warning(format!("the profile is not kept: {error}")));
    }
    console.print_all(describe(&profile))?;
    if let Some(file) = plot {
        file.write(&profile.roofline())?;
    }
    console.print_json(&profile)
}

fn describe(profile: &Profile) -> Vec<String> {
    let ceilings = &profile.ceilings;
    let mut lines = vec![
        profile.gpu.clone(),
        format!(
            "ceilings: memory {:.2} TB/s, L2 {:.2} TB/s, FP64 {:.2} T/s, wide integer {:.2} T/s\n",
            ceilings.memory_bytes_per_second / 1e12,
            ceilings.l2_bytes_per_second / 1e12,
            ceilings.fp64_per_second / 1e12,
            ceilings.integer_per_second / 1e12,
        ),
        "                          share of ceiling  slowdown beside".into(),
        "workload         bound     memory      ALU   memory      ALU  what would help".into(),
    ];
    lines.extend(profile.workloads.iter().map(bound_row));
    let squarings = profile.workloads.iter().filter(|workload| workload.engine.is_some());
    lines.push(format!("engines: {}", squarings.map(WorkloadProfile::title).join(", ")));
    lines.push("\nworkload          watts   °C  core MHz  memory MHz  throttling  energy".into());
    lines.extend(profile.workloads.iter().map(sensors_row));
    lines
}

fn bound_row(workload: &WorkloadProfile) -> String {
    let (WorkloadProfile { name, bound, evidence, .. }, advice) = (workload, workload.advice());
    format!(
        "{name:<16} {bound:<8} {:>6.0}% {:>7.0}% {:>7.2}× {:>7.2}×  {advice}",
        100.0 * evidence.memory_share,
        100.0 * evidence.alu_share,
        evidence.slowdown_beside_memory,
        evidence.slowdown_beside_arithmetic,
    )
}

fn sensors_row(
    WorkloadProfile { name, unit, joules_per_unit, sensors, .. }: &WorkloadProfile,
) -> String {
    let shown = |value: Option<String>| value.unwrap_or("?".into());
    let number = |value: Option<u32>| shown(value.map(|value| value.to_string()));
    let list = |causes: &Vec<_>| if causes.is_empty() { "none".into() } else { causes.join(",") };
    format!(
        "{name:<16} {:>6} {:>4} {:>9} {:>11}  {:<10}  {} J per {unit}",
        shown(sensors.watts.map(|watts| format!("{watts:.0}"))),
        number(sensors.celsius),
        number(sensors.core_mhz),
        number(sensors.memory_mhz),
        shown(sensors.throttling.as_ref().map(list)),
        shown(joules_per_unit.map(|joules| format!("{joules:.2e}"))),
    )
}
