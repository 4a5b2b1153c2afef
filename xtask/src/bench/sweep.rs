//! The sweep: the same work over sizes, filter widths and kinds of data, so that cliffs show.

use super::chart::Curves;
use super::plan::{Case, Scale, Work, size_name};
use super::results::{Entry, Results, Role};

/// The image sizes. Two of them are video frames.
const SIZES: [[usize; 2]; 7] =
    [[256; 2], [512; 2], [1024; 2], [1920, 1080], [3840, 2160], [4096; 2], [8192; 2]];
/// The filter width at which the sizes are swept, and the side at which the widths are.
const USUAL_WIDTH: usize = 3;
const USUAL_SIDE: usize = 4096;
const HARD_DATA: [&str; 4] = ["stars", "sky", "mask", "holes"];

/// A point that takes more than this many times its floor is flagged.
const MOST_TIMES_FLOOR: f64 = 2.0;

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

/// The least time in which the measured ceilings allow a call on a slice: one round trip, and then
/// the link, memory, the direct sum or the filling of a new vector, whichever takes longest.
pub fn call_floor(results: &Results, entry: &Entry) -> Option<f64> {
    let per_byte = |name| results.ceiling(name).map(|ceiling| ceiling.seconds / ceiling.bytes);
    let (sent, received) = match entry.work {
        Work::ConvolutionCall { .. } => (entry.bytes / 2.0, entry.bytes / 2.0),
        Work::LayoutCall { .. } if entry.operation == "sum" => (entry.bytes, entry.bytes / 4.0),
        Work::AesCall { .. } | Work::LayoutCall { .. } => (entry.bytes, entry.bytes),
        _ => return None,
    };
    let mut floors = vec![(sent + received) * per_byte("copy")?];
    // Only a device with a link of its own has the `joint` ceiling.
    if results.ceiling("joint").is_some() {
        floors.extend([sent * per_byte("upload")?, received * per_byte("both-ways")?]);
    }
    let fma = results.ceiling("fma")?;
    floors.extend(entry.flops.zip(fma.flops).map(|(own, all)| fma.seconds * own / all));
    let host_copy = results.entries.iter().find(|e| e.work == entry.work && e.name == "host-copy");
    floors.extend(host_copy.map(|copy| copy.seconds * received / sent));
    Some(results.ceiling("round-trip")?.seconds + floors.into_iter().fold(0.0, f64::max))
}

/// Each point that is behind a peer on the same device, or takes over twice the time of its floor.
/// The floor for hard data is the time for random data.
pub fn cliffs(results: &Results) -> Vec<String> {
    let mut cliffs = Vec::new();
    for ours in results.autos().filter(|entry| entry.work.is_swept()) {
        let mut flag = |times: f64, most: f64, of: &str| {
            cliffs
                .extend((times > most).then(|| format!("{}: {times:.2} times {of}", ours.title())));
        };
        let is_rival =
            |peer: &&Entry| peer.role == Role::Peer && !peer.on_host && peer.rivals(ours);
        for peer in results.entries.iter().filter(is_rival) {
            flag(ours.seconds / peer.seconds, 1.0, &format!("the time of {}", peer.name));
        }
        match (on_random_data(results, ours), ours.share_of_ceiling) {
            (Some(random), _) => {
                flag(ours.seconds / random.seconds, MOST_TIMES_FLOOR, "the time on random data")
            }
            (None, Some(share)) => flag(1.0 / share, MOST_TIMES_FLOOR, "its floor"),
            (None, None) => {}
        }
    }
    cliffs
}

fn on_random_data<'a>(results: &'a Results, entry: &Entry) -> Option<&'a Entry> {
    let Work::ConvolutionCall { side, width, rows, data: Some(data) } = entry.work.clone() else {
        return None;
    };
    let random = Work::ConvolutionCall { side, width, rows, data: None };
    results.autos().find(|other| other.work == random).filter(|_| HARD_DATA.contains(&&*data))
}

/// The sweep's charts. Those with no points are left out.
pub fn curves(results: &Results) -> Vec<Curves> {
    let mut charts = [
        "Kernels, by filter width",
        "Slices of 4096 x 4096, by filter width",
        "Slices of f32 under 3 x 3, by image width",
        "Slices of u8 under 3 x 3, by image width",
        "Kinds of data at 4096 x 4096, by filter width",
        "AES on a slice, by size",
        "Layouts on a slice, by size",
    ]
    .map(Curves::new);
    let [kernels, widths, floats, bytes, kinds, aes, layouts] = &mut charts;
    // The ladder runs at another size on a CPU, so the size of the sweep is that of its first width.
    let kernel_side = results.autos().find_map(|entry| match entry.work {
        Work::Convolution { side, width: 3, .. } if entry.operation.is_empty() => Some(side),
        _ => None,
    });

    for entry in &results.entries {
        let name = match entry.role {
            Role::Auto if matches!(entry.work, Work::LayoutCall { .. }) => &*entry.operation,
            Role::Auto => "ours",
            Role::Peer => &entry.name,
            Role::Rung if entry.name == "slices, CPU device" => "ours, CPU device",
            Role::Rung => continue,
        };
        let plot = |chart: &mut Curves, x: usize, label: String| {
            chart.add(name, x as f64, &label, entry.seconds);
            // The direct sum is no floor for the FFT, so the floor's curve ends where it is far above.
            let share = entry.share_of_ceiling.filter(|&share| share < MOST_TIMES_FLOOR);
            if let ("ours" | "transpose", Some(share)) = (name, share) {
                chart.add(Curves::FLOOR, x as f64, &label, entry.seconds * share);
            }
        };
        match entry.work {
            Work::Convolution { side, width, separable: false }
                if Some(side) == kernel_side && entry.operation.is_empty() =>
            {
                plot(kernels, width, width.to_string())
            }
            Work::ConvolutionCall { side, width, rows, ref data } => {
                let pixels = side * rows.unwrap_or(side);
                let is_usual_size = side == USUAL_SIDE && rows.is_none();
                match data.as_deref() {
                    Some("u8") => plot(bytes, pixels, side.to_string()),
                    None if width == USUAL_WIDTH => plot(floats, pixels, side.to_string()),
                    _ => {}
                }
                if is_usual_size && data.is_none() {
                    plot(widths, width, width.to_string());
                }
                if is_usual_size && entry.role == Role::Auto && [31, 127].contains(&width) {
                    let kind = data.as_deref().unwrap_or("random");
                    kinds.add(kind, width as f64, &width.to_string(), entry.seconds);
                }
            }
            Work::AesCall { bytes } => plot(aes, bytes, size_name(bytes)),
            Work::LayoutCall { bytes } => plot(layouts, bytes, size_name(bytes)),
            _ => {}
        }
    }
    charts.into_iter().filter(|chart| !chart.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_point_is_flagged_behind_a_peer_on_its_device_or_far_from_its_floor() {
        let entry = |data: Option<&str>, name: &str, seconds: f64, share: f64| {
            json!({"work": {"kind": "convolution_call", "side": 4096, "width": 31, "data": data},
                   "name": name, "role": if name == "slices" { "auto" } else { "peer" },
                   "on_host": name == "OpenCV", "seconds": seconds, "min_seconds": seconds,
                   "bytes": 1, "share_of_ceiling": share})
        };
        let entries = [
            entry(None, "slices", 2.0, 0.4),
            entry(None, "OpenCV", 1.0, 0.8),
            entry(None, "CuPy", 1.6, 0.5),
            entry(Some("mask"), "slices", 3.0, 0.1),
            entry(Some("holes"), "slices", 6.0, 0.1),
        ];
        let results = json!({"schema": 1, "device": "", "driver": "", "absent": [], "failures": [],
                             "entries": entries});
        let cliffs = cliffs(&serde_json::from_value(results).unwrap());
        let ends =
            Vec::from_iter(cliffs.iter().map(|cliff| cliff.split(" x 4096").last().unwrap()));
        let expected = [
            ": 1.25 times the time of CuPy",
            ": 2.50 times its floor",
            ", holes: 3.00 times the time on random data",
        ];
        assert_eq!(ends, expected);
    }
}
