//! An OpenCL queue as a [`Backend`].

use std::rc::Rc;

use super::memory::{Allocation, Pinned};
use super::queue::{Command, Queue};
use super::{OpenCl, kernel};
use crate::{Backend, Error, Graph, Kernel, Limits, Memory, Program, RealFft, Staged};

pub(crate) struct Stream {
    queue: Rc<Queue>,
    limits: Limits,
}

/// OpenCL has no graphs, so a replay queues each command again.
struct Recording {
    commands: Vec<Command>,
    queue: Rc<Queue>,
}

impl Stream {
    pub(crate) fn open(device: &OpenCl, limits: Limits) -> Result<Self, Error> {
        Ok(Self { queue: Queue::open(device)?, limits })
    }
}

impl Backend for Stream {
    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn compile(&self, program: &Program) -> Result<Vec<Box<dyn Kernel>>, Error> {
        kernel::build(program, &self.queue)
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>, Error> {
        Ok(Box::new(Allocation::zeroed(bytes, &self.queue)?))
    }

    fn allocate_staged(&self, bytes: usize) -> Result<Box<dyn Staged>, Error> {
        Ok(Box::new(Pinned::zeroed(bytes, &self.queue)?))
    }

    fn record(&self, work: &dyn Fn() -> Result<(), Error>) -> Result<Box<dyn Graph>, Error> {
        Ok(Box::new(Recording { commands: self.queue.record(work)?, queue: self.queue.clone() }))
    }

    #[cfg(vkfft)]
    fn real_fft(&self, length: usize) -> Result<Box<dyn RealFft>, Error> {
        super::vkfft::plan(length, &self.queue)
    }

    #[cfg(not(vkfft))]
    fn real_fft(&self, _length: usize) -> Result<Box<dyn RealFft>, Error> {
        Err(Error::NoVkfft)
    }
}

impl Graph for Recording {
    fn replay(&self) -> Result<(), Error> {
        self.queue.run(&self.commands)
    }
}
