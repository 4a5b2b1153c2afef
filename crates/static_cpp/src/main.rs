//! One C++ class template, run as two kernels. `load.rs` gets the C++ onto the device, and `areas.rs`
//! launches it.

use std::process::ExitCode;

use ocl::{Program, Queue};
use rand::RngExt;
use sdk_common::{
    Compiler, DeviceInfo, Options, Report, Result, Row, count_up_to, default_size, memory, verify,
};
use static_cpp::{Areas, Rect, Route, Side};
use structopt::StructOpt;

/// Works out the areas of rectangles with a C++ class template on an OpenCL device.
#[derive(StructOpt)]
#[structopt(after_help = sdk_common::ONE_KERNEL)]
struct Cli {
    /// Rectangles of each type
    #[structopt(short, long, value_name = "N", default_value = default_size("4194304", "128"))]
    #[structopt(parse(try_from_str = count_up_to::<{ 1 << 27 }>))]
    number: usize,
    /// How the C++ is compiled for the device (default: the first route that is available)
    #[structopt(long, value_name = "ROUTE", possible_values = &["driver", "spirv", "ptx", "spir"])]
    route: Option<Route>,
    #[structopt(flatten)]
    shared: Options,
}

fn main() -> ExitCode {
    sdk_common::start(env!("CARGO_PKG_NAME"), run)
}

fn run(cli: &Cli, report: &mut Report) -> Result<()> {
    cli.shared.refuse_rungs()?;
    let compiler = Compiler::with_options(static_cpp::KERNELS, &cli.shared)?;
    let device = cli.shared.device(report)?;
    memory::require_room(&device, &[8 * cli.number, 4 * cli.number], 16 * cli.number)?;
    let queue = device.open()?;
    let (program, route) = static_cpp::build(&compiler, &queue.context(), &device, cli.route)?;
    if compiler.dump(report)? {
        return Ok(());
    }

    let built = Built { device, queue, program, route, number: cli.number };
    let mut random = sdk_common::seeded(cli.shared.seed());
    built.run(|| random.random_range(0.5..1000.0_f32), report)?;
    // Small enough that no area overflows.
    built.run(|| random.random_range(1..46_000_i32), report)
}

struct Built {
    device: DeviceInfo,
    queue: Queue,
    program: Program,
    route: Route,
    number: usize,
}

impl Built {
    fn run<T: Side>(&self, mut side: impl FnMut() -> T, report: &mut Report) -> Result<()> {
        let rects: Vec<_> = (0..self.number).map(|_| Rect::new(side(), side())).collect();
        let areas = Areas::new(&self.program, &self.device, &self.queue, &rects)?;
        let expected: Vec<T> = rects.iter().map(|rect| rect.area()).collect();

        // OpenCL rounds a product correctly, so even the floats must be equal to the last bit.
        let compare = || Ok(verify::exact(&areas.download()?, &expected));
        let launch = || Ok(vec![areas.enqueue()?]);
        let (timing, check) =
            report.meter().on_device(&self.device, areas.buffer(), launch, compare)?;

        let (name, device) = (T::KERNEL, &self.device.name);
        let (layout, same_layout) = areas.check_layout()?;
        same_layout.require(format!(
            "{name} on {device}: the class's size and offsets differ from Rust's"
        ))?;

        let actual = areas.download()?;
        report.note(format!(
            "{name}: the first area is {:?} on the host and {:?} on the device.\n  \
             On both, Rect has {} bytes, with length at {} and width at {}.",
            expected[0], actual[0], layout[0], layout[1], layout[2]
        ));
        let row = Row::new(name, device, timing, (self.number * 3 * size_of::<T>()) as u64)
            .section(Report::KERNEL_ALONE)
            .param("number", self.number)
            .param("route", self.route.to_string());
        report.add(row.checked(check));
        Ok(())
    }
}
