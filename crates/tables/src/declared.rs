//! What an owner says of a table when it is made, beyond its rows.

use arrow::datatypes::Schema;
use davy_error::{Result, refuse};

use crate::Expose;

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
    pub(crate) fn has_layout(&self) -> bool {
        !(self.widths.is_empty() && self.distinct.is_empty() && self.unique.is_empty())
    }

    pub(crate) fn place(&self, name: &str, schema: &Schema) -> Result<usize> {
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
