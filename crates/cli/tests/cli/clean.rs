//! Abandoned work, and `minim clean`.

use serde_json::{Value, json};

use crate::support::*;

fn names(states: &Value) -> Value {
    states.as_array().unwrap().iter().map(|state| state["name"].clone()).collect()
}

#[test]
fn an_abandoned_test_is_named_and_reserves_nothing() {
    // A proof of power 6 takes 96 kB, and each test has saved six residues by iteration 1000.
    for (file, line, power) in [
        ("worktodo.txt", "", 6),
        ("worktodo.txt", "PRP=1,2,9973,-1\n", 2),
        ("worktodo.add", "PRP=1,2,9973,-1\n", 2),
        ("worktodo-1.txt", "PRP=1,2,9973,-1\n", 2),
    ] {
        let folder = Folder::with_work("PRP=1,2,9973,-1\n");
        folder.write("minim.toml", "proof-disk = \"110 kB\"\nproof-power = 6\n");
        folder.minim("prp --iterations 1000").outcome();
        folder.write("worktodo.txt", "");
        folder.write(file, line);
        let before = folder.files("checkpoints/prp-9973");
        let ran = folder.minim("prp 9967 --iterations 1000");
        ran.assert_said(&format!("power {power} will take"));
        let bytes: usize = before.iter().map(|(_, bytes)| bytes.len()).sum();
        let named = format!("prp-9973 holds {:.1} kB of abandoned work", bytes as f64 / 1e3);
        assert_eq!(ran.stderr.contains(&named), line.is_empty(), "{ran:?}");
        assert_eq!(folder.files("checkpoints/prp-9973"), before);
    }
}

#[test]
fn clean_lists_without_a_change_and_removes_only_what_is_named_and_unused() {
    let folder = Folder::with_work("Test=9973\nFactor=67,1,40\n");
    for job in
        ["ll 9973", "ll 9973 --fresh", "prp 9973", "prp 881 --known-factors 26431", "ll 9967"]
    {
        folder.minim(&format!("{job} --iterations 500")).outcome();
    }
    for name in ["tf-67-1-30", "tf-67-2-30", "holiday-67"] {
        folder.write(&format!("checkpoints/{name}/0000000007.verified"), "some work");
    }
    let before = folder.files("");
    let listed = folder.minim("clean").outcome();
    let cofactor = &listed["abandoned"][2]["name"];
    assert_eq!(
        names(&listed["abandoned"]),
        json!(["ll-9967", "ll-9973.aside-1", cofactor, "prp-9973", "tf-67-2-30"])
    );
    assert_fields(
        &listed["abandoned"][4],
        json!({ "kind": "tf", "exponent": 67, "disk_bytes": 9 }),
    );
    folder.minim("clean 9967 127").assert_refused(2, "nothing is saved for M127");
    assert_eq!(folder.files(""), before);

    let cleaned = folder.minim("clean 9973 881").outcome();
    assert_eq!(names(&cleaned["removed"]), json!(["ll-9973.aside-1", cofactor, "prp-9973"]));
    assert_eq!(names(&cleaned["abandoned"]), json!(["ll-9967", "tf-67-2-30"]));
    folder.minim("clean 9973").assert_refused(2, "worktodo.txt: delete that line first");
    assert_eq!(folder.ll("9973").outcome()["resumed_from"], 500);
}

#[test]
fn clean_spares_a_running_job_a_journal_and_the_end_of_a_test() {
    let folder = Folder::new();
    folder.ll("2203 --iterations 2101").outcome();
    let before = folder.files("");
    let lock = minim_store::Lock::try_acquire(&folder.path("checkpoints/ll-2203.lock")).unwrap();
    folder.minim("clean 2203 --finished").assert_refused(3, "is running");
    assert_eq!(folder.minim("clean").outcome()["abandoned"], json!([]));
    drop(lock);
    folder.write("checkpoints/ll-2203.journal", "");
    folder.minim("clean 2203 --finished").assert_refused(2, "not fully reported");
    std::fs::remove_file(folder.path("checkpoints/ll-2203.journal")).unwrap();
    folder.minim("clean 2203").assert_refused(2, "add --finished");
    assert_eq!(folder.files(""), before);
    folder.minim("clean 2203 --finished").outcome();
    assert!(folder.files("").is_empty());
}

#[test]
fn a_line_in_a_file_of_another_name_keeps_its_work() {
    let folder = Folder::new();
    folder.write("a.txt", "PRP=1,2,9973,-1\n");
    folder.write("b.txt", "PRP=1,2,881,-1\n");
    folder.minim("prp a.txt --iterations 9000").outcome();
    folder.minim("clean 9973").assert_refused(2, "a.txt: delete that line first");

    // The first release left no mark.
    std::fs::remove_file(folder.path("checkpoints/a.txt.named")).unwrap();
    let ran = folder.run("b.txt a.txt");
    assert!(ran.tally() == (0, [2, 0, 0]) && !ran.stderr.contains("abandoned"), "{ran:?}");
    assert_eq!(folder.files("checkpoints"), []);
}
