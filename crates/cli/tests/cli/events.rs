//! `--events`.

use serde_json::{Value, json};

use crate::support::*;

fn named(ran: &Ran, name: &str) -> Vec<Value> {
    ran.objects().into_iter().filter(|object| object["event"] == name).collect()
}

#[test]
fn every_working_command_streams_its_jobs_and_prints_the_same_outcomes_last() {
    for (command, title, exponent) in [
        ("ll 1277", "LL M1277", 1277),
        ("prp", "PRP M1283", 1283),
        ("tf", "TF M67 1-30", 67),
        ("run", "PRP M1283", 1283),
        ("run", "TF M67 1-30", 67),
    ] {
        let run = |flag| {
            Folder::with_work("PRP=1,2,1283,-1\nFactor=67,1,30\n")
                .minim(&format!("{command} {flag}"))
        };
        let (plain, streamed) = (run(""), run("--events"));
        let is_outcome = |object: &&Value| object.get("event").is_none();
        assert!(plain.objects().iter().all(|object| is_outcome(&object)), "{plain:?}");
        assert_eq!(streamed.objects().iter().filter(is_outcome).count(), plain.objects().len());
        assert!(is_outcome(&&streamed.outcome()), "{streamed:?}");
        for name in ["start", "progress", "result"] {
            let event = named(&streamed, name).into_iter().find(|event| event["job"] == title);
            let event = event.unwrap_or_else(|| panic!("no {name} of {title} in {streamed:?}"));
            assert!(event["exponent"] == exponent && event["device"].is_string(), "{event}");
        }
    }
}

#[test]
fn saves_and_residues_say_where_they_are() {
    let ran = Folder::new().ll("9973 --iterations 3000 --log-every 2000 --events");
    let expected = json!({ "iteration": 2000, "res64": gmp_res64(9973, 2000) });
    assert_fields(&named(&ran, "residue")[0], expected);
    assert_eq!(named(&ran, "save").last().unwrap()["iteration"], 3000);
    assert_fields(&named(&ran, "progress")[0], json!({ "goal": 3000, "errors": 0 }));
}

#[test]
fn a_check_that_fails_is_followed_by_one_that_passes() {
    for (command, check) in [("ll", "Jacobi"), ("prp", "Gerbicz")] {
        let ran = Folder::new().minim(&format!("{command} 9973 --inject-fault flip@100 --events"));
        let checks = named(&ran, "check");
        let failed: Vec<_> = checks.iter().filter(|event| event["passed"] == false).collect();
        assert!(failed.len() == 1 && failed[0]["check"] == check, "{ran:?}");
        assert_fields(checks.last().unwrap(), json!({ "check": check, "passed": true }));
    }
}

#[test]
fn progress_counts_the_errors_that_a_resumed_test_has_had() {
    let folder = Folder::new();
    folder.ll("9973 --iterations 100").outcome();
    let (path, saved) = folder.files("checkpoints").remove(0);
    let mut saved = saved[..saved.len() - 4].to_vec();
    let key = br#""jacobi":"#;
    let count = saved.windows(key.len()).position(|window| window == key).unwrap() + key.len();
    saved[count] = b'2';
    saved.extend(crc32fast::hash(&saved).to_le_bytes());
    std::fs::write(path, saved).unwrap();
    assert_eq!(named(&folder.ll("9973 --iterations 200 --events"), "progress")[0]["errors"], 2);
}

#[test]
fn events_without_json_are_refused() {
    for command in ["ll 127", "run"] {
        let ran = Folder::with_work("Test=127\n").without_gpu(&format!("{command} --events"));
        ran.assert_refused(2, "add --json");
    }
}

#[test]
fn a_reader_who_has_stopped_reading_holds_up_neither_the_work_nor_its_save() {
    let folder = Folder::new();
    let child = folder.start("9973 --events --log-every 1 --iterations 6000");
    wait_until(|| folder.saved_iteration(9973) == 6000);
    let ran = finish(child);
    assert_eq!(ran.objects().iter().filter(|it| it["event"] == "residue").count(), 6000);
    assert_eq!(ran.outcome()["res64"], gmp_res64(9973, 6000));
}
