//! `transpose IN.npy OUT.npy`.

use std::io::{Cursor, Write};
use std::path::PathBuf;

use crate::{Element, Rung, StreamTransposer};
use engine_common::npy::{self, Array, Dtype};
use sdk_common::files::Use;
use sdk_common::verify::Check;
use sdk_common::{Compiler, Error, Options, Pick, Report, Result, Row, files, memory, timing};
use structopt::StructOpt;

const MAX_ELEMENTS: u64 = 1 << 48;

#[derive(Debug, StructOpt)]
pub struct Transpose {
    /// The array to read: elements of 1, 2, 4 or 8 bytes, in C or Fortran order
    #[structopt(name = "IN", parse(from_os_str))]
    input: PathBuf,
    /// The array to write, in C order
    #[structopt(name = "OUT", parse(from_os_str))]
    output: PathBuf,
}

impl Transpose {
    pub fn run(&self, options: &Options, compiler: &Compiler, report: &mut Report) -> Result<()> {
        report.begin_tool(files::is_stdout(&self.output))?;
        // Transposing loses nothing, so the finished output may replace the input. Stdout is
        // written while the input is still being read, so it may not be the same file.
        if files::is_stdout(&self.output) || !files::is_same(&self.input, &self.output) {
            report.claim(Use::Read, "the input", &self.input)?;
        }
        report.claim(Use::Write, "the output", &self.output)?;
        if self.output.as_os_str() == "-" {
            return Err(Error::Input("transpose writes a file; name one in place of -".into()));
        }
        if npy::open_any(&self.input).is_ok_and(|array| matches!(array.dtype, Dtype::Record(_))) {
            return Err(Error::Input(format!(
                "{}: the elements are structured records; `split` makes a column of each field",
                self.input.display()
            )));
        }
        let array = npy::open(&self.input, MAX_ELEMENTS)?;
        // Elements are only moved, so their size is all that matters.
        match array.element_bytes {
            1 => self.run_as::<u8>(array, options, compiler, report),
            2 => self.run_as::<u16>(array, options, compiler, report),
            4 => self.run_as::<u32>(array, options, compiler, report),
            8 => self.run_as::<u64>(array, options, compiler, report),
            bytes => Err(Error::Input(format!(
                "{}: the type {} has {bytes} bytes an element, not 1, 2, 4 or 8",
                self.input.display(),
                array.dtype
            ))),
        }
    }

    fn run_as<T: Element>(
        &self,
        array: Array,
        options: &Options,
        compiler: &Compiler,
        report: &mut Report,
    ) -> Result<()> {
        let Array { rows, columns, file: input, .. } = array;
        let rung = options.pick(Rung::ALL, Pick::Auto)?.named();
        let mut output = files::Output::create(&self.output)?;
        let device = options.device(report)?;
        // An array in Fortran order already has the same bytes as its transpose in C order.
        let shape = if array.fortran_order { [1, rows * columns] } else { [rows, columns] };
        let mut transposer =
            StreamTransposer::<T>::build(compiler, &device, &device.open()?, shape, rung)?;
        if compiler.dump(report)? {
            return Ok(());
        }

        let bytes = rows * columns * size_of::<T>();
        let failed = || Error::io(format!("write {}", self.output.display()));
        transposer.warm_up()?;
        let ((), timing) = timing::stopwatch(|| {
            output.write_all(&npy::header(&array.dtype, &[columns, rows])).map_err(failed())?;
            if !output.is_stream() {
                return transposer.run_overlapped(input, output.file(), options.verify);
            }
            // A pipe cannot seek, so its array is put together in memory.
            let mut whole = memory::zeros(bytes)?;
            transposer.run_overlapped(input, Cursor::new(&mut whole[..]), options.verify)?;
            output.write_all(&whole).map_err(failed())
        })?;
        output.commit()?;

        let name = format!("transpose-{}", transposer.rung());
        let row = Row::new(name, &device.name, timing, 2 * bytes as u64)
            .param("rows", rows)
            .param("columns", columns)
            .param("dtype", array.dtype);
        report.add(row.checked(options.verify.then(Check::default))); // a wrong piece is a fatal error
        Ok(())
    }
}
