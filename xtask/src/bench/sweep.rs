//! The sweep's results: its charts, and the points that are much slower than they should be.

use super::chart::Curves;
use super::plan::{Work, size_name};
use super::results::{Entry, Results, Role};
use super::sweep_plan::{HARD_DATA, USUAL_SIDE, USUAL_WIDTH};

/// A point that takes more than this many times its least possible time (floor) is flagged.
const MOST_TIMES_FLOOR: f64 = 2.0;

/// Each point that is slower than a peer on the same device, or takes over twice the time of its
/// floor. For difficult kinds of data, the floor is the time for random data.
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
    // On a CPU the ladder and the sweep use different image sizes, so take the sweep's size from
    // the entry for its first filter width.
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
            // The FFT can be faster than the direct sum's floor, so the floor's curve ends where it
            // is far above the measured time.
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
