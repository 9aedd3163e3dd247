//! Writes a plain Parquet file, in the Arrow types that PySpark gives, so that Spark reads it too.

use std::io::{self, Write};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use davy_error::Result;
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
    let has_intervals = rows.columns.iter().any(|column| column.ty.holds(&Type::is_interval));
    let note = has_intervals.then(|| {
        vec![KeyValue::new(spark_schema::KEY.to_owned(), spark_schema::write(rows.columns))]
    });
    let properties = WriterProperties::builder()
        .set_compression(codec)
        .set_key_value_metadata(note)
        .set_coerce_types(true);
    // The writer's destination must be `Send`, so it writes to a buffer that is drained into `to`.
    let mut writer = ArrowWriter::try_new(Vec::new(), schema.clone(), Some(properties.build()))?;
    for batch in (rows.batches)() {
        let batch: Result<RecordBatch> = batch.and_then(|batch| export(&batch, &schema));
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
