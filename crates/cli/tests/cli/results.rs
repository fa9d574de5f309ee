//! Each test has exactly one result line.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

/// Leaves the test of M9973 finished and journalled, but its result not yet appended.
fn crash_before_appending() -> Folder {
    let folder = Folder::new();
    folder.ll("9973 --iterations 5000").outcome();
    folder.write("results.json.txt.lck", "");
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
    folder.write("minim.toml", "user = 'from-file'\ncomputer = 'from-file'\n");
    let outcome = folder.ll("9973 --computer box").outcome();
    let [line] = &folder.results()[..] else { panic!() };
    assert_fields(line, json!({ "status": "C", "res64": "18157db4bc99e72a" }));
    let expected = json!({ "shift-count": outcome["shift"], "fft-length": outcome["fft_length"] });
    assert_fields(line, expected);
    assert_fields(line, json!({ "user": "from-file", "computer": "box" }));
    assert_eq!(line["program"]["name"], "minim");
}

#[test]
fn dir_and_results_say_where_things_go() {
    let folder = Folder::new();
    folder.ll("127 --dir new/place").outcome();
    folder.ll("127 --dir new/place --results mine.txt").outcome();
    for results in ["new/place/results.json.txt", "mine.txt"] {
        assert_eq!(folder.read(results).matches(r#""status":"P""#).count(), 1);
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
    let mut journal_alone = journalled.clone();
    journal_alone.retain(|(path, _)| path.ends_with("ll-9973.journal"));
    restore(&journal_alone);
    assert_eq!(replay(), line);
    restore(&journalled);
    folder.write("results.json.txt", &line[..40]);
    assert_eq!(replay(), format!("{}\n{line}", &line[..40]));
}

#[test]
fn a_journal_of_format_1_is_replayed() {
    let folder = Folder::new();
    folder.write("checkpoints/ll-9973.journal", sample("journal-1"));
    assert_eq!(folder.ll("9973").outcome()["res64"], "18157db4bc99e72a");
    assert_eq!(folder.results()[0]["user"], "sample");
}

#[test]
fn a_damaged_journal_costs_only_the_last_stretch() {
    let folder = crash_before_appending();
    folder.write("checkpoints/ll-9973.journal", "minim journal 1 3\n");
    assert_eq!(folder.ll("9973").outcome()["resumed_from"], 5000);
    assert_eq!(folder.results().len(), 1);
}

#[test]
fn anothers_lock_on_the_results_is_waited_for() {
    let folder = Folder::new();
    folder.write("results.json.txt.lck", "");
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

#[test]
fn a_journal_damaged_after_its_result_was_appended_gives_one_result_and_its_proof() {
    for command in ["prp", "run", "prp 9973"] {
        let folder = Folder::with_work(format!("PRP={ID},1,2,9973,-1\n"));
        let arguments = format!("{command} --proof-power 3");
        folder.write("proof", "a file, where the folder should be");
        assert_eq!((folder.minim(&arguments).status, folder.results().len()), (Some(3), 1));
        fs::remove_file(folder.path("proof")).unwrap();
        folder.write("checkpoints/prp-9973.journal", "minim journal 2 3\n");

        let ran = folder.minim(&arguments);
        ran.assert_said("prp-9973.journal is damaged");
        ran.outcome();
        assert_eq!(folder.result_fields(&["aid"]), json!([[ID]]));
        assert_eq!(fs::read(folder.path("proof/9973-3.proof")).unwrap(), sample("9973-3.proof"));
        assert_eq!(
            (folder.read("worktodo.txt"), folder.files("checkpoints")),
            (String::new(), vec![])
        );
    }
}

#[test]
fn a_damaged_journal_whose_line_has_gone_is_named() {
    let folder = Folder::with_work("");
    folder.write("checkpoints/prp-9973.journal", "minim journal 2 3\n");
    folder.run("").assert_said("prp-9973.journal is damaged");
}

#[test]
fn a_prime_keeps_its_last_checkpoints() {
    for (command, status) in [("ll", "prime"), ("prp", "probable-prime")] {
        let folder = Folder::new();
        let ran = folder.minim(&format!("{command} 9941"));
        ran.assert_said("for others to confirm it");
        assert!(!folder.path("checkpoints/prp-9941/residues").exists());

        // A copy recomputes the ending, and the same command here is a whole new test.
        let copy = Folder::new();
        for (path, bytes) in folder.files("checkpoints") {
            copy.write(path.strip_prefix(folder.path("")).unwrap().to_str().unwrap(), bytes);
        }
        for (place, is_resumed) in [(copy, true), (folder, false)] {
            let again = place.minim(&format!("{command} 9941")).outcome();
            assert_eq!(again["status"], status);
            assert_eq!(again["resumed_from"].as_u64() > Some(8000), is_resumed, "{again}");
            assert!(place.files("checkpoints").len() > 1);
        }
    }
}

#[test]
fn a_disk_that_fills_during_an_append_keeps_only_whole_lines() {
    let (folder, earlier) = (Folder::new(), "{}\n".repeat(21_830));
    folder.write("results.json.txt", &earlier);
    // The limit of 64 KiB on a file's size leaves room for 46 bytes.
    let script = "trap '' XFSZ; ulimit -f 64; exec \"$0\" 9973 --device cpu";
    execute(folder.command("bash", "-c").args([script, LL_TEST]))
        .assert_refused(3, "The result is safe");
    assert_eq!(folder.read("results.json.txt"), earlier);
    folder.ll("9973").outcome();
    assert_eq!(folder.results()[21_830..].len(), 1);
}

#[test]
fn a_pipe_is_refused_for_results_and_for_work() {
    let folder = Folder::with_work("Test=127\n");
    assert_eq!(execute(&mut folder.command("mkfifo", "pipe")).status, Some(0));
    for command in
        ["ll 127 --results pipe", "ll --results pipe", "run --results pipe", "run --wait pipe"]
    {
        folder.minim(command).assert_refused(2, "pipe is a pipe or a device");
    }
}
