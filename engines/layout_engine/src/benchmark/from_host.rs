//! `--from-host`: the library's calls on slices. Those that end in `-into` fill a slice, and the
//! others return new vectors.

use crate::{Layout, Orchard, Record, Rung, Splitter, Summer, Transposer, reference};
use rand::RngExt;
use sdk_common::verify::{self, Check};
use sdk_common::{Compiler, DeviceInfo, Error, Meter, Options, Pick, Report, Result, Row, memory};

pub fn run(
    orchard @ Orchard { trees, apples }: Orchard,
    device: &DeviceInfo,
    options: &Options,
    compiler: &Compiler,
    report: &mut Report,
) -> Result<()> {
    let (rung, bytes) = (options.pick(Rung::ALL, Pick::Auto)?.named(), 4 * trees * apples);
    memory::require_room(device, &[bytes; 3], 5 * bytes)?;
    let queue = device.open()?;
    let mut summer =
        Summer::touching(compiler, device, &queue, orchard, Layout::Soa, apples, rung)?;
    let mut transposer = Transposer::build(compiler, device, &queue, [trees, apples], rung)?;
    let splitter = match Record::packed(&vec![4; apples]) {
        Ok(record) => Splitter::build(compiler, device, &queue, &record, rung),
        Err(too_large) => Err(Error::Unavailable(too_large.to_string())),
    };
    let splitter = report.unless_skipped("split and join", splitter)?;
    if compiler.dump(report)? {
        return Ok(());
    }

    let random = sdk_common::seeded(options.seed()).random_iter();
    let aos: Vec<u32> = random.take(trees * apples).collect();
    let soa = reference::transpose(&aos, [trees, apples]);
    let sums = reference::sums_touching(&aos, apples, apples);
    let records: &[u8] = bytemuck::cast_slice(&aos);
    let columns: Vec<&[u8]> = soa.chunks(trees).map(bytemuck::cast_slice).collect();

    let calls = Calls { meter: report.meter(), device, bytes };
    let are_columns =
        |split: &[Vec<u8>]| verify::exact(&split.concat(), bytemuck::cast_slice(&soa));
    let mut rows = vec![
        // No call that returns a new vector of this size can be much faster than this copy.
        calls.measure("host-copy", || Ok(aos.clone()), |copy| verify::exact(copy, &aos))?,
        calls.measure("sum", || summer.sum(&soa), |totals| verify::exact(totals, &sums))?,
        calls.measure("transpose", || transposer.transpose(&aos), |t| verify::exact(t, &soa))?,
    ];
    let into = |result: &mut [u32]| transposer.transpose_into(&aos, result);
    rows.push(calls.measure_into("transpose-into", &soa, into)?);
    if let Some(mut splitter) = splitter {
        let into = |result: &mut [u32]| {
            let mut columns =
                Vec::from_iter(result.chunks_mut(trees).map(bytemuck::cast_slice_mut::<_, u8>));
            splitter.split_into(records, &mut columns)
        };
        rows.push(calls.measure_into("split-into", &soa, into)?);
        let into =
            |result: &mut [u32]| splitter.join_into(&columns, bytemuck::cast_slice_mut(result));
        rows.push(calls.measure_into("join-into", &aos, into)?);
        rows.push(calls.measure("split", || splitter.split(records), are_columns)?);
        let are_records = |joined: &[u8]| verify::exact(joined, records);
        rows.push(calls.measure("join", || splitter.join(&columns), are_records)?);
    }
    rows.into_iter().for_each(|row| {
        report.add(row.section(Report::FROM_HOST).param("number", trees).param("size", apples))
    });
    Ok(())
}

struct Calls<'a> {
    meter: Meter,
    device: &'a DeviceInfo,
    /// The size of each call's input, from which the rates are computed.
    bytes: usize,
}

impl Calls<'_> {
    fn measure_into(
        &self,
        name: &str,
        expected: &[u32],
        mut call: impl FnMut(&mut [u32]) -> Result<()>,
    ) -> Result<Row> {
        let poison = |result: &mut Vec<u32>| {
            result.fill(u32::MAX);
            Ok(())
        };
        let (mut result, compare) = (memory::zeros(expected.len())?, |result: &Vec<u32>| {
            Ok(verify::exact(result, expected))
        });
        let (timing, check) =
            self.meter.on_host(&mut result, poison, |result| call(result), compare)?;
        Ok(Row::new(name, &self.device.name, timing, self.bytes as u64).checked(check))
    }

    fn measure<T>(
        &self,
        name: &str,
        mut call: impl FnMut() -> Result<Vec<T>>,
        compare: impl Fn(&[T]) -> Check,
    ) -> Result<Row> {
        let forget = |result: &mut Vec<T>| {
            result.clear();
            Ok(())
        };
        let run = |result: &mut Vec<T>| call().map(|new| *result = new);
        let (timing, check) =
            self.meter.on_host(&mut Vec::new(), forget, run, |result| Ok(compare(result)))?;
        Ok(Row::new(name, &self.device.name, timing, self.bytes as u64).checked(check))
    }
}
