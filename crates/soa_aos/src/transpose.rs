//! Converting between the layouts, which is transposing a matrix.

use ocl::{Buffer, Event, OclPrm, Queue};
use sdk_common::{Compiler, DeviceInfo, Limits, Result};

use crate::launch::{Launch, Recipe, elements};
use crate::{Rung, Shape};

/// The unit in which a GPU writes to memory.
const SECTOR_BYTES: usize = 64;

/// The most elements that each work-item of `transpose_gpu.cl` has in flight.
const ELEMENTS_PER_ITEM: usize = 16;

/// The side of a tile of `transpose_cpu.cl`. A line from each of its columns makes 16 KiB, which
/// is half of a first-level cache.
const CPU_TILE_SIDE: usize = 256;

/// A type that can be transposed. Elements are only moved, so for any other type of 1, 2, 4 or
/// 8 bytes, cast to the unsigned integer of its size.
pub trait Element: OclPrm + bytemuck::Pod {
    /// Its name in OpenCL C.
    const NAME: &str;
}

impl Element for u8 {
    const NAME: &str = "uchar";
}

impl Element for u16 {
    const NAME: &str = "ushort";
}

impl Element for u32 {
    const NAME: &str = "uint";
}

impl Element for u64 {
    const NAME: &str = "ulong";
}

/// The transpose of matrices of one shape.
pub struct Transposer<T: Element>(Launch<T>);

impl<T: Element> Transposer<T> {
    /// Builds `rung`'s kernel for inputs of `shape`, for `queue`, which is on `device`.
    pub fn build(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        shape: Shape,
        rung: Rung,
    ) -> Result<Self> {
        let lengths = [elements(shape)?; 2];
        let wide_fetch = size_of::<T>() == 4 && device.nvidia_capability() >= Some([9, 0]);
        let plan = |limits: &Limits| plan::<T>(shape, rung, limits, wide_fetch);
        Launch::build(compiler, device, queue, lengths, plan).map(Self)
    }

    /// Starts transposing `input` into `output`.
    pub fn enqueue(&mut self, input: &Buffer<T>, output: &Buffer<T>) -> Result<Event> {
        self.0.enqueue(input, output)
    }

    /// The same from host memory to host memory.
    pub fn transpose(&mut self, matrix: &[T]) -> Result<Vec<T>> {
        self.0.run_on_slice(matrix)
    }
}

fn plan<T: Element>(
    shape @ [rows, columns]: Shape,
    rung: Rung,
    limits: &Limits,
    wide_fetch: bool,
) -> Recipe {
    let recipe = |file, options: String, group, groups| {
        let options =
            format!("-D Element={} -D ROWS={rows}L -D COLUMNS={columns}L{options}", T::NAME);
        Recipe { file, kernel: "transpose", options, group, groups }
    };
    let tile_options =
        |[down, across]: Shape| format!(" -D TILE_ROWS={down} -D TILE_COLUMNS={across}");
    match rung {
        Rung::Plain => {
            let [group] = limits.fit_group([256]);
            recipe("transpose_plain.cl", String::new(), group, (rows * columns).div_ceil(group))
        }
        Rung::Cpu => {
            let tile @ [down, across] = cpu_tile(shape);
            recipe(
                "transpose_cpu.cl",
                tile_options(tile),
                1,
                rows.div_ceil(down) * columns.div_ceil(across),
            )
        }
        Rung::Gpu => {
            let [group] = limits.fit_group([512]);
            let (tile @ [down, across], lead) =
                gpu_tile(shape, size_of::<T>(), group, limits.local_bytes);
            // A nearly full tile takes so many registers that fewer groups run at once, unless
            // twice the work-items share it.
            let is_full = 4 * down * across > 3 * group * ELEMENTS_PER_ITEM;
            let [group] = limits.fit_group([if is_full { 2 * group } else { group }]);
            let fetch = if wide_fetch { " -D WIDE_FETCH" } else { "" };
            let options = format!("{} -D LEAD={lead} -D GROUP={group}{fetch}", tile_options(tile));
            recipe(
                "transpose_gpu.cl",
                options,
                group,
                (lead + rows).div_ceil(down) * columns.div_ceil(across),
            )
        }
    }
}

/// Where one side is very short the other grows, so that a work-item still has enough to do.
fn cpu_tile([rows, columns]: Shape) -> Shape {
    let side = |this: usize, other: usize| this.min(CPU_TILE_SIDE * (32 / other).max(1));
    [side(rows, columns), side(columns, rows)]
}

/// The largest tile that the group and its local memory can take, and its lead.
fn gpu_tile(
    shape: Shape,
    element_bytes: usize,
    group: usize,
    local_bytes: usize,
) -> (Shape, usize) {
    let (sector, mut area) = ((SECTOR_BYTES / element_bytes).min(32), group * ELEMENTS_PER_ITEM);
    loop {
        let [mut down, across] = tile(shape, area);
        let splits_sectors = (sector..shape[0]).contains(&down) && !shape[0].is_multiple_of(sector);
        let lead = if splits_sectors { sector } else { 0 };
        if splits_sectors && shape[0] < shape[1] {
            // Few tiles go down the short side, so the lead must not add a nearly empty one.
            let count = (lead + shape[0] + down / 2) / down;
            down = (lead + shape[0]).div_ceil(count).next_multiple_of(sector);
        }
        if area == 1 || (lead + down) * (across | 1) * element_bytes <= local_bytes {
            return ([down, across], lead);
        }
        area /= 2;
    }
}

/// A tile of up to `area` elements. It spans a short side whole, if that leaves the other long
/// enough. Otherwise it is taller than wide, because short writes cost more than short reads.
fn tile([rows, columns]: Shape, area: usize) -> Shape {
    let power_below = |count: usize| 1 << count.max(1).ilog2();
    if rows < columns && rows <= area / 40 {
        return [rows, columns.min(power_below(area / rows))];
    }
    if columns <= area / 64 {
        return [rows.min(power_below(area / columns)), columns];
    }
    let down = power_below((2 * area).isqrt());
    [rows.min(down), columns.div_ceil(columns.div_ceil(area / down))]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_fit_32_kib_with_any_group() {
        let sides = [1, 2, 3, 31, 64, 129, 255, 1021, 1 << 20];
        for shape in sides.into_iter().flat_map(|rows| sides.map(|columns| [rows, columns])) {
            for (bytes, group) in [(1, 1), (2, 8), (4, 64), (4, 512), (8, 512)] {
                let ([down, across], lead) = gpu_tile(shape, bytes, group, 32 << 10);
                assert!(down > 0 && (1..=shape[1]).contains(&across));
                assert!(lead <= down && (lead + down) * (across | 1) * bytes <= 32 << 10);
            }
        }
    }
}
