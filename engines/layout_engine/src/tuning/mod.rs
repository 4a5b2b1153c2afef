//! Every launch shape and build option, and the alternatives that `--tune` tries. Each number that a
//! kernel shares with the host is passed as a define, so both always use the same value.

pub mod records;
pub mod sum;
pub mod transpose;

use engine_common::Recipe;
use sdk_common::tune::{Choice, Problem};
use sdk_common::{Compiler, DeviceInfo, Error, Kind, Limits, Result};

use crate::Rung;

/// The work-group size of a kernel that needs no particular size.
const USUAL_GROUP: usize = 256;

/// The work-group size of the GPU kernels in which neighbouring groups read some of the same data.
/// The larger a group is, the smaller the share of its reads that are repeated.
const LARGE_GROUP: usize = 512;

/// The words that a work-item of `ceiling.cl` moves: one `uint4`.
const COPY_WORDS: usize = 4;

/// A kernel to build, and how many work-groups of it to launch along x and y.
#[derive(Debug)]
pub struct Grid {
    pub recipe: Recipe,
    pub groups: [usize; 2],
}

impl AsRef<Recipe> for Grid {
    fn as_ref(&self) -> &Recipe {
        &self.recipe
    }
}

/// A rung, with the parameters that were measured to suit the device.
pub struct Setting {
    pub rung: Rung,
    choice: Option<Choice>,
    /// The build options that `cpu.h` needs on this device.
    cpu_options: &'static str,
}

impl Setting {
    fn of(rung: Rung) -> Self {
        Self { rung, choice: None, cpu_options: "" }
    }

    /// Takes `rung` with its default shape if one is named. For `None`, takes what `--tune` found
    /// fastest, or else the device's default rung.
    pub fn choose(
        compiler: &Compiler,
        device: &DeviceInfo,
        problem: &Problem,
        rung: Option<Rung>,
    ) -> Self {
        let choice = rung.is_none().then(|| compiler.tuned(device, problem)).flatten();
        let measured =
            choice.as_ref().and_then(|choice| choice.rung(&[Rung::Plain, Rung::Gpu, Rung::Cpu]));
        let mut setting =
            Self { choice, ..Self::of(rung.or(measured).unwrap_or(Rung::best(device))) };
        if device.kind == Kind::Cpu && device.has_extension("cl_intel_vec_len_hint") {
            setting.cpu_options = " -D STREAMING";
        }
        setting
    }

    /// For a job that has only the tuned rungs.
    pub fn require_tuned(self) -> Result<Self> {
        match self.rung {
            Rung::Plain => Err(Error::Input(
                "only splitting and joining records have a plain rung; choose gpu or cpu".into(),
            )),
            _ => Ok(self),
        }
    }

    fn knob(&self, name: &str) -> Option<usize> {
        self.choice.as_ref()?.knob(name)
    }
}

pub fn copy(words: usize, limits: &Limits) -> Grid {
    let [group] = limits.fit_group([USUAL_GROUP]);
    let options = format!("-D COUNT={words}UL");
    let recipe = Recipe { file: "ceiling.cl", kernels: &["ceiling"], options, group: [group, 1] };
    Grid { recipe, groups: [words.div_ceil(COPY_WORDS * group), 1] }
}

/// The name of the range of sizes that share a measurement with `size`: up to 4, 5 to 16, 17 to 64,
/// and so on.
fn size_class(size: usize) -> String {
    match [4, 16, 64, 256, 1024].into_iter().find(|&most| size <= most) {
        Some(4) => "up to 4".into(),
        Some(most) => format!("{} to {most}", most / 4 + 1),
        None => "over 1024".into(),
    }
}

fn power_of_two_up_to(count: usize) -> usize {
    1 << count.max(1).ilog2()
}
