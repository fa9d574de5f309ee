//! Machines that lack a home folder or NVIDIA's libraries, and folders with awkward names.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;

use crate::support::*;

const WORK: &str = "Test=127\nPRP=1,2,881,-1\nFactor=67,1,30\n";

fn run(command: &mut Command) -> Ran {
    finish(command.spawn().unwrap())
}

#[test]
fn a_missing_home_or_cache_folder_changes_no_result() {
    for home in [None, Some(""), Some("/proc/nowhere"), Some("/dev/null")] {
        let folder = Folder::new();
        folder.write("worktodo.txt", WORK);
        let minim = |arguments| {
            let mut command = folder.command(MINIM, arguments);
            command.env_clear().env("OCL_ICD_VENDORS", "none.icd").env("CUDA_VISIBLE_DEVICES", "");
            for name in ["HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"] {
                command.envs(home.map(|home| (name, home)));
            }
            run(command.arg("--json"))
        };
        assert_eq!(minim("doctor").outcome()["default_device"], "cpu");
        assert_eq!(minim("ll 521").outcome()["status"], "prime");
        assert_eq!(minim("run").tally(), (0, [3, 0, 0]), "{home:?}");
    }
}

#[test]
fn folders_and_files_may_have_spaces_and_accents() {
    let folder = Folder::new();
    let minim = |arguments: &str, paths: &[&str]| {
        run(folder.command(MINIM, &format!("-d cpu --json {arguments}")).args(paths))
    };
    let (place, work) = ("mes données 数", "mes données 数/à faire.txt");
    folder.write(work, WORK);
    folder.write("mes données 数/minim.toml", "results = 'mes résultats.txt'");
    assert_eq!(minim("status", &[work]).outcome()["jobs"].as_array().unwrap().len(), 3);
    assert_eq!(minim("tf", &[work]).tally(), (0, [1, 0, 0]));
    assert_eq!(minim("run --proof-power 2", &[work]).tally(), (0, [2, 0, 0]));
    assert_eq!(minim("ll 521 --dir", &[place]).outcome()["status"], "prime");
    assert_eq!(minim("verify", &["mes données 数/proof/881-2.proof"]).outcome()["valid"], true);
    assert_eq!(
        folder.sorted_results("mes données 数/mes résultats.txt", &["exponent"]),
        json!([[127], [521], [67], [881]])
    );
}

#[test]
fn a_folder_whose_name_is_latin_1_works() {
    let folder = Folder::new();
    let place = folder.path("").join(OsStr::from_bytes(b"donn\xe9es"));
    let work = place.join("worktodo.txt");
    fs::create_dir(&place).unwrap();
    for (command, finished) in [("ll", 1), ("prp", 1), ("tf", 1), ("run", 3)] {
        let minim = |flags| folder.command(MINIM, &format!("{command} -d cpu --json {flags}"));
        fs::write(&work, WORK).unwrap();
        assert_eq!(run(minim("").current_dir(&place)).tally(), (0, [finished, 0, 0]));
        fs::write(&work, WORK).unwrap();
        assert_eq!(run(minim("--dir").arg(&place)).tally(), (0, [finished, 0, 0]));
        fs::write(&work, WORK).unwrap();
        assert_eq!(run(minim("").arg(&work)).tally(), (0, [finished, 0, 0]));
    }
}

/// Stands in for pip: it installs a library into `--target`, where NVIDIA's wheels put theirs.
const PYTHON: &str = r#"#!/bin/sh
while [ "$1" != --target ]; do shift; done
mkdir -p "$2/nvidia/cu13/lib"
case "$*" in *nvidia-cuda-nvrtc*) cp nvrtc "$2/nvidia/cu13/lib/libnvrtc.so.13" ;; esac
case "$*" in *nvidia-cufft*) cp cufft "$2/nvidia/cu13/lib/libcufft.so.12" ;; esac
"#;

#[test]
fn a_missing_library_is_named_with_the_command_that_installs_it_where_minim_looks() {
    let folder = Folder::new();
    folder.build_library("copies.cpp", "libcuda.so");
    folder.build_library("versions.cpp -Wl,-soname,libnvrtc.so.13", "nvrtc");
    folder.build_library("versions.cpp -Wl,-soname,libcufft.so.12", "cufft");
    folder.write("python3", PYTHON);
    fs::set_permissions(folder.path("python3"), fs::Permissions::from_mode(0o755)).unwrap();
    let with_data_in = |data: &str, mut command: Command| {
        command.env("LD_LIBRARY_PATH", folder.path("")).env("XDG_DATA_HOME", folder.path(data));
        run(command.env("PATH", format!("{}:/usr/bin:/bin", folder.path("").display())))
    };
    let doctor = |data, flags: &str| {
        with_data_in(data, folder.command(MINIM, &format!("doctor --json {flags}"))).outcome()
    };

    let before = doctor("my data", "");
    if before["libraries"].as_array().unwrap().iter().any(|each| each["version"].is_string()) {
        return eprintln!("skipped: this system has a CUDA toolkit");
    }
    let problem = before["problems"][0].as_str().unwrap();
    for arguments in ["ll 1257787", "prp 1257787 --engine cufft", "tf 67 1 30"] {
        let ran = with_data_in("my data", folder.command(MINIM, arguments));
        ran.assert_refused(3, problem.split_once(" is missing").unwrap().1);
    }

    let mut shell = folder.command("sh", "-c");
    shell.arg(problem.split_once("or: ").unwrap().1);
    assert_eq!(with_data_in("my data", shell).status, Some(0));
    for after in [doctor("my data", ""), doctor("other data", "--install")] {
        let versions = [0, 1].map(|index| &after["libraries"][index]["version"]);
        assert_eq!(json!([versions, after["problems"]]), json!([["13.0", "12.0"], []]));
    }
}
