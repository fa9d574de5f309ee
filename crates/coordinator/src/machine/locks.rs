//! Whether a folder's locks hold between nodes. A lock that is local to each node succeeds on all
//! of them at once, so no trial can show it: only the mount's options do.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::Error;

/// The options of Lustre, NFS and SMB under which flock is missing, or stays on its node.
const LOCAL_OPTIONS: [&str; 6] =
    ["localflock", "noflock", "nolock", "local_lock=all", "local_lock=flock", "nobrl"];

/// Fails unless jobs beside `work_file` can be locked against all `nodes`.
pub(super) fn check(work_file: &Path, nodes: usize) -> Result<(), Error> {
    let folder = work_file.with_file_name(".");
    let Ok(metadata) = fs::metadata(&folder) else { return Ok(()) };
    let device = (rustix::fs::major(metadata.dev()), rustix::fs::minor(metadata.dev()));
    let mounts = fs::read("/proc/self/mountinfo").unwrap_or_default();
    let refused = || match File::open(work_file).ok()?.try_lock_shared() {
        Err(fs::TryLockError::Error(cause)) => Some(format!("has no locks ({cause})")),
        _ => None,
    };
    match problem(&String::from_utf8_lossy(&mounts), device).or_else(refused) {
        Some(problem) => Err(Error::LocalLocks { nodes, folder, problem }),
        None => Ok(()),
    }
}

/// What is wrong with the mount of `device`, by the text of `/proc/self/mountinfo`.
fn problem(mounts: &str, (major, minor): (u32, u32)) -> Option<String> {
    let device = format!("{major}:{minor}");
    let mount = mounts.lines().find(|line| line.split(' ').nth(2) == Some(&device))?;
    let mut fields = mount.split_once(" - ")?.1.split(' ');
    let (kind, options) = (fields.next()?, fields.nth(1)?);
    let has = |option: &&str| options.split(',').any(|each| each == *option);
    match LOCAL_OPTIONS.into_iter().find(has) {
        Some(option) => Some(format!("is on {kind} mounted with {option}")),
        None if kind == "lustre" && !has(&"flock") => {
            Some("is on lustre mounted without flock".into())
        }
        None => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mounts_whose_locks_stay_on_their_node_are_named() {
        for (mount, expected) in [
            ("lustre a@o2ib:/s rw,flock,lazystatfs", None),
            ("lustre a@o2ib:/s rw,localflock", Some("lustre mounted with localflock")),
            ("lustre a@o2ib:/s rw,lazystatfs", Some("lustre mounted without flock")),
            ("nfs4 a:/home rw,vers=4.2,local_lock=none", None),
            ("nfs a:/home rw,local_lock=posix", None),
            ("nfs a:/home rw,local_lock=flock", Some("nfs mounted with local_lock=flock")),
            ("nfs a:/home rw,vers=3,nolock,local_lock=all", Some("nfs mounted with nolock")),
        ] {
            let mounts = format!(
                "20 1 0:4 / /old rw - nfs b:/ rw,nolock\n36 20 0:45 / /my\\040work rw shared:1 - {mount}\n"
            );
            assert_eq!(problem(&mounts, (0, 45)), expected.map(|end| format!("is on {end}")));
        }
    }
}
