//! Holds a result of any size in bounded memory, until all of it has passed the guard.
//!
//! What does not fit goes to a nameless file, sealed under a key that dies with the result.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use arrow::array::RecordBatch;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use davy_sealed::spill::SpillKey;

const MAX_HELD_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct Spool {
    /// The first batches, which stay in memory.
    held: Vec<RecordBatch>,
    held_bytes: usize,
    rest: Option<Overflow>,
    rows: usize,
}

struct Overflow {
    file: Mutex<File>,
    key: SpillKey,
    /// The range of each sealed block in the file. Each block holds one batch.
    blocks: Vec<Range<u64>>,
}

impl Spool {
    pub fn push(&mut self, batch: RecordBatch) -> io::Result<()> {
        self.rows += batch.num_rows();
        if self.held_bytes < MAX_HELD_BYTES {
            // The columns are slices of one buffer, so count only each slice.
            let sizes =
                batch.columns().iter().map(|column| column.to_data().get_slice_memory_size());
            self.held_bytes += sizes.flatten().sum::<usize>();
            self.held.push(batch);
            return Ok(());
        }
        match &mut self.rest {
            Some(rest) => rest,
            none => none.insert(Overflow {
                file: tempfile::tempfile()?.into(),
                key: SpillKey::generate(),
                blocks: vec![],
            }),
        }
        .push(&batch)
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Returns all the batches, or `None` if some are in the file.
    pub fn held(&self) -> Option<&[RecordBatch]> {
        self.rest.is_none().then_some(&self.held)
    }

    pub fn all(&self) -> davy_error::Result<Vec<RecordBatch>> {
        self.batches().collect::<io::Result<_>>().map_err(lost)
    }

    pub fn batches(&self) -> impl Iterator<Item = io::Result<RecordBatch>> {
        let rest =
            self.rest.iter().flat_map(|rest| (0..rest.blocks.len()).map(|number| rest.get(number)));
        self.held.iter().cloned().map(Ok).chain(rest)
    }
}

impl Overflow {
    fn push(&mut self, batch: &RecordBatch) -> io::Result<()> {
        let mut writer =
            StreamWriter::try_new(Vec::new(), batch.schema_ref()).map_err(io::Error::other)?;
        let encoded = writer.write(batch).and_then(|()| writer.into_inner());
        let block = self.key.seal(encoded.map_err(io::Error::other)?);
        let file = self.file.get_mut().unwrap_or_else(PoisonError::into_inner);
        let start = file.seek(SeekFrom::End(0))?;
        self.blocks.push(start..start + block.len() as u64);
        file.write_all(&block)
    }

    fn get(&self, number: usize) -> io::Result<RecordBatch> {
        let Range { start, end } = self.blocks[number];
        let mut block = vec![0; (end - start) as usize];
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(&mut block)?;
        let encoded = self.key.open(number, block.into()).map_err(io::Error::other)?;
        let mut reader =
            StreamReader::try_new(Cursor::new(encoded), None).map_err(io::Error::other)?;
        reader.next().ok_or(io::ErrorKind::UnexpectedEof)?.map_err(io::Error::other)
    }
}

/// Reports a failure of a spool's temporary file.
pub fn lost(cause: io::Error) -> davy_error::Error {
    davy_error::Error::environment(format!("cannot keep rows in the temporary folder: {cause}"))
}
