//! Finding the driver and its devices, and choosing among them.

use std::fmt;
use std::rc::Rc;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use cudarc::driver::{DriverError, result};

use super::failed_to;
use super::stream::Stream;
use crate::{Backend, DeviceChoice, Error, Limits};

const OLDEST_ARCHITECTURE: u32 = 75;
const OLDEST_CUDA: u32 = 12;

/// A CUDA device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Device {
    /// CUDA's number for it, which need not be nvidia-smi's.
    pub index: usize,
    /// The model.
    pub name: String,
    /// Its UUID, as nvidia-smi writes it.
    pub uuid: String,
    /// The size of its memory.
    pub memory_bytes: u64,
    /// Whether the driver limits how long a kernel may run, as it does for a display.
    pub drives_display: bool,
    /// What plans need to know.
    pub limits: Limits,
    clock_khz: u32,
}

/// What this machine offers through CUDA.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Survey {
    /// The latest CUDA that the driver supports, as major and minor, if there is a driver.
    pub cuda_version: Option<(u32, u32)>,
    /// The visible devices.
    pub devices: Vec<Device>,
}

/// Looks at this machine. Having no driver or no device is not an error; a broken driver is.
pub fn survey() -> Result<Survey, Error> {
    let Some((major, minor)) = cuda_version() else { return Ok(Survey::default()) };
    let devices: Result<Vec<Device>, DriverError> = match result::init() {
        Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => Ok(Vec::new()),
        started => started
            .and_then(|()| result::device::get_count())
            .and_then(|count| (0..count).map(|index| describe(index, major)).collect()),
    };
    let devices = devices.map_err(failed_to("start"))?;
    if major < OLDEST_CUDA && devices.iter().any(Device::is_supported) {
        return Err(Error::OldDriver { version: format!("{major}.{minor}") });
    }
    Ok(Survey { cuda_version: Some((major, minor)), devices })
}

/// The latest CUDA that the driver supports. The toolkit's stub of a driver counts as none.
pub(super) fn cuda_version() -> Option<(u32, u32)> {
    let mut version = 0;
    // SAFETY: loading the driver runs only its initialisers, and the call writes one integer.
    let found = unsafe {
        sys::is_culib_present() && sys::cuDriverGetVersion(&mut version).result().is_ok()
    };
    (found && version > 0).then_some((version as u32 / 1000, version as u32 % 1000 / 10))
}

fn describe(index: i32, cuda_major: u32) -> Result<Device, DriverError> {
    let handle = result::device::get(index)?;
    let get = |attribute| {
        // SAFETY: the handle came from the driver.
        unsafe { result::device::get_attribute(handle, attribute) }.map(i32::unsigned_abs)
    };
    // An old driver may lack the call, and cudarc would panic.
    let uuid =
        if cuda_major < OLDEST_CUDA { [0; 16] } else { result::device::get_uuid(handle)?.bytes };
    let hex = hex::encode(uuid.map(|byte| byte as u8));
    Ok(Device {
        index: index as usize,
        name: result::device::get_name(handle)?,
        uuid: ["GPU", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"),
        // SAFETY: as above.
        memory_bytes: unsafe { result::device::total_mem(handle) }? as u64,
        drives_display: get(Attribute::CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT)? != 0,
        clock_khz: get(Attribute::CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?,
        limits: Limits {
            architecture: 10 * get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
                + get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            multiprocessors: get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            registers_per_multiprocessor: get(
                Attribute::CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR,
            )?,
            shared_bytes_per_multiprocessor: get(
                Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
            )?,
            shared_bytes_per_block: get(
                Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
            )?,
            l2_bytes: get(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?.into(),
            fp32_per_fp64: get(
                Attribute::CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO,
            )?,
        },
    })
}

impl Survey {
    /// The GPU that `choice` means. Where it leaves the choice open, that is the one with the most
    /// FP64, and [`Error::NoGpu`] says why there is none.
    pub fn choose(&self, choice: &DeviceChoice) -> Result<&Device, Error> {
        let (wanted, found) = match choice {
            DeviceChoice::Auto | DeviceChoice::Gpu | DeviceChoice::Cpu => return self.best(),
            DeviceChoice::OpenCl(_) => {
                return Err(Error::NoGpu {
                    reason: "this version supports CUDA only, not OpenCL".into(),
                });
            }
            _ if self.devices.is_empty() => return self.best(),
            DeviceChoice::Index(index) => (index.to_string(), self.devices.get(*index)),
            DeviceChoice::Uuid(digits) => {
                let matches = |device: &&Device| {
                    device.uuid.replace('-', "").starts_with(&format!("GPU{digits}"))
                };
                (format!("with the UUID {digits}"), self.devices.iter().find(matches))
            }
        };
        match found {
            Some(device) if device.is_supported() => Ok(device),
            Some(device) => Err(Error::OldDevice { device: device.to_string() }),
            None => {
                let present: Vec<String> = self.devices.iter().map(Device::to_string).collect();
                Err(Error::NoSuchDevice { wanted, present: present.join(", ") })
            }
        }
    }

    fn best(&self) -> Result<&Device, Error> {
        let supported = self.devices.iter().filter(|device| device.is_supported());
        supported.rev().max_by_key(|device| device.fp64_rate()).ok_or_else(|| {
            let reason = match (self.cuda_version, self.devices.first()) {
                (None, _) => "no NVIDIA driver is installed".into(),
                (_, None) => "the NVIDIA driver shows no device".into(),
                (_, Some(device)) => Error::OldDevice { device: device.to_string() }.to_string(),
            };
            Error::NoGpu { reason }
        })
    }
}

impl Device {
    /// Whether our kernels can run on it.
    pub fn is_supported(&self) -> bool {
        self.limits.architecture >= OLDEST_ARCHITECTURE
    }

    /// What to tell the user of a card whose FP64 is a token unit, as on GeForce cards.
    pub fn weak_fp64_warning(&self) -> Option<String> {
        let ratio = self.limits.fp32_per_fp64;
        self.limits.has_weak_fp64().then(|| {
            format!("LL will be slow on {self}: it needs FP64, which this card runs at 1/{ratio} of its FP32 rate")
        })
    }

    /// A new stream on this device. All streams of a process share one context.
    pub fn open(&self) -> Result<Rc<dyn Backend>, Error> {
        Ok(Rc::new(Stream::open(self)?))
    }

    /// Proportional to FP64 operations a second.
    fn fp64_rate(&self) -> u64 {
        let limits = &self.limits;
        let fp32_lanes: u64 = if limits.architecture <= 80 { 64 } else { 128 };
        fp32_lanes * u64::from(limits.multiprocessors) * u64::from(self.clock_khz)
            / u64::from(limits.fp32_per_fp64.max(1))
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "GPU {} ({})", self.index, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn machine(cards: &[Limits]) -> Survey {
        let device = |(index, limits): (usize, &Limits)| Device {
            index,
            name: format!("sm_{}", limits.architecture),
            uuid: format!("GPU-abcdef0{index}-0000-1111-2222-333344445555"),
            memory_bytes: 8 << 30,
            drives_display: false,
            limits: limits.clone(),
            clock_khz: 2_000_000,
        };
        Survey {
            cuda_version: Some((13, 0)),
            devices: cards.iter().enumerate().map(device).collect(),
        }
    }

    fn chosen(survey: &Survey, choice: &str) -> Result<usize, String> {
        survey
            .choose(&choice.parse().unwrap())
            .map(|device| device.index)
            .map_err(|error| error.to_string())
    }

    #[test]
    fn auto_takes_the_first_of_the_strongest_in_fp64() {
        let survey = machine(&[Limits::RTX_4090, Limits::H100, Limits::H100]);
        assert_eq!(chosen(&survey, "auto"), Ok(1));
        assert_eq!(chosen(&survey, "0"), Ok(0));
        assert_eq!(chosen(&survey, "GPU-ABCDEF02-0000"), Ok(2));
    }

    #[test]
    fn only_weak_fp64_draws_a_warning() {
        let survey = machine(&[Limits::RTX_4090, Limits::H100]);
        assert!(survey.devices[0].weak_fp64_warning().unwrap().contains("1/64"));
        assert_eq!(survey.devices[1].weak_fp64_warning(), None);
    }

    #[test]
    fn a_missing_or_old_device_is_named() {
        let survey = machine(&[Limits { architecture: 61, ..Limits::RTX_2080 }]);
        assert_eq!(
            chosen(&survey, "1").unwrap_err(),
            "there is no GPU 1; this machine has GPU 0 (sm_61)"
        );
        assert!(chosen(&survey, "0").unwrap_err().contains("too old"));
        assert!(matches!(survey.choose(&DeviceChoice::Auto), Err(Error::NoGpu { .. })));
        assert!(chosen(&Survey::default(), "0").unwrap_err().contains("no NVIDIA driver"));
    }
}
