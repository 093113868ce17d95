//! Finding and opening adapters.

use std::fmt::Display;
use std::sync::{Arc, OnceLock};

use serde::Serialize;

use super::allotment::{Allotment, Card};
use super::kernel::Pipelines;
use super::wgpu_device::WgpuDevice;
use super::{Arithmetic, Choice, Feeder, Pacing, Tuning, host_share_bytes, missing_driver};
use crate::engine::Offload;
use crate::error::{Error, Result, refuse};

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

/// An open device. Clones share it.
#[derive(Clone)]
pub(crate) struct Gpu {
    pub name: String,
    pub software: bool,
    /// The adapter's model, API and driver.
    pub identity: String,
    is_discrete: bool,
    pub(super) device: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    pub(super) pipelines: Arc<Pipelines>,
    fault: Arc<OnceLock<String>>,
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
            Some(reason) => Err(Error::failure(format!(
                "{} is a software adapter, far slower than --backend cpu, and {reason}; {}",
                adapter.get_info().name,
                missing_driver().filter(|_| self.cards().is_empty() && !self.hides_cards).unwrap_or(
                    "a card needs its Vulkan driver, from nvidia-vulkan-icd, libnvidia-gl-VERSION or mesa-vulkan-drivers"
                )
            ))),
        }
    }
}

fn is_software(adapter: &wgpu::Adapter) -> bool {
    adapter.get_info().device_type == wgpu::DeviceType::Cpu
}

fn is_discrete(adapter: &wgpu::Adapter) -> bool {
    adapter.get_info().device_type == wgpu::DeviceType::DiscreteGpu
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

fn driver(info: &wgpu::AdapterInfo) -> String {
    format!("{} {}", info.driver, info.driver_info).trim().to_owned()
}

/// The adapters that may be used, and why no card is among them if the node has one.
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
            "--train-gpu cannot keep to some of a node's cards, and {}; train on the CPU",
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
            Err(Error::failure(format!("{}; --backend cpu needs no GPU", adapters.why_no_card())))
        }
        ([], [], _) => Err(Error::failure(format!(
            "{NO_ADAPTER}; install a Vulkan driver (Debian's mesa-vulkan-drivers has a software one), \
             or use --backend cpu"
        ))),
        ([], cards, _) => cards.iter().map(|it| Gpu::open(it)).collect(),
        _ => devices.iter().map(numbered).collect(),
    }
}

pub(in crate::engine) fn start_chosen(devices: &[usize]) -> Result<Vec<Arc<dyn Offload>>> {
    Ok(open_chosen(devices)?.into_iter().map(Gpu::start).collect())
}

/// Every hardware GPU. It fails if the machine has cards, and none can be used.
pub(in crate::engine) fn start_hardware() -> Result<Vec<Arc<dyn Offload>>> {
    let adapters = Adapters::find()?;
    match adapters.cards().as_slice() {
        [] if adapters.hides_cards || missing_driver().is_some() => {
            Err(Error::failure(adapters.why_no_card()))
        }
        cards => cards.iter().map(|it| Ok(Gpu::open(it)?.start())).collect(),
    }
}

impl Gpu {
    fn open(adapter: &wgpu::Adapter) -> Result<Self> {
        let (info, software) = (adapter.get_info(), is_software(adapter));
        let name = info.name.clone() + if software { " (a software adapter)" } else { "" };
        let descriptor = wgpu::DeviceDescriptor {
            required_limits: adapter.limits(),
            required_features: adapter.features() & Arithmetic::Native.features(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))
            .map_err(|cause| Error::failure(format!("cannot open {name}: {cause}")))?;

        // Without handlers, wgpu treats these as fatal.
        let fault = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (fault.clone(), fault.clone());
        device.on_uncaptured_error(Arc::new(move |error| drop(on_error.set(error.to_string()))));
        device.set_device_lost_callback(move |_, why| drop(on_loss.set(format!("lost {why}"))));
        Ok(Self {
            name,
            software,
            identity: format!("{}, {}, {}", info.name, info.backend, driver(&info)),
            is_discrete: is_discrete(adapter),
            device,
            queue,
            pipelines: Arc::default(),
            fault,
        })
    }

    pub fn has(&self, arithmetic: Arithmetic) -> bool {
        self.device.features().contains(arithmetic.features())
    }

    /// The choice, with the device's limits.
    pub fn tuning(&self, choice: Choice) -> Tuning {
        let limits = self.device.limits();
        let largest = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size);
        Tuning {
            choice,
            binding_bytes: 1 << largest.ilog2().min(30),
            banks: limits.max_storage_buffers_per_shader_stage.saturating_sub(3).clamp(1, 28),
            // Without memory of its own, an adapter also keeps its copies and its spare room there.
            host_bytes: host_share_bytes() / if self.is_discrete { 1 } else { 4 },
            state_is_on_host: !self.is_discrete,
            wide_from: Tuning::WIDE_FROM,
            tallies: false,
        }
    }

    /// A feeder with these very settings.
    pub fn feeder(&self, tuning: Tuning, pacing: Pacing) -> Arc<Feeder> {
        Feeder::new(&self.name, Arc::new(WgpuDevice::new(self, tuning)), tuning, pacing)
    }

    /// A feeder that first tunes the device, while the CPU goes on.
    fn start(self) -> Arc<dyn Offload> {
        Feeder::after(&self.name.clone(), move |stops| {
            let tuning = self.tuning(self.choice(stops)?);
            if !self.software {
                self.compile_all(&tuning, stops)?;
            }
            Ok((Arc::new(WgpuDevice::new(&self, tuning)), tuning))
        })
    }

    /// Marks the device as failed. The first cause is the one that is reported.
    pub(super) fn fail(&self, cause: impl Display) -> Error {
        let cause = self.fault.get_or_init(|| cause.to_string());
        Error::failure(format!("{} failed: {}", self.name, cause.trim()))
    }

    pub(super) fn check(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |cause| Err(self.fail(cause)))
    }
}
