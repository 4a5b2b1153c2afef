//! What the benchmark runs.

use serde::{Deserialize, Serialize};

/// The problem sizes of a run. On a GPU they keep the largest cards busy. On a CPU they are several
/// times the size of its caches.
#[derive(Clone, Copy)]
pub struct Scale {
    pub is_gpu: bool,
    pub quick: bool,
}

/// A piece of work. The peer scripts read this too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Work {
    Ceilings {
        mib: usize,
    },
    Aes {
        bytes: usize,
        mode: String,
        key_bits: usize,
        decrypt: bool,
    },
    /// From host memory to host memory, on each device alone and on all together.
    AesFromHost {
        bytes: usize,
        /// The number of chunks, if it is not the sample's default of 64.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        chunks: Option<usize>,
    },
    /// `process_with`, from a slice to a new vector.
    AesCall {
        bytes: usize,
    },
    /// File to file, as whole processes. Only the peer script runs it, ours included.
    AesFile {
        bytes: usize,
    },
    Convolution {
        side: usize,
        width: usize,
        separable: bool,
    },
    /// A call from a slice to a slice, with a reflected border.
    ConvolutionCall {
        side: usize,
        width: usize,
        /// The image's height, if it is not square.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        rows: Option<usize>,
        /// A value of the sample's `--data`, or `u8`. Without one, the image is random floats.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        data: Option<String>,
    },
    /// Files to files, as whole processes. Only the peer script runs it, ours included.
    ConvolutionFiles {
        format: String,
        count: usize,
        size: [usize; 2],
    },
    Layout {
        records: usize,
        fields: usize,
    },
    /// `sum`, `transpose`, `split` and `join` on slices of records with four fields.
    LayoutCall {
        bytes: usize,
    },
    /// Splitting and joining records with fields of these sizes.
    Records {
        count: usize,
        sizes: Vec<usize>,
    },
    /// `transpose`, `split` and `join` as whole processes. Only the peer script runs it, ours included.
    LayoutFiles {
        bytes: usize,
    },
}

/// One run of a program.
pub struct Case {
    pub work: Work,
    pub program: &'static str,
    pub args: String,
}

impl Work {
    /// The value of `--only` that selects it.
    pub fn family(&self) -> &'static str {
        match self {
            Self::Ceilings { .. } => "ceilings",
            Self::Convolution { .. } => "convolution",
            Self::ConvolutionCall { .. } | Self::ConvolutionFiles { .. } => "whole-job",
            Self::Layout { .. } | Self::Records { .. } | Self::LayoutFiles { .. } => "layout",
            Self::LayoutCall { .. } => "layout",
            _ => "aes",
        }
    }

    /// Whether it is a point of the sweep, which `--only sweep` selects.
    pub fn is_swept(&self) -> bool {
        matches!(
            self,
            Self::Convolution { separable: false, .. }
                | Self::ConvolutionCall { .. }
                | Self::AesCall { .. }
                | Self::LayoutCall { .. }
        )
    }

    /// Whether peers run this work too. Peers are slow to set up, so they run only a selection.
    pub fn is_for_peers(&self) -> bool {
        match self {
            Self::Convolution { width, .. } => [3, 7, 11, 15, 31, 127, 1023].contains(width),
            // A peer that uses the FFT gets the other kinds of data wrong.
            Self::ConvolutionCall { data, .. } => data.as_deref().is_none_or(|data| data == "u8"),
            Self::Layout { fields, .. } => [3, 1024].contains(fields),
            _ => true,
        }
    }

    pub fn title(&self) -> String {
        let size = |bytes: &usize| size_name(*bytes);
        match self {
            Self::Ceilings { .. } => "Ceilings".into(),
            Self::Aes { bytes, mode, key_bits, decrypt } => {
                let direction = if *decrypt { " decryption" } else { "" };
                format!("AES-{key_bits}-{}{direction}, {}", mode.to_uppercase(), size(bytes))
            }
            Self::AesFromHost { bytes, chunks } => format!(
                "AES-128-CTR, host to host, {} in {} chunks",
                size(bytes),
                chunks.unwrap_or(64)
            ),
            Self::AesFile { bytes } => format!("AES-128-CTR, file to file, {}", size(bytes)),
            Self::Convolution { side, width, separable } => {
                let kind = if *separable { "Separable Gaussian" } else { "Convolution" };
                format!("{kind} {width} x {width}, on {side} x {side}")
            }
            Self::ConvolutionCall { side, width, rows, data } => {
                let data = data.as_ref().map(|data| format!(", {data}")).unwrap_or_default();
                format!(
                    "Slice to slice {width} x {width}, on {side} x {}{data}",
                    rows.unwrap_or(*side)
                )
            }
            Self::AesCall { bytes } => format!("AES-128-CTR on a slice, {}", size(bytes)),
            Self::LayoutCall { bytes } => format!("Layout on a slice, {}", size(bytes)),
            Self::ConvolutionFiles { format, count, size: [width, height] } => {
                let files = if *count == 1 { "One file".into() } else { format!("{count} files") };
                format!("{files}, .{format} of {width} x {height}")
            }
            Self::Layout { records, fields } => {
                // The records total just under a round size if the record size does not divide that
                // size.
                format!("{} in records of {fields} fields", size(&(4 * (records + 1) * fields)))
            }
            Self::Records { count, sizes } => {
                let bytes: usize = sizes.iter().sum();
                format!("{} in records of {bytes} bytes", size(&((count + 1) * bytes)))
            }
            Self::LayoutFiles { bytes } => format!("Layout, file to file, {}", size(bytes)),
        }
    }
}

/// `bytes` in the largest unit that it fills, rounded down.
pub fn size_name(bytes: usize) -> String {
    let power = (bytes.max(1).ilog2() as usize / 10).clamp(1, 3);
    format!("{} {}", bytes >> (10 * power), ["KiB", "MiB", "GiB"][power - 1])
}

impl Scale {
    pub fn pick<T>(self, gpu: T, cpu: T, quick: T) -> T {
        match self {
            Self { quick: true, .. } => quick,
            Self { is_gpu: true, .. } => gpu,
            _ => cpu,
        }
    }

    /// The work that is timed as whole processes.
    pub fn file_works(self) -> Vec<Work> {
        let (photo, array) =
            (self.pick([6000, 4000], [6000, 4000], [1500, 1000]), self.pick(8192, 8192, 64));
        let files = |format: &str, count, size| Work::ConvolutionFiles {
            format: format.into(),
            count,
            size,
        };
        vec![
            Work::AesFile { bytes: self.pick(2 << 30, 1 << 30, 1 << 20) },
            Work::LayoutFiles { bytes: self.pick(1 << 30, 1 << 30, 1 << 20) },
            files("npy", 1, [array; 2]),
            files("jpg", 1, photo),
            files("png", 1, photo),
            files("tif", 1, photo),
            files("jpg", self.pick(30, 30, 3), photo),
        ]
    }

    pub fn cases(self, has_cpu_too: bool) -> Vec<Case> {
        let mut cases = Vec::new();
        // A CPU shares its memory with whatever else is running, so it needs more runs.
        let runs = self.pick(21, 31, 1);
        let mut add = |work: &Work, program, args: String| {
            cases.push(Case { work: work.clone(), program, args: format!("-i {runs} {args}") })
        };

        let mib = self.pick(1024, 256, 1);
        add(&Work::Ceilings { mib }, "ceilings", format!("--mib {mib}"));

        let bytes = mib << 20;
        let variants =
            [("ecb", 128, false), ("ctr", 128, false), ("ecb", 128, true), ("ctr", 256, false)];
        for (index, &(mode, key_bits, decrypt)) in
            self.pick(&variants[..], &variants, &variants[..1]).iter().enumerate()
        {
            // Each table-based rung takes seconds on a CPU, so there the whole ladder runs for only
            // one variant, with few iterations.
            let ladder = match index {
                0 | 1 if !self.quick && self.is_gpu => "--kernel all",
                0 if !self.quick => "--kernel all -i 5",
                _ => "--kernel auto",
            };
            let direction = if decrypt { "--decrypt" } else { "" };
            let args =
                format!("--size {bytes} --mode {mode} --key-bits {key_bits} {direction} {ladder}");
            add(&Work::Aes { bytes, mode: mode.into(), key_bits, decrypt }, "aes_encrypt", args);
        }
        if self.is_gpu {
            let devices = if has_cpu_too { "all" } else { "gpu" };
            for &mib in self.pick(&[1, 8, 32, 128, 1024][..], &[], &[1]) {
                for chunks in [Some(8), None] {
                    let count = chunks.unwrap_or(64);
                    let args = format!(
                        "--size {mib}MiB --chunks {count} --mode ctr --kernel auto --device {devices}"
                    );
                    add(&Work::AesFromHost { bytes: mib << 20, chunks }, "aes_encrypt", args);
                }
            }
        }

        let side = self.pick(8192, 2048, 64);
        let ladder = self.pick("all", "all", "auto");
        let args = format!("-x {side} -y {side} -f 7 --kernel {ladder}");
        add(&Work::Convolution { side, width: 7, separable: false }, "convolution", args);
        for &width in self.pick(&[3, 11][..], &[3, 11], &[3]) {
            let args = format!("-x {side} -y {side} -f {width} --border reflect --kernel auto");
            add(&Work::Convolution { side, width, separable: false }, "convolution", args);
        }
        for &width in self.pick(&[5, 31][..], &[5, 31], &[31]) {
            let args = format!("-x {side} -y {side} -f {width} --separable --kernel auto");
            add(&Work::Convolution { side, width, separable: true }, "convolution", args);
        }

        let words = self.pick(1 << 28, 1 << 24, 1 << 12);
        for &fields in self.pick(&[3, 16, 100, 255, 1021, 1024][..], &[3, 16, 1024], &[3]) {
            let records = words / fields;
            let ladder = match fields {
                1024 => "--kernel all -i 5",
                _ if self.is_gpu => "--kernel gpu",
                _ => "--kernel cpu",
            };
            let args = format!("-n {records} -s {fields} {ladder}");
            add(&Work::Layout { records, fields }, "soa_aos", args);
        }
        let records = [
            &[4, 4, 4][..],
            &[4, 4, 4, 8, 3],
            &[8, 8, 4, 4, 4, 2, 1, 1],
            &[12, 12, 8, 8, 32, 4, 4, 4, 16],
        ];
        for &sizes in self.pick(&records[..], &records, &records[1..2]) {
            let count = 4 * words / sizes.iter().sum::<usize>();
            let list = Vec::from_iter(sizes.iter().map(usize::to_string)).join(",");
            let rung = if self.is_gpu { "gpu" } else { "cpu" };
            let args = format!("-n {count} --record {list} --kernel {rung}");
            add(&Work::Records { count, sizes: sizes.into() }, "soa_aos", args);
        }
        cases
    }
}
