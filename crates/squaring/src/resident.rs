//! What the GPU engines share: a residue that stays on the device, and runs of iterations that
//! are queued whole, mostly as graphs, and awaited once.

use bytemuck::{Pod, Zeroable};
use minim_gpu::{Backend, Buffer, Graph};

use crate::layout::{Subtrahend, WordLayout};
use crate::weighted::{LONGEST_RUN, Transform};
use crate::{Error, Health, Suspicion};

/// The iterations in each graph. The short one serves the short runs of a polite test.
const GRAPH_LENGTHS: [usize; 2] = [100, 8];

/// Mirrors `Status` in words.cuh.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Status {
    counter: u32,
    roundoff: u32,
    stalled: u32,
}

/// The buffers through which the host and an engine's kernels talk.
pub(crate) struct Exchange {
    pub(crate) words: Buffer<i32>,
    pub(crate) subtrahends: Buffer<Subtrahend>,
    pub(crate) status: Buffer<Status>,
}

impl Exchange {
    pub(crate) fn new(gpu: &dyn Backend, layout: WordLayout) -> Result<Self, Error> {
        Ok(Self {
            words: Buffer::zeroed(gpu, layout.words() as usize)?,
            subtrahends: Buffer::zeroed(gpu, LONGEST_RUN)?,
            status: Buffer::zeroed(gpu, 1)?,
        })
    }
}

/// An engine's launches. A run is `begin`, then `iterate` for each iteration but the last, then `end`.
pub(crate) trait Launches {
    /// Turns the words into the engine's working form.
    fn begin(&self) -> Result<(), minim_gpu::Error>;

    /// Puts a NaN into the working form.
    fn spoil(&self) -> Result<(), minim_gpu::Error>;

    /// One iteration on the working form.
    fn iterate(&self) -> Result<(), minim_gpu::Error>;

    /// One iteration that leaves its result in the words.
    fn end(&self) -> Result<(), minim_gpu::Error>;
}

pub(crate) struct Resident<L> {
    graphs: Vec<Box<dyn Graph>>,
    launches: L,
    exchange: Exchange,
}

impl<L: Launches> Resident<L> {
    pub(crate) fn new(gpu: &dyn Backend, exchange: Exchange, launches: L) -> Result<Self, Error> {
        let record = |length| gpu.record(&|| (0..length).try_for_each(|_| launches.iterate()));
        let graphs = GRAPH_LENGTHS.into_iter().map(record).collect::<Result<_, _>>()?;
        Ok(Self { graphs, launches, exchange })
    }
}

impl<L: Launches> Transform for Resident<L> {
    fn write_words(&mut self, words: &[i32]) -> Result<(), Error> {
        Ok(self.exchange.words.write(words)?)
    }

    fn read_words(&mut self) -> Result<Vec<i32>, Error> {
        Ok(self.exchange.words.read()?)
    }

    fn square(&mut self, subtrahends: &[Subtrahend], spoil: bool) -> Result<Health, Error> {
        self.exchange.subtrahends.write(subtrahends)?;
        self.exchange.status.write(&[Status::default()])?;
        self.launches.begin()?;
        if spoil {
            self.launches.spoil()?;
        }
        let mut before_last = subtrahends.len() - 1;
        for (graph, length) in self.graphs.iter().zip(GRAPH_LENGTHS) {
            (0..before_last / length).try_for_each(|_| graph.replay())?;
            before_last %= length;
        }
        (0..before_last).try_for_each(|_| self.launches.iterate())?;
        self.launches.end()?;

        let status = self.exchange.status.read()?[0];
        if status.stalled != 0 {
            return Ok(Health { roundoff: 0.0, suspicion: Some(Suspicion::Stalled) });
        }
        Ok(Health::judge(f64::from_bits(u64::from(status.roundoff) << 32)))
    }
}
