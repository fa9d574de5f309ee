//! `minim topology`, on pasted matrices, on saved outcomes, and with a stand-in driver or none.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

/// Two bridged pairs, numbered so that the best ring is not the plain order.
pub const PAIRS: &str = "\
\t\x1b[4mGPU0\tGPU1\tGPU2\tGPU3\tNIC0\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID\x1b[0m
GPU0\t X \tSYS\tNV4\tNODE\tPIX\t0-3,8-11\t0\t\tN/A
GPU1\tSYS\t X \tNODE\tNV4\tSYS\t4-7,12-15\t1\t\tN/A
GPU2\tNV4\tNODE\t X \tSYS\tPXB\t0-3,8-11\t0\t\tN/A
GPU3\tNODE\tNV4\tSYS\t X \tSYS\t4-7,12-15\t1\t\tN/A
NIC0\tPIX\tSYS\tPXB\tSYS\t X
";

/// A table of `nvidia-smi topo -p2p r`.
const P2P: &str = " \tGPU0\tGPU1\t\n GPU0\tX\tOK\t\n GPU1\tCNS\tX\t\n";

/// One bridged pair, and a further card on each node.
const ROCM: &str = "\
=== Link Type between two GPUs ===
       GPU0   GPU1   GPU2   GPU3
GPU0   0      XGMI   PCIE   PCIE
GPU1   XGMI   0      PCIE   PCIE
GPU2   PCIE   PCIE   0      PCIE
GPU3   PCIE   PCIE   PCIE   0
=== Numa Nodes ===
GPU[0]\t\t: (Topology) Numa Node: 0
GPU[0]\t\t: (Topology) Numa Affinity: -1
GPU[1]\t\t: (Topology) Numa Node: 0
GPU[2]\t\t: (Topology) Numa Node: 0
GPU[3]\t\t: (Topology) Numa Node: 1
GPU[3]\t\t: (Topology) Numa Affinity: 2
";

/// Runs `minim topology` on a file that holds `content`.
fn from(content: impl AsRef<[u8]>, arguments: &str) -> Ran {
    let folder = Folder::new();
    folder.write("node", content);
    folder.without_gpu(&format!("topology --from node {arguments}"))
}

fn list<'a>(outcome: &'a Value, key: &str) -> &'a [Value] {
    outcome[key].as_array().unwrap()
}

/// The values of `keys` in each of `objects`.
fn each(objects: &Value, keys: &[&str]) -> Value {
    objects.as_array().unwrap().iter().map(|object| fields(object, keys)).collect()
}

#[test]
#[ignore = "needs MINIM_SAMPLES"]
fn every_published_matrix_in_the_samples_gives_its_figures() {
    let samples = shared_samples().join("topologies");
    let readme = fs::read_to_string(samples.join("README.md")).unwrap();
    let rows: Vec<&str> = readme.lines().filter(|line| line.starts_with('|')).skip(2).collect();
    assert_eq!(rows.len() + 1, fs::read_dir(&samples).unwrap().count());
    for row in rows {
        let cells: Vec<&str> = row.split('|').map(str::trim).collect();
        let ran = from(fs::read(samples.join(format!("{}.txt", cells[1]))).unwrap(), "--json");
        let outcome = ran.outcome();
        let (links, ring) = (list(&outcome, "links"), list(&outcome, "ring"));
        let count: usize = cells[2].parse().unwrap();
        assert_eq!(list(&outcome, "gpus").len(), count, "{row}");
        assert_eq!(links.len(), count * (count - 1), "{row}");
        assert!(ring.len() == count && (0..count).all(|gpu| ring.contains(&json!(gpu))), "{row}");

        let nvlinks = links.iter().filter(|link| link["kind"] == "nvlink");
        let nvlinks: Vec<Value> = nvlinks.map(|link| fields(link, &["from", "to"])).collect();
        assert_eq!(nvlinks.len().to_string(), cells[3], "{row}");
        let only_nvlink =
            (0..count).all(|i| nvlinks.contains(&json!([ring[i], ring[(i + 1) % count]])));
        assert_eq!(only_nvlink, cells[4] == "yes", "{row}");
        assert_eq!(from(&ran.stdout, "--json").outcome(), outcome, "{row}");
    }
}

#[test]
#[ignore = "needs MINIM_SAMPLES"]
fn awkward_pastes_in_the_samples_are_read_whole_or_refused() {
    let case = |name: &str| fs::read(shared_samples().join(format!("cases/{name}/topo.txt")));
    for (name, link, affinities) in [
        ("topo-joined-cells", json!(["nvlink", 18]), json!([[0, "0-7"], [1, "8-15"]])),
        ("topo-p2p-table", json!(["phb", 0]), json!([[0, "0-15"], [0, "0-15"]])),
        ("topo-rocm", json!(["sys", 0]), json!([[0, null], [1, null]])),
        ("topo-cut-affinity", json!(["sys", 0]), json!([[0, null], [1, null]])),
    ] {
        let outcome = from(case(name).unwrap(), "--json").outcome();
        assert_eq!(each(&outcome["links"], &["kind", "nvlinks"]), json!([link, link]), "{name}");
        assert_eq!(each(&outcome["gpus"], &["numa_node", "cpus"]), affinities, "{name}");
    }
    from(case("topo-cut-affinity").unwrap(), "--bind mask --cpus 0-47")
        .assert_refused(2, "may be cut off after 0,2,4,6,8,10");
}

#[test]
fn a_list_of_six_cpus_may_be_cut_off_and_binds_only_those_listed() {
    let matrix = |even: &str, odd: &str| {
        format!("GPU0 GPU1 CPU Affinity\nGPU0 X SYS 0,2,4,6,8,{even}\nGPU1 SYS X 1,3,5,7,9,{odd}")
    };
    let pasted = matrix("10", "11");
    for cut in [from(&pasted, "--json").stdout, pasted] {
        assert!(
            from(&cut, "").stdout.contains("CPUs 0,2,4,6,8,10 and any that nvidia-smi cut off")
        );
        from(&cut, "--bind mask").assert_refused(2, "may be cut off");
        from(&cut, "--bind map --cpus 0-12").assert_refused(2, "may be cut off");
        let ran = from(&cut, "--bind mask --cpus 0-11");
        assert_eq!((&*ran.stdout, &*ran.stderr), ("mask_cpu:0x555,0xaaa\n", ""));
    }
    assert_eq!(from(matrix("10,12", "11,13"), "--bind mask").stdout, "mask_cpu:0x1555,0x2aaa\n");
}

#[test]
fn affinities_may_be_blank_in_every_row() {
    for cells in ["", "N/A"] {
        let header = "GPU0 GPU1 CPU Affinity NUMA Affinity GPU NUMA ID";
        let outcome =
            from(format!("{header}\nGPU0 X SYS {cells}\nGPU1 SYS X {cells}"), "--json").outcome();
        assert_eq!(each(&outcome["gpus"], &["cpus"]), json!([[null], [null]]));
    }
}

#[test]
fn rocm_smi_gives_links_and_nodes() {
    let ran = from(ROCM, "--json");
    let outcome = ran.outcome();
    assert_eq!(each(&outcome["gpus"], &["numa_node"]), json!([[0], [0], [0], [2]]));
    assert_eq!([0, 1, 2].map(|link| &outcome["links"][link]["kind"]), ["xgmi", "pcie", "sys"]);
    for text in [ran.stdout, ROCM.replace(['[', ']'], " ")] {
        assert_eq!(from(text, "--json").outcome(), outcome);
    }
}

#[test]
fn a_pasted_matrix_gives_links_a_ring_and_a_summary() {
    let outcome = from(PAIRS, "--json").outcome();
    assert_eq!(outcome["summary"], "4 GPUs, 4/12 NVLink, P2P unknown");
    assert_eq!(outcome["ring"], json!([0, 2, 1, 3]));
    let keys = ["from", "to", "kind", "nvlinks", "p2p"];
    assert_eq!(fields(&outcome["links"][0], &keys), json!([0, 1, "sys", 0, null]));
    assert_eq!(fields(&outcome["links"][1], &keys), json!([0, 2, "nvlink", 4, null]));
    let keys = ["index", "name", "numa_node", "cpus"];
    assert_eq!(fields(&outcome["gpus"][3], &keys), json!([3, null, 1, "4-7,12-15"]));
    assert!(from(PAIRS, "").stdout.contains("0 -NV4- 2 -NODE- 1 -NV4- 3 -NODE- 0\n4 GPUs"));
}

#[test]
fn a_matrix_reads_the_same_however_it_was_saved() {
    let expected = from(PAIRS, "--json").outcome();
    let utf16 = format!("\u{feff}{PAIRS}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        PAIRS.replace('\n', "\r\n"),
        PAIRS.replace('\n', "\r"),
        PAIRS.replace('\n', "\n\n"),
        PAIRS.replace('\t', "\u{a0} "),
        PAIRS.replace('\x1b', ""),
        PAIRS.replace("NODE\t", "NODE").replace("\tNV4\t", "NV4").replace("PIX\t", "PIX"),
        format!("{P2P}{PAIRS}{P2P}"),
        format!("GPU0 is slow:\n$ nvidia-smi topo -m\n{PAIRS}$ exit"),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(from(bytes, "--json").outcome(), expected);
    }
}

#[test]
fn a_blank_affinity_is_unknown_and_its_node_is_not_taken_for_a_cpu() {
    let text = PAIRS.replace("4-7,12-15", "");
    let outcome = from(&text, "--json").outcome();
    assert_fields(&outcome["gpus"][1], json!({ "numa_node": 1, "cpus": null }));
    from(&text, "--bind map").assert_refused(2, "the CPUs near GPU 1 are unknown");
    let ran = from(&text, "--bind map --cpus 0-7");
    assert_eq!(ran.stdout, "map_cpu:0,4,2,6\n");
    ran.assert_said("warning: the CPUs near GPU 3 are unknown");
}

#[test]
fn a_saved_outcome_reads_back_even_indented_or_in_a_log() {
    let ran = from(PAIRS, "--json --device 3,0,1");
    let outcome = ran.outcome();
    assert_fields(&outcome["links"][1], json!({ "from": 3, "to": 1, "kind": "nvlink" }));
    assert_eq!(outcome["summary"], "3 GPUs, 2/6 NVLink, P2P unknown");
    for text in [ran.stdout.clone(), format!("{outcome:#}"), ran.stderr + &ran.stdout + "done\n"] {
        assert_eq!(from(text, "--json").outcome(), outcome);
    }
}

#[test]
fn the_first_saved_format_stays_readable() {
    let saved = include_str!("../samples/topology-1.json");
    let outcome = from(saved, "--json").outcome();
    assert_eq!(outcome["summary"], "2 GPUs, 2/2 NVLink, 1/2 P2P");
    let text = from(saved, "").stdout;
    assert!(text.contains("PCIe 1.0 x16 (at best 5.0 x16)") && text.contains("NV18/sw"), "{text}");
    assert_eq!(from(saved, "--bind mask -d GPU-BBBBBBBB,0").stdout, "mask_cpu:0x22,0xcc\n");
}

/// The matrix of a node of LUMI-G.
pub fn lumi_g() -> String {
    let mut matrix =
        "GPU0 GPU1 GPU2 GPU3 GPU4 GPU5 GPU6 GPU7 CPU Affinity NUMA Affinity".to_owned();
    for (gpu, node) in [3, 3, 1, 1, 0, 0, 2, 2].into_iter().enumerate() {
        let (before, after) = ("SYS ".repeat(gpu), "SYS ".repeat(7 - gpu));
        matrix += &format!("\nGPU{gpu} {before}X {after}{}-{} {node}", 16 * node, 16 * node + 15);
    }
    matrix
}

#[test]
fn lumi_g_is_bound_from_a_matrix_and_its_unreserved_cores() {
    let cpus = "1-7,9-15,17-23,25-31,33-39,41-47,49-55,57-63";
    let bind = |flags: &str| from(lumi_g(), &format!("--cpus {cpus} --bind {flags}"));
    assert_eq!(bind("map").stdout, "map_cpu:49,57,17,25,1,9,33,41\n");
    assert_eq!(bind("mask -d 4,5,2").stdout, "mask_cpu:0xfe,0xfe00,0xfefe0000\n");
    let expected =
        json!({ "bind": "map_cpu:49,52,57,60", "tasks": ["49-51", "52-54", "57-59", "60-62"] });
    assert_fields(&bind("map --tasks-per-gpu 2 -d 0,1 --json").outcome(), expected);
}

#[test]
fn the_two_threads_of_a_core_go_to_one_task() {
    assert_eq!(from(PAIRS, "--bind mask").stdout, "mask_cpu:0x303,0x3030,0xc0c,0xc0c0\n");
}

#[test]
fn nvmls_facts_reach_the_right_gpu_though_cuda_hides_one_and_reverses_the_rest() {
    let folder = Folder::new();
    folder.build_driver("driver.cpp");
    let mut command = folder.command(MINIM, "topology --json");
    let ran = execute(command.env("LD_LIBRARY_PATH", folder.path("")));

    let outcome = ran.outcome();
    assert_eq!(outcome["summary"], "4 GPUs, 4/12 NVLink, 11/12 P2P");
    let keys = ["name", "pci_address", "pcie", "pcie_max", "numa_node", "cpus"];
    assert_eq!(
        [0, 3].map(|gpu| fields(&outcome["gpus"][gpu], &keys)),
        [
            json!(["Card 3", "fffe:a3:00.0", { "generation": 4, "lanes": 16 }, null, 1, "64-71"]),
            json!(["Card 0", "fffe:a0:00.0", { "generation": 1, "lanes": 16 }, null, 0, "0-7"]),
        ]
    );
    let keys = ["from", "to", "kind", "nvlinks", "nvswitch", "p2p"];
    assert_eq!(
        [0, 2, 9, 11].map(|link| fields(&outcome["links"][link], &keys)),
        [
            json!([0, 1, "nvlink", 18, true, true]),
            json!([0, 3, "sys", 0, null, false]),
            json!([3, 0, "sys", 0, null, true]),
            json!([3, 2, "nvlink", 4, false, true]),
        ]
    );
    assert_eq!(from(&ran.stdout, "--json").outcome(), outcome);
}

#[test]
fn no_gpu_is_an_empty_topology() {
    let folder = Folder::new();
    let ran = folder.without_gpu("topology --json");
    let expected =
        json!({ "gpus": [], "links": [], "ring": [], "summary": "0 GPUs, 0/0 NVLink, 0/0 P2P" });
    assert_fields(&ran.outcome(), expected);
    assert_eq!(from(&ran.stdout, "--json").outcome(), ran.outcome());
    folder.without_gpu("topology --bind map").assert_refused(3, "no GPU");
    folder.without_gpu("topology --device gpu").assert_refused(3, "no GPU");
    folder.without_gpu("topology --device 0").assert_refused(3, "there is no GPU 0");
}

#[test]
fn bad_requests_are_refused_with_the_cause() {
    for (arguments, cause) in [
        ("--bind map --cpus 7-1", "7-1 runs backwards"),
        ("--bind map --cpus 1,,2", "is not a CPU list"),
        ("--bind map --cpus 0-99999999999", "not a number below 8192"),
        ("--bind map --cpus 0-3", "near GPU 1,3, where the usable cores number 0"),
        ("--bind map --tasks-per-gpu 3", "more tasks than cores: 6"),
        ("--bind map --tasks-per-gpu 18446744073709551615", "more tasks than cores"),
        ("--bind map --tasks-per-gpu 0", "--tasks-per-gpu"),
        ("--bind rank", "map, mask"),
        ("--cpus 0-3", "--bind"),
        ("--device 1,1", "GPU 1 is chosen twice"),
        ("--device 0,", "is not a device"),
        ("--device cpu", "only GPUs"),
    ] {
        from(PAIRS, arguments).assert_refused(2, cause);
    }
    from(PAIRS, "--device 0,4").assert_refused(3, "no GPU 4; the topology has GPU 0, GPU 1");
    from(PAIRS, "--device GPU-12345678").assert_refused(3, "no GPU with the UUID 12345678");
    Folder::new().without_gpu("topology --from absent").assert_refused(2, "cannot read absent");
    Folder::new().without_gpu("ll 127 --device 0,1").assert_refused(2, "one --device");
}

#[test]
fn a_file_that_is_no_topology_is_refused_with_the_cause() {
    let saved = from(PAIRS, "--json").stdout;
    for (text, cause) in [
        (String::new(), "neither the matrix"),
        ("Test=25056947\n".into(), "neither the matrix"),
        (" ".repeat(5 << 20), "larger than the limit of 4 MiB"),
        (PAIRS.split_once('\n').unwrap().1.into(), "header that names the GPUs is missing"),
        (PAIRS.split_once("GPU3\tNODE").unwrap().0.into(), "the row of GPU3 is missing"),
        (PAIRS.split_once("\tNV4").unwrap().0.into(), "line 2: the link to GPU2 is missing"),
        (PAIRS.replacen("NV4", "OK", 1), "line 2: \"OK\" stands under GPU2"),
        (PAIRS.replacen("NV4", "NV2", 1), "GPU0 and GPU2 disagree"),
        (PAIRS.replacen("0-3", "3-0", 1), "3-0 runs backwards"),
        (PAIRS.replacen("0-3,", "0-3 ", 1), "does not fit the header"),
        (PAIRS.rsplit_once("5\t1").unwrap().0.into(), "line 5: \"4-7,12-1\" does not fit"),
        (PAIRS.replacen("8-11\t0", "8-110", 1), "\"0-3,8-110 N/A\" does not fit"),
        (PAIRS.rsplit_once("\t4-7").unwrap().0.into(), "line 5: \"\" does not fit"),
        ("GPU0 GPU1 CPU Affinity\nGPU0 X SYS 0-3\nGPU1 SYS X".into(), "line 3: \"\" does not fit"),
        (P2P.into(), "neither the matrix"),
        (ROCM.replace("Link Type", "Hops"), "neither the matrix"),
        (ROCM.split_once("GPU2   PCIE").unwrap().0.into(), "the row of GPU2 is missing"),
        (ROCM.split_once("GPU[3]").unwrap().0.into(), "the NUMA node of GPU3 is missing"),
        (ROCM.replacen("XGMI", "PCIE", 1), "GPU0 and GPU1 disagree"),
        (ROCM.repeat(2), "a second table of link types"),
        (format!("{ROCM}{PAIRS}"), "both nvidia-smi and rocm-smi"),
        (PAIRS.repeat(2), "line 8: the matrix has ended"),
        (saved[..200].into(), "EOF"),
        (saved.replacen("\"index\":1", "\"index\":0", 1), "GPU 0 twice"),
        (saved.replacen("\"to\":1", "\"to\":9", 1), "from 0 to 9 does not join"),
        (saved.replacen("\"to\":1", "\"to\":2", 1), "two links from GPU 0 to GPU 2"),
        (r#"{"gpus":[{"index":0},{"index":1}],"links":[]}"#.into(), "no link from GPU 0"),
        (r#"{"exponent":127}"#.into(), "missing field `gpus`"),
    ] {
        from(text, "").assert_refused(2, cause);
    }
}
