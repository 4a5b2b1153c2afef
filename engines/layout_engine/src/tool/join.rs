//! `join COLUMN.npy... OUT.npy`.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::str::Utf8Chunk;

use crate::{Record, Splitter};
use engine_common::npy::{self, Dtype, Field};
use sdk_common::files::{self, Use};
use sdk_common::{Compiler, Error, Options, Pick, Report, Result, timing};
use structopt::StructOpt;

use super::Table;
use crate::benchmark::records::LADDER;

#[derive(Debug, StructOpt)]
pub struct Join {
    /// The column files, followed by the structured array to write. Each column's file name becomes
    /// the name of its field
    #[structopt(name = "FILE", required = true, min_values = 2, parse(from_os_str))]
    files: Vec<PathBuf>,
}

/// A file, and the field that it becomes.
struct Column<'a> {
    path: &'a Path,
    field: Field,
    len: usize,
    first_byte: u64,
    fortran_order: bool,
}

/// A range of a file that holds the same bytes of every record. The file is open only during a read,
/// because there may be more files than a process can keep open.
struct Run<'a> {
    path: &'a Path,
    next_byte: u64,
    offset: usize,
    bytes: usize,
}

impl Join {
    pub fn run(&self, options: &Options, compiler: &Compiler, report: &mut Report) -> Result<()> {
        let (target, inputs) = self.files.split_last().expect("two files are required");
        report.begin_tool(files::is_stdout(target))?;
        let rung = options.pick(LADDER, Pick::Auto)?.named();
        inputs.iter().try_for_each(|path| report.claim(Use::Read, "the column", path))?;
        report.claim(Use::Write, "the output", target)?;

        let columns =
            inputs.iter().map(|path| Column::open(path, report)).collect::<Result<Vec<_>>>()?;
        require_one_table(&columns)?;
        require_output(target, &columns)?;
        let count = columns[0].len;
        let dtype = Dtype::Record(columns.iter().map(|column| column.field.clone()).collect());
        // The limit is checked first, so that the list of runs cannot become too long.
        Record::packed(&[dtype.bytes()]).map_err(Error::input("the columns together"))?;
        let mut runs = runs_of(&columns);
        let record = Record::new(
            dtype.bytes(),
            &Vec::from_iter(runs.iter().map(|run| (run.offset, run.bytes))),
        )?;

        let mut output = files::Output::create(target)?;
        let device = options.device(report)?;
        let mut splitter = Splitter::build(compiler, &device, &device.open()?, &record, rung)?;
        if compiler.dump(report)? {
            return Ok(());
        }

        splitter.warm_up_join(count)?;
        let ((), timing) = timing::stopwatch(|| {
            let header = npy::header_of(&dtype, &[count]);
            output.write_all(&header).map_err(Error::io(format!("write {}", target.display())))?;
            let take = |field: usize, values: &mut [u8]| runs[field].take(values);
            splitter.join_stream(count, take, &mut output, options.verify)
        })?;
        output.commit()?;

        let table = Table { record: &record, count, columns: columns.len() };
        let name = format!("join-{}", splitter.rung());
        report.add(table.row(name, &device.name, timing, options.verify));
        Ok(())
    }
}

/// If the user forgets the output, `join *.npy` would overwrite the last column. So an existing
/// array is replaced only if it is a structured array that already has one of these fields.
fn require_output(path: &Path, columns: &[Column]) -> Result<()> {
    let is_array = || {
        let mut start = [0; npy::MAGIC.len()];
        File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == npy::MAGIC
    };
    let is_joined = |field: &Field| columns.iter().any(|column| column.field.name == field.name);
    let is_older_result = || match npy::open_any(path).map(|old| old.dtype) {
        Ok(Dtype::Record(fields)) => fields.iter().any(is_joined),
        _ => false,
    };
    if path.as_os_str() == "-" {
        return Err(Error::Input("join writes a file; name one in place of -".into()));
    }
    if path.is_file() && is_array() && !is_older_result() {
        return Err(Error::Input(format!(
            "the last file is the output, but {} may be a column; add a name for the records, or delete it",
            path.display()
        )));
    }
    Ok(())
}

impl<'a> Column<'a> {
    fn open(path: &'a Path, report: &mut Report) -> Result<Self> {
        let mut array = npy::open_any(path)?;
        let is_npy =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"));
        let name = if is_npy { path.file_stem() } else { path.file_name() }.unwrap_or_default();
        // NumPy's field names are text, so a byte that is not valid text is escaped, as in `caf%E9`.
        let spell = |chunk: Utf8Chunk| {
            let bytes: String = chunk.invalid().iter().map(|byte| format!("%{byte:02X}")).collect();
            format!("{}{bytes}", chunk.valid())
        };
        let field_name: String = name.as_encoded_bytes().utf8_chunks().map(spell).collect();
        if name.to_str().is_none() {
            report.warn(format!("{} is not UTF-8, so its field is {field_name}.", name.display()));
        }
        // A scalar is treated as a column with one value.
        let (&len, shape) = array.shape.split_first().unwrap_or((&1, &[]));
        Ok(Self {
            path,
            field: Field { name: field_name, title: None, dtype: array.dtype, shape: shape.into() },
            len,
            first_byte: array.file.stream_position().map_err(Error::input(path.display()))?,
            fortran_order: array.fortran_order,
        })
    }
}

fn require_one_table(columns: &[Column]) -> Result<()> {
    let (first, mut names) = (&columns[0], HashSet::new());
    for column in columns {
        let (path, name) = (column.path.display(), &column.field.name);
        if column.len != first.len {
            return Err(Error::Input(format!(
                "the columns differ in length: {} has {} values, and {path} has {}",
                first.path.display(),
                first.len,
                column.len
            )));
        }
        if !names.insert(name) {
            return Err(Error::Input(format!("{path} would be a second field called {name:?}")));
        }
    }
    Ok(())
}

/// A column is one run. In Fortran order, each element of its field has a run of its own.
fn runs_of<'a>(columns: &[Column<'a>]) -> Vec<Run<'a>> {
    let (mut runs, mut offset) = (Vec::new(), 0);
    for column in columns.iter().filter(|column| column.field.bytes() > 0) {
        let field = &column.field;
        let bytes = if column.fortran_order { field.dtype.bytes() } else { field.bytes() };
        for run in 0..field.bytes() / bytes {
            // In the file, the first index of a field's elements varies fastest. In a record, the
            // last does.
            let (mut rest, mut element) = (run, 0);
            for side in &field.shape {
                (rest, element) = (rest / side, element * side + rest % side);
            }
            let next_byte = column.first_byte + (run * bytes) as u64 * column.len as u64;
            runs.push(Run {
                path: column.path,
                next_byte,
                offset: offset + element * bytes,
                bytes,
            });
        }
        offset += field.bytes();
    }
    runs
}

impl Run<'_> {
    fn take(&mut self, values: &mut [u8]) -> io::Result<()> {
        let mut file = File::open(self.path)?;
        file.seek(SeekFrom::Start(self.next_byte))?;
        self.next_byte += values.len() as u64;
        file.read_exact(values)
    }
}
