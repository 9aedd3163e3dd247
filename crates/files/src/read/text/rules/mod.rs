//! The rules by which text gets a type and a value. `davy seal` has its own, and `spark.read` has
//! Spark's. All else about reading a text format is the same for both.

pub mod plain;
mod seal;
mod spark;

use std::borrow::Cow;

use davy_error::Result;
use davy_functions::Type;
use davy_functions::scalar::Value;

pub use self::seal::{SealRules, ValueKind};
pub use self::spark::{SparkRules, big_decimal, java_double};
use super::block::Field;

/// Returns the file and the line of the row that is being looked at.
pub type Location<'a> = &'a dyn Fn() -> String;

/// Why a field is not a value of its column.
#[derive(Clone, Copy, PartialEq)]
pub enum Misfit {
    Invalid,
    /// It would change, as `007` would in a column of numbers.
    Spoiled,
    /// It is an empty string. Spark calls that malformed, but NULL loses nothing.
    Empty,
    /// It may fit once the column's type, or its conventions, are chosen from all the rows.
    Unforeseen,
}

/// A column of single values, and what they have shown.
pub struct Surveyed<'a, E> {
    /// The dotted path from the row, for messages.
    pub path: &'a str,
    pub evidence: &'a E,
}

pub trait Rules: Clone + Send + Sync + 'static {
    /// What the values of one column have shown so far.
    type Evidence: Clone + Default + Send + 'static;

    /// Whether a row with too few or too many fields is evidence too.
    const INFERS_FROM_MALFORMED_ROWS: bool;

    /// Returns the form of a JSON key by which it is matched to a column.
    fn key(name: &str) -> Cow<'_, str>;

    /// Returns a field's text, or `None` if it is NULL in a column of any type.
    fn text<'a>(&'a self, field: Field<'a>) -> Option<&'a str>;

    /// Returns whether a field says nothing of its column's shape.
    fn is_void(&self, field: Field) -> bool;

    /// Starts the evidence of a column whose type is known.
    fn declare(_ty: &Type) -> Self::Evidence {
        Self::Evidence::default()
    }

    fn observe(&self, evidence: &mut Self::Evidence, field: Field, location: Location);

    /// Adds what later rows have shown.
    fn merge(&self, evidence: &mut Self::Evidence, later: Self::Evidence);

    /// Returns each column's type, which is `Void` if it has had no value, and its own rules.
    /// `separator` is that of CSV. If the evidence `is_partial`, those rules notice a value that
    /// would have changed the choice.
    fn choose(
        &self,
        columns: &[Surveyed<Self::Evidence>],
        separator: u8,
        is_partial: bool,
    ) -> Result<Vec<(Type, Self)>>;

    /// Returns what the user should check of those choices.
    fn notices(&self, _columns: &[Surveyed<Self::Evidence>], _separator: u8) -> Vec<String> {
        Vec::new()
    }

    /// Returns whether a value of this type in its [`plain`] form needs no call of `read`.
    fn takes_plain(&self, ty: &Type) -> bool;

    /// Returns the decimal mark of a plain number in CSV, if it is known.
    fn decimal_mark(&self) -> Option<u8>;

    /// Reads a field that is not NULL by [`text`](Self::text), in a column that is not of strings.
    fn read(&self, field: Field, ty: &Type) -> Result<Value<'static>, Misfit>;
}

fn boolean(text: &str) -> Option<bool> {
    let found = [("true", true), ("false", false)]
        .into_iter()
        .find(|(word, _)| text.eq_ignore_ascii_case(word));
    found.map(|(_, value)| value)
}
