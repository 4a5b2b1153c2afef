//! `split IN.npy DIR`.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::{Record, Splitter};
use engine_common::npy::{self, AnyArray, Dtype, Field};
use sdk_common::files::{self, Use};
use sdk_common::{Compiler, Error, Options, Pick, Report, Result, timing};
use structopt::StructOpt;

use super::Table;
use super::file_set::FileSet;
use crate::benchmark::records::LADDER;

/// A file's name has at most 255 bytes, and `.npy` takes four.
const MAX_NAME_BYTES: usize = 251;

#[derive(Debug, StructOpt)]
pub struct Split {
    /// The structured array to read, with records of 1 to 4096 bytes
    #[structopt(name = "IN", parse(from_os_str))]
    input: PathBuf,
    /// The folder that gets FIELD.npy for each field. It is made if need be, and must hold no other
    /// .npy file
    #[structopt(name = "DIR", parse(from_os_str))]
    folder: PathBuf,
}

/// A field, and the file that it becomes.
struct Column {
    file_name: String,
    header: Vec<u8>,
    offset: usize,
    bytes: usize,
}

impl Split {
    pub fn run(&self, options: &Options, compiler: &Compiler, report: &mut Report) -> Result<()> {
        report.begin_tool(false)?;
        let rung = options.pick(LADDER, Pick::Auto)?.named();
        if self.folder.as_os_str().is_empty() {
            return Err(Error::Input("DIR is empty; for this folder, give `.`".into()));
        }
        report.claim(Use::Read, "the input", &self.input)?;
        let array = npy::open_any(&self.input)?;
        let in_input = || Error::input::<String>(self.input.display());
        let mut columns = columns_of(&array).map_err(in_input())?;
        for column in &columns {
            report.claim(Use::Write, "the column", &self.folder.join(&column.file_name))?;
        }
        self.require_no_other_arrays()?;
        // The file of a zero-size field is only a header. Such fields are sorted last, so that the
        // other columns have the same indices as the fields of `record`.
        columns.sort_by_key(|column| column.bytes == 0);
        let fields = columns.iter().filter(|column| column.bytes > 0);
        let fields: Vec<_> = fields.map(|column| (column.offset, column.bytes)).collect();
        let record = Record::new(array.dtype.bytes(), &fields)
            .map_err(Error::input(self.input.display()))?;

        let headers = columns.iter().map(|column| (&*column.file_name, &*column.header));
        let set = FileSet::create(&self.folder, headers)?;
        let device = options.device(report)?;
        let mut splitter = Splitter::build(compiler, &device, &device.open()?, &record, rung)?;
        if compiler.dump(report)? {
            return Ok(());
        }

        let count = array.shape.iter().product();
        splitter.warm_up_split(count)?;
        let append = |field: usize, values: &[u8]| set.append(field, values);
        let ((), timing) =
            timing::stopwatch(|| splitter.split_stream(count, array.file, append, options.verify))?;
        set.commit()?;

        let table = Table { record: &record, count, columns: columns.len() };
        let name = format!("split-{}", splitter.rung());
        report.add(table.row(name, &device.name, timing, options.verify));
        Ok(())
    }

    /// Another array in the folder could be replaced by a column, or be taken for a column by
    /// `join DIR/*.npy`.
    fn require_no_other_arrays(&self) -> Result<()> {
        let paths =
            self.folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let arrays = paths
            .filter(|path| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("npy")));
        match arrays.filter(|path| !files::is_same(path, &self.input)).min() {
            Some(other) => Err(Error::Input(format!(
                "the folder already holds {}; split into a folder that has no .npy files",
                other.display()
            ))),
            None => Ok(()),
        }
    }
}

fn columns_of(array: &AnyArray) -> Result<Vec<Column>, String> {
    let Dtype::Record(fields) = &array.dtype else {
        return Err("the array has no named fields; for records x fields, use `transpose`".into());
    };
    if array.fortran_order && array.shape.iter().filter(|&&side| side > 1).count() > 1 {
        return Err("the records are in Fortran order; save numpy.ascontiguousarray of them".into());
    }
    let (mut columns, mut offset, mut taken) = (Vec::new(), 0_usize, HashMap::new());
    for field @ Field { name, dtype, shape, .. } in fields {
        // NumPy saves padding as raw bytes with no name.
        let is_padding =
            name.is_empty() && matches!(dtype, Dtype::Plain(kind) if kind.starts_with("|V"));
        if !is_padding {
            require_file_name(name)?;
            if let Some(other) = taken.insert(name.to_uppercase().to_lowercase(), name) {
                return Err(format!(
                    "the fields {other:?} and {name:?} are one file where case is ignored"
                ));
            }
            let header = npy::header_of(dtype, &[&array.shape[..], shape].concat());
            columns.push(Column {
                file_name: format!("{name}.npy"),
                header,
                offset,
                bytes: field.bytes(),
            });
        }
        offset = offset.saturating_add(field.bytes());
    }
    Ok(columns)
}

fn require_file_name(name: &str) -> Result<(), String> {
    let fault = match name {
        "" | "." | ".." => "it is empty, or stands for a folder",
        _ if name.contains(['/', '\\']) => "it has a slash",
        _ if name.contains(char::is_control) => "it has a control character",
        _ if name.len() > MAX_NAME_BYTES => "it is too long",
        _ if cfg!(windows) && is_reserved_on_windows(name) => "Windows reserves it",
        _ => return Ok(()),
    };
    Err(format!("the field {name:?} cannot name a file: {fault}"))
}

/// On Windows, a colon would name a drive or a stream, and `NUL.npy` is a device.
fn is_reserved_on_windows(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end().to_uppercase();
    let port = stem.strip_suffix(|c: char| c.is_numeric());
    name.contains(['<', '>', ':', '"', '|', '?', '*'])
        || matches!(&*stem, "CON" | "PRN" | "AUX" | "NUL")
        || matches!(port, Some("COM" | "LPT"))
}
