//! A query for Spark, and the reading of its rows.
//!
//! The runner passes the rows on in chunks. A chunk has each column in turn: for numbers, 8 bytes
//! for a row; for ciphertexts, a 4-byte length for each row and then all their bytes. NULL is -1.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::catalog::TableProvider;
use davy_error::{Error, Result};
use davy_exposed::Cipher;

use super::copies::Copies;
use super::reply::{POSITION, ReplyRows};

pub struct SparkQuery {
    pub sql: String,
    pub tables: Vec<Arc<Copies>>,
    pub(super) columns: Vec<(String, ColumnContent)>,
    pub(super) reply_rows: ReplyRows,
}

/// What one column of Spark's reply holds.
pub enum ColumnContent {
    Ciphertexts(Arc<Cipher>),
    Counts,
    RowIds { rows: u64 },
}

impl SparkQuery {
    pub fn needs_sealed_files(&self) -> bool {
        self.columns.iter().any(|(_, content)| matches!(content, ColumnContent::RowIds { .. }))
    }

    /// Returns the schema of the reply, once its rows are decrypted and numbered.
    pub fn schema(&self) -> SchemaRef {
        let field = |(name, content): &(String, ColumnContent)| match content {
            ColumnContent::Ciphertexts(cipher) => {
                Field::new(name, cipher.data_type().clone(), true)
            }
            _ => Field::new(name, DataType::Int64, true),
        };
        let position = Field::new(POSITION, DataType::Int64, true);
        Arc::new(Schema::new(self.columns.iter().map(field).chain([position]).collect::<Vec<_>>()))
    }

    /// Decodes and decrypts a chunk of `rows` rows, which follow `earlier` others. The chunk and
    /// `rows` are untrusted.
    pub fn read(&self, mut chunk: &[u8], rows: usize, earlier: usize) -> Result<RecordBatch> {
        let columns = self.columns.iter().map(|(_, content)| content.read(&mut chunk, rows));
        let Some(mut columns) = columns.collect::<Option<Vec<_>>>().filter(|_| chunk.is_empty())
        else {
            return Err(Error::integrity(
                "Spark returned rows that the table never had".to_owned(),
            ));
        };
        let positions = (0..rows).map(|row| earlier.saturating_add(row) as i64);
        columns.push(Arc::new(Int64Array::from_iter_values(positions)));
        Ok(RecordBatch::try_new(self.schema(), columns)?)
    }

    /// Gives the rest of the plan a table of all the rows that were read.
    pub fn set_reply(&self, table: Arc<dyn TableProvider>, rows: usize) {
        // A subquery that the plan uses twice has two queries, which share one reply.
        if self.reply_rows.set((table, rows)).is_err() {
            tracing::debug!("a second reply of Spark to the same part is not used");
        }
    }
}

impl ColumnContent {
    fn read(&self, chunk: &mut &[u8], rows: usize) -> Option<ArrayRef> {
        let end = match self {
            Self::Ciphertexts(cipher) => {
                let (lengths, _) = chunk.split_off(..rows.checked_mul(4)?)?.as_chunks();
                let value = |len: &[u8; 4]| match i32::from_le_bytes(*len) {
                    -1 => Some(None),
                    len => chunk.split_off(..usize::try_from(len).ok()?).map(Some),
                };
                return cipher.decrypt(lengths.iter().map(value).collect::<Option<Vec<_>>>()?).ok();
            }
            Self::Counts => i64::MAX,
            Self::RowIds { rows } => *rows as i64,
        };
        let (numbers, _) = chunk.split_off(..rows.checked_mul(8)?)?.as_chunks();
        let value = |number: &[u8; 8]| match i64::from_le_bytes(*number) {
            -1 => Some(None),
            number => (0..end).contains(&number).then_some(Some(number)),
        };
        Some(Arc::new(numbers.iter().map(value).collect::<Option<Int64Array>>()?))
    }
}
