//! OpenCL, on PoCL's CPU: as it is, and disguised as other devices.

use std::process::Command;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

/// A search that holds Cole's factor of 1903, 193707721.
const COLE: &str = "tf 67 1 30";

/// `minim --json` with `arguments`, where PoCL is the only platform and CUDA shows nothing.
fn on_pocl(folder: &Folder, arguments: &str) -> Command {
    let mut command = folder.command(MINIM, &format!("{arguments} --json"));
    command.env("OCL_ICD_VENDORS", "pocl.icd").env("CUDA_VISIBLE_DEVICES", "");
    command
}

fn minim(folder: &Folder, arguments: &str) -> Ran {
    execute(&mut on_pocl(folder, arguments))
}

/// A folder in which [`disguised`] can run.
fn with_disguises() -> Folder {
    let folder = Folder::new();
    folder.build_library("disguise.cpp -Wl,--no-as-needed -l:libOpenCL.so.1", "disguise.so");
    folder
}

/// `disguise` is as disguise.cpp describes.
fn disguised(folder: &Folder, disguise: &str, arguments: &str) -> Command {
    let mut command = on_pocl(folder, arguments);
    command.env("OPENCL_DYLIB_PATH", folder.path("disguise.so")).env("DISGUISE", disguise);
    command
}

/// The value of `key` in each of `objects`.
fn each(objects: &Value, key: &str) -> Value {
    objects.as_array().unwrap().iter().map(|object| object[key].clone()).collect()
}

#[test]
fn a_shifted_checkpoint_passes_between_engines_and_a_fault_is_undone() {
    let folder = Folder::new();
    for (flags, engine, from, to, errors) in [
        ("-d opencl:0 --shift 1234 --iterations 3000 --inject-fault nan@5", "vkfft", 0, 3000, 1),
        ("-d opencl:0 --shift 1234 --iterations 3000", "vkfft", 0, 3000, 0),
        ("-d cpu --iterations 6000", "cpu", 3000, 6000, 0),
        ("-d opencl:0", "vkfft", 6000, 9971, 0),
    ] {
        let outcome = minim(&folder, &format!("ll 9973 {flags}")).outcome();
        let expected = json!({ "engine": engine, "resumed_from": from, "res64": gmp_res64(9973, to), "errors": errors });
        assert_fields(&outcome, expected);
    }
}

#[test]
fn a_prp_test_makes_the_known_proof_and_verifies_it() {
    let folder = Folder::new();
    let outcome =
        minim(&folder, "prp 9973 -d opencl:0 --iterations 5000 --proof-power 3").outcome();
    assert_eq!(outcome["res64"], gmp_squarings(9973, 5000).res64().to_string());
    let outcome = minim(&folder, "prp 9973 -d opencl:0 --proof-power 3").outcome();
    assert_eq!(folder.results()[0]["proof"]["md5"], PROOF_9973_MD5);

    let (proof, _) = folder.files("proof").remove(0);
    let verified = execute(on_pocl(&folder, "verify -d opencl:0").arg(proof)).outcome();
    assert_fields(&verified, json!({ "valid": true, "res64": outcome["res64"] }));
}

#[test]
fn one_search_is_split_between_opencl_and_the_cpu() {
    let folder = Folder::with_work("Factor=67,27,40\n");
    let mut child = on_pocl(&folder, "run -d opencl:0,cpu").spawn().unwrap();
    // The CPU begins while the other device is being timed, and is held back before it can finish.
    let worker = worker_of(&mut child, "CPU");
    wait_until(|| folder.status()["jobs"][0]["progress"].as_f64() > Some(0.0));
    send(worker, Signal::STOP);
    wait_until(|| !folder.read("results.json.txt").is_empty());
    send(worker, Signal::CONT);

    let ran = finish(child);
    assert!(ran.tally() == (0, [1, 0, 0]) && !ran.stderr.contains("warning"), "{ran:?}");
    let outcome: Value = serde_json::from_str(ran.stdout.lines().next().unwrap()).unwrap();
    assert_eq!(outcome["factors"], json!(["193707721", "761838257287"]));
    let parts = ["opencl:0", "CPU"].map(|device| outcome["devices"][device].as_f64().unwrap());
    assert!(parts[0] > 0.0 && parts[1] > 0.0 && (parts[0] + parts[1] - 1.0).abs() < 1e-9);
}

#[test]
fn the_self_test_passes_and_sees_a_fault_in_each_phase() {
    let folder = Folder::new();
    let arguments =
        "selftest -d opencl:0 --phase ll-l2,tf-cpu-sieve,memory,transfers --duration 1ms";
    let card = minim(&folder, arguments).outcome()["cards"][0].clone();
    assert_fields(&card, json!({ "opencl": 0, "verdict": "pass" }));
    assert!(card["work"][0].as_str().unwrap().contains("vkfft"), "{card}");

    let ran = minim(&folder, &format!("{arguments} --keep-going --inject-fault flip@70"));
    let card = &serde_json::from_str::<Value>(&ran.stdout).unwrap()["cards"][0];
    assert_eq!((ran.status, each(&card["phases"], "failures")), (Some(1), json!([1, 1, 1, 1])));
    assert!(ran.stdout.contains("in word 70, wrong in bits [6]"), "{ran:?}");
    minim(&folder, "selftest -d opencl:0 --phase tf-fp64")
        .assert_refused(2, "cannot run the phase");
}

#[test]
fn an_opencl_cpu_is_listed_and_measured_but_never_taken_unasked() {
    let folder = Folder::new();
    let doctor = minim(&folder, "doctor").outcome();
    assert_fields(&doctor["opencl"][0], json!({ "device": "opencl:0", "is_cpu": true }));
    assert_fields(&doctor, json!({ "default_device": "cpu", "vkfft": true }));
    assert_eq!(minim(&folder, "ll 127").outcome()["engine"], "cpu");
    minim(&folder, "ll 127 --engine vkfft").assert_refused(3, "is a CPU");

    assert_eq!(minim(&folder, "topology").outcome()["gpus"], json!([]));
    assert_eq!(
        each(&minim(&folder, "topology -d opencl:0").outcome()["gpus"], "opencl"),
        json!([0])
    );
    let rows =
        &minim(&folder, "bandwidth -d opencl:0 --size 1000001 --repeats 2").outcome()["rows"];
    assert_eq!(each(rows, "opencl"), json!([0, 0, 0, 0]));
}

#[test]
fn auto_takes_an_opencl_gpu_for_what_it_can_do() {
    let folder = with_disguises();
    assert_eq!(
        execute(&mut disguised(&folder, "gpu", "ll 9973 --iterations 9")).outcome()["engine"],
        "vkfft"
    );

    let weak = |arguments| execute(&mut disguised(&folder, "gpu no-fp64", arguments));
    let (test, search) = (weak("ll 127"), weak(COLE));
    assert!(test.outcome()["engine"] == "cpu" && test.stderr.contains("has no FP64"), "{test:?}");
    assert!(search.stderr.contains("on opencl:0"), "{search:?}");
    assert_eq!(search.outcome()["factors"], json!(["193707721"]));
    weak("ll 521 -d opencl:0").assert_refused(3, "no FP64, which LL and PRP need");

    folder.write("worktodo.txt", "Test=86243,60,1\nFactor=66362159,60,61\n");
    let forecast = weak("run --dry-run").outcome();
    assert_eq!(each(&forecast["devices"], "id"), json!(["opencl:0", "cpu"]));
    assert_eq!(each(&forecast["devices"], "measured"), json!([true, false]));
    let places = each(&forecast["placements"], "devices");
    assert_eq!([&places[0][0], &places[1][0]], ["CPU", "opencl:0"], "{forecast}");
}

#[test]
fn a_test_warns_of_weak_fp64_and_doctor_says_what_each_kind_of_device_can_do() {
    let folder = with_disguises();
    // A GPU of an unknown make is taken to have little FP64, and a CPU has plenty.
    for (disguise, is_slow) in [("gpu", true), ("", false)] {
        let said = |arguments| execute(&mut disguised(&folder, disguise, arguments)).stderr;
        let (test, doctor) = (said("ll 9973 -d opencl:0 --iterations 9"), said("doctor"));
        assert_eq!(test.contains("the vkfft engine will be slow"), is_slow, "{test}");
        assert_eq!(doctor.contains("which slows vkfft"), is_slow, "{doctor}");
        assert!(doctor.contains("its engine for LL and PRP is vkfft"), "{doctor}");
    }
    let doctor = execute(&mut disguised(&folder, "gpu no-fp64", "doctor"));
    assert!(doctor.stderr.contains("so it only factors"), "{doctor:?}");
    assert_eq!(doctor.outcome()["opencl"][0]["engine"], Value::Null);
}

#[test]
fn a_card_that_both_apis_show_counts_once_and_can_be_named_under_either() {
    let folder = with_disguises();
    folder.build_library("driver.cpp", "libcuda.so");
    let topology = |disguise, flags| {
        let mut command = disguised(&folder, disguise, &format!("topology {flags}"));
        execute(command.env("LD_LIBRARY_PATH", folder.path("")))
    };
    let names = |ran: Ran| ["index", "opencl"].map(|key| each(&ran.outcome()["gpus"], key));
    let none = Value::Null;
    assert_eq!(
        names(topology("gpu", "")),
        [json!([0, 1, 2, 3, 4]), json!([none, none, none, none, 0])]
    );
    assert_eq!(names(topology("gpu twin", ""))[0], json!([0, 1, 2, 3]));
    assert_eq!(names(topology("gpu twin", "-d 0,opencl:0")), [json!([0, 1]), json!([none, 0])]);
    topology("gpu twin", "-d 1,opencl:0").assert_refused(2, "GPU 1 is chosen twice");
}

#[test]
fn a_card_that_several_platforms_list_counts_once_under_the_best() {
    let folder = Folder::new();
    folder.build_library("platforms.cpp -Wl,--no-as-needed -l:libOpenCL.so.1", "disguise.so");
    let minim = |cards, arguments| execute(disguised(&folder, "", arguments).env("CARDS", cards));
    for (cards, taken) in [
        ("A1f B1f", json!([0])),
        ("A1- B1f", json!([1])),
        ("A1f,A2f B2f,B3f", json!([0, 1, 3])),
        ("A1f,A1f B1f,B1f", json!([0, 1])),
        ("A-f,A-f A-f,A-f", json!([0, 1])),
        ("A-f B-f", json!([0, 1])),
    ] {
        assert_eq!(each(&minim(cards, "topology").outcome()["gpus"], "opencl"), taken, "{cards}");
    }
    let doctor = minim("A1- B1f", "doctor");
    doctor.assert_said("the same card as opencl:1");
    assert_eq!(each(&doctor.outcome()["opencl"], "same_as"), json!(["opencl:1", null]));
    assert_eq!(minim("A1- B1f", "topology -d opencl:0").outcome()["gpus"][0]["opencl"], 0);
    minim("A1- B1f", "topology -d opencl:0,opencl:1").assert_refused(2, "chosen twice");
}

#[test]
fn opencl_1_1_is_refused_by_name_and_never_taken_unasked() {
    let folder = with_disguises();
    for disguise in ["gpu old", "gpu old-c"] {
        let old = |arguments| execute(&mut disguised(&folder, disguise, arguments));
        old("tf 67 1 30 -d opencl:0").assert_refused(3, "older than OpenCL 1.2");
        let test = old("ll 9973 --iterations 9");
        test.assert_said("older than OpenCL 1.2");
        assert_eq!(test.outcome()["engine"], "cpu");
    }
}

#[test]
fn what_keeps_opencl_from_working_is_status_3_with_its_fix() {
    let folder = with_disguises();
    folder.write("worktodo.txt", "Test=127,60,1\n");
    for command in ["ll 127", COLE, "run", "topology", "bandwidth"] {
        let mut without_platform = folder.command(MINIM, &format!("{command} -d opencl:0"));
        execute(&mut without_platform).assert_refused(3, "Install the OpenCL driver");
        minim(&folder, &format!("{command} -d opencl:7")).assert_refused(3, "choose from opencl:0");
    }
    assert_eq!(minim(&folder, "selftest -d opencl:7").status, Some(3));

    let mut cramped = on_pocl(&folder, "ll 999999937 -d opencl:0");
    execute(cramped.env("POCL_MEMORY_LIMIT", "1")).assert_refused(3, "too little memory");

    for (broken, command) in [("VkFFT_main", "ll 9973"), ("test_bitmap", COLE)] {
        let arguments = format!("{command} -d opencl:0");
        let ran = execute(&mut disguised(&folder, &format!("break={broken}"), &arguments));
        assert_eq!((ran.status, ran.stdout.as_str()), (Some(3), ""), "{ran:?}");
        ran.assert_said("did not build");
        ran.assert_said("no_such_name");
    }
}

#[test]
fn what_only_cuda_has_is_refused() {
    let folder = Folder::new();
    for (arguments, cause) in [
        ("ll 127 --engine fused", "does not run on the chosen device"),
        ("tf 67 1 30 --sieve gpu", "--sieve gpu needs a CUDA device"),
        ("tf 67 1 30 --tester fp64", "--tester fp64 needs a CUDA device"),
    ] {
        minim(&folder, &format!("{arguments} -d opencl:0")).assert_refused(2, cause);
    }
    minim(&folder, "profile -d opencl:0").assert_refused(3, "a profile needs a CUDA device");
}

#[test]
fn workers_find_a_driver_that_the_loader_has_cut_from_the_environment() {
    let folder = with_disguises();
    folder.write("worktodo.txt", "Factor=67,27,28\n");
    for arguments in ["run", "selftest --phase memory --duration 1ms"] {
        let mut command = disguised(&folder, "listed", &format!("{arguments} -d opencl:0"));
        let ran = execute(command.env("OCL_ICD_FILENAMES", "first.so:second.so"));
        assert_eq!(ran.status, Some(0), "{ran:?}");
    }
    assert_eq!(folder.result_fields(&["factors"]), json!([[["193707721"]]]));
}
