//! The files of `--plot` and `--log`: the old one stays until there is a new one.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::*;

const BENCH: &str = "bench 9973 --duration 10ms -d cpu";
const SELFTEST: &str = "selftest -d cpu --phase ll-l2 --duration 1ms";

#[test]
fn a_command_that_fails_leaves_the_old_plot_and_makes_no_new_one() {
    let folder = Folder::new();
    folder.build_library("launches.cpp", "libcuda.so");
    folder.write("plots/old.svg", "old");
    let before = folder.files("plots");
    // The card has no compiler, so its work fails only once it has begun.
    for command in ["bench 25056947 -d 0", "profile -d 0", "selftest -d 0", "selftest -d 7"] {
        for plot in ["old.svg", "new.svg"] {
            let mut failing = folder.command(MINIM, &format!("{command} --plot plots/{plot}"));
            failing.env("LD_LIBRARY_PATH", folder.path("")).env("XDG_DATA_HOME", folder.path(""));
            let ran = execute(failing.env("XDG_CACHE_HOME", folder.path("cache")));
            assert_eq!((ran.status, &folder.files("plots")), (Some(3), &before), "{ran:?}");
        }
    }
}

#[test]
fn a_write_that_fails_leaves_the_old_file() {
    let folder = Folder::new();
    folder.write("old", "old");
    for (command, flag) in [(BENCH, "--plot"), (SELFTEST, "--plot"), (SELFTEST, "--log")] {
        let mut limited = folder.command("sh", "-c");
        limited.arg(format!("trap '' XFSZ; ulimit -f 0; exec \"$0\" {command} {flag} old"));
        execute(limited.arg(MINIM)).assert_said("File too large");
        assert_eq!(folder.files(""), [(folder.path("old"), b"old".into())]);
    }
}

#[test]
fn a_plot_goes_through_a_link_and_into_a_pipe() {
    let folder = Folder::new();
    folder.write("plots/speed.svg", "old");
    symlink("plots/speed.svg", folder.path("link.svg")).unwrap();
    assert_eq!(folder.without_gpu(&format!("{BENCH} --plot link.svg")).status, Some(0));
    assert!(fs::read_link(folder.path("link.svg")).is_ok());
    assert!(folder.read("plots/speed.svg").starts_with("<svg"));
    assert!(folder.without_gpu(&format!("{BENCH} --plot /dev/stdout")).stdout.contains("</svg>"));
}
