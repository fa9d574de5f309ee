//! A worker: one device, with a thread for tests and one for factoring. On a card, those are two
//! streams of one context.

mod card;
mod searching;
mod testing;

use std::ffi::OsStr;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{io, panic, process, thread};

use minim_gpu::DeviceChoice;
use minim_job::{Parent, Stop};
use minim_mersenne::Exponent;
use minim_probe::profile;
use minim_workdir::Settings;

use crate::files::File;
use crate::protocol::{Order, Posting, Reply, Trouble};
use crate::{Error, Request, Speeds};
use card::Card;

/// What a worker's threads share.
struct Site {
    parent: Parent<Reply>,
    stop: Stop,
    /// With this worker's device.
    flags: Settings,
    gpu: Option<minim_gpu::Device>,
    card: Card,
}

impl Site {
    /// Opens a job's file anew, so that no other folder's trouble can stop this worker.
    fn file(&self, path: &OsStr) -> Result<File, Error> {
        File::open(Path::new(path), self.flags.clone(), &mut drop)
    }
}

/// Works for the supervisor that started this process with `request` and `posting`.
pub fn serve(request: &Request, posting: &str) -> Result<(), Error> {
    let posting: Posting =
        serde_json::from_str(posting).map_err(|error| Error::Worker(error.into()))?;
    // Threads inherit this, and the pages that they touch first lie on their own NUMA node.
    if let Some(cpus) = &posting.cpus {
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
        posting.device.parse().map_err(|error| Error::Worker(io::Error::other(error)))?;
    let gpu = match device.resolve() {
        Ok((gpu, _)) => gpu,
        Err(error) => {
            parent.reply(&Reply::Failed(Trouble::breakdown(error)));
            return Ok(());
        }
    };
    let measure =
        || Speeds::measure(&posting.device, &mut |event| parent.reply(&Reply::Starting(event)));
    parent.reply(&Reply::Ready(posting.measures_profile.then(measure).flatten()));

    let mut flags = request.flags.clone();
    flags.device = Some(device);
    let site = &Site { parent, stop, flags, gpu, card: Card::default() };
    let ((tests, test_orders), (hands, hand_orders)) = (mpsc::channel(), mpsc::channel());
    thread::scope(|scope| {
        let tester = scope.spawn(move || testing::work(site, &test_orders));
        scope.spawn(move || searching::work(site, &hand_orders));
        while !site.stop.is_requested() {
            match orders.recv_timeout(Duration::from_millis(50)) {
                Ok(Order::Test(test)) => drop(tests.send(test)),
                Ok(Order::Search(hand)) => drop(hands.send(hand)),
                Ok(Order::Try(exponent)) => drop(scope.spawn(move || try_sharing(site, exponent))),
                Ok(Order::Stop) | Err(RecvTimeoutError::Disconnected) => site.stop.request(),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        // Only a test has anything to save.
        drop(tests);
        drop(tester.join());
        process::exit(0)
    })
}

fn try_sharing(site: &Site, exponent: Exponent) {
    if let Some(gpu) = &site.gpu {
        let gains = site.card.alone(|| profile::sharing(gpu, exponent));
        site.parent.reply(&Reply::Tried(gains.map(|gains| gains[0]).map_err(Trouble::from)));
    }
}
