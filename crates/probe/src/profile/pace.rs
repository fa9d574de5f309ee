//! A device's speeds alone, for one that has no profile: the pure loads are CUDA's.

use std::time::{Duration, Instant};

use minim_gpu::Device;
use minim_mersenne::Exponent;

use super::workload::{Factoring, Running, Squaring};
use super::{BRIEFLY, Error, rate};

/// The time for an LL iteration at `exponent`, from a moment's squaring.
pub fn us_per_iteration(device: &Device, exponent: Exponent) -> Result<f64, Error> {
    Ok(1e6 / rate(&mut Squaring::start("squaring", exponent, device)?, BRIEFLY)?)
}

/// The speed of factoring, from a few seconds of it at most, however slow the device.
pub fn ghz_days_per_day(device: &Device) -> Result<f64, Error> {
    const LONG_ENOUGH: Duration = Duration::from_millis(400);
    let (mut factoring, mut per_class) = (Factoring::start(device)?, 1 << 12);
    loop {
        factoring.search = Factoring::search(per_class);
        let start = Instant::now();
        let units = factoring.step()?;
        if start.elapsed() >= LONG_ENOUGH {
            return Ok(units / start.elapsed().as_secs_f64()
                * 86_400.0
                * Factoring::credit_per_unit());
        }
        per_class *= 4;
    }
}
