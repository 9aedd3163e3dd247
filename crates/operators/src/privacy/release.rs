//! Adds up the partitions' totals, and has the mechanism add noise and withhold small groups.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Decimal128Array, Float64Array, Int64Array, RecordBatch};
use arrow::datatypes::{DataType, Decimal128Type, MAX_DECIMAL128_FOR_EACH_PRECISION, SchemaRef};
use datafusion_common::Result;
use datafusion_execution::SendableRecordBatchStream;
use davy_privacy::{Draws, MISS_RATE, Mechanism, Number};
use futures::TryStreamExt;

use super::{Encoder, bytes_at};

/// Each measure gets an interval for each of these numbers, with that fraction of the rate of
/// misses. So a value that is computed from that many measures can have a 95% interval too.
pub const INTERVAL_SHARES: [usize; 3] = [1, 2, 4];

pub(super) async fn groups(
    mut rows: SendableRecordBatchStream,
    keys: usize,
    mechanism: Mechanism,
    draws: Draws,
    schema: SchemaRef,
) -> Result<RecordBatch> {
    let encoder = Encoder::new(&schema.fields()[..keys])?;
    // The groups come out in the order of their keys, whatever order their rows had.
    let mut groups = BTreeMap::<Vec<u8>, Vec<i128>>::new();
    while let Some(batch) = rows.try_next().await? {
        let (key_columns, partial) = batch.columns().split_at(keys);
        let encoded = encoder.encode(key_columns)?;
        for row in 0..batch.num_rows() {
            let totals = groups.entry(bytes_at(&encoded, row).to_vec());
            for (total, part) in totals.or_insert(vec![0; partial.len()]).iter_mut().zip(partial) {
                *total += part.as_primitive::<Decimal128Type>().value(row);
            }
        }
    }

    let (mut shown, mut numbers) = (Vec::new(), vec![Vec::new(); schema.fields().len() - keys]);
    for (key, totals) in &groups {
        let Some(estimates) = mechanism.release(&draws, key, totals) else { continue };
        let row = estimates.iter().flat_map(|estimate| {
            let ends = INTERVAL_SHARES.map(|shares| estimate.interval(MISS_RATE / shares as f64));
            [estimate.value()].into_iter().chain(ends.into_iter().flatten())
        });
        numbers.iter_mut().zip(row).for_each(|(column, number)| column.push(number));
        shown.push(&key[..]);
    }
    let mut columns = if keys == 0 { vec![] } else { encoder.decode(shown.into_iter())? };
    let types = schema.fields()[keys..].iter().map(|field| field.data_type());
    columns.extend(numbers.iter().zip(types).map(|(numbers, ty)| column(numbers, ty)));
    Ok(RecordBatch::try_new(schema, columns)?)
}

/// Makes a column of `ty`. A number that it cannot hold becomes the nearest that it can.
fn column(numbers: &[Number], ty: &DataType) -> ArrayRef {
    let exact = |most: i128| {
        numbers.iter().map(move |number| match number {
            Number::Exact(number) => Some((*number).clamp(-most, most)),
            Number::Real(_) => None,
        })
    };
    let real = |number: &Number| if let Number::Real(real) = number { Some(*real) } else { None };
    match ty {
        DataType::Int64 => {
            Arc::new(Int64Array::from_iter(exact(i64::MAX.into()).map(|n| Some(n? as i64))))
        }
        DataType::Decimal128(precision, _) => {
            let most = MAX_DECIMAL128_FOR_EACH_PRECISION[usize::from(*precision)];
            Arc::new(Decimal128Array::from_iter(exact(most)).with_data_type(ty.clone()))
        }
        _ => Arc::new(Float64Array::from_iter(numbers.iter().map(real))),
    }
}
