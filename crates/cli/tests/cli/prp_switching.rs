//! Coming from CUDALucas or PRPLL, with their checkpoints, settings and flags.

use std::fs;
use std::os::unix::fs::symlink;

use minim_mersenne::{Exponent, Residue};
use serde_json::json;

use crate::support::*;

#[test]
#[ignore = "needs MINIM_SAMPLES"]
fn samples_of_the_peers_checkpoints_resume_to_their_residues_and_stay_as_they_are() {
    for (sample, test, start, end, res64) in [
        ("cudalucas", "ll", 186_748, 187_000, "5bd467a84fe5749d"),
        ("prpll-ll", "ll", 20_000, 21_000, "c59a6b038bd975a5"),
        ("prpll-prp", "prp", 20_000, 21_000, "8c8d2e6bf62bfc63"),
    ] {
        let folder = Folder::new().with_peer_files(sample);
        let theirs = folder.files("");
        let outcome = folder.minim(&format!("{test} 1257787 --iterations {end}")).outcome();
        assert_fields(&outcome, json!({ "resumed_from": start, "res64": res64, "errors": 0 }));
        let now = folder.files("");
        assert!(theirs.iter().all(|file| now.contains(file)));
    }
}

fn m9973(value: i64) -> Residue {
    Residue::new(Exponent::new(9973).unwrap(), value)
}

fn ll_residue(iteration: u64) -> Residue {
    (0..iteration).fold(m9973(4), |value, _| value.squared().plus(-2))
}

/// As 32-bit words, after their published checksum if one is given.
fn prpll_body(residue: &Residue, published: Option<u32>) -> Vec<u8> {
    let words = [residue.to_le_bytes(), vec![0]].concat();
    [&published.unwrap_or_else(|| crc32fast::hash(&words)).to_le_bytes()[..], &words].concat()
}

/// CUDALucas's checkpoint after 1000 iterations, whose checksum is from Python.
fn cudalucas_checkpoint() -> Vec<u8> {
    let trailer = [9973_u32, 1024, 1001, 5263, 61, 0, 0, 0, 0, 0x3B30_D807].map(u32::to_le_bytes);
    [&ll_residue(1000).shifted(5263).to_le_bytes()[..], &[0], trailer.as_flattened()].concat()
}

fn prpll_ll_checkpoint(residue: &Residue, checksum: Option<u32>) -> Vec<u8> {
    [b"OWL LL 13 N=1*2^9973-1 k=1000 time=1.5\n".to_vec(), prpll_body(residue, checksum)].concat()
}

/// PRPLL's checkpoint after 3000 iterations, with `header`, and the proof residues up to there.
pub fn prpll_prp_folder(header: &str) -> Folder {
    let product = gmp_squarings(9973, 1000).times(&gmp_squarings(9973, 2000)).times(&m9973(3));
    let (folder, body) = (Folder::new(), prpll_body(&product, Some(0xDA8E_0A34)));
    let body = if header.starts_with("OWL PRP 12") { &body[4..] } else { &body };
    folder.write("9973/9973-000003000.prp", [header.as_bytes(), b"\n", body].concat());
    for point in [1247, 2494] {
        folder.write(&format!("9973/proof/{point}"), prpll_body(&gmp_squarings(9973, point), None));
    }
    folder
}

pub const PRP_HEADER: &str =
    "OWL PRP 13 N=1*2^9973-1 k=3000 block=1000 res64=848cf49e7d55bd14 err=2 time=0.5";

#[test]
fn a_prp_test_is_finished_with_the_proof_residues_that_prpll_left() {
    for header in [PRP_HEADER, "OWL PRP 12 9973 3000 1000 848cf49e7d55bd14 2 3666741812"] {
        let folder = prpll_prp_folder(header);
        let theirs = folder.files("9973");
        assert_eq!(
            folder.minim("prp 9973 --proof-power 6 --iterations 3001").outcome()["resumed_from"],
            3000
        );
        let outcome = folder.minim("prp 9973").outcome();
        assert_eq!(
            json!([outcome["resumed_from"], outcome["proof"]["md5"]]),
            json!([3001, PROOF_9973_MD5])
        );
        assert_eq!(
            folder.result_fields(&["errors", "error-code"]),
            json!([[{ "gerbicz": 2 }, "00200000"]])
        );
        assert_eq!(folder.files("9973"), theirs);
    }
    let folder = prpll_prp_folder(PRP_HEADER);
    folder.write("9973/proof/1247", "damaged");
    assert_eq!(folder.minim("prp 9973").outcome()["proof"]["power"], 2);
    assert_eq!(folder.minim("prp 9973 --fresh").outcome()["resumed_from"], 0);
}

#[test]
fn a_mismatched_prp_checkpoint_is_refused_with_its_cause() {
    for (old, new, cause) in [
        ("res64=8", "res64=9", "does not give the res64"),
        ("block=1000", "block=500", "does not give the res64"),
        ("block=1000", "block=0", "no state that a test can reach"),
        ("2^9973", "2^9967", "belongs to M9967"),
        ("PRP 13", "PRP 14", "first line"),
        ("k=3000", "k=2000", "its name says iteration 3000"),
    ] {
        let ran =
            prpll_prp_folder(&PRP_HEADER.replace(old, new)).minim("prp 9973 --iterations 3001");
        assert!(ran.outcome()["resumed_from"] == 0 && ran.stderr.contains(cause), "{ran:?}");
    }
}

#[test]
fn an_ll_checkpoint_is_imported_only_if_it_is_sound() {
    let (whole, right) = (cudalucas_checkpoint(), ll_residue(1000));
    let flipped = [&[whole[0] ^ 1], &whole[1..]].concat();
    let mut flips = (0..).map(|bit| right.with_bit_flipped(bit));
    let wrong = flips.find(|value| value.plus(-2).jacobi() == 1).unwrap();
    let prpll = "ll-9973/9973-000001000.ll";
    for (files, start, said) in [
        (vec![("c9973", whole.clone())], 1000, "importing CUDALucas's"),
        (vec![("c9973", flipped), ("t9973", whole.clone())], 1000, "checksum does not match"),
        (vec![("c9973", whole[1..].to_vec())], 0, "wrong size"),
        (vec![(prpll, prpll_ll_checkpoint(&right, Some(0x28CB_8186)))], 1000, "importing PRPLL's"),
        (vec![(prpll, prpll_ll_checkpoint(&wrong, None))], 0, "fails the Jacobi check"),
        (vec![(prpll, prpll_ll_checkpoint(&m9973(0), None))], 0, "no state that a test can reach"),
    ] {
        let folder = Folder::new();
        fs::create_dir(folder.path("ll-9973")).unwrap();
        files.iter().for_each(|(name, bytes)| folder.write(name, bytes));
        let ran = folder.ll("9973");
        let expected = json!({ "resumed_from": start, "res64": "18157db4bc99e72a" });
        assert_fields(&ran.outcome(), expected);
        ran.assert_said(said);
        assert!(files.iter().all(|(name, bytes)| fs::read(folder.path(name)).unwrap() == *bytes));
    }
}

#[test]
fn gpuowls_residues_count_in_its_tmpdir_and_a_missing_one_stops_the_test() {
    let folder = prpll_prp_folder("OWL PRP 10 9973 3000 1000 848cf49e7d55bd14 0");
    let checkpoint = fs::read(folder.path("9973/9973-000003000.prp")).unwrap();
    let (header, body) = checkpoint.split_at(45);
    fs::remove_dir_all(folder.path("9973")).unwrap();
    folder.write("9973/9973.owl", [header, &body[4..]].concat());
    folder.write("config.txt", "-tmpdir \"big disk\" -proof 3\n");
    folder.minim("prp 9973").assert_refused(3, "-tmpDir ./big disk");

    for point in [1247, 2494] {
        let mut bytes = prpll_body(&gmp_squarings(9973, point), None);
        bytes.rotate_left(4);
        folder.write(&format!("big disk/9973/proof/{point}"), bytes);
    }
    let outcome = folder.minim("prp 9973").outcome();
    assert_eq!(
        json!([outcome["resumed_from"], outcome["proof"]["md5"]]),
        json!([3000, PROOF_9973_MD5])
    );
}

#[test]
fn a_peers_file_that_cannot_be_read_stops_the_job_rather_than_restart_it() {
    for (name, job) in [
        ("c9973", "ll 9973"),
        ("ll-9973/9973-000001000.ll", "ll 9973"),
        ("9973/9973-000003000.prp", "prp 9973"),
        ("9973", "prp 9973"),
        ("M67_1-30_4620.ckp", "tf 67 1 30"),
        ("M67.ckp", "tf 67 1 30"),
    ] {
        // A link to itself fails even for root.
        let folder = Folder::new();
        fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
        symlink(folder.path(name), folder.path(name)).unwrap();
        folder.minim(job).assert_refused(3, name);
        assert!(folder.results().is_empty());
    }
}

#[test]
fn status_and_a_dry_run_count_the_peers_progress() {
    let folder = prpll_prp_folder(PRP_HEADER);
    folder.write("worktodo.txt", "PRP=1,2,9973,-1\nTest=9973\n");
    let ll = prpll_ll_checkpoint(&ll_residue(1000), None);
    for (name, bytes) in [("c9973", cudalucas_checkpoint()), ("ll-9973/9973-000001000.ll", ll)] {
        folder.write(name, bytes);
        let jobs = &folder.status()["jobs"];
        for (job, part) in [(0, 3000.0 / 9973.0), (1, 1000.0 / 9971.0)] {
            assert!((jobs[job]["progress"].as_f64().unwrap() - part).abs() < 1e-9, "{jobs}");
        }
        fs::remove_file(folder.path(name)).unwrap();
    }
    folder.write("worktodo.txt", "PRP=1,2,9973,-1\n");
    let end =
        || folder.run("--dry-run").outcome()["placements"][0]["finish_seconds"].as_f64().unwrap();
    let begun = end();
    fs::remove_dir_all(folder.path("9973")).unwrap();
    assert!((begun / end() - 6973.0 / 9973.0).abs() < 0.01);
}

#[test]
fn autoprimenet_sees_an_imported_cudalucas_test_go_on() {
    let folder = Folder::with_work("Test=9973\n");
    folder.write("prime.ini", "[PrimeNet]\ngpuowl = False\ncudalucas = True\n");
    folder.write("c9973", cudalucas_checkpoint());
    folder.ll("--iterations 2000").outcome();
    // It reads the exponent, the next iteration and a word that must be 0, after 312 of residue.
    let progress = fs::read(folder.path("c9973")).unwrap();
    let word = |index: usize| u32::from_le_bytes(progress.as_chunks().0[312 + index]);
    assert_eq!([word(0), word(2), word(8)], [9973, 2001, 0]);

    fs::remove_dir_all(folder.path("checkpoints")).unwrap();
    let ran = folder.ll("");
    assert_fields(&ran.objects()[0], json!({ "resumed_from": 1000, "res64": "18157db4bc99e72a" }));
    assert!(!ran.stderr.contains("nothing in") && !folder.path("c9973").exists(), "{ran:?}");
    assert_eq!(fs::read(folder.path("c9973.imported")).unwrap(), cudalucas_checkpoint());
    assert_eq!(folder.sorted_results("results.txt", &["exponent"]), json!([[9973]]));
}

#[test]
fn cudalucas_ini_names_the_user_and_the_files() {
    let folder = Folder::new();
    let ini = "\u{feff}# mine\r\nWorkFile=todo.txt\r\nResultsFile=done.txt\r\nV5UserID=Zoë\r\nComputerID=attic\r\nDeviceNumber=one\r\n";
    folder.write("CUDALucas.ini", ini);
    folder.write("todo.txt", "Test=127\n");
    let ran = folder.ll("-polite 0 -f 8");
    assert!(ran.tally() == (0, [1, 0, 0]), "{ran:?}");
    ran.assert_said("line 6: DeviceNumber");
    assert!(folder.read("done.txt").contains(r#""user":"Zoë","computer":"attic""#));
}

#[test]
fn config_txt_yields_to_flags_which_may_be_prplls() {
    let folder = Folder::new();
    folder.write(
        "config.txt",
        "# -user nobody\n-user alice -use NO_ASM -cpu box\n-proof 2\n-device 77\n",
    );
    folder.minim("-prp 2203").outcome();
    folder.minim("-user bob -proof 1 -prp 2207").outcome();
    assert_eq!(
        folder.result_fields(&["user", "computer"]),
        json!([["alice", "box"], ["bob", "box"]])
    );
    for proof in ["2203-2", "2207-1"] {
        assert_eq!(folder.minim(&format!("-verify proof/{proof}.proof")).outcome()["valid"], true);
    }
    // Without a flag for the device, the file's counts, and no machine has that one.
    execute(&mut folder.command(MINIM, "prp 127")).assert_refused(3, "GPU");
}
