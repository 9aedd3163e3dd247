//! Chooses each column's type from its values, and refuses to guess where they are ambiguous.
//!
//! Values are tried under two conventions: a decimal point with the month first, and a decimal
//! comma with the day first. A column holds either numbers or dates, so only one half of a
//! convention matters to it.

use davy_control::Notices;
use davy_error::{Result, refuse};

use super::{Rules, ValueKind};

/// A column's values are no longer examined once this many can only be text.
const ENOUGH_TEXT: usize = 20;

pub struct Survey {
    /// The rules as the user gave them, with no convention assumed.
    open: Rules,
    /// The two conventions to try: `1.5` with month-first dates, then `1,5` with day-first dates.
    conventions: [Rules; 2],
    columns: Vec<Evidence>,
    /// The separator of the fields, which hints at the decimal mark.
    pub separator: u8,
}

/// How one column is to be read.
#[derive(Debug, Clone, PartialEq)]
pub struct Choice {
    pub kind: ValueKind,
    pub rules: Rules,
}

/// What one column's values have shown so far.
#[derive(Default)]
struct Evidence {
    name: String,
    /// The column's kind under each convention.
    kinds: [ValueKind; 2],
    /// The index of the convention, once a value has parsed under only that one.
    convention: Option<usize>,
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

struct Example {
    value: String,
    location: String,
    kind: ValueKind,
}

impl Survey {
    pub fn new(rules: &Rules) -> Self {
        let conventions = [false, true].map(|european| rules.assuming(european));
        Self { open: rules.clone(), conventions, columns: Vec::new(), separator: b',' }
    }

    /// Adds a column and returns its index. If `is_text`, its values are not examined.
    pub fn add(&mut self, name: &str, is_text: bool) -> usize {
        let (kind, text) =
            if is_text { (ValueKind::Text, ENOUGH_TEXT) } else { (ValueKind::Empty, 0) };
        self.columns.push(Evidence {
            name: name.to_owned(),
            kinds: [kind; 2],
            text,
            ..Evidence::default()
        });
        self.columns.len() - 1
    }

    /// Records one value. If its file marks it as a `string`, it may be a date, but not a finite
    /// number or a Boolean.
    pub fn observe(
        &mut self,
        column: usize,
        value: &str,
        string: bool,
        location: impl Fn() -> String,
    ) {
        let column = &mut self.columns[column];
        if column.text >= ENOUGH_TEXT {
            return;
        }
        let kind =
            |rules: &Rules| if string { rules.kind_of_string(value) } else { rules.kind(value) };
        let agreed = kind(column.convention.map_or(&self.open, |at| &self.conventions[at]));
        let is_open = agreed == ValueKind::Text && column.convention.is_none();
        let kinds = if is_open { self.conventions.each_ref().map(kind) } else { [agreed; 2] };
        let example = || {
            Some(Example {
                value: value.chars().take(40).collect(),
                location: location(),
                kind: kinds[0],
            })
        };
        let is_first_comma = !column.has_comma && value.contains(',');
        match kinds.map(|kind| kind != ValueKind::Text) {
            [false, false] => column.text += 1,
            [true, true] if is_open && (column.ambiguous.is_none() || is_first_comma) => {
                column.ambiguous = example()
            }
            [true, true] => {}
            [_, european] => column.convention = Some(european.into()),
        }
        column.typed += usize::from(
            kinds.iter().any(|kind| !matches!(kind, ValueKind::Empty | ValueKind::Text)),
        );
        column.has_comma |= is_first_comma;
        column.kinds = [0, 1].map(|at| column.kinds[at].join(kinds[at]));
        if column.kinds == [ValueKind::Text; 2] && column.first_text.is_none() {
            column.first_text = example();
        }
    }

    /// Returns how to read each column. Fails only if values can be read in two ways.
    pub fn choose(&self) -> Result<Vec<Choice>> {
        self.columns.iter().map(|column| self.choice(column)).collect()
    }

    /// Adds a notice for each column that a few values have made text, and for each that was read
    /// with decimal commas from a comma-separated file.
    pub fn tell(&self, notices: &Notices) {
        for column in &self.columns {
            let name = &column.name;
            match &column.first_text {
                Some(Example { value, location, .. }) if column.typed > 2 * column.text.max(1) => {
                    notices.add(format!("{location}: {value:?} makes the column {name} a string"));
                }
                None if self.separator == b','
                    && self.shown(column) == Some(1)
                    && column.kinds[1].is_number() =>
                {
                    notices.add(format!("the column {name} was read with decimal commas; if it is text, give --decimal point"));
                }
                _ => {}
            }
        }
    }

    fn choice(&self, column: &Evidence) -> Result<Choice> {
        let matters = !self.open.is_inferring() || column.kinds != [ValueKind::Text; 2];
        let convention = match (self.shown(column), &column.ambiguous) {
            (None, Some(ambiguous)) if matters => Some(self.settle(&column.name, ambiguous)?),
            (shown, _) => shown,
        };
        let rules = convention.map_or(&self.open, |at| &self.conventions[at]).clone();
        Ok(Choice { kind: column.kinds[convention.unwrap_or(0)], rules })
    }

    /// Returns the convention that a column's own values show, if any. Points alone, as in
    /// `10.100.200.1`, are no evidence of thousands separators, unless semicolons separate the
    /// fields.
    fn shown(&self, column: &Evidence) -> Option<usize> {
        let only_points =
            column.kinds[1].is_number() && !column.has_comma && self.separator != b';';
        column.convention.map(|at| if only_points { 0 } else { at })
    }

    /// Chooses the convention for an ambiguous column from the other columns of numbers, or of
    /// dates. Fails if they do not decide it.
    fn settle(&self, name: &str, Example { value, location, kind }: &Example) -> Result<usize> {
        let is_number = kind.is_number();
        let is_alike = |kind: ValueKind| kind != ValueKind::Text && kind.is_number() == is_number;
        let shows = |at: usize| {
            self.columns
                .iter()
                .any(|other| self.shown(other) == Some(at) && is_alike(other.kinds[at]))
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
