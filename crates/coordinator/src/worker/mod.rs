//! A worker: one device, with a thread for each test and one for factoring. On a card, those are
//! streams of one context.

mod context;
mod searching;
mod testing;

use std::collections::HashMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{io, panic, process, thread};

use minim_factoring::Share;
use minim_gpu::DeviceChoice;
use minim_job::{Parent, Stop};
use minim_mersenne::Exponent;
use minim_probe::profile::{MIN_WORTHWHILE_SUM, Trial};
use minim_workdir::{JobOptions, Settings};

use crate::protocol::{Order, Reply, TrialResult, WorkerError, WorkerSetup};
use crate::{Error, RunRequest, Speeds};
use context::{CardLock, WorkerContext};

/// Works for the supervisor that started this process with `request` and `setup`.
pub fn serve(request: &RunRequest, setup: &str) -> Result<(), Error> {
    let setup: WorkerSetup =
        serde_json::from_str(setup).map_err(|error| Error::Worker(error.into()))?;
    // Threads inherit this, and the pages that they touch first lie on their own NUMA node.
    if let Some(cpus) = &setup.cpus {
        cpus.bind_this_thread().map_err(Error::Worker)?;
    }
    let stop = Stop::on_signals().map_err(Error::Worker)?;
    let (parent, orders) = Parent::join().map_err(Error::Worker)?;
    // A thread that died alone would look like one that hangs.
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        print(info);
        process::abort();
    }));

    let device: DeviceChoice =
        setup.device.parse().map_err(|error| Error::Worker(io::Error::other(error)))?;
    let gpu = match device.resolve() {
        Ok((gpu, _)) => gpu,
        Err(error) => {
            parent.reply(&Reply::Failed(WorkerError::of_device(error)));
            return Ok(());
        }
    };
    let measure =
        || Speeds::measure(&setup.device, &mut |event| parent.reply(&Reply::Event(event)));
    parent.reply(&Reply::Ready(setup.measures_profile.then(measure).flatten()));

    let flags = Settings { device: Some(device.into()), ..request.flags.clone() };
    let context = &WorkerContext { parent, stop, flags, gpu, card: CardLock::default() };
    let (search_sender, search_orders) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(move || searching::work(context, &search_orders));
        // Only a test has anything to save, so only tests are awaited.
        thread::scope(|tests| {
            let mut stops = HashMap::new();
            while !context.stop.is_requested() {
                match orders.recv_timeout(Duration::from_millis(50)) {
                    Ok(Order::Test { job, location, fresh }) => {
                        let stop = context.stop.part();
                        stops.insert(job.key(), stop.clone());
                        let test = move || testing::run(context, &job, location, fresh, &stop);
                        tests
                            .spawn(move || context.parent.reply(&Reply::Tested(job.key(), test())));
                    }
                    Ok(Order::StopTest(key)) => stops.get(&key).into_iter().for_each(Stop::request),
                    Ok(Order::Search(classes)) => drop(search_sender.send(classes)),
                    Ok(Order::Trial(tests)) => {
                        let trial = move || context.card.alone(|| make_trial(context, &tests));
                        scope.spawn(move || context.parent.reply(&Reply::Tried(trial())));
                    }
                    Ok(Order::Stop) | Err(RecvTimeoutError::Disconnected) => context.stop.request(),
                    Err(RecvTimeoutError::Timeout) => {}
                }
            }
        });
        process::exit(0)
    })
}

/// Measures the gain from running one of `tests` beside factoring, or two at once.
fn make_trial(context: &WorkerContext, tests: &[Exponent]) -> Result<TrialResult, WorkerError> {
    let WorkerContext { parent, stop, flags, gpu, .. } = context;
    let gpu = gpu.as_ref().expect("only a card is asked for a trial");
    // The trial must time the plans that its tests will have.
    for &exponent in tests {
        let report = &mut |event| parent.reply(&Reply::Event(event));
        flags.tune_if_new(exponent, exponent.get(), &JobOptions::default(), stop, report);
    }
    let mut trial = Trial::new(gpu, tests[0], None)?;
    let (summary, sum, share) = if let Some(&second) = tests.get(1) {
        let gain = trial.beside_test(second)?;
        (gain.to_string(), gain.0 + gain.1, Share::HALF)
    } else {
        let gain = trial.beside_factoring()?[0];
        (gain.to_string(), gain.test + gain.factoring, gain.share)
    };
    Ok(TrialResult { summary, share: (sum >= MIN_WORTHWHILE_SUM).then_some(share) })
}
