//! Users' programs that make mistakes. This executable is each of them in turn, and also their test.

use std::process::{Command, ExitCode};
use std::{env, hint};

use sdk_common::{Compiler, Options, Report, Result, Row, Sources, memory, timing};
use structopt::StructOpt;

const KERNELS: Sources =
    &[("a.cl", "kernel void spread(global uint *x) { x[8 * get_global_id(0)] = 1; }")];

#[derive(StructOpt)]
struct Forgetful {
    #[structopt(possible_values = &["plain", "own-compiler", "overflow", "idle"])]
    mistake: String,
    #[structopt(flatten)]
    shared: Options,
}

#[derive(StructOpt)]
struct Clashing {
    #[structopt(short = "t", long = "threshold")]
    _threshold: Option<f32>,
    #[structopt(flatten)]
    _shared: Options,
}

/// It calls nothing for `--dump`, `--kernel` or `-i`, and launches outside its row.
fn forgetful(cli: &Forgetful, report: &mut Report) -> Result<()> {
    let (device, mistake) = (cli.shared.device(report)?, &*cli.mistake);
    let queue = device.open()?;
    let compiler = match mistake {
        "own-compiler" => Compiler::new(KERNELS),
        _ => Compiler::with_options(KERNELS, &cli.shared)?,
    };
    let (program, buffer) =
        (compiler.build_on(&device, "a.cl", "")?, memory::upload(&queue, &[0_u32; 256])?);
    let kernel = sdk_common::kernel(&program, "spread", &queue).arg(&buffer).build()?;
    let ((), timing) = timing::stopwatch(|| Ok(()))?;
    report.add(Row::new("row", &device.name, timing, 1));
    if mistake != "idle" {
        // SAFETY: the buffer has eight elements for each work-item.
        unsafe { sdk_common::launch(&kernel, [32], [32])? }.wait_for()?;
    }
    if mistake == "overflow" {
        overflow(0);
    }
    Ok(())
}

fn overflow(depth: u64) -> u64 {
    if hint::black_box(true) { hint::black_box(overflow(depth + 1)) + 1 } else { depth }
}

/// Runs `program` with the words of `line`, and returns all that it printed.
#[track_caller]
fn expect(program: &str, line: &str, code: Option<i32>, words: &str) -> String {
    let mut command = Command::new(env::current_exe().unwrap());
    command.env("PROGRAM", program).args(line.split(' ')).current_dir(env!("CARGO_TARGET_TMPDIR"));
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(
        output.status.code() == code && text.contains(words),
        "{line}: {}\n{text}",
        output.status
    );
    text
}

fn shared_options_are_followed_or_refused() {
    expect("clashing", "-e", Some(2), "declares `-t` twice");
    expect("forgetful", "--list", Some(0), "doubles");
    expect("forgetful", "plain --kernel fast", Some(2), "--kernel has no effect");
    expect("forgetful", "plain -i 5", Some(2), "--iterations has no effect");
    expect("forgetful", "own-compiler --dump forgetful.dump", Some(2), "--dump has no effect");
    expect("forgetful", "plain --dump forgetful.dump", Some(0), "Saved 1 built program");
    expect("forgetful", "plain --load forgetful.dump", Some(0), "Not verified");
}

fn a_stack_overflow_on_the_host_is_not_blamed_on_a_kernel() {
    let code = (!cfg!(unix)).then_some(0xc00000fd_u32 as i32);
    assert!(!expect("forgetful", "overflow", code, "has overflowed its stack").contains("kernel"));
}

fn explain_covers_every_launch_and_needs_one() {
    let text = expect(
        "forgetful",
        "own-compiler --explain",
        Some(0),
        "The kernel spread, outside the timed rows",
    );
    assert!(text.contains("a.cl:1 is uncoalesced") && !text.contains("near its ideal"), "{text}");
    expect("forgetful", "idle --explain", Some(1), "has checked nothing");
    expect("forgetful", "idle --sanitize", Some(1), "has checked nothing");
}

/// With no `PROGRAM`, this lists or runs the tests as a test executable does.
fn main() -> ExitCode {
    let tests: [(&str, fn()); 3] = [
        ("shared_options", shared_options_are_followed_or_refused),
        ("host_overflow", a_stack_overflow_on_the_host_is_not_blamed_on_a_kernel),
        ("explain", explain_covers_every_launch_and_needs_one),
    ];
    let filter = env::args().skip(1).find(|arg| !arg.starts_with('-')).unwrap_or_default();
    match env::var("PROGRAM").as_deref() {
        Ok("forgetful") => return sdk_common::start("forgetful", forgetful),
        Ok("clashing") => return sdk_common::start("clashing", |_: &Clashing, _| Ok(())),
        _ if env::args().any(|arg| arg == "--list") => {
            tests.iter().for_each(|(name, _)| println!("{name}: test"))
        }
        _ => tests.iter().filter(|(name, _)| name.contains(&filter)).for_each(|(_, test)| test()),
    }
    ExitCode::SUCCESS
}
