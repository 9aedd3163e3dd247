//! Converts a workbook's sheet to CSV, so that its titles, headers and values follow the rules for
//! CSV.

use std::collections::HashSet;
use std::io::{self, Cursor, Read};

use calamine::{DataRef, ExcelDateTime, Reader, Sheet, SheetType, SheetVisible, Xlsx};
use chrono::NaiveTime;
use davy_error::Result;
use davy_tables::schema::MAX_COLUMNS;
use flate2::bufread::DeflateDecoder;

use super::ReadOptions;
use super::limits::Allowance;
use super::source::Source;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// A row's number, from 0, and the text of its cells.
type Row = (u32, csv::StringRecord);

pub fn as_csv(source: &Source, options: &ReadOptions) -> Result<Source> {
    let mut contents = source.contents()?;
    let mut convert = || {
        let mut packed = Vec::new();
        contents.read_to_end(&mut packed)?;
        check_unpacked_size(&packed)?;
        let mut workbook = Xlsx::new(Cursor::new(&packed[..]))
            .map_err(|cause| io::Error::other(format!("it is not an xlsx workbook: {cause}")))?;
        let sheet = match &options.sheet {
            Some(asked) => find(&workbook, asked)?,
            None => choose(&mut workbook, source, options)?,
        };
        let mut allowance = Allowance::new(packed.len() as u64);
        let rows =
            rows(&mut workbook, &sheet, options.decimal_comma == Some(true), &mut allowance)?;
        write(rows, &mut allowance)
    };
    source.sheet(&source.catch_panic(|| convert().map_err(|cause| source.error(cause)))?)
}

/// Fails if the archive expands past the limit. It inflates whatever follows each entry's
/// signature, since the sizes that an archive states may be false.
fn check_unpacked_size(packed: &[u8]) -> io::Result<()> {
    let (mut allowance, mut block) = (Allowance::new(packed.len() as u64), vec![0; 1 << 16]);
    for at in memchr::memmem::find_iter(packed, b"PK\x03\x04") {
        let Some((head, rest)) = packed[at..].split_first_chunk::<30>() else { break };
        let len = |at: usize| usize::from(u16::from_le_bytes([head[at], head[at + 1]]));
        let mut entry = DeflateDecoder::new(rest.get(len(26) + len(28)..).unwrap_or_default());
        while let Ok(len @ 1..) = entry.read(&mut block) {
            allowance.spend(len)?;
        }
    }
    Ok(())
}

/// Finds the sheet that the user named, whatever its case.
fn find(workbook: &Workbook, asked: &str) -> io::Result<String> {
    let names = workbook.sheet_names();
    let found = names.iter().find(|name| name.to_lowercase() == asked.to_lowercase());
    found
        .cloned()
        .ok_or_else(|| io::Error::other(format!("it has no sheet {asked:?}, only {names:?}")))
}

/// Chooses the only visible sheet that holds anything, or else the only one with several columns.
fn choose(workbook: &mut Workbook, source: &Source, options: &ReadOptions) -> io::Result<String> {
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| {
        sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible
    });
    let (mut filled, mut wide) = (Vec::new(), Vec::new());
    for Sheet { name, .. } in &sheets {
        let mut cells = workbook.worksheet_cells_reader(name).map_err(io::Error::other)?;
        let mut columns = HashSet::new();
        while columns.len() < 2
            && let Some(cell) = cells.next_cell().map_err(io::Error::other)?
        {
            columns.extend((*cell.get_value() != DataRef::Empty).then_some(cell.get_position().1));
        }
        filled.extend((!columns.is_empty()).then_some(name));
        wide.extend((columns.len() > 1).then_some(name));
    }
    match (&filled[..], &wide[..]) {
        ([], _) => Err(io::Error::other("it is empty")),
        ([only], _) => Ok(only.to_string()),
        (_, [only]) => {
            let path = source.path.display();
            options.notices.add(format!("{path}: read only the sheet {only:?}, of {filled:?}"));
            Ok(only.to_string())
        }
        _ => {
            Err(io::Error::other(format!("it has the sheets {filled:?}; choose one with --sheet")))
        }
    }
}

/// Reads a sheet's rows as text. With `comma`, numbers get a decimal comma.
fn rows(
    workbook: &mut Workbook,
    sheet: &str,
    comma: bool,
    allowance: &mut Allowance,
) -> io::Result<Vec<Row>> {
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(io::Error::other)?;
    let mut rows = Vec::<Row>::new();
    while let Some(cell) = cells.next_cell_with_formula().map_err(io::Error::other)? {
        let (number, column) = (cell.pos.0, cell.pos.1 as usize);
        let failed = |cause: &str| {
            io::Error::other(format!(
                "row {}, column {}: {cause}",
                u64::from(number) + 1,
                column + 1
            ))
        };
        if cell.value == DataRef::Empty {
            if cell.formula.is_some() {
                return Err(failed(
                    "a formula has no saved result; open the workbook in a spreadsheet and save it",
                ));
            }
            continue;
        }
        if column >= MAX_COLUMNS {
            return Err(failed(&format!("the limit is {MAX_COLUMNS} columns")));
        }
        if rows.last().is_none_or(|(last, _)| *last < number) {
            rows.push((number, csv::StringRecord::new()));
        }
        let row = rows.last_mut().filter(|(last, row)| *last == number && row.len() <= column);
        let (_, row) = row.ok_or_else(|| failed("the cells are out of order"))?;
        let text = text(&cell.value, comma).ok_or_else(|| failed("the date is out of range"))?;
        allowance.spend(text.len() + (column - row.len()) * size_of::<usize>())?;
        row.extend(std::iter::repeat_n("", column - row.len()).chain([text.as_str()]));
    }
    Ok(rows)
}

/// Writes rows as CSV. Each is padded to the widest, and a missing row becomes an empty line.
fn write(rows: Vec<Row>, allowance: &mut Allowance) -> io::Result<Vec<u8>> {
    let width = rows.iter().map(|(_, row)| row.len()).max().unwrap_or(0);
    let (mut text, mut next) = (Vec::new(), 0);
    for (number, row) in rows {
        let gap = number as usize - next;
        allowance.spend(gap + width)?;
        text.resize(text.len() + gap, b'\n');
        let mut writer = csv::WriterBuilder::new().buffer_capacity(256).from_writer(&mut text);
        writer.write_record(row.iter().chain(std::iter::repeat_n("", width - row.len())))?;
        writer.flush()?;
        next = number as usize + 1;
    }
    Ok(text)
}

fn text(value: &DataRef, comma: bool) -> Option<String> {
    Some(match value {
        DataRef::Empty => String::new(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => {
            // From about 2^53 a double's last digits are inexact, so use an exponent rather than
            // let the number pass for an identifier.
            let text = if number.abs() < 9e15 { number.to_string() } else { format!("{number:e}") };
            if comma { text.replace('.', ",") } else { text }
        }
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::Bool(value) => value.to_string(),
        DataRef::DateTime(time) => time_text(time)?,
        DataRef::Error(error) => error.to_string(),
    })
}

/// Formats a date, a time of day or a duration. Returns `None` for a date out of range.
fn time_text(time: &ExcelDateTime) -> Option<String> {
    if time.is_duration() || time.as_f64() < 1.0 {
        let seconds = (time.as_f64().abs() * 86_400.0).round() as u64;
        let sign = if time.as_f64() < 0.0 { "-" } else { "" };
        return Some(format!(
            "{sign}{:02}:{:02}:{:02}",
            seconds / 3600,
            seconds / 60 % 60,
            seconds % 60
        ));
    }
    let time = time.as_datetime()?;
    Some(if time.time() == NaiveTime::MIN { time.date().to_string() } else { time.to_string() })
}
