//! Decides whether the first row is a header, and which field holds which column.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef};
use csv::StringRecord;
use davy_error::{Error, Result, refuse};

use super::chunks::{Chunk, Chunks};
use super::{MappedChunk, SAMPLE_ROWS};
use crate::read::source::Source;
use crate::read::values::{Column, Rules};
use crate::read::{ReadOptions, by_name};

/// The table's columns, and how to find them in each file.
pub struct Layout<'a> {
    options: &'a ReadOptions,
    /// The columns of a file that has no header, or whose header is replaced.
    declared: Option<&'a SchemaRef>,
    /// The table's columns.
    pub names: Vec<String>,
}

/// Where the table's columns are in the rows of one file.
pub struct FieldPositions {
    /// The number of fields in a row.
    pub width: usize,
    /// For each column, the field that holds it.
    pub fields: Vec<usize>,
    /// The fields that have no name and, in the sampled rows, no value. They are left out.
    spare: Vec<usize>,
}

impl<'a> Layout<'a> {
    /// Finds the columns' names. `declared` is the files' schema, if the user gave one, and `table`
    /// is the schema of the table that they are appended to.
    pub fn new(
        first: &Source,
        options: &'a ReadOptions,
        declared: Option<&'a SchemaRef>,
        table: Option<&'a SchemaRef>,
    ) -> Result<Self> {
        let positional = table.filter(|_| options.header == Some(false));
        let mut layout = Self { options, declared: declared.or(positional), names: Vec::new() };
        layout.names = match table.or(declared) {
            Some(schema) => names(schema),
            None => {
                let mut chunk = Chunks::open(first, options)?.next().transpose()?;
                let found = chunk.as_mut().map(|chunk| layout.fields(chunk)).transpose()?.flatten();
                found.ok_or_else(|| first.error("it is empty"))?.into_iter().flatten().collect()
            }
        };
        davy_tables::schema::stored(&untyped(&layout.names)).map_err(|cause| first.error(cause))?;
        Ok(layout)
    }

    /// Takes the header off a file's chunks, and pairs each with the positions of the table's
    /// columns.
    pub fn map_chunks(
        &self,
        chunks: Result<Chunks<'a>>,
    ) -> impl Iterator<Item = Result<MappedChunk>> {
        let (chunks, failure) =
            chunks.map_or_else(|error| (None, Some(Err(error))), |chunks| (Some(chunks), None));
        let mut positions = None;
        chunks.into_iter().flatten().chain(failure).filter_map(move |chunk| {
            let mut chunk = match chunk {
                Ok(chunk) => chunk,
                Err(error) => return Some(Err(error)),
            };
            if positions.is_none() {
                positions = self.take_header(&mut chunk).transpose();
            }
            Some(positions.clone()?.map(|positions| (chunk, positions)))
        })
    }

    fn take_header(&self, chunk: &mut Chunk) -> Result<Option<Arc<FieldPositions>>> {
        let Some(names) = self.fields(chunk)? else {
            self.options.notices.add(format!("{}: it is empty", chunk.path.display()));
            return Ok(None);
        };
        // Spark matches the columns of several files by position.
        if self.options.spark_rules {
            let width = self.names.len();
            return Ok(Some(Arc::new(FieldPositions {
                width,
                fields: (0..width).collect(),
                spare: vec![],
            })));
        }
        let (named, spare): (Vec<_>, Vec<_>) =
            (0..names.len()).partition(|at| names[*at].is_some());
        let given = respelled(names.iter().flatten(), &self.names);
        let found = by_name(&given, &untyped(&self.names))
            .map_err(|cause| Error::unreadable(&chunk.path, cause))?;
        let fields = found.into_iter().map(|at| named[at]).collect();
        Ok(Some(Arc::new(FieldPositions { width: names.len(), fields, spare })))
    }

    /// Takes any header off a file's first chunk, and returns each field's name, with `None` for a
    /// spare field. Returns `None` if the file is empty.
    fn fields(&self, chunk: &mut Chunk) -> Result<Option<Vec<Option<String>>>> {
        let Some((row, next)) = chunk.first_row()? else { return Ok(None) };
        let (names, is_header) = self.read_names(&row);
        if is_header {
            chunk.skip_to(next);
        }
        let is_unnamed =
            |(at, name): (usize, &String)| *name == unnamed(at) && !self.names.contains(name);
        let mut spare: Vec<_> = names.iter().enumerate().map(is_unnamed).collect();
        if self.options.spark_rules || !is_header {
            spare.fill(false);
        }
        if spare.contains(&true) {
            chunk.each_row(names.len(), SAMPLE_ROWS, |row| {
                spare
                    .iter_mut()
                    .zip(row)
                    .for_each(|(spare, text)| *spare &= text.trim().is_empty());
                Ok(())
            })?;
        }
        Ok(Some(
            names.into_iter().zip(spare).map(|(name, spare)| (!spare).then_some(name)).collect(),
        ))
    }

    /// Returns the names of a file's fields, and whether its first row is a header.
    fn read_names(&self, row: &StringRecord) -> (Vec<String>, bool) {
        let name = |(at, text): (usize, &str)| match text {
            "" => unnamed(at),
            _ if self.options.spark_rules => text.to_owned(),
            _ if text.trim().is_empty() => unnamed(at),
            _ => text.trim().replace("\r\n", " ").replace(['\r', '\n'], " "),
        };
        let written: Vec<_> = row.iter().enumerate().map(name).collect();
        let is_named_by = |schema: &Schema| {
            let filled = written.iter().zip(row).filter(|(_, text)| !text.trim().is_empty());
            by_name(&respelled(filled.map(|(name, _)| name), &names(schema)), schema).is_ok()
        };
        match (self.declared, self.options.header) {
            (None, Some(false)) => ((0..row.len()).map(unnamed).collect(), false),
            (None, _) if self.options.spark_rules => (numbered(&written), true),
            (None, _) => (written, true),
            (Some(schema), None | Some(true))
                if !self.options.spark_rules && is_named_by(schema) =>
            {
                (written, true)
            }
            (Some(schema), Some(header)) => (names(schema), header),
            (Some(schema), None) => (names(schema), self.is_other_header(row, schema)),
        }
    }

    /// Returns whether `row` is a header whose names differ from the schema's. No typed column may
    /// accept its field, and there must be two pieces of evidence: one bad value is an error, not a
    /// reason to drop a row.
    fn is_other_header(&self, row: &StringRecord, schema: &Schema) -> bool {
        let rules = Rules::new(self.options, false);
        let conventions = [false, true].map(|european| rules.assuming(european));
        let columns = || schema.fields().iter().zip(row);
        let mut typed = columns().filter(|(field, _)| !field.data_type().is_string());
        let named = columns()
            .filter(|(field, text)| field.name().eq_ignore_ascii_case(text.trim()))
            .count();
        let evidence = typed.clone().count() + named;
        let is_word = |text: &str| text.trim().starts_with(|c: char| !c.is_ascii_digit());
        row.len() == schema.fields().len()
            && evidence >= 2
            && typed.all(|(field, text)| {
                is_word(text)
                    && Column::new(field).is_ok_and(|mut column| {
                        !conventions.iter().any(|rules| column.push(text, rules))
                    })
            })
    }
}

impl FieldPositions {
    /// Refuses a row that has a value in a spare field.
    pub fn check_spare(&self, row: &StringRecord) -> Result<()> {
        match self.spare.iter().find(|at| !row[**at].trim().is_empty()) {
            Some(at) => refuse!("field {} has a value, but no name; name it in the header", at + 1),
            None => Ok(()),
        }
    }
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

fn names(schema: &Schema) -> Vec<String> {
    schema.fields().iter().map(|field| field.name().clone()).collect()
}

fn untyped(names: &[String]) -> Schema {
    Schema::new(names.iter().map(|name| Field::new(name, DataType::Null, true)).collect::<Fields>())
}
