//! Seals rows in the oblivious layout.
//!
//! Nothing is written until every width is known, so the rows first wait in a spool. They are then
//! cut by count alone: neither the files nor the order of the writes shows how the input was cut.

use std::pin::pin;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use davy_error::{Result, refuse};
use davy_functions::{Cell, Type};
use davy_sealed::manifest::Layout;
use davy_sealed_io::spool::{Spool, lost};
use davy_sealed_io::table::{RowGroupSource, cells};
use davy_tables::oblivious;
use futures::{Stream, StreamExt, TryStreamExt, stream};

use super::{Sealer, Written};

/// The smallest width for a column of strings whose width was not declared.
const LEAST_FOUND_WIDTH: usize = 8;

impl Sealer<'_> {
    /// Writes the rows as cells. A width that `layout` leaves at zero becomes the length of the
    /// column's longest string, rounded up to a power of two.
    pub(super) async fn cells(
        &self,
        schema: SchemaRef,
        mut layout: Layout,
        sources: impl Stream<Item = Result<RowGroupSource>>,
    ) -> Result<Written> {
        let members = davy_tables::schema::members(&schema)?;
        members.iter().try_for_each(|column| oblivious::cell(column, 0).map(drop))?;
        let (spool, longest) = self.interrupt.or(spool(sources, members.len())).await?;
        for ((column, width), longest) in members.iter().zip(&mut layout.widths).zip(longest) {
            if *width == 0 && matches!(column.ty, Type::String | Type::Binary) {
                let found = longest.next_power_of_two().max(LEAST_FOUND_WIDTH);
                *width = found.try_into().unwrap_or(u32::MAX);
            } else if longest > *width as usize {
                refuse!(
                    "the column {} has a string of {longest} bytes, but its width is {width}; seal the table with --width {0}={longest} or more",
                    column.name
                );
            }
        }

        let (stored, columns) =
            (oblivious::stored_schema(&schema, &layout)?, oblivious::columns(&schema, &layout)?);
        let encode = |group: Result<Vec<RecordBatch>>| {
            let (group, stored, columns) = (group?, stored.clone(), columns.clone());
            Ok(RowGroupSource::new(move || {
                let rows = concat_batches(group[0].schema_ref(), &group)?;
                let cells = rows
                    .columns()
                    .iter()
                    .zip(&columns)
                    .map(|(values, (column, cell))| cell.encode(values, &column.ty));
                Ok(vec![RecordBatch::try_new(stored, cells.collect::<Result<_>>()?)?])
            }))
        };
        let files = self
            .write(&stored, stream::iter(groups(&spool, cells::group_rows(&stored)).map(encode)))
            .await?;
        Ok(Written { layout: Some(layout), ..Written::new(schema, files) })
    }
}

/// Reads all the rows into a spool. Also returns the length of each column's longest string.
async fn spool(
    sources: impl Stream<Item = Result<RowGroupSource>>,
    columns: usize,
) -> Result<(Spool, Vec<usize>)> {
    let parse = |source: Result<RowGroupSource>| async {
        davy_sealed_io::spawn(async { source?.rows() }).await
    };
    let mut parsed = pin!(sources.map(parse).buffered(davy_machine::cores()));
    let (mut spool, mut longest) = (Spool::default(), vec![0; columns]);
    while let Some(batches) = parsed.try_next().await? {
        for batch in batches {
            longest
                .iter_mut()
                .zip(batch.columns())
                .for_each(|(longest, values)| *longest = Cell::longest(values).max(*longest));
            spool.push(batch).map_err(lost)?;
        }
    }
    Ok((spool, longest))
}

/// Cuts the spool into groups of exactly `rows` rows, and a last one that may be shorter.
fn groups(spool: &Spool, rows: usize) -> impl Iterator<Item = Result<Vec<RecordBatch>>> {
    let (mut batches, mut rest) = (spool.batches(), None);
    std::iter::from_fn(move || {
        let (mut group, mut missing) = (Vec::new(), rows);
        while missing > 0
            && let Some(batch) = rest.take().or_else(|| batches.next())
        {
            let batch: RecordBatch = match batch {
                Ok(batch) => batch,
                Err(cause) => return Some(Err(lost(cause))),
            };
            let taken = missing.min(batch.num_rows());
            rest = (taken < batch.num_rows())
                .then(|| Ok(batch.slice(taken, batch.num_rows() - taken)));
            missing -= taken;
            group.push(batch.slice(0, taken));
        }
        (missing < rows).then_some(Ok(group))
    })
}
