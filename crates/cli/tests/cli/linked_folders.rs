//! One work file under several names, in folders that each may have begun its jobs.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::prp_switching::{PRP_HEADER, prpll_prp_folder};
use crate::support::*;

fn cached(folder: &Folder, arguments: &str) -> Ran {
    let mut command = folder.command(MINIM, &format!("{arguments} --json --device cpu"));
    execute(command.env("XDG_CACHE_HOME", folder.path("cache")))
}

/// A folder whose job has been paused in `a`, and which has an empty `b`.
fn paused_in_a() -> Folder {
    let folder = Folder::new();
    folder.write("a/worktodo.txt", "Test=9973\n");
    fs::create_dir(folder.path("b")).unwrap();
    assert_eq!(cached(&folder, "ll --dir a --iterations 5000").tally(), (0, [0, 0, 1]));
    folder
}

#[test]
fn a_hard_link_made_after_a_job_began_neither_doubles_nor_restarts_it() {
    let folder = paused_in_a();
    fs::hard_link(folder.path("a/worktodo.txt"), folder.path("b/worktodo.txt")).unwrap();
    let running = minim_store::Lock::try_acquire(&folder.path("a/checkpoints/ll-9973.lock"));
    assert_eq!(cached(&folder, "ll --dir b").tally(), (0, [0, 0, 1]));
    drop(running);
    assert_eq!(cached(&folder, "ll --dir b").objects()[0]["resumed_from"], 5000);

    assert_eq!(folder.files("cache/minim/links").len(), 2);
    ["a", "b"].iter().for_each(|name| fs::remove_dir_all(folder.path(name)).unwrap());
    cached(&folder, "ll 127").outcome();
    assert_eq!(fs::read_dir(folder.path("cache/minim/links")).unwrap().count(), 0);
}

#[test]
#[ignore = "needs user namespaces"]
fn a_sweep_through_a_second_mount_of_a_file_or_of_its_folder_resumes_its_job() {
    for mount in
        ["touch b/worktodo.txt; mount --bind a/worktodo.txt b/worktodo.txt", "mount --bind a b"]
    {
        let folder = paused_in_a();
        let script = format!("{mount}; \"$0\" ll --dir b --json --device cpu");
        let mut command = folder.command("unshare", "--map-root-user --mount sh -ec");
        let ran =
            execute(command.args([&script, MINIM]).env("XDG_CACHE_HOME", folder.path("cache")));
        assert_eq!(ran.tally(), (0, [1, 0, 0]));
        assert_eq!(ran.objects()[0]["resumed_from"], 5000);
    }
}

#[test]
fn a_run_through_a_link_uses_the_peers_work_and_the_add_file_beside_the_target() {
    for (is_imported, resumed_from) in [(false, 3000), (true, 3500)] {
        let folder = prpll_prp_folder(PRP_HEADER);
        folder.write("worktodo.txt", "PRP=1,2,9973,-1\n");
        if is_imported {
            folder.minim("prp --iterations 3500").outcome();
        }
        folder.write("worktodo.add", "Test=127\n");
        fs::create_dir(folder.path("b")).unwrap();
        symlink("../worktodo.txt", folder.path("b/worktodo.txt")).unwrap();
        let ran = folder.run("--dir b");
        assert_eq!(ran.tally(), (0, [2, 0, 0]));
        let test = ran.objects().into_iter().find(|it| it["exponent"] == 9973).unwrap();
        let proof = json!({ "power": 3, "md5": PROOF_9973_MD5 });
        assert_fields(&test, json!({ "resumed_from": resumed_from, "proof": proof }));
        assert!(!folder.path("worktodo.add").exists());
    }
}
