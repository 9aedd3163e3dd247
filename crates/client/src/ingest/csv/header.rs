//! Which row is a header, and which field is which column.

use std::path::Path;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef};
use csv::StringRecord;

use super::chunks::{Chunk, Chunks};
use super::columns::Column;
use super::values::Rules;
use super::{CsvOptions, Placed};
use crate::ingest::by_name;
use crate::{Error, Result};

pub struct Layout<'a> {
    options: &'a CsvOptions,
    declared: Option<&'a SchemaRef>,
    /// The table's columns.
    pub names: Vec<String>,
}

impl<'a> Layout<'a> {
    /// `declared` describes the files; `table` is the table that they are added to.
    pub fn new(
        first: &Path,
        options: &'a CsvOptions,
        declared: Option<&'a SchemaRef>,
        table: Option<&SchemaRef>,
    ) -> Result<Self> {
        let mut layout = Self { options, declared, names: Vec::new() };
        layout.names = match table.or(declared) {
            Some(schema) => names(schema),
            None => {
                let chunk = Chunks::open(first, options)?.next().transpose()?;
                let row = chunk.map(|chunk| chunk.first_row()).transpose()?.flatten();
                let (row, _) = row.ok_or_else(|| Error::unreadable(first, "it is empty"))?;
                layout.read_names(&row).0
            }
        };
        Ok(layout)
    }

    /// Takes the header off a file's chunks, and pairs each with the places of the table's columns.
    pub fn place(&self, chunks: Result<Chunks>) -> impl Iterator<Item = Result<Placed>> {
        let (chunks, failure) =
            chunks.map_or_else(|error| (None, Some(Err(error))), |chunks| (Some(chunks), None));
        let mut places = None;
        chunks.into_iter().flatten().chain(failure).filter_map(move |chunk| {
            let mut chunk = match chunk {
                Ok(chunk) => chunk,
                Err(error) => return Some(Err(error)),
            };
            if places.is_none() {
                places = self.take_header(&mut chunk).transpose();
            }
            Some(places.clone()?.map(|places| (chunk, places)))
        })
    }

    fn take_header(&self, chunk: &mut Chunk) -> Result<Option<Arc<[usize]>>> {
        let Some((row, next)) = chunk.first_row()? else { return Ok(None) };
        let (names, is_header) = self.read_names(&row);
        if is_header {
            chunk.skip_to(next);
        }
        // Spark matches the columns of several files by position.
        if self.options.spark_rules {
            return Ok(Some((0..self.names.len()).collect()));
        }
        let table = Schema::new(
            self.names
                .iter()
                .map(|name| Field::new(name, DataType::Null, true))
                .collect::<Fields>(),
        );
        let places = by_name(&names.iter().map(String::as_str).collect::<Vec<_>>(), &table);
        Ok(Some(places.map_err(|cause| Error::unreadable(&chunk.path, cause))?.into()))
    }

    /// The names of a file's fields, and whether its first row is a header.
    fn read_names(&self, row: &StringRecord) -> (Vec<String>, bool) {
        let name = |(at, text): (usize, &str)| match if self.options.spark_rules {
            text
        } else {
            text.trim()
        } {
            "" => format!("_c{at}"),
            text => text.to_owned(),
        };
        let written: Vec<_> = row.iter().enumerate().map(name).collect();
        match (self.declared, self.options.header) {
            (None, Some(false)) => ((0..row.len()).map(|at| name((at, ""))).collect(), false),
            (None, _) if self.options.spark_rules => (numbered(&written), true),
            (None, _) => (written, true),
            (Some(schema), Some(header)) => (names(schema), header),
            (Some(schema), None)
                if by_name(&written.iter().map(String::as_str).collect::<Vec<_>>(), schema)
                    .is_ok() =>
            {
                (written, true)
            }
            (Some(schema), None) => (names(schema), self.is_other_header(row, schema)),
        }
    }

    /// A header that the schema renames: no typed column accepts its field, and there is more
    /// evidence than one bad value, which is an error and not a reason to drop a row.
    fn is_other_header(&self, row: &StringRecord, schema: &Schema) -> bool {
        let rules = Rules::new(self.options, false);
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
                    && Column::new(field).is_ok_and(|mut column| !column.push(text, &rules))
            })
    }
}

/// Spark tells namesakes apart by their places.
fn numbered(names: &[String]) -> Vec<String> {
    let is_repeated = |name: &str| {
        names.iter().filter(|other| other.to_lowercase() == name.to_lowercase()).count() > 1
    };
    names
        .iter()
        .enumerate()
        .map(|(at, name)| if is_repeated(name) { format!("{name}{at}") } else { name.clone() })
        .collect()
}

fn names(schema: &Schema) -> Vec<String> {
    schema.fields().iter().map(|field| field.name().clone()).collect()
}
