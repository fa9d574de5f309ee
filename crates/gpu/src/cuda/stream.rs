//! A CUDA stream as a [`Backend`], with its kernels, memory and graphs.

use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUfunction_attribute, CUlaunchAttributeID};
use cudarc::driver::{CudaContext, CudaFunction, CudaGraph, CudaStream, DriverError, result};
use cudarc::nvrtc::Ptx;

use super::cufft::Cufft;
use super::device::cuda_version;
use super::nvrtc::compile_cached;
use super::{Device, failed_to};
use crate::{Backend, Error, Graph, Grid, Kernel, Limits, Memory, Program, RealFft};

/// The first architecture on which a kernel can start before the previous one ends.
const OVERLAPPING_ARCHITECTURE: u32 = 90;

/// The first CUDA whose graphs can record such a launch.
const OVERLAPPING_CUDA: (u32, u32) = (12, 3);

pub(super) struct Stream {
    stream: Arc<CudaStream>,
    limits: Limits,
}

impl Stream {
    pub(super) fn open(device: &Device) -> Result<Self, Error> {
        let stream = CudaContext::new(device.index).and_then(|context| context.new_stream());
        Ok(Self { stream: stream.map_err(failed_to("open"))?, limits: device.limits.clone() })
    }
}

impl Backend for Stream {
    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn compile(&self, program: &Program) -> Result<Vec<Box<dyn Kernel>>, Error> {
        let binary = compile_cached(program, self.limits.architecture)?;
        let load = || -> Result<Vec<Box<dyn Kernel>>, DriverError> {
            let module = self.stream.context().load_module(Ptx::from_binary(binary))?;
            let kernel = |name: &&str| -> Result<Box<dyn Kernel>, DriverError> {
                let function = module.load_function(name)?;
                function.set_attribute(
                    CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                    self.limits.shared_bytes_per_block as i32 - function.shared_size_bytes()?,
                )?;
                let can_overlap = self.limits.architecture >= OVERLAPPING_ARCHITECTURE
                    && cuda_version() >= Some(OVERLAPPING_CUDA);
                Ok(Box::new(Function { function, stream: self.stream.clone(), can_overlap }))
            };
            program.kernels.iter().map(kernel).collect()
        };
        load().map_err(failed_to("load a kernel"))
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>, Error> {
        let allocate = || {
            self.stream.context().bind_to_thread()?;
            // SAFETY: the context is current, and the memory is zeroed before anything reads it.
            unsafe {
                let memory = Allocation {
                    address: result::malloc_sync(bytes)?,
                    bytes,
                    stream: self.stream.clone(),
                };
                result::memset_d8_async(memory.address, 0, bytes, self.stream.cu_stream())?;
                Ok(memory)
            }
        };
        Ok(Box::new(allocate().map_err(failed_to("allocate memory"))?))
    }

    fn record(&self, work: &dyn Fn() -> Result<(), Error>) -> Result<Box<dyn Graph>, Error> {
        let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        self.stream.begin_capture(mode).map_err(failed_to("record a graph"))?;
        let worked = work();
        let graph = self.stream.end_capture(sys::CUgraphInstantiate_flags(0));
        worked?;
        let empty = DriverError(sys::CUresult::CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
        Ok(Box::new(
            graph.and_then(|graph| graph.ok_or(empty)).map_err(failed_to("record a graph"))?,
        ))
    }

    fn real_fft(&self, length: usize) -> Result<Box<dyn RealFft>, Error> {
        Ok(Box::new(Cufft::plan(length, &self.stream)?))
    }
}

impl Graph for CudaGraph {
    fn replay(&self) -> Result<(), Error> {
        self.launch().map_err(failed_to("launch a graph"))
    }
}

struct Function {
    function: CudaFunction,
    stream: Arc<CudaStream>,
    can_overlap: bool,
}

impl Kernel for Function {
    fn launch(&self, grid: Grid, argument: &[u8]) -> Result<(), Error> {
        let mut overlap = sys::CUlaunchAttribute {
            id: CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            pad: [0; 4],
            value: sys::CUlaunchAttributeValue { programmaticStreamSerializationAllowed: 1 },
        };
        let configuration = sys::CUlaunchConfig {
            gridDimX: grid.blocks,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: grid.threads,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: grid.shared_bytes,
            hStream: self.stream.cu_stream(),
            attrs: &mut overlap,
            numAttrs: u32::from(grid.overlaps && self.can_overlap),
        };
        let mut arguments = [argument.as_ptr().cast_mut().cast::<c_void>()];
        let function = self.function.cu_function();
        // SAFETY: the driver copies the kernel's struct before it returns, and the CPU shim checks
        // that each caller's struct has the kernel's size. Kernels reach only device memory.
        let launch = |()| {
            unsafe {
                sys::cuLaunchKernelEx(
                    &configuration,
                    function,
                    arguments.as_mut_ptr(),
                    std::ptr::null_mut(),
                )
            }
            .result()
        };
        self.stream
            .context()
            .bind_to_thread()
            .and_then(launch)
            .map_err(failed_to("launch a kernel"))
    }
}

struct Allocation {
    address: u64,
    bytes: usize,
    stream: Arc<CudaStream>,
}

impl Memory for Allocation {
    fn address(&self) -> u64 {
        self.address
    }

    fn write(&self, bytes: &[u8]) -> Result<(), Error> {
        assert!(bytes.len() <= self.bytes);
        // SAFETY: the bytes fit, and the driver stages pageable memory before it returns.
        let copy =
            |()| unsafe { result::memcpy_htod_async(self.address, bytes, self.stream.cu_stream()) };
        self.stream.context().bind_to_thread().and_then(copy).map_err(failed_to("receive data"))
    }

    fn read(&self, bytes: &mut [u8]) -> Result<(), Error> {
        assert!(bytes.len() <= self.bytes);
        // Waiting on the stream itself would spin a core.
        let idle = self.stream.record_event(Some(sys::CUevent_flags::CU_EVENT_BLOCKING_SYNC));
        idle.and_then(|idle| idle.synchronize()).map_err(failed_to("finish its work"))?;
        // SAFETY: the allocation holds that many bytes, and the copy has ended when we return.
        let copied =
            unsafe { result::memcpy_dtoh_async(bytes, self.address, self.stream.cu_stream()) };
        copied.and_then(|()| self.stream.synchronize()).map_err(failed_to("send data"))
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // A context that has failed frees nothing, and its process is about to end.
        // SAFETY: the stream is idle, and the address is freed only here.
        let _ = self.stream.synchronize().and_then(|()| unsafe { result::free_sync(self.address) });
    }
}
