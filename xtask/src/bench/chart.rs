//! The two SVG charts.

use super::plan::Work;
use super::results::{Entry, Results, Role};
use crate::markup::escape;

pub const OURS: &str = "#0b6bcb";
const PEER_COLOURS: [&str; 6] = ["#d9730d", "#2f9e44", "#c2255c", "#7048e8", "#8d6e00", "#0c8599"];

fn svg(width: f64, height: f64, body: &str) -> String {
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}' width='{width}' \
         font-family='sans-serif' font-size='13'>\n<rect width='100%' height='100%' fill='white'/>\n{body}</svg>\n"
    )
}

fn text(x: f64, y: f64, anchor: &str, colour: &str, words: &str) -> String {
    format!(
        "<text x='{x:.1}' y='{y:.1}' text-anchor='{anchor}' fill='{colour}'>{}</text>\n",
        escape(words)
    )
}

fn line(from: (f64, f64), to: (f64, f64), colour: &str) -> String {
    format!("<path d='M{:.1} {:.1}L{:.1} {:.1}' stroke='{colour}'/>\n", from.0, from.1, to.0, to.1)
}

/// How many times as fast as the best peer `auto` is, on a selection of the work.
pub fn headline(results: &Results) -> String {
    let is_shown = |entry: &&Entry| match entry.work {
        Work::Convolution { width, .. } => [3, 7, 31, 127].contains(&width),
        Work::ConvolutionCall { width, .. } => [3, 31].contains(&width),
        Work::Layout { fields, .. } => [3, 1024].contains(&fields),
        Work::Records { ref sizes, .. } => sizes.iter().sum::<usize>() == 23,
        _ => true,
    };
    let bars: Vec<_> = (results.autos().filter(is_shown))
        .filter_map(|ours| {
            results.fastest(ours, Role::Peer).map(|peer| (ours, peer, peer.seconds / ours.seconds))
        })
        .collect();
    let unit = 330.0 / bars.iter().fold(2.0, |most, bar| bar.2.max(most));
    let (left, bottom) = (330.0, 44.0 + 22.0 * bars.len() as f64);

    let mut body = text(
        12.0,
        22.0,
        "start",
        "#222",
        &format!(
            "Times as fast as the fastest peer that ran, named by each bar, on {}",
            results.device
        ),
    );
    for (index, (ours, peer, factor)) in bars.iter().enumerate() {
        let (y, length) = (40.0 + 22.0 * index as f64, unit * factor);
        let colour = if *factor < 1.0 { PEER_COLOURS[0] } else { OURS };
        body += &text(left - 8.0, y + 13.0, "end", "#222", &ours.title());
        body += &format!(
            "<rect x='{left}' y='{y}' width='{length:.1}' height='17' fill='{colour}'/>\n"
        );
        body += &text(
            left + length.max(unit) + 6.0,
            y + 13.0,
            "start",
            "#222",
            &format!("{factor:.2}x {}", peer.name),
        );
    }
    body += &line((left + unit, 36.0), (left + unit, bottom), "#222");
    body += &text(left + unit, bottom + 14.0, "middle", "#222", "level");
    svg(860.0, bottom + 24.0, &body)
}

/// Time against filter width, both on logarithmic scales: `auto`, the floor and each peer.
pub fn convolution(results: &Results) -> Option<String> {
    let mut curves: Vec<(String, Vec<(f64, f64)>)> = Vec::new();
    let mut add = |name: &str, width: usize, seconds: f64| match curves
        .iter_mut()
        .find(|curve| curve.0 == name)
    {
        Some(curve) => curve.1.push((width as f64, seconds)),
        None => curves.push((name.into(), vec![(width as f64, seconds)])),
    };
    for entry in results.entries.iter().filter(|entry| entry.operation.is_empty()) {
        match (&entry.work, entry.role) {
            (&Work::Convolution { width, separable: false, .. }, Role::Auto) => {
                add("ours, auto", width, entry.seconds);
                add(
                    "floor of a direct sum",
                    width,
                    entry.seconds * entry.share_of_ceiling.unwrap_or(1.0),
                );
            }
            (&Work::Convolution { width, separable: false, .. }, Role::Peer) => {
                add(&entry.name, width, entry.seconds)
            }
            _ => {}
        }
    }
    let points = || curves.iter().flat_map(|curve| &curve.1);
    let lowest = points().map(|point| point.1).reduce(f64::min)?.log10().floor();
    let highest = points().map(|point| point.1).reduce(f64::max)?.log10().floor() + 1.0;
    let widest = points().fold(4.0, |most, point| point.0.max(most));
    let x = |width: f64| 80.0 + 560.0 * (width / 3.0).ln() / (widest / 3.0).ln();
    let y = |seconds: f64| 340.0 - 320.0 * (seconds.log10() - lowest) / (highest - lowest);

    let mut body = text(360.0, 380.0, "middle", "#222", "filter width");
    for power in lowest as i32..=highest as i32 {
        let level = y(10_f64.powi(power));
        body += &line((80.0, level), (640.0, level), "#ddd");
        body += &text(72.0, level + 4.0, "end", "#222", &format!("{} ms", 10_f64.powi(power + 3)));
    }
    for width in [3.0, 5.0, 7.0, 11.0, 17.0, 31.0, 63.0, 127.0, 255.0, 1023.0]
        .into_iter()
        .filter(|&width| width <= widest)
    {
        body += &line((x(width), 20.0), (x(width), 340.0), "#eee");
        body += &text(x(width), 358.0, "middle", "#222", &width.to_string());
    }
    let colours = [OURS, "#888"].into_iter().chain(PEER_COLOURS.into_iter().cycle());
    for (index, ((name, points), colour)) in curves.iter().zip(colours).enumerate() {
        let path: String = points
            .iter()
            .map(|&(width, seconds)| format!("{:.1},{:.1} ", x(width), y(seconds)))
            .collect();
        let style = ["stroke-width='3'", "stroke-dasharray='4'"]
            .get(index)
            .unwrap_or(&"stroke-width='1.5'");
        body += &format!("<polyline points='{path}' fill='none' stroke='{colour}' {style}/>\n");
        body += &text(656.0, 32.0 + 20.0 * index as f64, "start", colour, name);
    }
    Some(svg(860.0, 390.0, &body))
}
