//! The settings, flags and lines of other programs, as those programs mean them.

use serde_json::json;

use crate::support::*;

#[test]
fn a_name_that_is_not_utf8_is_refused_with_its_line() {
    for (name, key) in [
        ("mfaktc.ini", "V5UserID="),
        ("mfakto.ini", "ComputerID="),
        ("CUDALucas.ini", "ResultsFile="),
        ("CUDAPm1.ini", "V5UserID="),
        ("prime.txt", "V5UserID="),
        ("config.txt", "-user "),
    ] {
        let folder = Folder::new();
        folder.write(name, [b"# caf\xe9\n", key.as_bytes(), b"Zo\xeb\n"].concat());
        folder.tf("67 1 30").assert_refused(2, &format!("{name}, line 2: "));
        assert_eq!(folder.files("").len(), 1);
    }
}

#[test]
fn names_are_read_whole_and_without_comments() {
    for (name, text, computer) in [
        ("mfaktc.ini", "V5UserID=ann\t# mine\nComputerID=Box #2\n", "Box #2"),
        ("mfakto.ini", "V5UserID=\n V5UserID=old\nV5UserID=ann\nComputerID=a;b\t; c", "a;b"),
        ("prime.txt", "V5UserID=ann\n[PrimeNet]\nComputerID=attic\n", "attic"),
        ("config.txt", "-user ann\t# -user bob\n-cpu \"rig - 2\" -yield\n", "rig - 2"),
        ("config.txt", "-user bob -cpu #2 -user ann # mine\n", "#2"),
        ("config.txt", "-cpu ann's -user ann\n", "ann's"),
    ] {
        let folder = Folder::new();
        folder.write(name, text);
        folder.tf("67 1 30").outcome();
        assert_eq!(
            folder.result_fields(&["user", "computer"]),
            json!([["ann", computer]]),
            "{text}"
        );
    }
}

#[test]
fn each_files_unused_settings_are_named_in_one_line_before_any_work() {
    let folder = Folder::with_work("Test=521\n");
    let files = [
        (
            "mfakto.ini",
            "Stages=1\t# on\nGPUType=AUTO\nGridSize=4\nGridSize=3",
            "GPUType, GridSize;",
        ),
        ("CUDALucas.ini", "Threads=256 128", "the results file \"results.txt\", Threads;"),
        ("CUDAPm1.ini", "UnusedMem=100", "UnusedMem;"),
        ("config.txt", "-pool /pool\n-results results.json.txt\n-prp 127", "-pool, -prp;"),
        ("prime.txt", "[Worker #1]\nCoresPerTest=4", "CoresPerTest;"),
        ("mlucas.ini", "CheckInterval = 10000", "CheckInterval;"),
    ];
    files.iter().for_each(|(name, text, _)| folder.write(name, text));
    let ran = folder.run("");
    assert_eq!(ran.tally(), (0, [1, 0, 0]));
    let (before, _) = ran.stderr.split_once("testing M521").unwrap();
    for (name, _, keys) in files {
        assert!(before.contains(&format!("{name}: minim does not use {keys}")), "{ran:?}");
        assert_eq!(ran.stderr.matches(name).count(), 1, "{ran:?}");
    }
}

#[test]
fn results_go_where_autoprimenet_looks_and_are_never_split_in_silence() {
    let earlier = ("results.json.txt", "{}\n");
    let gpuowl = ("prime.ini", "[PrimeNet]\ngpuowl = True\n");
    for (files, results, said) in [
        (vec![("config.txt", "-user ann")], "results.txt", "results.txt"),
        (vec![("gpuowl.log", "")], "results.txt", "results.txt"),
        (vec![("CUDALucas.ini", "Polite=0")], "results.txt", "results.txt"),
        (vec![("mlucas.cfg", "")], "results.txt", "results.txt"),
        (vec![("mfakto.ini", "ResultsFile=a\nJSONResultsFile=b")], "b", "is ./b"),
        (vec![("config.txt", "a shopping list")], "results.json.txt", ""),
        (vec![("prime.ini", "mfaktc = True\nresults_file = out.txt")], "out.txt", "out.txt"),
        (vec![("prime.ini", "prpll = True\nresults_file = results.txt")], "results-0.txt", ""),
        (vec![("gpuowl.log", ""), earlier], "results.json.txt", "stay in ./results.json.txt"),
        (vec![gpuowl, earlier], "results.txt", "never send those in ./results.json.txt"),
    ] {
        let folder = Folder::with_work("Test=521\n");
        files.iter().for_each(|(name, text)| folder.write(name, text));
        let ran = folder.ll("");
        ran.assert_said(said);
        assert!(folder.read(results).contains(r#""exponent":521"#), "{files:?}: {ran:?}");
    }
}

#[test]
fn the_prime_ini_above_counts_only_for_its_workers_folders() {
    let folder = Folder::new();
    folder.write("prime.ini", "[PrimeNet]\ngpuowl = True\n[Worker #1]\ndirectory = one\n");
    for (dir, results) in [("one", "one/results.txt"), ("two", "two/results.json.txt")] {
        folder.write(&format!("{dir}/worktodo.txt"), "Test=521\n");
        folder.ll(&format!("--dir {dir}")).outcome();
        assert_eq!(folder.sorted_results(results, &["exponent"]), json!([[521]]));
    }
}

#[test]
fn prplls_device_number_counts_opencls_devices() {
    for (config, command) in
        [("-d 0", "tf"), ("-device 0", "run"), ("", "tf -device 0"), ("-yield", "run -d 0")]
    {
        let folder = Folder::with_work("Factor=67,1,30\n");
        folder.write("config.txt", config);
        let mut command = folder.command(MINIM, &format!("{command} --json"));
        let ran =
            execute(command.env("OCL_ICD_VENDORS", "pocl.icd").env("CUDA_VISIBLE_DEVICES", ""));
        assert_eq!(ran.tally(), (0, [1, 0, 0]), "{ran:?}");
        ran.assert_said("opencl:0");
    }
}

#[test]
fn without_cuda_a_number_in_mfaktos_folder_counts_its_platforms_and_gpus() {
    let folder = Folder::new();
    folder.build_library("disguise.cpp -Wl,--no-as-needed -l:libOpenCL.so.1", "disguise.so");
    folder.write("mfakto.ini", "Stages=0");
    for (number, is_there) in [(1, true), (11, true), (2, false), (21, false)] {
        let mut command = folder.command(MINIM, &format!("tf 67 1 30 -d {number}"));
        command.env("OPENCL_DYLIB_PATH", folder.path("disguise.so")).env("DISGUISE", "gpu");
        let ran =
            execute(command.env("OCL_ICD_VENDORS", "pocl.icd").env("CUDA_VISIBLE_DEVICES", ""));
        assert_eq!(ran.status == Some(0) && ran.stderr.contains("opencl:0"), is_there, "{ran:?}");
    }
}

#[test]
fn a_flag_that_minim_lacks_is_named_as_typed_with_what_takes_its_place() {
    for (arguments, said) in [
        ("-prp 127 -cache", "no -cache: leave it out"),
        ("run -log 10000", "no -log: "),
        ("-st", "no -st: use `minim selftest`"),
        ("-tune", "no -tune: use `minim tune P`"),
        ("-workers 2", "no -workers: use `minim run --tests-per-device N`"),
        ("ll 127 -c 10000", "no -c: use --save-every"),
        ("run -dump x", "no -dump: "),
        ("tf --perftest", "no --perftest: use `minim bench`"),
        ("run -iters 10000", "-iters stands for --iterations"),
        ("-user ann", "such as `minim run`"),
        ("run -quickly", "'-quickly'"),
    ] {
        Folder::new().without_gpu(arguments).assert_refused(2, said);
    }
    Folder::new().ll("127 -x 10").assert_refused(2, "no -x: ");
}

#[test]
fn other_programs_lines_are_passed_over_and_a_nearly_right_id_is_named() {
    let foreign = "Fermat,Test=14\nVerify=a.proof\nECMSTAGE2N=1,2,991,-1,\"a\"\n";
    let folder = Folder::with_work(format!("{foreign}Mersenne,Test=521\n"));
    assert_eq!(folder.run("").tally(), (0, [1, 0, 0]));
    assert_eq!(folder.read("worktodo.txt"), foreign);

    let id = &ID[1..];
    let lines = format!("Factor={id},67,1,30\nTest={id},521\nPRP={id},1,2,521,-1\n");
    let folder = Folder::with_work(&lines);
    let ran = folder.run("");
    assert_eq!(ran.tally(), (2, [0, 3, 0]));
    assert_eq!(ran.stderr.matches(&format!("{id:?} is not an assignment ID")).count(), 3);
    assert_eq!(folder.read("worktodo.txt"), lines);
}

#[test]
fn only_new_factors_are_reported_and_only_they_stop_a_search() {
    // 2^29 - 1 = 233 · 1103 · 2089, and 256999 is the product of the first two.
    for (known, flags, factors, complete) in [
        ("233,1103", "", json!(["2089"]), true),
        ("256999", "", json!(["2089"]), true),
        ("233", "--stop-after-factor class", json!(["1103"]), false),
        ("233,1103,2089", "--stop-after-factor class", json!(null), true),
    ] {
        let folder = Folder::with_work(format!("Factor={ID},29,1,12,\"{known}\"\n"));
        assert_eq!(folder.run(flags).tally(), (0, [1, 0, 0]));
        let keys = ["factors", "rangecomplete", "aid"];
        assert_eq!(folder.result_fields(&keys), json!([[factors, complete, ID]]), "{known}");
    }
}
