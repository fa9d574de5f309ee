//! A worker: one device, with a thread for tests and one for factoring. On a card, those are two
//! streams of one context.

mod searching;
mod testing;

use std::sync::RwLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{io, panic, process, thread};

use minim_gpu::DeviceChoice;
use minim_job::{Parent, Stop};
use minim_mersenne::Exponent;
use minim_probe::profile;

use crate::files::File;
use crate::protocol::{Order, Posting, Reply, Trouble};
use crate::{Error, Request, Speeds};

/// What a worker's threads share.
struct Site {
    parent: Parent<Reply>,
    stop: Stop,
    files: Vec<File>,
    gpu: Option<minim_gpu::Device>,
    /// Jobs hold this for reading while they work, and a trial for writing, to have the card alone.
    card: RwLock<()>,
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

    let (files, gpu) = match open(request, &posting) {
        Ok(opened) => opened,
        Err(error) => {
            parent.reply(&Reply::Failed(Trouble::breakdown(error)));
            return Ok(());
        }
    };
    let measure =
        || Speeds::measure(&posting.device, &mut |event| parent.reply(&Reply::Starting(event)));
    parent.reply(&Reply::Ready(posting.measures_profile.then(measure).flatten()));

    let site = &Site { parent, stop, files, gpu, card: RwLock::new(()) };
    let ((tests, test_orders), (hands, hand_orders)) = (mpsc::channel(), mpsc::channel());
    thread::scope(|scope| {
        let tester = scope.spawn(move || testing::work(site, &test_orders));
        scope.spawn(move || searching::work(site, &hand_orders));
        while !site.stop.is_requested() {
            match orders.recv_timeout(Duration::from_millis(50)) {
                Ok(Order::Test { job, fresh }) => drop(tests.send((job, fresh))),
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

/// The files, with this worker's device as their own, and that device if it is a GPU.
fn open(
    request: &Request,
    posting: &Posting,
) -> Result<(Vec<File>, Option<minim_gpu::Device>), Error> {
    let device: DeviceChoice =
        posting.device.parse().map_err(|error| Error::Worker(io::Error::other(error)))?;
    let (gpu, _) = device.resolve()?;
    let mut request = request.clone();
    request.flags.device = Some(device);
    Ok((File::all(&request, &mut drop)?, gpu))
}

fn try_sharing(site: &Site, exponent: Exponent) {
    let _alone = site.card.write();
    if let Some(gpu) = &site.gpu {
        site.parent.reply(&Reply::Tried(
            profile::sharing(gpu, exponent).map(|gains| gains[0]).map_err(Trouble::from),
        ));
    }
}
