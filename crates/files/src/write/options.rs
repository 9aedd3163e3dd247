//! The options for writing rows: those of a command, or those of `df.write`.

use davy_error::{Error, Result, refuse, unsupported};
use davy_functions::{Member, NamedZone, Type};
use parquet::basic::Compression;

use super::csv::Dialect;
use crate::encoding::Encoding;
use crate::format::Format;
use crate::option_map::{OptionMap, TimePatterns};
use crate::packing::Packing;

pub struct WriteOptions {
    pub(super) form: Form,
    /// The compression around a text format. A command takes it from its file's name.
    pub(super) packing: Option<Packing>,
    pub(super) encoding: Encoding,
    pub(super) line_end: String,
    /// With these, values are spelled as Spark's writers spell them.
    pub(super) spark: Option<SparkSpelling>,
}

pub enum Form {
    /// A table drawn for a terminal.
    Table,
    Csv(Dialect),
    Json {
        in_lines: bool,
        keeps_nulls: bool,
    },
    /// One column of strings, a line for each.
    Text,
    Parquet(Compression),
    Xlsx,
}

pub struct SparkSpelling {
    pub patterns: TimePatterns,
    pub zone: Option<NamedZone>,
}

impl WriteOptions {
    /// Makes the options for a command's `--format`. Formulas are escaped only in CSV and TSV.
    pub fn of_command(format: &str, escapes_formulas: bool) -> Result<Self> {
        Ok(Self::new(match format {
            "table" => Form::Table,
            "csv" => Form::Csv(Dialect::of_command(",", escapes_formulas)),
            "tsv" => Form::Csv(Dialect::of_command("\t", escapes_formulas)),
            "json" | "jsonl" => Form::Json { in_lines: format == "jsonl", keeps_nulls: true },
            "parquet" => Form::Parquet(Compression::SNAPPY),
            "xlsx" => Form::Xlsx,
            _ => refuse!("there is no format {format}"),
        }))
    }

    /// Makes the options of one of Spark's writers. Refuses any that it would not honour, and
    /// columns that the format cannot hold.
    pub fn of_spark(source: &str, mut given: OptionMap, columns: &[Member]) -> Result<Self> {
        let (format, zone) = (Format::of_spark(source)?, given.zone()?);
        let mut options = Self::new(match format {
            Format::Csv => match columns.iter().find(|column| column.ty.is_nested()) {
                Some(Member { name, ty }) => {
                    return Err(Error::unsupported(format_args!("{ty} in CSV"))
                        .with_remedy(format_args!("Cast the column {name} to a string")));
                }
                None => Form::Csv(Dialect::of_spark(&mut given)?),
            },
            Format::Json => Form::Json {
                in_lines: true,
                keeps_nulls: given.flag("ignoreNullFields")? == Some(false),
            },
            Format::Text if matches!(columns, [only] if only.ty == Type::String) => Form::Text,
            Format::Text => refuse!("a text file holds one column of strings; select one"),
            Format::Parquet => Form::Parquet(
                given.choice("compression", &parquet_codecs())?.unwrap_or(Compression::SNAPPY),
            ),
            _ => unsupported!("writing {format}; write Parquet"),
        });
        let mut patterns = TimePatterns::default();
        if format != Format::Parquet {
            options.packing = given.choice("compression", Packing::SPARK_NAMES)?.flatten();
            options.line_end = given.line_end()?.unwrap_or(options.line_end);
            let encoding = given.take_either("encoding", "charset");
            options.encoding = Encoding::named_in_java(encoding.as_deref().unwrap_or("UTF-8"))?;
            patterns = given.time_patterns(false)?;
        }
        given.finish(source)?;
        Ok(Self { spark: Some(SparkSpelling { patterns, zone }), ..options })
    }

    /// Returns how the name of one of Spark's files ends.
    pub(super) fn suffix(&self) -> String {
        let format = match self.form {
            Form::Csv(_) => "csv",
            Form::Json { .. } => "json",
            Form::Parquet(_) => "parquet",
            Form::Xlsx => "xlsx",
            Form::Table | Form::Text => "txt",
        };
        self.packing
            .map_or(format!(".{format}"), |packing| format!(".{format}.{}", packing.extension()))
    }

    fn new(form: Form) -> Self {
        Self { form, packing: None, encoding: Encoding::UTF_8, line_end: "\n".into(), spark: None }
    }
}

fn parquet_codecs() -> [(&'static str, Compression); 8] {
    [
        ("snappy", Compression::SNAPPY),
        ("gzip", Compression::GZIP(Default::default())),
        ("zstd", Compression::ZSTD(Default::default())),
        ("lz4", Compression::LZ4_RAW),
        ("lz4_raw", Compression::LZ4_RAW),
        ("brotli", Compression::BROTLI(Default::default())),
        ("none", Compression::UNCOMPRESSED),
        ("uncompressed", Compression::UNCOMPRESSED),
    ]
}
