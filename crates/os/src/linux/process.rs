//! Processes, threads and signals.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{fs, io};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, set_parent_process_death_signal, test_kill_process};
use rustix::thread::{CpuSet, sched_setaffinity};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

/// The command that runs this very program again, even if an upgrade has replaced its file.
pub fn this_program() -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("minim");
    command
}

/// Makes this process, which [`this_program`] started, die with its parent and show under its name.
pub fn become_worker() -> io::Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    // Otherwise `ps` would call it `exe`.
    Ok(rustix::thread::set_name(c"minim")?)
}

/// Ends this process without running its exit handlers.
pub fn exit_at_once(status: i32) -> ! {
    signal_hook::low_level::exit(status)
}

/// Whether it is certain that this machine has no process `id`.
pub fn has_process_ended(id: u32) -> bool {
    let pid = i32::try_from(id).ok().and_then(Pid::from_raw);
    pid.is_none_or(|pid| test_kill_process(pid) == Err(Errno::SRCH))
}

/// Raises `flag`, instead of ending the process, when the user or the system asks it to stop: on
/// SIGINT, SIGTERM and SIGHUP. Under `nohup`, SIGHUP stays ignored.
pub fn raise_on_stop_request(flag: &Arc<AtomicBool>) -> io::Result<()> {
    let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    for signal in [SIGINT, SIGTERM].into_iter().chain(hangup) {
        signal_hook::flag::register(signal, flag.clone())?;
    }
    // A write past the limit on a file's size then fails as on a full disk, instead of killing us.
    signal_hook::flag::register(SIGXFSZ, Arc::default()).map(drop)
}

/// Keeps the calling thread, and those that it starts, on `cpus`. Only the first 1,024 can be
/// named, so a list with a later one changes nothing.
pub fn bind_this_thread(cpus: impl IntoIterator<Item = usize>) -> io::Result<()> {
    let mut set = CpuSet::new();
    for cpu in cpus {
        if cpu >= CpuSet::MAX_CPU {
            return Ok(());
        }
        set.set(cpu);
    }
    Ok(sched_setaffinity(None, &set)?)
}

/// The most memory that this process has had resident so far, if the system tells.
pub fn peak_resident_bytes() -> Option<u64> {
    let kibibytes: u64 = status_field("VmHWM:")?.strip_suffix(" kB")?.parse().ok()?;
    Some(kibibytes << 10)
}

fn is_ignored(signal: i32) -> bool {
    let mask = status_field("SigIgn:").and_then(|mask| u64::from_str_radix(&mask, 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

fn status_field(label: &str) -> Option<String> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix(label)?.trim().to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_has_ended_only_once_it_is_gone() {
        let mut child = Command::new("true").spawn().unwrap();
        child.wait().unwrap();
        assert!([child.id(), 0, u32::MAX].into_iter().all(has_process_ended));
        assert!(!has_process_ended(std::process::id()));
    }

    #[test]
    fn the_peak_of_resident_memory_counts_what_was_touched() {
        let touched = std::hint::black_box(vec![1_u8; 32 << 20]);
        assert!(peak_resident_bytes().unwrap() >= touched.len() as u64);
    }
}
