//! Every launch shape and build option. A kernel gets each number that it shares with the host
//! as a define, so the two cannot disagree.

use sdk_common::{DeviceInfo, Limits, Recipe};

use crate::{Element, Layout, Orchard, Rung, Shape};

/// The work-group of a kernel that has no need of a particular one.
const USUAL_GROUP: usize = 256;

/// The work-group of the GPU kernels whose groups overlap, which costs a large one less.
const LARGE_GROUP: usize = 512;

/// The words that a work-item of `copy.cl` moves: one `uint4`.
const COPY_WORDS: usize = 4;

/// The trees that a team of `sum_gpu.cl` works on at once, for more reads in flight.
const BATCH: usize = 2;

/// The work-items that keep one of a GPU's multiprocessors busy.
const ITEMS_PER_UNIT: usize = 1024;

/// The unit in which a GPU writes to memory.
const SECTOR_BYTES: usize = 64;

/// The most elements that each work-item of `transpose_gpu.cl` has in flight.
const ELEMENTS_PER_ITEM: usize = 16;

/// The side of a tile of `transpose_cpu.cl`. A cache line from each of its columns makes 16 KiB,
/// which is half of a first-level cache.
const CPU_TILE_SIDE: usize = 256;

/// The work-group of the two textbook conversions. Its width is also the side of their tile.
const SQUARE_TILE_GROUP: [usize; 2] = [32, 8];

/// A kernel to build, and how many work-groups of it to launch along x and y.
#[derive(Debug)]
pub(crate) struct Plan {
    pub recipe: Recipe,
    pub groups: [usize; 2],
}

impl AsRef<Recipe> for Plan {
    fn as_ref(&self) -> &Recipe {
        &self.recipe
    }
}

pub(crate) fn copy(words: usize, limits: &Limits) -> Plan {
    let [group] = limits.fit_group([USUAL_GROUP]);
    let options = format!("-D COUNT={words}UL");
    let recipe = Recipe { file: "copy.cl", kernels: &["copy"], options, group: [group, 1] };
    Plan { recipe, groups: [words.div_ceil(COPY_WORDS * group), 1] }
}

pub(crate) fn sum(orchard: Orchard, layout: Layout, rung: Rung, limits: &Limits) -> Plan {
    let Orchard { trees, apples } = orchard;
    let [group] = limits.fit_group([USUAL_GROUP]);
    let mut recipe = Recipe {
        file: "sum_plain.cl",
        kernels: if layout == Layout::Aos { &["sum_aos"] } else { &["sum_soa"] },
        options: format!("-D TREES={trees}L -D APPLES={apples}L"),
        group: [group, 1],
    };
    let trees_per_group = match rung {
        Rung::Plain | Rung::Tiled | Rung::Padded => group,
        Rung::Cpu => tune_cpu_sum(&mut recipe, trees, layout, limits),
        Rung::Gpu => tune_gpu_sum(&mut recipe, orchard, layout, limits),
    };
    Plan { recipe, groups: [trees.div_ceil(trees_per_group), 1] }
}

/// Returns the trees per group. A group is one work-item, which takes a stand of trees.
fn tune_cpu_sum(recipe: &mut Recipe, trees: usize, layout: Layout, limits: &Limits) -> usize {
    // Several stands per core even out the finish. In SoA a stand is also the length of a run of
    // memory, so there each core gets just one if trees are few.
    let stands_per_core = if layout == Layout::Aos { 4 } else { 1 };
    let even_share = trees.div_ceil(stands_per_core * limits.compute_units);
    // The totals of a stand are whole cache lines, and fit the first-level cache.
    let stand = even_share.next_multiple_of(16).min(4096);

    recipe.file = "sum_cpu.cl";
    recipe.options += &format!(" -D STAND={stand}");
    recipe.group = [1, 1];
    stand
}

/// Returns the trees per group. A team is the work-items that share one tree.
fn tune_gpu_sum(recipe: &mut Recipe, orchard: Orchard, layout: Layout, limits: &Limits) -> usize {
    let Orchard { trees, apples } = orchard;
    // Teams grow when there are too few trees to fill the device, but each member should still
    // get four apples.
    let team_to_fill = (limits.compute_units * ITEMS_PER_UNIT * BATCH).div_ceil(trees);
    let wanted_team = team_to_fill.min(apples / 4);

    let [mut group, _] = recipe.group;
    let (team, trees_per_group);
    if layout == Layout::Aos {
        // Each member gets two to four apples, until the team reads 256 bytes at a time.
        let smallest_team = (apples / 4).next_power_of_two().min(64);
        team = power_of_two_up_to(wanted_team.max(smallest_team).min(group));
        trees_per_group = BATCH * group / team;
    } else if apples < 8 || group < 32 {
        recipe.kernels = &["sum_soa_short"];
        team = 1;
        trees_per_group = BATCH * group;
    } else {
        // Each work-item leaves the sums of four trees in local memory.
        if limits.local_bytes >= LARGE_GROUP * size_of::<[u32; 4]>() {
            [group] = limits.fit_group([LARGE_GROUP]);
        }
        let smallest_team = if apples < 32 { 4 } else { 8 };
        team = power_of_two_up_to(wanted_team.max(smallest_team).min(group / 8));
        // Where rows are not aligned, each group leaves its last four trees to the next.
        let overlap = if trees.is_multiple_of(4) { 0 } else { 4 };
        trees_per_group = 4 * group / team - overlap;
    }

    recipe.file = "sum_gpu.cl";
    recipe.options += &format!(" -D GROUP={group} -D TEAM={team} -D BATCH={BATCH}");
    recipe.options += &format!(" -D GROUP_TREES={trees_per_group}");
    recipe.group = [group, 1];
    trees_per_group
}

pub(crate) fn transpose<T: Element>(
    shape: Shape,
    rung: Rung,
    device: &DeviceInfo,
    limits: &Limits,
) -> Plan {
    let [rows, columns] = shape;
    let [group] = limits.fit_group([USUAL_GROUP]);
    let mut recipe = Recipe {
        file: "transpose_plain.cl",
        kernels: &["transpose"],
        options: format!("-D Element={} -D ROWS={rows}L -D COLUMNS={columns}L", T::NAME),
        group: [group, 1],
    };
    let tile = match rung {
        Rung::Plain => return Plan { recipe, groups: [(rows * columns).div_ceil(group), 1] },
        Rung::Tiled | Rung::Padded => {
            let is_padded = rung == Rung::Padded;
            recipe.file = if is_padded { "transpose_padded.cl" } else { "transpose_tiled.cl" };
            recipe.group = limits.fit_group(SQUARE_TILE_GROUP);
            let [side, height] = recipe.group;
            recipe.options += &format!(" -D TILE={side} -D GROUP_HEIGHT={height}");
            return Plan { recipe, groups: [columns.div_ceil(side), rows.div_ceil(side)] };
        }
        Rung::Cpu => {
            (recipe.file, recipe.group) = ("transpose_cpu.cl", [1, 1]);
            cpu_tile(shape)
        }
        Rung::Gpu => {
            let (tile, group) = gpu_tile_and_group(shape, size_of::<T>(), limits);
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
    Plan { recipe, groups: [down * across, 1] }
}

/// The part of the input that one work-group turns.
#[derive(Clone, Copy, Debug)]
struct Tile {
    rows: usize,
    columns: usize,
    /// The rows above the tile that `transpose_gpu.cl` also reads.
    lead: usize,
}

impl Tile {
    /// The local memory of `transpose_gpu.cl`, whose rows have an odd length.
    fn local_bytes(self, element_bytes: usize) -> usize {
        (self.lead + self.rows) * (self.columns | 1) * element_bytes
    }
}

/// Where one side is very short the other grows, so that a work-item still has enough to do.
fn cpu_tile([rows, columns]: Shape) -> Tile {
    let longest_beside = |other_side: usize| CPU_TILE_SIDE * (32 / other_side).max(1);
    let (most_rows, most_columns) = (longest_beside(columns), longest_beside(rows));
    Tile { rows: rows.min(most_rows), columns: columns.min(most_columns), lead: 0 }
}

/// The largest tile that a group and its local memory can take, and that group.
fn gpu_tile_and_group(shape: Shape, element_bytes: usize, limits: &Limits) -> (Tile, usize) {
    let [mut group] = limits.fit_group([LARGE_GROUP]);
    let capacity = group * ELEMENTS_PER_ITEM;
    let mut area = capacity;
    let tile = loop {
        let tile = with_lead(tile_of_area(shape, area), shape, element_bytes);
        if area == 1 || tile.local_bytes(element_bytes) <= limits.local_bytes {
            break tile;
        }
        area /= 2;
    };
    // A nearly full tile takes so many registers that fewer groups run at once, unless twice the
    // work-items share it.
    if tile.rows * tile.columns > capacity * 3 / 4 {
        [group] = limits.fit_group([2 * group]);
    }
    (tile, group)
}

/// A tile of up to `area` elements. It spans a short side whole, if that leaves the other long
/// enough. Otherwise it is taller than wide, because short writes cost more than short reads.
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

/// A column of the input is a row of the output. If two tiles would each write part of one of its
/// sectors, the tile gets a lead of one sector, so that it can start at a sector's edge.
fn with_lead(tile: Tile, [rows, columns]: Shape, element_bytes: usize) -> Tile {
    let sector = (SECTOR_BYTES / element_bytes).min(32);
    let several_tiles_down = tile.rows < rows;
    if !several_tiles_down || tile.rows < sector || rows.is_multiple_of(sector) {
        return tile;
    }
    let mut tile = Tile { lead: sector, ..tile };
    if rows < columns {
        // Few tiles go down the short side, so the lead must not add a nearly empty one.
        let covered = tile.lead + rows;
        let tiles_down = (covered + tile.rows / 2) / tile.rows;
        tile.rows = covered.div_ceil(tiles_down).next_multiple_of(sector);
    }
    tile
}

fn power_of_two_up_to(count: usize) -> usize {
    1 << count.max(1).ilog2()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_soa_group_fits_local_memory() {
        let mut limits = Limits::default();
        (limits.group_size, limits.group_shape) = (1024, [1024; 3]);
        for (kib, group) in [(4, 256), (32, 512)] {
            limits.local_bytes = kib << 10;
            let plan = sum(Orchard { trees: 67, apples: 37 }, Layout::Soa, Rung::Gpu, &limits);
            assert_eq!(plan.recipe.group, [group, 1]);
        }
    }

    #[test]
    fn tiles_fit_32_kib_with_any_group() {
        let sides = [1, 2, 3, 31, 64, 129, 255, 1021, 1 << 20];
        for shape in sides.into_iter().flat_map(|rows| sides.map(|columns| [rows, columns])) {
            for (bytes, group) in [(1, 1), (2, 8), (4, 64), (4, 512), (8, 512)] {
                let mut limits = Limits::default();
                (limits.group_size, limits.group_shape) = (group, [group; 3]);
                let (tile, _) = gpu_tile_and_group(shape, bytes, &limits);
                assert!(tile.rows > 0 && (1..=shape[1]).contains(&tile.columns));
                assert!(tile.lead <= tile.rows && tile.local_bytes(bytes) <= 32 << 10);
            }
        }
    }
}
