//! One channel of an image, on the device.

use ocl::{Buffer, Event, Queue};
use sdk_common::{Error, Result, memory, timeline};

use crate::Size;

/// The alignment of a wide plane's rows, in floats. Rows start a multiple of 128 bytes apart, so
/// that a GPU reads them in whole vectors.
const ROW_ALIGNMENT: usize = 32;

/// The most floats in a plane, since the kernels index a plane with 32-bit integers.
const MAX_FLOATS: usize = i32::MAX as usize;

/// A rectangle of `f32` in a device buffer, row by row.
#[derive(Clone, Debug)]
pub struct Plane {
    buffer: Buffer<f32>,
    size: Size,
    pitch: usize,
}

impl Plane {
    /// A new plane, with its rows aligned for speed.
    ///
    /// # Errors
    ///
    /// If the size is out of range, or an OpenCL call fails.
    pub fn new(queue: &Queue, size: Size) -> Result<Self> {
        Self::wrap(memory::buffer(queue, Self::floats_for(size))?, size, pitch_for(size[0]))
    }

    /// A plane in a buffer of your own, whose rows start `pitch` floats apart. The kernels are
    /// fastest when `pitch` is a multiple of 4.
    ///
    /// # Errors
    ///
    /// If the buffer does not hold that size at that pitch.
    pub fn wrap(buffer: Buffer<f32>, size @ [width, height]: Size, pitch: usize) -> Result<Self> {
        let room = buffer.len().min(MAX_FLOATS);
        if width == 0 || height == 0 || pitch < width || pitch.saturating_mul(height) > room {
            return Err(Error::Input(format!(
                "a {width} x {height} plane with pitch {pitch} does not fit {room} floats"
            )));
        }
        Ok(Self { buffer, size, pitch })
    }

    /// The number of floats that [`new`](Self::new) allocates for a plane of this size.
    pub fn floats_for([width, height]: Size) -> usize {
        pitch_for(width).saturating_mul(height)
    }

    /// A new plane that holds a copy of `pixels`.
    ///
    /// # Errors
    ///
    /// If a length does not match the shape, or an OpenCL call fails.
    pub fn upload(queue: &Queue, pixels: &[f32], size: Size) -> Result<Self> {
        if size[0].checked_mul(size[1]) != Some(pixels.len()) {
            let [width, height] = size;
            return Err(Error::Input(format!(
                "{} pixels are not {width} x {height}",
                pixels.len()
            )));
        }
        let (plane, mut event) = (Self::new(queue, size)?, Event::empty());
        // SAFETY: the buffer is new, so this is its only mapping and no command uses it.
        let mut mapped = unsafe { plane.buffer.map().write_invalidate().enq()? };
        for (line, row) in mapped.chunks_mut(plane.pitch).zip(pixels.chunks(size[0])) {
            line[..size[0]].copy_from_slice(row);
            line[size[0]..].fill(f32::NAN); // so that a kernel which relies on the gaps fails
        }
        mapped.unmap().enew(&mut event).enq()?;
        event.wait_for()?;
        timeline::transfer("upload", &event);
        Ok(plane)
    }

    /// A host copy, with no gaps between the rows.
    ///
    /// # Errors
    ///
    /// If an OpenCL call fails.
    pub fn download(&self) -> Result<Vec<f32>> {
        let (mut pixels, mut event) = (memory::zeros(self.size[0] * self.size[1])?, Event::empty());
        let [width, height] = self.size;
        let read = self.buffer.read(&mut pixels).enew(&mut event);
        read.rect([0; 3], [0; 3], [width, height, 1], 4 * self.pitch, 0, 4 * width, 0).enq()?;
        timeline::transfer("download", &event);
        Ok(pixels)
    }

    /// The device buffer that holds the plane.
    pub fn buffer(&self) -> &Buffer<f32> {
        &self.buffer
    }

    /// The plane's width and height.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The floats from one row's start to the next.
    pub fn pitch(&self) -> usize {
        self.pitch
    }
}

fn pitch_for(width: usize) -> usize {
    // A narrow plane is aligned to only 4 floats, since it would otherwise be mostly padding.
    let alignment = if width < 8 * ROW_ALIGNMENT { 4 } else { ROW_ALIGNMENT };
    width.div_ceil(alignment).saturating_mul(alignment)
}
