//! Removes from a joint job's errors and results all that its owners have not agreed to show.

use arrow::array::RecordBatch;
use arrow::row::{RowConverter, SortField};
use datafusion_common::Result;
use davy_error::{Error, Kind};

/// The only classes that a query's own failure has. The list bounds what a query can signal by failing.
const CLASSES: &[&str] = &[
    "ARITHMETIC_OVERFLOW",
    "CANNOT_PARSE_TIMESTAMP",
    "CAST_INVALID_INPUT",
    "CAST_OVERFLOW",
    "DATETIME_OVERFLOW",
    "DIVIDE_BY_ZERO",
    "INVALID_ARRAY_INDEX",
    "NUMERIC_VALUE_OUT_OF_RANGE",
    "REMAINDER_BY_ZERO",
    "SCALAR_SUBQUERY_TOO_MANY_ROWS",
    "USER_RAISED_EXCEPTION",
];

/// Replaces an error, whose text may quote a value, with one of a few fixed errors: a bug, a table
/// that cannot be joined to a private one, a listed class, or `QUERY_FAILED`. Nothing else of `error`
/// is kept, not even its kind.
pub fn error(error: &Error) -> Error {
    if error.is(Kind::Bug) {
        return Error::bug("a task failed, and a job of several owners gives no details");
    }
    let fixed = [Error::repeated_join_key(), Error::value_too_long()];
    if let Some(fixed) = fixed.into_iter().find(|fixed| fixed.class() == error.class()) {
        return fixed;
    }
    let without_subclass = error.class().and_then(|class| class.split('.').next());
    let listed = CLASSES.iter().copied().find(|&class| Some(class) == without_subclass);
    let message = "The query failed in an enclave. A job of several owners gives no details, since \
                   they could hold an owner's values; try the query on rows of your own.";
    Error::query(message).with_class(listed.unwrap_or("QUERY_FAILED"))
}

/// Copies the rows into buffers that hold nothing else.
///
/// Arrow leaves values under NULLs, and shares buffers between a filter's input and its output. A
/// recipient can read every byte of its stream, so each value is taken out and laid down anew.
pub fn rows(batch: &RecordBatch) -> Result<RecordBatch> {
    let fields = batch.columns().iter().map(|column| SortField::new(column.data_type().clone()));
    let converter = RowConverter::new(fields.collect())?;
    let rows = converter.convert_columns(batch.columns())?;
    Ok(RecordBatch::try_new(batch.schema(), converter.convert_rows(&rows)?)?)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{ArrayRef, BooleanArray, Int64Array, StringViewArray, StructArray};
    use arrow::compute::nullif;
    use arrow::ipc::writer::StreamWriter;

    use super::*;

    #[test]
    fn a_redacted_batch_keeps_nothing_under_its_nulls_or_beside_its_rows() {
        const SECRET: &str = "a secret of some length";
        let numbers = Int64Array::from(vec![1, i64::from_le_bytes(*b"a secret")]);
        let numbers = nullif(&numbers, &BooleanArray::from(vec![false, true])).unwrap();
        let texts = StringViewArray::from(vec!["shown", "shown, and as long as the other", SECRET]);
        let nested = StructArray::try_from(vec![("s", Arc::new(texts.slice(0, 2)) as ArrayRef)]);
        let holds_secret = |batch: &RecordBatch| {
            let mut writer = StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
            writer.write(batch).unwrap();
            writer.get_ref().windows(8).any(|bytes| bytes == b"a secret")
        };
        for column in [numbers, Arc::new(nested.unwrap())] {
            let batch = RecordBatch::try_from_iter([("x", column)]).unwrap();
            let clean = rows(&batch).unwrap();
            assert_eq!(clean, batch);
            assert!(holds_secret(&batch) && !holds_secret(&clean));
        }
    }

    /// Returns every field of the redacted error.
    fn shown(raised: Error) -> String {
        format!("{:?}", error(&raised))
    }

    #[test]
    fn a_listed_class_is_all_that_is_kept() {
        let detailed = Error::analysis("secret").with_remedy("secret").with_target_type("DATE");
        let detailed = detailed.with_class("CAST_INVALID_INPUT.SECRET");
        assert_eq!(error(&detailed).class(), Some("CAST_INVALID_INPUT"));
        assert_eq!(shown(detailed), shown(Error::query("").with_class("CAST_INVALID_INPUT")));
    }

    #[test]
    fn all_other_failures_of_a_query_look_alike() {
        assert_eq!(error(&Error::query("")).class(), Some("QUERY_FAILED"));
        for raised in [
            Error::query("[DIVIDE_BY_ZERO] secret"),
            Error::query("secret").with_class("INVALID_URL"),
            Error::analysis("secret"),
            Error::unsupported_in("a mode", "secret"),
            Error::environment("secret"),
            Error::integrity("secret"),
        ] {
            assert_eq!(shown(raised), shown(Error::query("")));
        }
    }

    #[test]
    fn all_bugs_look_alike() {
        assert!(error(&Error::bug("secret")).is(Kind::Bug));
        assert_eq!(shown(Error::bug("secret").with_class("DIVIDE_BY_ZERO")), shown(Error::bug("")));
    }
}
