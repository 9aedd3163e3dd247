//! The rows that go into one file, as each format's writer takes them.

use std::io::{self, Write};

use arrow::array::RecordBatch;
use davy_error::{Error, Result};
use davy_functions::Member;
use davy_functions::scalar::Value;

use super::spelling::Spelling;
use crate::encoding::Encoding;

/// About how much text is gathered before it is encoded and written.
const TEXT_BUFFER_LEN: usize = 128 << 10;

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

impl Rows<'_> {
    /// Calls `each` on the values of every row. It may take them out of the list.
    pub fn each(&self, mut each: impl FnMut(&mut Vec<Value>) -> io::Result<()>) -> io::Result<()> {
        for batch in (self.batches)() {
            let batch = batch.map_err(io::Error::other)?;
            let readers =
                batch.columns()[..self.columns.len()].iter().map(|column| Value::reader(column));
            let readers = readers
                .collect::<Option<Vec<_>>>()
                .ok_or_else(|| io::Error::other(Error::bug("a result has the wrong layout")))?;
            let mut values = Vec::new();
            for row in 0..batch.num_rows() {
                values.clear();
                values.extend(readers.iter().map(|read| read(row)));
                each(&mut values)?;
            }
        }
        Ok(())
    }

    /// Calls `each` on the text of every row's values, with `None` for NULL.
    pub fn each_as_text(
        &self,
        mut each: impl FnMut(&[Option<std::borrow::Cow<str>>]) -> io::Result<()>,
    ) -> io::Result<()> {
        self.each(|values| {
            let texts = values
                .drain(..)
                .zip(self.columns)
                .map(|(value, column)| self.spelling.text(value, &column.ty));
            each(&texts.collect::<Result<Vec<_>>>().map_err(io::Error::other)?)
        })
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
        self.text.push_str(self.end);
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
