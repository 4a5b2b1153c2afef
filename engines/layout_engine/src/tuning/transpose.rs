//! The tiles and launch shapes of the conversions.

use engine_common::Recipe;
use sdk_common::tune::{Choice, Problem};
use sdk_common::{DeviceInfo, Limits};

use super::{Grid, LARGE_GROUP, Setting, power_of_two_up_to, size_class};
use crate::{Element, Rung, Shape};

/// The size of a CPU's cache line, and also of the two 32-byte sectors that a GPU writes together.
const LINE_BYTES: usize = 64;

/// The most elements that each work-item of `transpose_gpu.cl` has in flight.
const ELEMENTS_PER_ITEM: usize = 16;

pub fn problem<T: Element>([rows, columns]: Shape) -> Problem {
    let (side, count) = if rows < columns { ("rows", rows) } else { ("columns", columns) };
    let for_cpus = [16, 64, 256].map(|kib| Choice::new(Rung::Cpu, &[("kib", kib)]));
    let for_gpus =
        [[128, 16], [256, 8], [256, 16], [256, 32], [512, 4], [512, 8], [512, 16], [1024, 8]]
            .map(|[group, each]| Choice::new(Rung::Gpu, &[("group", group), ("each", each)]));
    Problem {
        class: format!("transposes of {} {side} of {}", size_class(count), T::NAME),
        candidates: [&for_cpus[..], &for_gpus].concat(),
    }
}

pub fn grid<T: Element>(
    shape: Shape,
    setting: &Setting,
    device: &DeviceInfo,
    limits: &Limits,
) -> Grid {
    let [rows, columns] = shape;
    let mut recipe = Recipe {
        file: "transpose_cpu.cl",
        kernels: &["transpose"],
        options: format!("-D Element={} -D ROWS={rows}L -D COLUMNS={columns}L", T::NAME),
        group: [1, 1],
    };
    let tile = match setting.rung {
        Rung::Cpu => {
            let tile = cpu_tile(shape, size_of::<T>(), setting, limits);
            let (pitch, elements) = tile.transposed(size_of::<T>());
            recipe.options += &format!(" -D TILE_PITCH={pitch} -D TILE_ELEMENTS={elements}");
            recipe.options += setting.cpu_options;
            tile
        }
        _ => {
            let (tile, group) = gpu_tile_and_group(shape, size_of::<T>(), setting, limits);
            (recipe.file, recipe.group) = ("transpose_gpu.cl", [group, 1]);
            recipe.options += &format!(" -D LEAD={} -D GROUP={group}", tile.lead);
            if size_of::<T>() == 4 && device.nvidia_capability() >= Some([9, 0]) {
                recipe.options += " -D WIDE_FETCH";
            }
            tile
        }
    };
    let (down, across) = ((tile.lead + rows).div_ceil(tile.rows), columns.div_ceil(tile.columns));
    recipe.options += &format!(" -D TILE_ROWS={} -D TILE_COLUMNS={}", tile.rows, tile.columns);
    recipe.options += &format!(" -D TILES_DOWN={down}L -D TILES_ACROSS={across}L");
    Grid { recipe, groups: [down * across, 1] }
}

/// The part of the input that one work-group transposes.
#[derive(Clone, Copy, Debug)]
struct Tile {
    rows: usize,
    columns: usize,
    /// The number of extra rows above the tile that `transpose_gpu.cl` reads, so that its writes
    /// can start at the edge of a line.
    lead: usize,
}

impl Tile {
    /// The bytes of local memory that `transpose_gpu.cl` needs. It pads each row to an odd length.
    fn local_bytes(self, element_bytes: usize) -> usize {
        (self.lead + self.rows) * (self.columns | 1) * element_bytes
    }

    /// The layout of the transposed tile in the local memory of `transpose_cpu.cl`: how many
    /// elements apart the tile's columns lie, and the number of elements in all.
    fn transposed(self, element_bytes: usize) -> (usize, usize) {
        // Columns that lie a multiple of 256 bytes apart would share a few of the cache's sets.
        let would_collide = (self.rows * element_bytes).is_multiple_of(256);
        let pitch = self.rows + if would_collide { LINE_BYTES / element_bytes } else { 0 };
        (pitch, self.columns.next_multiple_of(8) * pitch + 8)
    }
}

/// The tile of `transpose_cpu.cl`. It is square, except that where one side of the matrix is short,
/// the tile's other side grows.
fn cpu_tile(
    [rows, columns]: Shape,
    element_bytes: usize,
    setting: &Setting,
    limits: &Limits,
) -> Tile {
    // A large tile makes for long contiguous reads and writes. If the matrix has a short side, a
    // small tile gives long reads and writes too, and stays in the first-level cache.
    let kib = setting.knob("kib").unwrap_or(if rows.min(columns) <= 16 { 16 } else { 256 });
    let mut area = (kib << 10) / element_bytes;
    loop {
        let side = power_of_two_up_to(area.isqrt());
        let tile_rows = rows.min(power_of_two_up_to(area / columns.min(side)));
        let tile_columns = columns.min(power_of_two_up_to(area / tile_rows));
        let tile = Tile { rows: tile_rows, columns: tile_columns, lead: 0 };
        // The smallest tile is one block of 8 x 8.
        if area == 64 || tile.transposed(element_bytes).1 * element_bytes <= limits.local_bytes {
            return tile;
        }
        area /= 2;
    }
}

/// The largest tile that a work-group and its local memory can take, and that work-group's size.
fn gpu_tile_and_group(
    shape: Shape,
    element_bytes: usize,
    setting: &Setting,
    limits: &Limits,
) -> (Tile, usize) {
    let [mut group] = limits.fit_group([setting.knob("group").unwrap_or(LARGE_GROUP)]);
    // If a wide matrix has long columns, the writes are long anyway. Running more work-groups at
    // once then gains more speed than a large tile does.
    let has_long_writes = (64..shape[1]).contains(&shape[0]);
    let each = setting.knob("each").or(has_long_writes.then_some(ELEMENTS_PER_ITEM / 2));
    let capacity = group * each.unwrap_or(ELEMENTS_PER_ITEM);
    let mut area = capacity;
    let tile = loop {
        let tile = with_lead(tile_of_area(shape, area), shape, element_bytes);
        if area == 1 || tile.local_bytes(element_bytes) <= limits.local_bytes {
            break tile;
        }
        area /= 2;
    };
    // A tile near the group's capacity takes so many registers that fewer groups run at once,
    // unless twice as many work-items share the tile.
    if each.is_none() && tile.rows * tile.columns > capacity * 3 / 4 {
        [group] = limits.fit_group([2 * group]);
    }
    (tile, group)
}

/// A tile of up to `area` elements. The tile spans the whole of a matrix's short side, if that
/// leaves the tile's other side long enough. Otherwise the tile is taller than wide, because short
/// writes cost more than short reads.
fn tile_of_area([rows, columns]: Shape, area: usize) -> Tile {
    if rows < columns && rows <= area / 40 {
        return Tile { rows, columns: columns.min(power_of_two_up_to(area / rows)), lead: 0 };
    }
    if columns <= area / 64 {
        return Tile { rows: rows.min(power_of_two_up_to(area / columns)), columns, lead: 0 };
    }
    let tile_rows = power_of_two_up_to((2 * area).isqrt());
    let tiles_across = columns.div_ceil(area / tile_rows);
    Tile { rows: rows.min(tile_rows), columns: columns.div_ceil(tiles_across), lead: 0 }
}

/// Gives `tile` a lead if it needs one. A column of the input is a row of the output. If two tiles
/// would each write part of one line of such a row, the tile gets a lead of one line, so that
/// its writes can start at a line's edge.
fn with_lead(tile: Tile, [rows, columns]: Shape, element_bytes: usize) -> Tile {
    let line = (LINE_BYTES / element_bytes).min(32);
    let several_tiles_down = tile.rows < rows;
    if !several_tiles_down || tile.rows < line || rows.is_multiple_of(line) {
        return tile;
    }
    let mut tile = Tile { lead: line, ..tile };
    if rows < columns {
        // Only a few tiles cover the short side, so the tiles' height is adjusted to keep the lead
        // from adding a nearly empty tile.
        let covered = tile.lead + rows;
        let tiles_down = (covered + tile.rows / 2) / tile.rows;
        tile.rows = covered.div_ceil(tiles_down).next_multiple_of(line);
    }
    tile
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_fit_32_kib_with_any_group() {
        let sides = [1, 2, 3, 31, 64, 129, 255, 1021, 1 << 20];
        for shape in sides.into_iter().flat_map(|rows| sides.map(|columns| [rows, columns])) {
            for (bytes, group) in [(1, 1), (2, 8), (4, 64), (4, 512), (8, 512)] {
                let mut limits = Limits::default();
                (limits.group_size, limits.group_shape) = (group, [group; 3]);
                let (tile, _) = gpu_tile_and_group(shape, bytes, &Setting::of(Rung::Gpu), &limits);
                assert!(tile.rows > 0 && (1..=shape[1]).contains(&tile.columns));
                assert!(tile.lead <= tile.rows && tile.local_bytes(bytes) <= 32 << 10);

                let tile = cpu_tile(shape, bytes, &Setting::of(Rung::Cpu), &limits);
                assert!(
                    tile.rows >= shape[0].min(8) && tile.transposed(bytes).1 * bytes <= 32 << 10
                );
            }
        }
    }
}
