//! A search under the supervisor. Its job runs on a thread here, with the lock, the checkpoints and
//! the result, exactly as `minim tf` runs it; only its searcher is the workers.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use minim_factoring::{CLASS_MODULUS, ClassReport, Search, Searcher, SearcherError, Share};
use minim_job::Stop;
use minim_workdir::{Task, TfTask};

use super::Message;
use super::deal::Deal;
use crate::files::File;
use crate::job::{Job, Key};
use crate::protocol::{Blame, Hand, Trouble};

/// The values of k that the first slice of a device is guessed to take.
const FIRST_SLICE: u128 = 1 << 28;

/// Classes that a job wants searched, in place of all that it wanted before.
pub(super) struct Wish {
    deal: u64,
    search: Search,
    classes: Vec<u32>,
}

/// Classes that a kernel has searched.
struct Answer {
    deal: u64,
    kernel: String,
    reports: Vec<ClassReport>,
}

/// The supervisor's side of a search.
pub(super) struct Split {
    pub(super) stop: Stop,
    /// How many classes each device has been first to finish.
    pub(super) counts: BTreeMap<usize, usize>,
    path: OsString,
    answers: Sender<Answer>,
    dealt: Option<(Wish, Deal)>,
}

impl Split {
    /// Starts the thread of `job`, which tells `inbox` all that it does.
    pub(super) fn begin(job: Job, file: File, fresh: bool, inbox: Sender<Message>) -> Self {
        let ((answers, answered), stop, key) = (mpsc::channel(), Stop::default(), job.key());
        let split = Self {
            stop: stop.clone(),
            counts: BTreeMap::new(),
            path: file.path.clone().into(),
            answers,
            dealt: None,
        };
        thread::spawn(move || {
            let workers = Workers {
                key,
                inbox: inbox.clone(),
                answered,
                asked: None,
                kernels: BTreeSet::new(),
            };
            let mut task = TfTask::with_searcher(Box::new(workers));
            task.fresh = fresh;
            let mut report = |event| drop(inbox.send(Message::Searching(key, event)));
            let run =
                || file.folder.run_line(&file.name, job.work, Task::Tf(task), &stop, &mut report);
            let ran = match panic::catch_unwind(AssertUnwindSafe(run)) {
                Ok(ran) => ran.map_err(Trouble::from),
                Err(_) => Err(Trouble::of(Blame::Job, "it met a bug in minim, shown above")),
            };
            drop(inbox.send(Message::Searched(key, ran)));
        });
        split
    }

    pub(super) fn deal(&mut self, wish: Wish) {
        let k = wish.search.k();
        let first_pace = FIRST_SLICE / (k.end - k.start).div_ceil(CLASS_MODULUS.into()).max(1);
        let deal =
            Deal::new(wish.classes.clone(), first_pace.min(wish.classes.len() as u128) as usize);
        self.dealt = Some((wish, deal));
    }

    /// What `device`, one of `crew`, is to search.
    pub(super) fn hand(
        &mut self,
        device: usize,
        crew: &[usize],
        share: Option<Share>,
    ) -> Option<Hand> {
        let (Wish { deal: number, search, .. }, deal) = self.dealt.as_mut()?;
        deal.keep_to(|device| crew.contains(&device));
        let classes = deal.hand(device).to_vec();
        let (exponent, bits) = (search.exponent(), search.bits());
        (!classes.is_empty()).then_some(Hand {
            deal: *number,
            path: self.path.clone(),
            exponent,
            bits,
            classes,
            share,
        })
    }

    /// Gives the job what `device` has searched, if that is of this search.
    pub(super) fn answer(
        &mut self,
        device: usize,
        number: u64,
        kernel: &str,
        reports: &[ClassReport],
    ) {
        let Some((_, deal)) = self.dealt.as_mut().filter(|(wish, _)| wish.deal == number) else {
            return;
        };
        let first =
            deal.finish(device, &reports.iter().map(|report| report.class).collect::<Vec<_>>());
        let reports: Vec<_> =
            reports.iter().filter(|report| first.contains(&report.class)).cloned().collect();
        if !reports.is_empty() {
            *self.counts.entry(device).or_default() += reports.len();
            drop(self.answers.send(Answer { deal: number, kernel: kernel.to_owned(), reports }));
        }
    }
}

/// The job's side: a searcher that asks the supervisor.
struct Workers {
    key: Key,
    inbox: Sender<Message>,
    answered: Receiver<Answer>,
    /// The latest wish, less the classes that have been answered.
    asked: Option<Wish>,
    kernels: BTreeSet<String>,
}

impl Searcher for Workers {
    fn advance(
        &mut self,
        search: &Search,
        classes: &[u32],
        slice: Duration,
    ) -> Result<Vec<ClassReport>, SearcherError> {
        static DEALS: AtomicU64 = AtomicU64::new(1);
        if self.asked.as_ref().is_some_and(|asked| asked.search != *search) {
            self.kernels.clear();
        }
        // A class that failed a check is wanted again, and that takes a new deal.
        let standing =
            self.asked.take().filter(|asked| asked.search == *search && asked.classes == classes);
        let asked = self.asked.insert(standing.unwrap_or_else(|| {
            let deal = DEALS.fetch_add(1, Ordering::Relaxed);
            let wish = || Wish { deal, search: search.clone(), classes: classes.to_vec() };
            drop(self.inbox.send(Message::Wish(self.key, wish())));
            wish()
        }));

        // Answers are gathered for a whole slice, so that the job's speed is that of all devices.
        let (start, mut reports) = (Instant::now(), Vec::new());
        while !asked.classes.is_empty()
            && let Ok(answer) = self.answered.recv_timeout(slice.saturating_sub(start.elapsed()))
        {
            if answer.deal == asked.deal {
                asked
                    .classes
                    .retain(|&class| answer.reports.iter().all(|report| report.class != class));
                self.kernels.insert(answer.kernel);
                reports.extend(answer.reports);
            }
        }
        Ok(reports)
    }

    fn kernel_name(&self, _: &Search) -> String {
        self.kernels.iter().cloned().collect::<Vec<_>>().join("+")
    }

    /// A run takes no `--inject-fault`, so nothing asks for this.
    fn spoil(&mut self) {}
}
