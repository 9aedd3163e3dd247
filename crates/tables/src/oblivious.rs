//! The layout of an oblivious table, which stores each value in a cell of a fixed size.

use arrow::datatypes::{Schema, SchemaRef};
use davy_error::{Result, refuse};
use davy_functions::{Cell, Member, Type};
use davy_sealed::manifest::{Layout, UniqueKey};
use davy_sealed_io::table::cells;

use crate::declared::Declared;
use crate::schema::members;
use crate::table::Table;

/// The maximum length in bytes of a string in an oblivious column.
pub const MAX_WIDTH: usize = 4096;

const MODE: &str = "oblivious mode";

/// Returns the error for something that has no oblivious form.
pub fn refusal(what: impl std::fmt::Display) -> davy_error::Error {
    davy_error::Error::unsupported_in(MODE, what)
}

/// Returns whether `error` came from [`refusal`].
pub fn is_refusal(error: &davy_error::Error) -> bool {
    error.refused_by() == Some(MODE)
}

/// Returns the cell for a column whose strings have up to `width` bytes, or refuses the column.
pub fn cell(column: &Member, width: usize) -> Result<Cell> {
    match Cell::new(&column.ty, width) {
        _ if width > MAX_WIDTH => Err(refusal(format_args!(
            "the column {}, whose strings may have more than {MAX_WIDTH} bytes",
            column.name
        ))),
        None => Err(refusal(format_args!("the column {}, of type {}", column.name, column.ty))),
        Some(cell) => Ok(cell),
    }
}

/// Pairs each column of a table with its cell.
pub fn columns(schema: &Schema, layout: &Layout) -> Result<Vec<(Member, Cell)>> {
    members(schema)?
        .into_iter()
        .zip(&layout.widths)
        .map(|(column, width)| cell(&column, *width as usize).map(|cell| (column, cell)))
        .collect()
}

/// Returns the name and the cell size of each column in the files. A padded table has one more
/// column, which tells real rows from padding.
pub fn stored_columns(
    columns: impl Iterator<Item = (String, Cell)>,
    is_padded: bool,
) -> Vec<(String, usize)> {
    columns
        .map(|(name, cell)| (name, cell.size()))
        .chain(is_padded.then(|| (cells::LIVE.to_owned(), 1)))
        .collect()
}

/// Returns the schema of an oblivious table's files.
pub fn stored_schema(schema: &Schema, layout: &Layout) -> Result<SchemaRef> {
    let columns = columns(schema, layout)?.into_iter().map(|(column, cell)| (column.name, cell));
    Ok(cells::schema(stored_columns(columns, layout.padded)))
}

/// Checks the declarations against `schema`, and returns them as a layout. A width or a distinct
/// count that was not declared is zero.
pub fn declare(declared: &Declared, schema: &Schema) -> Result<Layout> {
    let (columns, count) = (members(schema)?, schema.fields().len());
    let counted = |name: &String| match declared.column_index(name, schema)? {
        at if columns[at].ty.is_floating() => refuse!(
            "the column {name} is {}, which cannot be declared unique or distinct",
            columns[at].ty
        ),
        at => Ok::<_, davy_error::Error>(at),
    };
    let mut layout =
        Layout { widths: vec![0; count], distinct: vec![0; count], ..Layout::default() };
    for (name, width) in &declared.widths {
        let at = declared.column_index(name, schema)?;
        if !matches!(columns[at].ty, Type::String | Type::Binary)
            || !(1..=MAX_WIDTH).contains(&(*width as usize))
        {
            refuse!(
                "a width is from 1 to {MAX_WIDTH} bytes, for a column of strings; {name} is {} and was given {width}",
                columns[at].ty
            );
        }
        layout.widths[at] = *width;
    }
    for (name, count) in &declared.distinct {
        layout.distinct[counted(name)?] = *count;
    }
    for names in &declared.unique {
        let mut columns =
            names.iter().map(|name| Ok(counted(name)? as u32)).collect::<Result<Vec<_>>>()?;
        columns.sort_unstable();
        columns.dedup();
        layout.unique.push(UniqueKey { columns });
    }
    Ok(layout)
}

/// Returns a phrase for each fact that the table's layout makes public.
pub fn facts(table: &Table) -> Vec<String> {
    let Some(layout) = &table.manifest.layout else { return vec![] };
    let name = |at: usize| table.schema.field(at).name();
    let widths = layout.widths.iter().enumerate().filter(|(_, width)| **width > 0);
    let distinct =
        layout.distinct.iter().enumerate().filter(|(_, count)| **count > 0 && !layout.padded);
    let key = |key: &UniqueKey| {
        key.columns.iter().map(|at| name(*at as usize).as_str()).collect::<Vec<_>>().join(", ")
    };
    (widths.map(|(at, width)| format!("{} has up to {width} bytes", name(at))))
        .chain(distinct.map(|(at, count)| format!("{} has up to {count} values", name(at))))
        .chain(layout.unique.iter().map(|columns| format!("({}) is unique", key(columns))))
        .collect()
}
