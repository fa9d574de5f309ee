//! A GPU that is named and is not there.

use crate::support::*;
use crate::topology::PAIRS;

#[test]
fn every_command_ends_with_status_3() {
    let folder = Folder::with_work("Test=9973\nPRP=1,2,9973,-1\nFactor=67,27,28\n");
    folder.write("node", PAIRS);
    folder.minim("prp 4409 --proof-power 2").outcome();
    folder.build_driver("driver.cpp");
    let commands = [
        "ll 9973",
        "ll",
        "prp 9973",
        "prp",
        "verify proof/4409-2.proof",
        "tf 67 27 28",
        "tf",
        "run",
        "run --dry-run",
        "run --dry-run --from node",
        "selftest",
        "bench 9973",
        "bench --tf 67:28",
        "bench --limits --engine fused",
        "tune 25056947",
        "topology",
        "topology --from node",
        "profile",
        "bandwidth",
    ];
    let devices = ["-d 7", "-d GPU-12345678"];
    let lines = commands.iter().flat_map(|it| devices.map(|device| format!("{it} {device}")));
    for line in lines.chain(["bandwidth --source 0 --destination 7".into()]) {
        let mut command = folder.command(MINIM, &line);
        let among_cards = execute(command.env("LD_LIBRARY_PATH", folder.path("")));
        among_cards.assert_said("there is no GPU");
        let alone = folder.without_gpu(&line);
        assert_eq!([among_cards.status, alone.status], [Some(3); 2], "{line}: {alone:?}");
    }
}
