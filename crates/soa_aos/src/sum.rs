//! Summing each tree.

use ocl::{Buffer, Event, Queue};
use sdk_common::{Compiler, DeviceInfo, Limits, Result};

use crate::launch::{Launch, Recipe, elements};
use crate::{Layout, Orchard, Rung};

/// The trees that a team of `sum_gpu.cl` works on at once.
const BATCH: usize = 2;

/// Work-items that keep one of a GPU's multiprocessors busy.
const ITEMS_PER_UNIT: usize = 1024;

/// The wrapping sum of each tree's apples, for one orchard in one layout.
pub struct Summer(Launch<u32>);

impl Summer {
    /// Builds `rung`'s kernel for `queue`, which is on `device`.
    pub fn build(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        orchard: Orchard,
        layout: Layout,
        rung: Rung,
    ) -> Result<Self> {
        let lengths = [elements(orchard.shape(layout))?, orchard.trees];
        Launch::build(compiler, device, queue, lengths, |limits| {
            plan(orchard, layout, rung, limits)
        })
        .map(Self)
    }

    /// Starts summing `orchard` into `totals`, one for each tree.
    pub fn enqueue(&mut self, orchard: &Buffer<u32>, totals: &Buffer<u32>) -> Result<Event> {
        self.0.enqueue(orchard, totals)
    }

    /// The same from host memory to host memory.
    pub fn sum(&mut self, orchard: &[u32]) -> Result<Vec<u32>> {
        self.0.run_on_slice(orchard)
    }
}

fn plan(Orchard { trees, apples }: Orchard, layout: Layout, rung: Rung, limits: &Limits) -> Recipe {
    let kernel = if layout == Layout::Aos { "sum_aos" } else { "sum_soa" };
    let recipe = |file, kernel, options: String, group, group_trees: usize| {
        let options = format!("-D TREES={trees}L -D APPLES={apples}L{options}");
        Recipe { file, kernel, options, group, groups: trees.div_ceil(group_trees) }
    };
    let [group] = limits.fit_group([256]);
    match rung {
        Rung::Plain => recipe("sum_plain.cl", kernel, String::new(), group, group),
        Rung::Cpu => {
            // Several stands a core even out the finish, but in SoA a stand is also the length of
            // a run, so there each core gets one if trees are few.
            let stands = limits.compute_units * if layout == Layout::Aos { 4 } else { 1 };
            let stand = trees.div_ceil(stands).next_multiple_of(16).min(4096);
            recipe("sum_cpu.cl", kernel, format!(" -D STAND={stand}"), 1, stand)
        }
        Rung::Gpu => {
            // Teams grow when there are too few trees to fill the device.
            let to_fill = (limits.compute_units * ITEMS_PER_UNIT * BATCH).div_ceil(trees);
            let team = |least: usize, most: usize| {
                1 << least.max(to_fill.min(apples / 4)).min(most).max(1).ilog2()
            };
            let (kernel, group, team, group_trees) = match layout {
                // Two to four apples each, until a team reads 256 bytes at a time.
                Layout::Aos => {
                    let team = team((apples / 4).next_power_of_two().min(64), group);
                    (kernel, group, team, BATCH * group / team)
                }
                Layout::Soa if apples < 8 || group < 32 => {
                    ("sum_soa_short", group, 1, BATCH * group)
                }
                // Groups may overlap by a quad of trees, which costs a large one less.
                Layout::Soa => {
                    let has_room = limits.local_bytes >= 512 * size_of::<[u32; 4]>();
                    let [group] = if has_room { limits.fit_group([512]) } else { [group] };
                    let team = team(if apples < 32 { 4 } else { 8 }, group / 8);
                    let overlap = if trees.is_multiple_of(4) { 0 } else { 4 };
                    (kernel, group, team, 4 * group / team - overlap)
                }
            };
            recipe(
                "sum_gpu.cl",
                kernel,
                format!(" -D GROUP={group} -D TEAM={team}"),
                group,
                group_trees,
            )
        }
    }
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
            let recipe = plan(Orchard { trees: 67, apples: 37 }, Layout::Soa, Rung::Gpu, &limits);
            assert_eq!(recipe.group, group);
        }
    }
}
