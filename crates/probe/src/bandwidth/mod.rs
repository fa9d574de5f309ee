//! Timing copies between the host and a GPU, within a GPU, and between GPUs.
//!
//! [`measure`] turns a [`Request`] into a plan, times each step of it, and checks that the bytes
//! arrived. The plan and the timing know the cards only as plain data and through two small traits.

mod copier;
mod error;
mod model;
mod plan;
mod rating;
#[cfg(test)]
mod tests;
mod timing;

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use minim_gpu::{DeviceChoice, Survey};
use minim_topology::Topology;

use self::copier::{Copier, Drivers};
pub use self::error::Error;
pub use self::model::{Direction, Report, Request, Route, Row};
use self::plan::{Card, Plan};

/// Without a count of repeats, each row is timed for this long, or for its share of the total.
const ROW_TIME: Duration = Duration::from_millis(100);
const TOTAL_TIME: Duration = Duration::from_secs(6);

/// Measures this machine. Before each row, `progress` hears how many are done, of how many, and
/// which route is next.
pub fn measure(
    request: &Request,
    progress: &mut dyn FnMut(usize, usize, Route),
) -> Result<Report, Error> {
    request.check()?;
    let survey = Survey::for_choices(&request.devices)?;
    let names_opencl =
        request.devices.iter().any(|choice| matches!(choice, DeviceChoice::OpenCl(_)));
    if survey.gpus().is_empty() && !names_opencl {
        return Err(Error::NoGpu);
    }
    let topology = Topology::of_survey(&survey, &request.devices, Path::new("/"))?;
    let mut devices = HashMap::new();
    let cards = topology.gpus().iter().filter_map(|gpu| {
        let mut all = survey.devices.iter().chain(&survey.opencl_devices);
        let device = all.find(|device| device.choice() == gpu.choice())?;
        devices.insert(gpu.index, device.clone());
        let reaches =
            |to: &usize| topology.link(gpu.index, *to).and_then(|link| link.p2p) == Some(true);
        Some(Card {
            index: gpu.index,
            opencl: gpu.opencl,
            memory_bytes: device.memory_bytes,
            l2_bytes: device.limits.l2_bytes,
            pcie: gpu.pcie_max.map(|link| (link.generation, link.lanes)),
            peers: topology.gpus().iter().map(|peer| peer.index).filter(reaches).collect(),
        })
    });
    let cards: Vec<Card> = cards.collect();
    measure_with(request, &cards, &mut Drivers::new(devices), ROW_TIME, progress)
}

fn measure_with(
    request: &Request,
    cards: &[Card],
    copier: &mut dyn Copier,
    row_time: Duration,
    progress: &mut dyn FnMut(usize, usize, Route),
) -> Result<Report, Error> {
    let Plan { steps, notes } = Plan::new(request, cards)?;
    let row_time = row_time.min(TOTAL_TIME / steps.len().max(1) as u32);
    let mut rows = Vec::new();
    for &(route, bytes) in &steps {
        progress(rows.len(), steps.len(), route);
        rows.push(timing::time(copier, route, bytes, request.repeats, row_time)?);
    }
    Ok(Report { warnings: rating::warnings(&rows, cards), rows, notes })
}
