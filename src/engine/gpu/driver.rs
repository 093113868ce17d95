//! Says which package brings a Vulkan driver for a card that has none.

use std::path::Path;

use super::allotment::{AMD, INTEL, NVIDIA};

/// For a machine on which Vulkan shows no card. Only Linux tells of its cards without a driver.
pub(crate) fn missing_driver() -> Option<&'static str> {
    advice(Path::new("/sys/bus/pci/devices"))
}

fn advice(devices: &Path) -> Option<&'static str> {
    let number = |device: &Path, name| {
        let text = std::fs::read_to_string(device.join(name)).ok()?;
        u32::from_str_radix(text.trim().strip_prefix("0x")?, 16).ok()
    };
    let devices = std::fs::read_dir(devices).ok()?.flatten().map(|entry| entry.path());
    let displays = devices.filter(|it| number(it, "class").is_some_and(|class| class >> 16 == 3));
    let vendors: Vec<u32> = displays.filter_map(|it| number(&it, "vendor")).collect();
    if vendors.contains(&NVIDIA) {
        Some(
            "an NVIDIA card is present but has no Vulkan driver: install libvulkan1 with \
             nvidia-vulkan-icd (Debian) or libnvidia-gl-VERSION (Ubuntu), and start a container with \
             NVIDIA_DRIVER_CAPABILITIES=graphics,compute,utility",
        )
    } else if vendors.contains(&AMD) || vendors.contains(&INTEL) {
        Some(
            "an AMD or Intel card is present but has no Vulkan driver: install libvulkan1 and \
             mesa-vulkan-drivers, and check that you may open /dev/dri/renderD*",
        )
    } else {
        None
    }
}

#[test]
fn the_advice_names_the_package_of_the_card_that_is_there() {
    let folder = tempfile::tempdir().unwrap();
    let add = |bus: &str, class: &str, vendor: &str| {
        std::fs::create_dir(folder.path().join(bus)).unwrap();
        std::fs::write(folder.path().join(bus).join("class"), class).unwrap();
        std::fs::write(folder.path().join(bus).join("vendor"), vendor).unwrap();
        advice(folder.path())
    };
    assert_eq!(add("bridge", "0x060000\n", "0x8086\n"), None);
    assert!(add("radeon", "0x030000\n", "0x1002\n").unwrap().contains("mesa-vulkan-drivers"));
    assert!(add("h100", "0x030200\n", "0x10de\n").unwrap().contains("nvidia-vulkan-icd"));
}
