//! A copy of a plane as an OpenCL image, for the `image` rung.

use ocl::enums::{ImageChannelDataType, ImageChannelOrder, MemObjectType};
use ocl::{Event, Image, MemFlags};
use sdk_common::{Result, timeline};

use crate::engine::executor::Executor;
use crate::{Plane, Size};

pub struct ImageCopy {
    executor: Executor,
    /// The latest image and its size. The image is reused for the next plane of the same size.
    kept: Option<(Size, Image<f32>)>,
}

impl ImageCopy {
    pub fn new(executor: &Executor) -> Self {
        Self { executor: executor.clone(), kept: None }
    }

    /// Starts copying `plane` into an image, and adds that command to `events`.
    pub fn of(&mut self, plane: &Plane, events: &mut Vec<Event>) -> Result<&Image<f32>> {
        // OpenCL copies from a buffer to an image as if the rows had no gaps between them. So the
        // image is as wide as the plane's pitch, and the kernel never reads the extra columns.
        let size @ [width, height] = [plane.pitch(), plane.size()[1]];
        let image = match self.kept.take() {
            Some((kept_size, image)) if kept_size == size => image,
            _ => {
                self.executor.device.require_float_image(size)?;
                Image::builder()
                    .image_type(MemObjectType::Image2d)
                    .channel_order(ImageChannelOrder::R)
                    .channel_data_type(ImageChannelDataType::Float)
                    .dims([width, height])
                    .flags(MemFlags::READ_ONLY)
                    .queue(self.executor.queue.clone())
                    .build()?
            }
        };
        let mut event = Event::empty();
        let copy = plane.buffer().cmd().queue(&self.executor.queue).enew(&mut event);
        copy.copy_to_image(&image, [0; 3], [width, height, 1]).enq()?;
        timeline::transfer("copy to image", &event);
        events.push(event);
        Ok(&self.kept.insert((size, image)).1)
    }
}
