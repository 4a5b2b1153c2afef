//! `sweep`: how each layout's bandwidth changes with the size of a record.

use std::io::Write;
use std::path::PathBuf;

use plotters::prelude::*;
use sdk_common::{Compiler, Error, Options, Report, Result, count_up_to, files};
use soa_aos::{Layout, Orchard, Rung};
use structopt::StructOpt;

use crate::trial::{MAX_ELEMENTS, Trial, Work};

const SIZES: [usize; 8] = [1, 2, 4, 8, 16, 64, 256, 1024];

#[derive(StructOpt)]
pub struct Sweep {
    /// Apples in all, whatever the size of a tree
    #[structopt(long, value_name = "N", default_value = "16777216")]
    #[structopt(parse(try_from_str = count_up_to::<MAX_ELEMENTS>))]
    total: usize,
    /// Draw the bandwidths in an SVG file
    #[structopt(long, value_name = "FILE.svg", parse(from_os_str))]
    plot: Option<PathBuf>,
}

/// A kernel's GB/s at each record size.
type Curve = (Work, Vec<(f64, f64)>);

impl Sweep {
    pub fn run(&self, options: &Options, compiler: &Compiler, report: &mut Report) -> Result<()> {
        if self
            .plot
            .as_ref()
            .is_some_and(|path| path.extension().is_some_and(|e| !e.eq_ignore_ascii_case("svg")))
        {
            return Err(Error::Input("--plot writes SVG; give a name that ends in .svg".into()));
        }
        if let Some(plot) = &self.plot {
            report.claim(files::Use::Write, "--plot", plot)?;
        }
        let file = self.plot.as_deref().map(files::Output::create).transpose()?;
        let device = options.device(report)?;
        let queue = device.open()?;
        let mut trials = Vec::new();
        for apples in SIZES.into_iter().filter(|&apples| apples <= self.total) {
            let orchard = Orchard { trees: self.total / apples, apples };
            trials
                .push((apples, Trial::build(options, compiler, &device, &queue, orchard, false)?));
        }
        if compiler.dump(report)? {
            return Ok(());
        }

        let (mut curves, mut all_right) = (Vec::<Curve>::new(), true);
        for (apples, mut trial) in trials {
            for (index, result) in trial.run(options)?.into_iter().enumerate() {
                if index == curves.len() {
                    curves.push((result.work, Vec::new()));
                }
                match result.row.bytes_per_second() {
                    Some(rate) => curves[index].1.push((apples as f64, rate / 1e9)),
                    None => all_right = false,
                }
                report.add(result.row);
            }
        }
        let Some(mut file) = file.filter(|_| all_right) else {
            return Ok(());
        };
        let svg = draw(&device.name, &curves).map_err(std::io::Error::other);
        svg.and_then(|svg| file.write_all(svg.as_bytes())).map_err(Error::io("write the plot"))?;
        file.commit()
    }
}

fn draw(device: &str, curves: &[Curve]) -> Result<String, DrawingAreaErrorKind<std::io::Error>> {
    let highest =
        curves.iter().flat_map(|(_, points)| points).fold(0.0, |top, point| point.1.max(top));
    let mut svg = String::new();
    let page = SVGBackend::with_string(&mut svg, (800, 480)).into_drawing_area();
    page.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&page)
        .caption(format!("Summing records on {device}"), ("sans-serif", 22))
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(64)
        .build_cartesian_2d((1.0..1024.0).log_scale().base(2.0), 0.0..1.35 * highest)?;
    (chart.configure_mesh().max_light_lines(0).label_style(("sans-serif", 15)))
        .x_labels(12)
        .x_label_formatter(&|fields| format!("{fields:.0}"))
        .x_desc("32-bit fields in a record")
        .y_desc("GB/s")
        .draw()?;

    for (work, points) in curves {
        // Orange for AoS and blue for SoA; the plain kernels are paler.
        let (label, colour) = match *work {
            Work::Sum(layout, rung) => {
                let (name, hue) = if layout == Layout::Aos { ("AoS", 0.07) } else { ("SoA", 0.58) };
                let lightness = match rung {
                    Rung::Plain => 0.72,
                    Rung::Gpu => 0.45,
                    _ => 0.3,
                };
                (format!("{name}, {rung} kernel"), HSLColor(hue, 0.9, lightness))
            }
            _ => ("copy".into(), HSLColor(0.0, 0.0, 0.5)),
        };
        let style = colour.filled().stroke_width(2);
        (chart.draw_series(LineSeries::new(points.iter().copied(), style).point_size(3))?)
            .label(label)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    (chart.configure_series_labels().position(SeriesLabelPosition::UpperRight))
        .label_font(("sans-serif", 15))
        .background_style(WHITE.mix(0.85))
        .draw()?;
    page.present()?;
    drop((chart, page));
    Ok(svg)
}
