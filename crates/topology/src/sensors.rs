//! A card's power, temperature and clocks, as NVML gives them to any user.

use minim_gpu::Device;
use nvml_wrapper::Nvml;
use nvml_wrapper::bitmasks::device::ThrottleReasons;
use nvml_wrapper::enum_wrappers::device::{Clock, TemperatureSensor};
use serde::{Deserialize, Serialize};

/// The sensors of one card.
pub struct Sensors {
    nvml: Option<Nvml>,
    uuid: String,
}

/// What they show at one moment. Whatever cannot be learned is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reading {
    /// The whole board's power. Recent cards average it over the last second.
    pub watts: Option<f64>,
    /// The chip's temperature.
    pub celsius: Option<u32>,
    /// The clock of the multiprocessors.
    pub core_mhz: Option<u32>,
    /// The clock of the memory.
    pub memory_mhz: Option<u32>,
    /// What is holding the clocks down: any of `power`, `heat` and `hardware`.
    pub throttling: Option<Vec<String>>,
}

impl Sensors {
    /// Those of `device`.
    pub fn of(device: &Device) -> Self {
        Self { nvml: Nvml::init().ok(), uuid: device.uuid.clone() }
    }

    /// Reads them all.
    pub fn read(&self) -> Reading {
        let card = self.nvml.as_ref().and_then(|nvml| nvml.device_by_uuid(self.uuid.as_str()).ok());
        card.map_or_else(Reading::default, |card| Reading {
            watts: card.power_usage().ok().map(|milliwatts| f64::from(milliwatts) / 1000.0),
            celsius: card.temperature(TemperatureSensor::Gpu).ok(),
            core_mhz: card.clock_info(Clock::SM).ok(),
            memory_mhz: card.clock_info(Clock::Memory).ok(),
            throttling: card.current_throttle_reasons().ok().map(causes),
        })
    }
}

fn causes(reasons: ThrottleReasons) -> Vec<String> {
    let named = [
        ("power", ThrottleReasons::SW_POWER_CAP | ThrottleReasons::HW_POWER_BRAKE_SLOWDOWN),
        ("heat", ThrottleReasons::SW_THERMAL_SLOWDOWN | ThrottleReasons::HW_THERMAL_SLOWDOWN),
        ("hardware", ThrottleReasons::HW_SLOWDOWN),
    ];
    named
        .into_iter()
        .filter(|(_, flags)| reasons.intersects(*flags))
        .map(|(name, _)| name.into())
        .collect()
}
