//! The options for reading files.

use std::str::FromStr;

use davy_control::Notices;
use davy_error::{Error, Result, refuse};
use davy_functions::NamedZone;
use encoding_rs::Encoding;

use super::values::Clocks;

/// How to read files. An option that is left out is detected from the contents, and a file that
/// leaves it in doubt is refused.
#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    pub format: Option<Format>,
    /// The columns' names and types, as DDL.
    pub schema: Option<String>,
    /// Whether the first row is a header. By default it is, unless a schema is given and the row is
    /// data.
    pub header: Option<bool>,
    /// Whether to infer types from values. Without this or a schema, every CSV column is a string.
    pub infer: bool,
    pub separator: Option<u8>,
    /// Whether a quote within quotes has a backslash before it, and is not doubled.
    pub backslashes: bool,
    /// The text that means NULL, besides the empty field.
    pub null: Option<String>,
    /// Whether to read values exactly as `spark.read` does, with no detection of local conventions.
    pub spark_rules: bool,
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
    /// The time zone for times without an offset. The session sets it with
    /// [`in_zone`](Self::in_zone).
    pub clocks: Clocks,
    /// Collects the choices that the readers made, for the user to check.
    pub notices: Notices,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Csv,
    Json,
    JsonLines,
    Xlsx,
    Parquet,
    Arrow,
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
    /// Returns these options, set to read times without an offset in `zone`.
    pub fn in_zone(&self, zone: NamedZone) -> Self {
        Self { clocks: Clocks::new(zone), ..self.clone() }
    }

    pub(super) fn named_encoding(&self) -> Result<Option<&'static Encoding>> {
        let Some(label) = &self.encoding else { return Ok(None) };
        let find = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
        match find(label).or_else(|| find(&label.replace('-', ""))) {
            None => refuse!("there is no encoding {label}; use a name such as windows-1251"),
            found => Ok(found),
        }
    }
}

/// Parses a format's name or a file's extension.
impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name.to_lowercase().as_str() {
            "csv" | "tsv" | "tab" | "psv" => Self::Csv,
            "json" => Self::Json,
            "jsonl" | "ndjson" => Self::JsonLines,
            "xlsx" | "xlsm" => Self::Xlsx,
            "parquet" | "pq" => Self::Parquet,
            "arrow" | "arrows" | "feather" | "ipc" => Self::Arrow,
            _ => refuse!("there is no format {name}"),
        })
    }
}

impl std::fmt::Display for Format {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Csv => "CSV",
            Self::Json => "JSON",
            Self::JsonLines => "JSON Lines",
            Self::Xlsx => "xlsx",
            Self::Parquet => "Parquet",
            Self::Arrow => "Arrow",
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
