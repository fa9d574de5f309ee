//! The work that a command finds by itself, when it is given no file.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

fn exponents(rows: &Value) -> Vec<u64> {
    rows.as_array().unwrap().iter().map(|row| row["exponent"].as_u64().unwrap()).collect()
}

#[test]
fn every_workers_file_runs_into_its_own_results() {
    for command in ["run", "prp"] {
        let folder = Folder::new();
        folder.write("worktodo-0.txt", "PRP=1,2,1009,-1\n");
        folder.write("worktodo-1.txt", "PRP=1,2,1013,-1\n");
        folder.write("worktodo-2.add", "PRP=1,2,1019,-1\n");
        assert_eq!(folder.minim(command).tally(), (0, [3, 0, 0]));
        for (worker, p) in [1009, 1013, 1019].into_iter().enumerate() {
            assert_eq!(
                folder.sorted_results(&format!("results-{worker}.txt"), &["exponent"]),
                json!([[p]])
            );
        }
    }
}

#[test]
#[ignore = "needs MINIM_SAMPLES"]
fn both_of_prplls_files_in_the_samples_run() {
    let folder = Folder::new();
    for (path, bytes) in
        folder.files(shared_samples().join("cases/prpll-workfiles").to_str().unwrap())
    {
        folder.write(path.file_name().unwrap().to_str().unwrap(), bytes);
    }
    assert_eq!(folder.run("").tally(), (0, [2, 0, 0]));
    assert_eq!(folder.sorted_results("results-1.txt", &["res64"]), json!([["c242f2b3c181dc0f"]]));
}

#[test]
fn each_workers_first_line_comes_before_any_second_line() {
    let folder = Folder::new();
    folder.write("worktodo-0.txt", "Test=1009\nTest=1013\nTest=1019\n");
    folder.write("worktodo-1.txt", "Test=2003\nTest=2011\n");
    assert_eq!(
        exponents(&folder.run("--dry-run").outcome()["placements"]),
        [1009, 2003, 1013, 2011, 1019]
    );
    let named = folder.run("--dry-run worktodo-0.txt worktodo-1.txt").outcome();
    assert_eq!(exponents(&named["placements"]), [1009, 1013, 1019, 2003, 2011]);

    let outcomes = folder.ll("").objects();
    assert_eq!(exponents(&json!(outcomes[..5])), [1009, 2003, 1013, 2011, 1019]);
}

#[test]
fn a_file_that_appears_while_a_run_waits_is_taken() {
    let folder = Folder::new();
    let mut child = folder.start_minim("run --wait");
    await_message(&mut child, "0 to run");
    for (name, results) in
        [("worktodo-1.txt", "results-1.txt"), ("worktodo.txt", "results.json.txt")]
    {
        folder.write(name, "Test=1009\n");
        wait_until(|| !folder.read(results).is_empty() && folder.read(name).is_empty());
    }
    signal(&child, Signal::TERM);
    assert_eq!(finish(child).tally(), (0, [2, 0, 0]));
}

#[test]
fn status_and_a_dry_run_count_add_files_and_leave_them() {
    let folder = Folder::with_work("Test=1009\n");
    folder.write("worktodo.add", "Test=1013\n");
    folder.write("worktodo.add.txt", "Factor=23,1,6\n");
    let before = folder.files("");
    assert_eq!(exponents(&folder.status()["jobs"]), [1009, 1013, 23]);
    assert_eq!(folder.run("--dry-run").tally(), (0, [0, 0, 3]));
    assert_eq!(folder.files(""), before);

    folder.write("minim.toml", "add-file = false");
    assert_eq!(exponents(&folder.status()["jobs"]), [1009]);
}

#[test]
fn a_certification_waits_for_its_start_file() {
    let folder = Folder::with_work("Cert=1,2,9973,-1,100\nTest=1009\n");
    let ran = folder.run("");
    ran.assert_said("line 1: Cert M9973 is waiting for its start file");
    assert_eq!(ran.tally(), (0, [1, 0, 1]));
    assert_eq!(folder.status()["skipped"][0]["wrong"], false);

    let mut child = folder.start_minim("run --wait");
    await_message(&mut child, "is waiting for its start file");
    folder.write("arriving", gmp_squarings(9973, 20).to_le_bytes());
    std::fs::rename(folder.path("arriving"), folder.path("M9973.cert")).unwrap();
    wait_until(|| folder.read("worktodo.txt").is_empty());
    signal(&child, Signal::TERM);
    assert_eq!(finish(child).tally(), (0, [1, 0, 0]));
}
