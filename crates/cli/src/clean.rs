//! `minim clean`.

use clap::Args;
use minim_mersenne::Exponent;
use minim_primality::size;
use minim_workdir::{SavedState, Settings, WorkDir};
use serde::Serialize;

use crate::common::Common;
use crate::console::{Console, table};
use crate::failure::Result;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The exponents whose abandoned work to remove [default: list it all, and remove none]
    #[arg(value_name = "P", value_parser = |text: &str| Exponent::parse(text, Exponent::LIMIT))]
    exponents: Vec<Exponent>,
    /// Also remove the end of a test, such as the checkpoints from which others confirm a prime
    #[arg(long, requires = "exponents")]
    finished: bool,
}

#[derive(Serialize)]
struct Cleaned {
    removed: Vec<SavedState>,
    /// What is left.
    abandoned: Vec<SavedState>,
}

pub(crate) fn run(arguments: &Arguments, common: &Common, console: &mut Console) -> Result<()> {
    let folder = WorkDir::open(&common.dir, Settings::default(), &mut drop)?;
    let removed =
        folder.clean(&arguments.exponents, arguments.finished, &mut |event| console.show(event))?;
    let abandoned = folder.abandoned()?;
    for SavedState { name, disk_bytes, .. } in &removed {
        console.print(format_args!("removed checkpoints/{name} ({})", size(*disk_bytes)))?;
    }
    if abandoned.is_empty() {
        console.print("no saved work is abandoned")?;
    } else {
        console
            .print_all(table(["Abandoned", "Job", "Done", "Size"], abandoned.iter().map(row)))?;
        console.print(
            "Naming a job, or giving it a line, resumes it. `minim clean P` removes its work.",
        )?;
    }
    console.print_json(&Cleaned { removed, abandoned })
}

fn row(state: &SavedState) -> [String; 4] {
    let done =
        if state.finished { "finished".into() } else { format!("{:.2}%", 100.0 * state.progress) };
    [format!("checkpoints/{}", state.name), state.title.clone(), done, size(state.disk_bytes)]
}
