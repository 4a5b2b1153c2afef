//! The sweep's chart.

use crate::{Layout, Rung};
use plotters::prelude::*;

use crate::benchmark::verdict;

/// A kernel's GB/s at each record size.
pub struct Curve {
    /// The layout of a sum and its rung, which is `None` for `auto`. The copy has neither.
    pub sum: Option<(Layout, Option<Rung>)>,
    pub points: Vec<(f64, f64)>,
}

/// For each record size at which SoA is faster, `paybacks` has the number of passes after which
/// converting to SoA has saved more time than it took.
pub fn draw(
    title: &str,
    curves: &[Curve],
    paybacks: &[(f64, f64)],
) -> Result<String, DrawingAreaErrorKind<std::io::Error>> {
    let points = || curves.iter().flat_map(|curve| &curve.points);
    let highest = points().fold(0.0, |top, point| point.1.max(top));
    let fewest = points().fold(1024.0, |least, point| point.0.min(least));
    let mut svg = String::new();
    let page = SVGBackend::with_string(&mut svg, (800, 480)).into_drawing_area();
    page.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&page)
        .caption(title, ("sans-serif", 20))
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(64)
        .build_cartesian_2d((0.9 * fewest..1300.0).log_scale().base(2.0), 0.0..1.45 * highest)?;
    (chart.configure_mesh().max_light_lines(0).label_style(("sans-serif", 15)))
        .x_labels(12)
        .x_label_formatter(&|fields| format!("{fields:.0}"))
        .x_desc("32-bit fields in a record")
        .y_desc("GB/s of the fields that are wanted")
        .draw()?;

    for curve in curves {
        // Orange for AoS and blue for SoA; the CPU kernels are darker.
        let (label, colour) = match curve.sum {
            Some((layout, rung)) => {
                let lightness = if rung == Some(Rung::Cpu) { 0.3 } else { 0.45 };
                let kernel = rung.map_or("tuned".into(), |rung| rung.to_string());
                let hue = if layout == Layout::Aos { 0.07 } else { 0.58 };
                (
                    format!("{}, {kernel} kernel", verdict::name(layout)),
                    HSLColor(hue, 0.9, lightness),
                )
            }
            None => ("copy".into(), HSLColor(0.0, 0.0, 0.5)),
        };
        let style = colour.filled().stroke_width(2);
        (chart.draw_series(LineSeries::new(curve.points.iter().copied(), style).point_size(3))?)
            .label(label)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }

    let text = |words: String, x: f64, y: f64| {
        Text::new(words, (0.95 * x, y * highest), ("sans-serif", 15))
    };
    if !paybacks.is_empty() {
        let heading = text("Sums from which converting to SoA saves time".into(), fewest, 1.4);
        let counts =
            paybacks.iter().map(|&(fields, passes)| text(format!("{passes}"), fields, 1.3));
        chart.draw_series(counts.chain([heading]))?;
    }
    (chart.configure_series_labels().position(SeriesLabelPosition::MiddleRight))
        .label_font(("sans-serif", 15))
        .background_style(WHITE.mix(0.85))
        .draw()?;
    page.present()?;
    drop((chart, page));
    Ok(svg)
}
