//! What the user asks for, and the plan that it becomes for each card.

use std::path::PathBuf;
use std::time::Duration;

use minim_gpu::{Device, DeviceChoice};
use minim_job::Fault;
use minim_squaring::EngineKind;
use serde::{Deserialize, Serialize};

use crate::{Error, Phase};

/// A phase's length by default, and its longest. Nine on a GPU make about a minute, with the set-up.
const GPU_PHASE: Duration = Duration::from_secs(6);
const CPU_PHASE: Duration = Duration::from_secs(2);

/// What to test, and how. The default is one round of every phase on every GPU.
#[derive(Clone, Debug, Default)]
pub struct SelftestRequest {
    /// What to test. None, `Auto` and `Gpu` all mean every GPU.
    pub devices: Vec<DeviceChoice>,
    /// The phases to run. None means all that a device has.
    pub phases: Vec<Phase>,
    /// The engine for LL. None means the one that a device's tests would run.
    pub engine: Option<EngineKind>,
    /// How long to go on repeating them.
    pub duration: Option<Duration>,
    /// Whether a card's test goes on after a wrong answer.
    pub keep_going: bool,
    /// Whether to keep queued work short, which is the default on a card that drives a display.
    pub polite: Option<bool>,
    /// A fault for the first piece of each phase: LL at iteration N or at the piece's end, memory
    /// and transfers at word N, and factoring throughout.
    pub fault: Option<Fault>,
    /// How long a card may make no progress before it counts as hung.
    pub watchdog: Option<Duration>,
    /// The temperature at which a card's test is stopped.
    pub max_celsius: Option<u32>,
    pub log: Option<PathBuf>,
    /// Where to draw the run, as SVG.
    pub plot: Option<PathBuf>,
    /// An earlier run's log, with which to compare speeds.
    pub baseline: Option<PathBuf>,
}

/// What one card's worker is to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Plan {
    /// What `--device` calls the card, or none for the CPU.
    pub(crate) gpu: Option<String>,
    /// What `--engine` calls a forced engine.
    pub(crate) engine: Option<String>,
    pub(crate) phases: Vec<Phase>,
    pub(crate) rounds: u64,
    pub(crate) phase_length: Duration,
    pub(crate) keep_going: bool,
    pub(crate) polite: bool,
    pub(crate) fault: Option<Fault>,
}

impl Plan {
    pub(crate) fn new(request: &SelftestRequest, gpu: Option<&Device>) -> Result<Self, Error> {
        let (mut phases, max_length) = match gpu {
            Some(gpu) => (Phase::on_gpu(gpu).collect::<Vec<_>>(), GPU_PHASE),
            None => (Phase::on_cpu().collect(), CPU_PHASE),
        };
        if let Some(&phase) = request.phases.iter().find(|phase| !phases.contains(phase)) {
            return Err(match gpu {
                Some(gpu) => Error::NotOnDevice { phase, device: gpu.to_string(), others: phases },
                None => Error::NeedsGpu { phase },
            });
        }
        if let Some(engine) = request.engine.filter(|&engine| !runs_on(engine, gpu)) {
            let device = gpu.map_or("the CPU".into(), Device::to_string);
            return Err(Error::WrongEngine { engine, device });
        }
        phases.retain(|phase| request.phases.is_empty() || request.phases.contains(phase));

        // Whole rounds fill the duration, so that every phase has the same share of it.
        let each = request.duration.map_or(max_length, |duration| duration / phases.len() as u32);
        let rounds = each.div_duration_f64(max_length).ceil().max(1.0);
        Ok(Self {
            gpu: gpu.map(|gpu| gpu.choice().to_string()),
            engine: request.engine.map(|engine| engine.to_string()),
            phases,
            rounds: rounds as u64,
            phase_length: Duration::from_secs_f64(each.as_secs_f64() / rounds),
            keep_going: request.keep_going,
            polite: request.polite.unwrap_or(gpu.is_some_and(|gpu| gpu.drives_display)),
            fault: request.fault,
        })
    }
}

fn runs_on(engine: EngineKind, gpu: Option<&Device>) -> bool {
    let is_cuda = gpu.map(|gpu| gpu.limits.capabilities.runs_cuda_kernels);
    match engine {
        EngineKind::Fused | EngineKind::Hybrid | EngineKind::Cufft => is_cuda == Some(true),
        EngineKind::Vkfft => is_cuda == Some(false),
        EngineKind::Cpu => gpu.is_none(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_rounds_fill_the_duration() {
        let plan = |duration| {
            let phases = vec![Phase::Bursts, Phase::LlL2, Phase::Bursts];
            let request = SelftestRequest { phases, duration, ..SelftestRequest::default() };
            let plan = Plan::new(&request, None).unwrap();
            assert_eq!(plan.phases, [Phase::LlL2, Phase::Bursts]);
            (plan.rounds, plan.phase_length.as_millis())
        };
        assert_eq!(plan(None), (1, 2000));
        assert_eq!(plan(Some(Duration::from_secs(1))), (1, 500));
        assert_eq!(plan(Some(Duration::from_secs(9))), (3, 1500));
        assert_eq!(plan(Some(Duration::MAX)).1, 2000);
    }
}
