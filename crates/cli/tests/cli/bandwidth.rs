//! `minim bandwidth`, with a stand-in driver or none.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::support::*;

fn assert_fails(command: &mut Command, status: i32, cause: &str) {
    let ran = finish(command.spawn().unwrap());
    assert!(ran.status == Some(status) && ran.stderr.contains(cause), "{command:?}: {ran:?}");
}

#[test]
fn bad_requests_are_refused_before_the_lack_of_a_gpu() {
    let folder = Folder::new();
    for (arguments, status, cause) in [
        ("", 3, "no GPU"),
        ("--source 0", 2, "--destination"),
        ("--source 1 --destination 1", 2, "must differ"),
        ("--source 0 --destination 1 --type h2d", 2, "go only with"),
        ("--size 0", 2, "at least one byte"),
        ("--size much", 2, "such as 4096"),
        ("--size 99999999999999G", 2, "too large"),
        ("--repeats 0", 2, "--repeats"),
    ] {
        let mut command = folder.command(MINIM, &format!("bandwidth {arguments}"));
        assert_fails(command.env("CUDA_VISIBLE_DEVICES", ""), status, cause);
    }
}

#[test]
fn every_route_is_copied_and_checked_through_the_driver() {
    let folder = Folder::new();
    folder.build_library("copies.cpp", "libcuda.so");
    fs::copy(folder.path("libcuda.so"), folder.path("libnvidia-ml.so.1")).unwrap();
    let bandwidth = |arguments: &str| {
        let mut command = folder.command(MINIM, &format!("bandwidth --json {arguments}"));
        command.env("LD_LIBRARY_PATH", folder.path(""));
        command
    };

    let outcome = finish(bandwidth("-d 0,3 --size 1.5M --repeats 2").spawn().unwrap()).outcome();
    let rows = outcome["rows"].as_array().unwrap();
    let keys = ["direction", "source", "destination", "bytes", "repeats"];
    assert_eq!(
        rows[4..].iter().map(|row| fields(row, &keys)).collect::<Vec<_>>(),
        [
            json!(["host-to-device", null, 3, 3 << 19, 2]),
            json!(["device-to-host", 3, null, 3 << 19, 2]),
            json!(["host-both-ways", null, 3, 3 << 19, 2]),
            json!(["device-to-device", 3, 3, 3 << 19, 2]),
            json!(["peer-to-peer", 3, 0, 3 << 19, 2]),
        ]
    );
    let [rate, time] = ["bytes_per_second", "elapsed_us"].map(|key| rows[0][key].as_f64().unwrap());
    assert_eq!((rate * time / 1e6).round(), f64::from(3 << 20));
    assert_eq!(outcome["notes"][0], "P2P is not supported for GPU 0 to GPU 3");

    assert_fails(bandwidth("--type d2d --size 4K").env("LOSE_COPIES", "1"), 1, "did not arrive");
    assert_fails(&mut bandwidth("--size 2G"), 2, "do not fit");
    assert_fails(&mut bandwidth("-d 7"), 2, "no GPU 7");
    assert_fails(&mut bandwidth("--source 0 --destination 3"), 3, "not supported");
}
