//! Opens a workbook, and chooses the sheet to read.

use std::collections::HashSet;
use std::io::{self, BufReader};

use calamine::{DataRef, Reader, Sheet, SheetType, SheetVisible, Xlsx};
use zip::ZipArchive;

use crate::input::{Contents, Source};
use crate::read::ReadOptions;

pub type Workbook = Xlsx<BufReader<Contents>>;

/// Returns the workbook, and the name of the sheet that has the rows.
pub fn open(
    contents: Contents,
    source: &Source,
    options: &ReadOptions,
) -> io::Result<(Workbook, String)> {
    let no_workbook = |cause: &dyn std::fmt::Display| {
        io::Error::other(format!("it is not an xlsx workbook: {cause}"))
    };
    // The sizes that an archive states may be false, so every entry is unpacked to measure it.
    let mut archive =
        ZipArchive::new(BufReader::new(contents.clone())).map_err(|cause| no_workbook(&cause))?;
    let mut allowance = contents.allowance();
    for index in 0..archive.len() {
        allowance.unpack(archive.by_index(index)?, io::sink())?;
    }
    let mut workbook = Xlsx::new(BufReader::new(contents)).map_err(|cause| no_workbook(&cause))?;
    let sheet = match &options.sheet {
        Some(asked) => find(&workbook, asked)?,
        None => choose(&mut workbook, source, options)?,
    };
    Ok((workbook, sheet))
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
            let path = source.path().display();
            options.notices.add(format!("{path}: read only the sheet {only:?}, of {filled:?}"));
            Ok(only.to_string())
        }
        _ => {
            Err(io::Error::other(format!("it has the sheets {filled:?}; choose one with --sheet")))
        }
    }
}
