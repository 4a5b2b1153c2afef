//! `--from-host`: [`Engine::process_with`], which takes a slice and returns a new vector.

use crate::{BLOCK, Cipher, Engine, Rung, Settings, reference};
use rand::Rng;
use sdk_common::{Compiler, DeviceInfo, Options, Pick, Report, Result, Row, memory, verify};

pub fn run(
    size: usize,
    devices: &[DeviceInfo],
    cipher: &Cipher,
    options: &Options,
    compiler: &Compiler,
    report: &mut Report,
) -> Result<()> {
    let size = size.next_multiple_of(BLOCK);
    memory::require_room(&devices[0], &[], size.saturating_mul(4))?;
    let settings =
        Settings { rung: options.pick(Rung::ALL, Pick::Auto)?.named(), ..Settings::default() };
    let mut engine = Engine::new(compiler, devices, cipher, settings)?;
    if compiler.dump(report)? {
        return Ok(());
    }
    let mut input = memory::zeros(size)?;
    sdk_common::seeded(options.seed()).fill_bytes(&mut input);
    let mut transformed = input.clone();
    reference::apply(cipher, 0, &mut transformed);

    // No call that returns a new vector of this size can be much faster than the plain copy.
    let names = Vec::from_iter(devices.iter().map(|device| &*device.name)).join(" + ");
    for (name, is_copy) in [("host-copy", true), ("process", false)] {
        let forget = |output: &mut Vec<u8>| {
            output.clear();
            Ok(())
        };
        let call = |output: &mut Vec<u8>| {
            *output = if is_copy { input.clone() } else { engine.process_with(cipher, &input)? };
            Ok(())
        };
        let expected = if is_copy { &input } else { &transformed };
        let compare = |output: &Vec<u8>| Ok(verify::exact(output, expected));
        let (timing, check) = report.meter().on_host(&mut Vec::new(), forget, call, compare)?;
        report.add(
            Row::new(name, &names, timing, size as u64)
                .section(Report::FROM_HOST)
                .param("size", size)
                .checked(check),
        );
    }
    Ok(())
}
