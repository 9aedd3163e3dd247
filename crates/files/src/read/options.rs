//! The options for reading files.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use davy_control::Notices;
use davy_error::{Error, Result, refuse};
use davy_functions::{NamedZone, Zone};

use super::clocks::Clocks;
use super::spark_options::SparkOptions;
use crate::encoding::Encoding;
use crate::format::Format;

/// How to read files. An option that is left out is detected from the contents, and a file that
/// leaves it in doubt is refused.
#[derive(Clone, Default)]
pub struct ReadOptions {
    pub format: Option<Format>,
    /// The columns' names and types, as DDL.
    pub schema: Option<String>,
    /// Whether the first row is a header. By default it is, unless a schema is given and the row is
    /// data.
    pub header: Option<bool>,
    pub separator: Option<String>,
    pub quoting: Option<Quoting>,
    /// The text that means NULL, besides the empty field.
    pub null: Option<String>,
    /// A label of the WHATWG Encoding Standard. A byte order mark overrides it.
    pub encoding: Option<String>,
    pub decimal_comma: Option<bool>,
    pub dates: Option<Dates>,
    /// How many lines lie above the table.
    pub skip: Option<usize>,
    /// Whether a last row that is labelled as a total is data.
    pub keep_totals: Option<bool>,
    /// The sheet of a workbook that holds the rows.
    pub sheet: Option<String>,
    /// The member of a JSON document that holds the rows.
    pub records: Option<String>,
    /// The file that takes the bad rows, which would otherwise stop the reading.
    pub rejects: Option<PathBuf>,
    /// With these, files are read by Spark's rules, and nothing is detected.
    pub spark: Option<Arc<SparkOptions>>,
    /// The time zones. The session sets them with [`in_zone`](Self::in_zone).
    pub clocks: Clocks,
    /// Collects the choices that the readers made, for the user to check.
    pub notices: Notices,
}

/// How CSV writes a quote within quotes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    Doubled,
    Backslash,
    /// A quote is a character like any other.
    None,
}

/// How the files write dates.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Dates {
    DayFirst,
    MonthFirst,
    /// A pattern in the syntax of `strftime`.
    Pattern(String),
}

impl ReadOptions {
    /// Returns these options, set to read times without an offset in `session`, unless they name a
    /// zone. `machine` is the zone that Spark's JVM would have.
    pub fn in_zone(&self, session: NamedZone, machine: Zone) -> Self {
        let named = self.spark.as_ref().and_then(|spark| spark.zone.clone());
        Self { clocks: Clocks::new(named.unwrap_or(session), machine), ..self.clone() }
    }

    pub(super) fn named_encoding(&self) -> Result<Option<Encoding>> {
        match (&self.spark, self.encoding.as_deref()) {
            (Some(_), label) => Encoding::named_in_java(label.unwrap_or("UTF-8")).map(Some),
            (None, label) => label.map(Encoding::named).transpose(),
        }
    }
}

impl FromStr for Quoting {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match text {
            "doubled" => Self::Doubled,
            "backslash" => Self::Backslash,
            "none" => Self::None,
            _ => refuse!("--quotes takes doubled, backslash or none, not {text}"),
        })
    }
}

impl FromStr for Dates {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_pattern = || chrono::format::StrftimeItems::new(text).parse().is_ok();
        Ok(match text {
            "dmy" => Self::DayFirst,
            "mdy" => Self::MonthFirst,
            _ if text.contains('%') && is_pattern() => Self::Pattern(text.to_owned()),
            _ => refuse!("--dates takes dmy, mdy or a pattern such as %d/%m/%y, not {text}"),
        })
    }
}
