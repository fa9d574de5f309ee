//! Real assignments in a folder of mfaktc's. They are too long for a CPU, so the searcher is a
//! stand-in that yields GIMPS's published factors; everything above it is the real thing.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use minim_factoring::{ClassReport, Search, Searcher, SearcherError};
use minim_job::{Event, Stop};
use minim_mersenne::Exponent;
use minim_workdir::kinds::tf;
use minim_workdir::{JobOptions, Queue, Runner, Settings, Source, Work, WorkDir};
use serde_json::{Value, json};

/// Each exponent with the k of a factor. Their classes are 4364, 1704, 4500 and 2672.
const HITS: [(u64, u64); 4] = [
    (50_611_609, 3_510_132_959_924),
    (50_611_609, 4_561_976_964_324),
    (3_973_942_477, 308_841_885_540),
    (3_973_942_477, 1_132_955_529_452),
];

/// mfaktc's checkpoint after the second of those factors of M3973942477, and before the first.
const CHECKPOINT: (&str, &str) = (
    "M3973942477_71-75_4620.ckp",
    "M3973942477 71 75 4620 0.24: 2672 1 9004600206082654665209 9452 66F0BDA4",
);
const BOTH: [&str; 2] = ["2454639775248356165161", "9004600206082654665209"];

struct Published {
    searched: Rc<RefCell<Vec<u32>>>,
    /// Called before each class, with how many have been searched.
    meanwhile: Box<dyn FnMut(usize)>,
}

impl Searcher for Published {
    fn advance(
        &mut self,
        search: &Search,
        classes: &[u32],
        _: Duration,
    ) -> Result<Vec<ClassReport>, SearcherError> {
        (self.meanwhile)(self.searched.borrow().len());
        let is_here = |&(p, k): &(u64, u64)| {
            (p, k % 4620) == (search.exponent().get(), classes[0].into())
                && search.k().contains(&u128::from(k))
        };
        let hits = HITS.into_iter().filter(is_here).map(|(_, k)| k).collect();
        self.searched.borrow_mut().push(classes[0]);
        Ok(vec![ClassReport { class: classes[0], hits, ..ClassReport::default() }])
    }

    fn kernel_name(&self, _: &Search) -> String {
        "published".into()
    }

    fn spoil(&mut self) {}
}

/// A runner on the stand-in, which notes its classes in `searched`. `meanwhile` is called before each
/// class, and returns whether to stop.
fn runner(
    fresh: bool,
    searched: &Rc<RefCell<Vec<u32>>>,
    mut meanwhile: impl FnMut(usize) -> bool + 'static,
) -> Runner {
    let stop = Stop::default();
    let signal = stop.clone();
    let meanwhile = Box::new(move |count| {
        if meanwhile(count) {
            signal.request();
        }
    });
    let searcher = Box::new(Published { searched: Rc::clone(searched), meanwhile });
    Runner::new(JobOptions { fresh, ..JobOptions::default() }, stop).with_searcher(searcher)
}

struct Folder(tempfile::TempDir);

struct Ran {
    outcomes: Vec<Value>,
    searched: Vec<u32>,
    said: String,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| fs::write(folder.path(name), text).unwrap());
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// Runs the work file on a [`runner`].
    fn run_while(&self, fresh: bool, meanwhile: impl FnMut(usize) -> bool + 'static) -> Ran {
        let (searched, mut said) = (Rc::default(), String::new());
        let runner = runner(fresh, &searched, meanwhile);
        let report = &mut |event| {
            if let Event::Notice(text) | Event::Warning(text) = event {
                said += &text;
            }
        };
        let sources = Source::open_all(self.0.path(), &[], &Settings::default(), report).unwrap();
        let mut queue = Queue::open(&sources, tf::COMMAND, runner, report).unwrap();
        let outcomes = std::iter::from_fn(|| queue.run_next(report).unwrap());
        let outcomes = outcomes.map(|each| json!(each.fields)).collect();
        Ran { outcomes, searched: searched.take(), said }
    }

    fn run(&self) -> Ran {
        self.run_while(false, |_| false)
    }

    fn results(&self) -> Vec<Value> {
        let text = self.read("results.json.txt");
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The range, the completeness and the factors of each result.
    fn stages(&self) -> Value {
        let keys = ["bitlo", "bithi", "rangecomplete", "factors"];
        self.results().iter().map(|line| json!(keys.map(|key| &line[key]))).collect()
    }
}

/// The checksum that a server expects of `line`.
fn checksum(line: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let factors: Vec<String> = line["factors"].as_array().into_iter().flatten().map(text).collect();
    let program = ["name", "version", "kernel", "details"].map(|key| text(&line["program"][key]));
    let covered = format!(
        "{};TF;{};;{};{};{};;;{};{};{};{}",
        line["exponent"],
        factors.join(","),
        line["bitlo"],
        line["bithi"],
        u8::from(line["rangecomplete"] == true),
        program.join(";"),
        text(&line["os"]["os"]),
        text(&line["os"]["architecture"]),
        text(&line["timestamp"])
    );
    format!("{:08X}", crc32fast::hash(covered.as_bytes()))
}

#[test]
#[ignore = "needs MINIM_SAMPLES"]
fn of_mfaktcs_samples_the_interrupted_one_ends_as_the_finished_one() {
    let samples = std::env::var_os("MINIM_SAMPLES").expect("MINIM_SAMPLES is not set");
    let sample =
        |name| fs::read_to_string(Path::new(&samples).join("peer-files").join(name)).unwrap();
    let checkpoint = sample("mfaktc-interrupted/M50611609_68-69_4620.ckp");
    let work = sample("mfaktc-interrupted/worktodo.txt") + "Factor=136279879,66,68\n";
    let folder =
        Folder::with(&[("worktodo.txt", &work), ("M50611609_68-69_4620.ckp", &checkpoint)]);
    let searched = folder.run().searched;
    assert!(searched[..searched.len() - 960].iter().all(|&class| class > 1707));
    assert_eq!(folder.read("M50611609_68-69_4620.ckp.imported"), checkpoint);
    assert_eq!(folder.read("worktodo.txt"), "");

    let (theirs, ours) = (sample("mfaktc-finished/results.json.txt"), folder.results());
    assert_eq!(ours.len(), 2);
    for (theirs, mut ours) in theirs.lines().zip(ours) {
        let theirs: Value = serde_json::from_str(theirs).unwrap();
        for line in [&theirs, &ours] {
            assert_eq!(line["checksum"], json!({ "version": 1, "checksum": checksum(line) }));
        }
        assert_eq!(ours["program"]["name"], "minim");
        ["program", "timestamp", "os", "checksum"]
            .iter()
            .for_each(|key| ours[key] = theirs[key].clone());
        assert_eq!(ours, theirs);
    }
}

#[test]
fn a_checkpoint_of_any_release_is_resumed_with_its_own_stage() {
    let old = r#"M3973942477 71 75 4620 0.23.6: 2672 1 "9004600206082654665209" 9452 41C637BB"#;
    for (name, text) in [CHECKPOINT, ("M3973942477.ckp", old)] {
        let folder = Folder::with(&[("worktodo.txt", "Factor=3973942477,71,75"), (name, text)]);
        let stopped = folder.run_while(false, |count| count == 9);
        assert_eq!(stopped.outcomes[0]["factors"], json!([BOTH[1]]));
        assert_eq!(folder.read(&format!("{name}.imported")), text);

        let searched = [stopped.searched, folder.run().searched].concat();
        assert!(searched[0] > 2672 && searched.is_sorted_by(|a, b| a < b));
        assert_eq!(folder.stages(), json!([[71, 75, true, BOTH]]));
    }
}

#[test]
fn a_checkpoint_that_is_damaged_lying_or_unwanted_contributes_nothing_and_is_left_alone() {
    let covered = "M3973942477 71 75 4620 0.24: 4600 1 9004600206082654665207 9452";
    let lying = format!("{covered} {:08X}", crc32fast::hash(covered.as_bytes()));
    for (name, text, fresh, cause) in [
        (CHECKPOINT.0, &*CHECKPOINT.1.replace("2672", "4600"), false, "checksum does not match"),
        ("M3973942477.ckp", &lying, false, "9004600206082654665207 does not divide"),
        (CHECKPOINT.0, CHECKPOINT.1, true, ""),
    ] {
        let work = ("worktodo.txt", "Factor=3973942477,71,75");
        let folder = Folder::with(&[work, ("mfaktc.ini", "Stages=0"), (name, text)]);
        let ran = folder.run_while(fresh, |_| false);
        assert!(ran.said.contains(cause) && ran.searched.len() == 960, "{}", ran.said);
        assert_eq!(folder.stages(), json!([[71, 75, true, BOTH]]));
        assert_eq!(folder.read(name), text);
    }
}

#[test]
fn stages_and_stops_follow_mfaktcs_settings_unless_ours_say_otherwise() {
    let staged = json!([[70, 73, true, BOTH], [73, 74, true, null], [74, 75, true, null]]);
    for (ini, toml, stages, complete) in [
        ("", "", json!([[70, 73, true, BOTH]]), false),
        ("StopAfterFactor=0", "", staged.clone(), true),
        ("Stages=0", "", json!([[70, 75, true, BOTH]]), true),
        ("StopAfterFactor=2", "", json!([[70, 73, false, [BOTH[1]]]]), false),
        ("Stages=0\nStopAfterFactor=2", "stages = true\nstop-after-factor = 'never'", staged, true),
    ] {
        let work = ("worktodo.txt", "Factor=3973942477,70,75\n");
        let folder = Folder::with(&[work, ("mfaktc.ini", ini), ("minim.toml", toml)]);
        let [outcome] = &folder.run().outcomes[..] else { panic!("{ini}") };
        assert_eq!(folder.stages(), stages, "{ini}");
        assert_eq!(
            json!([outcome["bitlo"], outcome["bithi"], outcome["complete"], outcome["factors"]]),
            json!([70, 75, complete, stages[0][3]])
        );
        assert_eq!(folder.read("worktodo.txt"), "");
        assert!(folder.results().iter().all(|line| line["checksum"]["checksum"] == checksum(line)));
    }
}

#[test]
fn autoprimenet_sees_the_raised_line_and_the_progress_of_its_stage() {
    let work = ("worktodo.txt", "Factor=N/A,130000001,73,75 // mine\r\n");
    let folder = Folder::with(&[work, ("prime.ini", "")]);
    let stopped = folder.run_while(false, |count| count == 960 + 4);
    assert!(stopped.said.contains("skips results from programs that it does not know"));
    assert_eq!(
        json!([stopped.outcomes[0]["bitlo"], stopped.outcomes[0]["complete"]]),
        json!([73, false])
    );
    assert_eq!(folder.read("worktodo.txt"), "Factor=N/A,130000001,74,75 // mine\r\n");
    // The fifth class is 19.
    assert!(folder.read("M130000001.ckp").starts_with("M130000001 74 75 4620 minim: 19 0 0 "));

    assert_eq!(folder.run().searched.len(), 955);
    assert_eq!(folder.stages(), json!([[73, 74, true, null], [74, 75, true, null]]));
    assert!(!folder.path("M130000001.ckp").exists());
}

#[test]
fn a_line_that_is_registered_and_moved_meanwhile_is_still_the_same_job() {
    const ID: &str = "0123456789ABCDEF0123456789ABCDEF";
    let folder = Folder::with(&[("worktodo.txt", "Factor=130000001,74,75\n")]);
    let (work, add) = (folder.path("worktodo.txt"), folder.path("worktodo.add"));
    folder.run_while(false, move |count| {
        if count == 500 {
            fs::write(&work, format!("Test=9973\nFactor={ID},130000001,74,75\n")).unwrap();
            fs::write(&add, "Factor=136279879,74,75").unwrap();
        }
        false
    });
    let ids: Vec<Value> = folder.results().iter().map(|line| line["aid"].clone()).collect();
    assert_eq!(json!(ids), json!([ID, null]));
    assert_eq!(folder.read("worktodo.txt"), "Test=9973\n");
    assert!(!folder.path("worktodo.add").exists());
}

#[test]
fn progress_is_saved_as_often_as_mfaktc_was_told_to() {
    for (ini, is_saved) in [("", false), ("CheckpointDelay=0", true)] {
        let folder =
            Folder::with(&[("worktodo.txt", "Factor=130000001,74,75"), ("mfaktc.ini", ini)]);
        let checkpoint = folder.path("checkpoints/tf-130000001-74-75/0000000003.verified");
        let ran = folder.run_while(false, move |count| {
            assert_eq!(checkpoint.exists(), is_saved && count == 3);
            count == 3
        });
        assert_eq!(ran.searched.len(), 4);
    }
}

#[test]
fn a_single_job_that_goes_by_stages_repeats_none_and_has_one_result() {
    let folder = Folder::with(&[("mfaktc.ini", "StopAfterFactor=1")]);
    let searched = Rc::new(RefCell::new(Vec::new()));
    for stop_at in [960 + 100, usize::MAX] {
        let mut runner = runner(false, &searched, move |count| count == stop_at);
        let report = &mut drop;
        let workdir = WorkDir::open(folder.0.path(), Settings::default(), report).unwrap();
        let exponent = Exponent::new(50_611_609).unwrap();
        let work = Work::Tf { exponent, bitlo: 67, bithi: 75 };
        let outcome = runner.run_named(&workdir, work, report).unwrap();
        assert_eq!(outcome.fields["interrupted"], stop_at != usize::MAX);
    }
    assert_eq!(searched.borrow().len(), 2 * 960);
    let factors = ["355306953811372315433", "461777988770746474633"];
    assert_eq!(folder.stages(), json!([[67, 69, true, factors]]));
}

#[test]
fn known_factors_stay_in_the_line_from_stage_to_stage_and_end_none() {
    let line = |low| format!("Factor=N/A,3973942477,{low},75,\"{}\" // 1,2\n", BOTH.join(","));
    let folder = Folder::with(&[("worktodo.txt", &line(70))]);
    folder.run_while(false, |count| count == 960 + 4);
    assert_eq!(folder.read("worktodo.txt"), line(73));
    folder.run();
    assert_eq!(
        folder.stages(),
        json!([[70, 73, true, null], [73, 74, true, null], [74, 75, true, null]])
    );
}

#[test]
fn mfaktos_backup_stands_in_and_its_mode_of_autoprimenet_sees_progress() {
    let covered = "130000001 74 75 4620 mfakto 0.16.0: 4 0 0 5000";
    let backup = format!("{covered} {:08X}\n", crc32fast::hash(covered.as_bytes()));
    let folder = Folder::with(&[
        ("todo.txt", "Factor=130000001,74,75"),
        ("mfakto.ini", "WorkFile=todo.txt"),
        ("prime.ini", "[PrimeNet]\nmfakto = True"),
        ("M130000001.ckp.bu", &backup),
    ]);
    assert_eq!(folder.run_while(false, |count| count == 1).searched, [15, 19]);
    assert_eq!(folder.read("M130000001.ckp.bu.imported"), backup);
    assert!(
        folder.read("M130000001.ckp").starts_with("130000001 74 75 4620 mfakto minim: 19 0 0 ")
    );
    assert_eq!(folder.run().searched.len(), 955);
    assert!(!folder.path("M130000001.ckp").exists());
}
