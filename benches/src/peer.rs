//! Timing another program, by its own report of its speed.

use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::str::FromStr;

use minim_mersenne::Exponent;

use crate::{Error, Speed};

/// Peers report this often, as PRPLL does by default. The first stretch includes their start, so the
/// second is the one timed.
const STRETCH: u64 = 20_000;

/// A program to compare with, written as its command: `path/to/prpll -use INPLACE=1`.
/// With `P:` in front, it is used for the exponent P alone.
#[derive(Clone, Debug)]
pub struct Peer {
    kind: Kind,
    only: Option<Exponent>,
    program: PathBuf,
    flags: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Prpll,
    CudaLucas,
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
    /// Whether it is to be timed at `exponent`.
    pub fn applies_to(&self, exponent: Exponent) -> bool {
        self.only.is_none_or(|only| only == exponent)
    }

    /// Runs its LL test of `exponent` for 40,000 iterations, in a temporary folder.
    pub fn time(&self, exponent: Exponent) -> Result<Speed, Error> {
        let folder = tempfile::tempdir().map_err(Error::Folder)?;
        let failure =
            |problem| Error::Peer { program: self.program.display().to_string(), problem };
        let reported =
            self.run(exponent, folder.path()).map_err(|error| failure(error.to_string()))?;
        let (program, us_per_iteration) = match self.kind {
            Kind::Prpll => ("PRPLL", reported),
            Kind::CudaLucas => ("CUDALucas", reported * 1000.0),
        };
        Ok(Speed { exponent, program, engine: None, fft_length: None, us_per_iteration })
    }

    fn run(&self, exponent: Exponent, folder: &Path) -> io::Result<f64> {
        // CUDALucas would otherwise keep its reports in a buffer.
        let mut command = Command::new("stdbuf");
        command.arg("-oL").arg(&self.program).args(&self.flags).current_dir(folder);
        match self.kind {
            Kind::Prpll => command
                .args(format!("-ll {exponent} -log {STRETCH} -iters {}", 2 * STRETCH).split(' ')),
            Kind::CudaLucas => {
                let settings = format!(
                    "ReportIterations={STRETCH}\nInteractive=0\nOutputHInterval=1000\nOutputString=%i %r %q5\n"
                );
                std::fs::write(folder.join("CUDALucas.ini"), settings)?;
                command.arg(exponent.to_string())
            }
        };
        let (output, writer) = io::pipe()?;
        let mut child =
            command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).spawn()?;
        // The output ends only once our copies of the pipe's other end are gone too.
        drop(command);
        let mut last_words = String::new();
        let lines = BufReader::new(output).lines().map_while(Result::ok);
        let time = lines.filter(|line| !line.trim().is_empty()).find_map(|line| {
            last_words = line;
            reported_time(&last_words, 2 * STRETCH)
        });
        child.kill()?;
        child.wait()?;
        time.ok_or_else(|| io::Error::other(format!("it ended with {last_words:?}")))
    }
}

/// Both peers print an iteration, its res64 and the time for one, in a row.
fn reported_time(line: &str, iteration: u64) -> Option<f64> {
    let words: Vec<&str> = line.split_whitespace().collect();
    let is_report = |row: &&[&str]| {
        row[0].parse() == Ok(iteration) && row[1].trim_start_matches("0x").len() == 16
    };
    words.windows(3).find(is_report)?[2].parse().ok()
}
