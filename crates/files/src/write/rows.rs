//! The rows that go into one file, as each format's writer takes them.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::{self, Builder};

use arrow::array::RecordBatch;
use davy_error::{Error, Result};
use davy_functions::Member;
use davy_functions::scalar::Value;

use super::spelling::Spelling;
use crate::encoding::Encoding;

/// About how much text is gathered before it is encoded and written.
const TEXT_BUFFER_LEN: usize = 128 << 10;
/// How many such buffers a thread may fill before its turn comes.
const WAITING_BUFFERS: usize = 64;
/// Fewer rows than this are not worth a thread.
const THREAD_ROWS: usize = 512;

pub type Batches<'a> = Box<dyn Iterator<Item = Result<RecordBatch>> + 'a>;

pub struct Rows<'a> {
    pub columns: &'a [Member],
    /// Gives the batches from the start, each time. They may have more columns after these.
    pub batches: &'a dyn Fn() -> Batches<'a>,
    pub spelling: Spelling<'a>,
}

/// Writes text a line at a time, in an encoding.
pub struct Lines<'a> {
    to: &'a mut dyn Write,
    encoding: Encoding,
    end: &'a str,
    /// What has not been written yet. It ends with the line that is being made.
    pub text: String,
}

/// Adds the text of one row, given its index and its values. It may take them out of the list.
pub type AddRow<'a> = &'a (dyn Fn(&mut String, usize, &mut Vec<Value>) -> io::Result<()> + Sync);

impl Rows<'_> {
    /// Calls `each` on the values of every row. It may take them out of the list.
    pub fn each(&self, mut each: impl FnMut(&mut Vec<Value>) -> io::Result<()>) -> io::Result<()> {
        (self.batches)().try_for_each(|batch| {
            each_of_batch(&batch.map_err(io::Error::other)?, self.columns.len(), &mut each)
        })
    }

    /// Writes the text that `add` makes of each row, in order. Batches are spelled on every core.
    pub fn write_text(&self, lines: &mut Lines, add: AddRow) -> io::Result<()> {
        let width = self.columns.len();
        let spell = &|batch, mut row, emit: &mut dyn FnMut(String) -> io::Result<()>| {
            let mut text = String::new();
            each_of_batch(&batch, width, |values| {
                add(&mut text, row, values)?;
                row += 1;
                if text.len() < TEXT_BUFFER_LEN { Ok(()) } else { emit(std::mem::take(&mut text)) }
            })?;
            emit(text)
        };
        let drain = |texts: Receiver<io::Result<String>>, lines: &mut Lines| {
            texts.into_iter().try_for_each(|text| lines.add(&text?))
        };
        thread::scope(|scope| {
            let (mut waiting, mut rows) = (VecDeque::new(), 0);
            for batch in (self.batches)() {
                let (batch, first) = (batch.map_err(io::Error::other)?, rows);
                rows += batch.num_rows();
                if waiting.is_empty() && batch.num_rows() < THREAD_ROWS {
                    spell(batch, first, &mut |text| lines.add(&text))?;
                    continue;
                }
                let (sender, texts) = sync_channel(WAITING_BUFFERS);
                waiting.push_back(texts);
                Builder::new().spawn_scoped(scope, move || {
                    let mut emit = |text| sender.send(Ok(text)).map_err(io::Error::other);
                    // If the receiver is gone, the writing has failed already.
                    spell(batch, first, &mut emit).or_else(|error| sender.send(Err(error))).ok();
                })?;
                if waiting.len() > davy_machine::cores()
                    && let Some(oldest) = waiting.pop_front()
                {
                    drain(oldest, lines)?;
                }
            }
            waiting.into_iter().try_for_each(|texts| drain(texts, lines))
        })
    }

    /// Calls `each` on the text of every row's values, with `None` for NULL.
    pub fn each_as_text(
        &self,
        mut each: impl FnMut(&[Option<Cow<str>>]) -> io::Result<()>,
    ) -> io::Result<()> {
        self.each(|values| each(&self.spelling.texts(values, self.columns)?))
    }
}

impl<'a> Lines<'a> {
    /// Writes the lines that `fill` makes, each followed by `end`.
    pub fn write(
        to: &'a mut dyn Write,
        encoding: Encoding,
        end: &'a str,
        fill: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        let text = if encoding == Encoding::MarkedUtf16 { "\u{feff}" } else { "" }.to_owned();
        let mut lines = Self { to, encoding, end, text };
        fill(&mut lines).and_then(|()| lines.flush())
    }

    pub fn line_end(&self) -> &'a str {
        self.end
    }

    pub fn end_line(&mut self) -> io::Result<()> {
        self.add(self.end)
    }

    fn add(&mut self, text: &str) -> io::Result<()> {
        self.text.push_str(text);
        if self.text.len() < TEXT_BUFFER_LEN { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> io::Result<()> {
        let lacking = || {
            io::Error::other(format!(
                "the rows have a character that {} lacks; write UTF-8",
                self.encoding.name()
            ))
        };
        self.to.write_all(&self.encoding.encode(&self.text).ok_or_else(lacking)?)?;
        self.text.clear();
        Ok(())
    }
}

/// Calls `each` on the values of each row's first `width` columns.
fn each_of_batch(
    batch: &RecordBatch,
    width: usize,
    mut each: impl FnMut(&mut Vec<Value>) -> io::Result<()>,
) -> io::Result<()> {
    let readers = batch.columns()[..width].iter().map(|column| Value::reader(column));
    let readers = readers
        .collect::<Option<Vec<_>>>()
        .ok_or_else(|| io::Error::other(Error::bug("a result has the wrong layout")))?;
    let mut values = Vec::new();
    for row in 0..batch.num_rows() {
        values.clear();
        values.extend(readers.iter().map(|read| read(row)));
        each(&mut values)?;
    }
    Ok(())
}
