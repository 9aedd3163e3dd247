//! Reads what an oblivious job gives: its faults, and its rows or its files.

use arrow::array::{AsArray, BooleanArray, RecordBatch, RecordBatchOptions};
use arrow::compute::filter_record_batch;
use arrow::datatypes::{Field, Schema};
use davy_circuits::Fault;
use davy_error::{Error, Result};
use davy_functions::Cell;
use davy_oblivious::WordRows;
use davy_operators::oblivious::{cut, faults_in};
use davy_sealed::manifest::FileEntry;
use davy_sealed_io::spool::{Spool, lost};
use davy_wire::Malformed;
use prost::Message;

use super::Job;

impl Job {
    /// Returns the result's live rows, or the error for its first fault.
    pub fn rows(&self, result: &Spool) -> Result<Spool> {
        let sizes = || self.columns.iter().map(|(_, cell)| cell.size());
        let width = sizes().map(|size| size.div_ceil(8)).sum::<usize>() + 1;
        let fields = self.columns.iter().map(|(column, _)| Field::new("", column.ty.arrow(), true));
        let (schema, mut live_rows) =
            (std::sync::Arc::new(Schema::new(fields.collect::<Vec<_>>())), Spool::default());
        error(self.each_message(result, |_| Ok(()))?)?;
        self.each_message(result, |bytes| {
            let rows = WordRows::from_bytes(width, bytes).ok_or(Malformed("run of rows"))?;
            let cells = cut(&rows, 0..rows.len(), sizes())?;
            let column =
                |(cells, (column, _)): (&arrow::array::ArrayRef, &(davy_functions::Member, _))| {
                    Cell::decode(cells.as_fixed_size_binary().iter().flatten(), &column.ty)
                };
            let columns = cells.iter().zip(&self.columns).map(column).collect::<Result<_>>()?;
            let all = RecordBatch::try_new_with_options(
                schema.clone(),
                columns,
                &RecordBatchOptions::new().with_row_count(Some(rows.len())),
            )?;
            let is_live: BooleanArray =
                (0..rows.len()).map(|row| rows.get(row, width - 1) == 1).collect();
            live_rows.push(filter_record_batch(&all, &is_live)?).map_err(lost)
        })?;
        Ok(live_rows)
    }

    /// Returns the entries of the files that the job wrote, and its faults.
    pub fn files(&self, result: &Spool) -> Result<(Vec<FileEntry>, u64)> {
        let mut files = Vec::new();
        let faults = self.each_message(result, |bytes| {
            files.push(FileEntry::decode(bytes).map_err(|_| Malformed("file's entry"))?);
            Ok(())
        })?;
        Ok((files, faults))
    }

    /// Returns the faults, and gives `take` each other message.
    fn each_message(
        &self,
        result: &Spool,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<u64> {
        let mut faults = self.faults;
        for batch in result.batches() {
            let batch = batch.map_err(lost)?;
            let message = batch.column(0).as_binary::<i32>().value(0);
            faults |= faults_in(message).map_or_else(|| take(message).map(|()| 0), Ok)?;
        }
        Ok(faults)
    }
}

/// Returns the error for the first of these faults, if any. It never says which value was at fault.
pub fn error(faults: u64) -> Result<()> {
    let (class, message) = match Fault::first_of(faults) {
        None => return Ok(()),
        Some(Fault::JoinBound) => {
            (None, "a join gives more rows than its bound; raise --bound (davy.bound in Python)")
        }
        Some(Fault::RowBound) => {
            (None, "there are more rows than were declared; raise the `rows` of the loop")
        }
        Some(Fault::Width) => (
            None,
            "a string is longer than its column's width; seal the table with a greater --width",
        ),
        Some(Fault::Overflow) => (Some("ARITHMETIC_OVERFLOW"), "A number overflows its type."),
        Some(Fault::CastOverflow) => {
            (Some("CAST_OVERFLOW"), "A value overflows the type that it is cast to.")
        }
        Some(Fault::OutOfRange) => {
            (Some("NUMERIC_VALUE_OUT_OF_RANGE"), "A decimal overflows its type.")
        }
        Some(Fault::DivideByZero) => {
            (Some("DIVIDE_BY_ZERO"), "Division by zero. Use try_divide to get NULL instead.")
        }
        Some(Fault::RemainderByZero) => {
            (Some("REMAINDER_BY_ZERO"), "Remainder by zero. Use try_mod to get NULL instead.")
        }
        Some(Fault::SeveralRows) => {
            (Some("SCALAR_SUBQUERY_TOO_MANY_ROWS"), "A subquery for one value gave several rows.")
        }
        Some(Fault::Raised) => {
            (Some("USER_RAISED_EXCEPTION"), "A row has met raise_error or failed assert_true.")
        }
    };
    Err(class.into_iter().fold(Error::query(message), Error::with_class))
}
