//! Work files. An edit changes the lines of one job, and keeps all others byte for byte.

mod job;
mod line;
mod prp;

use std::collections::HashMap;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use minim_mersenne::Exponent;

use crate::text::{self, TextError, read_text};
pub use job::Work;
pub use line::{Entry, Line, LineError};
pub use prp::PrpRequest;

/// A line that assigns work.
pub struct JobLine<'a> {
    pub line: Line<'a>,
    pub work: Work,
    /// Its assignment ID, if it is registered.
    pub id: Option<String>,
}

/// The number and the place of each exponent's lines.
type Index = HashMap<Exponent, Vec<(usize, Range<usize>)>>;

/// The text of a work file.
#[derive(Debug, Default)]
pub struct WorkFile {
    bytes: Vec<u8>,
    /// Made at its first use, so that a long file is searched only once.
    index: OnceLock<Index>,
}

impl WorkFile {
    /// The limit on a file's size: some 250,000 lines with assignment IDs.
    pub const MAX_BYTES: u64 = 16 << 20;

    /// The file at `path`, if there is one.
    pub fn read(path: &Path) -> Result<Option<Self>, TextError> {
        Ok(read_text(path, Self::MAX_BYTES)?.map(Self::new))
    }

    /// The text of a file that holds `saved`, as [`Self::read`] would give it.
    pub fn decode(saved: &[u8]) -> Self {
        let mut text = Vec::new();
        text::decoded(saved).read_to_end(&mut text).expect("memory can be read");
        Self::new(text)
    }

    fn new(bytes: Vec<u8>) -> Self {
        Self { bytes, index: OnceLock::new() }
    }

    /// What to write back.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        text::lines(&self.bytes).zip(1..).map(|(bytes, number)| Line { number, bytes })
    }

    /// The assignment ID of the first line for `work` that has one.
    pub fn assignment_id(&self, work: Work) -> Option<String> {
        self.jobs_of(work.exponent()).filter(|job| job.work == work).find_map(|job| job.id)
    }

    /// This text and then the lines of an add file, unless they end it already, as after a crash.
    pub fn followed_by(&self, added: &Self) -> Self {
        let (text, added) = (&self.bytes[..], &added.bytes[..]);
        let is_ended = |text: &[u8]| matches!(text.last(), None | Some(b'\n' | b'\r'));
        let ending: &[u8] = if text.contains(&b'\r') { b"\r\n" } else { b"\n" };
        Self::new(match text.strip_suffix(added) {
            Some(before) if added.is_empty() || is_ended(before) => text.to_vec(),
            _ if is_ended(text) => [text, added].concat(),
            _ => [text, ending, added].concat(),
        })
    }

    /// The lines that assign work on `exponent`.
    pub fn jobs_of(&self, exponent: Exponent) -> impl Iterator<Item = JobLine<'_>> {
        let places = self.index.get_or_init(|| self.places()).get(&exponent).into_iter().flatten();
        places.filter_map(|(number, place)| {
            let line = Line { number: *number, bytes: &self.bytes[place.clone()] };
            let Ok(Entry::Assignment { work, id }) = line.parse() else { return None };
            Some(JobLine { line, work, id })
        })
    }

    fn places(&self) -> Index {
        let (mut places, mut end) = (HashMap::<_, Vec<_>>::new(), 0);
        for line in self.lines() {
            let start = end;
            end += line.bytes.len();
            if let Ok(Entry::Assignment { work, .. }) = line.parse() {
                places.entry(work.exponent()).or_default().push((line.number, start..end));
            }
        }
        places
    }
}

/// Changes to the lines of a work file. However many there are, they cost one pass over it.
pub struct LineEdits<'a> {
    text: &'a WorkFile,
    /// The ID of the result whose lines are being settled. Lines with another ID need their own result.
    pub id: Option<String>,
    /// What takes the place of each changed line, by its number.
    replacements: HashMap<usize, Vec<u8>>,
}

impl<'a> LineEdits<'a> {
    pub fn new(text: &'a WorkFile) -> Self {
        Self { text, id: None, replacements: HashMap::new() }
    }

    /// Removes every line for `work` that has the result's ID or none; or, if the work goes on from
    /// `next_bitlo`, writes that in each. Returns whether there was one.
    pub fn settle(&mut self, work: Work, next_bitlo: Option<u32>) -> bool {
        let mut is_found = false;
        for JobLine { line, work: assigned, id } in self.text.jobs_of(work.exponent()) {
            if assigned == work && (id.is_none() || id == self.id) {
                let rest = next_bitlo.and_then(|bitlo| line.with_bitlo(bitlo));
                self.replacements.insert(line.number, rest.unwrap_or_default());
                is_found = true;
            }
        }
        is_found
    }

    /// The changed text, if anything has changed.
    pub fn apply(self) -> Option<Vec<u8>> {
        let lines = self.text.lines().map(|line| match self.replacements.get(&line.number) {
            Some(replacement) => replacement,
            None => line.bytes,
        });
        (!self.replacements.is_empty()).then(|| lines.collect::<Vec<_>>().concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: &str = "0123456789ABCDEF0123456789ABCDEF";

    fn m67() -> Work {
        Work::Tf { exponent: Exponent::new(67).unwrap(), bitlo: 9, bithi: 40 }
    }

    fn settled(file: &WorkFile, id: Option<&str>, next_bitlo: Option<u32>) -> Option<Vec<u8>> {
        let mut edits = LineEdits::new(file);
        edits.id = id.map(String::from);
        edits.settle(m67(), next_bitlo);
        edits.apply()
    }

    #[test]
    fn an_edit_touches_every_copy_of_a_job_and_nothing_else() {
        let mut text = b"# caf\xe9\r\nFactor=67,9,40\r\nFactor=67,9,41\n".to_vec();
        text.extend(format!("Test=67\r factor = {ID}, M67 , 9 ,40 // 9,40").bytes());
        let file = WorkFile::new(text);
        assert_eq!(file.assignment_id(m67()).as_deref(), Some(ID));

        let mut raised = b"# caf\xe9\r\nFactor=67,30,40\r\nFactor=67,9,41\n".to_vec();
        raised.extend(format!("Test=67\r factor = {ID}, M67 , 30 ,40 // 9,40").bytes());
        assert_eq!(settled(&file, Some(ID), Some(30)), Some(raised));

        let left = settled(&file, Some(ID), None).unwrap();
        assert_eq!(left, b"# caf\xe9\r\nFactor=67,9,41\nTest=67\r");
        assert_eq!(settled(&WorkFile::new(left), Some(ID), None), None);
    }

    #[test]
    fn a_line_with_another_id_stays() {
        let registered = format!("Factor={ID},67,9,40\n");
        let file = WorkFile::new(format!("Factor=67,9,40\n{registered}").into());
        for id in [None, Some(&*ID.replace('0', "1"))] {
            assert_eq!(settled(&file, id, None).unwrap(), registered.as_bytes());
        }
    }

    #[test]
    fn added_lines_start_on_a_line_of_their_own_and_arrive_once() {
        for (before, after) in [
            ("", "Test=7\n"),
            ("#\r\n#", "#\r\n#\r\nTest=7\n"),
            ("#\nTest=7\n", "#\nTest=7\n"),
            ("#Test=7\n", "#Test=7\nTest=7\n"),
        ] {
            let file = WorkFile::new(before.into()).followed_by(&WorkFile::new("Test=7\n".into()));
            assert_eq!(file.bytes, after.as_bytes());
        }
    }
}
