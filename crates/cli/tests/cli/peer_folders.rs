//! Taking over a folder in which another program has saved work.

use rustix::fs::{CWD, Mode, mkfifoat};
use serde_json::json;

use crate::prp_switching::{PRP_HEADER, prpll_prp_folder};
use crate::support::*;

/// A copy of a folder that is modelled on a user's report.
fn case(name: &str) -> Folder {
    Folder::new().with_peer_files(&format!("../cases/{name}"))
}

#[test]
#[ignore = "needs MINIM_SAMPLES"]
fn samples_of_gpuowl_7_end_with_a_valid_proof() {
    for name in ["gpuowl7-residues", "gpuowl7-tmpdir"] {
        let folder = case(name);
        let ran = folder.run("");
        assert_eq!(ran.tally(), (0, [1, 0, 0]));
        assert_fields(
            &ran.objects()[0],
            json!({ "resumed_from": 3200, "res64": "e276c52c93309180" }),
        );
        assert_eq!(folder.sorted_results("results.txt", &["aid"]), json!([[ID]]));
        assert_eq!(folder.minim("verify proof/4441-2.proof").outcome()["valid"], true);
    }
}

#[test]
#[ignore = "needs MINIM_SAMPLES"]
fn samples_of_gpuowl_6_resume_unless_their_hash_fails() {
    let folder = case("gpuowl6-checkpoint");
    let expected = json!({ "resumed_from": 3200, "res64": "9f1f41f723bd1d5f" });
    assert_fields(&folder.ll("4441").outcome(), expected);

    let (_, mut bytes) = folder.files("4441").remove(0);
    bytes["OWL LL 1 4441 3".len()] = b'1';
    folder.write("4441/4441.ll.owl", bytes);
    let ran = folder.ll("4441");
    assert_fields(&ran.outcome(), json!({ "resumed_from": 0, "res64": "9f1f41f723bd1d5f" }));
    ran.assert_said("4441.ll.owl is used, because its checksum does not match");
}

#[test]
#[ignore = "needs MINIM_SAMPLES"]
fn samples_of_mfakto_resume_with_their_factor() {
    let folder = case("mfakto-folder");
    folder.write("mfakto.ini", "V5UserID=ann\nStages=0\n");
    // 4400 of 4620 classes are done.
    assert!(folder.status()["jobs"][0]["progress"].as_f64().unwrap() > 0.94);
    let ran = folder.tf("");
    ran.assert_said("importing the checkpoint ./M66362159.ckp");
    assert_eq!(
        folder.result_fields(&["factors", "user"]),
        json!([[["124246422648815633"], "ann"]])
    );
}

#[test]
#[ignore = "needs MINIM_SAMPLES"]
fn samples_of_a_foreign_line_and_of_prplls_progress_are_understood() {
    assert_eq!(case("foreign-line").run("").tally(), (0, [1, 0, 0]));

    let folder = Folder::with_work("PRP=1,2,1500007,-1\n").with_peer_files("prpll-mid-proof");
    assert!(folder.without_gpu("status").stdout.contains("81.40%"));
}

#[test]
fn saved_work_and_work_files_that_are_not_used_are_named_before_any_work() {
    let folder = Folder::with_work("Test=521\nTest=607\nFactor=67,1,30\n");
    let of_jobs =
        ["p0000607", "q607", "c607s1", "607/607.p1", "607/607-1.prp", "M67_30-31_4620.ckp"];
    let others = ["c9973", "p8W85161.bu", "ll-4441/4441-000001000.ll", "worktodo.ini"];
    let no_state = ["p607.stat", "M67.ckp.imported", "c100"];
    of_jobs.iter().chain(&others).chain(&no_state).for_each(|name| folder.write(name, "theirs"));

    let ran = folder.run("");
    assert_eq!(ran.tally(), (0, [3, 0, 0]));
    let first_work = ["testing M", "factoring M"].map(|words| ran.stderr.find(words).unwrap());
    let before = &ran.stderr[..first_work[0].min(first_work[1])];
    assert!(of_jobs.iter().chain(&others).all(|name| before.contains(name)), "{ran:?}");
    assert!(!no_state.iter().any(|name| ran.stderr.contains(name)), "{ran:?}");

    let ran = folder.ll("607");
    ran.assert_said("p0000607, ./q607 is used");
    assert!(!ran.stderr.contains("c9973"), "{ran:?}");
}

#[test]
fn autoprimenet_finds_progress_in_gpuowls_log() {
    let folder = Folder::with_work("PRP=1,2,100003,-1\n");
    folder.write("gpuowl.log", "");
    folder.minim("prp --iterations 1000").outcome();
    let log = folder.read("gpuowl.log");
    assert!(log.contains("100003 OK 1000, ") && log.ends_with(" us/it\n"), "{log}");
}

#[test]
#[ignore = "needs MINIM_SAMPLES"]
fn samples_of_gpuowl_6_give_a_double_check_no_start() {
    let folder = case("gpuowl6-checkpoint");
    folder.write(
        "worktodo.txt",
        format!("Test={ID},4441\nDoubleCheck={},4441\n", ID.replace('0', "7")),
    );
    let ran = folder.ll("");
    ran.assert_said("this test must be independent");
    for (outcome, resumed_from) in ran.objects().iter().zip([3200, 0]) {
        assert_fields(
            outcome,
            json!({ "resumed_from": resumed_from, "res64": "9f1f41f723bd1d5f" }),
        );
    }
}

#[test]
fn a_peers_checkpoint_serves_one_assignment_whichever_file_has_its_result() {
    let folder = prpll_prp_folder(PRP_HEADER);
    // The peer's own result of an earlier test says nothing of this checkpoint.
    let theirs = json!({ "exponent": 9973, "worktype": "PRP-3", "program": { "name": "PRPLL" } });
    folder.write("results-0.txt", format!("{theirs}\n"));
    for (worker, id, resumed_from) in [(0, ID, 3000), (0, ID, 3000), (1, &ID.replace('0', "7"), 0)]
    {
        folder.write(&format!("worktodo-{worker}.txt"), format!("PRP={id},1,2,9973,-1\n"));
        assert_eq!(folder.minim("prp").objects()[0]["resumed_from"], resumed_from);
    }
}

#[test]
fn a_line_in_an_add_file_counts_for_a_peers_saved_work() {
    let folder = prpll_prp_folder(PRP_HEADER);
    folder.write("worktodo.add", "PRP=1,2,9973,-1\n");
    let ran = folder.minim("prp");
    assert!(ran.tally() == (0, [1, 0, 0]) && !ran.stderr.contains("no line"), "{ran:?}");
}

#[test]
fn a_pipe_in_place_of_a_file_of_settings_is_refused() {
    for name in ["config.txt", "minim.toml", "mfaktc.ini"] {
        let folder = Folder::new();
        mkfifoat(CWD, folder.path(name), Mode::RWXU).unwrap();
        folder.ll("127").assert_refused(2, &format!("{name}: it is a pipe"));
    }
}
