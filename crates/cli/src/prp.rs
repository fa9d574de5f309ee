//! `minim prp`.

use std::path::PathBuf;

use clap::Args;
use minim_mersenne::Cofactor;
use minim_primality::MAX_PROOF_POWER;
use minim_workdir::kinds::prp;
use minim_workdir::{DiskSize, JobOptions, Settings};

use crate::common::Common;
use crate::console::Console;
use crate::failure::{Failure, Result, Status};
use crate::jobs;
use crate::squaring::{self, TestFlags};

#[derive(Args)]
pub(crate) struct Arguments {
    /// A prime up to 10^9, such as 25056947, M25056947 or 25,056,947; or a work file whose PRP=,
    /// PRPDC= and Cert= lines to run [default: worktodo.txt and worktodo-N.txt]
    #[arg(value_name = "P|FILE", allow_negative_numbers = true)]
    subject: Option<PathBuf>,
    /// Test what these factors leave of 2^P - 1
    #[arg(long, value_name = "F1,F2", value_delimiter = ',')]
    known_factors: Vec<String>,
    #[command(flatten)]
    proof: ProofFlags,
    #[command(flatten)]
    test: TestFlags,
}

#[derive(Args)]
pub(crate) struct ProofFlags {
    /// The proof's power, or 0 for no proof. A test under way deletes the residues of any higher one [default: from P and the free disk]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=i64::from(MAX_PROOF_POWER)))]
    proof_power: Option<u32>,
    /// The most disk that the proofs of all the folder's tests may take, such as 50G [default: what is free]
    #[arg(long, value_name = "SIZE")]
    proof_disk: Option<DiskSize>,
    /// Keep the proof's residues under this folder. A test that has some keeps them where they are [default: with the checkpoints]
    #[arg(long, value_name = "DIR")]
    proof_dir: Option<PathBuf>,
}

impl ProofFlags {
    /// `flags`, with these.
    pub(crate) fn over(self, flags: Settings) -> Settings {
        let Self { proof_power, proof_disk, proof_dir } = self;
        Settings { proof_power, proof_disk, proof_dir, ..flags }
    }
}

pub(crate) fn run(arguments: Arguments, common: &Common, console: &mut Console) -> Result<()> {
    let (options, flags) = arguments.test.read(common);
    let flags = arguments.proof.over(flags);

    let Some(exponent) = squaring::exponent_unless_file(arguments.subject.as_deref())? else {
        if !arguments.known_factors.is_empty() {
            let advice = "--known-factors needs an exponent: a work file has them in its lines";
            return Err(Failure::new(Status::BadInput, advice));
        }
        return jobs::run_file(arguments.subject, prp::COMMAND, options, &flags, common, console);
    };
    let number =
        Cofactor::new(exponent, &arguments.known_factors).map_err(minim_workdir::Error::from)?;
    let options = JobOptions { known_factors: number.known_factors(), ..options };
    jobs::run_named(prp::work(exponent, &options.known_factors), options, flags, common, console)
}
