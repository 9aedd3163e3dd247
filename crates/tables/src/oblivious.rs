//! The layout of an oblivious table: what its owner declares, and the checks that make it true.

use std::pin::pin;

use arrow::array::AsArray;
use arrow::datatypes::{Schema, SchemaRef};
use davy_analyzer::Relation;
use davy_error::{Result, refuse};
use davy_functions::{Cell, Member, Type};
use davy_sealed::manifest::{Layout, Manifest, UniqueKey};
use davy_sealed_io::table::{SealedFiles, cells};
use davy_store::Store;
use futures::TryStreamExt;

use super::cannot;
use crate::storage::{Direct, verdict};
use crate::{Declared, Table};

pub const MAX_WIDTH: usize = 4096;

pub fn cell(column: &Member, width: usize) -> Result<Cell> {
    match Cell::of(&column.of, width) {
        _ if width > MAX_WIDTH => cannot!(
            "the column {}, whose strings may have more than {MAX_WIDTH} bytes",
            column.name
        ),
        None => cannot!("the column {}, of type {}", column.name, column.of),
        Some(cell) => Ok(cell),
    }
}

pub fn members(schema: &Schema) -> Result<Vec<Member>> {
    Ok(Relation::of_schema(schema)?.members())
}

pub fn columns(schema: &Schema, layout: &Layout) -> Result<Vec<(Member, Cell)>> {
    members(schema)?
        .into_iter()
        .zip(&layout.widths)
        .map(|(column, width)| cell(&column, *width as usize).map(|cell| (column, cell)))
        .collect()
}

/// The name of each column of the files, and the size of its cells.
pub fn stored_columns(
    columns: impl Iterator<Item = (String, Cell)>,
    is_padded: bool,
) -> Vec<(String, usize)> {
    columns
        .map(|(name, cell)| (name, cell.size()))
        .chain(is_padded.then(|| (cells::LIVE.to_owned(), 1)))
        .collect()
}

pub fn stored_schema(schema: &Schema, layout: &Layout) -> Result<SchemaRef> {
    let columns = columns(schema, layout)?.into_iter().map(|(column, cell)| (column.name, cell));
    Ok(cells::schema(stored_columns(columns, layout.padded)))
}

/// A width that was not declared is zero.
pub fn declare(declared: &Declared, schema: &Schema) -> Result<Layout> {
    let (columns, count) = (members(schema)?, schema.fields().len());
    let counted = |name: &String| match declared.place(name, schema)? {
        at if columns[at].of.is_floating() => refuse!(
            "the column {name} is {}, which cannot be declared unique or distinct",
            columns[at].of
        ),
        at => Ok::<_, davy_error::Error>(at),
    };
    let mut layout =
        Layout { widths: vec![0; count], distinct: vec![0; count], ..Layout::default() };
    for (name, width) in &declared.widths {
        let at = declared.place(name, schema)?;
        if !matches!(columns[at].of, Type::String | Type::Binary)
            || !(1..=MAX_WIDTH).contains(&(*width as usize))
        {
            refuse!(
                "a width is from 1 to {MAX_WIDTH} bytes, for a column of strings; {name} is {} and was given {width}",
                columns[at].of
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

/// What the layout makes public, for its owner to read.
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

/// Checks what is declared against all of a version's rows. It reads whole columns, so that the
/// store learns nothing from it but its outcome.
pub async fn check(store: &Store, schema: &Schema, manifest: &Manifest) -> Result<()> {
    let Some(layout) = manifest.layout.as_ref().filter(|layout| !layout.padded) else {
        return Ok(());
    };
    let name = |at: &usize| schema.field(*at).name().as_str();
    for key in &layout.unique {
        let columns: Vec<_> = key.columns.iter().map(|at| *at as usize).collect();
        if count_distinct(store, manifest, &columns).await? < manifest.rows() {
            let names = columns.iter().map(name).collect::<Vec<_>>().join(", ");
            refuse!(
                "({names}) is declared unique, but two rows would have the same, or both NULL; nothing was written"
            );
        }
    }
    for (at, most) in layout.distinct.iter().enumerate().filter(|(_, most)| **most > 0) {
        let found = count_distinct(store, manifest, &[at]).await?;
        if found > *most {
            refuse!(
                "{} is declared to have up to {most} values, but would have {found}, NULL counting as one; nothing was written",
                name(&at)
            );
        }
    }
    Ok(())
}

async fn count_distinct(store: &Store, manifest: &Manifest, columns: &[usize]) -> Result<u64> {
    let (_, io) = Direct::new(store);
    let files = manifest
        .files
        .iter()
        .map(|entry| Ok((entry.file()?, entry.key()?)))
        .collect::<Result<Vec<_>>>()?;
    let (files, mut digests, mut key) = (SealedFiles::new(&io, files), Vec::new(), Vec::new());
    let read = async {
        for (at, entry) in manifest.files.iter().enumerate() {
            let mut batches =
                pin!(files.cells(at, columns.to_vec(), 0..entry.rows as usize).await?);
            while let Some(batch) = batches.try_next().await? {
                for row in 0..batch.num_rows() {
                    key.clear();
                    batch
                        .columns()
                        .iter()
                        .for_each(|cells| key.extend(cells.as_fixed_size_binary().value(row)));
                    digests.push(digest(&key));
                }
            }
        }
        Ok::<_, crate::Error>(())
    };
    verdict(&io, read.await)?;
    digests.sort_unstable();
    digests.dedup();
    Ok(digests.len() as u64)
}

/// Keys of one table are equally long, so a short one stands for itself.
fn digest(key: &[u8]) -> u128 {
    let pack =
        |bytes: &[u8]| bytes.iter().take(16).fold(0, |all, byte| all << 8 | u128::from(*byte));
    if key.len() <= 16 { pack(key) } else { pack(blake3::hash(key).as_bytes()) }
}
