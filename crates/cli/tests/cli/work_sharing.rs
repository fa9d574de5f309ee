//! A work file among crashes, locks and rival runs: each stage has exactly one result.

use std::fs;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

const STAGED: &str = "--stop-after-factor never";

/// Lines whose stages take no time, since these numbers are smaller than their candidates, and
/// each stage of theirs. The first stage of all these exponents ends at 45 bits.
fn staged_work() -> (String, Vec<Value>) {
    let exponents = [17, 19, 23, 29];
    let lines = exponents.map(|p| format!("Factor={p},1,60\n# after {p}\n"));
    let stages = exponents.into_iter().flat_map(|p| {
        [json!([p, 1, 45])].into_iter().chain((45..60).map(move |low| json!([p, low, low + 1])))
    });
    (lines.concat(), stages.collect())
}

fn assert_done_once(folder: &Folder, stages: &[Value]) {
    let mut found =
        folder.result_fields(&["exponent", "bitlo", "bithi"]).as_array().unwrap().clone();
    found.sort_by_key(|stage| (stage[0].as_u64(), stage[1].as_u64()));
    assert_eq!(found, stages);
    assert_eq!(folder.read("worktodo.txt"), "# after 17\n# after 19\n# after 23\n# after 29\n");
}

#[test]
fn kills_at_random_moments_leave_one_result_for_each_stage() {
    let (folder, (work, stages)) = (Folder::new(), staged_work());
    folder.write("worktodo.txt", work);
    let (mut random, mut kills) = (fastrand::Rng::with_seed(3), 0);
    while folder.read("worktodo.txt").contains("Factor") {
        let mut child = folder.start_minim(&format!("tf {STAGED}"));
        await_message(&mut child, "factoring M");
        // The longest delay grows, so that the slowest disk gets through a stage in the end.
        std::thread::sleep(Duration::from_micros(random.u64(..2000 + 100 * kills)));
        child.kill().unwrap();
        finish(child);
        kills += 1;
        // The last stage may need only its replay, which starts no search.
        if folder.read("worktodo.txt").matches("Factor").eq(["Factor"])
            && folder.read("worktodo.txt").contains(",59,60")
        {
            break;
        }
    }
    assert_eq!(folder.tf(STAGED).tally().0, 0);
    assert_done_once(&folder, &stages);
}

#[test]
fn rival_runs_share_a_file() {
    let (folder, (work, stages)) = (Folder::new(), staged_work());
    folder.write("worktodo.txt", work);
    let rivals = [(); 3].map(|()| folder.start_minim(&format!("tf {STAGED}")));
    let tallies = rivals.map(|child| finish(child).tally());
    assert!(tallies.iter().all(|(status, _)| *status == 0), "{tallies:?}");
    assert_eq!(tallies.iter().map(|(_, [finished, ..])| finished).sum::<u64>(), 4);
    assert_done_once(&folder, &stages);
}

#[test]
fn a_crash_at_each_step_of_finishing_a_stage_is_replayed_to_one_line() {
    let (folder, line) = (Folder::new(), "Factor=23,1,46\r\n");
    folder.write("worktodo.txt", line);
    folder.write("results.json.txt.lck", "");
    let mut child = folder.start_minim(&format!("tf {STAGED}"));
    await_message(&mut child, "waiting for another program");
    child.kill().unwrap();
    finish(child);
    fs::remove_file(folder.path("results.json.txt.lck")).unwrap();
    let journal = fs::read(folder.path("checkpoints/tf-23-1.journal")).unwrap();

    let replay = |results: &str, work: &str| {
        folder.write("checkpoints/tf-23-1.journal", &journal);
        folder.write("results.json.txt", results);
        folder.write("worktodo.txt", work);
        assert_eq!(folder.tf(STAGED).tally(), (0, [1, 0, 0]));
        assert_eq!(folder.read("worktodo.txt"), "");
        assert_eq!(folder.files("checkpoints"), []);
        assert_eq!(
            folder.result_fields(&["bitlo", "bithi", "factors"]),
            json!([[1, 45, ["47", "178481"]], [45, 46, null]])
        );
        folder.read("results.json.txt").lines().next().unwrap().to_owned()
    };
    // Before appending; before the line's ending; after it; and after raising the work line.
    let first = replay("", line);
    replay(&first, line);
    replay(&format!("{first}\n"), line);
    replay(&format!("{first}\n"), "Factor=23,45,46\r\n");
}

#[test]
fn a_result_journalled_without_a_work_file_still_settles_its_line() {
    let folder = Folder::new();
    folder.write("checkpoints/ll-9973.journal", sample("journal-1"));
    folder.write("worktodo.txt", "Test=9973\n");
    assert_eq!(folder.ll("").tally(), (0, [1, 0, 0]));
    assert_eq!(folder.result_fields(&["user"]), json!([["sample"]]));
}

#[test]
fn anothers_lock_on_the_work_file_is_waited_for_and_never_broken() {
    let folder = Folder::with_work("Factor=11,1,5\n");
    folder.write("worktodo.txt.lck", "");
    let waiting = || {
        let mut child = folder.start_minim("tf");
        await_message(&mut child, "worktodo.txt.lck");
        child
    };
    let child = waiting();
    signal(&child, Signal::INT);
    assert_eq!(finish(child).tally(), (0, [0, 0, 1]));

    let child = waiting();
    folder.write("worktodo.txt", "Factor=23,1,6\n");
    fs::remove_file(folder.path("worktodo.txt.lck")).unwrap();
    assert_eq!(finish(child).tally(), (0, [1, 0, 0]));
    assert_eq!(folder.result_fields(&["factors"]), json!([[["47"]]]));
}

#[test]
fn a_line_that_another_run_holds_is_passed_over() {
    let folder = Folder::new();
    let long = "Factor=136279879,75,76\n";
    folder.write("worktodo.txt", format!("{long}Factor=11,1,5\n"));
    fs::create_dir(folder.path("checkpoints")).unwrap();
    let _held = minim_store::Lock::try_acquire(&folder.path("checkpoints/tf-136279879-75.lock"));
    let ran = folder.tf("");
    assert!(ran.stderr.contains("passing over line 1") && ran.tally() == (0, [1, 0, 1]), "{ran:?}");
    assert_eq!(folder.read("worktodo.txt"), long);
}

#[test]
fn a_run_waits_for_anothers_lock_on_an_add_file_or_an_empty_work_file() {
    for (command, name) in
        [("ll", "worktodo.add"), ("run", "worktodo.add"), ("run", "worktodo.txt")]
    {
        let (folder, lock) = (Folder::with_work(""), format!("{name}.lck"));
        folder.write("worktodo.add", if name == "worktodo.add" { "Test=1013\n" } else { "" });
        folder.write(&lock, "");
        let mut child = folder.start_minim(command);
        await_message(&mut child, &format!("{lock}, for up to"));
        // mfaktc takes this lock second.
        assert!(name == "worktodo.txt" || !folder.path("worktodo.txt.lck").exists());
        folder.write(name, "Test=1013\nTest=127\n");
        fs::remove_file(folder.path(&lock)).unwrap();
        assert_eq!(finish(child).tally(), (0, [2, 0, 0]), "{command}, {name}");
    }
}
