//! Seals the formats that state their own types: Parquet, ORC and Arrow.

mod calendar;
mod fit;
mod ipc;
mod leaves;
mod merge;
mod orc;
mod parquet;

use std::sync::Arc;

use arrow::array::RecordBatch;
use davy_catalog::{Sealer, Written};
use davy_error::Result;
use davy_functions::Member;
use davy_sealed_io::table::{GROUP_BYTES, row_groups};

pub use self::fit::{Fit, by_name, match_names};
use super::Reading;
use super::output::Output;
use super::producer::{Emit, blocking, produce};
use crate::format::Format;

const BATCH_ROWS: usize = 8192;

/// A file whose footer has been read.
trait Opened {
    fn columns(&self) -> &[Member];

    /// Returns the next rows, whose values are already in the units and the calendar of a table.
    fn next(&mut self) -> Result<Option<RecordBatch>>;
}

pub async fn seal(sealer: &Sealer<'_>, reading: &Arc<Reading>) -> Result<Written> {
    let (reading, planning) = (reading.clone(), reading.clone());
    let plan = blocking(move || {
        let columns = planning.known_data().map_or_else(|| columns(&planning), Ok)?;
        Ok((Output::new(&planning, &columns)?, columns))
    });
    let (output, columns) = sealer.interrupt.or(plan).await?;
    let schema = output.schema.clone();
    let batches = produce(move |emit| {
        (0..reading.files.len()).try_for_each(|file| read(&reading, file, &columns, &output, emit))
    });
    sealer.row_groups(schema, row_groups(batches, GROUP_BYTES)).await
}

/// Cuts a batch into short slices, one at a time.
pub fn slices(batch: RecordBatch) -> impl Iterator<Item = RecordBatch> {
    let rows = batch.num_rows();
    (0..rows).step_by(BATCH_ROWS).map(move |at| batch.slice(at, BATCH_ROWS.min(rows - at)))
}

/// Returns the columns of the first file, or if their schemas are to be merged, of them all.
fn columns(reading: &Reading) -> Result<Vec<Member>> {
    let merges =
        reading.options.spark.as_ref().is_some_and(|spark| spark.merges_schemas == Some(true));
    let mut columns = Vec::new();
    for file in 0..if merges { reading.files.len() } else { 1 } {
        let merged = merge::members(&mut columns, open(reading, file)?.columns());
        merged.map_err(|cause| reading.files[file].source.error(cause))?;
    }
    Ok(columns)
}

fn read(
    reading: &Reading,
    file: usize,
    columns: &[Member],
    output: &Output,
    emit: Emit<RecordBatch>,
) -> Result<()> {
    let (source, mut opened) = (&reading.files[file].source, open(reading, file)?);
    let fit = source.parse(|| Fit::for_file(opened.columns(), columns, reading))?;
    while let Some(batch) = source.parse(|| opened.next())? {
        for batch in slices(batch) {
            emit(output.batch(file, source.parse(|| fit.columns(&batch))?, batch.num_rows())?)?;
        }
    }
    Ok(())
}

fn open(reading: &Reading, file: usize) -> Result<Box<dyn Opened + '_>> {
    let (source, options) = (&reading.files[file].source, &reading.options);
    let contents = source.contents()?;
    source.parse(|| match reading.format {
        Format::Parquet => {
            Result::<_>::Ok(Box::new(parquet::File::open(contents, options)?) as Box<dyn Opened>)
        }
        Format::Orc => Ok(Box::new(orc::File::open(contents, options)?)),
        _ => Ok(Box::new(ipc::File::open(contents, options)?)),
    })
}
