//! One card under several platforms, as when both ROCm and Mesa are installed, or one driver is
//! registered twice.

use crate::{Api, Device};

/// The devices of all `platforms`. Each that another drives better gets that one's index.
pub(super) fn merge(platforms: Vec<Vec<Device>>) -> Vec<Device> {
    let with_twin = |(listed, position): (&Vec<Device>, usize)| {
        let mut device = listed[position].clone();
        // A platform's own devices are all different, though they may look alike, as the parts of
        // a divided card do. They are matched with another's in order.
        let rank = listed[..position].iter().filter(|it| look_alike(it, &device)).count();
        let namesakes = platforms
            .iter()
            .filter_map(|other| other.iter().filter(|it| look_alike(it, &device)).nth(rank));
        let best = namesakes.min_by_key(|it| (!it.is_supported(), !it.has_fp64(), it.index));
        if let (Some(best), Api::OpenCl(opencl)) = (best, &mut device.api)
            && best.index != device.index
        {
            (device.index, opencl.opencl_twin) = (best.index, best.opencl_number());
        }
        device
    };
    let places = platforms.iter().flat_map(|listed| (0..listed.len()).map(move |at| (listed, at)));
    places.map(with_twin).collect()
}

/// The address counts first, since each driver makes up its own UUID and name for a card.
fn look_alike(a: &Device, b: &Device) -> bool {
    match (address(a), address(b)) {
        (Some(a), Some(b)) => a == b,
        _ if !a.uuid.is_empty() && !b.uuid.is_empty() => a.uuid == b.uuid,
        _ => a.name == b.name,
    }
}

fn address(device: &Device) -> Option<&str> {
    let Api::OpenCl(opencl) = &device.api else { return None };
    opencl.pci_address.as_deref()
}
