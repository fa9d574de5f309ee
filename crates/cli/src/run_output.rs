//! The way from the events of `minim run` to its console. They are recorded on the supervisor's thread
//! and printed on another, so that a reader who has stopped reading holds up no work and no save.

use minim_coordinator::{RunEvent, RunRequest};
use minim_job::Event;
use minim_workdir::{JobLabel, Source};

use crate::common::Common;
use crate::event_text::interim_line;
use crate::failure::Result;
use crate::recorder::{Printout, Recorder};

/// The recorder of the folders of `request`. If they cannot be opened, the run will say why.
pub(crate) fn recorder(request: &RunRequest, common: &Common) -> Result<Recorder> {
    let sources = Source::open_all(&request.dir, &request.files, &request.flags, &mut drop);
    Recorder::new(sources.into_iter().flatten().map(|source| source.folder).collect(), common)
}

/// Records `event`, and returns what is to be printed of it. Bars and outcomes are the caller's.
pub(crate) fn record(event: &RunEvent, recorder: &mut Recorder) -> Vec<Printout> {
    match event {
        RunEvent::Event(event) => recorder.record(None, event.clone()),
        RunEvent::Job(job, event) => {
            let mut printouts = recorder.record(Some(job), event.clone());
            for printout in &mut printouts {
                printout.event = printout.event.take().and_then(|event| among_others(job, event));
            }
            printouts.retain(|printout| !printout.is_empty());
            printouts
        }
        RunEvent::Progress(_) | RunEvent::JobEnd(_) => recorder.record(None, Event::Heartbeat),
    }
}

/// An event of `job` as it is shown among those of other jobs: with the job's name, if it lacks that.
fn among_others(job: &JobLabel, event: Event) -> Option<Event> {
    let named = |text: String| match text.contains(&format!("M{}", job.exponent)) {
        true => text,
        false => format!("{}: {text}", job.title),
    };
    Some(match event {
        Event::Progress(_) => return None,
        Event::Notice(text) => Event::Notice(named(text)),
        Event::Warning(text) => Event::Warning(named(text)),
        Event::Interim { iteration, res64 } => {
            Event::Notice(named(interim_line(iteration, &res64)))
        }
        other => other,
    })
}
