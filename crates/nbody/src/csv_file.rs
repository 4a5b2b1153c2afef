//! Bodies as CSV: a header that names the columns, and then one body on each line.

use std::io::{self, Write};

use crate::Body;

/// A file may have these columns in any order. Its other columns are ignored.
const COLUMNS: [&str; 7] = ["x", "y", "z", "vx", "vy", "vz", "mass"];

/// The bodies in `text`, or the number of its first bad line and what is wrong there.
pub fn parse(text: &str) -> Result<Vec<Body>, String> {
    // A spreadsheet may put a title above the header, and semicolons or tabs between the fields.
    let is_header =
        |line: &str| line.to_lowercase().contains("vx") && line.to_lowercase().contains("mass");
    let header = text.split(['\r', '\n']).find(|line| is_header(line));
    let header =
        header.ok_or(format!("it has no header; start it with the line {}", COLUMNS.join(",")))?;
    let delimiter = b"\t;,".iter().max_by_key(|&&mark| header.matches(char::from(mark)).count());
    let mut reader = csv::ReaderBuilder::new();
    reader
        .delimiter(*delimiter.unwrap_or(&b','))
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All);
    let (mut header, mut bodies) = (None, Vec::new());
    for record in reader.from_reader(text.as_bytes()).records() {
        let record = record.map_err(|error| error.to_string())?;
        let refusal = |cause: String| {
            // A record's position is before the line ends that precede it.
            let start = record.position().map_or(0, |position| position.byte() as usize);
            let skipped =
                &text[..text.len() - text[start..].trim_start_matches(['\r', '\n']).len()];
            format!(
                "line {}: {cause}",
                1 + skipped.replace("\r\n", "\n").matches(['\r', '\n']).count()
            )
        };
        match &header {
            _ if record.iter().all(str::is_empty) => {}
            None if !is_header(record.as_slice()) => {}
            None => header = Some((record.len(), places(&record).map_err(refusal)?)),
            Some((len, _)) if record.len() != *len => {
                return Err(refusal(format!(
                    "it has {} field(s), and the header has {len}",
                    record.len()
                )));
            }
            Some((_, places)) => bodies.push(body(&record, places).map_err(refusal)?),
        }
    }
    if bodies.is_empty() { Err("it holds no bodies".into()) } else { Ok(bodies) }
}

/// Where each of `COLUMNS` is in a line.
fn places(header: &csv::StringRecord) -> Result<Vec<usize>, String> {
    let place = |name: &&str| match Vec::from_iter(
        (0..header.len()).filter(|&at| header[at].eq_ignore_ascii_case(name)),
    )[..]
    {
        [place] => Ok(place),
        [] => Err(format!("no column is called {name}")),
        _ => Err(format!("two columns are called {name}")),
    };
    COLUMNS.iter().map(place).collect()
}

fn body(record: &csv::StringRecord, places: &[usize]) -> Result<Body, String> {
    let mut values = [0.0_f64; 7];
    for ((value, name), &place) in values.iter_mut().zip(COLUMNS).zip(places) {
        let number = record[place].parse().ok().filter(|number: &f64| number.is_finite());
        *value = number.ok_or(format!(
            "{name} is {:?}, and not a number such as -1.5 or 2e3",
            &record[place]
        ))?;
    }
    match values {
        [.., mass] if mass < 0.0 => Err("the mass is negative".into()),
        [x, y, z, vx, vy, vz, mass] => {
            Ok(Body { position: [x, y, z], velocity: [vx, vy, vz], mass })
        }
    }
}

/// Writes every digit, so that `parse` gives the same bodies back.
pub fn write(file: &mut impl Write, bodies: &[Body]) -> io::Result<()> {
    let mut text = COLUMNS.join(",") + "\n";
    for Body { position: [x, y, z], velocity: [vx, vy, vz], mass } in bodies {
        text += &format!("{x:?},{y:?},{z:?},{vx:?},{vy:?},{vz:?},{mass:?}\n");
    }
    file.write_all(text.as_bytes())
}
