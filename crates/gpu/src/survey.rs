//! This machine's devices, and choosing among them.
//!
//! Starting OpenCL's drivers takes time, so they are only asked where they could change the choice.

use crate::{Api, Device, DeviceChoice, Error, cuda, opencl};

/// How long some work should take on a device, in any one unit, or why the device cannot do it.
pub type ExpectedTime<'a> = &'a dyn Fn(&Device) -> Result<f64, Error>;

/// What this machine offers.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// The latest CUDA that the driver supports, as major and minor, if there is a driver.
    pub cuda_version: Option<(u32, u32)>,
    pub devices: Vec<Device>,
    /// Those that OpenCL shows, if it has been asked.
    pub opencl_devices: Vec<Device>,
    /// Why it shows none, if it has been asked.
    pub why_no_opencl: Option<String>,
}

/// Asks CUDA alone. Having no driver or no device is not an error; a broken driver is.
pub fn survey() -> Result<Survey, Error> {
    let (cuda_version, devices) = (cuda::cuda_version(), cuda::devices()?);
    Ok(Survey { cuda_version, devices, ..Survey::default() })
}

impl DeviceChoice {
    /// The GPU that this means on this machine, or none for the CPU. If `Auto` finds no capable
    /// GPU, the second value says why.
    pub fn resolve(&self) -> Result<(Option<Device>, Option<String>), Error> {
        self.resolve_fastest(&time_by_fp32)
    }

    /// As [`Self::resolve`], with [`Survey::choose_fastest`] to say which GPU is best.
    pub fn resolve_fastest(
        &self,
        expected_time: ExpectedTime,
    ) -> Result<(Option<Device>, Option<String>), Error> {
        if *self == Self::Cpu {
            return Ok((None, None));
        }
        match Survey::for_one(self)?.choose_fastest(self, expected_time) {
            Err(Error::NoGpu { reason }) if *self == Self::Auto => Ok((None, Some(reason))),
            chosen => Ok((Some(chosen?.clone()), None)),
        }
    }
}

impl Survey {
    /// A survey with all that `choices` could mean, where `auto`, or no choice, means every GPU.
    pub fn for_choices(choices: &[DeviceChoice]) -> Result<Self, Error> {
        let is_opencl = |choice: &DeviceChoice| matches!(choice, DeviceChoice::OpenCl(_));
        if !choices.is_empty() && choices.iter().all(is_opencl) {
            // A broken CUDA is no reason not to use another make.
            return Ok(survey().unwrap_or_default().with_opencl());
        }
        let survey = survey()?;
        let is_whole = || {
            let cards = &survey.devices;
            !cards.is_empty() && cards.iter().all(Device::is_supported) && !has_another_make()
        };
        let wants_all = choices.is_empty() || choices.iter().any(DeviceChoice::is_open);
        let needs_opencl = choices.iter().any(is_opencl) || wants_all && !is_whole();
        Ok(if needs_opencl { survey.with_opencl() } else { survey })
    }

    /// A survey of OpenCL alone, in which a card that CUDA also drives can be chosen.
    pub fn of_opencl() -> Result<Self, Error> {
        let opencl_devices = opencl::devices(0).map_err(|reason| Error::NoOpenCl { reason })?;
        Ok(Self { opencl_devices, ..Self::default() })
    }

    /// A survey with the one device that `choice` means.
    fn for_one(choice: &DeviceChoice) -> Result<Self, Error> {
        if !choice.is_open() {
            return Self::for_choices(std::slice::from_ref(choice));
        }
        let survey = survey()?;
        Ok(if survey.devices.iter().any(Device::is_supported) {
            survey
        } else {
            survey.with_opencl()
        })
    }

    /// The same, with OpenCL's devices too.
    pub fn with_opencl(mut self) -> Self {
        match opencl::devices(self.devices.len()) {
            Ok(devices) => self.opencl_devices = devices,
            Err(reason) => self.why_no_opencl = Some(reason),
        }
        for device in &mut self.opencl_devices {
            let twin = self.devices.iter().find(|card| is_same_card(card, device));
            if let (Some(twin), Api::OpenCl(opencl)) = (twin, &mut device.api) {
                (device.index, opencl.has_cuda_twin) = (twin.index, twin.is_supported());
            }
        }
        self
    }

    /// The architectures of the cards that CUDA can drive, in the cards' order.
    pub fn cuda_architectures(&self) -> Vec<u32> {
        let supported = self.devices.iter().filter(|card| card.is_supported());
        supported.map(|card| card.limits.architecture).collect()
    }

    /// Every GPU once: under CUDA, unless only OpenCL can drive it.
    pub fn gpus(&self) -> Vec<&Device> {
        let is_own_card = |device: &&Device| {
            !device.limits.capabilities.is_cpu
                && matches!(&device.api, Api::OpenCl(opencl) if !opencl.has_cuda_twin && opencl.opencl_twin.is_none())
        };
        let others: Vec<&Device> = self.opencl_devices.iter().filter(is_own_card).collect();
        let is_left = |card: &&Device| others.iter().all(|other| other.index != card.index);
        self.devices.iter().filter(is_left).chain(others.iter().copied()).collect()
    }

    /// The GPU that `choice` means. Where it leaves the choice open, that is the one with the most
    /// FP32, and [`Error::NoGpu`] says why there is none.
    pub fn choose(&self, choice: &DeviceChoice) -> Result<&Device, Error> {
        let (wanted, found) = match choice {
            DeviceChoice::Auto | DeviceChoice::Gpu | DeviceChoice::Cpu => {
                return self.fastest(&time_by_fp32);
            }
            DeviceChoice::OpenCl(number) => return self.opencl_device(*number),
            _ if self.devices.is_empty() => {
                return Err(Error::NoGpu { reason: self.why_no_cuda() });
            }
            DeviceChoice::Index(index) => (index.to_string(), self.devices.get(*index)),
            DeviceChoice::Uuid(digits) => {
                let matches = |device: &&Device| {
                    device.uuid.replace('-', "").starts_with(&format!("GPU{digits}"))
                };
                (format!("with the UUID {digits}"), self.devices.iter().find(matches))
            }
        };
        let device =
            found.ok_or_else(|| Error::NoSuchDevice { wanted, present: list(&self.devices) })?;
        device.check().map(|()| device)
    }

    /// As [`Self::choose`], for one kind of work. An open choice takes the GPU that should do it
    /// soonest, and a named one that cannot do it is an error.
    pub fn choose_fastest(
        &self,
        choice: &DeviceChoice,
        expected_time: ExpectedTime,
    ) -> Result<&Device, Error> {
        if choice.is_open() {
            return self.fastest(expected_time);
        }
        let device = self.choose(choice)?;
        expected_time(device).map(|_| device)
    }

    fn opencl_device(&self, number: usize) -> Result<&Device, Error> {
        match (self.opencl_devices.get(number), &self.why_no_opencl) {
            (Some(device), _) => device.check().map(|()| device),
            (None, Some(reason)) => Err(Error::NoOpenCl { reason: reason.clone() }),
            (None, None) => {
                Err(Error::NoSuchOpenClDevice { number, present: list(&self.opencl_devices) })
            }
        }
    }

    /// Times decide only among devices of one kind. CUDA's come first, so that the choice does not
    /// depend on whether OpenCL was asked. Next come cards with their own memory, since OpenCL does
    /// not tell how slow the host's is.
    fn fastest(&self, expected_time: ExpectedTime) -> Result<&Device, Error> {
        let (mut capable, mut objections) = (Vec::new(), Vec::new());
        for gpu in self.gpus() {
            match gpu.check().and_then(|()| expected_time(gpu)) {
                Ok(time) => capable.push((gpu, time)),
                Err(Error::NoFp64 { device }) => objections.push(format!("{device} has no FP64")),
                Err(error) => objections.push(error.to_string()),
            }
        }
        let kind = |gpu: &Device| match gpu.api {
            Api::Cuda => 0,
            Api::OpenCl(_) if !gpu.limits.capabilities.shares_host_memory => 1,
            Api::OpenCl(_) => 2,
        };
        let fastest = capable.into_iter().min_by(|(a, a_time), (b, b_time)| {
            kind(a).cmp(&kind(b)).then(a_time.total_cmp(b_time))
        });
        fastest.map(|(gpu, _)| gpu).ok_or_else(|| {
            let reason =
                if objections.is_empty() { self.why_no_gpu() } else { objections.join(", and ") };
            Error::NoGpu { reason }
        })
    }

    fn why_no_gpu(&self) -> String {
        let cuda = self.why_no_cuda();
        match (self.opencl_devices.first(), &self.why_no_opencl) {
            (Some(cpu), _) => {
                format!("no driver shows a GPU, and {cpu} is a CPU, which only --device picks")
            }
            (None, Some(opencl)) => format!("{cuda}, and {opencl}"),
            (None, None) => cuda,
        }
    }

    fn why_no_cuda(&self) -> String {
        match self.cuda_version {
            None => "no NVIDIA driver is installed".into(),
            Some(_) => "the NVIDIA driver shows no device".into(),
        }
    }
}

fn time_by_fp32(gpu: &Device) -> Result<f64, Error> {
    Ok(gpu.limits.fp32_per_second().recip())
}

fn list(devices: &[Device]) -> String {
    devices.iter().map(Device::to_string).collect::<Vec<_>>().join(", ")
}

/// Two parts of a divided card have one address, so that counts only where there is no UUID.
fn is_same_card(cuda: &Device, opencl: &Device) -> bool {
    if !opencl.uuid.is_empty() {
        return cuda.uuid == opencl.uuid;
    }
    opencl.pci_address().is_ok_and(|address| cuda.pci_address().is_ok_and(|other| other == address))
}

/// Whether there is a display controller or an accelerator of AMD's or Intel's on the bus.
fn has_another_make() -> bool {
    minim_os::pci_devices()
        .any(|device| matches!((device.base_class, device.vendor), (0x03 | 0x12, 0x1002 | 0x8086)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Limits;

    fn machine(cards: &[Limits]) -> Survey {
        let device = |(index, limits): (usize, &Limits)| Device {
            index,
            name: format!("sm_{}", limits.architecture),
            uuid: format!("GPU-abcdef0{index}-0000-1111-2222-333344445555"),
            memory_bytes: 8 << 30,
            drives_display: false,
            limits: limits.clone(),
            api: Api::Cuda,
        };
        Survey {
            cuda_version: Some((13, 0)),
            devices: cards.iter().enumerate().map(device).collect(),
            ..Survey::default()
        }
    }

    fn chosen(survey: &Survey, choice: &str) -> Result<usize, String> {
        survey
            .choose(&choice.parse().unwrap())
            .map(|device| device.index)
            .map_err(|error| error.to_string())
    }

    #[test]
    fn auto_takes_the_first_of_the_strongest() {
        let survey = machine(&[Limits::H100, Limits::RTX_4090, Limits::RTX_4090]);
        assert_eq!(chosen(&survey, "auto"), Ok(1));
        assert_eq!(chosen(&survey, "0"), Ok(0));
        assert_eq!(chosen(&survey, "GPU-ABCDEF02-0000"), Ok(2));
    }

    #[test]
    fn the_work_says_which_card_is_fastest_and_which_cannot_do_it() {
        let survey = machine(&[Limits::RTX_4090, Limits::RTX_2080, Limits::H100]);
        let choose = |choice: &str, times: [Option<f64>; 3]| {
            let time = |gpu: &Device| {
                times[gpu.index].ok_or_else(|| Error::NoFp64 { device: gpu.index.to_string() })
            };
            let chosen = survey.choose_fastest(&choice.parse().unwrap(), &time);
            chosen.map(|gpu| gpu.index).map_err(|error| error.to_string())
        };
        assert_eq!(choose("auto", [Some(3.0), Some(2.0), Some(2.0)]), Ok(1));
        assert_eq!(choose("gpu", [None, Some(f64::INFINITY), Some(9.0)]), Ok(2));
        assert_eq!(choose("0", [Some(3.0), Some(2.0), None]), Ok(0));
        assert!(
            choose("2", [Some(3.0), Some(2.0), None]).unwrap_err().starts_with("2 has no FP64")
        );
        let none = choose("auto", [None; 3]).unwrap_err();
        assert!(none.contains("can be used: 0 has no FP64, and 1 has no FP64, and 2"), "{none}");
    }

    #[test]
    fn a_missing_or_old_device_is_named() {
        let survey = machine(&[Limits { architecture: 52, ..Limits::RTX_2080 }]);
        assert_eq!(
            chosen(&survey, "1").unwrap_err(),
            "there is no GPU 1; this machine has GPU 0 (sm_52). Choose another --device"
        );
        assert!(chosen(&survey, "0").unwrap_err().contains("too old"));
        assert!(matches!(survey.choose(&DeviceChoice::Auto), Err(Error::NoGpu { .. })));
        assert_eq!(chosen(&machine(&[Limits::GTX_1080_TI]), "auto"), Ok(0));
        assert!(chosen(&Survey::default(), "0").unwrap_err().contains("no NVIDIA driver"));
    }
}
