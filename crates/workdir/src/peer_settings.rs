//! What the settings of other programs add to a folder's own, and what is said of the rest.

use std::path::Path;

use minim_factoring::{SieveChoice, StopAfterFactor};
use minim_gimps::peers::{self, DeviceNumber, PeerSettings, autoprimenet, config_txt, cudalucas};
use minim_gimps::{TextError, mfaktc};
use minim_gpu::DeviceChoice;
use minim_job::{Event, Report};

use crate::settings::{OpenClPeer, USUAL_RESULTS};
use crate::{Error, Settings};

/// A line names no more of a file's unused settings.
const MAX_NAMED: usize = 30;

/// `settings`, with those of the peers in `folder` wherever they have none.
pub(crate) fn add_to(
    mut settings: Settings,
    folder: &Path,
    report: Report,
) -> Result<Settings, Error> {
    for theirs in read_all(folder, report)? {
        name_unused(&theirs, &settings, report);
        settings = settings.or(in_our_terms(theirs));
    }
    // That file holds a password, so it may well be closed to us.
    let served = match autoprimenet::settings(folder) {
        Err(error @ (TextError::Unreadable { .. } | TextError::TooLarge { .. })) => {
            ignored(error, report)
        }
        served => served?,
    };
    let (mode, names) = served.unzip();
    let PeerSettings { work_file, results_file, .. } = names.unwrap_or_default();
    settings.autoprimenet = mode;
    settings.opencl_peer = opencl_peer(folder);
    settings.work_file = settings.work_file.or(work_file);
    if settings.results.is_none() {
        settings.peer_results = results_name(folder, results_file, settings.peer_results, report);
    }
    Ok(settings)
}

/// The files of settings, each of which outranks those after it.
fn read_all(folder: &Path, report: Report) -> Result<Vec<PeerSettings>, Error> {
    let mut all = vec![mfaktc::settings(folder)?];
    let credits = ["CUDAPm1.ini", "prime.txt", "local.txt", "mlucas.ini"];
    let others = [
        mfaktc::mfakto_settings(folder),
        cudalucas::settings(folder),
        config_txt::settings(folder),
    ];
    for theirs in others.into_iter().chain(credits.map(|it| peers::credit_only(&folder.join(it)))) {
        all.push(match theirs {
            // With such names, these may be no program's settings at all.
            Err(error @ TextError::TooLarge { .. }) => ignored(error, report),
            Err(TextError::Unreadable { path, .. }) if path.is_dir() => continue,
            theirs => theirs?,
        });
    }
    // mfaktc's work file has a fixed name, whoever else has used its folder.
    if folder.join("mfaktc.ini").is_file() {
        for theirs in &mut all {
            let other = theirs.work_file.take().filter(|name| name != "worktodo.txt");
            theirs.unused.extend(other.map(|name| format!("WorkFile={name}")));
        }
    }
    // Mlucas cannot run without that file.
    if folder.join("mlucas.cfg").is_file() {
        all.push(PeerSettings { results_file: Some("results.txt".into()), ..Default::default() });
    }
    Ok(all)
}

fn opencl_peer(folder: &Path) -> Option<OpenClPeer> {
    let has = |name: &str| folder.join(name).is_file();
    if has("mfakto.ini") {
        return Some(OpenClPeer::Mfakto);
    }
    ["config.txt", "gpuowl.log", "gpuowl-0.log"].into_iter().any(has).then_some(OpenClPeer::Prpll)
}

fn ignored<T: Default>(error: TextError, report: Report) -> T {
    report(Event::Warning(format!("{error}. For now it is ignored")));
    T::default()
}

/// Says which of `theirs` have no effect, and which choose what a user might not expect, unless
/// `earlier` settings have chosen that.
fn name_unused(theirs: &PeerSettings, earlier: &Settings, report: Report) {
    theirs.complaints.iter().for_each(|complaint| report(Event::Warning(complaint.clone())));
    let Some(path) = theirs.path.as_deref().map(Path::display) else { return };
    if let (None, Some(DeviceNumber::Cuda(number) | DeviceNumber::Prpll(number))) =
        (&earlier.device, theirs.device)
    {
        report(Event::Notice(format!("{path} names the device {number}")));
    }
    let outranked = [
        (&theirs.user, &earlier.user, "user"),
        (&theirs.computer, &earlier.computer, "computer"),
        (&theirs.work_file, &earlier.work_file, "work file"),
        (&theirs.results_file, &earlier.peer_results, "results file"),
    ];
    let outranked = outranked.into_iter().filter_map(|(value, chosen, what)| {
        let (value, chosen) = value.as_ref().zip(chosen.as_ref())?;
        (value != chosen).then(|| format!("the {what} {value:?}"))
    });
    let unused: Vec<String> = outranked.chain(theirs.unused.iter().cloned()).collect();
    if !unused.is_empty() {
        let (named, others) = unused.split_at(unused.len().min(MAX_NAMED));
        let mut list = named.join(", ");
        if !others.is_empty() {
            list += &format!(" and {} more", others.len());
        }
        report(Event::Notice(format!("{path}: minim does not use {list}; see docs/switching.md")));
    }
}

/// The name of the results file: the one that AutoPrimeNet is known to watch, or else the peer's,
/// unless results have gone to ours already.
fn results_name(
    folder: &Path,
    watched: Option<String>,
    peers: Option<String>,
    report: Report,
) -> Option<String> {
    let (is_watched, usual) = (watched.is_some(), folder.join(USUAL_RESULTS));
    let name = watched.or(peers).filter(|name| name != USUAL_RESULTS)?;
    let (theirs, ours) = (folder.join(&name), usual.display());
    let theirs = theirs.display();
    match usual.metadata().map(|metadata| metadata.len()) {
        Ok(_) if !is_watched => {
            report(Event::Warning(format!(
                "results stay in {ours}, though this folder's program has its own in {theirs}: to \
                 change that, add the lines of the first to the second, and remove the first"
            )));
            return None;
        }
        Ok(1..) => report(Event::Warning(format!(
            "results go to {theirs}, where AutoPrimeNet looks. It will never send those in {ours}: \
             add them to the first, and remove the second"
        ))),
        _ => report(Event::Notice(format!("this folder's results file is {theirs}"))),
    }
    Some(name)
}

fn in_our_terms(theirs: PeerSettings) -> Settings {
    Settings {
        user: theirs.user,
        computer: theirs.computer,
        device: theirs.device.map(|(DeviceNumber::Cuda(number) | DeviceNumber::Prpll(number))| {
            DeviceChoice::Index(number).into()
        }),
        is_device_prplls: matches!(theirs.device, Some(DeviceNumber::Prpll(_))),
        polite: theirs.polite,
        proof_power: theirs.proof_power,
        work_file: theirs.work_file,
        peer_results: theirs.results_file,
        peer_residue_dir: theirs.residue_dir,
        // Sieving on the GPU is how that file is shipped, so only the opposite is a choice.
        sieve: (theirs.sieve_on_gpu == Some(false)).then_some(SieveChoice::Cpu),
        stop_after_factor: theirs.stop_after_factor.map(|when| match when {
            0 => StopAfterFactor::Never,
            1 => StopAfterFactor::Stage,
            _ => StopAfterFactor::Class,
        }),
        stages: theirs.stages,
        add_file: theirs.add_file,
        checkpoint_delay: theirs.checkpoint_delay,
        ..Settings::default()
    }
}
