//! Finding the platforms' devices.

use std::env;
use std::ffi::OsString;
use std::sync::{LazyLock, Mutex, PoisonError};

use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, Device as Handle};
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, ClError};
use opencl3::platform::{Platform, get_platforms};

use super::arithmetic::Arithmetic;
use super::twins;
use crate::device::uuid_text;
use crate::{Api, Capabilities, Device, FftLibrary, Limits, OpenCl};

/// The threads in the largest block that our kernels have.
const BLOCK_THREADS: usize = 256;

/// Some drivers give the size of L1 as that of their cache, so a smaller one is not believed.
const MIN_L2_BYTES: u64 = 4 << 20;

/// The makers' numbers on the PCI bus.
const AMD: u32 = 0x1002;
const NVIDIA: u32 = 0x10de;
const INTEL: u32 = 0x8086;

/// While PoCL is starting in one thread, it tells any other that it has no device.
static ASKING: Mutex<()> = Mutex::new(());

/// The CUDA toolkit's loader cuts this list of drivers at its first colon, in our own environment.
const DRIVERS_VARIABLE: &str = "OCL_ICD_FILENAMES";
static DRIVERS: LazyLock<Option<OsString>> = LazyLock::new(|| env::var_os(DRIVERS_VARIABLE));

/// What a child process needs in its environment, to find the devices that this one has found.
pub fn environment() -> Option<(&'static str, OsString)> {
    DRIVERS.clone().map(|drivers| (DRIVERS_VARIABLE, drivers))
}

/// Every platform's devices, with indices from `first_index`; or why there is none.
pub(crate) fn devices(first_index: usize) -> Result<Vec<Device>, String> {
    let _alone = ASKING.lock().unwrap_or_else(PoisonError::into_inner);
    LazyLock::force(&DRIVERS);
    if !cl3::is_opencl_runtime_available() {
        return Err("OpenCL's library is not installed".into());
    }
    let platforms = match get_platforms() {
        Ok(platforms) if !platforms.is_empty() => platforms,
        Ok(_) | Err(ClError(CL_PLATFORM_NOT_FOUND_KHR)) => {
            return Err("no OpenCL platform is installed".into());
        }
        Err(error) => return Err(format!("OpenCL failed to start ({error})")),
    };
    let (mut listings, mut count) = (Vec::new(), 0);
    for platform in platforms {
        let mut listed = Vec::new();
        // A driver whose card has been taken out must not hide the others' devices.
        for id in platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default() {
            let number = count + listed.len();
            listed.extend(describe(platform, Handle::new(id), first_index + number, number));
        }
        count += listed.len();
        listings.push(listed);
    }
    let devices = twins::merge(listings);
    if devices.is_empty() { Err("no OpenCL platform has a device".into()) } else { Ok(devices) }
}

fn describe(
    platform: Platform,
    handle: Handle,
    index: usize,
    number: usize,
) -> Result<Device, ClError> {
    let requirements = [
        (handle.available()?, "its driver marks it as unavailable"),
        (handle.compiler_available()?, "its driver has no compiler"),
        (has_version_1_2(handle), "its driver is older than OpenCL 1.2"),
        (handle.endian_little()?, "it is big-endian"),
        (handle.max_work_group_size()? >= BLOCK_THREADS, "its work-groups are too small"),
    ];
    let is_cpu = handle.dev_type()? & CL_DEVICE_TYPE_CPU != 0;
    let extensions = handle.extensions()?;
    let has = |extension| extensions.split(' ').any(|name| name == extension);
    // AMD's plain name is that of the chip, such as gfx1100.
    let board = has("cl_amd_device_attribute_query").then(|| handle.board_name_amd().ok());
    let name = board.flatten().filter(|name| !name.is_empty()).map_or_else(|| handle.name(), Ok)?;
    let uuid = has("cl_khr_device_uuid").then(|| handle.uuid_khr().ok()).flatten();
    let local_bytes = handle.local_mem_size()?.try_into().unwrap_or(u32::MAX);
    let Arithmetic { fp32_lanes, fp32_per_fp64 } = if is_cpu {
        Arithmetic::of_cpu(handle.native_vector_width_float()?)
    } else {
        gpu_arithmetic(handle).unwrap_or(Arithmetic::UNKNOWN)
    };
    Ok(Device {
        index,
        name: name.trim().into(),
        uuid: uuid.map(uuid_text).unwrap_or_default(),
        memory_bytes: handle.global_mem_size()?,
        drives_display: has("cl_nv_device_attribute_query")
            && handle.compute_kernel_exec_timeout_nv().is_ok_and(|limited| limited != 0),
        limits: Limits {
            capabilities: Capabilities {
                has_fp64: has("cl_khr_fp64"),
                runs_cuda_kernels: false,
                fft_library: FftLibrary::Vkfft,
                can_copy_to_peers: false,
                is_cpu,
                shares_host_memory: is_cpu || handle.host_unified_memory().unwrap_or(false),
            },
            architecture: 0,
            multiprocessors: handle.max_compute_units()?,
            clock_khz: handle.max_clock_frequency()?.saturating_mul(1000),
            threads_per_multiprocessor: 0,
            blocks_per_multiprocessor: 0,
            registers_per_multiprocessor: 0,
            shared_bytes_per_multiprocessor: local_bytes,
            shared_bytes_per_block: local_bytes,
            l2_bytes: handle.global_mem_cache_size()?.max(MIN_L2_BYTES),
            memory_bytes_per_second: 0,
            fp32_per_fp64,
            fp32_lanes,
        },
        api: Api::OpenCl(Box::new(OpenCl {
            number,
            platform: platform.name()?,
            has_cuda_twin: false,
            opencl_twin: None,
            defect: requirements.into_iter().find(|(is_met, _)| !is_met).map(|(_, lack)| lack),
            pci_address: pci_address(handle, has),
            handle,
        })),
    })
}

/// Both the device and its compiler must have it. OpenCL 1.0 cannot be asked about the compiler.
fn has_version_1_2(handle: Handle) -> bool {
    let older = ["OpenCL 1.0", "OpenCL 1.1", "OpenCL C 1.0", "OpenCL C 1.1"];
    let mut versions = [handle.version(), handle.opencl_c_version()].into_iter().flatten();
    !versions.any(|version| older.iter().any(|old| version.starts_with(old)))
}

fn gpu_arithmetic(handle: Handle) -> Option<Arithmetic> {
    match handle.vendor_id().ok()? {
        AMD => handle.name().ok().map(|name| Arithmetic::of_amd(&name)),
        NVIDIA => {
            let major = handle.compute_capability_major_nv().ok()?;
            Some(Arithmetic::of_nvidia(10 * major + handle.compute_capability_minor_nv().ok()?))
        }
        // Only the drivers of old chips lack this query.
        INTEL => Some(Arithmetic::of_intel(handle.device_ip_version_intel().unwrap_or(0))),
        _ => None,
    }
}

/// The address as Linux writes it, from the standard's extension or from a maker's older one.
fn pci_address(handle: Handle, has: impl Fn(&'static str) -> bool) -> Option<String> {
    let [domain, bus, device, function] = if has("cl_khr_pci_bus_info") {
        let at = handle.pcibusinfokhr_intel().ok()?;
        [at.pci_domain, at.pci_bus, at.pci_device, at.pci_function]
    } else if has("cl_nv_device_attribute_query") {
        let slot = handle.pci_slot_id_nv().ok()?;
        [0, handle.pci_bus_id_nv().ok()?, slot >> 3, slot & 7]
    } else if has("cl_amd_device_attribute_query") {
        let at = handle.topology_amd().ok()?;
        [0, at.bus, at.device, at.function].map(u32::from)
    } else {
        return None;
    };
    Some(format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}"))
}
