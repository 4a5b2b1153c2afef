//! A filter built on one rung, and the choice of rung for `auto`.

use ocl::{Event, Queue};
use sdk_common::{Compiler, DeviceInfo, Error, Kind, Result, memory};

use crate::direct::Direct;
use crate::fft::{self, Fft};
use crate::pad::Pad;
use crate::{Border, Filter, Plane, Rung, Size, Values};

/// What one point of an FFT tile costs, in direct multiply-adds, as measured on each kind.
const FFT_COST_ON_GPU: usize = 235;
const FFT_COST_ON_CPU: usize = 145;

/// What a [`Plan`] is built for, besides its filter.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Tuning {
    /// What the images hold. The default, [`Values::Any`], is right for all of them.
    pub values: Values,
    /// The work-group of the direct rungs, or `None` for their own choice.
    pub group: Option<Size>,
    /// What lies past the input's edge. The default is [`Border::Valid`].
    pub border: Border,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { values: Values::Any, group: None, border: Border::Valid }
    }
}

/// A filter, built on one rung for one queue.
pub struct Plan {
    rung: Rung,
    filter: Filter,
    pad: Option<Pad>,
    passes: Vec<Pass>,
    queue: Queue,
    /// What the row pass of a separable filter leaves for the column pass.
    between: Option<Plane>,
}

enum Pass {
    Direct(Direct),
    Fft(Fft),
}

impl Plan {
    /// Builds `rung`. [`Error::Unavailable`] says why the device's limits bar it.
    pub fn build(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        filter: &Filter,
        rung: Rung,
        tuning: Tuning,
    ) -> Result<Self> {
        if rung.needs_finite_values() && tuning.values == Values::Any {
            return Err(Error::Input(format!(
                "the {rung} kernel would spread a NaN or an infinity over the image; use auto"
            )));
        }
        let passes = filter.passes.iter().map(|matrix| match rung.is_fft() {
            true => Fft::build(compiler, device, queue, matrix, rung.kind).map(Pass::Fft),
            false => {
                Direct::build(compiler, device, queue, matrix, rung.kind, tuning).map(Pass::Direct)
            }
        });
        let passes = passes.collect::<Result<_>>()?;
        let has_border = tuning.border != Border::Valid;
        let pad =
            has_border.then(|| Pad::build(compiler, device, queue, tuning.border)).transpose()?;
        Ok(Self { rung, filter: filter.clone(), pad, passes, queue: queue.clone(), between: None })
    }

    /// Builds the fastest rung that the device's limits allow, for outputs of about `size`.
    pub fn build_best(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        filter: &Filter,
        size: Size,
        tuning: Tuning,
    ) -> Result<Self> {
        let (fft, direct): (_, &[_]) = match device.kind {
            Kind::Cpu => (Rung::FFT_CPU, &[Rung::ROWS]),
            _ => (Rung::FFT, &[Rung::BLOCKED, Rung::TILED]),
        };
        let fft = fft_pays(device, filter, size, tuning.values).then_some(fft);
        let paired = pairing_pays(device, filter, tuning.values).then_some(Rung::PAIRED);
        for &rung in fft.iter().chain(&paired).chain(direct) {
            // Only limits lead on to the next rung. A failed build is an error.
            match Self::build(compiler, device, queue, filter, rung, tuning) {
                Err(Error::Unavailable(_)) => {}
                other => return other,
            }
        }
        Self::build(compiler, device, queue, filter, Rung::PLAIN_FIXED, tuning)
    }

    /// The rung that was built.
    pub fn rung(&self) -> Rung {
        self.rung
    }

    /// Starts the kernels. `output` must have [`Border::output_size`], and be in another buffer.
    pub fn enqueue(&mut self, input: &Plane, output: &Plane) -> Result<Vec<Event>> {
        let Some(pad) = &self.pad else {
            return self.enqueue_valid(input, output);
        };
        let (padded, event) = pad.enqueue(input, &self.filter)?;
        Ok([vec![event], self.enqueue_valid(&padded, output)?].concat())
    }

    pub(crate) fn enqueue_valid(&mut self, input: &Plane, output: &Plane) -> Result<Vec<Event>> {
        let size @ [width, height] = Border::Valid.output_size(input.size(), &self.filter)?;
        if output.size() != size || output.buffer().as_ptr() == input.buffer().as_ptr() {
            return Err(Error::Input(format!(
                "the output must be a separate {width} x {height} plane"
            )));
        }
        let [row, column] = &mut self.passes[..] else {
            return self.passes[0].enqueue(input, output);
        };
        let size = [width, input.size()[1]];
        let between = match self.between.take() {
            Some(plane) if plane.size() == size => plane,
            _ => {
                let plane = Plane::new(&self.queue, size)?;
                memory::poison(plane.buffer())?;
                plane
            }
        };
        let between = self.between.insert(between);
        Ok([row.enqueue(input, between)?, column.enqueue(between, output)?].concat())
    }
}

impl Pass {
    fn enqueue(&mut self, input: &Plane, output: &Plane) -> Result<Vec<Event>> {
        match self {
            Self::Direct(direct) => direct.enqueue(input, output),
            Self::Fft(fft) => fft.enqueue(input, output),
        }
    }
}

/// Smaller filters are bound by memory, and the unrolled code of larger ones outgrows the
/// instruction cache. It is longest when three columns are left over from the groups of four.
fn pairing_pays(device: &DeviceInfo, filter: &Filter, values: Values) -> bool {
    let [width, height] = filter.passes[0].size;
    let tallest = if width % 4 == 3 { 12 } else { 16 };
    device.kind != Kind::Cpu
        && values == Values::Ordinary
        && width >= 8
        && (8..=tallest).contains(&height)
}

/// Whether the FFT is both safe and faster for an output of `size`.
pub(crate) fn fft_pays(device: &DeviceInfo, filter: &Filter, size: Size, values: Values) -> bool {
    let [matrix] = &filter.passes[..] else {
        return false;
    };
    let cost = if device.kind == Kind::Cpu { FFT_COST_ON_CPU } else { FFT_COST_ON_GPU };
    let direct = size[0] as f64 * size[1] as f64 * matrix.weights.len() as f64;
    values == Values::Ordinary
        && (1e-12..1e12).contains(&matrix.gain())
        && fft::points(matrix.size, size)
            .is_some_and(|points| points as f64 * (cost as f64) < direct)
}
