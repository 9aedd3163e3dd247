//! What an owner says of a table when it is made, beyond its rows.

use arrow::datatypes::Schema;
use davy_error::{Result, refuse};

use crate::exposed::Expose;

#[derive(Debug, Clone, Default)]
pub struct Declared {
    pub oblivious: bool,
    /// The most bytes in a column's strings.
    pub widths: Vec<(String, u32)>,
    /// The most different values in a column.
    pub distinct: Vec<(String, u64)>,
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

    pub fn has_layout(&self) -> bool {
        !(self.widths.is_empty() && self.distinct.is_empty() && self.unique.is_empty())
    }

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
