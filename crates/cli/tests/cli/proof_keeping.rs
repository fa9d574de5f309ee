//! A proof stands for days of work: only proven damage, or the user's word, costs it any power.

use std::fs;

use rustix::io::Errno;
use serde_json::json;

use crate::prp_proofs::{RESIDUES, assert_one_result_with_its_proof, nearly_done};
use crate::support::*;

const MADE: &str = "checkpoints/prp-9973/proof";
const ALWAYS: u32 = 1000;

/// Runs `arguments`, and fails the first `times` that a path with `text` in it is opened.
fn with_refusals(folder: &Folder, arguments: &str, error: Errno, times: u32, text: &str) -> Ran {
    folder.build_library("refusals.cpp", "refusals.so");
    let mut command = folder.command(MINIM, &format!("{arguments} --json --device cpu"));
    let refusal = format!("{} {times} {text}", error.raw_os_error());
    execute(command.env("LD_PRELOAD", "./refusals.so").env("REFUSAL", refusal))
}

fn assert_all_kept(folder: &Folder, before: &[(std::path::PathBuf, Vec<u8>)]) {
    let now = folder.files("checkpoints");
    assert!(before.iter().all(|file| now.contains(file)) && folder.results().is_empty());
}

#[test]
fn an_error_that_passes_costs_nothing() {
    for (error, text) in [
        (Errno::IO, "residues/4987"),
        (Errno::ACCESS, "prp-9973/proof-plan"),
        (Errno::IO, "9900."),
        (Errno::IO, "prp-9973/proof"),
    ] {
        let folder = nearly_done();
        let outcome = with_refusals(&folder, "prp 9973", error, 2, text).outcome();
        assert_eq!(outcome["resumed_from"], 9900, "{text}");
        assert_one_result_with_its_proof(&folder);
    }
}

#[test]
fn a_residue_that_stays_unreadable_ends_the_run_with_all_kept() {
    let folder = nearly_done();
    let before = folder.files(RESIDUES);
    with_refusals(&folder, "prp 9973", Errno::IO, ALWAYS, "residues/4987")
        .assert_refused(3, "4987: Input/output error");
    assert_all_kept(&folder, &before);
    folder.minim("prp 9973").outcome();
    assert_one_result_with_its_proof(&folder);
}

#[test]
fn the_newest_checkpoint_is_never_passed_over_for_being_unreadable() {
    let folder = nearly_done();
    let before = folder.files("checkpoints");
    with_refusals(&folder, "prp 9973", Errno::ACCESS, ALWAYS, "9900.")
        .assert_refused(3, "Permission denied");
    assert_eq!(folder.files("checkpoints"), before);
}

#[test]
fn a_full_disk_is_waited_for_and_never_costs_a_residue() {
    // Files are written under such names: first the residues, and then all else.
    for (text, times) in [("residues/.tmp", 3), ("prp-9973/.tmp", 5), ("residues/.tmp", ALWAYS)] {
        let folder = Folder::new();
        folder.minim("prp 9973 --proof-power 3 --iterations 5000").outcome();
        let before = folder.files(RESIDUES);
        let ran = with_refusals(&folder, "prp 9973", Errno::NOSPC, times, text);
        ran.assert_said(
            "No space left on device (os error 28); free some disk space; trying again",
        );
        if times == ALWAYS {
            ran.assert_refused(3, "residues are kept");
            assert_all_kept(&folder, &before);
            folder.minim("prp 9973").outcome();
        }
        assert_one_result_with_its_proof(&folder);
    }
}

#[test]
fn a_test_under_way_loses_power_only_to_the_flag() {
    let folder = nearly_done();
    let before = folder.files("");
    folder.minim("prp 9973 --proof-disk 1k").assert_refused(2, "power 3, which needs 15.1 kB");
    folder.minim("prp 9973 --proof-disk 9k").assert_refused(2, "--proof-power 2");
    assert_eq!(folder.files(""), before);

    folder.write("worktodo.txt", "PRP=1,2,9973,-1\n");
    assert_eq!(folder.run("--proof-disk 1k").tally(), (2, [0, 0, 1]));

    folder.write("minim.toml", "proof-power = 1\n");
    folder.minim("prp 9973 --iterations 9901").assert_said("power 3 will take");
    fs::remove_file(folder.path("checkpoints/prp-9973/proof-plan")).unwrap();
    folder.minim("prp 9973 --iterations 9902").assert_said("power 3 will take");

    let lowered = folder.minim("prp 9973 --iterations 9903 --proof-disk 9k --proof-power 2");
    lowered.assert_said("deleted 4 residues");
    assert_eq!(folder.minim("prp 9973").outcome()["proof"]["power"], 2);
}

#[test]
fn a_test_that_began_with_less_than_was_asked_resumes_by_the_same_command() {
    for (disk, power) in [("9k", json!(2)), ("1k", json!(null))] {
        let (folder, command) =
            (Folder::new(), format!("prp 9973 --proof-power 6 --proof-disk {disk}"));
        folder.minim(&format!("{command} --iterations 10")).outcome();
        assert_eq!(folder.minim(&command).outcome()["proof"]["power"], power);
    }
}

/// A folder in which the result is out, and its proof has yet to be delivered.
fn undelivered() -> Folder {
    let folder = nearly_done();
    folder.write("proof", "a file in the folder's place");
    folder.minim("prp 9973").assert_refused(3, "will deliver its proof");
    fs::remove_file(folder.path("proof")).unwrap();
    folder
}

fn flip_a_bit(folder: &Folder, name: &str) {
    let mut bytes = fs::read(folder.path(name)).unwrap();
    bytes[700] ^= 1;
    folder.write(name, bytes);
}

#[test]
fn a_proof_that_is_damaged_while_its_result_waits_is_built_again() {
    let folder = nearly_done();
    folder.write("results.json.txt.lck", "");
    let mut child = folder.start_minim("prp 9973");
    await_message(&mut child, "waiting for another");
    flip_a_bit(&folder, MADE);
    fs::remove_file(folder.path("results.json.txt.lck")).unwrap();
    finish(child).assert_said("proof is damaged");
    assert_one_result_with_its_proof(&folder);
}

#[test]
fn a_replay_builds_a_missing_proof_again_and_leaves_a_delivered_one() {
    for is_delivered in [false, true] {
        let folder = undelivered();
        fs::remove_file(folder.path(MADE)).unwrap();
        if is_delivered {
            folder.write("proof/9973-3.proof", sample("9973-3.proof"));
        }
        assert_eq!(folder.minim("prp 9973").stderr.contains("building"), !is_delivered);
        assert_one_result_with_its_proof(&folder);
    }
}

#[test]
fn a_proof_that_cannot_be_built_again_is_named_and_never_delivered() {
    let losses: [fn(&Folder); 2] = [
        |folder| flip_a_bit(folder, &format!("{RESIDUES}/1247")),
        |folder| fs::remove_dir_all(folder.path(RESIDUES)).unwrap(),
    ];
    for lose in losses {
        let folder = undelivered();
        flip_a_bit(&folder, MADE);
        lose(&folder);
        let ran = folder.minim("prp 9973");
        ran.assert_said(&format!("{PROOF_9973_MD5}, is lost."));
        ran.assert_said(RESIDUES);
        assert!(folder.results().len() == 1 && folder.files("proof").is_empty());
    }
}

/// As [`undelivered`], and the journal is damaged.
fn undelivered_with_a_damaged_journal() -> Folder {
    let folder = undelivered();
    folder.write("checkpoints/prp-9973.journal", "damaged");
    folder
}

#[test]
fn a_rerun_at_a_lower_power_delivers_the_proof_that_the_result_names() {
    for arguments in ["--proof-power 2", "--proof-power 0", ""] {
        let folder = undelivered_with_a_damaged_journal();
        fs::remove_file(folder.path(&format!("{RESIDUES}/1247"))).unwrap();
        let outcome = folder.minim(&format!("prp 9973 {arguments}")).outcome();
        assert_eq!(outcome["proof"]["md5"], PROOF_9973_MD5);
        assert_one_result_with_its_proof(&folder);
        assert_eq!(folder.files("proof").len(), 1);
    }
}

#[test]
fn a_rerun_delivers_no_other_proof_in_place_of_a_lost_one() {
    let folder = undelivered_with_a_damaged_journal();
    fs::remove_file(folder.path(MADE)).unwrap();
    folder.minim("prp 9973 --proof-power 2").assert_said(&format!("{PROOF_9973_MD5}, is lost"));
    assert!(folder.results().len() == 1 && folder.files("proof").is_empty());
}

#[test]
fn a_text_file_that_the_disk_fails_to_read_is_no_fault_of_the_input() {
    for name in ["config.txt", "minim.toml", "worktodo.txt"] {
        let folder = Folder::with_work("Test=127\n");
        with_refusals(&folder, "ll", Errno::IO, ALWAYS, name).assert_refused(3, name);
        with_refusals(&folder, "ll", Errno::ACCESS, ALWAYS, name).assert_refused(2, name);
    }
}

/// PRPLL's files at iteration 3000, of a proof of power 3.
fn imported() -> Folder {
    crate::prp_switching::prpll_prp_folder(crate::prp_switching::PRP_HEADER)
}

#[test]
fn imported_residues_are_checked_once_and_at_the_start() {
    let folder = imported();
    folder.minim("prp 9973 --iterations 3001").assert_said("checking 2 imported proof residues");
    assert!(!folder.minim("prp 9973 --iterations 3002").stderr.contains("checking"));
    fs::rename(folder.path("9973"), folder.path("unmounted")).unwrap();
    folder.minim("prp 9973").assert_refused(3, "are all gone");
    fs::rename(folder.path("unmounted"), folder.path("9973")).unwrap();
    assert_eq!(folder.minim("prp 9973").outcome()["proof"]["md5"], PROOF_9973_MD5);

    let folder = imported();
    flip_a_bit(&folder, "9973/proof/1247");
    let ran = folder.minim("prp 9973 --iterations 3001");
    ran.assert_said("1247 is damaged");
    ran.assert_said("falls from 3 to 2");
}
