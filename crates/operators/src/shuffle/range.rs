//! Range partitioning within a static job.
//!
//! One stage sorts and samples. Every task of the next reads all the samples, derives the same
//! bounds from them, and splits its own sorted run. The guard makes them the same samples.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryArray, RecordBatch, UInt64Array};
use arrow::datatypes::UInt64Type;
use arrow::row::{RowConverter, Rows, SortField};
use datafusion_common::Result;
use futures::{StreamExt, TryStreamExt, stream};

use super::SortKey;
use crate::Batches;

/// A task sends from this many samples up to twice as many, if it has enough rows.
const SAMPLES: usize = 64;

/// Keeps the key of every `1 << halvings`th row, without knowing how many rows will come.
#[derive(Default)]
pub struct Sampler {
    keys: Vec<Vec<u8>>,
    seen: usize,
    halvings: u32,
}

/// The greatest key of each consumer but the last.
pub struct Bounds(Vec<Vec<u8>>);

impl Sampler {
    pub fn add(&mut self, batch: &RecordBatch, keys: &[SortKey]) -> Result<()> {
        while let Some(row) = Some((self.keys.len() << self.halvings) - self.seen)
            .filter(|row| *row < batch.num_rows())
        {
            self.keys.push(comparable(&batch.slice(row, 1), keys)?.row(0).data().to_vec());
            if self.keys.len() == 2 * SAMPLES {
                self.keys = self.keys.drain(..).step_by(2).collect();
                self.halvings += 1;
            }
        }
        self.seen += batch.num_rows();
        Ok(())
    }

    /// Returns each sample with the number of rows that it stands for.
    pub fn finish(self) -> Result<RecordBatch> {
        let weights = UInt64Array::from_value(1 << self.halvings, self.keys.len());
        let keys: ArrayRef = Arc::new(BinaryArray::from_iter_values(self.keys));
        Ok(RecordBatch::try_from_iter([("key", keys), ("weight", Arc::new(weights))])?)
    }
}

impl Bounds {
    pub async fn new(samples: Vec<Batches>, tasks: u32) -> Result<Self> {
        let batches: Vec<_> = stream::iter(samples).flatten().try_collect().await?;
        let mut samples = Vec::new();
        for batch in &batches {
            let keys = batch.column(0).as_binary::<i32>().iter().flatten();
            samples.extend(keys.zip(batch.column(1).as_primitive::<UInt64Type>().values()));
        }
        samples.sort_unstable();

        let (total, tasks) =
            (samples.iter().map(|(_, weight)| **weight).sum::<u64>(), u64::from(tasks));
        let (mut bounds, mut passed) = (Vec::new(), 0);
        for (key, weight) in samples {
            passed += weight;
            let due = (passed * tasks / total).min(tasks - 1) as usize;
            bounds.resize(due, key.to_vec());
        }
        Ok(Self(bounds))
    }

    pub fn consumers(&self, batch: &RecordBatch, keys: &[SortKey]) -> Result<Vec<usize>> {
        let rows = comparable(batch, keys)?;
        Ok(rows.iter().map(|row| self.0.partition_point(|bound| bound[..] < *row.data())).collect())
    }
}

/// Encodes the keys as bytes that compare in the order of the sort.
fn comparable(batch: &RecordBatch, keys: &[SortKey]) -> Result<Rows> {
    let field = |key: &SortKey| {
        SortField::new_with_options(key.values(batch).data_type().clone(), key.options())
    };
    let columns: Vec<_> = keys.iter().map(|key| key.values(batch).clone()).collect();
    Ok(RowConverter::new(keys.iter().map(field).collect())?.convert_columns(&columns)?)
}
