//! A matrix as numpy or a spreadsheet saves it in text.
//!
//! Cells are separated by semicolons if there are any, else by commas, else by tabs or spaces. If
//! commas are not the separator, a comma inside a number is its decimal mark. `#` starts a comment.

use crate::Filter;

/// The most weights in a file.
pub const MAX_WEIGHTS: usize = 1 << 20;

/// The longest line, which leaves each number of the widest filter over 200 characters.
const MAX_LINE_BYTES: usize = 1 << 20;

/// The width, and the numbers row by row.
pub fn parse(text: &str) -> Result<(usize, Vec<f64>), String> {
    let text = text.replace("\r\n", "\n");
    let lines: Vec<(usize, &str)> = (1..)
        .zip(text.split(['\n', '\r']))
        .map(|(number, line)| (number, without_comment(line)))
        .filter(|(_, line)| line.contains(|c: char| !c.is_whitespace() && !",;\"".contains(c)))
        .filter(|(_, line)| !line.trim_start_matches('"').starts_with("sep=")) // Excel's hint
        .take(Filter::MAX_SIDE + 1)
        .collect();
    if lines.len() > Filter::MAX_SIDE || lines.iter().any(|(_, line)| line.len() > MAX_LINE_BYTES) {
        return Err(format!("it is past the limit of {} rows or columns", Filter::MAX_SIDE));
    }
    let delimiter = delimiter(&lines);
    let (mut rows, mut all_cells) = (Vec::new(), 0);
    for &(number, line) in &lines {
        let mut cells = cells(line, delimiter);
        all_cells += cells.len();
        // The factor of 2 allows for a margin of empty cells, which is removed later.
        if all_cells > 2 * MAX_WEIGHTS {
            return Err(format!("it is past the limit of {MAX_WEIGHTS} weights"));
        }
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        rows.push((number, cells));
    }
    refuse_ambiguous_commas(&rows, delimiter)?;

    // A spreadsheet's matrix need not start in its first column.
    let blanks = |cells: &[String]| cells.iter().take_while(|cell| cell.is_empty()).count();
    let margin =
        rows.iter().map(|(_, cells)| blanks(cells)).min().ok_or("the file has no numbers")?;
    let (first_line, width) = (rows[0].0, rows[0].1.len() - margin);
    let mut numbers = Vec::new();
    for (line, cells) in &rows {
        for (column, cell) in (1..).zip(cells).skip(margin) {
            numbers
                .push(number(cell).map_err(|why| format!("line {line}, column {column}: {why}"))?);
        }
        let count = cells.len() - margin;
        if count != width {
            return Err(format!(
                "the rows are ragged: line {line} has {count} numbers, and line {first_line} has {width}"
            ));
        }
    }
    Ok((width, numbers))
}

/// A spreadsheet's error values also start with `#`. They are kept, and then rejected as
/// non-numeric.
fn without_comment(line: &str) -> &str {
    let is_error = |rest: &str| {
        let word = rest
            .split(|c: char| c.is_whitespace() || ",;\"".contains(c))
            .next()
            .unwrap_or_default();
        let is_shouted = word.starts_with(char::is_uppercase) && word.ends_with(['!', '?']);
        is_shouted || ["N/A", "NV"].contains(&word)
    };
    match line.split_once('#') {
        Some((before, rest)) if !is_error(rest) => before,
        _ => line,
    }
}

/// `None` stands for runs of white space.
fn delimiter(lines: &[(usize, &str)]) -> Option<u8> {
    let any = |test: &dyn Fn(&str) -> bool| lines.iter().any(|(_, line)| test(line));
    // In "0,5 1,5" a space separates two numbers. In "0, 5, 1" it only follows a comma.
    let spaced = |cell: &str| cell.split_whitespace().count() > 1;
    if any(&|line| line.contains(';')) {
        Some(b';')
    } else if any(&|line| line.contains(',')) && !any(&|line| line.split(',').any(spaced)) {
        Some(b',')
    } else {
        // Two tabs in a row are an empty cell, unless spaces also separate cells.
        (any(&|line| line.contains('\t')) && !any(&|line| line.split('\t').any(spaced)))
            .then_some(b'\t')
    }
}

fn cells(line: &str, delimiter: Option<u8>) -> Vec<String> {
    let tidy = |cell: &str| cell.trim().trim_matches('"').trim().to_owned();
    let Some(delimiter) = delimiter else {
        return line.split_whitespace().map(tidy).collect();
    };
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(delimiter)
        .from_reader(line.as_bytes());
    let record = reader.records().flatten().next().unwrap_or_default();
    record.iter().map(tidy).collect()
}

fn refuse_ambiguous_commas(
    rows: &[(usize, Vec<String>)],
    delimiter: Option<u8>,
) -> Result<(), String> {
    let digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = |text: &str| text.trim_start_matches(['-', '+']).to_owned();

    // Lines such as "0,25" can be one column with decimal commas, or two columns of integers.
    let is_fraction = |cells: &[String]| matches!(cells, [a, b] if unsigned(a) == "0" && digits(b));
    let is_whole = |cells: &[String]| matches!(cells, [a] if digits(&unsigned(a)));
    if delimiter == Some(b',')
        && rows.iter().all(|(_, cells)| is_fraction(cells) || is_whole(cells))
        && let Some((line, cells)) =
            rows.iter().find(|(_, cells)| is_fraction(cells) && cells[1] != "0")
    {
        let text = cells.join(",");
        return Err(format!(
            "line {line}: `{text}` may be one number or two; use a decimal point, or a space"
        ));
    }

    // "1,250" can mean 1.25 or 1250. It is ambiguous unless another cell shows which is meant.
    let like_thousands = |cell: &str| {
        let cell = unsigned(cell);
        cell.split_once(',').is_some_and(|(a, b)| {
            digits(a) && a.len() <= 3 && !a.starts_with('0') && digits(b) && b.len() == 3
        })
    };
    let mut with_commas = rows
        .iter()
        .flat_map(|(line, cells)| cells.iter().map(move |cell| (line, cell)))
        .filter(|(_, cell)| cell.contains(','));
    match with_commas.clone().next() {
        Some((line, cell)) if with_commas.all(|(_, cell)| like_thousands(cell)) => Err(format!(
            "line {line}: the comma in `{cell}` may mark decimals or thousands; use a decimal point only"
        )),
        _ => Ok(()),
    }
}

fn number(cell: &str) -> Result<f64, String> {
    let decimal =
        |text: &str| text.trim().replace(',', ".").replace('\u{2212}', "-").parse::<f64>().ok();
    let value = match cell.split_once('/') {
        Some((above, below)) => decimal(above).zip(decimal(below)).map(|(a, b)| a / b),
        None => decimal(cell),
    };
    let shown: String = cell.chars().take(24).flat_map(char::escape_debug).collect();
    match value {
        _ if cell.is_empty() => Err("the cell is empty; write 0 for no weight".into()),
        Some(value) if (value as f32).is_finite() => Ok(value),
        Some(_) => Err(format!("`{shown}` is not finite")),
        None if cell.starts_with(char::is_alphabetic) => {
            Err(format!("`{shown}` is not a number; start a title or header line with #"))
        }
        None => Err(format!("`{shown}` is not a number")),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn saved_forms_agree() {
        for text in [
            "# header\n5.000000000000000000e-01 -1.0e+00\n2 0.25 # note\n",
            "0.5,-1\r\n2,0.25\r\n,\r\n",
            "sep=;\n0,5;-1;;\n2;0,25;;",
            "0,5\t-1\r2\t0,25\r",
            "\"0,5\",\"-1\"\n\"2\",\"0,25\"",
            ",,\n,0.5, \u{2212}1\n\n,+2,\t1/4",
            "  0,5   -1\n  2  0,25",
        ] {
            assert_eq!(parse(text), Ok((2, vec![0.5, -1.0, 2.0, 0.25])), "{text:?}");
        }
        assert_eq!(parse("1,2\n3,4"), Ok((2, vec![1.0, 2.0, 3.0, 4.0])));
        assert_eq!(parse("0,1\n1,0"), Ok((2, vec![0.0, 1.0, 1.0, 0.0])));
        assert_eq!(parse("1,250;0,5"), Ok((2, vec![1.25, 0.5])));
    }

    #[test]
    fn faults_are_named() {
        for (text, cause) in [
            ("\n# nothing\n", "no numbers"),
            ("1 2\n\n3\n", "line 3 has 1 numbers, and line 1 has 2"),
            ("1,,2", "column 2: the cell is empty"),
            ("1\t\t2", "column 2: the cell is empty"),
            ("1,2\n#REF!,4", "line 2, column 1: `#REF!` is not a number"),
            ("1;#DIV/0!\n2;#N/A", "column 2: `#DIV/0!`"),
            ("1 nan", "not finite"),
            ("1e39", "not finite"),
            ("1/0", "not finite"),
            ("weights\n1 2", "line 1, column 1: `weights` is not a number"),
            ("0,25\n0,5\n0,25", "one number or two"),
            ("1,250;3", "decimals or thousands"),
        ] {
            assert!(parse(text).is_err_and(|message| message.contains(cause)), "{text:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_matrix_survives_any_spelling(
            numbers in prop::collection::vec(-1e6..1e6_f64, 12),
            width in select(&[1_usize, 2, 3, 4, 12][..]),
            gap in select(&[" ", "   ", "\t", ",", ", ", ";", " ; "][..]),
            end in select(&["\n", "\r\n", "\r", "\n\n", " \n"][..]),
        ) {
            let line = |row: &[f64]| row.iter().map(|n| format!("{n:e}")).collect::<Vec<_>>().join(gap) + end;
            let text: String = numbers.chunks(width).map(line).collect();
            prop_assert_eq!(parse(&text), Ok((width, numbers)));
        }

        #[test]
        fn any_text_gives_a_rectangle_or_a_message(text in "[01,;.\"\t\n /#eé-]{0,24}") {
            if let Ok((width, numbers)) = parse(&text) {
                prop_assert!(width > 0 && numbers.len() % width == 0);
            }
        }
    }
}
