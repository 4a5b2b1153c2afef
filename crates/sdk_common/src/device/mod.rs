//! Devices: what they are, and contexts, queues and sub-devices on them.

pub(crate) mod clock;
pub(crate) mod contexts;
pub(crate) mod diagnosis;
pub(crate) mod discover;
mod info;
mod limits;
pub(crate) mod select;
mod subdevices;

pub use discover::devices;
pub use info::{DeviceInfo, Kind, context};
pub use limits::Limits;
pub use select::default_device;
