//! Timing work on a card: alone, or while other work runs on a second thread and stream.

use std::sync::Barrier;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use super::Error;

/// Long enough for a speed, though not for the power sensor.
pub(super) const SHORT_WINDOW: Duration = Duration::from_millis(300);

/// Work that can go on for as long as it is timed.
pub(super) trait Timed {
    /// Does a little more, and returns how many units that was.
    fn step(&mut self) -> Result<f64, Error>;
}

/// Units a second, over at least `window`, after a step to warm up.
pub(super) fn rate(work: &mut dyn Timed, window: Duration) -> Result<f64, Error> {
    work.step()?;
    let (start, mut units) = (Instant::now(), 0.0);
    while start.elapsed() < window {
        units += work.step()?;
    }
    Ok(units / start.elapsed().as_secs_f64())
}

/// The rates of `first` and of the work from `open_second`, while both run.
pub(super) fn rates_together<W: Timed>(
    first: &mut dyn Timed,
    open_second: impl FnOnce() -> Result<W, Error> + Send,
    window: Duration,
) -> Result<[f64; 2], Error> {
    let (both_ready, untimed) = (Barrier::new(2), AtomicU8::new(2));
    let time = |work: Result<&mut dyn Timed, Error>| -> Result<f64, Error> {
        both_ready.wait();
        let timed = work.and_then(|work| Ok((rate(work, window)?, work)));
        untimed.fetch_sub(1, SeqCst);
        let (rate, work) = timed?;
        // The one that is timed sooner goes on, so that the other never has the card to itself.
        while untimed.load(SeqCst) > 0 {
            work.step()?;
        }
        Ok(rate)
    };
    // A first step compiles kernels and sizes launches, which needs an idle card.
    let second = || match open_second().and_then(|mut work| work.step().map(|_| work)) {
        Ok(mut work) => time(Ok(&mut work)),
        Err(error) => time(Err(error)),
    };
    thread::scope(|scope| {
        let (second, first) = (scope.spawn(second), time(Ok(first)));
        Ok([first?, second.join().expect("timed work does not panic")?])
    })
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicU32;

    use super::*;

    /// Sleeps for so many milliseconds in each step, and counts its steps.
    struct Sleeper<'a>(u64, &'a AtomicU32);

    impl Timed for Sleeper<'_> {
        fn step(&mut self) -> Result<f64, Error> {
            thread::sleep(Duration::from_millis(self.0));
            self.1.fetch_add(1, SeqCst);
            Ok(1.0)
        }
    }

    #[test]
    fn quick_work_goes_on_until_the_slow_work_beside_it_is_timed() {
        let (quick, slow) = (AtomicU32::new(0), AtomicU32::new(0));
        let (first, window) = (&mut Sleeper(1, &quick), Duration::from_micros(500));
        let rates = rates_together(first, || Ok(Sleeper(250, &slow)), window).unwrap();
        assert!(rates[0] <= 1000.0 && rates[1] <= 4.0, "{rates:?}");
        // Timing it takes two steps.
        assert!(quick.load(SeqCst) > 2);
    }

    #[test]
    fn a_failure_to_open_the_second_work_is_returned() {
        let (steps, open) = (AtomicU32::new(0), || Err::<Sleeper, _>(Error::NoCacheFolder));
        let result = rates_together(&mut Sleeper(1, &steps), open, Duration::from_millis(1));
        assert!(matches!(result, Err(Error::NoCacheFolder)));
    }
}
