//! Writes a plain Parquet file, in the Arrow types that PySpark gives, so that Spark reads it too.

use std::io::{self, Write};

use arrow::array::{ArrayData, RecordBatch, make_array};
use arrow::datatypes::{DataType, SchemaRef};
use arrow::error::ArrowError;
use davy_functions::{Member, Type};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;

use super::rows::Rows;
use super::{export, exported_schema};
use crate::spark_schema;

/// A row group ends once it has about this many bytes, since it is held in memory until then.
const GROUP_LEN: usize = 128 << 20;

pub fn write(rows: &Rows, codec: Compression, to: &mut dyn Write) -> io::Result<()> {
    let stored =
        rows.columns.iter().map(|column| Member::new(&column.name, months_as_ints(&column.ty)));
    let schema: SchemaRef = exported_schema(&stored.collect::<Vec<_>>());
    let exported = exported_schema(rows.columns);
    let needs_note = rows
        .columns
        .iter()
        .any(|column| column.ty.holds(&|ty| ty.is_interval() || *ty == Type::Void));
    let note = needs_note.then(|| {
        vec![KeyValue::new(spark_schema::KEY.to_owned(), spark_schema::write(rows.columns))]
    });
    let properties = WriterProperties::builder()
        .set_compression(codec)
        .set_key_value_metadata(note)
        .set_coerce_types(true);
    // The writer's destination must be `Send`, so it writes to a buffer that is drained into `to`.
    let mut writer = ArrowWriter::try_new(Vec::new(), schema.clone(), Some(properties.build()))?;
    for batch in (rows.batches)() {
        let batch = batch.and_then(|batch| export(&batch, &exported)).map_err(io::Error::other)?;
        let columns = batch.columns().iter().zip(schema.fields());
        let columns = columns
            .map(|(values, field)| relabelled(values.to_data(), field.data_type()).map(make_array));
        let batch = columns
            .collect::<Result<_, _>>()
            .and_then(|columns| RecordBatch::try_new(schema.clone(), columns));
        writer.write(&batch.map_err(io::Error::other)?)?;
        if writer.in_progress_size() > GROUP_LEN {
            writer.flush()?;
        }
        to.write_all(&std::mem::take(writer.inner_mut()))?;
    }
    writer.finish()?;
    to.write_all(writer.inner_mut())
}

/// Spark cannot read Parquet's own interval type. It stores a count of months, and notes the type.
fn months_as_ints(ty: &Type) -> Type {
    match ty {
        Type::Months(..) => Type::Int,
        Type::Array(element) => Type::array(months_as_ints(element)),
        Type::Map(key, value) => Type::map(months_as_ints(key), months_as_ints(value)),
        Type::Struct(members) => Type::Struct(
            members
                .iter()
                .map(|member| Member::new(&member.name, months_as_ints(&member.ty)))
                .collect(),
        ),
        other => other.clone(),
    }
}

/// Gives the same buffers a type of the same layout.
fn relabelled(data: ArrayData, ty: &DataType) -> Result<ArrayData, ArrowError> {
    let inner = match ty {
        _ if data.data_type() == ty => return Ok(data),
        DataType::List(inner) | DataType::Map(inner, _) => std::slice::from_ref(inner),
        DataType::Struct(members) => members,
        _ => &[],
    };
    let children = data
        .child_data()
        .iter()
        .zip(inner)
        .map(|(child, field)| relabelled(child.clone(), field.data_type()));
    let children = children.collect::<Result<_, _>>()?;
    data.into_builder().data_type(ty.clone()).child_data(children).build()
}
