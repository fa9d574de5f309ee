//! What a work file holds: its jobs in the order in which they are run, and the lines that are not.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use minim_gimps::{Entry, Line, Work};
use minim_job::{Event, Report};
use serde::Serialize;

use crate::kinds::kind_of;
use crate::work_file::{Stamp, stamp};
use crate::{Error, JobOptions, Source, WorkDir, add_files};

/// Which lines a run takes. The default is all that minim can do.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Only the lines of this command: the `COMMAND` of one of the [`crate::kinds`].
    pub command: Option<&'static str>,
    /// What the jobs will run with, which can make a line wrong.
    pub options: JobOptions,
}

impl Filter {
    fn takes(&self, work: Work) -> bool {
        self.command.is_none_or(|command| command == kind_of(work).traits().command)
    }
}

/// The lines of a work file at one moment.
#[derive(Default)]
pub(crate) struct Listing {
    /// Its jobs, each once. First come those of an urgent kind; then those whose finishing a crash
    /// cut short; then the lines in order.
    pub(crate) jobs: Vec<ListedJob>,
    /// The lines that are neither jobs nor remarks.
    pub(crate) skipped: Vec<Skipped>,
}

pub(crate) struct ListedJob {
    pub(crate) work: Work,
    /// The number of its line. One that is known from its journal may have none.
    pub(crate) line: Option<usize>,
}

/// A line that will not be run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Skipped {
    /// Its work file.
    pub file: String,
    /// Its number, from 1.
    pub line: usize,
    pub reason: String,
    /// Whether it is wrong, rather than another program's.
    pub wrong: bool,
    /// Whether it is ours, and will run once its input file is there.
    #[serde(skip)]
    pub(crate) is_waiting: bool,
}

impl Listing {
    /// Says what the file at `path` holds. If that is nothing to run, it gives the reason for each
    /// line of another kind.
    pub(crate) fn introduce(&self, path: &Path, report: Report) {
        let (path, jobs) = (path.display(), self.jobs.len());
        let others = self.skipped.iter().filter(|line| !line.wrong && !line.is_waiting);
        let count = others.clone().count();
        report(Event::Notice(format!(
            "read {path}: {jobs} to run, {count} of other kinds passed over"
        )));
        if jobs == 0 {
            for other in others {
                report(Event::Notice(format!("{path}, line {} is {}", other.line, other.reason)));
            }
        }
    }
}

/// What a line is to a run.
enum LineUse {
    Job { work: Work, is_urgent: bool },
    Skipped { reason: String, wrong: bool, is_waiting: bool },
    Remark,
}

/// Lists one work file, again and again. It judges each line only once, unless an input file changes.
pub(crate) struct Lister {
    pub(crate) source: Source,
    pub(crate) filter: Filter,
    uses: HashMap<Box<[u8]>, LineUse>,
    /// The files that came with the lines, as they were when those were judged.
    inputs: HashMap<PathBuf, Option<Stamp>>,
    /// The work file and its add files as they were last listed, unless that is known to be out of date.
    listed: Option<Vec<Option<Stamp>>>,
}

impl Lister {
    /// The file need not exist yet.
    pub(crate) fn new(source: Source, filter: Filter) -> Self {
        Self { source, filter, uses: HashMap::new(), inputs: HashMap::new(), listed: None }
    }

    /// Whether its last listing may be out of date.
    pub(crate) fn has_changed(&self) -> bool {
        self.listed != Some(self.stamps()) || self.has_changed_inputs()
    }

    fn stamps(&self) -> Vec<Option<Stamp>> {
        let paths = add_files::waiting(self.source.add_files()).chain([self.source.path()]);
        paths.map(|path| stamp(&path)).collect()
    }

    fn has_changed_inputs(&self) -> bool {
        self.inputs.iter().any(|(path, earlier)| stamp(path) != *earlier)
    }

    /// Notes a change that the file's time and size might not show.
    pub(crate) fn invalidate(&mut self) {
        self.listed = None;
    }

    /// Reads the file, without its lock: whoever runs a job reads its line again.
    pub(crate) fn list(&mut self) -> Result<Listing, Error> {
        self.listed = Some(self.stamps());
        // A batch removes its lines before its journals, so these are read in the other order.
        let reported = self.in_each_folder(WorkDir::reported);
        // A rehearsal leaves add files and journals for a real run.
        let (text, mut journalled) = match self.filter.options.is_rehearsal() {
            true => (self.source.file().text()?, Vec::new()),
            false => (self.source.text_with_additions()?, self.in_each_folder(WorkDir::journalled)),
        };
        journalled.retain(|&work| self.filter.takes(work));
        // A journal can go, and a writer can close the work file, with no change to that file.
        if !journalled.is_empty() || text.unfinished_line().is_some() {
            self.invalidate();
        }
        if self.has_changed_inputs() {
            (self.uses, self.inputs) = Default::default();
        }
        let mut seen: HashSet<Work> = journalled.iter().copied().chain(reported).collect();
        let mut jobs: Vec<_> =
            journalled.into_iter().map(|work| ListedJob { work, line: None }).collect();
        let (mut urgent, mut skipped) = (Vec::new(), Vec::new());
        let mut earlier = std::mem::take(&mut self.uses);
        for line in text.lines() {
            if !self.uses.contains_key(line.bytes) {
                let known = earlier.remove_entry(line.bytes);
                let (bytes, used) = known.unwrap_or_else(|| (line.bytes.into(), self.judge(line)));
                self.uses.insert(bytes, used);
            }
            match &self.uses[line.bytes] {
                &LineUse::Job { work, is_urgent } if seen.insert(work) => {
                    let list = if is_urgent { &mut urgent } else { &mut jobs };
                    list.push(ListedJob { work, line: Some(line.number) });
                }
                &LineUse::Skipped { ref reason, wrong, is_waiting } => {
                    let (file, reason) = (self.source.path().display().to_string(), reason.clone());
                    skipped.push(Skipped { file, line: line.number, reason, wrong, is_waiting });
                }
                LineUse::Job { .. } | LineUse::Remark => {}
            }
        }
        jobs.splice(..0, urgent);
        Ok(Listing { jobs, skipped })
    }

    /// The `jobs` of this file in each folder from which it can be run.
    fn in_each_folder(&self, jobs: fn(&WorkDir, &str) -> Vec<Work>) -> Vec<Work> {
        let others = self.source.others().unwrap_or_default();
        let sources = [&self.source].into_iter().chain(&others);
        sources.flat_map(|source| jobs(&source.folder, source.name())).collect()
    }

    fn judge(&mut self, line: Line) -> LineUse {
        let wrong = |reason| LineUse::Skipped { reason, wrong: true, is_waiting: false };
        let others = |reason| LineUse::Skipped { reason, wrong: false, is_waiting: false };
        let work = match line.parse() {
            Ok(Entry::Assignment { work, .. }) => work,
            Ok(Entry::Foreign(kind)) => return others(kind.to_owned()),
            Ok(Entry::Remark) => return LineUse::Remark,
            Err(error) => return wrong(error.to_string()),
        };
        let (kind, folder) = (kind_of(work), &self.source.folder);
        let traits = kind.traits();
        if !self.filter.takes(work) {
            return others(format!("{}, for `{}`", traits.description, traits.command));
        }
        if let Err(reason) = kind.check_line(line, &self.filter.options) {
            return wrong(reason);
        }
        if let Some(path) = kind.input_file(folder) {
            self.inputs.entry(path.clone()).or_insert_with_key(|path| stamp(path));
            if !path.exists() {
                let reason =
                    format!("{} is waiting for its start file, {}", kind.title(), path.display());
                return LineUse::Skipped { reason, wrong: false, is_waiting: true };
            }
        }
        match kind.check_input(folder) {
            Ok(()) => LineUse::Job { work, is_urgent: traits.is_urgent },
            Err(error) => wrong(error.to_string()),
        }
    }
}
