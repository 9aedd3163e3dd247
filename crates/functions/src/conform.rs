//! Moves values between Arrow's layouts.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray, new_null_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::DataType;
use davy_error::Result;

/// Converts an array to the layout `to`, keeping its values. The members of structs are matched by
/// position.
pub fn conform(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    use DataType::*;
    Ok(match (array.data_type(), to) {
        (from, to) if from == to => array.clone(),
        (Null, _) => new_null_array(to, array.len()),
        (_, Null) if array.logical_null_count() == array.len() => new_null_array(to, array.len()),
        (Dictionary(_, values), _) => conform(&cast(array, values)?, to)?,
        (LargeList(element) | FixedSizeList(element, _) | ListView(element), List(_)) => {
            conform(&cast(array, &List(element.clone()))?, to)?
        }
        (List(_), LargeList(element)) => cast(&conform(array, &List(element.clone()))?, to)?,
        (List(_), List(element)) => {
            let (_, offsets, values, nulls) = array.as_list().clone().into_parts();
            let values = conform(&values, element.data_type())?;
            Arc::new(ListArray::try_new(element.clone(), offsets, values, nulls)?)
        }
        (Map(..), Map(entry, sorted)) => {
            let (_, offsets, entries, nulls, _) = array.as_map().clone().into_parts();
            let entries = conform(&(Arc::new(entries) as ArrayRef), entry.data_type())?;
            let entries = entries.as_struct().clone();
            Arc::new(MapArray::try_new(entry.clone(), offsets, entries, nulls, *sorted)?)
        }
        (Struct(from), Struct(fields)) if from.len() == fields.len() => {
            let members = array.as_struct().columns().iter().zip(fields);
            let members = members.map(|(member, field)| conform(member, field.data_type()));
            let (members, nulls) = (members.collect::<Result<_>>()?, array.nulls().cloned());
            Arc::new(StructArray::try_new_with_length(fields.clone(), members, nulls, array.len())?)
        }
        _ => cast(array, to)?,
    })
}

fn cast(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    Ok(cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })?)
}
