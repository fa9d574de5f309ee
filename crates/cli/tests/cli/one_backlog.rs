//! Every command sees the same jobs in a folder, and treats each alike.

use std::fs;
use std::process::Child;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

/// The `keys` of each job that `minim status` shows.
fn shown(folder: &Folder, keys: &[&str]) -> Value {
    folder.status()["jobs"].as_array().unwrap().iter().map(|job| fields(job, keys)).collect()
}

fn stop(child: Child) {
    signal(&child, Signal::TERM);
    assert_eq!(finish(child).status, Some(0));
}

/// Jobs that outlast a test: each one's kind, line and name in its own command.
const LONG_JOBS: [(&str, &str, &str); 3] = [
    ("ll", "Test=756839\n", "ll 756839"),
    ("prp", "PRP=1,2,756839,-1\n", "prp 756839 --proof-power 0"),
    ("tf", "Factor=67,43,44\n", "tf 67 43 44 --threads 1"),
];

#[test]
fn status_shows_a_named_job_as_running_whether_or_not_it_has_a_line() {
    for (kind, line, command) in LONG_JOBS {
        for work in [Some(line), Some(""), None] {
            let folder = Folder::new();
            work.inspect(|work| folder.write("worktodo.txt", work));
            let child = folder.start_minim(command);
            wait_until(|| folder.minim("status").stdout.contains("\"running\":true"));
            assert_eq!(shown(&folder, &["kind", "running"]), json!([[kind, true]]), "{work:?}");
            stop(child);
        }
    }
}

#[test]
fn status_counts_a_named_searchs_classes_as_those_of_its_whole_line() {
    // Run from the file, the line would begin with a shorter stage, whose classes count for less.
    let folder = Folder::with_work("Factor=67,40,48\n");
    let child = folder.start_minim("tf 67 40 48 --threads 1");
    wait_until(|| shown(&folder, &["ghz_days_per_day"])[0][0].is_number());
    let classes = 960.0 * shown(&folder, &["progress"])[0][0].as_f64().unwrap();
    stop(child);
    assert!(classes > 0.5 && (classes - classes.round()).abs() < 1e-6, "{classes}");
}

#[test]
fn status_shows_a_running_job_whose_line_has_been_removed() {
    let lines = LONG_JOBS.map(|(kind, line, _)| (kind, line, kind));
    for (kind, line, own_command) in
        [&lines[..], &[("cert", "Cert=1,2,756839,-1,700000\n", "prp")]].concat()
    {
        for command in [own_command, "run"] {
            let folder = Folder::new();
            folder.write("M756839.cert", gmp_squarings(756_839, 0).to_le_bytes());
            folder.write("worktodo.txt", line);
            let child = folder.start_minim(command);
            wait_until(|| shown(&folder, &["running"]) == json!([[true]]));
            folder.write("worktodo.txt", "");
            assert_eq!(shown(&folder, &["kind", "running"]), json!([[kind, true]]), "{command}");
            // It is no job of the folder's other files.
            folder.write("other.txt", "");
            assert_eq!(folder.minim("status other.txt").outcome()["jobs"], json!([]));
            stop(child);
            assert_eq!(shown(&folder, &[]), json!([]));
        }
    }
}

#[test]
fn a_named_test_finishes_its_line_with_its_id() {
    for (file, results) in
        [("worktodo.txt", "results.json.txt"), ("worktodo-2.txt", "results-2.txt")]
    {
        for (command, line, name, res64) in [
            ("ll", "Test=$ID,9973", "9973", "18157db4bc99e72a"),
            ("prp", "PRP=$ID,1,2,9973,-1", "9973", "36ea61ae9ebcde07"),
            (
                "prp",
                "PRP=$ID,1,2,881,-1,\"26431\"",
                "881 --known-factors 26431",
                "7c87afebaf75a56a",
            ),
        ] {
            let folder = Folder::new();
            folder.write(file, format!("# mine\n{}\n", line.replace("$ID", ID)));
            folder.minim(&format!("{command} {file} --iterations 800")).outcome();
            assert_eq!(folder.minim(&format!("{command} {name}")).outcome()["resumed_from"], 800);
            assert_eq!(folder.sorted_results(results, &["res64", "aid"]), json!([[res64, ID]]));
            assert_eq!(folder.read(file), "# mine\n");
        }
    }
}

#[test]
fn a_named_search_finishes_its_line_or_the_start_of_it_with_its_id() {
    let line = format!("Factor={ID},23,1,47\n");
    for (bits, stages, left) in [
        ("1 47", json!([[1, 47, ID]]), String::new()),
        ("1 45", json!([[1, 45, ID]]), line.replace(",1,", ",45,")),
        ("2 47", json!([[2, 47, null]]), line.clone()),
    ] {
        let folder = Folder::with_work(&line);
        let outcome = folder.tf(&format!("23 {bits}")).outcome();
        assert_fields(&outcome, json!({ "factors": ["47", "178481"], "complete": true }));
        assert_eq!(folder.result_fields(&["bitlo", "bithi", "aid"]), stages);
        assert_eq!(folder.read("worktodo.txt"), left);
    }
}

/// Runs `command` until it has saved some classes in `checkpoints/{saved}`.
fn stop_once_saved(folder: &Folder, command: &str, saved: &str) {
    let child = folder.start_minim(&format!("{command} --threads 1 --save-every 1ms"));
    let checkpoints = folder.path("checkpoints").join(saved);
    wait_until(|| {
        let mut files = fs::read_dir(&checkpoints).into_iter().flatten().flatten();
        files.any(|file| file.path().extension().is_some_and(|end| end == "verified"))
    });
    stop(child);
}

/// Requires `command` to go on from saved classes, in the stage that begins at `bits`.
fn assert_resumes(folder: &Folder, command: &str, bits: &str) {
    let mut child = folder.start_minim(&format!("{command} --threads 1"));
    await_message(&mut child, bits);
    let next = await_message(&mut child, "\n") + &await_message(&mut child, "\n");
    assert!(next.contains("resuming with"), "{next}");
    stop(child);
}

#[test]
fn a_named_search_resumes_after_a_stop_whichever_stages_it_or_its_line_had_begun() {
    let line = format!("Factor={ID},67,1,45\n");
    let folder = Folder::with_work(&line);
    // The line has begun a stage that takes no time, and the command goes on from it.
    fs::create_dir_all(folder.path("checkpoints/tf-67-1-30")).unwrap();
    stop_once_saved(&folder, "tf 67 1 45", "tf-67-1-45/from-30");
    assert_eq!(folder.read("worktodo.txt"), line);
    assert_resumes(&folder, "tf 67 1 45", "from 2^30 to 2^45");
    assert_resumes(&folder, "tf", "from 2^30 to 2^45");

    // It was begun by stages before it had a line.
    let (folder, staged) = (Folder::new(), "tf 100000007 68 72 --stop-after-factor stage");
    stop_once_saved(&folder, staged, "tf-100000007-68-72/from-68");
    folder.write("worktodo.txt", format!("Factor={ID},100000007,68,72\n"));
    assert_resumes(&folder, staged, "from 2^68 to 2^69");
}

#[test]
fn a_named_search_goes_on_from_the_stage_that_its_line_had_begun_to_one_result() {
    let folder = Folder::with_work(format!("Factor={ID},23,1,47\n"));
    fs::create_dir_all(folder.path("checkpoints/tf-23-1-10")).unwrap();
    folder.tf("23 1 47").outcome();
    let results = folder.result_fields(&["bitlo", "bithi", "factors", "aid"]);
    assert_eq!(results, json!([[1, 47, ["47", "178481"], ID]]));
    assert_eq!(folder.read("worktodo.txt"), "");
    assert_eq!(fs::read_dir(folder.path("checkpoints")).unwrap().count(), 0);
}

#[test]
fn naming_the_start_of_a_stage_that_a_line_has_begun_leaves_that_line_and_its_progress() {
    let line = format!("Factor={ID},67,1,45\n");
    let folder = Folder::with_work(&line);
    stop_once_saved(&folder, "tf --stages=false", "tf-67-1-45");
    folder.tf("67 1 20").outcome();
    assert_eq!(folder.read("worktodo.txt"), line);
    assert_resumes(&folder, "tf", "from 2^1 to 2^45");
}

#[test]
fn work_that_arrives_under_anothers_lock_is_waited_for() {
    let folder = Folder::with_work("");
    folder.write("worktodo.txt.lck", "");
    folder.write("worktodo.add", "Test=521\n");
    let mut child = folder.start_minim("ll");
    await_message(&mut child, "waiting for another program");
    folder.write("worktodo.txt", "Test=127\n");
    fs::remove_file(folder.path("worktodo.txt.lck")).unwrap();
    assert_eq!(finish(child).tally(), (0, [2, 0, 0]));
}

#[test]
fn a_rehearsal_of_a_named_job_leaves_its_line() {
    let folder = Folder::with_work("Test=9973\n");
    let before = folder.files("");
    assert_eq!(folder.ll("9973 --inject-fault zero@5").outcome()["res64"], "18157db4bc99e72a");
    assert_eq!(folder.files(""), before);
}

/// A folder whose `CUDALucas.ini` puts the work file, with `line`, in a folder below.
fn folder_with_work_below(line: &str) -> Folder {
    let folder = Folder::new();
    folder.write("CUDALucas.ini", "WorkFile=sub/todo.txt\nV5UserID=ann\nResultsFile=done.txt\n");
    folder.write("sub/todo.txt", line);
    folder
}

#[test]
fn a_default_work_file_in_another_folder_has_one_state_user_and_results_file() {
    for (command, line) in [("ll", "Test=9973\n"), ("prp", "PRP=1,2,9973,-1\n")] {
        for finisher in ["run".to_owned(), format!("{command} 9973")] {
            let folder = folder_with_work_below(line);
            folder.minim(&format!("{command} --iterations 5000")).outcome();
            assert!(folder.status()["jobs"][0]["progress"].as_f64() > Some(0.5));
            let ran = folder.minim(&finisher);
            assert!(ran.stdout.contains("\"resumed_from\":5000"), "{ran:?}");
            assert_eq!(folder.sorted_results("done.txt", &["user"]), json!([["ann"]]));
            assert_eq!(folder.files("sub"), [(folder.path("sub/todo.txt"), vec![])]);
        }
    }
}

/// The first release's `minim run` kept such a file's checkpoints beside it, as naming the file does.
#[test]
fn work_saved_under_the_other_way_of_naming_a_file_is_found() {
    for (first, second) in
        [("ll sub/todo.txt", "run"), ("ll sub/todo.txt", "ll"), ("ll", "run sub/todo.txt")]
    {
        let folder = folder_with_work_below("Test=9973\n");
        let [early, late] = [(second.replace("run", "ll"), 100), (first.to_owned(), 5000)];
        for (command, iterations) in [early, late] {
            folder.minim(&format!("{command} --iterations {iterations}")).outcome();
        }
        assert!(folder.status()["jobs"][0]["progress"].as_f64() > Some(0.5));
        let ran = folder.minim(second);
        assert!(ran.stdout.contains("\"resumed_from\":5000"), "{ran:?}");
        assert!(ran.tally() == (0, [1, 0, 0]), "{ran:?}");
    }

    let folder = folder_with_work_below("Factor=29,1,20\n");
    folder.write("sub/checkpoints/tf-29-1-20/0000000002.verified", sample("tf-1.checkpoint"));
    assert!(folder.run("").stderr.contains("resuming with 2 of 960"));
}

#[test]
fn a_job_that_is_held_or_journalled_in_its_files_other_folder_is_not_run_again() {
    let folder = Folder::new();
    folder.write("CUDALucas.ini", "WorkFile=sub/worktodo.txt\n");
    folder.write("sub/worktodo.txt", "Test=9973\n");
    folder.write("sub/checkpoints/ll-9973.journal", sample("ll-1.journal"));
    let held = minim_store::Lock::try_acquire(&folder.path("sub/checkpoints/ll-9973.lock"));
    assert_eq!(folder.ll("").tally(), (0, [0, 0, 1]));
    drop(held);
    assert_eq!(folder.run("").tally(), (0, [1, 0, 0]));
    assert_eq!(folder.sorted_results("sub/results.json.txt", &["user"]), json!([["sample"]]));
    assert!(folder.results().is_empty());
}

#[test]
fn a_start_value_of_zero_makes_a_wrong_line_for_every_command() {
    let folder = Folder::with_work("Cert=1,2,9973,-1,1000\n");
    folder.write("M9973.cert", [0; 1247]);
    for command in ["prp", "run", "run --dry-run"] {
        let ran = folder.minim(command);
        assert!(ran.tally() == (2, [0, 1, 0]) && ran.stderr.contains("its value is 0"), "{ran:?}");
    }
    let status = folder.status();
    assert_eq!(json!([status["jobs"], status["skipped"][0]["wrong"]]), json!([[], true]));
}

#[test]
fn a_waiting_run_takes_a_certification_once_its_start_value_is_sound() {
    let folder = Folder::with_work("Cert=1,2,9973,-1,1000\n");
    folder.write("M9973.cert", [0; 1247]);
    let mut child = folder.start_minim("run --wait");
    await_message(&mut child, "0 to run");
    folder.write("M9973.cert", gmp_squarings(9973, 0).to_le_bytes());
    wait_until(|| folder.read("worktodo.txt").is_empty());
    stop(child);
    assert_eq!(folder.result_fields(&["worktype"]), json!([["Cert"]]));
}

#[test]
fn a_job_whose_lock_cannot_be_created_is_set_aside_by_every_command() {
    for (own_command, stuck, lock, other) in [
        ("ll", "Test=9973\n", "ll-9973", "Test=127\n"),
        ("prp", "PRP=1,2,9973,-1\n", "prp-9973", "PRP=1,2,127,-1\n"),
        ("prp", "Cert=1,2,9973,-1,1000\n", "cert-9973", "PRP=1,2,127,-1\n"),
        ("tf", "Factor=67,27,28\n", "tf-67-27", "Factor=11,1,5\n"),
    ] {
        for command in [own_command, "run"] {
            let folder = Folder::new();
            folder.write("M9973.cert", gmp_squarings(9973, 0).to_le_bytes());
            folder.write("worktodo.txt", format!("{stuck}{other}"));
            fs::create_dir_all(folder.path(&format!("checkpoints/{lock}.lock"))).unwrap();
            let ran = folder.minim(command);
            assert_eq!(ran.tally(), (3, [1, 0, 1]), "{ran:?}");
            assert_eq!(
                ran.stderr.matches("is set aside, and its line stays").count(),
                1,
                "{ran:?}"
            );
            assert_eq!(folder.read("worktodo.txt"), stuck);
        }
    }
}

#[test]
fn a_folder_that_fails_every_job_ends_a_command_after_five() {
    let folder =
        Folder::with_work([3, 5, 7, 13, 17, 19, 31].map(|p| format!("Test={p}\n")).concat());
    let ran = folder.ll("--results nowhere/results.txt");
    assert_eq!((ran.tally(), ran.stderr.matches("cannot append").count()), ((3, [0, 0, 7]), 5));
}
