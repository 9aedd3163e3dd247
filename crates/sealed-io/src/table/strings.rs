//! Makes sure that no text is read from a file without being checked as UTF-8.
//!
//! Parquet's reader checks only the columns that the file itself marks as text. But it will read any
//! bytes as text if the file's Arrow schema or the scan's asks for that, and code that is given
//! invalid text reads past its end. Another owner or a colleague may have written the file.

use arrow::datatypes::Schema;
use davy_error::{Error, Result};
use davy_functions::Type;
use parquet::arrow::parquet_to_arrow_schema;
use parquet::basic::ConvertedType;
use parquet::file::metadata::FileMetaData;

/// Refuses a file that has unmarked bytes where it, or `table`, says that there is text.
pub fn check(file: &FileMetaData, table: Option<&Schema>) -> Result<()> {
    let refusal = || Error::integrity("a table's file does not have the types that it should");
    let claimed = parquet_to_arrow_schema(file.schema_descr(), file.key_value_metadata());
    let (claimed, mut are_text) = (claimed.map_err(|_| refusal())?, Vec::new());
    for field in claimed.fields() {
        let ty = Type::from_arrow(field.data_type()).ok_or_else(refusal)?;
        let wanted = table.and_then(|table| table.field_with_name(field.name()).ok());
        let wanted = wanted.and_then(|wanted| Type::from_arrow(wanted.data_type()));
        if wanted.is_some_and(|wanted| !has_text_as(&ty, &wanted)) {
            return Err(refusal());
        }
        list_leaves(&ty, &mut are_text);
    }
    let leaves = file.schema_descr().columns().iter();
    let are_marked = leaves.map(|leaf| leaf.converted_type() == ConvertedType::UTF8);
    are_marked.eq(are_text).then_some(()).ok_or_else(refusal)
}

/// Returns whether `stored` has text just where `wanted` has.
fn has_text_as(stored: &Type, wanted: &Type) -> bool {
    match (stored, wanted) {
        (Type::Array(stored), Type::Array(wanted)) => has_text_as(stored, wanted),
        (Type::Map(k, v), Type::Map(l, w)) => has_text_as(k, l) && has_text_as(v, w),
        (Type::Struct(stored), Type::Struct(wanted))
            if stored.iter().map(|it| &it.name).eq(wanted.iter().map(|it| &it.name)) =>
        {
            stored.iter().zip(wanted).all(|(a, b)| has_text_as(&a.ty, &b.ty))
        }
        _ => {
            stored == wanted
                || ![stored, wanted].iter().any(|ty| ty.holds(&|it| *it == Type::String))
        }
    }
}

/// Adds whether each of the columns in which Parquet stores `ty` holds text.
fn list_leaves(ty: &Type, are_text: &mut Vec<bool>) {
    match ty {
        Type::Array(element) => list_leaves(element, are_text),
        Type::Map(key, value) => [key, value].iter().for_each(|ty| list_leaves(ty, are_text)),
        Type::Struct(members) => members.iter().for_each(|it| list_leaves(&it.ty, are_text)),
        leaf => are_text.push(*leaf == Type::String),
    }
}
