//! Seals JSON and JSON Lines. One pass finds the columns, and a second reads them.

mod build;
mod rows;
mod shape;
mod split;
mod value;

use std::sync::Arc;

use arrow::datatypes::Schema;
use davy_catalog::{Sealer, Written};
use davy_error::Result;
use davy_sealed_io::table::RowGroupSource;
use futures::stream;

use self::build::Builder;
use self::rows::{Chunk, chunks};
use self::shape::{Members, Surveyor};
use super::ReadOptions;
use super::source::Source;
use super::values::Rules;

/// The most rows in a chunk.
const CHUNK_ROWS: usize = 128 << 10;
/// The most values in a chunk, counting those whose keys the file leaves out.
const CHUNK_VALUES: usize = 4 << 20;

pub async fn seal(
    sealer: &Sealer<'_>,
    sources: &[Source],
    options: &ReadOptions,
) -> Result<Written> {
    let known = sealer.draft.schema.clone().or(super::declared(options)?);
    let rules = Rules::new(options, known.is_none()).for_json();
    let all = |rows| sources.iter().flat_map(move |source| chunks(source, options, rows));

    let mut surveyor = Surveyor::new(&rules, known.is_some());
    let mut columns = match &known {
        Some(schema) => surveyor.declare_all(schema.fields(), ""),
        None => Members::default(),
    };
    for chunk in all(CHUNK_ROWS) {
        sealer.interrupt.or(async { surveyor.observe(&mut columns, &chunk?) }).await?;
    }
    let rows = (CHUNK_VALUES / surveyor.width.max(1)).min(CHUNK_ROWS);
    let choices = surveyor.finish(&options.notices)?;
    let schema = match known {
        Some(schema) => schema,
        None if columns.shapes.is_empty() => return Err(sources[0].error("it is empty")),
        None => davy_tables::schema::stored(&Schema::new(columns.fields(&choices)))?,
    };

    let builder = Arc::new(Builder { schema: schema.clone(), columns, choices, rules });
    let row_group = |chunk: Result<Chunk>| {
        let (builder, chunk) = (builder.clone(), chunk?);
        Ok(RowGroupSource::new(move || builder.batches(&chunk)))
    };
    sealer.row_groups(schema, stream::iter(all(rows).map(row_group))).await
}
