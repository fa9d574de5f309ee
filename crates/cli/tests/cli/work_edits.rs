//! Removing finished lines loses no other line, and costs little, whatever the file is.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::process::Child;
use std::time::Duration;

use minim_mersenne::Exponent;
use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

/// Exponents whose lines from [`line`] take no time.
fn exponents(count: usize) -> Vec<u64> {
    (1_000_000..).filter(|&p| Exponent::new(p).is_ok()).take(count).collect()
}

fn line(p: u64) -> String {
    format!("Factor={p:032X},{p},1,22\n")
}

fn lines(exponents: &[u64]) -> String {
    exponents.iter().copied().map(line).collect()
}

#[track_caller]
fn assert_one_result_each(results: &str, exponents: &[u64]) {
    let exponent =
        |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["exponent"].as_u64();
    let mut found: Vec<u64> = results.lines().filter_map(exponent).collect();
    found.sort_unstable();
    assert_eq!(found, exponents);
}

/// The folder holds an empty work file and one result for each of `exponents`, and nothing else.
#[track_caller]
fn assert_all_done(folder: &Folder, exponents: &[u64]) {
    assert_one_result_each(&folder.read("results.json.txt"), exponents);
    let names: Vec<_> = folder.files("").into_iter().map(|(path, _)| path).collect();
    assert_eq!(names, ["results.json.txt", "worktodo.txt"].map(|name| folder.path(name)));
    assert_eq!(folder.read("worktodo.txt"), "");
}

/// Starts a run whose output nobody needs to read.
fn start_quietly(folder: &Folder, arguments: &str) -> Child {
    let mut command = folder.command(MINIM, &format!("{arguments} --device cpu --threads 1"));
    command.env("XDG_CACHE_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"));
    command.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::null()).spawn().unwrap()
}

#[test]
fn lines_appended_without_a_lock_are_all_run() {
    for (name, stays_open, is_watched) in [
        ("worktodo.txt", false, false),
        ("worktodo.txt", false, true),
        ("worktodo.txt", true, false),
        ("worktodo.add", false, false),
        ("worktodo.add", true, false),
    ] {
        let all = exponents(200);
        let folder = Folder::with_work(lines(&all[..100]));
        let child = start_quietly(&folder, "tf");
        wait_until(|| !folder.read("results.json.txt").is_empty());
        let open = || File::options().append(true).create(true).open(folder.path(name)).unwrap();
        let kept = stays_open.then(open);
        let reader = is_watched.then(|| File::open(folder.path(name)).unwrap());
        for &p in &all[100..] {
            let copy = |file: &File| file.try_clone().unwrap();
            kept.as_ref().map_or_else(open, copy).write_all(line(p).as_bytes()).unwrap();
            std::thread::sleep(Duration::from_millis(2));
        }
        drop((kept, reader));
        assert_eq!([finish(child).status, folder.tf("--threads 1").status], [Some(0); 2]);
        assert_all_done(&folder, &all);
    }
}

#[test]
fn an_add_file_that_would_pass_the_limit_is_named_and_kept() {
    let remarks = format!("#{}\n", "-".repeat(8000)).repeat(2096);
    let folder = Folder::with_work(format!("Factor=11,1,5\n{remarks}"));
    let added = "Factor=23,1,6\n".repeat(1000);
    folder.write("worktodo.add", &added);
    assert!(folder.without_gpu("status").stdout.contains("worktodo.add is not added yet"));
    folder.run("--dry-run").assert_said("worktodo.add is not added yet");
    let ran = folder.tf("");
    assert_eq!(ran.tally(), (0, [1, 0, 0]));
    assert_eq!(ran.stderr.matches("worktodo.add is not added yet").count(), 1, "{ran:?}");
    assert_eq!(folder.read("worktodo.add"), added);
}

#[test]
fn a_line_that_is_still_being_written_is_neither_run_nor_edited() {
    for name in ["worktodo.txt", "worktodo.add"] {
        let folder = Folder::with_work("Factor=43,1,2\nFactor=23,1,46\n");
        let mut writer = File::options().append(true).create(true).open(folder.path(name)).unwrap();
        writer.write_all(b"Factor=43,1,2").unwrap();
        folder.write("worktodo.add.txt", "Factor=11,1,5");
        assert_eq!(folder.tf("--stop-after-factor never").tally(), (0, [3, 0, 0]));
        writer.write_all(b"8\n").unwrap();
        drop(writer);
        assert_eq!(folder.tf("").tally(), (0, [1, 0, 0]));
        let expected = json!([[43, 2], [23, 45], [23, 46], [11, 5], [43, 28]]);
        assert_eq!(folder.result_fields(&["exponent", "bithi"]), expected);
        assert_eq!(folder.read("worktodo.txt"), "");
    }
}

#[test]
fn a_waiting_run_takes_a_last_line_with_no_ending_once_its_writer_has_gone() {
    let folder = Folder::with_work("Factor=11,1,5\n");
    let mut writer = File::options().append(true).open(folder.path("worktodo.txt")).unwrap();
    writer.write_all(b"Factor=43,1,2").unwrap();
    let child = start_quietly(&folder, "run --wait");
    wait_until(|| !folder.read("worktodo.txt").contains("=11,"));
    writer.write_all(b"8").unwrap();
    drop(writer);
    wait_until(|| folder.read("worktodo.txt").is_empty());
    signal(&child, Signal::INT);
    finish(child);
    assert_eq!(folder.result_fields(&["exponent", "bithi"]), json!([[11, 5], [43, 28]]));
}

#[test]
fn the_blanks_that_a_reader_keeps_in_the_file_are_no_wrong_line() {
    let folder = Folder::with_work("Factor=11,1,5\n".repeat(1000));
    let reader = File::open(folder.path("worktodo.txt")).unwrap();
    assert_eq!(folder.tf("").tally(), (0, [1, 0, 0]));
    assert_eq!(folder.read("worktodo.txt"), " ".repeat(13_999) + "\n");
    drop(reader);
    assert_eq!(folder.tf("").tally(), (0, [0, 0, 0]));
    assert_all_done(&folder, &[11]);
}

#[test]
fn an_id_gets_every_factor_that_its_own_line_does_not_know() {
    // 2^43 - 1 = 431 * 9719 * 2099863.
    let folder = Folder::with_work(format!("Factor=N/A,43,1,14,\"431\"\nFactor={ID},43,1,14\n"));
    assert_eq!(folder.tf("").tally(), (0, [1, 0, 0]));
    assert_eq!(folder.result_fields(&["aid", "factors"]), json!([[ID, ["431", "9719"]]]));

    folder.write("worktodo.txt", "Factor=43,1,10,\"431\"\n");
    assert!(folder.without_gpu("tf -d cpu").stdout.contains("M43 has no new factor from"));
}

#[test]
fn each_assignment_id_gets_a_run_of_its_own() {
    let other = ID.replace('0', "7");
    let jobs = ["Test=ID,9973", "Test=ID,4423", "PRP=ID,1,2,9973,-1", "Factor=ID,23,1,6"];
    // In a long file, lines go in batches.
    for padding in [0, 20_000] {
        let copies =
            |job: &str| [ID, "N/A", &other, ID].map(|id| job.replace("ID", id) + "\n").concat();
        let remarks = "#\n".repeat(padding);
        let folder = Folder::with_work(jobs.map(copies).concat() + &remarks);
        let ran = folder.run("");
        assert_eq!(ran.tally(), (0, [8, 0, 0]));
        assert!(ran.objects().iter().all(|outcome| outcome["resumed_from"].as_u64() < Some(1)));
        let each = |work: &str, p: u64| [json!([work, p, ID]), json!([work, p, other])];
        let expected =
            [each("LL", 4423), each("LL", 9973), each("PRP-3", 9973), each("TF", 23)].concat();
        assert_eq!(
            folder.sorted_results("results.json.txt", &["worktype", "exponent", "aid"]),
            json!(expected)
        );
        assert_eq!(folder.read("worktodo.txt"), remarks);
    }
}

/// The bytes that a run of `count` short lines, and as many copies of one, reads and writes for each.
fn bytes_per_line(command: &str, count: usize) -> [u64; 2] {
    let all = exponents(count);
    let folder = Folder::with_work(lines(&all) + &line(all[0]).repeat(count));
    // A shell's own counts take in those of the children that it has waited for.
    let script = "\"$0\" $1 --device cpu --threads 1 >/dev/null 2>&1 && cat /proc/$$/io";
    let ran = execute(folder.command("sh", "-c").args([script, MINIM, command]));
    assert_all_done(&folder, &all);
    ["rchar: ", "wchar: "].map(|key| {
        let total = ran.stdout.lines().find_map(|line| line.strip_prefix(key)).unwrap();
        total.parse::<u64>().unwrap() / count as u64
    })
}

#[test]
fn a_long_file_is_not_rewritten_for_each_line() {
    // Rewriting it each time would be 40,000 bytes or more for a line, and grow with the count.
    let [_, written] = bytes_per_line("tf", 1000);
    assert!(written < 25_000, "{written}");
}

#[test]
fn a_worker_says_little_of_classes_with_no_factor() {
    // In full, the 960 reports of a line would take 38,000 bytes.
    let [_, written] = bytes_per_line("run", 20);
    assert!(written < 25_000, "{written}");
}

#[test]
#[ignore = "a slow sweep"]
fn a_sweep_of_many_lines_costs_no_more_for_each() {
    let [few, many] = [1500, 6000].map(|count| bytes_per_line("tf", count));
    assert!(many[0] < 3 * few[0] && many[1] < 2 * few[1], "{few:?}, {many:?}");
}

#[test]
fn kills_and_rivals_in_a_long_file_leave_one_result_for_each_line() {
    let (all, mut random) = (exponents(700), fastrand::Rng::with_seed(17));
    let folder = Folder::with_work(lines(&all));
    for round in 1..=12 {
        let rivals = ["tf", "run"].map(|command| start_quietly(&folder, command));
        wait_until(|| folder.read("results.json.txt").lines().count() >= 25 * round);
        for mut rival in rivals {
            std::thread::sleep(Duration::from_micros(random.u64(..5000)));
            rival.kill().unwrap();
            finish(rival);
        }
    }
    assert_eq!(folder.tf("--threads 1").tally().0, 0);
    assert_all_done(&folder, &all);
}

#[test]
fn a_finished_line_that_waits_for_its_batch_is_not_run_again() {
    let remarks = "#\n".repeat(100_000);
    let folder = Folder::with_work(format!("Test=9973\nTest=1257787\n{remarks}"));
    let mut child = folder.start("");
    await_message(&mut child, "testing M1257787");
    signal(&child, Signal::KILL);
    finish(child);
    assert!(folder.read("worktodo.txt").starts_with("Test=9973\n"));
    assert_eq!(folder.status()["jobs"][0]["exponent"], 1_257_787);

    // Not even if its journal is damaged is there a second result.
    let journal = fs::read(folder.path("checkpoints/ll-9973.reported")).unwrap();
    for content in [&journal[..], &journal[..50]] {
        folder.write("worktodo.txt", format!("Test=9973\n{remarks}"));
        folder.write("checkpoints/ll-9973.reported", content);
        assert_eq!(folder.ll("").tally().0, 0);
        assert_eq!((folder.results().len(), folder.read("worktodo.txt")), (1, remarks.clone()));
    }
}

#[test]
fn folders_that_link_to_one_file_run_each_line_once() {
    for is_hard in [false, true] {
        let (all, folder) = (exponents(150), Folder::new());
        folder.write("pool/worktodo.txt", lines(&all));
        for name in ["a", "b"] {
            fs::create_dir(folder.path(name)).unwrap();
            let link = folder.path(name).join("worktodo.txt");
            match is_hard {
                true => fs::hard_link(folder.path("pool/worktodo.txt"), link).unwrap(),
                false => symlink("../pool/worktodo.txt", link).unwrap(),
            }
        }
        let names = ["a", "b", "pool"];
        let runs = names.map(|name| start_quietly(&folder, &format!("tf --dir {name}")));
        assert_eq!(runs.map(|run| finish(run).status), [Some(0); 3]);
        let read = |file| names.map(|name| folder.read(&format!("{name}/{file}"))).concat();
        assert_one_result_each(&read("results.json.txt"), &all);
        assert_eq!(read("worktodo.txt"), "");
    }
}

#[test]
fn a_job_begun_through_one_link_is_finished_through_another() {
    let folder = Folder::new();
    folder.write("pool/todo.txt", "Test=9973\n");
    for name in ["a", "b"] {
        fs::create_dir(folder.path(name)).unwrap();
        symlink("../pool/todo.txt", folder.path(name).join("worktodo.txt")).unwrap();
    }
    assert_eq!(folder.ll("--dir a --iterations 5000").tally(), (0, [0, 0, 1]));

    // The second folder takes over the checkpoint, and is killed with its result journalled.
    folder.write("b/results.json.txt.lck", "");
    let mut child = folder.start("--dir b");
    await_message(&mut child, "waiting for another program");
    signal(&child, Signal::KILL);
    finish(child);
    fs::remove_file(folder.path("b/results.json.txt.lck")).unwrap();

    assert_eq!(folder.ll("--dir a").objects()[0]["resumed_from"], 5000);
    let count = |name| folder.read(name).lines().count();
    assert_eq!(["a/results.json.txt", "b/results.json.txt", "pool/todo.txt"].map(count), [0, 1, 0]);
}

#[test]
fn a_folder_without_hard_links_works() {
    let folder = Folder::with_work("Factor=11,1,5\n");
    folder.build_library("no_links.cpp", "no_links.so");
    let mut command = folder.command("env", "LD_PRELOAD=./no_links.so");
    assert_eq!(execute(command.args([MINIM, "tf", "--json"])).tally(), (0, [1, 0, 0]));
    assert_eq!(folder.read("worktodo.txt"), "");
}

#[test]
#[ignore = "needs user namespaces"]
fn a_sweep_through_files_that_are_bind_mounts_removes_their_lines() {
    let folder = Folder::new();
    for (name, content) in [("txt", "Factor=11,1,5\n#\n"), ("add", "Factor=23,1,6\n")] {
        folder.write(&format!("host.{name}"), content);
        folder.write(&format!("worktodo.{name}"), "");
    }
    let script =
        "for end in txt add; do mount --bind host.$end worktodo.$end; done; \"$0\" tf --json";
    let ran =
        execute(folder.command("unshare", "--map-root-user --mount sh -ec").args([script, MINIM]));
    assert_eq!(ran.tally(), (0, [2, 0, 0]));
    assert_eq!([folder.read("host.txt"), folder.read("host.add")], ["#\n", ""]);
}

#[test]
fn the_next_run_clears_what_a_kill_left_and_nothing_of_others() {
    let here = format!("minim {} 1\n", minim_os::host_name());
    for command in ["tf", "run", "ll 9973"] {
        let folder = Folder::with_work("");
        let ours = [
            "worktodo.add.lck",
            "results-3.txt.lck",
            ".tmpAbc123.partial",
            "proof/.tmpAbc123.partial",
            "checkpoints/ll-4441.lock",
            "checkpoints/prp-4441/residues/.tmpAbc123.partial",
        ];
        ours.iter().for_each(|name| folder.write(name, &here));
        let theirs = [
            ("other.txt.lck", ""),
            ("far.txt.lck", "minim another.host 1\n"),
            ("film.partial", ""),
        ];
        theirs.iter().for_each(|(name, content)| folder.write(name, content));
        // This one's machine was replaced a while ago.
        folder.write("results.json.txt.lck", "minim another.host 1\n");
        let earlier = std::time::SystemTime::now() - Duration::from_secs(11 * 60);
        File::open(folder.path("results.json.txt.lck")).unwrap().set_modified(earlier).unwrap();

        folder.minim(command).outcome();
        for name in ours.iter().chain(&["results.json.txt.lck"]) {
            assert!(!folder.path(name).exists(), "{command} left {name}");
        }
        assert!(theirs.iter().all(|(name, _)| folder.path(name).exists()));
    }
}
