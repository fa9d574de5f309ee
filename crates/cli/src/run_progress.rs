//! The progress of a run: on a terminal, a bar for each job under its device; in a log, the same as
//! lines, now and then.

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use minim_coordinator::{DeviceProgress, JobProgress};
use minim_job::Event;

use crate::console::Console;
use crate::event_text::figures;

pub(crate) struct RunProgress {
    /// Other output must suspend it.
    pub(crate) screen: MultiProgress,
    /// A row for each device and for each job.
    rows: Vec<ProgressBar>,
    heading_style: ProgressStyle,
    job_style: ProgressStyle,
}

impl RunProgress {
    pub(crate) fn new() -> Self {
        let style =
            |template| ProgressStyle::with_template(template).expect("the template is valid");
        Self {
            screen: MultiProgress::new(),
            rows: Vec::new(),
            heading_style: style("{wide_msg}"),
            job_style: style("  {prefix:19} {bar:8} {wide_msg}"),
        }
    }

    pub(crate) fn show(&mut self, devices: &[DeviceProgress], console: &mut Console) {
        if self.screen.is_hidden() {
            return log(devices, console);
        }
        let count = devices.iter().map(|device| 1 + device.jobs.len()).sum();
        self.rows.resize_with(count, || {
            self.screen.add(ProgressBar::no_length().with_finish(ProgressFinish::AndClear))
        });
        let mut rows = self.rows.iter();
        for device in devices {
            if let Some(row) = rows.next() {
                row.set_style(self.heading_style.clone());
                row.set_message(device.title.clone());
            }
            for (job, row) in device.jobs.iter().zip(rows.by_ref()) {
                let (done, goal) =
                    job.progress.map_or((0, 1), |progress| (progress.done, progress.goal));
                row.set_style(self.job_style.clone());
                row.set_length(goal);
                row.set_position(done);
                row.set_prefix(job.title.clone());
                row.set_message(describe(job));
            }
        }
    }
}

fn log(devices: &[DeviceProgress], console: &mut Console) {
    if devices.iter().any(|device| !device.jobs.is_empty()) && console.is_line_due() {
        for DeviceProgress { title, jobs } in devices {
            for job in jobs {
                console.show(Event::Notice(format!("{title}: {} {}", job.title, describe(job))));
            }
        }
    }
}

fn describe(job: &JobProgress) -> String {
    let Some(progress) = &job.progress else { return "starting".into() };
    let percent = 100.0 * progress.done as f64 / progress.goal as f64;
    let part = job.part.map(|part| format!(", {:.0}% here", 100.0 * part)).unwrap_or_default();
    format!("{percent:.2}%, {}{part}", figures(progress))
}
