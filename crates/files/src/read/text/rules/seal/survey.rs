//! Chooses each column's type from its values, and refuses to guess where they are ambiguous.
//!
//! Values are tried under two conventions: a decimal point with the month first, and a decimal
//! comma with the day first. A column holds either numbers or dates, so only one half of a
//! convention matters to it.

use davy_error::{Result, refuse};
use davy_functions::Type;

use super::kinds::{Need, ValueKind};
use super::values::Conventions;
use super::{SealRules, Types};
use crate::read::text::block::Field;
use crate::read::text::rules::{Location, Surveyed};

/// An inferred column's values are no longer examined once this many can only be text.
const ENOUGH_TEXT: usize = 20;

/// What one column's values have shown so far.
#[derive(Clone, Default)]
pub struct Evidence {
    /// What the column needs under each convention.
    needs: [Need; 2],
    /// The index of the convention, once a value has parsed under only that one.
    convention: Option<usize>,
    /// That value, and a later one that parses under only the other.
    shown_by: Option<Example>,
    contrary: Option<Example>,
    /// Whether the column is of numbers, if its type is known. Values of another sort are then bad
    /// ones, and no evidence.
    is_of_numbers: Option<bool>,
    /// A value that parses under each convention, but not without assuming one.
    ambiguous: Option<Example>,
    has_comma: bool,
    /// The value that made the column text.
    first_text: Option<Example>,
    /// How many values parsed as something other than text.
    typed: usize,
    /// How many values can only be text.
    text: usize,
}

#[derive(Clone)]
struct Example {
    value: String,
    location: String,
    kind: ValueKind,
}

/// All the columns of the files, since one column may show the convention of another.
pub struct Survey<'a> {
    pub columns: &'a [Surveyed<'a, Evidence>],
    /// The separator of the fields, which hints at the decimal mark.
    pub separator: u8,
    pub infers: bool,
}

impl Evidence {
    pub fn of_type(ty: &Type) -> Self {
        Self { is_of_numbers: Some(ty.is_numeric()), ..Self::default() }
    }

    pub fn observe(&mut self, rules: &SealRules, field: Field, location: Location) {
        if self.text >= ENOUGH_TEXT && rules.types == Types::Inferred {
            return;
        }
        let is_of_numbers = self.is_of_numbers;
        let need = |conventions: &Conventions| match conventions.need(field) {
            need if need.kind == ValueKind::Empty
                || is_of_numbers != Some(!need.kind.is_number()) =>
            {
                need
            }
            _ => ValueKind::Text.into(),
        };
        let agreed = need(self.convention.map_or(&rules.open, |at| &rules.assumed[at]));
        let is_open = agreed.kind == ValueKind::Text && self.convention.is_none();
        let needs = if is_open { rules.assumed.each_ref().map(need) } else { [agreed; 2] };
        let example = || {
            let value = field.text.chars().take(40).collect();
            Some(Example { value, location: location(), kind: needs[0].kind })
        };
        let is_first_comma = !self.has_comma && field.text.as_bytes().contains(&b',');
        match needs.map(|need| need.kind != ValueKind::Text) {
            [false, false] => {
                let fits_other = |at: usize| need(&rules.assumed[1 - at]).kind != ValueKind::Text;
                if is_of_numbers.is_some()
                    && self.contrary.is_none()
                    && self.convention.is_some_and(fits_other)
                {
                    self.contrary = example();
                }
                self.text += 1;
            }
            [true, true] if is_open && (self.ambiguous.is_none() || is_first_comma) => {
                self.ambiguous = example()
            }
            [true, true] => {}
            [_, european] => (self.convention, self.shown_by) = (Some(european.into()), example()),
        }
        self.typed += usize::from(
            needs.iter().any(|need| !matches!(need.kind, ValueKind::Empty | ValueKind::Text)),
        );
        self.has_comma |= is_first_comma;
        let joined = [0, 1].map(|at| self.needs[at].join(needs[at]));
        if std::mem::replace(&mut self.needs, joined) != joined
            && self.first_text.is_none()
            && self.is_text()
        {
            self.first_text = example();
        }
    }

    pub fn merge(&mut self, later: Self) {
        if later.ambiguous.is_some()
            && (self.ambiguous.is_none() || later.has_comma && !self.has_comma)
        {
            self.ambiguous = later.ambiguous;
        }
        self.needs = [0, 1].map(|at| self.needs[at].join(later.needs[at]));
        let disagrees =
            self.convention.zip(later.convention).is_some_and(|(ours, theirs)| ours != theirs);
        self.contrary = self
            .contrary
            .take()
            .or(later.shown_by.clone().filter(|_| disagrees))
            .or(later.contrary);
        self.convention = self.convention.or(later.convention);
        self.shown_by = self.shown_by.take().or(later.shown_by);
        self.has_comma |= later.has_comma;
        self.first_text = self.first_text.take().or(later.first_text);
        (self.typed, self.text) = (self.typed + later.typed, self.text + later.text);
    }

    fn is_text(&self) -> bool {
        self.needs.iter().all(|need| need.is_text())
    }
}

impl Survey<'_> {
    /// Returns what a column needs, and the index of its convention. Fails only if its values can be
    /// read in two ways.
    pub fn choose(
        &self,
        Surveyed { path, evidence }: &Surveyed<Evidence>,
    ) -> Result<(Need, Option<usize>)> {
        if let (Some(first), Some(Example { value, location, .. }), Some(is_of_numbers)) =
            (&evidence.shown_by, &evidence.contrary, evidence.is_of_numbers)
        {
            let options = if is_of_numbers {
                "--decimal point or --decimal comma"
            } else {
                "--dates dmy or --dates mdy"
            };
            refuse!(
                "{location}: {value:?} in the column {path} is not written as {:?} is; give {options}",
                first.value
            );
        }
        let matters = !self.infers || !evidence.is_text();
        let convention = match (self.shown(evidence), &evidence.ambiguous) {
            (None, Some(ambiguous)) if matters => Some(self.settle(path, ambiguous)?),
            (shown, _) => shown,
        };
        Ok((evidence.needs[convention.unwrap_or(0)], convention))
    }

    /// Returns a notice for each column that a few values have made text, and for each that was
    /// read with decimal commas from a comma-separated file.
    pub fn notices(&self) -> Vec<String> {
        let notice = |Surveyed { path, evidence }: &Surveyed<Evidence>| match &evidence.first_text {
            Some(Example { value, location, .. })
                if self.infers && evidence.typed > evidence.text.max(1) =>
            {
                Some(format!("{location}: {value:?} makes the column {path} a string"))
            }
            _ if self.separator == b','
                && self.shown(evidence) == Some(1)
                && evidence.is_of_numbers.unwrap_or(evidence.needs[1].kind.is_number()) =>
            {
                Some(format!(
                    "the column {path} was read with decimal commas; if that is wrong, give --decimal point"
                ))
            }
            _ => None,
        };
        self.columns.iter().filter_map(notice).collect()
    }

    /// Returns the convention that a column's own values show, if any. Points alone, as in
    /// `10.100.200.1`, are no evidence of thousands separators, unless semicolons separate the
    /// fields.
    fn shown(&self, column: &Evidence) -> Option<usize> {
        let only_points =
            column.needs[1].kind.is_number() && !column.has_comma && self.separator != b';';
        column.convention.map(|at| if only_points { 0 } else { at })
    }

    /// Chooses the convention for an ambiguous column from the other columns of numbers, or of
    /// dates. Fails if they do not decide it.
    fn settle(&self, name: &str, Example { value, location, kind }: &Example) -> Result<usize> {
        let is_number = kind.is_number();
        let is_alike = |kind: ValueKind| kind != ValueKind::Text && kind.is_number() == is_number;
        let shows = |at: usize| {
            let mut others = self.columns.iter().map(|column| column.evidence);
            others.any(|other| self.shown(other) == Some(at) && is_alike(other.needs[at].kind))
        };
        let is_usual = is_number && !value.contains(',') && self.separator != b';';
        match [shows(0), shows(1)] {
            [true, false] => Ok(0),
            [_, false] | [true, _] if is_usual => Ok(0),
            [false, true] if !is_usual || self.separator != b',' => Ok(1),
            _ if is_number => refuse!(
                "{location}: {value:?} in the column {name} is ambiguous, as its mark may start the \
                 decimals or group thousands; give --decimal point or --decimal comma"
            ),
            _ => refuse!(
                "{location}: {value:?} in the column {name} is ambiguous, as the day or the month \
                 may be first; give --dates dmy or --dates mdy"
            ),
        }
    }
}
