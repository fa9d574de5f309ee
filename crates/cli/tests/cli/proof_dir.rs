//! `--proof-dir`: a test's residues on another disk, which may be shared, moved or missing.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::prp_proofs::{RESIDUES, assert_one_result_with_its_proof, nearly_done};
use crate::support::*;

const HALF: &str = "prp 9973 --proof-power 3 --iterations 5000";

/// A test of M9973 with four of its seven residues under `disk`.
fn half_done() -> Folder {
    let folder = Folder::new();
    folder.minim(&format!("{HALF} --proof-dir disk")).outcome();
    assert_eq!((folder.files("disk").len(), folder.files(RESIDUES).len()), (4, 0));
    folder
}

fn entries(folder: &Folder, name: &str) -> Vec<PathBuf> {
    fs::read_dir(folder.path(name)).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn unmount(folder: &Folder) {
    fs::rename(folder.path("disk"), folder.path("away")).unwrap();
    fs::create_dir(folder.path("disk")).unwrap();
}

fn mount(folder: &Folder) {
    fs::remove_dir(folder.path("disk")).unwrap();
    fs::rename(folder.path("away"), folder.path("disk")).unwrap();
}

#[test]
fn a_test_remembers_where_its_residues_are_whatever_the_setting_becomes() {
    for (folder, flags) in [
        (half_done(), ""),
        (half_done(), "--proof-dir other"),
        (nearly_done(), "--proof-dir other"),
    ] {
        folder.minim(&format!("prp 9973 {flags}")).outcome();
        assert_one_result_with_its_proof(&folder);
        assert!(!folder.path("other").exists() && folder.files("disk").is_empty());
    }
}

#[test]
fn two_work_folders_share_one_by_their_settings_and_a_prime_leaves_nothing_there() {
    let folder = Folder::new();
    for name in ["a", "b"] {
        folder.write(&format!("{name}/minim.toml"), "proof-dir = '../disk'\nproof-power = 3\n");
        folder.write(&format!("{name}/worktodo.txt"), "PRP=1,2,9973,-1\nPRP=1,2,2203,-1\n");
        folder.minim(&format!("{HALF} --dir {name}")).outcome();
    }
    for (name, left) in [("a", 1), ("b", 0)] {
        assert_eq!(folder.run(&format!("--dir {name}")).tally(), (0, [2, 0, 0]));
        assert!(folder.read(&format!("{name}/results.json.txt")).contains(PROOF_9973_MD5));
        assert!(folder.path(&format!("{name}/proof/2203-3.proof")).exists());
        assert_eq!(entries(&folder, "disk").len(), left);
    }
}

#[test]
fn a_copy_of_a_work_folder_leaves_the_originals_residues_alone() {
    let folder = half_done();
    let (saved, residues) = (folder.files("checkpoints"), folder.files("disk"));
    for (copy, arguments) in [("a", "clean 9973"), ("b", "prp 9973")] {
        for (path, bytes) in &saved {
            let name = path.strip_prefix(folder.path("")).unwrap().display();
            folder.write(&format!("{copy}/{name}"), bytes);
        }
        folder.minim(&format!("{arguments} --dir {copy}")).outcome();
        assert_eq!(folder.files("disk"), residues);
    }
    assert!(folder.read("b/results.json.txt").contains(PROOF_9973_MD5));
    // One that has only been moved still owns them.
    fs::create_dir(folder.path("c")).unwrap();
    fs::rename(folder.path("checkpoints"), folder.path("c/checkpoints")).unwrap();
    assert_eq!(folder.minim("prp 9973 --dir c").outcome()["proof"]["md5"], PROOF_9973_MD5);
    assert!(entries(&folder, "disk").is_empty());
}

#[test]
fn a_test_whose_disk_is_unmounted_stops_and_keeps_its_proof() {
    let folder = half_done();
    unmount(&folder);
    let before = folder.files("checkpoints");
    for arguments in ["prp 9973", "prp 9973 --proof-dir disk", "clean 9973"] {
        folder.minim(arguments).assert_refused(3, "cannot reach the proof's residues in");
    }
    assert_eq!(folder.files("checkpoints"), before);
    mount(&folder);
    folder.minim("prp 9973").outcome();
    assert_one_result_with_its_proof(&folder);
}

#[test]
fn a_disk_that_goes_during_a_test_ends_it_with_nothing_written_in_its_place() {
    let folder = Folder::new();
    let child = folder.start_minim("prp 756839 --proof-power 10 --proof-dir disk");
    wait_until(|| folder.files("disk").len() > 1);
    unmount(&folder);
    finish(child).assert_refused(3, "Mount their disk");
    mount(&folder);
    let ran = folder.minim("prp 756839 --iterations 3000");
    ran.assert_said("the proof of power 10 will take");
    assert!(ran.status == Some(0) && !ran.stderr.contains("warning"), "{ran:?}");
}

#[test]
fn residues_that_were_moved_are_found_by_the_setting_and_remembered() {
    let folder = half_done();
    unmount(&folder);
    folder.minim("prp 9973 --iterations 6000 --proof-dir away").outcome();
    folder.minim("prp 9973").outcome();
    assert_one_result_with_its_proof(&folder);
    assert!(entries(&folder, "away").is_empty());
}

#[test]
fn only_the_users_word_gives_up_residues_that_are_out_of_reach() {
    let folder = half_done();
    folder.write("checkpoints/prp-9973/proof-dir", "damaged");
    folder.minim("prp 9973").assert_refused(3, "proof-dir is damaged");
    // This one names a folder that no machine has.
    folder.write("checkpoints/prp-9973/proof-dir", sample("proof-dir-1"));
    folder.minim("prp 9973").assert_refused(3, "/no such disk/prp-9973-0123456789abcdef");
    let outcome = folder.minim("prp 9973 --proof-power 0").outcome();
    assert_fields(&outcome, json!({ "resumed_from": 5000, "proof": null }));
}

#[test]
fn fresh_keeps_them_with_the_old_state_and_they_count_until_that_is_cleaned() {
    let folder = half_done();
    let old = folder.files("disk");
    let bytes = old.iter().chain(&folder.files("checkpoints")).map(|it| it.1.len()).sum::<usize>();
    folder.write("worktodo.txt", "PRP=1,2,9973,-1\n");
    assert_eq!(folder.status()["jobs"][0]["disk_bytes"], bytes);
    folder.minim("prp 9973 --fresh --proof-power 3 --proof-dir disk").outcome();
    assert_eq!(folder.files("disk"), old);
    assert_eq!(folder.minim("clean 9973").outcome()["removed"][0]["disk_bytes"], bytes);
    assert!(entries(&folder, "disk").is_empty());
    assert_one_result_with_its_proof(&folder);
}

#[test]
fn free_space_is_judged_on_the_disk_of_the_residues() {
    let folder = Folder::new();
    // That disk is full once another test has reserved it, and the work folder's is not affected.
    let disk = tempfile::tempdir_in("/dev/shm").unwrap();
    let elsewhere = format!("--proof-dir {}", disk.path().display());
    folder.minim(&format!("{HALF} {elsewhere}")).outcome();
    folder.write("worktodo.txt", "PRP=1,2,9973,-1\n");
    let plan = json!({ "power": 3, "bytes": 1_u64 << 60 }).to_string();
    let path = folder.path("checkpoints/prp-9973/proof-plan");
    minim_store::Format::new("proof-plan", 1).write(&path, &[plan.as_bytes()]).unwrap();
    let refused = folder.minim(&format!("prp 2203 --proof-power 3 {elsewhere}"));
    refused.assert_refused(3, "cannot fit a proof in /dev/shm");
    let here = folder.minim("prp 2203 --proof-power 3 --proof-dir here");
    assert_eq!(here.outcome()["proof"]["power"], 3);
    assert_eq!(fs::read_dir(disk.path()).unwrap().count(), 1);
}

#[test]
fn a_place_that_cannot_be_a_folder_is_refused() {
    let folder = Folder::new();
    folder.write("disk", "a file");
    folder.minim("prp 9973 --proof-dir disk").assert_refused(3, "cannot create");
    folder.write("minim.toml", "proof-dir = ''\n");
    folder.minim("prp 9973").assert_refused(2, "the name of a folder");
    assert!(folder.results().is_empty());
}
