//! `minim run`.

use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;

use clap::Args;
use minim_coordinator::{Device, Done, Forecast, News, Pairing, Placed, Request, Sharing, Summary};
use minim_factoring::Share;
use minim_job::Stop;
use minim_topology::{CpuList, Topology};
use minim_workdir::{Settings, WorkDir};

use crate::Common;
use crate::boards::Boards;
use crate::console::{Console, Span};
use crate::failure::{Failure, Status};
use crate::jobs::{self, JobFlags};
use crate::prp::ProofFlags;
use crate::tf::SearchFlags;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The work files, the most urgent first [default: worktodo.txt]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Keep watching for new lines and add files when the work is done
    #[arg(long)]
    wait: bool,
    /// Only print where each job would run, why, and when it would end
    #[arg(long)]
    dry_run: bool,
    /// Place on the machine of a saved `minim topology --json`, or of `nvidia-smi topo -m`
    #[arg(long, value_name = "FILE", requires = "dry_run")]
    from: Option<PathBuf>,
    /// Factoring's share of a card that also runs a test: auto, off, 25%, 50% or 75%
    #[arg(long, value_name = "SHARE", default_value = "auto", value_parser = parse_sharing)]
    share: Sharing,
    /// How many tests a device runs at once: auto, 1 or 2 [default: auto, or 1 with --share off]
    #[arg(long, value_name = "N", value_parser = parse_pairing)]
    tests_per_device: Option<Pairing>,
    /// CPUs to leave to others, such as 0,8-11
    #[arg(long, value_name = "LIST")]
    reserve_cpus: Option<CpuList>,
    /// Restart a worker that has been silent this long [default: 2m]
    #[arg(long, value_name = "TIME")]
    stall_after: Option<humantime::Duration>,
    #[command(flatten)]
    job: JobFlags,
    /// The time between Jacobi checks, or the most between Gerbicz checks [default: 1h]
    #[arg(long, value_name = "TIME")]
    check_every: Option<humantime::Duration>,
    #[command(flatten)]
    proof: ProofFlags,
    #[command(flatten)]
    search: SearchFlags,
    /// Be a worker of the run that has these arguments
    #[arg(long, hide = true)]
    worker: Option<String>,
}

fn parse_sharing(text: &str) -> Result<Sharing, &'static str> {
    let percent = text.trim_end_matches('%').parse::<u32>().ok();
    match (text, percent.and_then(|percent| Share::try_from(percent).ok())) {
        ("auto", _) => Ok(Sharing::Auto),
        ("off", _) => Ok(Sharing::Off),
        (_, share) => share.map(Sharing::Fixed).ok_or("write auto, off, 25%, 50% or 75%"),
    }
}

fn parse_pairing(text: &str) -> Result<Pairing, &'static str> {
    match text {
        "auto" => Ok(Pairing::Auto),
        "1" => Ok(Pairing::Off),
        "2" => Ok(Pairing::Always),
        _ => Err("write auto, 1 or 2"),
    }
}

/// A request for `files`, or else for the work folder's usual one.
pub(crate) fn request_for(files: Vec<PathBuf>, common: &Common) -> Request {
    // Whatever is wrong with the folder is said when the request is carried out.
    let usual = || match WorkDir::open(&common.dir, Settings::default(), &mut drop) {
        Ok(folder) => common.dir.join(folder.default_work_file()),
        Err(_) => common.dir.join("worktodo.txt"),
    };
    Request::new(if files.is_empty() { vec![usual()] } else { files })
}

pub(crate) fn run(
    arguments: Arguments,
    common: &Common,
    console: &mut Console,
) -> Result<(), Failure> {
    let mut request = request_for(arguments.files, common);
    request.devices = common.devices.iter().flat_map(|devices| devices.0.clone()).collect();
    request.reserved_cpus = arguments.reserve_cpus.unwrap_or_default();
    (request.sharing, request.wait, request.fresh) =
        (arguments.share, arguments.wait, arguments.job.fresh);
    let usual_pairing = if arguments.share == Sharing::Off { Pairing::Off } else { Pairing::Auto };
    request.pairing = arguments.tests_per_device.unwrap_or(usual_pairing);
    request.stall_after = arguments.stall_after.map_or(request.stall_after, Into::into);
    request.flags = arguments.search.over(arguments.proof.over(arguments.job.settings(common)));
    request.flags.check_every = arguments.check_every;

    if let Some(posting) = &arguments.worker {
        return Ok(minim_coordinator::serve(&request, posting)?);
    }
    if arguments.dry_run {
        let topology = arguments.from.as_deref().map(Topology::read).transpose()?;
        let forecast = minim_coordinator::forecast(&request, topology.as_ref(), &mut |event| {
            console.show(event)
        })?;
        describe(&forecast).into_iter().try_for_each(|line| console.print(line))?;
        console.print_json(&forecast)?;
        return judge(forecast.summary);
    }

    let stop = jobs::catch_signals()?;
    let (ran, printed) = supervise(&request, &stop, console);
    let (summary, error) = ran?;
    let Summary { finished, rejected, remaining, .. } = summary;
    console
        .print(format_args!("{finished} finished, {rejected} rejected, {remaining} remaining"))?;
    console.print_json(&summary)?;
    match error {
        // What went wrong before a clean stop has been said.
        _ if stop.is_requested() => printed,
        Some(error) => Err(error.into()),
        None => printed.and(judge(summary)),
    }
}

type Ran = Result<(Summary, Option<minim_coordinator::Error>), minim_coordinator::Error>;

/// Runs on another thread, so that a reader who has stopped reading holds up no work and no save.
fn supervise(request: &Request, stop: &Stop, console: &mut Console) -> (Ran, Result<(), Failure>) {
    let ((sender, news), is_drawing) = (mpsc::channel(), &AtomicBool::new(false));
    let mut send = move |news| match news {
        News::Boards(_) if is_drawing.swap(true, Ordering::Relaxed) => {}
        news => drop(sender.send(news)),
    };
    thread::scope(|scope| {
        let run = scope.spawn(move || minim_coordinator::run(request, &worker, stop, &mut send));
        let (mut boards, mut printed) = (Boards::new(), Ok(()));
        for news in news {
            match news {
                News::Boards(now) => {
                    boards.show(&now, console);
                    is_drawing.store(false, Ordering::Relaxed);
                }
                News::Event(event) => boards.aside(|| console.show(event)),
                News::Done(done) => printed = printed.and(boards.aside(|| print(&done, console))),
                _ => {}
            }
        }
        (run.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), printed)
    })
}

/// This same command as a worker, less the value of `--worker`. Its files come with its jobs.
fn worker() -> Command {
    let mut command = minim_job::this_program();
    command
        .args(std::env::args_os().skip(1).take_while(|argument| argument != "--"))
        .arg("--worker");
    command
}

fn print(done: &Done, console: &mut Console) -> Result<(), Failure> {
    let parts = done.devices.iter().map(|(device, part)| format!("{device} {:.0}%", 100.0 * part));
    let mut line = jobs::describe(&done.outcome);
    if done.devices.len() > 1 {
        line += &format!(", shared as {}", parts.collect::<Vec<_>>().join(", "));
    }
    console.print(line)?;
    console.print_json(done)
}

fn judge(summary: Summary) -> Result<(), Failure> {
    let complaint = match summary.rejected {
        0 => return Ok(()),
        1 => "1 line is wrong, as named above: correct or remove it".to_owned(),
        count => format!("{count} lines are wrong, as named above: correct or remove them"),
    };
    Err(Failure::new(Status::BadInput, complaint))
}

fn describe(forecast: &Forecast) -> Vec<String> {
    let mut lines: Vec<String> = forecast.devices.iter().map(describe_device).collect();
    let devices = |placed: &Placed| match &placed.devices[..] {
        [first, others @ ..] if others.len() > 2 => format!("{first} and {} more", others.len()),
        few => few.join(", "),
    };
    let time =
        |seconds: Option<f64>| seconds.map_or("never".into(), |seconds| Span(seconds).to_string());
    let rows = forecast.placements.iter().map(|placed| {
        let (start, finish) = (time(placed.start_seconds), time(placed.finish_seconds));
        [placed.title.clone(), devices(placed), start, finish, placed.reason.to_owned()]
    });
    lines.push(String::new());
    let heading = ["Job", "Devices", "Begins", "Ends", "Because"].map(String::from);
    lines.extend(crate::console::table([heading].into_iter().chain(rows).collect()));
    lines
}

fn describe_device(device: &Device) -> String {
    let Device { cpus, numa_node, speeds, .. } = device;
    let cpus = cpus.as_ref().map_or("unknown".into(), ToString::to_string);
    let node = numa_node.map(|node| format!(", NUMA node {node}")).unwrap_or_default();
    let testing = match speeds.can_test() {
        true => format!("take {:.0} µs an iteration at 147M", speeds.us_per_iteration[1]),
        false => "run no LL or PRP".into(),
    };
    format!(
        "{}: CPUs {cpus}{node}; {} to {testing}, and to factor {:.0} GHz-days a day",
        device.title(),
        if speeds.measured { "measured" } else { "assumed" },
        speeds.ghz_days_per_day
    )
}
