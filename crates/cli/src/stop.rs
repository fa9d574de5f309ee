//! `minim stop`.

use clap::Args;
use minim_mersenne::Exponent;
use minim_workdir::StopRequest;
use serde_json::json;

use crate::common::Common;
use crate::console::Console;
use crate::failure::Result;

#[derive(Args)]
pub(crate) struct Arguments {
    /// Let each run finish its jobs in hand first
    #[arg(long)]
    after_job: bool,
    /// End only the running job of this exponent. It is saved, and its run passes over it
    #[arg(long, value_name = "P", conflicts_with = "after_job")]
    #[arg(value_parser = |text: &str| Exponent::parse(text, Exponent::LIMIT))]
    job: Option<Exponent>,
}

pub(crate) fn run(arguments: &Arguments, common: &Common, console: &mut Console) -> Result<()> {
    let (request, noun, wish) = match arguments.job {
        Some(exponent) => (StopRequest::Job(exponent), "job", "save and end"),
        None if arguments.after_job => (StopRequest::AfterJob, "run", "end after the jobs in hand"),
        None => (StopRequest::Now, "run", "save and end"),
    };
    let asked = request.send(&common.dir)?;
    let of = arguments.job.map(|exponent| format!(" of M{exponent}")).unwrap_or_default();
    console.print(match asked {
        0 => format!(
            "Found no {noun}{of} under way in {}. For a work file elsewhere, give its folder with --dir",
            std::path::absolute(&common.dir).unwrap_or_default().display()
        ),
        1 => format!("Asked 1 {noun}{of} to {wish}"),
        _ => format!("Asked {asked} {noun}s{of} to {wish}"),
    })?;
    console.print_json(&json!({ "asked": asked }))
}
