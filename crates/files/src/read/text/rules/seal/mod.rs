//! Reads values as people write them, and infers types that lose nothing.

mod dates;
mod kinds;
mod numbers;
mod survey;
mod values;

use std::borrow::Cow;

use davy_error::Result;
use davy_functions::Type;
use davy_functions::scalar::Value;

use self::kinds::Need;
pub use self::kinds::ValueKind;
use self::survey::{Evidence, Survey};
use self::values::Conventions;
use super::{Location, Misfit, Rules, Surveyed};
use crate::format::Format;
use crate::read::Reading;
use crate::read::text::block::{Field, Kind};

#[derive(Clone)]
pub struct SealRules {
    /// The conventions as the user gave them, and then with each way to fill in the rest: `1.5` and
    /// the month first, or `1,5` and the day first.
    open: Conventions,
    assumed: [Conventions; 2],
    /// The index of the conventions that were chosen for a column, if it needs any.
    chosen: Option<usize>,
    types: Types,
    /// What the column's values need, if only some of the rows have been seen.
    guess: Option<Need>,
}

/// Where the columns' types come from.
#[derive(Clone, Copy, PartialEq)]
enum Types {
    Inferred,
    /// From the table that is appended to. A value must come back as it was written.
    Table,
    /// From `--schema`, by which the user says that `007` is a number.
    Declared,
}

impl Rules for SealRules {
    type Evidence = Evidence;

    const INFERS_FROM_MALFORMED_ROWS: bool = false;

    fn key(name: &str) -> Cow<'_, str> {
        name.trim().to_lowercase().into()
    }

    #[inline]
    fn text<'a>(&'a self, field: Field<'a>) -> Option<&'a str> {
        (!self.open.is_null(field)).then_some(field.text)
    }

    fn is_void(&self, field: Field) -> bool {
        field.kind == Kind::Null
    }

    fn declare(ty: &Type) -> Evidence {
        Evidence::of_type(ty)
    }

    fn observe(&self, evidence: &mut Evidence, field: Field, location: Location) {
        evidence.observe(self, field, location);
    }

    fn merge(&self, evidence: &mut Evidence, later: Evidence) {
        evidence.merge(later);
    }

    fn choose(
        &self,
        columns: &[Surveyed<Evidence>],
        separator: u8,
        is_partial: bool,
    ) -> Result<Vec<(Type, Self)>> {
        let survey = Survey { columns, separator, infers: self.types == Types::Inferred };
        let choice = |column| {
            let (need, chosen) = survey.choose(column)?;
            Ok((need.ty(), Self { chosen, guess: is_partial.then_some(need), ..self.clone() }))
        };
        columns.iter().map(choice).collect()
    }

    fn notices(&self, columns: &[Surveyed<Evidence>], separator: u8) -> Vec<String> {
        Survey { columns, separator, infers: self.types == Types::Inferred }.notices()
    }

    fn takes_plain(&self, ty: &Type) -> bool {
        !(ty.is_datetime() && self.open.has_pattern())
    }

    fn decimal_mark(&self) -> Option<u8> {
        self.conventions().decimal_mark()
    }

    fn read(&self, field: Field, ty: &Type) -> Result<Value<'static>, Misfit> {
        let conventions = self.conventions();
        if let (Some(need), Types::Inferred) = (self.guess, self.types)
            && need.join(conventions.need(field)).ty() != *ty
        {
            return Err(Misfit::Unforeseen);
        }
        match conventions.read(field, ty) {
            Some(value) if self.types == Types::Table && conventions.spoils(field, ty, &value) => {
                Err(Misfit::Spoiled)
            }
            Some(value) => Ok(value),
            None if conventions.is_missing(field) => Ok(Value::Null),
            None if self.guess.is_some()
                && self.assumed.iter().any(|other| other.read(field, ty).is_some()) =>
            {
                Err(Misfit::Unforeseen)
            }
            None => Err(Misfit::Invalid),
        }
    }
}

impl SealRules {
    pub fn new(reading: &Reading) -> Self {
        let types = match reading.known {
            Some(_) if reading.has_declared_types() => Types::Declared,
            Some(_) => Types::Table,
            None => Types::Inferred,
        };
        Self::with_types(reading, types)
    }

    /// Makes the rules for telling a header from data, by which `007` is a number.
    pub fn for_headers(reading: &Reading) -> Self {
        Self::with_types(reading, Types::Declared)
    }

    /// Reads the value in the name of a folder, which has a decimal point and an ISO date.
    pub fn read_folder(reading: &Reading, text: &str, ty: &Type) -> Option<Value<'static>> {
        let types = if reading.has_declared_types() { Types::Declared } else { Types::Table };
        let mut rules = Self::with_types(reading, types);
        rules.open = rules.open.with_point();
        rules.read(Field { kind: Kind::Bare, text }, ty).ok()
    }

    /// Returns the kind of a field under either of the conventions.
    pub fn likely_kind(&self, text: &str) -> ValueKind {
        let kinds =
            self.assumed.iter().map(|each| each.need(Field { kind: Kind::Bare, text }).kind);
        kinds.min().unwrap_or(ValueKind::Text)
    }

    /// Returns whether a field is a value of a type, or missing, under either of the conventions.
    pub fn could_be(&self, text: &str, ty: &Type) -> bool {
        let field = Field { kind: Kind::Bare, text };
        self.open.is_missing(field)
            || self.assumed.iter().any(|each| each.read(field, ty).is_some())
    }

    fn with_types(reading: &Reading, types: Types) -> Self {
        let open = Conventions::new(
            &reading.options,
            types == Types::Inferred,
            reading.format == Format::Xlsx,
        );
        let assumed = [false, true].map(|european| open.assuming(european));
        Self { open, assumed, chosen: None, types, guess: None }
    }

    fn conventions(&self) -> &Conventions {
        self.chosen.map_or(&self.open, |at| &self.assumed[at])
    }
}
