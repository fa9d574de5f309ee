//! `minim selftest --max-temperature`.

use serde_json::json;

use crate::support::*;

#[test]
fn a_card_that_reaches_the_temperature_is_stopped_with_no_verdict() {
    // PoCL's CPU passes for a card of driver.cpp, whose NVML alone is there.
    let folder = Folder::new();
    folder.build_library("disguise.cpp -Wl,--no-as-needed -l:libOpenCL.so.1", "disguise.so");
    folder.build_library("driver.cpp sensors.cpp", "libnvidia-ml.so.1");
    let flags = "-d opencl:0 --phase memory --duration 1h --max-temperature 75 --log run.log";
    let mut command = folder.command(MINIM, &format!("selftest --json {flags}"));
    command.env_remove("OCL_ICD_VENDORS").env("LD_LIBRARY_PATH", folder.path(""));
    command.env("OPENCL_DYLIB_PATH", folder.path("disguise.so")).env("DISGUISE", "gpu twin");
    let ran = execute(command.env("XDG_CACHE_HOME", folder.path("cache")));
    assert_eq!(ran.status, Some(3), "{ran:?}");
    assert_fields(&ran.objects()[0], json!({ "verdict": "interrupted", "failures": 0 }));
    assert!(ran.stderr.lines().last().unwrap().contains("reached 75 °C"), "{ran:?}");
    assert!(folder.read("run.log").trim_end().ends_with(r#""too-hot","celsius":75}"#));
}

#[test]
fn a_limit_that_cannot_be_kept_is_refused() {
    let folder = Folder::new();
    folder.minim("selftest --max-temperature 80").assert_refused(2, "temperature of the CPU");
    folder.minim("selftest --max-temperature 185").assert_refused(2, "1..=120");
}
