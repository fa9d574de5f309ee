//! What every command shares: its flags for the folder, the device and JSON, exponents, and signals.

use std::path::PathBuf;

use clap::Args;
use minim_gpu::DeviceChoice;
use minim_job::Stop;
use minim_mersenne::{Exponent, ExponentError};
use minim_workdir::{Devices, Settings};

use crate::failure::{Failure, Result, Status};

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub(crate) struct Common {
    /// The work folder, for settings, checkpoints and results
    #[arg(long, global = true, default_value = ".")]
    pub(crate) dir: PathBuf,
    /// auto, gpu, cpu, a CUDA index or UUID, or opencl:N; a comma list where a command uses several [default: auto]
    #[arg(short, long = "device", global = true, value_name = "D")]
    pub(crate) devices: Option<Devices>,
    /// Print the outcome as JSON, and nothing else on stdout
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// With --json, also stream each job's start, progress, checks and saves
    #[arg(long, global = true)]
    pub(crate) events: bool,
}

impl Common {
    /// The choice for a command that uses one device.
    pub(crate) fn device(&self) -> Option<DeviceChoice> {
        self.devices.as_ref().map(Devices::first)
    }

    /// The choices for a command that uses several, which are none without the flag.
    pub(crate) fn device_list(&self) -> Vec<DeviceChoice> {
        self.devices.as_ref().map(Devices::all).unwrap_or_default()
    }

    /// The settings that these flags give.
    pub(crate) fn settings(&self) -> Settings {
        Settings { device: self.devices.clone(), ..Settings::default() }
    }
}

/// A flag that signals raise.
pub(crate) fn catch_signals() -> Result<Stop> {
    Stop::on_signals().map_err(|error| {
        Failure::new(Status::CouldNotRun, format_args!("cannot catch signals: {error}"))
    })
}

pub(crate) fn parse_exponent(text: &str) -> Result<Exponent, ExponentError> {
    Exponent::parse(text, minim_squaring::MAX_EXPONENT)
}
