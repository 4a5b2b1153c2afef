//! Which rung `auto` takes, every launch shape and build option, and what `--tune` tries in their
//! place. A kernel gets each number that it shares with the host as a define, so the two cannot
//! disagree.

use sdk_common::tune::{Choice, Problem};
use sdk_common::{Compiler, DeviceInfo, Error, Kind, Limits, Result};

use crate::{Cipher, Mode, Rung};

/// The work-group size of the table rungs. The same number is the STRIDE of `skewed_ctr.h`: how far
/// apart the blocks of one work-item lie. That kernel relies on a stride of 256, which adds one to
/// the counter's second lowest byte.
const GROUP: usize = 256;

/// The work-group size of `bitsliced` on a chunk that is too small to fill the device. Smaller
/// groups spread the chunk over more compute units, so the kernel ends sooner.
const SMALL_GROUP: usize = 128;

/// The banks of a GPU's local memory.
const BANKS: usize = 32;

/// The size of one round table, which has a word for each value of a byte.
const TABLE_BYTES: usize = 256 * size_of::<u32>();

/// The fewest blocks that a work-item should get, to repay the filling of its group's table.
const BLOCKS_PER_ITEM: usize = 128;

/// The fewest blocks (64 KiB) that are worth a work-item in the rungs that give each work-item one
/// long run of blocks: `x86`, and `bitsliced` with vectors.
const BLOCKS_PER_RUN: usize = 4096;

/// A rung, and the width of its vectors.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub rung: Rung,
    /// The lanes in a vector of `bitsliced.cl`. With one lane, that kernel is launched in
    /// work-groups, as the table rungs are.
    lanes: usize,
}

impl Setting {
    pub fn of(rung: Rung, device: &DeviceInfo) -> Self {
        let has_vectors = device.kind == Kind::Cpu && device.limits.float_lanes >= 4;
        let widest = device.limits.float_lanes.next_power_of_two().clamp(4, 16);
        Self { rung, lanes: if has_vectors { widest } else { 1 } }
    }

    /// The constant-time setting that `--tune` found fastest for ciphers like `cipher`, or else
    /// the default.
    pub fn best(compiler: &Compiler, device: &DeviceInfo, cipher: &Cipher) -> Result<Self> {
        let choice = compiler.tuned(device, &problem(device, cipher));
        let Some((rung, choice)) =
            choice.and_then(|choice| Some((choice.rung(Rung::ALL)?, choice)))
        else {
            return Ok(Self::of(default_rung(compiler, device)?, device));
        };
        let usual = Self::of(rung, device);
        Ok(Self { lanes: choice.knob("lanes").unwrap_or(usual.lanes), ..usual })
    }

    /// The rung's own build options, or [`Error::Unavailable`] with why `device` cannot run it.
    pub fn options(self, compiler: &Compiler, device: &DeviceInfo) -> Result<String> {
        let lacks = |what| Err(Error::Unavailable(format!("{} has no {what}", device.name)));
        let (tables, options) = match (self.rung, self.lanes) {
            (Rung::X86, _) => {
                return match compiler.probe(device, "probe.cl")? {
                    0 => lacks("x86 AES instructions that its driver can compile for"),
                    width => Ok(format!("-D WIDTH={width}")),
                };
            }
            (Rung::Nvidia, _) if device.nvidia_capability() < Some([6, 1]) => {
                return lacks("dp4a, which needs an NVIDIA GPU of compute capability 6.1");
            }
            (Rung::Skewed | Rung::Nvidia, _) => {
                (BANKS, format!("-D BANKS={BANKS} -D STRIDE={GROUP}"))
            }
            // The bitsliced round keys take as much local memory as two tables.
            (Rung::Bitsliced, 1) => (2, "-D LANES=1 -D Word=uint".into()),
            (Rung::Bitsliced, lanes) => (2, format!("-D LANES={lanes} -D Word=uint{lanes}")),
        };
        device.limits.require_group(&[1], tables * TABLE_BYTES)?;
        Ok(options)
    }

    /// The global and local work sizes for `blocks` blocks.
    pub fn work_size(self, limits: &Limits, blocks: usize) -> (usize, usize) {
        if self.rung == Rung::X86 || (self.rung == Rung::Bitsliced && self.lanes > 1) {
            // Each core gets several runs, so that the cores finish at about the same time.
            let runs = blocks.div_ceil(BLOCKS_PER_RUN).min(8 * limits.compute_units);
            return (runs, 1);
        }
        // Given enough data, launch more groups than run at once, so that the compute units finish
        // at about the same time.
        let blocks_per_unit = blocks / limits.compute_units;
        let groups_per_unit = (blocks_per_unit / (BLOCKS_PER_ITEM * GROUP)).clamp(2, 12);
        let most_items = groups_per_unit * limits.compute_units * GROUP;
        let [group, blocks_at_once] = match self.rung {
            Rung::Bitsliced if blocks / 8 < most_items => [SMALL_GROUP, 8],
            _ => [GROUP, 1],
        };
        let [local] = limits.fit_group([group]);
        (blocks.div_ceil(blocks_at_once).next_multiple_of(group).min(most_items), local)
    }
}

/// The candidates are the constant-time rungs alone. A tuning file can choose only among the
/// candidates, so it can never make `auto` take a rung whose look-ups depend on the key.
pub fn problem(device: &DeviceInfo, cipher: &Cipher) -> Problem {
    let work = match cipher.mode {
        Mode::Ctr { .. } => "CTR",
        Mode::Ecb { .. } if cipher.decrypt => "ECB decryption",
        Mode::Ecb { .. } => "ECB encryption",
    };
    // A GPU would take long to build wide vectors, and has too few registers for them.
    let widths: &[usize] = if device.kind == Kind::Cpu { &[1, 4, 8, 16] } else { &[1] };
    let bitsliced = widths.iter().map(|&lanes| Choice::new(Rung::Bitsliced, &[("lanes", lanes)]));
    Problem {
        class: format!("AES-{} {work}", 8 * cipher.key.len()),
        candidates: bitsliced.chain([Choice::new(Rung::X86, &[])]).collect(),
    }
}

/// The faster of the two constant-time rungs that `device` can run.
fn default_rung(compiler: &Compiler, device: &DeviceInfo) -> Result<Rung> {
    if device.kind != Kind::Cpu {
        return Ok(Rung::Bitsliced);
    }
    match Setting::of(Rung::X86, device).options(compiler, device) {
        Err(Error::Unavailable(_)) => Ok(Rung::Bitsliced),
        other => other.map(|_| Rung::X86),
    }
}

/// The build options that tell a kernel about the cipher. The key is not among them: it reaches the
/// kernel in a buffer.
pub fn cipher_options(cipher: &Cipher) -> String {
    let ctr = match cipher.mode {
        Mode::Ecb { .. } => 0,
        Mode::Ctr { .. } => 1,
    };
    format!(
        "-D ROUNDS={} -D CTR={ctr} -D INVERSE={}",
        cipher.rounds(),
        u8::from(cipher.is_inverse())
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_sizes_fit_small_devices() {
        for group_size in [1, 8, 64, 100, 1024] {
            let mut limits = Limits::default();
            limits.group_size = group_size;
            for blocks in [1, 255, 257, 1 << 28] {
                let (global, local) =
                    Setting { rung: Rung::Skewed, lanes: 1 }.work_size(&limits, blocks);
                assert!(global > 0 && local <= group_size);
                assert_eq!((global % local, global % GROUP), (0, 0));
            }
        }
    }

    #[test]
    fn bitsliced_has_vectors_only_where_the_driver_reports_them() {
        let mut device = sdk_common::default_device().unwrap();
        for (kind, reported, lanes) in [(Kind::Cpu, 16, 16), (Kind::Cpu, 1, 1), (Kind::Gpu, 4, 1)] {
            (device.kind, device.limits.float_lanes) = (kind, reported);
            assert_eq!(Setting::of(Rung::Bitsliced, &device).lanes, lanes);
        }
    }

    #[test]
    fn auto_and_a_tuning_file_have_only_constant_time_rungs_to_choose_from() {
        let compiler = Compiler::new(crate::KERNELS);
        let cipher = Cipher::encrypt(&[0; 16], Mode::Ecb { pad: true }).unwrap();
        let mut device = sdk_common::default_device().unwrap();
        for kind in [Kind::Cpu, Kind::Gpu, Kind::Other] {
            device.kind = kind;
            let candidates = problem(&device, &cipher).candidates;
            let mut rungs = Vec::from_iter(candidates.iter().flat_map(|one| one.rung(Rung::ALL)));
            rungs.push(Setting::best(&compiler, &device, &cipher).unwrap().rung);
            assert!(rungs.iter().all(|rung| [Rung::X86, Rung::Bitsliced].contains(rung)));
        }
    }
}
