//! cuFFT's transforms of real doubles.

use std::sync::Arc;

use cudarc::cufft::result::{self, CufftError};
use cudarc::cufft::{CudaFft, sys};
use cudarc::driver::CudaStream;

use super::{Library, failed_to, out_of_memory};
use crate::{Error, RealFft};

pub(super) struct Cufft {
    forward: CudaFft,
    inverse: CudaFft,
}

impl Cufft {
    pub(super) fn plan(length: usize, stream: &Arc<CudaStream>) -> Result<Self, Error> {
        Library::Cufft.load()?;
        stream.context().bind_to_thread().map_err(failed_to("plan an FFT"))?;
        let plan =
            |kind| CudaFft::plan_1d(length as i32, kind, 1, stream.clone()).map_err(translate);
        Ok(Self {
            forward: plan(sys::cufftType::CUFFT_D2Z)?,
            inverse: plan(sys::cufftType::CUFFT_Z2D)?,
        })
    }
}

impl RealFft for Cufft {
    fn forward(&self, values: u64, spectrum: u64) -> Result<(), Error> {
        // SAFETY: the plan is live, and cuFFT uses the addresses on the device only.
        unsafe { result::exec_d2z(self.forward.handle(), values as _, spectrum as _) }
            .map_err(translate)
    }

    fn inverse(&self, spectrum: u64, values: u64) -> Result<(), Error> {
        // SAFETY: as above.
        unsafe { result::exec_z2d(self.inverse.handle(), spectrum as _, values as _) }
            .map_err(translate)
    }
}

fn translate(error: CufftError) -> Error {
    let no_memory = (error.0 == sys::cufftResult::CUFFT_ALLOC_FAILED).then(out_of_memory).flatten();
    no_memory
        .unwrap_or_else(|| Error::Failed { action: "run cuFFT", cause: format!("{:?}", error.0) })
}
