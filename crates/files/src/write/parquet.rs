//! Writes a plain Parquet file, in the Arrow types that PySpark gives.

use std::io::{self, Write};

use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::ResultRows;

pub fn write(rows: &ResultRows, to: &mut impl Write) -> io::Result<()> {
    let schema = rows.exported_schema();
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    // The writer's destination must be `Send`, so it writes to a buffer that is drained into `to`.
    let mut writer = ArrowWriter::try_new(Vec::new(), schema.clone(), Some(properties))?;
    for batch in rows.batches.batches() {
        writer.write(&super::export(&batch?, &schema).map_err(io::Error::other)?)?;
        to.write_all(&std::mem::take(writer.inner_mut()))?;
    }
    writer.finish()?;
    to.write_all(writer.inner_mut())
}
