//! Whole images: borders, and pieces for an image that is larger than the device.

use std::collections::hash_map::{Entry, HashMap};
use std::ops::Range;

use ocl::{Event, Queue};
use rayon::prelude::*;
use sdk_common::{Compiler, DeviceInfo, Error, Limits, Result, memory};

use crate::plan::fft_pays;
use crate::plane::require_size;
use crate::{Border, Filter, Plan, Plane, Rung, Size, Tuning, Values};

/// The most floats in a piece. Larger ones are no faster, and need more host memory.
const MAX_PIECE_FLOATS: usize = 96 << 20;

/// A filter and a border on one device. Kernels are built when first needed, and then reused.
pub struct Convolver {
    compiler: Compiler,
    device: DeviceInfo,
    queue: Queue,
    filter: Filter,
    border: Border,
    rung: Option<Rung>,
    /// By whether the FFT pays, and by what the image holds.
    plans: HashMap<(bool, Values), Plan>,
}

impl Convolver {
    /// A convolver that runs on `queue`, which is on `device`, with the fastest rung.
    pub fn new(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        filter: Filter,
        border: Border,
    ) -> Self {
        let (compiler, device, queue) = (compiler.clone(), device.clone(), queue.clone());
        Self { compiler, device, queue, filter, border, rung: None, plans: HashMap::new() }
    }

    /// Uses `rung` for every image, or with `None` the fastest for each.
    pub fn with_rung(self, rung: Option<Rung>) -> Self {
        Self { rung, plans: HashMap::new(), ..self }
    }

    /// Builds the kernels for an image of `size` that holds `values`, and tells their rung.
    pub fn prepare(&mut self, size: Size, values: Values) -> Result<Rung> {
        Ok(self.plan(self.border.output_size(size, &self.filter)?, values)?.rung())
    }

    /// Filters `image`, which is `size` and has no gaps between its rows. The result has
    /// [`Border::output_size`].
    pub fn apply(&mut self, image: &[f32], size: Size) -> Result<Vec<f32>> {
        require_size(image, size)?;
        let whole @ [width, height] = self.border.output_size(size, &self.filter)?;
        let values = Values::of(image);
        let [piece_width, piece_height] =
            piece_size(whole, self.filter.size(), &self.device.limits)?;

        let mut result = memory::zeros(width * height)?;
        for top in (0..height).step_by(piece_height) {
            for left in (0..width).step_by(piece_width) {
                let piece =
                    [left..width.min(left + piece_width), top..height.min(top + piece_height)];
                let input = self.upload_padded(image, size, &piece)?;
                let output = Plane::new(&self.queue, [piece[0].len(), piece[1].len()])?;
                memory::poison(output.buffer())?;
                let events = self.plan(whole, values)?.enqueue_valid(&input, &output)?;
                events.iter().try_for_each(|event| event.wait_for())?;

                let rows = result[top * width..].chunks_mut(width);
                for (row, part) in rows.zip(output.download()?.chunks(piece[0].len())) {
                    row[piece[0].clone()].copy_from_slice(part);
                }
            }
        }
        Ok(result)
    }

    /// Starts filtering a plane that is on the device into another, of [`Border::output_size`].
    /// `values` is your word on what it holds; [`Values::Any`] is always right.
    pub fn enqueue(&mut self, image: &Plane, values: Values, output: &Plane) -> Result<Vec<Event>> {
        let size = self.border.output_size(image.size(), &self.filter)?;
        self.plan(size, values)?.enqueue(image, output)
    }

    fn plan(&mut self, size: Size, values: Values) -> Result<&mut Plan> {
        let Self { compiler, device, queue, filter, .. } = self;
        let fft = self.rung.is_none() && fft_pays(device, filter, size, values);
        let tuning = Tuning { values, group: None, border: self.border };
        Ok(match self.plans.entry((fft, values)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(match self.rung {
                Some(rung) => Plan::build(compiler, device, queue, filter, rung, tuning)?,
                None => Plan::build_best(compiler, device, queue, filter, size, tuning)?,
            }),
        })
    }

    /// Where the input for `outputs` comes from, along one axis of an image with `len` pixels.
    fn sources(&self, axis: usize, outputs: Range<usize>, len: usize) -> Vec<Option<usize>> {
        let padded = outputs.start..outputs.end + self.filter.size()[axis] - 1;
        padded.map(|place| self.border.source(place, self.filter.centre()[axis], len)).collect()
    }

    fn upload_padded(&self, image: &[f32], size: Size, piece: &[Range<usize>; 2]) -> Result<Plane> {
        let [columns, rows] =
            [0, 1].map(|axis| self.sources(axis, piece[axis].clone(), size[axis]));
        let mut padded = memory::zeros(columns.len() * rows.len())?;
        padded.par_chunks_mut(columns.len()).zip(&rows).for_each(|(line, row)| {
            for (pixel, column) in line.iter_mut().zip(&columns) {
                *pixel = row.zip(*column).map_or(0.0, |(y, x)| image[y * size[0] + x]);
            }
        });
        Plane::upload(&self.queue, &padded, [columns.len(), rows.len()])
    }
}

/// The outputs that go to the device at a time: strips of whole rows, unless those are too long.
fn piece_size(whole: Size, filter: Size, limits: &Limits) -> Result<Size> {
    // The input, the output and what lies between two passes are on the device together.
    let room = (limits.buffer_bytes.min(limits.memory_bytes / 4) / 4).min(MAX_PIECE_FLOATS);
    let rows_that_fit = |width: usize| {
        (room / Plane::floats_for([width + filter[0] - 1, 1]) + 1).saturating_sub(filter[1])
    };
    // A strip much thinner than the filter would be mostly overlap.
    let mut width = whole[0];
    while width > filter[0] && rows_that_fit(width) < filter[1].min(whole[1])
        || width > 1 && rows_that_fit(width) == 0
    {
        width = width.div_ceil(2);
    }
    match rows_that_fit(width) {
        0 => Err(Error::Input("the filter is larger than the device's biggest buffer".into())),
        rows => Ok([width, rows.min(whole[1])]),
    }
}
