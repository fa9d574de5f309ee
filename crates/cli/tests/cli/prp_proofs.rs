//! Proofs: their bytes, their disk, what befalls their residues, and `minim verify`.

use std::fs;
use std::io::Write;

use rustix::fs::{CWD, Mode, mkfifoat};
use serde_json::json;

use crate::support::*;

pub const RESIDUES: &str = "checkpoints/prp-9973/residues";

/// A test of M9973 that has all its residues, and has yet to finish.
pub fn nearly_done() -> Folder {
    let folder = Folder::new();
    folder.minim("prp 9973 --proof-power 3 --iterations 9900").outcome();
    folder
}

pub fn assert_one_result_with_its_proof(folder: &Folder) {
    let proof = json!({ "version": 2, "power": 3, "hashsize": 64, "md5": PROOF_9973_MD5 });
    assert_eq!(folder.result_fields(&["res64", "proof"]), json!([["36ea61ae9ebcde07", proof]]));
    assert_eq!(folder.minim("verify proof/9973-3.proof").outcome()["md5"], PROOF_9973_MD5);
    assert!(folder.files("checkpoints").is_empty());
}

#[test]
fn a_proof_has_the_published_hash() {
    let folder = Folder::new();
    let ran = folder.minim("prp 86249 --proof-power 4");
    ran.assert_said("the proof of power 4 will take 218.2 kB of disk");
    assert_eq!(ran.outcome()["proof"]["md5"], "277e80b2efadcc77f7f2575bc1e1a239");
    assert_eq!(fs::metadata(folder.path("proof/86249-4.proof")).unwrap().len(), 53_964);
    let verdict = folder.minim("verify proof/86249-4.proof").outcome();
    let expected = json!({ "exponent": 86_249, "valid": true, "res64": "56050b5b17ab3db5" });
    assert_fields(&verdict, expected);
}

#[test]
fn the_first_formats_are_still_read() {
    let folder = Folder::new();
    folder.write("checkpoints/prp-9973/0000001300.verified", sample("prp-1.checkpoint"));
    folder.write("checkpoints/prp-9973/proof-plan", sample("proof-plan-1"));
    folder.write(&format!("{RESIDUES}/1247"), sample("residue-1"));
    let ran = folder.minim("prp 9973");
    assert!(ran.outcome()["resumed_from"] == 1300 && !ran.stderr.contains("warning"), "{ran:?}");
    assert_one_result_with_its_proof(&folder);
}

#[test]
fn a_missing_or_damaged_residue_lowers_the_power_and_never_costs_the_result() {
    for (point, power) in [(8728, json!(2)), (2494, json!(1)), (4987, json!(null))] {
        for damage in [None, Some("damaged")] {
            let (folder, name) = (nearly_done(), format!("{RESIDUES}/{point}"));
            damage.map_or_else(
                || fs::remove_file(folder.path(&name)).unwrap(),
                |text| folder.write(&name, text),
            );
            let ran = folder.minim("prp 9973");
            ran.assert_said(damage.unwrap_or("missing"));
            let result = &folder.results()[0];
            assert_eq!(
                json!([result["res64"], result["proof"]["power"]]),
                json!(["36ea61ae9ebcde07", power])
            );
            if !power.is_null() {
                let verdict = folder.minim(&format!("verify proof/9973-{power}.proof")).outcome();
                assert_eq!(verdict["valid"], true);
            }
        }
    }
}

#[test]
fn the_tests_of_a_folder_share_its_allowance_of_disk() {
    let folder = Folder::new();
    folder.write("minim.toml", "proof-disk = \"40 kB\"\nproof-power = 6\n");
    folder.write("worktodo.txt", "PRP=1,2,9973,-1\nPRP=1,2,9967,-1\n");
    // A residue takes under 1.4 kB. Power 4 needs 20 of them, and power 2 needs 6.
    for (p, power) in [(9973, 4), (9967, 2)] {
        let said = folder.minim(&format!("prp {p} --iterations 9900")).stderr;
        assert!(said.contains("proof-disk leaves"), "{said}");
        assert!(said.contains(&format!("power {power} will take")), "{said}");
    }
    assert_eq!(folder.minim("prp 9973 --iterations 9900").outcome()["resumed_from"], 9900);
    assert_eq!(folder.files(RESIDUES).len(), 15);
    folder.minim("prp 9973 --iterations 9901 --proof-disk 25k --proof-power 3").outcome();
    assert_eq!(folder.files(RESIDUES).len(), 7);
    assert_eq!(folder.minim("prp 9973").outcome()["proof"]["md5"], PROOF_9973_MD5);
    for size in ["lots", "50"] {
        folder.minim(&format!("prp 9973 --proof-disk {size}")).assert_refused(2, "not a size");
    }
    folder.minim("prp 9973 --proof-power 13").assert_refused(2, "12");
}

#[test]
fn a_stop_or_a_kill_while_building_or_reporting_a_proof_loses_nothing() {
    let folder = nearly_done();
    // A pipe in a residue's place holds the building up, halfway.
    let (residue, aside) = (folder.path(&format!("{RESIDUES}/3741")), folder.path("aside"));
    fs::rename(&residue, &aside).unwrap();
    mkfifoat(CWD, &residue, Mode::RUSR | Mode::WUSR).unwrap();
    let mut child = folder.start_minim("prp 9973");
    let pipe = fs::File::options().write(true).open(&residue).unwrap();
    child.kill().unwrap();
    assert!(finish(child).stderr.contains("building the proof of power 3"));
    drop(pipe);

    let child = folder.start_minim("prp 9973");
    let mut pipe = fs::File::options().write(true).open(&residue).unwrap();
    signal(&child, rustix::process::Signal::TERM);
    pipe.write_all(&fs::read(&aside).unwrap()).unwrap();
    drop(pipe);
    assert_fields(&finish(child).outcome(), json!({ "status": "partial", "iteration": 9973 }));
    fs::rename(&aside, &residue).unwrap();

    folder.write("results.json.txt.lck", "");
    let mut child = folder.start_minim("prp 9973");
    assert!(
        await_message(&mut child, "waiting for another").contains("resuming from iteration 9973")
    );
    child.kill().unwrap();
    finish(child);
    assert!(folder.results().is_empty() && !folder.path("proof").exists());
    fs::remove_file(folder.path("results.json.txt.lck")).unwrap();

    folder.write("proof", "a file in the folder's place");
    folder.minim("prp 9973").assert_refused(3, "will deliver its proof");
    fs::remove_file(folder.path("proof")).unwrap();
    assert_eq!(folder.minim("prp 9973").outcome()["proof"]["power"], 3);
    assert_one_result_with_its_proof(&folder);
}

#[test]
fn kills_at_random_moments_leave_one_result_with_its_proof() {
    for _ in 0..5 {
        let folder = nearly_done();
        folder.write("worktodo.txt", "PRP=1,2,9973,-1\n");
        for patience in (1..).map(|round| fastrand::u64(..10 * round)) {
            let mut child = folder.start_minim("prp");
            std::thread::sleep(std::time::Duration::from_millis(patience));
            child.kill().unwrap();
            if finish(child).status == Some(0) {
                break;
            }
            assert!(folder.files("proof").is_empty() || folder.results().len() == 1);
        }
        // A kill can leave a lock, or a journal that was never whole.
        let files = folder.files("checkpoints").into_iter();
        let left = files.filter(|(path, _)| path.parent().unwrap().ends_with("checkpoints"));
        left.filter(|(path, _)| path.extension().unwrap() != "journal")
            .for_each(|(path, _)| fs::remove_file(path).unwrap());
        assert_one_result_with_its_proof(&folder);
    }
}

#[test]
fn a_proof_that_is_altered_cut_short_or_absurd_is_refused() {
    let folder = nearly_done();
    folder.minim("prp 9973").outcome();
    let whole = fs::read(folder.path("proof/9973-3.proof")).unwrap();
    let (header, body) = whole.split_at(whole.len() - 4 * 1247);
    let verify = |bytes: &[u8]| {
        folder.write("other.proof", bytes);
        folder.minim("verify other.proof")
    };
    for residue in 0..4 {
        let mut altered = whole.clone();
        altered[header.len() + residue * 1247 + 600] ^= 4;
        let ran = verify(&altered);
        assert!(ran.status == Some(1) && ran.stdout.contains("\"valid\":false"), "{ran:?}");
    }

    verify(&whole[..whole.len() - 1]).assert_refused(1, "cut short");
    verify(&whole[..25]).assert_refused(1, "cut short");
    verify(&[&whole[..], b"\n"].concat()).assert_refused(1, "too long");
    verify(&[header, &[0; 4 * 1247]].concat()).assert_refused(1, "is 0");
    verify(&[&whole[..whole.len() - 1], &[whole[whole.len() - 1] | 0x80]].concat())
        .assert_refused(1, "not below");
    for (old, new, status, cause) in [
        ("POWER=3", "POWER=4000000000", 1, "not from 1 to 15"),
        ("M9973", "M999999937", 1, "cut short"),
        ("M9973", "M99999999999", 1, "past the limit"),
        ("M9973", "M9973/7", 1, "7 does not divide"),
        ("POWER=3", "POWER=3x2", 2, "partial proofs"),
        ("NUMBER", "BASE=5\nNUMBER", 2, "base"),
        ("PRP PROOF", "Dear diary", 2, "PRP PROOF"),
    ] {
        let header = str::from_utf8(header).unwrap().replace(old, new);
        verify(&[header.as_bytes(), body].concat()).assert_refused(status, cause);
    }
    folder.minim("verify nowhere.proof").assert_refused(2, "nowhere.proof");
}

#[test]
fn the_benchmark_times_prp_and_a_proof() {
    let outcome = Folder::new().minim("bench 9973 --prp --proof 4 --duration 20ms").outcome();
    assert_eq!(
        json!([outcome["rows"][0]["test"], outcome["rows"][1]["test"]]),
        json!(["LL", "PRP"])
    );
    for figure in ["building_seconds", "verifying_seconds", "peak_host_bytes"] {
        assert!(outcome["proofs"][0][figure].as_f64().unwrap() > 0.0, "{outcome}");
    }
}
