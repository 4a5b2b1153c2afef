//! `--record`: times splitting and joining random records whose fields differ in size, and compares
//! that with a plain copy.

use crate::{Copier, Record, Rung, Splitter, reference};
use ocl::{Buffer, Queue};
use rand::Rng;
use sdk_common::verify::{self, Check};
use sdk_common::{
    Compiler, DeviceInfo, Error, Meter, Options, Pick, Report, Result, Row, memory, tune,
};

use crate::benchmark::trial::{MAX_ELEMENTS, rungs};

/// The rungs that have a kernel for such records.
pub const LADDER: &[Rung] = &[Rung::Plain, Rung::Gpu, Rung::Cpu];

pub fn run(
    record: &Record,
    count: Option<usize>,
    is_tuning: bool,
    options: &Options,
    compiler: &Compiler,
    report: &mut Report,
) -> Result<()> {
    let count = count.unwrap_or(sdk_common::default_size(64 << 20, 16 << 10) / record.bytes());
    let bytes = count.saturating_mul(record.bytes());
    if bytes / 4 > MAX_ELEMENTS {
        return Err(Error::Input("the records are past the limit of 4 GiB".into()));
    }
    let (rungs, device) = (
        match options.pick(LADDER, Pick::Auto)? {
            Pick::Auto => vec![Some(Rung::Plain), None],
            pick => rungs(pick, LADDER),
        },
        options.device(report)?,
    );
    memory::require_room(&device, &[bytes; 3], bytes.saturating_mul(3))?;
    let queue = device.open()?;

    let build =
        |compiler: &Compiler, rung| Splitter::build(compiler, &device, &queue, record, rung);
    let mut splitters = Vec::new();
    for &rung in rungs.iter().filter(|_| !is_tuning) {
        splitters.push(build(compiler, rung)?);
    }
    splitters.dedup_by_key(|splitter| splitter.rung());
    let copier = Copier::build(compiler, &device, &queue, bytes.div_ceil(4))?;
    if !is_tuning && compiler.dump(report)? {
        return Ok(());
    }

    let mut records = memory::zeros(bytes)?;
    sdk_common::seeded(options.seed()).fill_bytes(&mut records);
    let (columns, meter) = (reference::split(record, &records), report.meter());
    let data = Data { device: &device, queue: &queue, record, count, records, columns };
    let copy = data.copy(copier, options.seed(), &meter)?;
    report.add(copy.clone().share_of(&copy));

    if is_tuning {
        // Splitting and joining use the same candidate, so it is rated by the slower of the two.
        return tune::search(
            compiler,
            &device,
            &Splitter::problem(record),
            report,
            |compiler, meter| {
                let [split, join] = data.split_and_join(&mut build(compiler, None)?, meter)?;
                let slower =
                    if split.bytes_per_second() < join.bytes_per_second() { split } else { join };
                Ok(slower.share_of(&copy))
            },
        );
    }
    let fastest = splitters.last().map(Splitter::rung);
    for mut splitter in splitters {
        for row in data.split_and_join(&mut splitter, &meter)? {
            report.add(row.share_of(&copy).headline(Some(splitter.rung()) == fastest));
        }
    }
    Ok(())
}

/// The same random records in both layouts.
struct Data<'a> {
    device: &'a DeviceInfo,
    queue: &'a Queue,
    record: &'a Record,
    count: usize,
    records: Vec<u8>,
    columns: Vec<Vec<u8>>,
}

impl Data<'_> {
    fn copy(&self, mut copier: Copier, seed: u64, meter: &Meter) -> Result<Row> {
        let mut words = memory::zeros::<u32>(self.records.len().div_ceil(4))?;
        sdk_common::seeded(seed).fill_bytes(bytemuck::cast_slice_mut(&mut words));
        let (input, output) =
            (memory::upload(self.queue, &words)?, memory::buffer(self.queue, words.len())?);
        let launch = || Ok(vec![copier.enqueue(&input, &output)?]);
        let check = || Ok(verify::exact(&memory::download(&output)?, &words));
        Ok(self.row("copy".into(), meter.on_device(self.device, &output, launch, check)?))
    }

    /// The join reads the split's output, so the host's columns need not be uploaded.
    fn split_and_join(&self, splitter: &mut Splitter, meter: &Meter) -> Result<[Row; 2]> {
        let (count, rung, places) = (self.count, splitter.rung(), splitter.columns(self.count));
        let records = memory::upload(self.queue, &self.records)?;
        let columns: Buffer<u8> = memory::buffer(self.queue, splitter.columns_len(count))?;

        let launch = || Ok(vec![splitter.enqueue_split(&records, &columns, count)?]);
        let check = || {
            let all = memory::download(&columns)?;
            let pairs = places.iter().zip(&self.columns);
            let checks =
                pairs.map(|(place, expected)| verify::exact(&all[place.clone()], expected));
            Ok(checks.fold(Check::default(), Check::and))
        };
        let split = meter.on_device(self.device, &columns, launch, check)?;

        let launch = || Ok(vec![splitter.enqueue_join(&columns, &records, count)?]);
        let check = || Ok(verify::exact(&memory::download(&records)?, &self.records));
        let join = meter.on_device(self.device, &records, launch, check)?;
        Ok([self.row(format!("split-{rung}"), split), self.row(format!("join-{rung}"), join)])
    }

    fn row(
        &self,
        name: String,
        (timing, check): (sdk_common::timing::Timing, Option<Check>),
    ) -> Row {
        Row::new(name, &self.device.name, timing, 2 * self.records.len() as u64)
            .param("number", self.count)
            .param("record_bytes", self.record.bytes())
            .param("fields", self.record.fields().len())
            .section(Report::KERNEL_ALONE)
            .checked(check)
    }
}
