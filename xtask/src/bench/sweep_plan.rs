//! What the sweep runs: the same work over sizes, filter widths and kinds of data.

use super::plan::{Case, Scale, Work};

/// The image sizes. Two of them are video frames.
const SIZES: [[usize; 2]; 7] =
    [[256; 2], [512; 2], [1024; 2], [1920, 1080], [3840, 2160], [4096; 2], [8192; 2]];
/// The filter width for the sweep over sizes, and the image side for the sweep over widths.
pub const USUAL_WIDTH: usize = 3;
pub const USUAL_SIDE: usize = 4096;
pub const HARD_DATA: [&str; 4] = ["stars", "sky", "mask", "holes"];

pub fn cases(scale: Scale, has_cpu_too: bool) -> Vec<Case> {
    let mut cases = Vec::new();
    let mut add = |work, program, args| cases.push(Case { work, program, args });

    let side = scale.pick(8192, USUAL_SIDE, 64);
    let cpu_widths = [3, 5, 7, 11, 15, 19, 23, 31, 63, 127, 255];
    let gpu_widths = [3, 5, 7, 8, 9, 11, 13, 15, 16, 17, 19, 21, 23, 31, 63, 127, 255, 1023];
    for &width in scale.pick(&gpu_widths[..], &cpu_widths, &[3]) {
        let args =
            format!("-i {} -x {side} -y {side} -f {width} --kernel auto", scale.pick(21, 11, 1));
        add(Work::Convolution { side, width, separable: false }, "convolution", args);
    }

    let mut calls = Vec::new();
    for &size in scale.pick(&SIZES[..], &SIZES, &[[64; 2]]) {
        calls.extend([(size, USUAL_WIDTH, None), (size, USUAL_WIDTH, Some("u8"))]);
    }
    let square = [scale.pick(USUAL_SIDE, USUAL_SIDE, 64); 2];
    let widths = [7, 11, 31, 127, 255];
    calls.extend(scale.pick(&widths[..], &widths, &[]).iter().map(|&width| (square, width, None)));
    for &width in scale.pick(&[31, 127][..], &[31, 127], &[]) {
        calls.extend(HARD_DATA.map(|data| (square, width, Some(data))));
    }
    let runs = scale.pick(9, 9, 1);
    for ([side, height], width, data) in calls {
        let mut args =
            format!("-i {runs} -x {side} -y {height} -f {width} --border reflect --from-host");
        args.extend(
            data.map(
                |data| if data == "u8" { " --bytes".into() } else { format!(" --data {data}") },
            ),
        );
        let (rows, is_plain) = ((height != side).then_some(height), data.is_none());
        let work = Work::ConvolutionCall { side, width, rows, data: data.map(String::from) };
        add(work.clone(), "convolution", args.clone());
        if scale.is_gpu && has_cpu_too && is_plain && [side, height] == square {
            add(work, "convolution", args + " --device cpu");
        }
    }

    for power in (12..=scale.pick(30, 30, 12)).step_by(3) {
        let (bytes, runs) = (1 << power, if power > 24 { 3 } else { runs });
        let args = format!("-i {runs} --from-host --mode ctr --size {bytes}");
        add(Work::AesCall { bytes }, "aes_encrypt", args);
        let args = format!("-i {runs} --from-host -s 4 -n {}", bytes / 16);
        add(Work::LayoutCall { bytes }, "soa_aos", args);
    }
    cases
}
