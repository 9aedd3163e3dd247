//! Chooses each column's type from its values, and refuses to guess what they leave open.
//!
//! Values are tried under two conventions: a decimal point with the month first, and a decimal
//! comma with the day first. A column holds numbers or dates, so the two choices never meet in one.

use davy_control::Notices;
use davy_error::{Result, refuse};

use super::{Kind, Rules};

/// After this many values that are only text, a column needs no more looking at.
const ENOUGH_TEXT: usize = 20;

pub struct Survey {
    open: Rules,
    /// With a point and the month first, then with a comma and the day first.
    conventions: [Rules; 2],
    columns: Vec<Evidence>,
    /// The separator of the fields, which hints at the decimal mark.
    pub separator: u8,
}

/// How one column is to be read.
#[derive(Debug, Clone, PartialEq)]
pub struct Choice {
    pub kind: Kind,
    pub rules: Rules,
}

#[derive(Default)]
struct Evidence {
    name: String,
    /// Under each convention.
    kinds: [Kind; 2],
    /// The convention of the first value that has a meaning under only one.
    convention: Option<usize>,
    /// A value with a meaning under each.
    doubt: Option<Example>,
    has_comma: bool,
    /// The value that made the column text, and the counts that tell whether it is an exception.
    spoiler: Option<Example>,
    typed: usize,
    text: usize,
}

struct Example {
    value: String,
    place: String,
    kind: Kind,
}

impl Survey {
    pub fn new(rules: &Rules) -> Self {
        let conventions = [false, true].map(|european| rules.assuming(european));
        Self { open: rules.clone(), conventions, columns: Vec::new(), separator: b',' }
    }

    /// Adds a column and gives its number. The values of a column of text are not looked at.
    pub fn add(&mut self, name: &str, is_text: bool) -> usize {
        let (kind, text) = if is_text { (Kind::Text, ENOUGH_TEXT) } else { (Kind::Empty, 0) };
        self.columns.push(Evidence {
            name: name.to_owned(),
            kinds: [kind; 2],
            text,
            ..Evidence::default()
        });
        self.columns.len() - 1
    }

    /// A value that its file marks as a `string` may be a date, but is not a number or a Boolean.
    pub fn observe(
        &mut self,
        column: usize,
        value: &str,
        string: bool,
        place: impl Fn() -> String,
    ) {
        let column = &mut self.columns[column];
        if column.text >= ENOUGH_TEXT {
            return;
        }
        let kind =
            |rules: &Rules| if string { rules.kind_of_string(value) } else { rules.kind(value) };
        let agreed = kind(column.convention.map_or(&self.open, |at| &self.conventions[at]));
        let is_open = agreed == Kind::Text && column.convention.is_none();
        let kinds = if is_open { self.conventions.each_ref().map(kind) } else { [agreed; 2] };
        let example = || {
            Some(Example {
                value: value.chars().take(40).collect(),
                place: place(),
                kind: kinds[0],
            })
        };
        let is_first_comma = !column.has_comma && value.contains(',');
        match kinds.map(|kind| kind != Kind::Text) {
            [false, false] => column.text += 1,
            [true, true] if is_open && (column.doubt.is_none() || is_first_comma) => {
                column.doubt = example()
            }
            [true, true] => {}
            [_, european] => column.convention = Some(european.into()),
        }
        column.typed +=
            usize::from(kinds.iter().any(|kind| !matches!(kind, Kind::Empty | Kind::Text)));
        column.has_comma |= is_first_comma;
        column.kinds = [0, 1].map(|at| column.kinds[at].join(kinds[at]));
        if column.kinds == [Kind::Text; 2] && column.spoiler.is_none() {
            column.spoiler = example();
        }
    }

    /// Fails only where values can be read in two ways.
    pub fn choose(&self) -> Result<Vec<Choice>> {
        self.columns.iter().map(|column| self.choice(column)).collect()
    }

    /// Tells of the columns that a few values have made text, and of those with decimal commas.
    pub fn tell(&self, notices: &Notices) {
        for column in &self.columns {
            let name = &column.name;
            match &column.spoiler {
                Some(Example { value, place, .. }) if column.typed > 2 * column.text.max(1) => {
                    notices.add(format!("{place}: {value:?} makes the column {name} a string"));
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
        let matters = !self.open.is_inferring() || column.kinds != [Kind::Text; 2];
        let convention = match (self.shown(column), &column.doubt) {
            (None, Some(doubt)) if matters => Some(self.settle(&column.name, doubt)?),
            (shown, _) => shown,
        };
        let rules = convention.map_or(&self.open, |at| &self.conventions[at]).clone();
        Ok(Choice { kind: column.kinds[convention.unwrap_or(0)], rules })
    }

    /// The convention that a column's own values show. Points alone, as in `10.100.200.1`, do not
    /// show that they group thousands, unless semicolons separate the fields.
    fn shown(&self, column: &Evidence) -> Option<usize> {
        let only_points =
            column.kinds[1].is_number() && !column.has_comma && self.separator != b';';
        column.convention.map(|at| if only_points { 0 } else { at })
    }

    /// Follows the other columns of numbers, or of dates, if they agree.
    fn settle(&self, name: &str, Example { value, place, kind }: &Example) -> Result<usize> {
        let is_number = kind.is_number();
        let is_alike = |kind: Kind| kind != Kind::Text && kind.is_number() == is_number;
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
                "{place}: {value:?} in the column {name} is ambiguous, as its mark may start the \
                 decimals or group thousands; give --decimal point or --decimal comma"
            ),
            _ => refuse!(
                "{place}: {value:?} in the column {name} is ambiguous, as the day or the month \
                 may be first; give --dates dmy or --dates mdy"
            ),
        }
    }
}
