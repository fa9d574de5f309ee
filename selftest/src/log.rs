//! The log: a heading and then every event, as lines of JSON that reach the disk as they happen.
//! An earlier run's log is read back as a baseline for the speeds.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use minim_store::OutputFile;
use serde::{Deserialize, Serialize};

use crate::event::Event;
use crate::record::Record;
use crate::{Card, Error};

const KIND: &str = "selftest-log";
const VERSION: u32 = 1;

/// No line of a log comes near this, so a file of another kind is refused without reading it all.
const MAX_LINE_BYTES: u64 = 1 << 20;

/// The first line.
#[derive(Serialize, Deserialize)]
struct Heading {
    minim: String,
    version: u32,
    #[serde(default)]
    cards: Vec<Card>,
}

/// Each later line.
#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    /// The time into the run.
    pub(crate) seconds: f64,
    /// The card's index in the heading.
    pub(crate) card: usize,
    #[serde(flatten)]
    pub(crate) event: Event,
}

pub(crate) struct Log(File);

impl Log {
    pub(crate) fn begin(file: OutputFile, cards: Vec<Card>) -> Result<Self, Error> {
        let heading = Heading { minim: KIND.into(), version: VERSION, cards };
        let line = serde_json::to_string(&heading).expect("a heading is plain data") + "\n";
        Ok(Self(file.write(&line)?))
    }

    /// Writes `lines` so that they survive a freeze of the whole machine.
    pub(crate) fn append(&mut self, lines: &[Entry]) -> io::Result<()> {
        if lines.is_empty() {
            return Ok(());
        }
        for line in lines {
            self.0.write_all((serde_json::to_string(line)? + "\n").as_bytes())?;
        }
        match self.0.sync_data() {
            // A pipe or a terminal has no disk behind it.
            Err(error) if error.kind() == ErrorKind::InvalidInput => Ok(()),
            synced => synced,
        }
    }
}

/// The record of each card in the log at `path`.
pub(crate) fn read_baseline(path: &Path) -> Result<Vec<Record>, Error> {
    let records = File::open(path).map_err(|error| error.to_string()).and_then(parse);
    records.map_err(|cause| Error::Baseline { path: path.into(), cause })
}

fn parse(log: impl Read) -> Result<Vec<Record>, String> {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(log);
    let mut text = BufReader::new(text);
    let next_line = || {
        let mut line = Vec::new();
        let read = text.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line);
        read.map(|length| (length > 0).then_some(line))
            .map_err(|error| error.to_string())
            .transpose()
    };
    let is_blank = |line: &Vec<u8>| line.trim_ascii().is_empty();
    let numbered = std::iter::from_fn(next_line).zip(1..);
    let mut lines = numbered.filter(|(line, _)| !line.as_ref().is_ok_and(is_blank)).peekable();

    let first = lines.next().ok_or("it is empty")?.0?;
    let heading =
        serde_json::from_slice::<Heading>(&first).ok().filter(|heading| heading.minim == KIND);
    let Heading { version, cards, .. } =
        heading.ok_or("it does not begin as a file from --log does")?;
    if version > VERSION {
        return Err(format!("it has version {version} of the format: upgrade minim"));
    }

    let mut records: Vec<Record> = cards.into_iter().map(|card| Record::new(card, &[])).collect();
    while let Some((line, number)) = lines.next() {
        match serde_json::from_slice::<Entry>(&line?) {
            Ok(Entry { seconds, card, event }) if card < records.len() => {
                records[card].add(seconds, event)
            }
            // A freeze may leave the last line incomplete.
            Err(_) if lines.peek().is_none() => {}
            Err(error) => return Err(format!("line {number} is damaged (within it: {error})")),
            Ok(_) => return Err(format!("line {number} names a card that the first does not")),
        }
    }
    if !records.iter().any(Record::has_speed) {
        return Err("its run ended before any speed was measured".into());
    }
    Ok(records)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Phase, Replay, Verdict};

    const SAMPLE: &str = include_str!("../tests/data/selftest-1.log");

    #[test]
    fn a_log_of_version_1_is_read_whole() {
        let report = parse(SAMPLE.as_bytes()).unwrap()[0].report(None);
        assert_eq!(
            (report.card.name.as_str(), report.verdict, report.failures),
            ("CPU", Verdict::Fail, 2)
        );
        assert_eq!(report.first_failures[0].replay, Some(Replay::Right));
        let timed: Vec<_> =
            report.phases.iter().map(|phase| (phase.name, phase.speed.get().is_some())).collect();
        assert_eq!(timed, [(Phase::LlL2, true), (Phase::TfCpuSieve, true)]);
    }

    #[test]
    fn every_kind_of_line_is_written_as_version_1_has_it() {
        for log in [SAMPLE, include_str!("../tests/data/selftest-1-cards.log")] {
            let (heading, entries) = log.split_once('\n').unwrap();
            let read: Heading = serde_json::from_str(heading).unwrap();
            assert_eq!((read.minim.as_str(), read.version), (KIND, VERSION));
            assert_eq!(serde_json::to_string(&read).unwrap(), heading);
            for line in entries.lines() {
                let read: Entry = serde_json::from_str(line).unwrap();
                assert_eq!(serde_json::to_string(&read).unwrap(), line);
            }
        }
    }

    #[test]
    fn ll_is_compared_only_with_the_same_exponent_engine_and_length() {
        let earlier = parse(SAMPLE.as_bytes()).unwrap().remove(0);
        for (work, is_same) in [
            ("LL of M86243: cpu 4608", true),
            ("LL of M86243: hybrid 4608", false),
            ("LL of M86243: cpu 5K", false),
            ("LL of M1257787: cpu 4608", false),
        ] {
            let mut now = parse(SAMPLE.as_bytes()).unwrap().remove(0);
            now.add(0.0, Event::Prepared { work: work.into(), phase: Some(Phase::LlL2) });
            let report = now.report(Some(&earlier));
            let ratios: Vec<_> = report.phases.iter().map(|phase| phase.of_baseline).collect();
            assert_eq!(ratios, [is_same.then_some(1.0), Some(1.0)], "{work}");
            let is_said = report.warnings.iter().any(|it| it.starts_with("ll-l2 is not compared"));
            assert_eq!(is_said, !is_same, "{work}");
        }
    }

    #[test]
    fn a_cards_sensors_are_read_back_from_a_log() {
        let mut sensors = minim_topology::Telemetry::default();
        (sensors.reading.watts, sensors.power_state) = (Some(300.0), Some(2));
        let events = [(5.0, Event::Began { phase: Phase::Memory }), (7.0, Event::Sensors(sensors))];
        let line =
            |(seconds, event)| serde_json::to_string(&Entry { seconds, card: 0, event }).unwrap();
        let log = format!("{SAMPLE}{}", events.map(line).join("\n"));
        let memory = parse(log.as_bytes()).unwrap()[0].report(None).phases.remove(2);
        assert_eq!((memory.watts.get(), memory.power_states), (Some(300.0), [2].into()));
    }

    #[test]
    fn a_freeze_or_a_windows_editor_changes_no_speed() {
        let speed = |log: &str| parse(log.as_bytes()).unwrap()[0].speed(Phase::LlL2).unwrap();
        for log in [
            format!("{SAMPLE}{{\"seconds\":9\0\0\0"),
            format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n\r\n")),
        ] {
            assert_eq!(speed(&log), speed(SAMPLE));
        }
    }

    #[test]
    fn an_unusable_log_is_refused_with_the_cause() {
        for (log, cause) in [
            ("", "empty"),
            ("{\"verdict\":\"pass\"}", "does not begin"),
            (&SAMPLE.replacen("\"version\":1", "\"version\":2", 1), "version 2"),
            (&SAMPLE.replacen("\"card\":0", "\"card\":1", 1), "line 2 names a card"),
            (&SAMPLE.replacen("\"seconds\"", "", 1), "line 2 is damaged"),
            (SAMPLE.lines().next().unwrap(), "before any speed"),
        ] {
            assert!(parse(log.as_bytes()).err().unwrap().contains(cause), "{cause}");
        }
    }
}
