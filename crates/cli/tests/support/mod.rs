//! Driving the real binaries in a folder of their own.

#![allow(dead_code, reason = "each test program uses a part")]

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use minim_mersenne::{Exponent, Residue};
use serde_json::Value;

pub const LL_TEST: &str = env!("CARGO_BIN_EXE_ll-test");
pub const MINIM: &str = env!("CARGO_BIN_EXE_minim");
pub const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples");

/// An assignment ID.
pub const ID: &str = "0123456789ABCDEF0123456789ABCDEF";

/// The MD5 of the proof of power 3 for M9973, from Python's integers.
pub const PROOF_9973_MD5: &str = "4d781b0901f4b62f0234b84cca699c2d";

/// A work folder, whose runs use one device.
pub struct Folder {
    folder: tempfile::TempDir,
    device: &'static str,
}

/// A finished process.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self::on("cpu")
    }

    /// A folder whose `worktodo.txt` holds `lines`.
    pub fn with_work(lines: impl AsRef<[u8]>) -> Self {
        let folder = Self::new();
        folder.write("worktodo.txt", lines);
        folder
    }

    pub fn on(device: &'static str) -> Self {
        Self { folder: tempfile::Builder::new().prefix("wörk folder ").tempdir().unwrap(), device }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `program` with `arguments`, split at spaces, to be run in the folder. It sees no OpenCL
    /// platform, so that what a machine has installed changes no test.
    pub fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(&self.folder);
        command.env("OCL_ICD_VENDORS", "none.icd");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Starts `ll-test --json` with `arguments`.
    pub fn start(&self, arguments: &str) -> Child {
        self.command(LL_TEST, arguments).args(["--json", "--device", self.device]).spawn().unwrap()
    }

    pub fn ll(&self, arguments: &str) -> Ran {
        finish(self.start(arguments))
    }

    pub fn tf(&self, arguments: &str) -> Ran {
        self.minim(&format!("tf {arguments}"))
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.minim(&format!("run {arguments}"))
    }

    pub fn status(&self) -> Value {
        execute(&mut self.command(MINIM, "status --json")).outcome()
    }

    /// Compiles `source`, which is beside this file, into the folder as the shared `library`.
    /// Flags for the linker may follow its name.
    pub fn build_library(&self, source: &str, library: &str) {
        let mut compiler = Command::new("g++");
        compiler.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/support"));
        compiler.args(["-shared", "-fPIC", "-o"]).arg(self.path(library)).args(source.split(' '));
        assert!(compiler.status().unwrap().success());
    }

    /// Builds `source` as both the driver and NVML.
    pub fn build_driver(&self, source: &str) {
        self.build_library(source, "libcuda.so");
        fs::copy(self.path("libcuda.so"), self.path("libnvidia-ml.so.1")).unwrap();
    }

    /// The values of `keys` in each line of the results file `name`, in the order of their text.
    pub fn sorted_results(&self, name: &str, keys: &[&str]) -> Value {
        let parse = |line: &str| fields(&serde_json::from_str(line).unwrap(), keys);
        let mut results: Vec<Value> = self.read(name).lines().map(parse).collect();
        results.sort_by_key(ToString::to_string);
        results.into()
    }

    /// Starts `minim --json` with `arguments`.
    pub fn start_minim(&self, arguments: &str) -> Child {
        self.command(MINIM, arguments).args(["--json", "--device", self.device]).spawn().unwrap()
    }

    pub fn minim(&self, arguments: &str) -> Ran {
        finish(self.start_minim(arguments))
    }

    /// Runs `minim` with just `arguments`, where CUDA shows no card.
    pub fn without_gpu(&self, arguments: &str) -> Ran {
        execute(self.command(MINIM, arguments).env("CUDA_VISIBLE_DEVICES", ""))
    }

    /// The folder with a copy of what a peer wrote.
    pub fn with_peer_files(self, sample: &str) -> Self {
        let source = shared_samples().join("peer-files").join(sample);
        for (path, bytes) in self.files(source.to_str().unwrap()) {
            self.write(path.strip_prefix(&source).unwrap().to_str().unwrap(), bytes);
        }
        self
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// The text of a file, which is empty if the file is missing.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// The values of `keys` in each result.
    pub fn result_fields(&self, keys: &[&str]) -> Value {
        self.results().iter().map(|line| fields(line, keys)).collect()
    }

    /// The lines of the results file, parsed.
    pub fn results(&self) -> Vec<Value> {
        let text = self.read("results.json.txt");
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Every file below `name` but the log, with its content, in order.
    pub fn files(&self, name: &str) -> Vec<(PathBuf, Vec<u8>)> {
        fn below(path: &Path) -> Vec<(PathBuf, Vec<u8>)> {
            match fs::read_dir(path) {
                Ok(entries) => entries.flatten().flat_map(|entry| below(&entry.path())).collect(),
                Err(_) => {
                    fs::read(path).map(|bytes| (path.to_owned(), bytes)).into_iter().collect()
                }
            }
        }
        let mut files = below(&self.path(name));
        files.retain(|(path, _)| !path.ends_with("minim.log"));
        files.sort();
        files
    }

    /// The iteration of the furthest checkpoint of `p`, or 0.
    pub fn saved_iteration(&self, p: u64) -> u64 {
        let entries =
            fs::read_dir(self.path(&format!("checkpoints/ll-{p}"))).into_iter().flatten().flatten();
        entries
            .filter_map(|entry| entry.path().file_stem()?.to_str()?.parse().ok())
            .max()
            .unwrap_or(0)
    }
}

impl Ran {
    /// Each line of stdout, parsed.
    pub fn objects(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The outcome of a successful run, all of whose stdout is JSON objects.
    pub fn outcome(&self) -> Value {
        assert_eq!(self.status, Some(0), "{self:?}");
        let objects = self.objects();
        assert!(objects.iter().all(Value::is_object), "{self:?}");
        objects.last().unwrap().clone()
    }

    /// The status, and the counts `finished`, `rejected` and `remaining` of a run through a work file.
    pub fn tally(&self) -> (i32, [u64; 3]) {
        let last = self.stdout.lines().last().unwrap_or_else(|| panic!("{self:?}"));
        let counts: Value = serde_json::from_str(last).unwrap();
        let counts = ["finished", "rejected", "remaining"].map(|key| counts[key].as_u64().unwrap());
        (self.status.unwrap(), counts)
    }

    #[track_caller]
    pub fn assert_said(&self, words: &str) {
        assert!(self.stderr.contains(words), "no {words:?} in {self:?}");
    }

    pub fn assert_refused(&self, status: i32, cause: &str) {
        assert_eq!(self.status, Some(status), "{self:?}");
        self.assert_said(cause);
        assert_eq!(self.stderr.matches("error:").count(), 1, "{self:?}");
        assert!(self.stdout.is_empty(), "{self:?}");
    }
}

/// The folder of other programs' files, for tests that are ignored unless they are asked for.
pub fn shared_samples() -> PathBuf {
    std::env::var_os("MINIM_SAMPLES").expect("MINIM_SAMPLES is not set").into()
}

/// A file that a release wrote.
pub fn sample(name: &str) -> Vec<u8> {
    fs::read(Path::new(SAMPLES).join(name)).unwrap()
}

/// The values of `keys` in `object`.
pub fn fields(object: &Value, keys: &[&str]) -> Value {
    keys.iter().map(|&key| object[key].clone()).collect()
}

/// Requires `object` to have each field of `expected`. It may have others.
#[track_caller]
pub fn assert_fields(object: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(object[key], *value, "{key} in {object}");
    }
}

pub fn execute(command: &mut Command) -> Ran {
    finish(command.spawn().unwrap())
}

pub fn finish(child: Child) -> Ran {
    let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { status: status.code(), stdout, stderr }
}

pub fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(120), "waited in vain");
        std::thread::sleep(Duration::from_millis(2));
    }
}

pub fn signal(child: &Child, signal: rustix::process::Signal) {
    send(child.id(), signal);
}

pub fn send(process: u32, signal: rustix::process::Signal) {
    let process = rustix::process::Pid::from_raw(process as i32).unwrap();
    rustix::process::kill_process(process, signal).unwrap();
}

/// The process that `run` next starts for `device`.
pub fn worker_of(run: &mut Child, device: &str) -> u32 {
    await_message(run, &format!("{device} has worker "));
    await_message(run, ",").trim_end_matches(',').parse().unwrap()
}

/// The res64 of an iteration, by GMP alone.
pub fn gmp_res64(p: u64, iteration: u64) -> String {
    let seed = Residue::new(Exponent::new(p).unwrap(), 4);
    (0..iteration).fold(seed, |value, _| value.squared().plus(-2)).res64().to_string()
}

/// The exponent, iteration and res64 of each published LL residue.
pub fn known_residues() -> Vec<(u64, u64, &'static str)> {
    known_residues_of("LL")
}

/// 3^(2^`iteration`), by GMP alone.
pub fn gmp_squarings(p: u64, iteration: u64) -> Residue {
    (0..iteration).fold(Residue::new(Exponent::new(p).unwrap(), 3), |value, _| value.squared())
}

/// The published residues of `test`, which is `LL` or `PRP`.
pub fn known_residues_of(test: &str) -> Vec<(u64, u64, &'static str)> {
    let lines = include_str!("../samples/residues.csv").lines();
    let rows = lines.filter_map(|line| line.strip_prefix(test)?.strip_prefix(','));
    let parse = |row: &'static str| {
        let fields: Vec<&str> = row.split(',').collect();
        (fields[0].parse().unwrap(), fields[1].parse().unwrap(), fields[2])
    };
    rows.map(parse).collect()
}

/// Reads `child`'s stderr up to `message`, and returns what it read.
pub fn await_message(child: &mut Child, message: &str) -> String {
    let (stderr, mut said) = (child.stderr.as_mut().unwrap(), Vec::new());
    while !said.ends_with(message.as_bytes()) {
        let mut byte = [0];
        let read = stderr.read_exact(&mut byte);
        assert!(read.is_ok(), "no {message:?} in {}", String::from_utf8_lossy(&said));
        said.extend(byte);
    }
    String::from_utf8(said).unwrap()
}
