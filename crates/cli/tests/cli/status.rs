//! `minim status`: where jobs run, what they have cost, and when they should finish.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use jiff::Timestamp;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

fn seconds(job: &Value) -> f64 {
    job["finish_seconds"].as_f64().unwrap()
}

/// The last release's lock of M1257787, which does 939 µs an iteration on another host.
fn running_elsewhere(lines: &str) -> Folder {
    let folder = Folder::with_work(format!("Test=1257787\n{lines}"));
    folder.write("checkpoints/ll-1257787.lock", sample("lock-1-named"));
    folder
}

#[test]
fn a_running_job_has_a_device_and_a_host_and_a_paused_one_keeps_its_disk() {
    let folder = Folder::with_work("Test=756839\n");
    let child = folder.start_minim("run");
    wait_until(|| folder.status()["jobs"][0]["seconds_left"].is_number());
    let (job, host) = (&folder.status()["jobs"][0], minim_os::host_name());
    let table = folder.without_gpu("status").stdout;
    signal(&child, Signal::TERM);
    finish(child);
    let expected = json!({ "device": "CPU", "host": host, "errors": 0, "estimated_from": null });
    assert_fields(job, expected);
    assert_eq!(job["finish_seconds"], job["seconds_left"]);
    assert!(table.contains("CPU") && table.contains("µs/it") && !table.contains('~'), "{table}");

    let bytes: usize = folder.files("checkpoints").iter().map(|(_, bytes)| bytes.len()).sum();
    let expected = json!({ "device": null, "host": null, "disk_bytes": bytes });
    assert_fields(&folder.status()["jobs"][0], expected);
}

#[test]
fn errors_come_from_a_running_jobs_lock_and_from_a_paused_ones_checkpoint() {
    let folder = running_elsewhere("Test=9973\n");
    let mut lock: Value = serde_json::from_slice(&sample("lock-1-named")).unwrap();
    lock["progress"]["errors"] = json!(3);
    folder.ll("9973 --iterations 100").outcome();
    folder.write("checkpoints/ll-1257787.lock", lock.to_string());
    let (path, mut bytes) = folder.files("checkpoints/ll-9973").pop().unwrap();
    let at = bytes.windows(10).position(|text| text == b"\"jacobi\":0").unwrap();
    bytes[at + 9] = b'2';
    std::fs::write(path, bytes).unwrap();
    let jobs = &folder.status()["jobs"];
    assert_eq!([&jobs[0]["errors"], &jobs[1]["errors"]], [3, 2]);
}

#[test]
fn waiting_jobs_follow_a_running_one_at_its_speed() {
    let folder = running_elsewhere("Test=2976221\nFactor=50611609,60,61\n");
    let (before, jobs) = (Timestamp::now(), &folder.minim("status").outcome()["jobs"]);
    assert!(jobs[0]["host"].is_string() && jobs[0]["device"].is_null(), "{jobs}");
    assert_eq!([&jobs[1]["estimated_from"], &jobs[2]["estimated_from"]], ["running", "assumed"]);
    let us = jobs[0]["us_per_iteration"].as_f64().unwrap() * 2_976_221.0 / 1_257_787.0;
    assert!((seconds(&jobs[1]) - seconds(&jobs[0]) - 2.976_219 * us).abs() < 1.0, "{jobs}");
    assert!(seconds(&jobs[2]) > seconds(&jobs[1]), "{jobs}");
    let date: Timestamp = jobs[1]["finish_date"].as_str().unwrap().parse().unwrap();
    let start = date.as_second() - seconds(&jobs[1]) as i64;
    assert!((before.as_second() - 1..=Timestamp::now().as_second() + 1).contains(&start), "{jobs}");
}

#[test]
fn several_idle_files_get_the_dates_of_a_dry_run_and_no_file_changes() {
    let folder = Folder::new();
    folder.write("a/worktodo.txt", "Test=9973\nTest=57885161\n");
    folder.write("b/worktodo.txt", "PRP=1,2,25056947,-1\n");
    folder.ll("9973 --iterations 5000 --dir a").outcome();
    let (files, before) = ("a/worktodo.txt b/worktodo.txt", folder.files(""));
    let mut command = folder.command(MINIM, &format!("status {files} -d cpu --json"));
    let ran = execute(command.env("XDG_CACHE_HOME", folder.path("cache")));
    assert_eq!(folder.files(""), before);
    let (status, dry) = (ran.outcome(), folder.run(&format!("{files} --dry-run")).outcome());
    for job in 0..3 {
        let (job, placed) = (&status["jobs"][job], &dry["placements"][job]);
        assert_fields(job, json!({ "file": placed["file"], "estimated_from": "assumed" }));
        assert!((seconds(job) / seconds(placed) - 1.0).abs() < 1e-6, "{job} {placed}");
    }
    for words in ["paused", "waiting", "\nb/worktodo.txt:\nPRP", " ~2", "from assumed speeds"] {
        ran.assert_said(words);
    }
    folder.minim("status a/worktodo.txt b/none.txt").assert_refused(2, "none.txt");
}

#[test]
fn a_card_with_a_saved_profile_is_estimated_from_it_and_no_other_is_measured() {
    let folder = Folder::with_work("Factor=147000011,75,76\n");
    folder.build_driver("driver.cpp");
    let minim = |arguments| {
        let mut command = folder.command(MINIM, arguments);
        command.env("LD_LIBRARY_PATH", folder.path("")).env("XDG_CACHE_HOME", folder.path("cache"));
        // With these the cards are large enough for the engine that the profile timed.
        let limits =
            [(16, 132), (38, 50 << 20), (81, 233_472), (82, 65_536), (87, 2), (97, 232_448)];
        let limits = limits.into_iter().chain([(1, 1024), (39, 2048), (13, 1_980_000)]);
        command.envs(limits.map(|(key, it)| (format!("CARD_ATTRIBUTE_{key}"), it.to_string())));
        execute(&mut command).outcome()
    };
    let source = || minim("status -d 0 --json")["jobs"][0]["estimated_from"].clone();
    assert_eq!(source(), "assumed");
    assert_eq!(folder.files("cache"), []);
    let uuid = "GPU-c3c3c3c3-c3c3-c3c3-c3c3-c3c3c3c3c3c3";
    folder.write(&format!("cache/minim/profiles/{uuid}"), sample("profile-1"));
    assert_eq!(source(), "profile");
}

#[test]
fn watching_follows_the_file_and_the_sensors_until_its_reader_goes() {
    let folder = Folder::with_work("Test=9973\n");
    folder.build_driver("driver.cpp sensors.cpp");
    let mut command = folder.command(MINIM, "status --watch --json");
    let mut child = command.env("LD_LIBRARY_PATH", folder.path("")).spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut frames = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let expected = json!({ "device": "GPU 0 (Card 3)", "celsius": 60, "watts": 312.4 });
    assert_eq!(frames.next().unwrap()["cards"][0], expected);
    folder.write("worktodo.txt", "Test=1009\n");
    let later = frames.find(|frame| frame["jobs"][0]["exponent"] == 1009).unwrap();
    assert!(later["cards"][0]["celsius"].as_u64() > Some(60), "{later}");
    drop(frames);
    assert!(child.wait().unwrap().success());
}

#[test]
fn watching_redraws_a_terminal_until_ctrl_c() {
    let folder = Folder::with_work("Test=9973\n");
    folder.build_driver("driver.cpp sensors.cpp");
    // `script` lends it a terminal.
    let mut command = folder.command("script", "--quiet --return /dev/null --command");
    command.arg("exec \"$MINIM\" status --watch").stdin(Stdio::piped()).env_remove("NO_COLOR");
    command.envs([("MINIM", MINIM), ("SHELL", "/bin/sh"), ("TERM", "xterm")]);
    let mut child = command.env("LD_LIBRARY_PATH", folder.path("")).spawn().unwrap();
    let (mut bytes, mut shown) = (BufReader::new(child.stdout.take().unwrap()).bytes(), Vec::new());
    while !shown.ends_with("GPU 0 (Card 3): 65 °C, 312 W".as_bytes()) {
        shown.push(bytes.next().unwrap().unwrap());
    }
    child.stdin.as_mut().unwrap().write_all(b"\x03").unwrap();
    assert!(child.wait().unwrap().success());
    let shown = String::from_utf8(shown).unwrap();
    assert!(shown.split_once("LL M9973").unwrap().1.contains("\x1b[2K"), "{shown}");
}

#[test]
fn a_search_is_running_before_its_first_class_has_ended() {
    let folder = Folder::with_work("Factor=57885161,76,77\n");
    let child = folder.start_minim("tf --threads 1");
    wait_until(|| folder.status()["jobs"][0]["running"] == true);
    let expected = json!({ "device": "CPU", "ghz_days_per_day": null, "us_per_iteration": null });
    assert_fields(&folder.status()["jobs"][0], expected);
    folder.minim("stop").outcome();
    assert_eq!(finish(child).tally(), (0, [0, 0, 1]));
}
