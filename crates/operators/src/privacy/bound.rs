//! Feeds rows to the mechanism, which bounds what each unit adds to each group.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Decimal128Array, RecordBatch};
use arrow::compute::{cast, filter_record_batch, is_not_null};
use arrow::datatypes::{
    DataType, Decimal128Type, FieldRef, Float64Type, Int64Type, Schema, SchemaRef,
};
use datafusion_common::Result;
use datafusion_execution::SendableRecordBatchStream;
use datafusion_expr::EmitTo;
use datafusion_physical_plan::aggregates::group_values::{GroupValues, new_group_values};
use datafusion_physical_plan::aggregates::order::GroupClustering;
use davy_privacy::{Contributions, Draws, Measure, Mechanism};
use futures::TryStreamExt;

use super::{Encoder, bytes_at};
use crate::plan::bug;

/// Numbers the different values of some columns, from 0. With no columns, all rows are number 0.
struct Numbers {
    values: Option<Box<dyn GroupValues>>,
    encoder: Encoder,
    /// The number of each row of the latest batch.
    latest: Vec<usize>,
}

pub(super) async fn totals(
    mut rows: SendableRecordBatchStream,
    keys: usize,
    mechanism: Mechanism,
    mut draws: Draws,
    schema: SchemaRef,
) -> Result<RecordBatch> {
    let fields = rows.schema().fields().clone();
    let (mut units, mut groups) = (Numbers::new(&fields[..1])?, Numbers::new(&fields[1..=keys])?);
    // An integer is its own number, which saves a lookup for each row.
    let is_integer = fields[0].data_type().is_signed_integer();
    let mut contributions = Contributions::new(&mechanism);
    while let Some(mut batch) = rows.try_next().await? {
        if batch.column(0).null_count() > 0 {
            batch = filter_record_batch(&batch, &is_not_null(batch.column(0))?)?;
        }
        let (columns, len) = (batch.columns(), batch.num_rows());
        let units = match is_integer {
            true => units.take_as_numbers(&columns[0])?,
            false => units.number(&columns[..1], len)?,
        };
        let values = mechanism.measures().iter().zip(&columns[keys + 1..]);
        let values: Vec<_> =
            values.map(|(measure, values)| clamped(*measure, values)).collect::<Result<_>>()?;
        contributions.add(units, groups.number(&columns[1..=keys], len)?, &values);
    }

    let (unit_values, mut columns) = (units.values()?, groups.values()?);
    let units = units.encoder.encode(&unit_values)?;
    let (encoded, count) =
        (groups.encoder.encode(&columns)?, columns.first().map_or(1, Array::len));
    let rank = |unit: usize, group| match is_integer {
        true => draws.rank(&unit.to_le_bytes(), bytes_at(&encoded, group)),
        false => draws.rank(bytes_at(&units, unit), bytes_at(&encoded, group)),
    };
    for totals in contributions.totals(count, rank) {
        columns.push(Arc::new(Decimal128Array::from(totals).with_precision_and_scale(38, 0)?));
    }
    Ok(RecordBatch::try_new(schema, columns)?)
}

/// Clamps one measure's values. A count is given whether each row counts.
fn clamped(measure: Measure, values: &ArrayRef) -> Result<Vec<Option<i64>>> {
    Ok(match values.data_type() {
        DataType::Boolean => {
            values.as_boolean().iter().map(|counts| (counts == Some(true)).then_some(0)).collect()
        }
        DataType::Int64 => {
            let (values, clamp) = (values.as_primitive::<Int64Type>(), measure.clamp_exact());
            values.iter().map(|value| Some(clamp(value?.into()))).collect()
        }
        DataType::Decimal128(..) => {
            let (values, clamp) = (values.as_primitive::<Decimal128Type>(), measure.clamp_exact());
            values.iter().map(|value| value.map(&clamp)).collect()
        }
        DataType::Float64 => {
            let (values, clamp) = (values.as_primitive::<Float64Type>(), measure.clamp_real());
            values.iter().map(|value| value.and_then(&clamp)).collect()
        }
        other => return Err(bug(format_args!("a private aggregate was given {other}"))),
    })
}

impl Numbers {
    fn new(fields: &[FieldRef]) -> Result<Self> {
        let values = || new_group_values(Arc::new(Schema::new(fields)), &GroupClustering::None);
        let values = (!fields.is_empty()).then(values).transpose()?;
        Ok(Self { values, encoder: Encoder::new(fields)?, latest: Vec::new() })
    }

    fn number(&mut self, columns: &[ArrayRef], rows: usize) -> Result<&[usize]> {
        match &mut self.values {
            Some(values) => values.intern(columns, &mut self.latest)?,
            None => self.latest.resize(rows, 0),
        }
        Ok(&self.latest)
    }

    fn take_as_numbers(&mut self, integers: &ArrayRef) -> Result<&[usize]> {
        const { assert!(usize::BITS == i64::BITS) };
        let integers = cast(integers, &DataType::Int64)?;
        self.latest.clear();
        self.latest
            .extend(integers.as_primitive::<Int64Type>().values().iter().map(|n| *n as usize));
        Ok(&self.latest)
    }

    /// Takes the values out, in the order of their numbers.
    fn values(&mut self) -> Result<Vec<ArrayRef>> {
        self.values.take().map_or(Ok(vec![]), |mut values| values.emit(EmitTo::All))
    }
}
