//! Timing another program, by its own report of its speed.

use std::fs;
use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::str::FromStr;

use minim_mersenne::Exponent;

use crate::{Error, FactoringSpeed, Speed};

/// Testers report this often. The first stretch includes their start, so the second is the one timed.
const STRETCH: u64 = 10_000;

/// mfaktc is timed by its report of this class, by which it has warmed up.
const TIMED_CLASS: u32 = 6;

/// A program to compare with, written as its command: `path/to/prpll -use INPLACE=1`.
/// With `P:` in front, it is used for the exponent P alone.
#[derive(Clone, Debug)]
pub struct Peer {
    kind: Kind,
    only: Option<Exponent>,
    program: PathBuf,
    flags: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Prpll,
    CudaLucas,
    Mfaktc,
}

impl FromStr for Peer {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let prefixed = text
            .split_once(':')
            .and_then(|(prefix, rest)| Some((Exponent::parse(prefix, u64::MAX).ok()?, rest)));
        let parse = || {
            let mut words =
                shlex::split(prefixed.map_or(text, |(_, command)| command))?.into_iter();
            let program = PathBuf::from(words.next()?);
            let kind = match program.file_name()?.to_string_lossy().to_lowercase() {
                name if name.contains("prpll") => Kind::Prpll,
                name if name.contains("cudalucas") => Kind::CudaLucas,
                name if name.contains("mfaktc") => Kind::Mfaktc,
                _ => return None,
            };
            // The peer runs in a folder of its own. A bare name is left to the search path.
            let program =
                if program.is_file() { std::path::absolute(program).ok()? } else { program };
            Some(Self {
                kind,
                only: prefixed.map(|(exponent, _)| exponent),
                program,
                flags: words.collect(),
            })
        };
        parse().ok_or_else(|| Error::UnknownPeer { command: text.to_owned() })
    }
}

impl Peer {
    /// Runs its test of `exponent` for 20,000 iterations, if it has one and is meant for that. PRPLL
    /// runs PRP, as its tuner does: its LL would stop for a save at every report.
    pub fn time_ll(&self, exponent: Exponent) -> Result<Option<Speed>, Error> {
        let report = |line: &str| reported_time(line, 2 * STRETCH);
        let (program, test, us_per_iteration) = match self.kind {
            _ if !self.is_for(exponent) => return Ok(None),
            Kind::Mfaktc => return Ok(None),
            Kind::Prpll => {
                let arguments = format!("-prp {exponent} -log {STRETCH} -iters {}", 2 * STRETCH);
                ("PRPLL", "PRP", self.run(&arguments, ("config.txt", ""), report)?)
            }
            Kind::CudaLucas => {
                let settings = format!(
                    "ReportIterations={STRETCH}\nInteractive=0\nOutputHInterval=1000\nOutputString=%i %r %q5\n"
                );
                (
                    "CUDALucas",
                    "LL",
                    1000.0
                        * self.run(&exponent.to_string(), ("CUDALucas.ini", &settings), report)?,
                )
            }
        };
        Ok(Some(Speed {
            test,
            exponent,
            program,
            engine: None,
            fft_length: None,
            us_per_iteration,
        }))
    }

    /// Runs a few classes of the level below `bithi`, if it factors and is meant for `exponent`.
    /// mfaktc gets its largest sieve, which is its fastest.
    pub fn time_factoring(
        &self,
        exponent: Exponent,
        bithi: u32,
    ) -> Result<Option<FactoringSpeed>, Error> {
        if self.kind != Kind::Mfaktc || !self.is_for(exponent) {
            return Ok(None);
        }
        let settings = "SieveOnGPU=1\nGPUSieveSize=2047\nCheckpoints=0\nPrintMode=0\nProgressFormat=class %c speed %g\n";
        let report = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["class", class, "speed", speed] if class.parse() == Ok(TIMED_CLASS) => {
                speed.parse().ok()
            }
            _ => None,
        };
        let ghz_days_per_day = self.run(
            &format!("-tf {exponent} {} {bithi}", bithi - 1),
            ("mfaktc.ini", settings),
            report,
        )?;
        Ok(Some(FactoringSpeed {
            exponent,
            bithi,
            program: "mfaktc",
            kernel: None,
            ghz_days_per_day,
        }))
    }

    fn is_for(&self, exponent: Exponent) -> bool {
        self.only.is_none_or(|only| only == exponent)
    }

    /// Runs the peer in a temporary folder with one settings file, until a line gives `report` a figure.
    fn run(
        &self,
        arguments: &str,
        (name, settings): (&str, &str),
        report: impl Fn(&str) -> Option<f64>,
    ) -> Result<f64, Error> {
        let folder = tempfile::tempdir().map_err(Error::Folder)?;
        let run = || {
            fs::write(folder.path().join(name), settings)?;
            let (output, writer) = io::pipe()?;
            // Without stdbuf, a peer may keep its reports in a buffer.
            let mut child = Command::new("stdbuf")
                .arg("-oL")
                .arg(&self.program)
                .args(&self.flags)
                .args(arguments.split(' '))
                .current_dir(&folder)
                .stdin(Stdio::null())
                .stdout(writer.try_clone()?)
                .stderr(writer)
                .spawn()?;
            let mut last_words = String::new();
            let lines = BufReader::new(output).lines().map_while(Result::ok);
            let figure = lines.filter(|line| !line.trim().is_empty()).find_map(|line| {
                last_words = line;
                report(&last_words)
            });
            child.kill()?;
            child.wait()?;
            figure.ok_or_else(|| io::Error::other(format!("it ended with {last_words:?}")))
        };
        run().map_err(|error| Error::Peer {
            program: self.program.display().to_string(),
            problem: error.to_string(),
        })
    }
}

/// Both testers print an iteration, its res64 and the time for one, in a row.
fn reported_time(line: &str, iteration: u64) -> Option<f64> {
    let words: Vec<&str> = line.split_whitespace().collect();
    let is_report = |row: &&[&str]| {
        row[0].parse() == Ok(iteration) && row[1].trim_start_matches("0x").len() == 16
    };
    words.windows(3).find(is_report)?[2].parse().ok()
}
