//! A device, whichever API drives it.

use std::fmt;

use crate::{DeviceChoice, Error, Limits};

/// The oldest architecture that CUDA drives for minim: Pascal.
pub const OLDEST_ARCHITECTURE: u32 = 60;

/// What drives a device. To learn what the device can do, ask its [`Capabilities`](crate::Capabilities).
#[derive(Clone, Debug)]
pub enum Api {
    Cuda,
    OpenCl(Box<OpenCl>),
}

/// What OpenCL says of a device, besides what CUDA would.
#[derive(Clone, Debug)]
pub struct OpenCl {
    /// The N of `opencl:N`.
    pub number: usize,
    /// The name of its driver.
    pub platform: String,
    /// Whether CUDA drives the same card, and is preferred.
    pub has_cuda_twin: bool,
    /// The N of the `opencl:N` that is the same card under another platform, and is preferred.
    pub opencl_twin: Option<usize>,
    /// Why no kernel of ours can run on it, if none can.
    pub(crate) defect: Option<&'static str>,
    pub(crate) pci_address: Option<String>,
    pub(crate) handle: opencl3::device::Device,
}

/// A device, as CUDA or OpenCL shows it.
#[derive(Clone, Debug)]
pub struct Device {
    /// The card's number: CUDA's, which need not be nvidia-smi's. Devices that only OpenCL shows
    /// have numbers after those, and a card has the same one under every driver.
    pub index: usize,
    pub name: String,
    /// Its UUID, as nvidia-smi writes it. It is empty if an OpenCL driver gives none.
    pub uuid: String,
    pub memory_bytes: u64,
    /// Whether the driver limits how long a kernel may run, as it does for a display.
    pub drives_display: bool,
    pub limits: Limits,
    pub api: Api,
}

impl Device {
    /// The choice that means this device, under this API.
    pub fn choice(&self) -> DeviceChoice {
        self.opencl_number().map_or(DeviceChoice::Index(self.index), DeviceChoice::OpenCl)
    }

    /// The N of `opencl:N`, if that is how users name it.
    pub fn opencl_number(&self) -> Option<usize> {
        match &self.api {
            Api::Cuda => None,
            Api::OpenCl(opencl) => Some(opencl.number),
        }
    }

    pub fn is_supported(&self) -> bool {
        self.check().is_ok()
    }

    /// Says why our kernels cannot run on it, if they cannot.
    pub fn check(&self) -> Result<(), Error> {
        match &self.api {
            Api::Cuda if self.limits.architecture < OLDEST_ARCHITECTURE => {
                Err(Error::OldDevice { device: self.to_string() })
            }
            Api::Cuda => Ok(()),
            Api::OpenCl(opencl) => opencl.defect.map_or(Ok(()), |defect| {
                Err(Error::UnfitDevice { device: self.to_string(), defect })
            }),
        }
    }

    pub fn has_fp64(&self) -> bool {
        self.limits.capabilities.has_fp64
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.api {
            Api::Cuda => write!(formatter, "GPU {} ({})", self.index, self.name),
            Api::OpenCl(opencl) => write!(formatter, "opencl:{} ({})", opencl.number, self.name),
        }
    }
}

/// A UUID as nvidia-smi writes it.
pub(crate) fn uuid_text(bytes: [u8; 16]) -> String {
    let hex = hex::encode(bytes);
    ["GPU", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}
