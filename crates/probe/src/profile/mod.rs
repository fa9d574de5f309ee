//! What bounds each workload on a card.
//!
//! [`measure`] finds the card's [`Ceilings`] with pure loads. It then runs each workload alone, and
//! beside a load on memory and one on arithmetic, and judges its [`Bound`] from that [`Evidence`].

mod bound;
mod error;
mod load;
mod plot;
mod saved;
mod sharing;
mod speed;
mod timing;
mod workload;

use std::time::Duration;

use minim_gpu::Device;
use minim_squaring::EngineKind;
use minim_topology::{Reading, Sensors};
use serde::{Deserialize, Serialize};

pub use bound::{Bound, Evidence};
pub use error::Error;
use error::need_cuda;
use load::{Load, LoadKind};
pub use sharing::{Gain, MIN_WORTHWHILE_SUM, PairGain, SharingReport, Trial};
pub use speed::{floor_us, ghz_days_per_day, us_per_iteration};
use timing::{SHORT_WINDOW, Timed, rate, rates_together};
use workload::{Factoring, Workload};

/// Long enough for the power sensor, which averages over a second.
const SENSOR_WINDOW: Duration = Duration::from_millis(1300);

/// All that is known of one card.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub gpu: String,
    pub uuid: String,
    pub ceilings: Ceilings,
    /// Two pure loads, as controls, and then the real work.
    pub workloads: Vec<WorkloadProfile>,
}

/// Measured rates. Bytes count both reading and writing, and an operation is a multiply-add.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ceilings {
    /// In a buffer far larger than L2.
    pub memory_bytes_per_second: f64,
    /// In a buffer that fits L2.
    pub l2_bytes_per_second: f64,
    pub fp64_per_second: f64,
    /// From 32 by 32 bits to 64.
    pub integer_per_second: f64,
}

/// One workload's verdict, and what it costs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkloadProfile {
    /// `copy`, `multiply-add`, `ll-<p>` or `tf-<p>-<bits>`.
    pub name: String,
    /// The engine that ran it, if it is LL. Profiles that name none were made on `fused`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub engine: Option<String>,
    /// Whether its bytes are held against L2's ceiling, rather than the memory's.
    #[serde(default)]
    pub fits_l2: bool,
    pub bound: Bound,
    #[serde(flatten)]
    pub evidence: Evidence,
    /// What it counts its work in.
    pub unit: String,
    /// Its speed alone.
    pub units_per_second: f64,
    /// The board's energy for a unit.
    pub joules_per_unit: Option<f64>,
    /// The sensors, while it ran alone.
    #[serde(flatten)]
    pub sensors: Reading,
}

impl Ceilings {
    fn of(&self, load: LoadKind) -> f64 {
        match load {
            LoadKind::Memory | LoadKind::Bytes(_) => self.memory_bytes_per_second,
            LoadKind::L2 => self.l2_bytes_per_second,
            LoadKind::Fp64 => self.fp64_per_second,
            LoadKind::Integer => self.integer_per_second,
        }
    }
}

impl WorkloadProfile {
    /// Its name, with its engine if it has one.
    pub fn title(&self) -> String {
        let Self { name, engine, .. } = self;
        engine.as_ref().map_or(name.clone(), |engine| format!("{name} on {engine}"))
    }

    /// Which clock would speed it up. L2 runs with the cores, and not with the memory.
    pub fn advice(&self) -> &'static str {
        let Evidence { memory_share, alu_share, .. } = self.evidence;
        let leans_on_memory = !self.fits_l2 && memory_share >= 2.0 * alu_share;
        match self.bound {
            Bound::Memory if !self.fits_l2 => "a higher memory clock",
            Bound::Memory | Bound::Alu => "a higher core clock",
            Bound::Latency if leans_on_memory => "the memory clock, in part",
            Bound::Latency => "the core clock, in part",
        }
    }
}

impl Profile {
    /// The time for an LL iteration at the exponent `p`, if that is one of those profiled.
    pub fn us_per_iteration(&self, p: u64) -> Option<f64> {
        Some(1e6 / self.workload(&format!("ll-{p}"))?.units_per_second)
    }

    /// The engine that took that time.
    pub fn engine(&self, p: u64) -> Option<EngineKind> {
        let named = self.workload(&format!("ll-{p}"))?.engine.as_deref();
        named.map_or(Some(EngineKind::Fused), |name| name.parse().ok())
    }

    pub fn ghz_days_per_day(&self) -> Option<f64> {
        let profile = self.workload(Workload::Factoring.name())?;
        Some(Factoring::ghz_days_per_day(profile.units_per_second))
    }

    fn workload(&self, name: &str) -> Option<&WorkloadProfile> {
        self.workloads.iter().find(|workload| workload.name == name)
    }
}

/// Profiles `device`, with LL on `engine` or else on the one that a test would get. `progress` gets
/// the steps done and their total.
pub fn measure(
    device: &Device,
    engine: Option<EngineKind>,
    progress: &mut dyn FnMut(u64, u64),
) -> Result<Profile, Error> {
    need_cuda(device, "a profile")?;
    // An engine that the card cannot run is refused before the time is spent.
    for workload in Workload::ALL {
        if engine.is_some() && matches!(workload, Workload::Ll(..)) {
            workload.start(device, engine)?;
        }
    }
    let steps = 1 + Workload::ALL.len() as u64;
    progress(0, steps);
    let ceiling = |kind| rate(&mut Load::full(&*device.open()?, kind)?, SHORT_WINDOW);
    let ceilings = Ceilings {
        memory_bytes_per_second: ceiling(LoadKind::Memory)?,
        l2_bytes_per_second: ceiling(LoadKind::L2)?,
        fp64_per_second: ceiling(LoadKind::Fp64)?,
        integer_per_second: ceiling(LoadKind::Integer)?,
    };

    let (sensors, mut workloads) = (Sensors::of(device), Vec::new());
    for (done, workload) in (1..).zip(Workload::ALL) {
        progress(done, steps);
        let (mut work, cost) = workload.start(device, engine)?;
        let units_per_second = rate(work.as_mut(), SENSOR_WINDOW)?;
        let reading = sensors.read();
        let mut slowdown_beside =
            |load| rate_beside(work.as_mut(), device, load).map(|rate| units_per_second / rate);
        let bytes_per_second = units_per_second * cost.bytes;
        let operations_per_second = units_per_second * cost.operations;
        let memory = if cost.fits_l2 { LoadKind::L2 } else { LoadKind::Memory };
        let evidence = Evidence {
            bytes_per_second,
            operations_per_second,
            memory_share: bytes_per_second / ceilings.of(memory),
            alu_share: operations_per_second / ceilings.of(cost.arithmetic),
            slowdown_beside_memory: slowdown_beside(LoadKind::Memory)?,
            slowdown_beside_arithmetic: slowdown_beside(cost.arithmetic)?,
        };
        workloads.push(WorkloadProfile {
            name: workload.name().into(),
            engine: cost.engine.map(|engine| engine.to_string()),
            fits_l2: cost.fits_l2,
            bound: evidence.bound(),
            evidence,
            unit: cost.unit.into(),
            units_per_second,
            joules_per_unit: reading.watts.map(|watts| watts / units_per_second),
            sensors: reading,
        });
    }
    Ok(Profile { gpu: device.name.clone(), uuid: device.uuid.clone(), ceilings, workloads })
}

/// The rate of `work` while another stream keeps one block of `load` on every multiprocessor.
fn rate_beside(work: &mut dyn Timed, device: &Device, load: LoadKind) -> Result<f64, Error> {
    let open = || Load::partial(&*device.open()?, load);
    Ok(rates_together(work, open, SHORT_WINDOW)?[0])
}
