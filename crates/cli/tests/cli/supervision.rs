//! `minim run` among crashes, hangs, bad cards, full disks and rivals.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::thread::sleep;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::json;

use crate::support::*;

const FILES: &str = "a/worktodo.txt b/worktodo.txt --stop-after-factor never";

/// A test in one folder, and two stages of a search in another.
fn set_up(folder: &Folder) {
    for name in ["a", "b", "syncs"].map(|name| folder.path(name)) {
        drop(fs::remove_dir_all(&name).or_else(|_| fs::remove_file(&name)));
    }
    folder.write("a/worktodo.txt", "Test=9973\n# a\n");
    folder.write("b/worktodo.txt", "# b\nFactor=23,1,46\n");
}

fn assert_done_once(folder: &Folder, accident: &str) {
    let keys = ["exponent", "res64", "bithi", "factors"];
    assert_eq!(
        ["a", "b"].map(|name| folder.sorted_results(&format!("{name}/results.json.txt"), &keys)),
        [
            json!([[9973, "18157db4bc99e72a", null, null]]),
            json!([[23, null, 45, ["47", "178481"]], [23, null, 46, null]])
        ],
        "{accident}"
    );
    assert_eq!(folder.read("a/worktodo.txt") + &folder.read("b/worktodo.txt"), "# a\n# b\n");
}

fn start_with(folder: &Folder, accident: &str) -> Child {
    let mut command = folder.command(MINIM, &format!("run --json -d cpu {FILES}"));
    command.env("LD_PRELOAD", "./accidents.so").env("ACCIDENT", accident);
    command.env("ACCIDENT_COUNT", "syncs").spawn().unwrap()
}

/// Calls `check` with a run that meets an accident of `kind`, for each of its durable steps in turn.
fn at_every_step(kind: &str, check: impl Fn(&Folder, Ran) -> bool) {
    let folder = Folder::new();
    folder.build_library("accidents.cpp", "accidents.so");
    let mut accidents = 0;
    for step in 1.. {
        set_up(&folder);
        let accident = format!("{step} {kind}");
        accidents += u32::from(check(&folder, finish(start_with(&folder, &accident))));
        assert_done_once(&folder, &accident);
        if folder.read("syncs").len() < step {
            break;
        }
    }
    assert!(accidents >= 10, "{accidents}");
}

#[test]
fn a_worker_that_is_killed_at_any_step_is_replaced() {
    at_every_step("worker", |_, ran| {
        assert_eq!((ran.tally().0, ran.tally().1[2]), (0, 0), "{ran:?}");
        ran.stderr.contains("CPU failed: its worker ended")
    });
}

#[test]
fn a_supervisor_that_is_killed_at_any_step_loses_nothing() {
    at_every_step("supervisor", |folder, ran| {
        assert_eq!(folder.run(FILES).tally().0, 0);
        ran.status.is_none()
    });
}

#[test]
fn a_disk_that_fills_at_any_step_is_named_and_loses_nothing() {
    at_every_step("full", |folder, ran| {
        assert!(
            ran.status == Some(0) || ran.status == Some(3) && ran.stderr.contains("No space left"),
            "{ran:?}"
        );
        assert_eq!(folder.run(FILES).tally().0, 0);
        ran.status == Some(3)
    });
}

#[test]
fn rival_runs_that_are_killed_at_random_do_each_line_once() {
    let folder = Folder::on("cpu,cpu");
    folder.build_library("accidents.cpp", "accidents.so");
    let primes = [61, 89, 107, 127, 521, 607, 1279, 2203, 2281, 3217, 4253, 4423];
    let lines = primes.map(|p| format!("Test={p}\nFactor={p},1,24\n"));
    folder.write("worktodo.txt", lines.concat());
    let mut random = fastrand::Rng::with_seed(6);
    for round in 0..5 {
        let rival = |number| {
            let victim = if random.bool() { "worker" } else { "supervisor" };
            let accident = format!("{} {victim}", random.u32(1..30));
            let mut command = folder.command(MINIM, "run --json -d cpu,cpu");
            command.env("LD_PRELOAD", "./accidents.so").env("ACCIDENT", accident);
            command.env("ACCIDENT_COUNT", format!("syncs-{round}-{number}")).spawn().unwrap()
        };
        for ran in [0, 1, 2].map(rival).map(finish) {
            assert!(matches!(ran.status, None | Some(0)), "{ran:?}");
        }
    }
    assert_eq!(folder.run("").tally().1[2], 0);
    let mut expected: Vec<_> =
        primes.iter().flat_map(|p| [json!([p, "NF"]), json!([p, "P"])]).collect();
    expected.sort_by_key(ToString::to_string);
    assert_eq!(folder.sorted_results("results.json.txt", &["exponent", "status"]), json!(expected));
}

#[test]
fn a_worker_that_stalls_is_restarted_from_its_checkpoint() {
    let folder = Folder::with_work("Test=100003\n");
    let mut child = folder.start_minim("run --stall-after 3s --save-every 10ms");
    let worker = worker_of(&mut child, "CPU");
    wait_until(|| folder.saved_iteration(100_003) > 0);
    send(worker, Signal::STOP);
    let ran = finish(child);
    ran.assert_said("stalled for 3 s");
    ran.assert_said("resuming from");
    assert_eq!(folder.result_fields(&["res64"]), json!([["8d786a5fbe4d0d3e"]]));
}

#[test]
fn a_suspension_of_the_run_or_of_its_supervisor_is_no_stall() {
    let folder = Folder::with_work("Test=756839\n");
    let mut command = folder.command(MINIM, "run --json -d cpu --stall-after 1s --save-every 10ms");
    let mut child = command.process_group(0).spawn().unwrap();
    await_message(&mut child, "testing M756839");
    let go_on = || {
        let before = folder.saved_iteration(756_839);
        wait_until(|| folder.saved_iteration(756_839) > before);
    };
    go_on();
    for kill in [kill_process_group, kill_process] {
        kill(Pid::from_child(&child), Signal::STOP).unwrap();
        sleep(Duration::from_millis(1200));
        kill(Pid::from_child(&child), Signal::CONT).unwrap();
        go_on();
    }
    signal(&child, Signal::TERM);
    let ran = finish(child);
    assert!(ran.status == Some(0) && !ran.stderr.contains("stalled"), "{ran:?}");
}

#[test]
fn jobs_that_keep_failing_are_set_aside_and_the_queue_goes_on() {
    let folder = Folder::with_work("Test=756839\nTest=9973\nTest=89\n");
    let from_the_future = "checkpoints/ll-9973/0000000100.verified";
    folder.write(from_the_future, "");
    minim_store::Format::new("ll", 99).write(&folder.path(from_the_future), &[]).unwrap();
    let mut child = folder.start_minim("run");
    for _ in 0..3 {
        let worker = worker_of(&mut child, "CPU");
        await_message(&mut child, "testing M756839");
        send(worker, Signal::KILL);
    }
    let ran = finish(child);
    assert_eq!(ran.tally(), (3, [1, 0, 2]), "{ran:?}");
    for said in ["LL M756839 is set aside", "LL M9973 is set aside", "restarts in 1.00 s"] {
        ran.assert_said(said);
    }
    assert_eq!(folder.read("worktodo.txt"), "Test=756839\nTest=9973\n");
}

/// A run on a driver that shows cards and can open none.
fn start_on_broken_card(folder: &Folder, devices: &str) -> Child {
    folder.build_library("driver.cpp", "libcuda.so");
    let mut command = folder.command(MINIM, &format!("run --json -d {devices}"));
    command.env("LD_LIBRARY_PATH", folder.path("")).env("XDG_CACHE_HOME", folder.path("cache"));
    // With real clocks, multiprocessors and a memory bus, a card is expected to outrun the CPU.
    for (attribute, value) in [(13, "1500000"), (16, "100"), (36, "1500000"), (37, "4096")] {
        command.env(format!("CARD_ATTRIBUTE_{attribute}"), value);
    }
    command.env("RUST_BACKTRACE", "0").spawn().unwrap()
}

#[test]
fn a_card_that_keeps_failing_is_retired_and_its_jobs_move_on() {
    let folder = Folder::with_work("Test=9973\nTest=4423\n");
    let ran = finish(start_on_broken_card(&folder, "0,cpu"));
    assert_eq!(ran.tally(), (0, [2, 0, 0]), "{ran:?}");
    ran.assert_said("GPU 0 is retired");
    ran.assert_said("CPU takes LL M9973");
}

#[test]
fn a_run_whose_only_card_vanishes_says_so_and_keeps_its_lines() {
    let folder = Folder::with_work("Factor=67,27,28\n");
    let mut child = start_on_broken_card(&folder, "0");
    await_message(&mut child, "GPU 0 failed");
    fs::remove_file(folder.path("libcuda.so")).unwrap();
    let ran = finish(child);
    assert_eq!(ran.tally(), (3, [0, 0, 1]), "{ran:?}");
    ran.assert_said("every device has been retired, the last because no GPU");
}

#[test]
fn two_tests_share_a_device_and_run_alone_after_a_crash() {
    let folder = Folder::with_work("Test=100003\nTest=86243\n");
    let mut child = folder.start_minim("run --tests-per-device 2 --save-every 10ms");
    let worker = worker_of(&mut child, "CPU");
    wait_until(|| [100_003, 86_243].iter().all(|&p| folder.saved_iteration(p) > 0));
    assert!(!folder.path("results.json.txt").exists());
    send(worker, Signal::KILL);
    let ran = finish(child);
    assert_eq!(ran.tally(), (0, [2, 0, 0]), "{ran:?}");
    let after_the_crash = ran.stderr.split_once("CPU failed").unwrap().1;
    assert_eq!(after_the_crash.matches("resuming from").count(), 2, "{ran:?}");
    assert!(!after_the_crash.contains("two tests at once"), "{ran:?}");
    assert_eq!(
        folder.sorted_results("results.json.txt", &["exponent", "status", "res64"]),
        json!([[100_003, "C", "8d786a5fbe4d0d3e"], [86_243, "P", "0000000000000000"]])
    );
}

#[test]
fn a_signal_saves_both_of_two_tests() {
    let folder = Folder::with_work("Test=756839\nPRP=1,2,859433,-1\n");
    let mut child = folder.start_minim("run --tests-per-device 2");
    await_message(&mut child, "two tests at once");
    wait_until(|| {
        let jobs = folder.minim("status").outcome()["jobs"].clone();
        jobs.as_array().unwrap().iter().all(|job| job["progress"].as_f64() > Some(0.0))
    });
    send(child.id(), Signal::TERM);
    let ran = finish(child);
    assert_eq!(ran.tally(), (0, [0, 0, 2]), "{ran:?}");
    assert_eq!(ran.stderr.matches("stopped at iteration").count(), 2, "{ran:?}");
}

#[test]
fn tests_are_not_paired_at_the_cost_of_a_proof_or_of_another_tasks_work() {
    for (disk, tasks, is_paired) in [("1M", "1", true), ("110k", "1", false), ("1M", "2", false)] {
        let folder = Folder::with_work("PRP=1,2,21701,-1\nPRP=1,2,21713,-1\n");
        let flags = format!("--tests-per-device 2 --proof-power 5 --proof-disk {disk}");
        let mut command = folder.command(MINIM, &format!("run --json -d cpu {flags}"));
        let ran = execute(command.env("SLURM_STEP_NUM_TASKS", tasks));
        assert_eq!(ran.stderr.contains("two tests at once"), is_paired, "{ran:?}");
        for p in [21_701, 21_713] {
            assert!(folder.path(&format!("proof/{p}-5.proof")).exists(), "{ran:?}");
        }
    }
}
