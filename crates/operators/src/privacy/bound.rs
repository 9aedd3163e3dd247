//! Feeds rows to the mechanism, which bounds what each unit adds to each group.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Decimal128Array, RecordBatch};
use arrow::compute::{filter_record_batch, is_not_null};
use arrow::datatypes::{
    DataType, Decimal128Type, FieldRef, Float64Type, Int64Type, Schema, SchemaRef,
};
use datafusion_common::{Result, resources_datafusion_err};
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
    let mut contributions = Contributions::new(&mechanism);
    while let Some(mut batch) = rows.try_next().await? {
        if batch.column(0).null_count() > 0 {
            batch = filter_record_batch(&batch, &is_not_null(batch.column(0))?)?;
        }
        let (columns, len) = (batch.columns(), batch.num_rows());
        let cells = contributions
            .place(units.number(&columns[..1], len)?, groups.number(&columns[1..=keys], len)?)
            .ok_or_else(|| resources_datafusion_err!("there are too many units for one thread"))?;
        for (at, (measure, values)) in
            mechanism.measures().iter().zip(&columns[keys + 1..]).enumerate()
        {
            add(&mut contributions, at, *measure, &cells, values)?;
        }
    }

    let (unit_values, mut columns) = (units.values()?, groups.values()?);
    let units = units.encoder.encode(&unit_values)?;
    let (encoded, count) =
        (groups.encoder.encode(&columns)?, columns.first().map_or(1, Array::len));
    let rank = |unit, group| draws.rank(bytes_at(&units, unit), bytes_at(&encoded, group));
    for totals in contributions.totals(count, rank) {
        columns.push(Arc::new(Decimal128Array::from(totals).with_precision_and_scale(38, 0)?));
    }
    Ok(RecordBatch::try_new(schema, columns)?)
}

/// Clamps one measure's values. A count is given whether each row counts.
fn add(
    to: &mut Contributions,
    at: usize,
    measure: Measure,
    cells: &[u32],
    values: &ArrayRef,
) -> Result<()> {
    match values.data_type() {
        DataType::Boolean => {
            let counts = values.as_boolean().iter();
            to.add(at, cells, counts.map(|counts| (counts == Some(true)).then_some(0)));
        }
        DataType::Int64 => {
            let (values, clamp) = (values.as_primitive::<Int64Type>(), measure.clamp_exact());
            to.add(at, cells, values.iter().map(|value| Some(clamp(value?.into()))));
        }
        DataType::Decimal128(..) => {
            let (values, clamp) = (values.as_primitive::<Decimal128Type>(), measure.clamp_exact());
            to.add(at, cells, values.iter().map(|value| value.map(&clamp)));
        }
        DataType::Float64 => {
            let (values, clamp) = (values.as_primitive::<Float64Type>(), measure.clamp_real());
            to.add(at, cells, values.iter().map(|value| value.and_then(&clamp)));
        }
        other => return Err(bug(format_args!("a private aggregate was given {other}"))),
    }
    Ok(())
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

    /// Takes the values out, in the order of their numbers.
    fn values(&mut self) -> Result<Vec<ArrayRef>> {
        self.values.take().map_or(Ok(vec![]), |mut values| values.emit(EmitTo::All))
    }
}
