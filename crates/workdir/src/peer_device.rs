//! The devices that the numbers of PRPLL and mfakto mean. Nothing says whether PRPLL was built for
//! OpenCL or for CUDA, which count differently, so this machine's devices must tell.

use itertools::Itertools;
use minim_gpu::{Api, Device, DeviceChoice, Survey};

use crate::settings::OpenClPeer;
use crate::{Devices, Settings};

impl Settings {
    /// The device of this machine that these settings choose.
    pub fn local_device(&self) -> DeviceChoice {
        self.meaning_of(self.device.as_ref().map(Devices::first).unwrap_or_default())
    }

    /// What `choice` means in this folder. Where CUDA shows no card, a number can only be the peer's.
    pub fn meaning_of(&self, choice: DeviceChoice) -> DeviceChoice {
        let DeviceChoice::Index(number) = choice else { return choice };
        let lacks_cuda = || minim_gpu::survey().is_ok_and(|survey| survey.devices.is_empty());
        match self.opencl_peer {
            _ if self.is_device_prplls => prpll_device(number),
            Some(OpenClPeer::Prpll) if lacks_cuda() => prpll_device(number),
            Some(OpenClPeer::Mfakto) if lacks_cuda() => mfakto_device(number).unwrap_or(choice),
            _ => choice,
        }
    }
}

/// OpenCL's device `number`, by its CUDA index if it has one. Beside a card that CUDA drives, nobody
/// would have chosen a CPU or its graphics, so that number is then a CUDA index already.
pub fn prpll_device(number: usize) -> DeviceChoice {
    let survey = minim_gpu::survey().unwrap_or_default().with_opencl();
    let Some(device) = survey.opencl_devices.get(number) else {
        return DeviceChoice::Index(number);
    };
    let capabilities = &device.limits.capabilities;
    if !survey.devices.is_empty() && (capabilities.is_cpu || capabilities.shares_host_memory) {
        return DeviceChoice::Index(number);
    }
    survey.gpus().into_iter().find(|gpu| gpu.index == device.index).unwrap_or(device).choice()
}

/// mfakto's tens count platforms and its units their GPUs, both from 1. With no tens it takes AMD's
/// platform, or else the last that has a GPU.
fn mfakto_device(number: usize) -> Option<DeviceChoice> {
    let devices = Survey::of_opencl().ok()?.opencl_devices;
    let is_gpu = |device: &&Device| !device.limits.capabilities.is_cpu;
    let chosen = if number > 10 {
        devices.iter().map(platform).dedup().nth(number / 10 - 1)?
    } else {
        devices.iter().filter(is_gpu).map(platform).max_by_key(|name| name.contains("AMD"))?
    };
    let mut gpus = devices.iter().filter(is_gpu).filter(|gpu| platform(gpu) == chosen);
    gpus.nth((number % 10).saturating_sub(1)).map(Device::choice)
}

fn platform(device: &Device) -> &str {
    match &device.api {
        Api::OpenCl(opencl) => &opencl.platform,
        Api::Cuda => "",
    }
}
