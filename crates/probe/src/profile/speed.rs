//! Single speeds of a device, without a whole profile.

use std::time::{Duration, Instant};

use minim_gpu::Device;
use minim_mersenne::Exponent;

use super::error::{Error, need_cuda};
use super::load::{Load, LoadKind};
use super::timing::{SHORT_WINDOW, Timed, rate};
use super::workload::{Factoring, Squaring, WORD_BYTES};

/// The time for an LL iteration at `exponent`, from a moment's squaring.
pub fn us_per_iteration(device: &Device, exponent: Exponent) -> Result<f64, Error> {
    Ok(1e6 / rate(&mut Squaring::start("squaring", exponent, device, None)?, SHORT_WINDOW)?)
}

/// The microseconds in which a card reads and rewrites a transform of `words` twice, in order and with no
/// arithmetic. No squaring in two passes can be faster.
pub fn floor_us(device: &Device, words: u32) -> Result<f64, Error> {
    need_cuda(device, "timing the floor")?;
    let bytes = WORD_BYTES * u64::from(words);
    let mut load = Load::full(&*device.open()?, LoadKind::Bytes(bytes))?;
    Ok(4e6 * bytes as f64 / rate(&mut load, SHORT_WINDOW / 3)?)
}

/// The speed of factoring, from a few seconds of it at most, however slow the device.
pub fn ghz_days_per_day(device: &Device) -> Result<f64, Error> {
    const MIN_STEP_TIME: Duration = Duration::from_millis(400);
    let (mut factoring, mut per_class) = (Factoring::start(device, None)?, 1 << 12);
    loop {
        factoring.search = Factoring::search(per_class);
        let start = Instant::now();
        let units = factoring.step()?;
        if start.elapsed() >= MIN_STEP_TIME {
            return Ok(Factoring::ghz_days_per_day(units / start.elapsed().as_secs_f64()));
        }
        per_class *= 4;
    }
}
