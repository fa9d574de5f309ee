//! `minim.log`, the interim residues in it, and warnings that are said once.

use std::fs;

use rustix::process::Signal;

use crate::support::*;

const FULL_BYTES: usize = 10 << 20;

/// The log's lines less their times, each of which must have one.
fn lines(folder: &Folder, name: &str) -> Vec<String> {
    let after_time = |line: &str| {
        let (time, rest) = line.split_once(' ').unwrap();
        assert!(humantime::parse_rfc3339(time).is_ok() && rest.starts_with('['), "{line}");
        rest.to_owned()
    };
    folder.read(name).lines().map(after_time).collect()
}

/// Requires lines that begin with each of `expected`, in that order.
#[track_caller]
fn assert_logged(folder: &Folder, name: &str, expected: &[&str]) {
    let lines = lines(folder, name);
    let mut rest = lines.iter();
    for start in expected {
        assert!(rest.any(|line| line.starts_with(start)), "no {start:?} in {lines:#?}");
    }
}

/// Each interim residue in `text`.
fn residues(text: &str) -> Vec<(u64, String)> {
    let parse = |line: &str| {
        let (words, res64) = line.split_once(": res64 ")?;
        let iteration = words.rsplit_once("iteration ")?.1.parse().ok()?;
        (res64.len() == 16).then(|| (iteration, res64.to_owned()))
    };
    text.lines().filter_map(parse).collect()
}

#[test]
fn a_test_logs_its_starts_saves_checks_and_result_under_its_device_and_name() {
    for (command, title, check) in [("ll", "LL", "Jacobi"), ("prp", "PRP", "Gerbicz")] {
        let folder = Folder::new();
        folder.minim(&format!("{command} 9973 --iterations 3000")).outcome();
        folder.minim(&format!("{command} 9973")).outcome();
        let expected = [
            "started by minim",
            "saved at iteration 3000",
            "M9973 stopped at iteration 3000",
            "started by minim",
            "resuming from iteration 3000",
            &format!("the {check} check passed at iteration 997"),
            &format!("result: {}", folder.read("results.json.txt").trim_end()),
            "M9973 is composite",
        ];
        let expected = expected.map(|text| format!("[CPU] [{title} M9973] {text}"));
        assert_logged(&folder, "minim.log", &expected.each_ref().map(String::as_str));
    }
}

#[test]
fn each_job_of_a_run_is_logged_once_in_its_own_folder() {
    let folder = Folder::new();
    folder.write("ll/worktodo.txt", "Test=127\n");
    folder.write("tf/worktodo.txt", "Factor=67,1,30\n");
    folder.run("ll/worktodo.txt tf/worktodo.txt").outcome();
    let of_test =
        ["[-] [-] CPU takes LL M127", "[CPU] [LL M127] started", "[CPU] [LL M127] PRIME FOUND"];
    assert_logged(&folder, "ll/minim.log", &of_test);
    let of_search =
        ["[CPU] [TF M67 1-30] M67 has a factor: 193707721", "[CPU] [TF M67 1-30] result"];
    assert_logged(&folder, "tf/minim.log", &of_search);
    for name in ["ll/minim.log", "tf/minim.log"] {
        assert_eq!(folder.read(name).matches("result: ").count(), 1);
    }
    assert!(!folder.path("minim.log").exists());
}

#[test]
fn progress_has_the_speed_the_time_left_and_the_errors() {
    for (command, words) in [
        ("ll 1257787", ["] iteration ", "µs/it, round-off 0."]),
        ("tf 50611609 1 62 --threads 1", ["] class ", "GHz-days/day, "]),
    ] {
        let folder = Folder::new();
        let child = folder.start_minim(command);
        wait_until(|| folder.read("minim.log").contains(" left, 0 errors\n"));
        signal(&child, Signal::TERM);
        finish(child).outcome();
        let log = folder.read("minim.log");
        let line = log.lines().find(|line| line.contains(" left, ")).unwrap();
        assert!(words.iter().all(|word| line.contains(word)) && log.contains("] saved a"), "{log}");
    }
}

#[test]
fn interim_residues_are_those_of_gmp_whatever_the_shift_and_across_a_stop() {
    let folder = Folder::new();
    folder.ll("9973 --log-every 1500 --shift 77 --iterations 4500").outcome();
    folder.ll("9973 --log-every 1500").outcome();
    let expected: Vec<_> = (1..=6).map(|n| (1500 * n, gmp_res64(9973, 1500 * n))).collect();
    assert_eq!(residues(&folder.read("minim.log")), expected);
}

#[test]
fn a_run_takes_the_interval_from_the_flag_and_then_the_setting() {
    for (flag, iterations) in
        [("", &[1111, 2222][..]), ("--log-every 2281", &[2281]), ("--log-every 0", &[])]
    {
        let folder = Folder::with_work("PRP=1,2,2281,-1\n");
        folder.write("minim.toml", "log-every = 1111\n");
        folder.run(flag).outcome();
        let of_gmp = |&at| (at, gmp_squarings(2281, at).res64().to_string());
        let expected: Vec<_> = iterations.iter().map(of_gmp).collect();
        assert_eq!(residues(&folder.read("minim.log")), expected);
    }
}

#[test]
fn a_rehearsal_leaves_no_log_and_its_redo_shows_the_right_residue_last() {
    let folder = Folder::new();
    let ran = folder.ll("9973 --iterations 3000 --log-every 2000 --inject-fault flip@1000");
    let [(2000, wrong), (2000, right)] = &residues(&ran.stderr)[..] else { panic!("{ran:?}") };
    assert!(*right == gmp_res64(9973, 2000) && wrong != right, "{ran:?}");
    folder.tf("67 1 30 --k-range 1..100").outcome();
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 0);
}

#[test]
fn no_name_can_begin_a_line_and_the_error_that_ends_a_run_is_logged() {
    let (folder, name) = (Folder::new(), "a\n2030-01-01T00:00:00Z [-] [-] forged\r\u{2028}\x1b");
    folder.write(name, "Test=12\n");
    let ran = execute(folder.command(LL_TEST, "--device cpu").arg(name));
    assert_eq!(ran.status, Some(2), "{ran:?}");
    assert_logged(&folder, "minim.log", &["[-] [-] warning: ", "[-] [-] error: 1 line is wrong"]);
    let log = folder.read("minim.log");
    assert!(log.contains(r"a\n2030-01-01T00:00:00Z [-] [-] forged\r\u{2028}\u{1b}"), "{log}");
    assert!(!log.contains("\n2030") && !log.contains(['\r', '\u{2028}', '\x1b']), "{log}");
}

#[test]
fn runs_that_fill_one_log_together_lose_no_line() {
    let folder = Folder::new();
    let filler = "2020-01-01T00:00:00Z [-] [-] ".to_owned() + &"x".repeat(FULL_BYTES - 20_000);
    folder.write("minim.log", filler + "\n");
    folder.write("minim.log.1", "older\n");
    let runs = ["521", "607", "1279"]
        .map(|p| folder.start(&format!("{p} --iterations 300 --log-every 1")));
    runs.into_iter().for_each(|run| drop(finish(run).outcome()));
    let [old, new] = ["minim.log.1", "minim.log"].map(|name| lines(&folder, name).join("\n"));
    assert!(old.len() > FULL_BYTES - 20_000 && new.len() < 100_000);
    assert_eq!(residues(&old).len() + residues(&new).len(), 900);
}

#[test]
fn a_log_that_cannot_be_written_costs_one_warning_and_no_work() {
    for (obstacle, command) in [("mkdir", "ll"), ("mkfifo", "ll"), ("ln -s /dev/full", "run")] {
        let folder = Folder::with_work("Test=11\nTest=23\n");
        execute(folder.command("sh", "-c").arg(format!("{obstacle} minim.log")));
        let ran = folder.minim(command);
        assert_eq!(ran.tally(), (0, [2, 0, 0]));
        assert_eq!(ran.stderr.matches("without its log").count(), 1, "{ran:?}");
    }
}

#[test]
fn progress_that_no_save_or_job_can_publish_is_one_warning() {
    for command in ["ll", "run"] {
        let folder = Folder::new();
        folder.write("worktodo-0.txt", "Test=1277\nTest=1283\n");
        folder.write("progress-1277", "");
        folder.write("progress-1283", "");
        let ran = folder.minim(&format!("{command} --save-every 0s"));
        assert_eq!(ran.tally(), (0, [2, 0, 0]));
        for text in [&ran.stderr, &folder.read("minim.log")] {
            assert_eq!(text.matches("will not see this progress").count(), 1, "{text}");
        }
    }
}

#[test]
fn a_disk_that_refuses_every_save_is_named_once() {
    for (command, warning) in
        [("ll 1277", "the test goes on"), ("tf 50611609 1 54 --polite", "the work goes on unsaved")]
    {
        let folder = Folder::new();
        let line =
            format!("trap '' XFSZ; ulimit -f 0; exec \"$0\" {command} --save-every 0s -d cpu");
        let ran = execute(folder.command("sh", "-c").args([&line, MINIM]));
        assert_eq!(ran.stderr.matches(warning).count(), 1, "{ran:?}");
    }
}
