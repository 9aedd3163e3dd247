//! Finds a block's bad rows, says what is wrong with each, and decides what becomes of them.

use davy_error::Error;

use super::block::{Block, Fault, Row, Start};
use super::build::{Cause, Flaw};
use super::plan::join;
use super::rules::Misfit;
use super::table::Positions;
use super::{corrupt_name, known_columns};
use crate::input::Source;
use crate::read::Reading;
use crate::read::spark_options::Mode;

/// What becomes of a bad row.
#[derive(Clone, Copy, PartialEq)]
pub enum Policy {
    /// A row that would lose a value is an error. This holds unless the user asks for another.
    Refuse,
    /// It goes to the file of `--rejects`.
    Reject,
    Spark(Mode),
}

/// One thing that is wrong with a row.
pub enum Problem<'a, R> {
    Row(&'a Fault),
    /// The row's fields are not where the header has them.
    Layout(String),
    Cell(Flaw<'a, R>),
}

impl Policy {
    pub fn of(reading: &Reading) -> Self {
        let Some(spark) = &reading.options.spark else {
            return if reading.options.rejects.is_some() { Self::Reject } else { Self::Refuse };
        };
        let keeps_records = match known_columns(reading) {
            Some((_, corrupt)) => corrupt.is_some(),
            None => reading.format.is_json() && spark.corrupt_column.is_some(),
        };
        spark.mode.or(keeps_records.then_some(Mode::Permissive)).map_or(Self::Refuse, Self::Spark)
    }

    /// Returns whether the first bad row ends the reading.
    pub fn stops(self) -> bool {
        matches!(self, Self::Refuse | Self::Spark(Mode::FailFast))
    }

    /// Returns whether a problem makes its row a bad one.
    pub fn minds<R>(self, problem: &Problem<R>) -> bool {
        match problem {
            Problem::Row(Fault::Lossy(_))
            | Problem::Cell(Flaw { cause: Cause::RepeatedKey, .. }) => {
                !matches!(self, Self::Spark(_))
            }
            Problem::Cell(Flaw { cause: Cause::Value(Misfit::Empty), .. }) => {
                matches!(self, Self::Spark(_))
            }
            _ => true,
        }
    }

    /// Returns the error for a bad row that ends the reading.
    pub fn error(self, reading: &Reading, source: &Source, line: usize, cause: &str) -> Error {
        let remedy = match (self, &reading.options.spark) {
            (Self::Spark(_), _) => "The option mode is FAILFAST".to_owned(),
            (_, None) => "To seal the other rows, give --rejects FILE".to_owned(),
            (_, Some(spark)) => format!(
                "To read such rows as Spark does, set the option mode to PERMISSIVE or DROPMALFORMED, \
                 or add the column {} to the schema",
                corrupt_name(spark)
            ),
        };
        let error = source.error_at(line, cause).with_remedy(remedy);
        if reading.options.spark.is_some() {
            error.with_class("MALFORMED_RECORD_IN_PARSING")
        } else {
            error
        }
    }
}

impl<R> Problem<'_, R> {
    pub fn describe(&self, block: &Block, is_spark: bool) -> String {
        let Flaw { cell, column, cause } = match self {
            Self::Row(Fault::Syntax(cause) | Fault::Fatal(cause)) => return cause.to_string(),
            Self::Row(Fault::Lossy(cause)) => return (*cause).to_owned(),
            Self::Layout(cause) => return cause.clone(),
            Self::Cell(flaw) => flaw,
        };
        let (text, path, ty) = (
            block.field(*cell).text.chars().take(40).collect::<String>(),
            &column.path,
            &column.ty,
        );
        let null = if is_spark { "nullValue" } else { "--null" };
        match cause {
            Cause::UnknownKey => format!("the table has no column {}", join(path, &text)),
            Cause::RepeatedKey => format!("an object has the key {text:?} twice"),
            Cause::Value(Misfit::Spoiled) => format!(
                "{text:?} in the column {path} would not come back as it is from the table's type, \
                 {ty}; if that is meant, give the type in --schema"
            ),
            Cause::Value(_) => format!(
                "{text:?} in the column {path} is not a valid {ty}; if it means NULL, say so with {null}"
            ),
        }
    }
}

impl Positions {
    /// Says why a row's fields do not fit, if they do not. With `is_tidy`, empty fields after the
    /// last column are left out.
    #[inline]
    pub fn misfit(&self, block: &Block, row: &Row, is_tidy: bool) -> Option<String> {
        let has_value =
            |at: &usize| !block.field(row.cells.start + *at as u32).text.trim().is_empty();
        let (count, width) = (row.cells.len(), self.width);
        // A sheet has no cells after a row's last value.
        let is_short = count < width && !matches!(row.start, Start::Line(_));
        if is_short || count > width && (!is_tidy || (width..count).any(|at| has_value(&at))) {
            let plural = if count == 1 { "" } else { "s" };
            return Some(format!("the row has {count} field{plural}, not {width}"));
        }
        let spare = self.spare.iter().copied().take_while(|at| *at < count).find(has_value)?;
        Some(format!("field {} has a value, but no name; name it in the header", spare + 1))
    }
}
