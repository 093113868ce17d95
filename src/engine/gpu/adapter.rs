//! Finding and opening adapters.

use std::sync::Arc;

use serde::Serialize;

use super::allotment::{Allotment, Card};
use super::context::{Gpu, driver, is_discrete, is_software};
use super::device::fault;
use super::driver::missing_driver;
use super::feeder::Feeder;
use super::wgpu_device::WgpuDevice;
use crate::engine::offload::Offload;
use crate::error::{Result, refuse};

const NO_ADAPTER: &str = "no GPU adapter or driver was found";

/// An adapter as `devices` lists it.
#[derive(Debug, Serialize)]
pub(crate) struct Listing {
    pub device: usize,
    pub name: String,
    pub api: String,
    pub driver: String,
    pub software: bool,
    pub binding_bytes: u64,
}

fn allotment() -> Allotment<impl Fn(&str) -> Option<String>> {
    Allotment(|name: &str| Some(std::env::var_os(name)?.to_string_lossy().into_owned()))
}

/// The adapters that this process may use, hardware first.
struct Adapters {
    all: Vec<wgpu::Adapter>,
    /// Whether the node has cards that are not among them.
    hides_cards: bool,
}

impl Adapters {
    /// OpenGL is left out, as it offers a software adapter under another name.
    fn find() -> Result<Self> {
        let backends = wgpu::Backends::VULKAN | wgpu::Backends::METAL | wgpu::Backends::DX12;
        let descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        let flags = wgpu::InstanceFlags::empty().with_env();
        let instance =
            wgpu::Instance::new(wgpu::InstanceDescriptor { backends, flags, ..descriptor });
        let mut all = pollster::block_on(instance.enumerate_adapters(backends));
        all.sort_by_key(|it| (is_software(it), !is_discrete(it)));

        let found = Self { all, hides_cards: false };
        let cards = found.cards();
        let allotted = allotment().among(&cards.iter().map(|it| card(it)).collect::<Vec<_>>())?;
        if allotted.len() == cards.len() {
            return Ok(found);
        }
        let software = found.all.iter().filter(|it| is_software(it));
        let all = allotted.into_iter().map(|at| cards[at]).chain(software).cloned().collect();
        Ok(Self { all, hides_cards: true })
    }

    /// Each card once. Windows lists a card for each API, and Linux for each driver.
    fn cards(&self) -> Vec<&wgpu::Adapter> {
        let mut cards: Vec<&wgpu::Adapter> = Vec::new();
        for adapter in self.all.iter().filter(|it| !is_software(it)) {
            let wgpu::AdapterInfo { backend, device_pci_bus_id: bus, .. } = adapter.get_info();
            let is_other = |it: wgpu::AdapterInfo| {
                it.backend == backend && (bus.is_empty() || it.device_pci_bus_id != bus)
            };
            if cards.iter().all(|it| is_other(it.get_info())) {
                cards.push(adapter);
            }
        }
        cards
    }

    fn why_no_card(&self) -> String {
        match missing_driver() {
            _ if self.hides_cards => format!("no GPU may be used, as {}", allotment().reason()),
            Some(advice) => advice.to_owned(),
            None if self.all.is_empty() => NO_ADAPTER.to_owned(),
            None => "there is no hardware GPU, only a software adapter".to_owned(),
        }
    }

    /// A job that was meant for a card would take many times as long as on the CPU engine.
    fn open(&self, adapter: &wgpu::Adapter) -> Result<Gpu> {
        match allotment().needs_hardware().filter(|_| is_software(adapter)) {
            None => Gpu::open(adapter),
            Some(reason) => Err(fault(format!(
                "{} is a software adapter, far slower than `backend = cpu`, and {reason}; {}",
                adapter.get_info().name,
                missing_driver().filter(|_| self.cards().is_empty() && !self.hides_cards).unwrap_or(
                    "a card needs its Vulkan driver, from nvidia-vulkan-icd, libnvidia-gl-VERSION or mesa-vulkan-drivers"
                )
            ))),
        }
    }
}

fn card(adapter: &wgpu::Adapter) -> Card {
    let wgpu::AdapterInfo { vendor, device: model, device_pci_bus_id: bus, .. } =
        adapter.get_info();
    let facts = std::fs::read_to_string(format!("/proc/driver/nvidia/gpus/{bus}/information"))
        .unwrap_or_default();
    let uuid =
        facts.lines().find_map(|line| Some(line.strip_prefix("GPU UUID:")?.trim().to_owned()));
    Card { vendor, model, is_discrete: is_discrete(adapter), bus, uuid }
}

/// The adapters that may be used, and why no card is among them if the node has one.
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
pub(crate) fn list() -> Result<(Vec<Listing>, Option<String>)> {
    let listing = |(device, adapter): (usize, &wgpu::Adapter)| {
        let info = adapter.get_info();
        Listing {
            device,
            api: info.backend.to_string(),
            driver: driver(&info),
            name: info.name,
            software: is_software(adapter),
            binding_bytes: adapter.limits().max_storage_buffer_binding_size,
        }
    };
    let adapters = Adapters::find()?;
    let lacks_card =
        adapters.cards().is_empty() && (adapters.hides_cards || missing_driver().is_some());
    Ok((
        adapters.all.iter().enumerate().map(listing).collect(),
        lacks_card.then(|| adapters.why_no_card()),
    ))
}

/// For code that picks an adapter by itself, and so could pick another job's card.
#[cfg(feature = "train-gpu")]
pub(crate) fn refuse_hidden_cards() -> Result<()> {
    match Adapters::find()?.hides_cards {
        false => Ok(()),
        true => refuse!(
            "`train_gpu` cannot keep to some of a node's cards, and {}; train on the CPU",
            allotment().reason()
        ),
    }
}

/// The adapters with these numbers. With no numbers, every hardware GPU, or else a software one.
pub(crate) fn open_chosen(devices: &[usize]) -> Result<Vec<Gpu>> {
    let adapters = Adapters::find()?;
    let numbered = |&device: &usize| match adapters.all.get(device) {
        Some(adapter) => adapters.open(adapter),
        None => {
            refuse!("there is no device {device}; `loopcast devices` lists {}", adapters.all.len())
        }
    };
    match (devices, adapters.cards().as_slice(), adapters.all.first()) {
        ([], [], Some(software)) if !adapters.hides_cards => Ok(vec![adapters.open(software)?]),
        ([], [], _) if adapters.hides_cards || missing_driver().is_some() => {
            Err(fault(format!("{}; `backend = cpu` needs no GPU", adapters.why_no_card())))
        }
        ([], [], _) => Err(fault(format!(
            "{NO_ADAPTER}; install a Vulkan driver (Debian's mesa-vulkan-drivers has a software one), \
             or use `backend = cpu`"
        ))),
        ([], cards, _) => cards.iter().map(|it| Gpu::open(it)).collect(),
        _ => devices.iter().map(numbered).collect(),
    }
}

pub(in crate::engine) fn start_chosen(devices: &[usize]) -> Result<Vec<Arc<dyn Offload>>> {
    Ok(open_chosen(devices)?.into_iter().map(start).collect())
}

/// Every hardware GPU. It fails if the machine has cards, and none can be used.
pub(in crate::engine) fn start_hardware() -> Result<Vec<Arc<dyn Offload>>> {
    let adapters = Adapters::find()?;
    match adapters.cards().as_slice() {
        [] if adapters.hides_cards || missing_driver().is_some() => {
            Err(fault(adapters.why_no_card()))
        }
        cards => cards.iter().map(|it| Gpu::open(it).map(start)).collect(),
    }
}

/// A feeder that first tunes the device, while the CPU goes on.
fn start(gpu: Gpu) -> Arc<dyn Offload> {
    Feeder::after(&gpu.name.clone(), move |stops| {
        let tuning = gpu.tuning(gpu.choice(stops)?);
        if !gpu.software {
            gpu.compile_all(&tuning, stops)?;
        }
        Ok((Arc::new(WgpuDevice::new(&gpu, tuning)), tuning))
    })
}
