//! Writes one attempt's output: Arrow's stream format, in sealed blocks, for each consumer.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::ipc::MetadataVersion;
use arrow::ipc::writer::{IpcWriteOptions, StreamEncoder};
use davy_error::{Result, refuse};
use davy_sealed::keys::StreamSecret;
use davy_sealed::stream::{BLOCK_OVERHEAD, Header, MAX_BLOCK, StreamWriter};
use davy_wire::ObjectName;

use super::layout::{self, MAGIC, MAX_INLINE, MAX_SECTION, Section};
use crate::io::{Io, ObjectWriter};

/// Writes the streams of one attempt. Their headers are written last, by [`finish`](Self::finish).
/// So a consumer that stops early, as under a `LIMIT`, has still read from an attempt that
/// succeeded.
pub struct OutputWriter {
    object: ObjectWriter,
    streams: Vec<Stream>,
}

struct Stream {
    sealer: StreamWriter,
    header: Vec<u8>,
    encoder: Option<StreamEncoder>,
    unsealed: Vec<u8>,
    blocks: Vec<Range<u64>>,
}

impl OutputWriter {
    /// Starts a stream for each of `headers`, which are in the order of the job's outputs.
    pub async fn new(
        io: &Io,
        object: ObjectName,
        secret: impl Fn(&Header) -> StreamSecret,
        headers: &[Header],
    ) -> Result<Self> {
        let stream = |header| {
            let (sealer, header) = StreamWriter::new(&secret(header), header);
            Stream { sealer, header, encoder: None, unsealed: Vec::new(), blocks: Vec::new() }
        };
        let mut object = io.create(object);
        object.write(MAGIC.to_vec()).await?;
        Ok(Self { object, streams: headers.iter().map(stream).collect() })
    }

    pub async fn write(&mut self, stream: usize, batch: &RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let (stream, batch) = (&mut self.streams[stream], compact(batch)?);
        let encoder = match &mut stream.encoder {
            Some(encoder) => encoder,
            none => {
                let options = IpcWriteOptions::try_new(16, false, MetadataVersion::V5)?;
                none.insert(StreamEncoder::try_new_with_options(batch.schema_ref(), options)?)
            }
        };
        let buffers = encoder.encode(&batch)?;
        let len: usize = buffers.iter().map(|buffer| buffer.len()).sum();
        stream.unsealed.reserve(len + BLOCK_OVERHEAD);
        buffers.iter().for_each(|buffer| stream.unsealed.extend_from_slice(buffer));
        if stream.unsealed.len() > MAX_INLINE {
            for plaintext in blocks(std::mem::take(&mut stream.unsealed)) {
                stream.blocks.push(self.object.write(stream.sealer.block(plaintext)).await?);
            }
        }
        Ok(())
    }

    /// Writes each stream's last block and header. Call it only if the task has succeeded.
    pub async fn finish(mut self) -> Result<()> {
        let mut slots = Vec::new();
        for Stream { sealer, header, unsealed, blocks, .. } in self.streams {
            let last = sealer.last_block(unsealed).into();
            let section = Section { header: header.into(), blocks, last }.encode();
            if section.len() > MAX_SECTION {
                refuse!("one task sends another too much; use more partitions");
            }
            layout::put_place(&mut slots, &self.object.write(section).await?);
        }
        self.object.write(slots).await?;
        self.object.finish().await
    }
}

fn blocks(plaintext: Vec<u8>) -> Vec<Vec<u8>> {
    if plaintext.len() <= MAX_BLOCK {
        vec![plaintext]
    } else {
        plaintext.chunks(MAX_BLOCK).map(Vec::from).collect()
    }
}

/// Drops unused string bytes, and the columns' names, which the consumer knows.
fn compact(batch: &RecordBatch) -> Result<RecordBatch> {
    let fields =
        batch.columns().iter().map(|column| Field::new("", column.data_type().clone(), true));
    tightened(batch, Arc::new(Schema::new(fields.collect::<Vec<_>>())))
}

/// Drops the string bytes that a view array's buffers hold for rows outside this batch.
pub fn without_slack(batch: &RecordBatch) -> Result<RecordBatch> {
    tightened(batch, batch.schema())
}

fn tightened(batch: &RecordBatch, schema: SchemaRef) -> Result<RecordBatch> {
    let tighten = |column: &ArrayRef| match column.data_type() {
        DataType::Utf8View => Arc::new(column.as_string_view().gc()) as ArrayRef,
        DataType::BinaryView => Arc::new(column.as_binary_view().gc()),
        _ => column.clone(),
    };
    let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(
        schema,
        batch.columns().iter().map(tighten).collect(),
        &rows,
    )?)
}
