//! Sums the statistics of the files that a scan reads.

use arrow::datatypes::{DataType, FieldRef, Schema};
use datafusion::common::stats::Precision::{Absent, Inexact};
use datafusion::common::{ColumnStatistics, ScalarValue, Statistics};
use davy_sealed::manifest::FileEntry;
use davy_sealed::statistics::{ColumnStats, Form};
use davy_sealed_io::table::statistics::form;

#[derive(Clone, Default)]
struct Totals {
    stored_bytes: u64,
    nulls: u64,
    range: Option<(i64, i64)>,
}

/// Returns the statistics of `files`. All are marked inexact, so that DataFusion may choose a plan
/// by them but never answers a query from them.
pub fn estimates<'a>(schema: &Schema, files: impl Iterator<Item = &'a FileEntry>) -> Statistics {
    let (mut rows, mut totals) = (0_usize, vec![Totals::default(); schema.fields().len()]);
    for file in files {
        rows = rows.saturating_add(file.rows as usize);
        totals.iter_mut().zip(&file.columns).for_each(|(total, stats)| total.add(stats));
    }
    let column = |(total, field): (&Totals, &FieldRef)| total.column(field.data_type(), rows);
    let columns: Vec<_> = totals.iter().zip(schema.fields()).map(column).collect();
    let sizes = columns.iter().filter_map(|column| column.byte_size.get_value());
    let bytes = sizes.copied().fold(0, usize::saturating_add);
    Statistics {
        num_rows: Inexact(rows),
        total_byte_size: Inexact(bytes),
        column_statistics: columns,
    }
}

impl Totals {
    fn add(&mut self, stats: &ColumnStats) {
        self.stored_bytes = self.stored_bytes.saturating_add(stats.stored_bytes);
        self.nulls = self.nulls.saturating_add(stats.nulls.unwrap_or(0));
        if let Some((min, max)) = stats.min.zip(stats.max).filter(|(min, max)| min <= max) {
            let (least, most) = self.range.unwrap_or((min, max));
            self.range = Some((least.min(min), most.max(max)));
        }
    }

    fn column(&self, data_type: &DataType, rows: usize) -> ColumnStatistics {
        let bytes = match data_type.primitive_width() {
            Some(width) => rows.saturating_mul(width),
            None => rows.saturating_mul(16).saturating_add(self.stored_bytes as usize),
        };
        let range = self.range.filter(|_| form(data_type) == Some(Form::Integer));
        let distinct = match range {
            Some((least, most)) => most.abs_diff(least) as f64 + 1.0,
            // A dictionary takes about as many bits for a row as it needs to number its values.
            None => (8.0 * self.stored_bytes as f64 / rows.max(1) as f64).exp2(),
        };
        let ends =
            range.and_then(|(least, most)| value(data_type, least).zip(value(data_type, most)));
        let (least, most) = ends.unzip();
        ColumnStatistics::new_unknown()
            .with_distinct_count(Inexact(distinct.min(rows as f64) as usize))
            .with_null_count(Inexact(rows.min(self.nulls as usize)))
            .with_min_value(least.map_or(Absent, Inexact))
            .with_max_value(most.map_or(Absent, Inexact))
            .with_byte_size(Inexact(bytes))
    }
}

/// Converts a stored minimum or maximum to the column's type, if it fits.
fn value(data_type: &DataType, stored: i64) -> Option<ScalarValue> {
    match *data_type {
        DataType::Decimal128(precision, scale) => {
            let fits = stored.unsigned_abs() < 10_u64.checked_pow(precision.into())?;
            fits.then(|| ScalarValue::Decimal128(Some(stored.into()), precision, scale))
        }
        DataType::Date32 => Some(ScalarValue::Date32(Some(stored.try_into().ok()?))),
        _ => ScalarValue::Int64(Some(stored)).cast_to(data_type).ok(),
    }
}
