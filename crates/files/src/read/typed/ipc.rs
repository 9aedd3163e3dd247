//! Reads a file in either of Arrow's IPC formats.

use std::io::{self, BufReader};

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::ipc::reader::{FileReader, StreamReader};
use arrow::ipc::{root_as_footer, root_as_message};
use davy_error::{Error, Result, refuse};
use davy_functions::Member;

use super::leaves::{self, Leaf};
use super::{Opened, slices};
use crate::input::Contents;
use crate::limits::Allowance;
use crate::read::ReadOptions;

const CONTINUATION: [u8; 4] = [0xff; 4];

pub struct File<'a> {
    reader: Box<dyn RecordBatchReader>,
    slices: Box<dyn Iterator<Item = RecordBatch>>,
    columns: Vec<Member>,
    options: &'a ReadOptions,
}

impl<'a> File<'a> {
    pub fn open(contents: Contents, options: &'a ReadOptions) -> Result<Self> {
        let (mut allowance, bytes) = (contents.allowance(), BufReader::new(contents.clone()));
        let reader: Box<dyn RecordBatchReader> = match &contents.range(0, 4).unwrap_or_default()[..]
        {
            b"ARRO" => {
                check_file(&contents, &mut allowance).map_err(Error::query)?;
                Box::new(FileReader::try_new(bytes, None)?)
            }
            head if head == CONTINUATION => {
                if !check_stream(&contents, &mut allowance).map_err(Error::query)? {
                    options.notices.add(
                        "an Arrow stream has no mark at its end, so it may be cut short".to_owned(),
                    );
                }
                Box::new(StreamReader::try_new(bytes, None)?)
            }
            _ => refuse!("it is not Arrow"),
        };
        Ok(Self {
            columns: leaves::columns(&reader.schema(), &[])?,
            reader,
            slices: Box::new(std::iter::empty()),
            options,
        })
    }
}

impl Opened for File<'_> {
    fn columns(&self) -> &[Member] {
        &self.columns
    }

    fn next(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            // A dictionary is expanded only a slice at a time.
            if let Some(slice) = self.slices.next() {
                return leaves::map(&slice, |_, values| {
                    Leaf::default().adjust(values, self.options)
                })
                .map(Some);
            }
            let Some(batch) = self.reader.next().transpose()? else { return Ok(None) };
            self.slices = Box::new(slices(batch));
        }
    }
}

/// Returns whether a stream has the mark of its end. Fails if anything follows that.
fn check_stream(contents: &Contents, allowance: &mut Allowance) -> io::Result<bool> {
    let mut at = 0;
    while at < contents.size() {
        match check_message(contents, at, None, allowance)? {
            Some(next) => at = next,
            None if at + 8 >= contents.size() => return Ok(true),
            None => return Err(io::Error::other("more follows the end of its stream")),
        }
    }
    Ok(false)
}

fn check_file(contents: &Contents, allowance: &mut Allowance) -> io::Result<()> {
    let footer = contents.tail(length(&contents.tail(4, 6)?), 10)?;
    let footer = root_as_footer(&footer).map_err(|_| damaged())?;
    for block in footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten() {
        let [at, head, body] = [block.offset(), block.metaDataLength().into(), block.bodyLength()]
            .map(|number| number as u64);
        let body_start =
            at.checked_add(head).filter(|start| body <= contents.size().saturating_sub(*start));
        check_message(contents, at, Some(body_start.ok_or_else(damaged)?), allowance)?;
    }
    Ok(())
}

/// Spends what the buffers of the message at `at` unpack to, since the library would allocate
/// whatever they claim. Returns where the next message of a stream starts, unless this is its end.
fn check_message(
    contents: &Contents,
    at: u64,
    body: Option<u64>,
    allowance: &mut Allowance,
) -> io::Result<Option<u64>> {
    let at = if contents.range(at, 4)? == CONTINUATION { at + 4 } else { at };
    let len = length(&contents.range(at, 4)?);
    if len == 0 {
        return Ok(None);
    }
    let (message, body) = (contents.range(at + 4, len)?, body.unwrap_or(at + 4 + len));
    let message = root_as_message(&message).map_err(|_| damaged())?;
    let end = body
        .checked_add(message.bodyLength() as u64)
        .filter(|end| *end <= contents.size())
        .ok_or_else(damaged)?;
    let batch =
        message.header_as_record_batch().or_else(|| message.header_as_dictionary_batch()?.data());
    // A few bytes can stand for any number of NULLs, so each value counts as a byte.
    for node in batch.and_then(|batch| batch.nodes()).into_iter().flatten() {
        allowance.spend(node.length() as u64)?;
    }
    let buffers =
        batch.filter(|batch| batch.compression().is_some()).and_then(|batch| batch.buffers());
    for buffer in buffers.into_iter().flatten().filter(|buffer| buffer.length() > 0) {
        // A length of -1 marks a buffer that is stored as it is.
        let unpacked = length(&contents.range(body.saturating_add(buffer.offset() as u64), 8)?);
        allowance.spend(if unpacked == u64::MAX { 0 } else { unpacked })?;
    }
    Ok(Some(end))
}

fn length(little_endian: &[u8]) -> u64 {
    little_endian.iter().rev().fold(0, |len, byte| len << 8 | u64::from(*byte))
}

fn damaged() -> io::Error {
    io::Error::other("it is damaged or cut short")
}
