//! The commands around a test, and their manners.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::*;

fn minim_without_gpu(folder: &Folder, arguments: &str) -> Ran {
    finish(folder.command(MINIM, arguments).env("CUDA_VISIBLE_DEVICES", "").spawn().unwrap())
}

#[test]
fn with_no_gpu_auto_uses_the_cpu_and_says_why() {
    let ran = minim_without_gpu(&Folder::new(), "ll M2203");
    assert!(
        ran.stdout.starts_with("M2203 is prime!") && ran.stdout.lines().count() == 1,
        "{ran:?}"
    );
    assert!(
        ran.stderr.contains("using the CPU because") && ran.stderr.contains("expect this to take"),
        "{ran:?}"
    );
    assert!(!ran.stderr.contains(['\r', '\x1b']), "{ran:?}");
}

#[test]
fn a_reader_that_has_gone_costs_no_result() {
    let folder = Folder::new();
    let mut child = folder.start("9973");
    drop((child.stdout.take(), child.stderr.take()));
    assert!(child.wait().unwrap().success());
    assert_eq!(folder.results().len(), 1);
}

#[test]
fn doctor_names_what_is_missing() {
    let ran = minim_without_gpu(&Folder::new(), "doctor --json");
    let outcome = ran.outcome();
    assert_eq!(json!([outcome["gpus"], outcome["default_device"]]), json!([[], "cpu"]));
    assert_eq!(outcome["libraries"][0]["name"], "NVRTC");
    assert!(ran.stderr.contains("minim doctor --install"), "{ran:?}");
}

#[test]
fn bench_times_an_engine_beside_each_peer() {
    let folder = Folder::new();
    // Stand-ins that print a report as each peer does, and then run on.
    for (name, report) in [
        ("prpll", "20260102 03:04:05 86243     20000 0123456789abcdef   34.9 ETA 00:01"),
        ("CUDALucas", "    20000 0x0123456789abcdef   0.07850"),
    ] {
        let earlier = report.replace("20000", "10000").replace("34.9", "99.9");
        fs::write(
            folder.path(name),
            format!("#!/bin/sh\necho '{earlier}'\necho '{report}'\nexec sleep 600\n"),
        )
        .unwrap();
        fs::set_permissions(folder.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let peers = "--peer ./prpll --peer 86243:./CUDALucas --peer 127:./prpll";
    let outcome =
        minim_without_gpu(&folder, &format!("bench 86243 --duration 100ms --json {peers}"))
            .outcome();
    let [ours, peers @ ..] = &outcome["rows"].as_array().unwrap()[..] else { panic!() };
    assert!(ours["engine"] == "cpu" && ours["us_per_iteration"].as_f64() > Some(0.0), "{ours}");
    let peers: Vec<_> =
        peers.iter().map(|row| [&row["program"], &row["us_per_iteration"]]).collect();
    assert_eq!(json!(peers), json!([["PRPLL", 34.9], ["CUDALucas", 78.5]]));

    let missing =
        minim_without_gpu(&folder, "bench 127 --duration 1ms --json --peer elsewhere/prpll");
    missing.assert_refused(3, "elsewhere/prpll gave no timing");
}

#[test]
fn the_cpu_engines_limits_leave_a_whole_test_its_margin() {
    let arguments = "bench --limits --engine cpu --fft 4K,18K,28K,120K --duration 200ms --json";
    let outcome = minim_without_gpu(&Folder::new(), arguments).outcome();
    let roundoffs: Vec<f64> = outcome["limits"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["whole_test_roundoff"].as_f64().unwrap())
        .collect();
    assert!(
        roundoffs.len() == 4 && roundoffs.iter().all(|roundoff| (0.1..0.45).contains(roundoff)),
        "{roundoffs:?}"
    );
}
