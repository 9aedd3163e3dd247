//! A plain Parquet file, in the Arrow types that PySpark gives.

use std::io::{self, Write};

use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::ResultRows;

pub fn write(rows: &ResultRows, to: &mut impl Write) -> io::Result<()> {
    let schema = rows.exported_schema();
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    // The writer wants a destination that can change threads, so its bytes are passed on from here.
    let mut writer = ArrowWriter::try_new(Vec::new(), schema.clone(), Some(properties))?;
    for batch in rows.batches.batches() {
        writer.write(&super::export(&batch?, &schema).map_err(io::Error::other)?)?;
        to.write_all(&std::mem::take(writer.inner_mut()))?;
    }
    writer.finish()?;
    to.write_all(writer.inner_mut())
}
