//! The bounds that a written file gets, over row groups with awkward values.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::*;
use async_trait::async_trait;
use bytes::Bytes;
use davy_sealed::statistics::{Bound, ColumnStats};
use davy_sealed_io::io::{Fault, Io, Storage};
use davy_sealed_io::table::{RowGroupSource, cells, statistics, write_files};
use davy_wire::ObjectName;

struct Nowhere;

#[async_trait]
impl Storage for Nowhere {
    async fn read(&self, _: &ObjectName, _: Range<u64>) -> Result<Bytes, Fault> {
        Err(Fault::Store("nothing is kept".to_owned()))
    }

    async fn append(&self, _: &ObjectName, _: Bytes, _: bool) -> Result<(), Fault> {
        Ok(())
    }
}

/// Writes one file of one column, with a row group for each batch.
fn written(groups: Vec<RecordBatch>) -> ColumnStats {
    let (io, folder, schema) =
        (Io::new(Arc::new(Nowhere)), "t".parse().unwrap(), groups[0].schema());
    let sources = groups.into_iter().map(|group| Ok(RowGroupSource::new(|| Ok(vec![group]))));
    let write = write_files(&io, &folder, &schema, futures::stream::iter(sources), 2);
    let files = tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(write);
    files.unwrap()[0].columns[0].clone()
}

fn stats<A: Array + Clone + 'static>(groups: &[A]) -> ColumnStats {
    let batch = |group: &A| {
        let column = ("c", Arc::new(group.clone()) as ArrayRef, true);
        RecordBatch::try_from_iter_with_nullable([column]).unwrap()
    };
    written(groups.iter().map(batch).collect())
}

fn range<A: Array + Clone + 'static>(groups: &[A]) -> Option<(Bound, Bound)> {
    stats(groups).range(statistics::form(groups[0].data_type()).unwrap())
}

fn whole(lower: i128, upper: i128) -> Option<(Bound, Bound)> {
    Some((Bound::Whole(lower), Bound::Whole(upper)))
}

#[test]
fn integers_keep_their_released_fields() {
    let groups = [vec![Some(4), None], vec![None], vec![Some(-9)]].map(Date32Array::from);
    let ColumnStats { nulls, min, max, bounds, .. } = stats(&groups);
    assert_eq!((nulls, min, max, bounds), (Some(2), Some(-9), Some(4), vec![]));
    assert_eq!(range(&[DurationMicrosecondArray::from(vec![3, -1])]), whole(-1, 3));
}

#[test]
fn booleans_months_and_decimals_of_every_length_have_bounds() {
    assert_eq!(range(&[BooleanArray::from(vec![Some(true), None])]), whole(1, 1));
    assert_eq!(range(&[vec![true], vec![false]].map(BooleanArray::from)), whole(0, 1));
    let months = [vec![Some(5), Some(256)], vec![None], vec![Some(-13)]];
    assert_eq!(range(&months.map(IntervalYearMonthArray::from)), whole(-13, 256));
    for precision in 1..=38 {
        let most = 10_i128.pow(precision.into()) - 1;
        let decimals = |values: Vec<i128>| {
            Decimal128Array::from(values).with_precision_and_scale(precision, 0).unwrap()
        };
        let groups = [vec![1, -most, -1], vec![most, 0]].map(decimals);
        assert_eq!(range(&groups), whole(-most, most), "{precision}");
    }
}

#[test]
fn a_nan_is_the_greatest_value_wherever_it_is() {
    let (nan, negative_nan) = (f64::NAN, -f64::NAN);
    let mut long = vec![1.0; 100_000];
    long[70_001] = negative_nan;
    for (groups, lower, upper) in [
        (vec![vec![1.0, -2.0]], -2.0, 1.0),
        (vec![vec![-0.0]], 0.0, 0.0),
        (vec![vec![nan, 1.0], vec![2.0]], 1.0, nan),
        (vec![vec![3.0], vec![negative_nan]], 3.0, nan),
        (vec![vec![negative_nan, nan]], nan, nan),
        (vec![long], 1.0, nan),
    ] {
        let expected = Some((Bound::real(lower), Bound::real(upper)));
        let doubles = Vec::from_iter(groups.iter().cloned().map(Float64Array::from));
        assert_eq!(range(&doubles), expected);
        let float =
            |group: &Vec<f64>| Float32Array::from_iter_values(group.iter().map(|x| *x as f32));
        assert_eq!(range(&Vec::from_iter(groups.iter().map(float))), expected);
    }
}

#[test]
fn long_strings_and_binaries_stay_within_their_bounds() {
    let texts = ["é".repeat(100), "\u{10ffff}".repeat(40), "a".repeat(31), "\u{7f}".repeat(70)];
    for text in &texts {
        let place = Bound::text(text.as_bytes());
        let (lower, upper) = range(&[StringViewArray::from(vec![text.as_str()])]).unwrap();
        assert!(lower == place && place <= upper, "{text}");
    }
    let all = StringViewArray::from_iter_values(&texts);
    let ends = (Bound::text(texts[2].as_bytes()), Bound::text(texts[1].as_bytes()));
    assert_eq!(range(&[all]), Some(ends));
    let binaries = BinaryArray::from_iter_values([&[0xff; 200][..], &[0x80], &[]]);
    assert_eq!(range(&[binaries]), Some((Bound::text(&[]), Bound::text(&[0xff; 200]))));
}

#[test]
fn the_length_of_bounds_says_nothing_of_the_values() {
    let long = "x".repeat(500);
    for text in [None, Some(""), Some(long.as_str())] {
        assert_eq!(stats(&[StringViewArray::from(vec![text])]).bounds.len(), 64);
    }
    assert_eq!(range(&[StringViewArray::from(vec![None::<&str>])]), None);
}

#[test]
fn cells_have_no_statistics_but_their_size() {
    let values = FixedSizeBinaryArray::try_from_iter([[1, 2], [3, 4]].into_iter()).unwrap();
    let rows = RecordBatch::try_new(cells::schema([("c".to_owned(), 2)]), vec![Arc::new(values)]);
    let stats = written(vec![rows.unwrap()]);
    assert_eq!(stats, ColumnStats { stored_bytes: stats.stored_bytes, ..ColumnStats::default() });
}
