//! `minim bandwidth`, with a stand-in driver or none.

use std::process::Command;

use itertools::iproduct;
use serde_json::{Value, json};

use crate::support::*;

fn assert_fails(command: &mut Command, status: i32, cause: &str) {
    let ran = execute(command);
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

/// Makes commands that run `minim bandwidth` on the stand-in driver.
fn with_driver() -> impl Fn(&str) -> Command {
    let folder = Folder::new();
    folder.build_driver("copies.cpp");
    move |arguments| {
        let mut command = folder.command(MINIM, &format!("bandwidth --json {arguments}"));
        command.env("LD_LIBRARY_PATH", folder.path(""));
        command
    }
}

fn counted_bytes(row: &Value) -> u64 {
    let [rate, time] = ["bytes_per_second", "elapsed_us"].map(|key| row[key].as_f64().unwrap());
    (rate * time / 1e6).round() as u64
}

#[test]
fn every_route_is_copied_and_checked_through_the_driver() {
    let bandwidth = with_driver();
    let outcome = execute(&mut bandwidth("-d 0,3 --size 1.5M --repeats 2")).outcome();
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
    assert_eq!(counted_bytes(&rows[0]), 3 << 20);
    assert_eq!(outcome["notes"][0], "P2P is not supported for GPU 0 to GPU 3");

    assert_fails(bandwidth("--type d2d --size 4K").env("LOSE_COPIES", "1"), 1, "did not arrive");
    assert_fails(&mut bandwidth("--size 2G"), 2, "do not fit");
    assert_fails(&mut bandwidth("-d 7"), 3, "no GPU 7");
    assert_fails(&mut bandwidth("--source 0 --destination 3"), 3, "not supported");
}

#[test]
fn copies_are_timed_until_they_end_and_count_twice_within_a_device_or_both_ways() {
    let bandwidth = with_driver();
    let mut command = bandwidth("-d 0 --size 1000 --repeats 5");
    let outcome = execute(command.env("SLOW_COPIES", "1")).outcome();
    let rows = outcome["rows"].as_array().unwrap();
    assert_eq!(rows.iter().map(counted_bytes).collect::<Vec<_>>(), [5000, 5000, 10_000, 10_000]);
    assert!(rows.iter().all(|row| row["elapsed_us"].as_f64() >= Some(5000.0)), "{outcome}");
    assert_eq!(outcome["notes"], json!(["with one GPU there is no P2P pair to measure"]));
}

#[test]
fn a_corrupted_or_dropped_copy_fails_the_check_in_either_stream() {
    let bandwidth = with_driver();
    for (direction, bytes) in iproduct!(["d2h", "host-both-ways"], [1, (2 << 20) + 3]) {
        for (fault, at) in [("CORRUPT_COPIES", bytes - 1), ("LOSE_COPIES", 0)] {
            let mut command = bandwidth(&format!("--type {direction} --size {bytes} --repeats 5"));
            assert_fails(command.env(fault, "1"), 1, &format!("byte {at} is"));
        }
    }
}
