//! The launch shapes of the sums.

use engine_common::Recipe;
use sdk_common::Limits;
use sdk_common::tune::{Choice, Problem};

use super::{Grid, LARGE_GROUP, Setting, USUAL_GROUP, power_of_two_up_to, size_class};
use crate::{Layout, Orchard, Rung};

/// The number of trees that a team of `sum_gpu.cl` sums at once, so that more reads are in flight.
const BATCH: usize = 2;

/// The number of work-items that keeps one of a GPU's multiprocessors busy.
const ITEMS_PER_UNIT: usize = 1024;

/// The sum to compute: that of `touch` evenly spaced apples of each tree.
#[derive(Clone, Copy)]
pub struct Sum {
    pub orchard: Orchard,
    pub layout: Layout,
    pub touch: usize,
}

impl Sum {
    pub fn problem(self) -> Problem {
        let (layout, apples) = (self.layout, size_class(self.orchard.apples));
        let which = if self.touch == self.orchard.apples { "all" } else { "some" };
        let mut candidates = vec![Choice::new(Rung::Cpu, &[])];
        candidates.extend([1, BATCH, 4].map(|batch| Choice::new(Rung::Gpu, &[("batch", batch)])));
        Problem { class: format!("sums in {layout} of {which} of {apples} fields"), candidates }
    }

    pub fn grid(self, setting: &Setting, limits: &Limits) -> Grid {
        let Self { orchard: Orchard { trees, apples }, layout, touch } = self;
        let ([group], step) = (limits.fit_group([USUAL_GROUP]), apples / touch);
        let mut recipe = Recipe {
            file: "sum_gpu.cl",
            kernels: if layout == Layout::Aos { &["sum_aos"] } else { &["sum_soa"] },
            options: format!(
                "-D TREES={trees}L -D APPLES={apples}L -D TOUCH={touch}L -D STEP={step}L"
            ),
            group: [group, 1],
        };
        let trees_per_group = match setting.rung {
            Rung::Cpu => self.tune_for_cpu(&mut recipe, setting, limits),
            _ => self.tune_for_gpu(&mut recipe, setting, limits),
        };
        Grid { recipe, groups: [trees.div_ceil(trees_per_group), 1] }
    }

    /// Sets `recipe` up for `sum_cpu.cl`, and returns the trees per group. A group is one
    /// work-item, which takes a run of neighbouring trees, called a stand.
    fn tune_for_cpu(self, recipe: &mut Recipe, setting: &Setting, limits: &Limits) -> usize {
        // In AoS, each core gets several stands, so that the cores finish at about the same time.
        // In SoA, a shorter stand would mean shorter contiguous reads, so each core gets just one
        // stand if trees are few.
        let stands_per_core = if self.layout == Layout::Aos { 4 } else { 1 };
        let even_share = self.orchard.trees.div_ceil(stands_per_core * limits.compute_units);
        // The totals of a stand are whole cache lines, and fit the first-level cache.
        let stand = even_share.next_multiple_of(16).min(4096);

        recipe.file = "sum_cpu.cl";
        recipe.options += &format!(" -D STAND={stand}{}", setting.cpu_options);
        recipe.group = [1, 1];
        stand
    }

    /// Sets `recipe` up for `sum_gpu.cl`, and returns the trees per group. A team is the work-items
    /// that share one tree.
    fn tune_for_gpu(self, recipe: &mut Recipe, setting: &Setting, limits: &Limits) -> usize {
        let Self { orchard: Orchard { trees, apples }, layout, touch } = self;
        let batch = setting.knob("batch").unwrap_or(BATCH);
        // Teams grow when there are too few trees to fill the device, but each member should
        // still get four apples.
        let team_to_fill = (limits.compute_units * ITEMS_PER_UNIT * batch).div_ceil(trees);
        let wanted_team = team_to_fill.min(touch / 4);

        let [mut group, _] = recipe.group;
        let (team, trees_per_group);
        if layout == Layout::Aos {
            // Each member gets two to four apples, until the team reads 256 bytes at a time.
            let smallest_team = (apples / 4).min(touch).next_power_of_two().min(64);
            team = power_of_two_up_to(wanted_team.max(smallest_team).min(group));
            trees_per_group = batch * group / team;
        } else if touch < 8 || group < 32 {
            recipe.kernels = &["sum_soa_short"];
            team = 1;
            trees_per_group = batch * group;
        } else {
            // Each work-item leaves the sums of four trees in local memory.
            if limits.local_bytes >= LARGE_GROUP * size_of::<[u32; 4]>() {
                [group] = limits.fit_group([LARGE_GROUP]);
            }
            let smallest_team = if touch < 32 { 4 } else { 8 };
            team = power_of_two_up_to(wanted_team.max(smallest_team).min(group / 8));
            // Where rows are not aligned, each group leaves its last four trees to the next.
            let pitch = trees * (apples / touch);
            let overlap = if pitch.is_multiple_of(4) { 0 } else { 4 };
            trees_per_group = 4 * group / team - overlap;
        }

        recipe.options += &format!(" -D GROUP={group} -D TEAM={team} -D BATCH={batch}");
        recipe.options += &format!(" -D GROUP_TREES={trees_per_group}");
        recipe.group = [group, 1];
        trees_per_group
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_soa_group_fits_local_memory() {
        let mut limits = Limits::default();
        (limits.group_size, limits.group_shape) = (1024, [1024; 3]);
        let sum =
            Sum { orchard: Orchard { trees: 67, apples: 37 }, layout: Layout::Soa, touch: 37 };
        for (kib, group) in [(4, 256), (32, 512)] {
            limits.local_bytes = kib << 10;
            assert_eq!(sum.grid(&Setting::of(Rung::Gpu), &limits).recipe.group, [group, 1]);
        }
    }
}
