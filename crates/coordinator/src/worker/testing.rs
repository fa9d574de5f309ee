//! A worker's tests. Each is run as its own command would run it, from its lock to its result.

use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use minim_job::Event;

use super::Site;
use crate::protocol::{Blame, Reply, Test, Trouble};

/// Progress is passed on at most this often.
const NEWS_INTERVAL: Duration = Duration::from_millis(100);

pub(super) fn work(site: &Site, orders: &Receiver<Test>) {
    for Test { job, path, fresh } in orders {
        let mut turn = Some(site.card.turn());
        let (mut last_progress, mut last_heartbeat) = (None, None);
        let mut report = |event: Event| {
            // A trial that is waiting for the card gets it here.
            turn.take();
            turn = Some(site.card.turn());
            let is_due = |last: &mut Option<Instant>| {
                let is_due = last.is_none_or(|last| last.elapsed() >= NEWS_INTERVAL);
                *last = if is_due { Some(Instant::now()) } else { *last };
                is_due
            };
            match event {
                Event::Progress(_) if !is_due(&mut last_progress) => {}
                Event::Heartbeat if !is_due(&mut last_heartbeat) => {}
                event => site.parent.reply(&Reply::Testing(event)),
            }
        };
        let file = site.file(&path).map_err(|error| Trouble::of(Blame::Job, error));
        let ran = file.and_then(|file| {
            let task = job.test_task(fresh);
            Ok(file.folder.run_line(&file.name, job.work, task, &site.stop, &mut report)?)
        });
        site.parent.reply(&Reply::Tested(ran));
    }
}
