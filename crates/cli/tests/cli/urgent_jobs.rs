//! A certification that arrives while a long job runs.

use std::process::Child;

use serde_json::json;

use crate::support::*;

const LONG: &str = "PRP=1,2,1257787,-1\n";

/// Starts `command`, which has a long test in hand when this returns.
fn start(folder: &Folder, command: &str) -> Child {
    let mut child = folder.start_minim(command);
    await_message(&mut child, "testing M1257787");
    child
}

/// Adds a certification to the folder `place`, as AutoPrimeNet does, and waits for its result.
fn certify(folder: &Folder, place: &str) {
    folder.write(&format!("{place}/M9973.cert"), gmp_squarings(9973, 0).to_le_bytes());
    folder.write(&format!("{place}/worktodo.add"), "Cert=1,2,9973,-1,1000\n");
    wait_until(|| folder.read(&format!("{place}/results.json.txt")).contains("\"Cert\""));
}

fn stop(folder: &Folder, child: Child) -> Ran {
    folder.minim("stop").outcome();
    finish(child)
}

#[test]
fn a_long_test_makes_way_and_then_resumes_before_any_other() {
    for command in ["prp worktodo.txt --fresh", "run --fresh"] {
        let folder = Folder::with_work(LONG);
        let mut child = start(&folder, command);
        folder.write("worktodo.txt", format!("PRP=1,2,756839,-1\n{LONG}"));
        certify(&folder, ".");
        let said = await_message(&mut child, "resuming from");
        assert!(said.contains("makes way for Cert M9973") && !said.contains("M756839"), "{said}");
        let ran = stop(&folder, child);
        let [cert, test, _] = ran.objects().try_into().unwrap();
        assert_eq!(json!([cert["exponent"], test["exponent"]]), json!([9973, 1_257_787]));
        assert!(test["resumed_from"].as_u64() > Some(0), "{ran:?}");
        assert_eq!(ran.tally(), (0, [1, 0, 2]));
    }
}

#[test]
fn one_from_a_later_file_takes_a_device_from_two_tests_or_from_a_search() {
    for lines in ["Test=1257787\nTest=756839\n", "Factor=1257787,70,71\n"] {
        let folder = Folder::with_work(format!("{lines}Test=859433\n"));
        folder.write("b/worktodo.txt", "");
        let mut child = folder.start_minim("run worktodo.txt b/worktodo.txt --tests-per-device 2");
        await_message(&mut child, "takes");
        certify(&folder, "b");
        let ran = stop(&folder, child);
        assert_eq!(ran.stderr.matches("makes way").count(), lines.lines().count(), "{ran:?}");
    }
}

#[test]
fn no_test_makes_way_while_a_device_is_free() {
    let folder = Folder::on("cpu,cpu");
    folder.write("worktodo.txt", LONG);
    let child = start(&folder, "run");
    certify(&folder, ".");
    let ran = stop(&folder, child);
    assert!(ran.tally() == (0, [1, 0, 1]) && !ran.stderr.contains("makes way"), "{ran:?}");
}
