//! A device as plain data, so that plans can be tested for cards that are not at hand.

/// How a device is driven, which decides the kernels that it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Api {
    /// NVIDIA's own.
    Cuda,
    /// Any maker's.
    OpenCl,
}

/// What a plan may know of a device. What OpenCL does not tell is 0.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// How it is driven.
    pub api: Api,
    /// The compute capability times ten, such as 90 for `sm_90`.
    pub architecture: u32,
    /// Streaming multiprocessors.
    pub multiprocessors: u32,
    /// 32-bit registers in each of them.
    pub registers_per_multiprocessor: u32,
    /// Shared memory in each of them.
    pub shared_bytes_per_multiprocessor: u32,
    /// The most shared memory that one block can ask for.
    pub shared_bytes_per_block: u32,
    /// The size of the L2 cache.
    pub l2_bytes: u64,
    /// How many times faster FP32 runs than FP64.
    pub fp32_per_fp64: u32,
}

impl Limits {
    /// An H100 SXM: much shared memory, and strong FP64.
    pub const H100: Self = Self {
        api: Api::Cuda,
        architecture: 90,
        multiprocessors: 132,
        registers_per_multiprocessor: 65_536,
        shared_bytes_per_multiprocessor: 228 << 10,
        shared_bytes_per_block: 227 << 10,
        l2_bytes: 50 << 20,
        fp32_per_fp64: 2,
    };

    /// A GeForce RTX 4090: 99 KB of shared memory a block.
    pub const RTX_4090: Self = Self {
        api: Api::Cuda,
        architecture: 89,
        multiprocessors: 128,
        registers_per_multiprocessor: 65_536,
        shared_bytes_per_multiprocessor: 100 << 10,
        shared_bytes_per_block: 99 << 10,
        l2_bytes: 72 << 20,
        fp32_per_fp64: 64,
    };

    /// A GeForce RTX 2080, of the oldest supported architecture: 64 KB of shared memory.
    pub const RTX_2080: Self = Self {
        api: Api::Cuda,
        architecture: 75,
        multiprocessors: 46,
        registers_per_multiprocessor: 65_536,
        shared_bytes_per_multiprocessor: 64 << 10,
        shared_bytes_per_block: 64 << 10,
        l2_bytes: 4 << 20,
        fp32_per_fp64: 32,
    };

    /// Whether FP64 is a token unit, as on GeForce cards.
    pub fn has_weak_fp64(&self) -> bool {
        self.fp32_per_fp64 >= 8
    }
}
