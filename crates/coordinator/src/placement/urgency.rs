//! Which device makes way for an urgent job, when none is free.

use minim_workdir::Job;

use super::schedule::Schedule;

impl Schedule {
    /// The first waiting job, if it is urgent, and the fastest device for it. None is chosen while a
    /// device could be free in less time than that job takes, or has an urgent job itself.
    pub(crate) fn device_to_free(&self) -> Option<(Job, usize)> {
        let urgent = *self.waiting_tests.front().filter(|job| job.is_urgent())?;
        let speed = |device: usize, job: &Job| self.workers[device].device.speeds.on(job);
        let is_busy_for_long = |device: usize| {
            let seconds = |job: &Job| job.effort() / speed(device, job);
            let (worker, jobs) = (&self.workers[device], self.jobs_of(device));
            worker.trial.is_none()
                && !worker.is_making_way
                && !jobs.iter().any(Job::is_urgent)
                && jobs.iter().any(|job| seconds(job) > seconds(&urgent))
        };
        let able = self.in_service().filter(|&device| self.may_take(device, &urgent));
        let fastest = able.clone().max_by(|&a, &b| speed(a, &urgent).total_cmp(&speed(b, &urgent)));
        Some((urgent, fastest.filter(|_| able.clone().all(is_busy_for_long))?))
    }

    /// Gives `device` nothing more until it is free. Returns the jobs that must stop for that.
    pub(crate) fn make_way(&mut self, device: usize) -> Vec<Job> {
        let jobs = self.jobs_of(device);
        let worker = &mut self.workers[device];
        worker.search.take_if(|search| jobs.iter().all(|job| job.key() != *search));
        worker.is_making_way = true;
        jobs
    }

    /// The jobs that only `device` works on.
    fn jobs_of(&self, device: usize) -> Vec<Job> {
        let own = self.searches.iter().filter(|job| self.devices_on(job.key()).eq([device]));
        self.workers[device].tests.iter().chain(own).copied().collect()
    }
}
