//! The seam between measuring and copying, and the real devices' side of it.

use std::collections::hash_map::{Entry, HashMap};
use std::rc::Rc;

use minim_gpu::{Backend, Device, Error, Transfer};

/// Whatever can copy between places, each the index of a GPU or `None` for the host.
pub(super) trait Copier {
    fn open(
        &mut self,
        from: Option<usize>,
        to: Option<usize>,
        bytes: usize,
    ) -> Result<Box<dyn Lane>, Error>;
}

/// A source, a destination and a queue of copies, with the meanings of [`Transfer`]'s methods.
pub(super) trait Lane {
    fn write_source(&mut self, offset: usize, bytes: &[u8]) -> Result<(), Error>;
    fn clear_destination(&mut self) -> Result<(), Error>;
    fn queue(&mut self) -> Result<(), Error>;
    fn wait(&mut self) -> Result<(), Error>;
    fn read_destination(&mut self, offset: usize, bytes: &mut [u8]) -> Result<(), Error>;
}

pub(super) struct Drivers {
    /// The chosen devices, by index.
    devices: HashMap<usize, Device>,
    /// A device closes with its last user, and opening it again for each row would take seconds.
    kept_open: HashMap<usize, Rc<dyn Backend>>,
}

impl Drivers {
    pub(super) fn new(devices: HashMap<usize, Device>) -> Self {
        Self { devices, kept_open: HashMap::new() }
    }
}

impl Copier for Drivers {
    fn open(
        &mut self,
        from: Option<usize>,
        to: Option<usize>,
        bytes: usize,
    ) -> Result<Box<dyn Lane>, Error> {
        for index in from.into_iter().chain(to) {
            if let Entry::Vacant(entry) = self.kept_open.entry(index) {
                entry.insert(self.devices[&index].open()?);
            }
        }
        Ok(Box::new(match [from, to].map(|end| end.map(|index| &self.devices[&index])) {
            [None, Some(to)] => Transfer::to_device(to, bytes)?,
            [Some(from), None] => Transfer::to_host(from, bytes)?,
            [Some(from), Some(to)] => Transfer::between(from, to, bytes)?,
            [None, None] => unreachable!("every route has a GPU"),
        }))
    }
}

impl Lane for Transfer {
    fn write_source(&mut self, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        Transfer::write_source(self, offset, bytes)
    }

    fn clear_destination(&mut self) -> Result<(), Error> {
        Transfer::clear_destination(self)
    }

    fn queue(&mut self) -> Result<(), Error> {
        Transfer::queue(self)
    }

    fn wait(&mut self) -> Result<(), Error> {
        Transfer::wait(self)
    }

    fn read_destination(&mut self, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        Transfer::read_destination(self, offset, bytes)
    }
}
