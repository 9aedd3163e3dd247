//! Decides whether the first row is a header, and which field holds which column.

use std::collections::HashMap;
use std::sync::Arc;

use davy_error::{Result, refuse};
use davy_functions::{Member, Type};
use davy_syntax::same;
use davy_tables::schema::{self, MAX_COLUMNS};

use super::{HEAD_ROWS, HeadRow, title};
use crate::input::Source;
use crate::read::Reading;
use crate::read::spark_options::SparkOptions;
use crate::read::text::rules::SealRules;
use crate::read::text::{SAMPLE_ROWS, known_columns};
use crate::read::typed::match_names;

/// The table's columns, and how to find them in each file.
pub struct Layout<'a> {
    reading: &'a Reading,
    /// The columns of a file that has no header, or whose header is replaced.
    declared: Option<Vec<Member>>,
    /// The table's columns. Unless they are known, the first file that has a row names them.
    names: Option<Arc<[String]>>,
    /// That file's header, as it is written.
    header: Option<Arc<str>>,
    /// Whether the last file had semicolons, which often come with decimal commas.
    had_semicolons: Option<bool>,
}

/// Where the table's columns are in the rows of one file.
pub struct Positions {
    pub names: Arc<[String]>,
    /// The number of fields in a row.
    pub width: usize,
    /// For each column, the field that holds it. A column that its folder gives may have none.
    pub fields: Vec<Option<usize>>,
    /// The fields that have no name and, in the sampled rows, no value. They are left out.
    pub spare: Vec<usize>,
    /// A header that Spark passes over when it infers types, wherever it is repeated.
    pub header: Option<Arc<str>>,
}

/// Where a file's table starts.
pub struct Table {
    /// The index of its first row among the file's first rows.
    pub row: usize,
    pub is_header: bool,
    pub positions: Arc<Positions>,
}

impl<'a> Layout<'a> {
    pub fn new(reading: &'a Reading) -> Self {
        let known = known_columns(reading).map(|(columns, _)| columns);
        let positional = known.clone().filter(|_| reading.options.header == Some(false));
        let mut declared = reading.declared.clone().or(positional);
        declared
            .iter_mut()
            .for_each(|columns| columns.retain(|column| !reading.is_in_folders(&column.name)));
        Self {
            reading,
            declared,
            names: known.map(|columns| names(&columns).into()),
            header: None,
            had_semicolons: None,
        }
    }

    pub fn note_separator(&mut self, separator: &str) {
        let (has, options) = (separator == ";", &self.reading.options);
        if self.had_semicolons.replace(has) == Some(!has) && options.decimal_comma.is_none() {
            options.notices.add(
                "some of the files have semicolons and some do not, but all were read with the same \
                 decimal mark; if theirs differ, seal them apart".to_owned(),
            );
        }
    }

    /// Returns the positions of columns that are in the table's order.
    pub fn in_order(&self) -> Arc<Positions> {
        let names = self.names.clone().unwrap_or_default();
        let (width, fields) = (names.len(), (0..names.len()).map(Some).collect());
        Arc::new(Positions { names, width, fields, spare: vec![], header: self.header.clone() })
    }

    /// Takes a file's first row as Spark does, which matches the columns of files by position.
    pub fn as_spark(
        &mut self,
        row: &[String],
        record: &str,
        spark: &SparkOptions,
    ) -> Result<Arc<Positions>> {
        let options = &self.reading.options;
        let has_header = options.header == Some(true);
        let name = |(at, text): (usize, &String)| match has_header
            && !text.is_empty()
            && Some(text) != options.null.as_ref()
        {
            true => text.clone(),
            false => unnamed(at),
        };
        let written = numbered(&row.iter().enumerate().map(name).collect::<Vec<_>>());
        if self.names.is_none() {
            check_names(&written)?;
            self.header = (has_header && spark.multi_line != Some(true)).then(|| record.into());
        }
        let names = self.names.get_or_insert_with(|| written.clone().into());
        let agrees =
            names.len() == written.len() && names.iter().zip(&written).all(|(a, b)| same(a, b));
        if has_header && spark.checks_header && !agrees {
            refuse!(
                "its header has {}, but the schema has {}, and enforceSchema is false",
                written.join(", "),
                names.join(", ")
            );
        }
        Ok(self.in_order())
    }

    /// Finds the table in a file. `head` gives up to so many of its first rows. Returns `None` if
    /// the file is empty.
    pub fn find(
        &mut self,
        source: &Source,
        head: impl Fn(usize) -> Vec<HeadRow>,
    ) -> Result<Option<Table>> {
        let (rows, notices, path) =
            (head(HEAD_ROWS), &self.reading.options.notices, source.path().display());
        let Some(first) = rows.first() else {
            notices.add(format!("{path}: it is empty"));
            return Ok(None);
        };
        let mut find = || {
            check_first(first, rows.get(1))?;
            let row = title::first_row(&rows, self.reading)?;
            let (names, is_header) = self.read_names(&rows[row].fields);
            let is_unnamed = |at: &usize| {
                is_header
                    && names[*at] == unnamed(*at)
                    && !self.names.iter().any(|known| known.contains(&names[*at]))
            };
            let mut is_spare: Vec<_> = (0..names.len()).map(|at| is_unnamed(&at)).collect();
            for below in if is_spare.contains(&true) { head(SAMPLE_ROWS) } else { vec![] }
                .iter()
                .skip(row + 1)
            {
                is_spare
                    .iter_mut()
                    .zip(&below.fields)
                    .for_each(|(spare, text)| *spare &= text.trim().is_empty());
            }
            let spare = (0..names.len()).filter(|at| is_spare[*at]).collect();
            Ok(Table { row, is_header, positions: self.positions(&names, spare)? })
        };
        let table: Table = find().map_err(|cause: davy_error::Error| source.error(cause))?;
        if let Some(title) = first.fields.iter().find(|field| table.row > 0 && !field.is_empty()) {
            let (title, line) = (title.chars().take(40).collect::<String>(), rows[table.row].line);
            notices.add(format!(
                "{path}: took line {line} as the header, and left out {title:?} above it"
            ));
        }
        Ok(Some(table))
    }

    fn positions(&mut self, written: &[String], spare: Vec<usize>) -> Result<Arc<Positions>> {
        let named: Vec<_> =
            (0..written.len()).filter(|at| spare.binary_search(at).is_err()).collect();
        let given = || named.iter().map(|at| &written[*at]);
        if self.names.is_none() {
            check_names(&given().cloned().collect::<Vec<_>>())?;
        }
        let names = self.names.get_or_insert_with(|| given().cloned().collect()).clone();
        let wanted: Vec<_> = names.iter().map(String::as_str).collect();
        let found = match_names(
            &respelled(given(), &names),
            &wanted,
            &|name| self.reading.is_in_folders(name),
            false,
        )?;
        let fields = found.into_iter().map(|at| Some(named[at?])).collect();
        Ok(Arc::new(Positions { names, width: written.len(), fields, spare, header: None }))
    }

    /// Returns the names of a file's fields, and whether its first row is a header.
    fn read_names(&self, row: &[String]) -> (Vec<String>, bool) {
        let name = |(at, text): (usize, &String)| match text.trim() {
            "" => unnamed(at),
            text => text.replace("\r\n", " ").replace(['\r', '\n'], " "),
        };
        let written: Vec<_> = row.iter().enumerate().map(name).collect();
        let is_named_by = |columns: &[Member]| {
            let filled = written.iter().zip(row).filter(|(_, text)| !text.trim().is_empty());
            let filled =
                filled.map(|(name, _)| name).filter(|name| !self.reading.is_in_folders(name));
            let wanted: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
            match_names(&respelled(filled, &names(columns)), &wanted, &|_| false, false).is_ok()
        };
        match (&self.declared, self.reading.options.header) {
            (None, Some(false)) => ((0..row.len()).map(unnamed).collect(), false),
            (None, _) => (written, true),
            (Some(columns), None | Some(true)) if is_named_by(columns) => (written, true),
            (Some(columns), Some(header)) => (names(columns), header),
            (Some(columns), None) => (names(columns), self.is_other_header(row, columns)),
        }
    }

    /// Returns whether `row` is a header whose names differ from the schema's. No typed column may
    /// accept its field, and there must be two pieces of evidence: one bad value is an error, not a
    /// reason to drop a row.
    fn is_other_header(&self, row: &[String], columns: &[Member]) -> bool {
        let rules = SealRules::for_headers(self.reading);
        let pairs = || columns.iter().zip(row);
        let mut typed = pairs().filter(|(column, _)| column.ty != Type::String);
        let named =
            pairs().filter(|(column, text)| column.name.eq_ignore_ascii_case(text.trim())).count();
        let is_word = |text: &str| text.trim().starts_with(|c: char| !c.is_ascii_digit());
        row.len() == columns.len()
            && typed.clone().count() + named >= 2
            && typed.all(|(column, text)| is_word(text) && !rules.could_be(text, &column.ty))
    }
}

/// Refuses a first row that has too many fields, or has NUL bytes as a binary file would.
fn check_first(HeadRow { fields, .. }: &HeadRow, second: Option<&HeadRow>) -> Result<()> {
    if fields.len() > MAX_COLUMNS {
        refuse!("there are more columns than the limit of {MAX_COLUMNS}");
    }
    // NULs may pad a field, but in UTF-16 one also follows the line end.
    let is_wide =
        second.is_some_and(|row| row.fields[0].starts_with('\0')) && fields.concat().contains('\0');
    if is_wide || fields.iter().any(|field| field.trim_end_matches('\0').contains('\0')) {
        refuse!(
            "it is not CSV, JSON, xlsx, Parquet, ORC or Arrow; if it is text, give --encoding, such \
             as utf-16le"
        );
    }
    Ok(())
}

fn check_names(names: &[String]) -> Result<()> {
    let columns: Vec<_> = names.iter().map(|name| Member::new(name, Type::Void)).collect();
    schema::stored(&schema::from_members(&columns)).map(drop)
}

/// Returns the given names as the table spells them. `Body Mass` matches `body_mass`, unless it
/// matches several columns.
fn respelled<'a>(given: impl Iterator<Item = &'a String>, table: &'a [String]) -> Vec<&'a str> {
    let key = |name: &str| name.to_lowercase().replace(char::is_whitespace, "_");
    let mut known = HashMap::new();
    for name in table {
        known.entry(key(name)).and_modify(|only| *only = None).or_insert(Some(name));
    }
    given.map(|name| known.get(&key(name)).copied().flatten().unwrap_or(name).as_str()).collect()
}

/// Appends its position to each name that is repeated, as Spark does.
fn numbered(names: &[String]) -> Vec<String> {
    let mut counts = HashMap::<_, usize>::new();
    names.iter().for_each(|name| *counts.entry(name.to_lowercase()).or_default() += 1);
    let distinct = |(at, name): (usize, &String)| match counts[&name.to_lowercase()] {
        1 => name.clone(),
        _ => format!("{name}{at}"),
    };
    names.iter().enumerate().map(distinct).collect()
}

fn unnamed(at: usize) -> String {
    format!("_c{at}")
}

fn names(columns: &[Member]) -> Vec<String> {
    columns.iter().map(|column| column.name.clone()).collect()
}
