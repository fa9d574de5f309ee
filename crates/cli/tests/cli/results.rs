//! Each test has exactly one result line.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

/// Leaves the test of M9973 finished and journalled, but its result not yet appended.
fn crash_before_appending() -> Folder {
    let folder = Folder::new();
    folder.ll("9973 --iterations 5000").outcome();
    fs::write(folder.path("results.json.txt.lck"), "").unwrap();
    let mut child = folder.start("9973");
    wait_until(|| folder.path("checkpoints/ll-9973.journal").exists());
    child.kill().unwrap();
    finish(child);
    fs::remove_file(folder.path("results.json.txt.lck")).unwrap();
    folder
}

#[test]
fn the_line_agrees_with_the_outcome_and_takes_its_names_from_flags_then_settings() {
    let folder = Folder::new();
    fs::write(folder.path("minim.toml"), "user = 'from-file'\ncomputer = 'from-file'\n").unwrap();
    let outcome = folder.ll("9973 --computer box").outcome();
    let [line] = &folder.results()[..] else { panic!() };
    let found =
        ["status", "res64", "shift-count", "fft-length", "user", "computer"].map(|key| &line[key]);
    assert_eq!(
        json!(found),
        json!([
            "C",
            "18157db4bc99e72a",
            outcome["shift"],
            outcome["fft_length"],
            "from-file",
            "box"
        ])
    );
    assert_eq!(line["program"]["name"], "minim");
}

#[test]
fn dir_and_results_say_where_things_go() {
    let folder = Folder::new();
    folder.ll("127 --dir new/place").outcome();
    folder.ll("127 --dir new/place --results mine.txt").outcome();
    for results in ["new/place/results.json.txt", "mine.txt"] {
        assert_eq!(
            fs::read_to_string(folder.path(results)).unwrap().matches(r#""status":"P""#).count(),
            1
        );
    }
}

#[test]
fn a_crash_at_any_step_of_finishing_is_replayed_to_one_line() {
    let folder = crash_before_appending();
    let journalled = folder.files("checkpoints");
    let restore = |files: &[(std::path::PathBuf, Vec<u8>)]| {
        for (path, bytes) in files {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, bytes).unwrap();
        }
    };
    let replay = || {
        assert_eq!(folder.ll("9973").outcome()["res64"], "18157db4bc99e72a");
        assert_eq!(folder.files("checkpoints"), []);
        fs::read_to_string(folder.path("results.json.txt")).unwrap()
    };
    let line = replay();
    assert_eq!(folder.results().len(), 1);

    // After appending; after dropping the checkpoints too; and in the middle of appending.
    restore(&journalled);
    assert_eq!(replay(), line);
    restore(
        &journalled
            .iter()
            .filter(|(path, _)| path.ends_with("ll-9973.journal"))
            .cloned()
            .collect::<Vec<_>>(),
    );
    assert_eq!(replay(), line);
    restore(&journalled);
    fs::write(folder.path("results.json.txt"), &line[..40]).unwrap();
    assert_eq!(replay(), format!("{}\n{line}", &line[..40]));
}

#[test]
fn a_journal_of_format_1_is_replayed() {
    let folder = Folder::new();
    fs::create_dir(folder.path("checkpoints")).unwrap();
    fs::write(folder.path("checkpoints/ll-9973.journal"), include_bytes!("../samples/journal-1"))
        .unwrap();
    assert_eq!(folder.ll("9973").outcome()["res64"], "18157db4bc99e72a");
    assert_eq!(folder.results()[0]["user"], "sample");
}

#[test]
fn a_damaged_journal_costs_only_the_last_stretch() {
    let folder = crash_before_appending();
    fs::write(folder.path("checkpoints/ll-9973.journal"), "minim journal 1 3\n").unwrap();
    assert_eq!(folder.ll("9973").outcome()["resumed_from"], 5000);
    assert_eq!(folder.results().len(), 1);
}

#[test]
fn anothers_lock_on_the_results_is_waited_for() {
    let folder = Folder::new();
    fs::write(folder.path("results.json.txt.lck"), "").unwrap();
    let child = folder.start("127");
    wait_until(|| folder.path("checkpoints/ll-127.journal").exists());
    signal(&child, Signal::TERM);
    finish(child).assert_refused(3, "results.json.txt.lck is still there");

    let child = folder.start("127");
    std::thread::sleep(std::time::Duration::from_millis(300));
    assert!(folder.results().is_empty());
    fs::remove_file(folder.path("results.json.txt.lck")).unwrap();
    assert_eq!(finish(child).outcome()["status"], "prime");
    assert_eq!(folder.results().len(), 1);
}
