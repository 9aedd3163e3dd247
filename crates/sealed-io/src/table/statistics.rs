//! Works out what a manifest says of each column of a new file, mostly from Parquet's statistics.

use std::collections::BTreeMap;

use arrow::array::{AsArray, RecordBatch};
use arrow::compute::{max, min};
use arrow::datatypes::{DataType, FieldRef, IntervalUnit, IntervalYearMonthType, Schema};
use davy_sealed::statistics::{Bound, ColumnStats, Form};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::statistics::{Statistics, ValueStatistics};

type Range = (Bound, Bound);

/// Returns how the bounds of a table's column are stored. A nested column has none, and neither
/// have the cells of an oblivious table.
pub fn form(data_type: &DataType) -> Option<Form> {
    use DataType::*;
    Some(match data_type {
        Int8 | Int16 | Int32 | Int64 | Decimal128(..=18, _) => Form::Integer,
        Date32 | Timestamp(..) | Duration(_) => Form::Integer,
        Boolean => Form::Whole(1),
        Interval(IntervalUnit::YearMonth) => Form::Whole(4),
        Decimal128(..) => Form::Whole(16),
        Float32 | Float64 => Form::Real,
        Utf8 | Utf8View | Binary | BinaryView => Form::Text,
        _ => return None,
    })
}

/// The bounds of each column that is an interval of months, for which Parquet keeps none.
#[derive(Default)]
pub(super) struct Months(BTreeMap<usize, Range>);

impl Months {
    pub fn add(&mut self, batch: &RecordBatch) {
        for (at, column) in batch.columns().iter().enumerate() {
            if let Some(months) = column.as_primitive_opt::<IntervalYearMonthType>()
                && let Some((least, most)) = min(months).zip(max(months))
            {
                self.widen(at, (Bound::Whole(least.into()), Bound::Whole(most.into())));
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(at, range)| self.widen(at, range));
    }

    fn widen(&mut self, at: usize, range: Range) {
        self.0.entry(at).and_modify(|known| *known = both(*known, range)).or_insert(range);
    }
}

pub(super) fn columns(
    metadata: &ParquetMetaData,
    schema: &Schema,
    months: &Months,
) -> Vec<ColumnStats> {
    let mut chunks = vec![Vec::new(); schema.fields().len()];
    for group in metadata.row_groups() {
        for (leaf, chunk) in group.columns().iter().enumerate() {
            chunks[group.schema_descr().get_column_root_idx(leaf)].push(chunk);
        }
    }
    let stats = |(at, (chunks, field)): (usize, (&Vec<&ColumnChunkMetaData>, &FieldRef))| {
        let ty = field.data_type();
        let flat_nulls = |chunk: &&ColumnChunkMetaData| nulls(chunk).filter(|_| !ty.is_nested());
        let stats = ColumnStats {
            nulls: chunks.iter().map(flat_nulls).sum(),
            stored_bytes: chunks.iter().map(|chunk| chunk.compressed_size() as u64).sum(),
            ..ColumnStats::default()
        };
        match (form(ty), ty) {
            (None, _) => stats,
            (Some(form), DataType::Interval(_)) => {
                stats.with_range(form, months.0.get(&at).copied())
            }
            (Some(form), _) => stats.with_range(form, column_range(chunks)),
        }
    };
    chunks.iter().zip(schema.fields()).enumerate().map(stats).collect()
}

fn nulls(chunk: &ColumnChunkMetaData) -> Option<u64> {
    chunk.statistics()?.null_count_opt()
}

/// Returns `None` if there are no values, or if a chunk that may have some gives no bounds.
fn column_range(chunks: &[&ColumnChunkMetaData]) -> Option<Range> {
    let filled = chunks.iter().filter(|chunk| nulls(chunk) != Some(chunk.num_values() as u64));
    filled.map(|chunk| chunk_range(chunk.statistics()?)).reduce(|a, b| Some(both(a?, b?)))?
}

fn chunk_range(statistics: &Statistics) -> Option<Range> {
    let whole = |value: i64| Some(Bound::Whole(value.into()));
    match statistics {
        Statistics::Boolean(known) => ends(known, |value| whole((*value).into())),
        Statistics::Int32(known) => ends(known, |value| whole((*value).into())),
        Statistics::Int64(known) => ends(known, |value| whole(*value)),
        Statistics::Float(known) => reals(known),
        Statistics::Double(known) => reals(known),
        // Parquet may have cut these short, but has then raised the maximum.
        Statistics::ByteArray(known) => ends(known, |value| Some(Bound::text(value.data()))),
        // These are long decimals, which it never cuts.
        Statistics::FixedLenByteArray(known) => ends(known, |value| Bound::whole(value.data())),
        Statistics::Int96(_) => None,
    }
}

/// Parquet counts NaNs, and leaves them out of its bounds unless there is nothing else.
fn reals<T: Copy + Into<f64>>(known: &ValueStatistics<T>) -> Option<Range> {
    let (lower, upper) = ends(known, |value| Some(Bound::real((*value).into())))?;
    Some((lower, if known.nan_count_opt() == Some(0) { upper } else { Bound::real(f64::NAN) }))
}

fn ends<T>(known: &ValueStatistics<T>, place: impl Fn(&T) -> Option<Bound>) -> Option<Range> {
    place(known.min_opt()?).zip(place(known.max_opt()?))
}

fn both(a: Range, b: Range) -> Range {
    (a.0.min(b.0), a.1.max(b.1))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::datatypes::Field;
    use parquet::arrow::ArrowSchemaConverter;

    use super::*;

    /// Makes a chunk of ten integers.
    fn chunk(statistics: Option<Statistics>) -> ColumnChunkMetaData {
        let schema = Arc::new(Schema::new(vec![Field::new("n", DataType::Int32, true)]));
        let column = ArrowSchemaConverter::new().convert(&schema).unwrap().column(0);
        let chunk = ColumnChunkMetaData::builder(column).set_num_values(10);
        statistics
            .into_iter()
            .fold(chunk, |chunk, known| chunk.set_statistics(known))
            .build()
            .unwrap()
    }

    #[test]
    fn a_row_group_may_lack_bounds_only_if_it_is_all_null() {
        let known = |ends: Option<i32>, nulls| Statistics::int32(ends, ends, None, nulls, false);
        let bounded = chunk(Some(known(Some(7), Some(0))));
        let beside = |other| column_range(&[&bounded, &chunk(other), &bounded]);
        assert_eq!(beside(Some(known(None, Some(10)))), Some((Bound::Whole(7), Bound::Whole(7))));
        for unknown in [None, Some(known(None, Some(9))), Some(known(None, None))] {
            assert_eq!(beside(unknown), None);
        }
    }
}
