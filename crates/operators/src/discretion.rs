//! What a job of several owners leaves unsaid, because whoever reads it is not the data's owner.

use arrow::array::RecordBatch;
use arrow::row::{RowConverter, SortField};
use datafusion_common::Result;

/// The classes that a failure may be told by. Any other would be text that a query can choose.
const CODES: &[&str] = &[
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

/// In place of an error's message, which may quote a value.
pub fn coded(message: &str) -> String {
    let class = message.strip_prefix('[').and_then(|rest| rest.split([']', '.']).next());
    let code = CODES.iter().find(|code| Some(**code) == class).unwrap_or(&"QUERY_FAILED");
    format!(
        "[{code}] The query failed in an enclave. A job of several owners gives no details, since \
         they could hold an owner's values; try the query on rows of your own."
    )
}

/// The same rows, in buffers that hold nothing else.
///
/// Arrow leaves values under NULLs, and shares buffers between a filter's input and its output. A
/// recipient can read every byte of its stream, so each value is taken out and laid down anew.
pub fn scrubbed(batch: &RecordBatch) -> Result<RecordBatch> {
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
    fn a_scrubbed_batch_keeps_nothing_under_its_nulls_or_beside_its_rows() {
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
            let clean = scrubbed(&batch).unwrap();
            assert_eq!(clean, batch);
            assert!(holds_secret(&batch) && !holds_secret(&clean));
        }
    }

    #[test]
    fn only_a_listed_class_is_told() {
        assert!(coded("[DIVIDE_BY_ZERO] 7 / 0").starts_with("[DIVIDE_BY_ZERO] The query"));
        assert_eq!(coded("[ALICE] has [DIVIDE_BY_ZERO]"), coded(""));
    }
}
