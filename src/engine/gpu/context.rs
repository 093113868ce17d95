//! An open adapter: its limits, its faults, and the pipelines that it has compiled.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::{Arc, Mutex, OnceLock};

use super::device::{fault, lock};
use super::kernel::Arithmetic;
use super::shader::Variant;
use super::tuning::{Choice, Tuning, host_share_bytes};
use crate::error::{Error, Result};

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
    pipelines: Arc<Mutex<HashMap<Variant, Pipeline>>>,
    fault: Arc<OnceLock<String>>,
}

#[derive(Clone)]
pub(super) struct Pipeline {
    pub layout: wgpu::BindGroupLayout,
    pub pipeline: wgpu::ComputePipeline,
}

pub(super) fn is_software(adapter: &wgpu::Adapter) -> bool {
    adapter.get_info().device_type == wgpu::DeviceType::Cpu
}

pub(super) fn is_discrete(adapter: &wgpu::Adapter) -> bool {
    adapter.get_info().device_type == wgpu::DeviceType::DiscreteGpu
}

pub(super) fn driver(info: &wgpu::AdapterInfo) -> String {
    format!("{} {}", info.driver, info.driver_info).trim().to_owned()
}

impl Gpu {
    pub(super) fn open(adapter: &wgpu::Adapter) -> Result<Self> {
        let (info, software) = (adapter.get_info(), is_software(adapter));
        let name = info.name.clone() + if software { " (a software adapter)" } else { "" };
        let descriptor = wgpu::DeviceDescriptor {
            required_limits: adapter.limits(),
            required_features: adapter.features() & Arithmetic::Native.features(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))
            .map_err(|cause| fault(format!("cannot open {name}: {cause}")))?;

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

    /// Marks the device as failed. The first cause is the one that is reported.
    pub(super) fn fail(&self, cause: impl Display) -> Error {
        let cause = self.fault.get_or_init(|| cause.to_string());
        fault(format!("{} failed: {}", self.name, cause.trim()))
    }

    pub(super) fn check(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |cause| Err(self.fail(cause)))
    }

    pub(super) fn pipeline(&self, variant: Variant) -> Pipeline {
        let compile = || {
            let is_read_only = (0..3 + variant.banks).map(|binding| binding != 0 && binding != 2);
            self.compile(variant.source(), is_read_only)
        };
        lock(&self.pipelines).entry(variant).or_insert_with(compile).clone()
    }

    /// The entry point is `advance`, and `is_read_only` has an item for each storage buffer.
    pub(super) fn compile(
        &self,
        source: String,
        is_read_only: impl Iterator<Item = bool>,
    ) -> Pipeline {
        let entry = |(binding, read_only)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        };
        let entries: Vec<_> = (0..).zip(is_read_only).map(entry).collect();
        let (device, source) = (&self.device, wgpu::ShaderSource::Wgsl(source.into()));
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &entries,
        });
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&layout)],
            ..Default::default()
        });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&pipeline_layout),
            module: &device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: Some("advance"),
            compilation_options: Default::default(),
            cache: None,
        });
        Pipeline { layout, pipeline }
    }

    /// Binds the buffers to the bindings from 0 on, and dispatches.
    pub(super) fn dispatch<'a>(
        &self,
        pass: &mut wgpu::ComputePass,
        Pipeline { layout, pipeline }: &Pipeline,
        buffers: impl IntoIterator<Item = wgpu::BufferBinding<'a>>,
        workgroups: u32,
    ) {
        let entry = |(binding, buffer)| wgpu::BindGroupEntry {
            binding,
            resource: wgpu::BindingResource::Buffer(buffer),
        };
        let entries: Vec<_> = (0..).zip(buffers).map(entry).collect();
        let descriptor = wgpu::BindGroupDescriptor { label: None, layout, entries: &entries };
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &self.device.create_bind_group(&descriptor), &[]);
        pass.dispatch_workgroups(workgroups, 1, 1);
    }
}
