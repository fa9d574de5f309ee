//! Too little memory on the host: for Rust, for GMP, and for a thread's stack.

use serde_json::json;

use crate::support::*;

const TOO_LITTLE: &str = "the host has too little memory";

/// `minim` with `arguments`, where blocks of `bytes` or more are refused to `asker`.
fn refusing(folder: &Folder, asker: &str, bytes: u32, arguments: &str) -> Ran {
    let mut command = folder.command(MINIM, &format!("{arguments} --json -d cpu"));
    command.env("LD_PRELOAD", "./scarcity.so").env("REFUSE", asker);
    execute(command.env("REFUSE_FROM", bytes.to_string()))
}

/// M3021377's residue has 378 kB, and its FFT more than 1 MB.
const SCARCITIES: [(&str, u32); 2] = [("rust", 1 << 20), ("gmp", 1 << 18)];

#[test]
fn a_test_ends_with_status_3_and_resumes_later() {
    let folder = Folder::new();
    folder.build_library("scarcity.cpp", "scarcity.so");
    for test in ["ll", "prp"] {
        folder.minim(&format!("{test} 3021377 --iterations 2")).outcome();
        let further = format!("{test} 3021377 --iterations 4");
        for (asker, bytes) in SCARCITIES {
            refusing(&folder, asker, bytes, &further).assert_refused(3, TOO_LITTLE);
        }
        assert_eq!(folder.minim(&further).outcome()["resumed_from"], 2);
    }
}

#[test]
fn a_real_limit_and_a_thread_without_a_stack_are_status_3() {
    let folder = Folder::with_work("Test=9973\n");
    let mut limited = folder.command("sh", "-c");
    limited.args(["ulimit -v 150000 && exec \"$0\" ll 136279841 -d cpu --iterations 1", MINIM]);
    execute(&mut limited).assert_refused(3, TOO_LITTLE);

    let mut command = folder.command(MINIM, "run -d cpu");
    let ran = execute(command.env("RUST_MIN_STACK", (1_u64 << 60).to_string()));
    ran.assert_refused(3, "a thread could not start");
}

#[test]
fn a_job_that_exhausts_its_worker_keeps_its_line_and_the_others_are_done() {
    let folder = Folder::with_work("Test=3021377\nTest=9973\n");
    folder.build_library("scarcity.cpp", "scarcity.so");
    let ran = refusing(&folder, "gmp", 1 << 18, "run");
    assert_eq!(ran.tally(), (3, [1, 0, 1]), "{ran:?}");
    ran.assert_said(&format!("CPU failed: {TOO_LITTLE} for its worker"));
    assert_eq!(folder.read("worktodo.txt"), "Test=3021377\n");
    assert_eq!(folder.result_fields(&["res64"]), json!([["18157db4bc99e72a"]]));
}

#[test]
fn the_self_test_could_not_run_and_blames_no_hardware() {
    let folder = Folder::new();
    folder.build_library("scarcity.cpp", "scarcity.so");
    for (asker, bytes) in [("rust", 1 << 20), ("gmp", 1 << 13)] {
        let ran = refusing(&folder, asker, bytes, "selftest --phase ll-memory --duration 1ms");
        assert_eq!(ran.status, Some(3), "{ran:?}");
        assert_fields(&ran.objects()[0], json!({ "verdict": "could-not-run", "failures": 0 }));
        ran.assert_said(TOO_LITTLE);
    }
}
