//! Device memory, on the host.

use std::cell::Cell;

use minim_gpu::{Error, Memory, Staged};

/// Kernels write through its address, so its bytes are cells.
pub(crate) struct HostMemory {
    storage: Vec<Cell<u8>>,
    start: usize,
    bytes: usize,
}

/// What CUDA promises of an allocation.
const ALIGNMENT: usize = 256;

impl HostMemory {
    pub(crate) fn zeroed(bytes: usize) -> Self {
        let storage = vec![Cell::new(0); bytes + ALIGNMENT];
        Self { start: storage.as_ptr().align_offset(ALIGNMENT), storage, bytes }
    }

    fn cells(&self) -> &[Cell<u8>] {
        &self.storage[self.start..][..self.bytes]
    }
}

impl Memory for HostMemory {
    fn address(&self) -> u64 {
        self.cells().as_ptr().expose_provenance() as u64
    }

    fn write(&self, bytes: &[u8]) -> Result<(), Error> {
        self.cells()[..bytes.len()].iter().zip(bytes).for_each(|(cell, &byte)| cell.set(byte));
        Ok(())
    }

    fn read(&self, bytes: &mut [u8]) -> Result<(), Error> {
        self.cells()[..bytes.len()].iter().zip(bytes).for_each(|(cell, byte)| *byte = cell.get());
        Ok(())
    }
}

pub(crate) struct HostStaged {
    pub(crate) device: Box<dyn Memory>,
    pub(crate) host: Vec<u8>,
}

impl Staged for HostStaged {
    fn address(&self) -> u64 {
        self.device.address()
    }

    fn host(&mut self) -> Result<&mut [u8], Error> {
        Ok(&mut self.host)
    }

    fn send(&mut self, bytes: usize) -> Result<(), Error> {
        self.device.write(&self.host[..bytes])
    }
}
