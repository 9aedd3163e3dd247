//! The options of `spark.read`, with Spark's names and defaults.

use std::sync::Arc;

use davy_error::{Result, refuse};
use davy_functions::NamedZone;

use super::options::ReadOptions;
use crate::format::Format;
use crate::input::Listing;
use crate::option_map::{OptionMap, TimePatterns};

/// Options of JSON's syntax, with the only values that are honoured.
const JSON_SYNTAX: [(&str, &str); 7] = [
    ("allowBackslashEscapingAnyCharacter", "false"),
    ("allowComments", "false"),
    ("allowNonNumericNumbers", "true"),
    ("allowNumericLeadingZeros", "false"),
    ("allowSingleQuotes", "true"),
    ("allowUnquotedControlChars", "false"),
    ("allowUnquotedFieldNames", "false"),
];

/// What Spark's readers take beyond the options of `davy seal`. Each format uses some of it.
#[derive(Default)]
pub struct SparkOptions {
    pub(super) listing: Listing,
    pub(super) zone: Option<NamedZone>,

    pub(super) mode: Option<Mode>,
    pub(super) corrupt_column: Option<String>,
    pub(super) multi_line: Option<bool>,
    pub(super) line_end: Option<String>,
    pub(super) patterns: TimePatterns,
    pub(super) infers: bool,

    pub(super) quote: Option<u8>,
    pub(super) escape: Option<u8>,
    pub(super) comment: Option<u8>,
    pub(super) trims_start: bool,
    pub(super) trims_end: bool,
    pub(super) checks_header: bool,
    pub(super) empty: String,
    /// The texts of NaN, of infinity and of its negative.
    pub(super) not_finite: [String; 3],
    pub(super) prefers_date: bool,

    pub(super) primitives_as_string: bool,
    pub(super) prefers_decimal: bool,
    pub(super) drops_null_fields: bool,
    pub(super) infers_timestamps: bool,

    pub(super) whole_text: bool,

    pub(super) merges_schemas: Option<bool>,
    /// The calendar of dates and times, and that of INT96, in files that Spark has not marked.
    pub(super) calendars: [Option<Rebase>; 2],
}

/// What becomes of a malformed row.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mode {
    Permissive,
    DropMalformed,
    FailFast,
}

/// How to take a date from before the Gregorian calendar.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rebase {
    Corrected,
    Legacy,
    Exception,
}

impl ReadOptions {
    /// Makes the options of one of Spark's readers. Refuses any that it would not honour.
    pub fn of_spark(source: &str, schema: Option<String>, mut given: OptionMap) -> Result<Self> {
        let format = Format::of_spark(source)?;
        let mut options = Self { format: Some(format), schema, ..Self::default() };
        let mut spark = SparkOptions { zone: given.zone()?, ..SparkOptions::default() };
        spark.listing = Listing {
            is_recursive: given.flag("recursiveFileLookup")?.unwrap_or(false),
            filter: given.take("pathGlobFilter"),
            base: given.take("basePath"),
        };
        given.only("ignoreCorruptFiles", "false")?;
        given.only("ignoreMissingFiles", "false")?;
        if matches!(format, Format::Csv | Format::Json | Format::Text) {
            options.encoding = given.take_either("encoding", "charset");
            spark.line_end = given.line_end()?;
        }
        match format {
            Format::Csv => {
                options.header = Some(given.flag("header")?.unwrap_or(false));
                options.separator = Some(given.separator()?);
                options.null = Some(given.take("nullValue").unwrap_or_default());
                spark.take_for_records(&mut given)?;
                spark.take_for_csv(&mut given)?;
            }
            Format::Json => {
                spark.take_for_records(&mut given)?;
                spark.take_for_json(&mut given)?;
            }
            Format::Text => spark.whole_text = given.flag("wholetext")?.unwrap_or(false),
            _ => spark.take_for_typed(&mut given)?,
        }
        given.finish(source)?;
        Ok(Self { spark: Some(Arc::new(spark)), ..options })
    }
}

impl SparkOptions {
    fn take_for_records(&mut self, given: &mut OptionMap) -> Result<()> {
        let modes = [
            ("PERMISSIVE", Mode::Permissive),
            ("DROPMALFORMED", Mode::DropMalformed),
            ("FAILFAST", Mode::FailFast),
        ];
        self.mode = given.choice("mode", &modes)?;
        self.corrupt_column = given.take("columnNameOfCorruptRecord");
        self.multi_line = given.flag("multiLine")?;
        self.patterns = given.time_patterns(true)?;
        // A sample is only a way to save time, and inference here costs next to none.
        given.take("samplingRatio");
        Ok(())
    }

    fn take_for_csv(&mut self, given: &mut OptionMap) -> Result<()> {
        self.infers = given.flag("inferSchema")?.unwrap_or(false);
        self.prefers_date = given.flag("preferDate")?.unwrap_or(true);
        self.checks_header = !given.flag("enforceSchema")?.unwrap_or(true);
        self.quote = given.character("quote", Some(b'"'))?;
        self.escape = given.character("escape", Some(b'\\'))?;
        self.comment = given.character("comment", None)?;
        self.trims_start = given.flag("ignoreLeadingWhiteSpace")?.unwrap_or(false);
        self.trims_end = given.flag("ignoreTrailingWhiteSpace")?.unwrap_or(false);
        self.empty = given.take("emptyValue").unwrap_or_default();
        self.not_finite = [("nanValue", "NaN"), ("positiveInf", "Inf"), ("negativeInf", "-Inf")]
            .map(|(name, default)| given.take(name).unwrap_or_else(|| default.into()));
        if given.character("charToEscapeQuoteEscaping", self.escape)? != self.escape {
            refuse!(
                "the option charToEscapeQuoteEscaping is not supported, unless it is the escape"
            );
        }
        // These raise the limits of Spark's parser. Davy has its own.
        given.take("maxColumns");
        given.take("maxCharsPerColumn");
        given.only("unescapedQuoteHandling", "STOP_AT_DELIMITER")
    }

    fn take_for_json(&mut self, given: &mut OptionMap) -> Result<()> {
        self.infers = true;
        self.primitives_as_string = given.flag("primitivesAsString")?.unwrap_or(false);
        self.prefers_decimal = given.flag("prefersDecimal")?.unwrap_or(false);
        self.drops_null_fields = given.flag("dropFieldIfAllNull")?.unwrap_or(false);
        self.infers_timestamps = given.flag("inferTimestamp")?.unwrap_or(false);
        JSON_SYNTAX.iter().try_for_each(|(name, value)| given.only(name, value))
    }

    fn take_for_typed(&mut self, given: &mut OptionMap) -> Result<()> {
        self.merges_schemas = given.flag("mergeSchema")?;
        let modes = [
            ("CORRECTED", Rebase::Corrected),
            ("LEGACY", Rebase::Legacy),
            ("EXCEPTION", Rebase::Exception),
        ];
        self.calendars =
            [given.choice("datetimeRebaseMode", &modes)?, given.choice("int96RebaseMode", &modes)?];
        Ok(())
    }
}
