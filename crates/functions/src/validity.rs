//! Keeps text that is not UTF-8 from the kernels, which would read past its end.
//!
//! Under the delta encodings, Parquet's reader checks only that a run of values is UTF-8 when they are
//! put together. So a crafted file can split one character between two values. All else that handles
//! text in an enclave treats it as bytes.

use arrow::array::{Array, AsArray};
use arrow::datatypes::DataType;

/// Returns whether all the text in `array` is UTF-8. Unless `is_thorough`, a value that starts and
/// ends in ASCII is taken on the reader's word, since no character of it can have been split.
pub fn is_valid(array: &dyn Array, is_thorough: bool) -> bool {
    match array.data_type() {
        DataType::Utf8View => {
            array.as_string_view().bytes_iter().enumerate().all(|(row, bytes)| {
                let has_plain_ends =
                    [bytes.first(), bytes.last()].iter().flatten().all(|it| it.is_ascii());
                has_plain_ends && !is_thorough
                    || str::from_utf8(bytes).is_ok()
                    || array.is_null(row)
            })
        }
        DataType::List(_) => is_valid(array.as_list::<i32>().values(), is_thorough),
        DataType::Map(..) => is_valid(array.as_map().entries(), is_thorough),
        DataType::Struct(_) => {
            array.as_struct().columns().iter().all(|it| is_valid(it, is_thorough))
        }
        _ => true,
    }
}
