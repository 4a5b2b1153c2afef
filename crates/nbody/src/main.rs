//! The command line. The library in `lib.rs` does the work.

use std::path::PathBuf;
use std::process::ExitCode;

use nbody::{KERNELS, Physics, Real, Simulation, cluster, csv_file};
use sdk_common::{AppOptions, Error, Result, count_up_to, default_size, files, timing, tune};
use structopt::StructOpt;

/// Moves bodies under each other's gravity, on an OpenCL device.
#[derive(StructOpt)]
struct Cli {
    /// A CSV file with the columns x, y, z, vx, vy, vz and mass (default: a random cluster)
    #[structopt(parse(from_os_str))]
    input: Option<PathBuf>,
    /// Write the bodies to this CSV file at the end
    #[structopt(short, long, value_name = "FILE", parse(from_os_str))]
    output: Option<PathBuf>,
    // --explain and --sanitize run on a slow simulator, and so take the second default.
    /// Number of time steps
    #[structopt(long, default_value = default_size("100", "1"), parse(try_from_str = count_up_to::<{ 1 << 30 }>))]
    steps: usize,
    /// Length of a time step
    #[structopt(long, default_value = "0.01")]
    time_step: f64,
    /// Distance below which the force between two bodies stops growing
    #[structopt(long, default_value = "0.05")]
    softening: f64,
    /// Compute in double precision, which --list shows a device to have or not
    #[structopt(long)]
    double: bool,
    /// Bodies in a tile, and so work-items in a group (default: 64, or as many as the device allows)
    #[structopt(long, parse(try_from_str = count_up_to::<4096>))]
    tile: Option<usize>,
    /// Measure which tile is the fastest, and use that
    #[structopt(long, conflicts_with_all = &["tile", "explain", "sanitize"])]
    tune: bool,
    /// Check the first and the last step against the host
    #[structopt(short = "e", long)]
    verify: bool,
    // The choice of device, --list, --kernel-dir, --explain and --sanitize.
    #[structopt(flatten)]
    shared: AppOptions,
}

fn main() -> ExitCode {
    let cli = Cli::from_args();
    // This calls the closure, prints its error, and chooses the exit code.
    cli.shared.run(|| if cli.double { run::<f64>(&cli) } else { run::<f32>(&cli) })
}

fn run<R: Real>(cli: &Cli) -> Result<()> {
    // 1. Read the input and open the output, so that a bad file stops the run before it takes time.
    //    The output appears under its name only at `commit`.
    let bodies = match &cli.input {
        Some(path) if cli.output.as_ref().is_some_and(|output| files::is_same(path, output)) => {
            return Err(Error::Input(
                "the output would replace the input; give it another name".into(),
            ));
        }
        Some(path) => {
            csv_file::parse(&files::read_text(path)?).map_err(Error::input(path.display()))?
        }
        None => cluster(default_size(2048, 100)),
    };
    let output = cli.output.as_deref().map(files::Output::create).transpose()?;

    // 2. Choose a device, and open a queue to it.
    let (device, compiler) = (cli.shared.device()?, cli.shared.compiler(KERNELS)?);
    let (queue, physics) =
        (device.open()?, Physics { time_step: cli.time_step, softening: cli.softening });
    let start = |tile: usize| Simulation::<R>::new(&compiler, &queue, &bodies, physics, tile);

    // 3. With --tune, time a few steps with each size of tile. The first size is the default.
    let mut tile = cli.tile.unwrap_or(device.limits.fit_group([64])[0]);
    if cli.tune {
        let (fastest, gain) = tune::fastest(&[tile, 8, 16, 32, 128, 256, 512], |&tile, runs| {
            let mut trial = start(tile)?;
            timing::measure(runs, || Ok(vec![trial.step()?]))
        })?;
        eprintln!("The best is --tile {fastest}, which is {gain:.2} times as fast as the default.");
        tile = fastest;
    }

    // 4. Run. The bodies stay on the device, and the host waits only to show the progress.
    let mut simulation = start(tile)?;
    eprintln!("Moving {} bodies on {}.", bodies.len(), device.name);
    for step in 1..=cli.steps {
        let is_checked = cli.verify && (step == 1 || step == cli.steps);
        let event = if is_checked { simulation.checked_step()? } else { simulation.step()? };
        if step % cli.steps.div_ceil(10).min(10_000) == 0 || step == cli.steps {
            event.wait_for()?;
            eprintln!("Step {step} of {}{}", cli.steps, if is_checked { ": Passed." } else { "" });
        }
    }

    // 5. Copy the bodies back, and save them.
    let bodies = simulation.bodies()?;
    let Some(mut output) = output else {
        eprintln!(
            "The first body is at {:.3?}. To save them all, give --output FILE.",
            bodies[0].position
        );
        return Ok(());
    };
    csv_file::write(&mut output, &bodies).map_err(Error::io("write the bodies"))?;
    output.commit()
}
