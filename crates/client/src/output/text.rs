//! One value as Spark shows it.

use std::fmt::{Debug, LowerExp};

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, Float32Type, Float64Type, TimestampMicrosecondType};
use arrow::util::display::array_value_to_string;
use chrono::DateTime;

pub fn cell(array: &ArrayRef, row: usize) -> Option<String> {
    if array.data_type().is_null() || array.is_null(row) {
        return None;
    }
    let inner = |array: &ArrayRef, row| cell(array, row).unwrap_or("NULL".to_owned());
    let joined = |parts: Vec<String>| parts.join(", ");
    Some(match array.data_type() {
        DataType::Utf8 => array.as_string::<i32>().value(row).to_owned(),
        DataType::Float32 => floating(array.as_primitive::<Float32Type>().value(row)),
        DataType::Float64 => floating(array.as_primitive::<Float64Type>().value(row)),
        DataType::Timestamp(..) => {
            let instant = DateTime::from_timestamp_micros(
                array.as_primitive::<TimestampMicrosecondType>().value(row),
            )?;
            instant
                .format("%Y-%m-%d %H:%M:%S%.6f")
                .to_string()
                .trim_end_matches('0')
                .trim_end_matches('.')
                .to_owned()
        }
        DataType::Binary => {
            let bytes: Vec<_> = array
                .as_binary::<i32>()
                .value(row)
                .iter()
                .map(|byte| format!("{byte:02X}"))
                .collect();
            format!("[{}]", bytes.join(" "))
        }
        DataType::List(_) => {
            let elements = array.as_list::<i32>().value(row);
            format!("[{}]", joined((0..elements.len()).map(|at| inner(&elements, at)).collect()))
        }
        DataType::Map(..) => {
            let entries = array.as_map().value(row);
            let entry = |at| {
                format!("{} -> {}", inner(entries.column(0), at), inner(entries.column(1), at))
            };
            format!("{{{}}}", joined((0..entries.len()).map(entry).collect()))
        }
        DataType::Struct(_) => format!(
            "{{{}}}",
            joined(array.as_struct().columns().iter().map(|column| inner(column, row)).collect())
        ),
        _ => array_value_to_string(array, row).unwrap_or_else(|error| error.to_string()),
    })
}

/// As Java prints it.
fn floating<T: Copy + Debug + LowerExp + Into<f64>>(value: T) -> String {
    let wide: f64 = value.into();
    if wide.is_infinite() {
        return if wide < 0.0 { "-Infinity" } else { "Infinity" }.to_owned();
    }
    if wide == 0.0 || wide.is_nan() || (1e-3..1e7).contains(&wide.abs()) {
        return format!("{value:?}");
    }
    let scientific = format!("{value:e}");
    scientific.replace('e', if scientific.contains('.') { "E" } else { ".0E" })
}
