//! The formats of plain files, and the names that stand for them.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use davy_error::{Error, Result, refuse};

use crate::packing::Packing;

/// The value in the name of a partition folder that stands for NULL.
pub const NULL_FOLDER: &str = "__HIVE_DEFAULT_PARTITION__";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Csv,
    Json,
    JsonLines,
    Xlsx,
    Parquet,
    Orc,
    Arrow,
    /// One column of strings, a line for each. Only Spark's readers and writers have it.
    Text,
}

impl Format {
    /// Parses the name of one of Spark's data sources.
    pub fn of_spark(name: &str) -> Result<Self> {
        Ok(match name.to_lowercase().as_str() {
            "csv" => Self::Csv,
            "json" => Self::Json,
            "orc" => Self::Orc,
            "parquet" => Self::Parquet,
            "text" => Self::Text,
            _ => {
                return Err(Error::unsupported(format_args!("the format '{name}'"))
                    .with_remedy("Use csv, json, orc, parquet or text"));
            }
        })
    }

    pub(crate) fn is_json(self) -> bool {
        matches!(self, Self::Json | Self::JsonLines)
    }
}

/// Returns a file's extension in lower case, ignoring one after it such as `.gz`.
pub fn extension(path: &Path) -> Option<String> {
    let inner = if Packing::by_name(path).is_some() { path.file_stem()?.as_ref() } else { path };
    Some(inner.extension()?.to_string_lossy().to_lowercase())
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
            "orc" => Self::Orc,
            "arrow" | "arrows" | "feather" | "ipc" => Self::Arrow,
            _ => refuse!("there is no format {name}"),
        })
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Csv => "CSV",
            Self::Json => "JSON",
            Self::JsonLines => "JSON Lines",
            Self::Xlsx => "xlsx",
            Self::Parquet => "Parquet",
            Self::Orc => "ORC",
            Self::Arrow => "Arrow",
            Self::Text => "text",
        })
    }
}
