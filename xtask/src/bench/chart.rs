//! The SVG charts: the headline's bars, and the sweep's curves.

use super::plan::Work;
use super::results::{Entry, Results, Role};
use crate::markup::escape;

pub const OURS: &str = "#0b6bcb";
const PEER_COLOURS: [&str; 8] =
    ["#d9730d", "#2f9e44", "#c2255c", "#7048e8", "#8d6e00", "#0c8599", "#e599f7", "#343a40"];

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

/// A chart of the speed-up of `auto` over the fastest other library (peer), for selected workloads.
pub fn headline(results: &Results) -> String {
    let is_shown = |entry: &&Entry| match entry.work {
        Work::Convolution { width, .. } => [3, 7, 31, 127].contains(&width),
        Work::ConvolutionCall { side, width, ref data, .. } => {
            side == 4096 && [3, 31].contains(&width) && data.is_none()
        }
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

/// One chart of times, with both axes on logarithmic scales.
pub struct Curves {
    title: &'static str,
    /// Each curve's name, and its points as x and seconds.
    curves: Vec<(String, Vec<(f64, f64)>)>,
    /// The label of each x.
    labels: Vec<(f64, String)>,
}

impl Curves {
    pub const FLOOR: &str = "floor";
    const SIZE: (f64, f64) = (500.0, 290.0);

    pub fn new(title: &'static str) -> Self {
        Self { title, curves: Vec::new(), labels: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.curves.is_empty()
    }

    pub fn add(&mut self, name: &str, x: f64, label: &str, seconds: f64) {
        if self.curves.iter().all(|curve| curve.0 != name) {
            self.curves.push((name.into(), Vec::new()));
        }
        for (_, points) in self.curves.iter_mut().filter(|curve| curve.0 == name) {
            points.insert(points.partition_point(|point| point.0 < x), (x, seconds));
        }
        self.labels.insert(self.labels.partition_point(|label| label.0 < x), (x, label.into()));
    }

    fn draw(&self) -> String {
        let ((left, right), (top, bottom)) = ((70.0, 370.0), (36.0, 256.0));
        let powers = || self.curves.iter().flat_map(|curve| &curve.1).map(|point| point.1.log10());
        let lowest = powers().fold(f64::MAX, f64::min).floor();
        let highest = powers().fold(f64::MIN, f64::max).floor() + 1.0;
        let (first, last) = (self.labels[0].0, self.labels[self.labels.len() - 1].0);
        let x = |value: f64| {
            left + (right - left) * (value / first).ln() / (last / first).max(2.0).ln()
        };
        let y = |seconds: f64| {
            bottom - (bottom - top) * (seconds.log10() - lowest) / (highest - lowest)
        };

        let mut body = text(left, 22.0, "start", "#222", self.title);
        for power in lowest as i32..=highest as i32 {
            let level = y(10_f64.powi(power));
            let (shift, unit) = if power < 0 { (3, "ms") } else { (0, "s") };
            let label = format!("{} {unit}", 10_f64.powi(power + shift) as f32);
            body += &line((left, level), (right, level), "#ddd");
            body += &text(left - 6.0, level + 4.0, "end", "#222", &label);
        }
        // A label is left out if it would touch the one before it.
        let mut free_from = 0.0;
        for (value, label) in &self.labels {
            let half_width = 3.7 * label.len() as f64 + 1.0;
            if x(*value) - half_width >= free_from {
                body += &line((x(*value), top), (x(*value), bottom), "#eee");
                body += &text(x(*value), bottom + 18.0, "middle", "#222", label);
                free_from = x(*value) + half_width;
            }
        }
        let mut others = PEER_COLOURS.into_iter().cycle();
        for (index, (name, points)) in self.curves.iter().enumerate() {
            let (colour, style) = match (index, &**name) {
                (0, _) => (OURS, "stroke-width='3'"),
                (_, Self::FLOOR) => ("#888", "stroke-dasharray='4'"),
                _ => (others.next().unwrap_or(OURS), "stroke-width='1.5'"),
            };
            let point =
                |&(value, seconds): &(f64, f64)| format!("{:.1},{:.1} ", x(value), y(seconds));
            let path: String = points.iter().map(point).collect();
            body += &format!("<polyline points='{path}' fill='none' stroke='{colour}' {style}/>\n");
            body += &text(right + 10.0, top + 10.0 + 18.0 * index as f64, "start", colour, name);
        }
        body
    }
}

/// The charts in two columns.
pub fn side_by_side(charts: &[Curves]) -> String {
    let (width, height) = Curves::SIZE;
    let place = |(index, chart): (usize, &Curves)| {
        let (x, y) = (width * (index % 2) as f64, height * (index / 2) as f64);
        format!("<g transform='translate({x} {y})'>\n{}</g>\n", chart.draw())
    };
    let body: String = charts.iter().enumerate().map(place).collect();
    svg(2.0 * width, height * charts.len().div_ceil(2) as f64, &body)
}
