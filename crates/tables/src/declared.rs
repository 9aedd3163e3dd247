//! The options that an owner gives when making a table: its oblivious layout and exposed columns.

use arrow::datatypes::Schema;
use davy_error::{Result, refuse};

use crate::exposed::Expose;

/// A table's declarations, with the columns named as the user typed them.
#[derive(Debug, Clone, Default)]
pub struct Declared {
    pub oblivious: bool,
    /// The maximum length in bytes of the strings in each named column.
    pub widths: Vec<(String, u32)>,
    /// The maximum number of distinct values in each named column.
    pub distinct: Vec<(String, u64)>,
    /// The sets of columns in which no two rows may be equal.
    pub unique: Vec<Vec<String>>,
    pub exposed: Vec<Expose>,
}

impl Declared {
    /// Parses declarations as users type them. Each of `widths` and `distinct` is like `COLUMN=N`,
    /// each of `unique` like `COLUMN,COLUMN`, and each of `exposed` like `COLUMN=order`.
    pub fn parse(
        oblivious: bool,
        widths: &[String],
        distinct: &[String],
        unique: &[String],
        exposed: &[String],
    ) -> Result<Self> {
        let key = |names: &String| names.split(',').map(|name| name.trim().to_owned()).collect();
        Ok(Self {
            oblivious,
            widths: widths.iter().map(|text| counted(text)).collect::<Result<_>>()?,
            distinct: distinct.iter().map(|text| counted(text)).collect::<Result<_>>()?,
            unique: unique.iter().map(key).collect(),
            exposed: exposed.iter().map(|text| text.parse()).collect::<Result<_>>()?,
        })
    }

    /// Returns whether anything is declared that applies only to an oblivious table.
    pub fn has_layout(&self) -> bool {
        !(self.widths.is_empty() && self.distinct.is_empty() && self.unique.is_empty())
    }

    /// Finds the column `name` in `schema`, whatever its case.
    pub fn column_index(&self, name: &str, schema: &Schema) -> Result<usize> {
        let names = || schema.fields().iter().map(|field| field.name().as_str());
        match names().position(|own| own.to_lowercase() == name.to_lowercase()) {
            Some(at) => Ok(at),
            None => refuse!(
                "there is no column {name}; there are {}",
                names().collect::<Vec<_>>().join(", ")
            ),
        }
    }
}

/// Parses `COLUMN=N`.
fn counted<N: From<u32>>(text: &str) -> Result<(String, N)> {
    let (name, count) = text.rsplit_once('=').unwrap_or_default();
    match count.trim().parse::<u32>() {
        Ok(count @ 1..0x8000_0000) if !name.is_empty() => {
            Ok((name.trim().to_owned(), count.into()))
        }
        _ => refuse!("'{text}' is not like COLUMN=N, with a positive whole number"),
    }
}
