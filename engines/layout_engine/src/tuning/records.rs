//! The tiles and launch shapes of splitting and joining records.

use engine_common::Recipe;
use sdk_common::Limits;
use sdk_common::tune::{Choice, Problem};

use super::{Setting, USUAL_GROUP, power_of_two_up_to, size_class};
use crate::{Record, Rung};

/// The size in KiB of a tile, which is the records that a group works on at a time. It is half of a
/// CPU's first-level cache, and little enough of a GPU's local memory that several groups run at
/// once.
const TILE_KIB: usize = 16;

/// The most fields for which the kernels unroll their loop, giving each field code of its own.
const MOST_UNROLLED: usize = 32;

/// The number of GPU work-items whose accesses to adjacent addresses are coalesced.
const WARP: usize = 32;

#[derive(Debug)]
pub struct Tiling {
    /// The rung that was asked for, or `Plain` if a record is too large for the `Gpu` rung's tile.
    pub rung: Rung,
    pub recipe: Recipe,
    /// The records of one work-group: a power of two.
    pub records_per_group: usize,
}

impl AsRef<Recipe> for Tiling {
    fn as_ref(&self) -> &Recipe {
        &self.recipe
    }
}

pub fn problem(record: &Record) -> Problem {
    let mut candidates = vec![Choice::new(Rung::Plain, &[])];
    candidates.extend([4, 16, 64].map(|kib| Choice::new(Rung::Cpu, &[("kib", kib)])));
    for [group, kib] in [[128, 8], [128, 16], [256, 8], [256, 16], [256, 32], [512, 16], [512, 32]]
    {
        candidates.push(Choice::new(Rung::Gpu, &[("group", group), ("kib", kib)]));
    }
    Problem { class: format!("records of {} bytes", size_class(record.bytes())), candidates }
}

pub fn tiling(record: &Record, setting: &Setting, limits: &Limits) -> Tiling {
    let tile_bytes = setting.knob("kib").unwrap_or(TILE_KIB) << 10;
    let recipe = |file, group: usize, options: String| Recipe {
        file,
        kernels: &["split", "join"],
        options: format!("{} {options}", layout_options(record)),
        group: [group, 1],
    };

    if setting.rung == Rung::Cpu {
        // A tile has at least 64 records, so that even a field of one byte fills a cache line.
        let tile = power_of_two_up_to(tile_bytes / record.bytes()).max(64);
        let options = format!("-D TILE={tile}{}", setting.cpu_options);
        return Tiling {
            rung: Rung::Cpu,
            recipe: recipe("records_cpu.cl", 1, options),
            records_per_group: tile,
        };
    }

    let [group] = limits.fit_group([setting.knob("group").unwrap_or(USUAL_GROUP)]);
    if setting.rung == Rung::Gpu
        && let Some(tile) = gpu_tile(record, tile_bytes, limits)
    {
        // A team is the work-items that share one field, and has about as many members as a field
        // has words in the tile. With few fields, the whole group is one team, and takes each field
        // in turn.
        let words_per_field = tile * record.bytes() / 4 / record.fields().len();
        let is_unrolled = record.fields().len() <= MOST_UNROLLED;
        let team = if is_unrolled {
            group
        } else {
            power_of_two_up_to(words_per_field).min(WARP).min(group)
        };
        let options = format!("-D TILE={tile} -D GROUP={group} -D TEAM={team}");
        return Tiling {
            rung: Rung::Gpu,
            recipe: recipe("records_gpu.cl", group, options),
            records_per_group: tile,
        };
    }
    Tiling {
        rung: Rung::Plain,
        recipe: recipe("records_cpu.cl", group, "-D TILE=1".into()),
        records_per_group: group,
    }
}

/// The number of records in a tile of about `bytes`, or `None` if even the smallest tile is too
/// large for local memory.
fn gpu_tile(record: &Record, bytes: usize, limits: &Limits) -> Option<usize> {
    // Local memory also holds one spare word for every 32.
    let room = limits.local_bytes / 33 * 32;
    // A tile is whole `uint4`s of the records, and whole words of each column.
    let smallest =
        [4, 8, 16].into_iter().find(|tile| (tile * record.bytes()).is_multiple_of(16))?;
    let tile = power_of_two_up_to(bytes.min(room) / record.bytes()).max(smallest);
    (tile * record.bytes() <= room).then_some(tile)
}

/// The build options that describe `record` to `records.h`.
fn layout_options(record: &Record) -> String {
    let list = |values: Vec<usize>| Vec::from_iter(values.iter().map(usize::to_string)).join(",");
    let (fields, columns) = (record.fields(), record.columns(1, 1));
    let mut options = format!("-D RECORD={} -D FIELDS={}", record.bytes(), fields.len());
    options += &format!(" -D OFFSETS={}", list(fields.iter().map(|field| field.start).collect()));
    options += &format!(" -D SIZES={}", list(fields.iter().map(|field| field.len()).collect()));
    options += &format!(" -D STARTS={}", list(columns.iter().map(|column| column.start).collect()));
    options += &format!(" -D MOST_UNROLLED={MOST_UNROLLED}");
    if record.field_bytes() < record.bytes() {
        options += " -D HAS_PADDING";
    }
    options
}
