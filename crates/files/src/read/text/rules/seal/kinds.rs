//! The types that `davy seal` infers, and how those of two values combine.

use davy_functions::{MAX_DIGITS, Type};

use crate::read::text::rules::plain::EXACT_DIGITS;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ValueKind {
    #[default]
    Empty,
    Int,
    Long,
    Double,
    /// A number with a fraction, whose digits a double would change.
    Decimal,
    Date,
    Timestamp,
    Duration,
    Boolean,
    Text,
}

/// What it takes to hold a value, or all the values of a column.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Need {
    pub kind: ValueKind,
    /// The most digits before the decimal mark, and after it.
    pub whole: u8,
    pub scale: u8,
}

impl ValueKind {
    pub fn is_number(self) -> bool {
        (Self::Int..=Self::Decimal).contains(&self)
    }
}

impl From<ValueKind> for Need {
    fn from(kind: ValueKind) -> Self {
        Self { kind, ..Self::default() }
    }
}

impl Need {
    /// Returns the least that holds the values of both.
    #[inline]
    pub fn join(self, other: Self) -> Self {
        let kind = match (self.kind.min(other.kind), self.kind.max(other.kind)) {
            (ValueKind::Empty, wider) | (ValueKind::Date, wider @ ValueKind::Timestamp) => wider,
            (narrower, wider) if narrower == wider || wider.is_number() => wider,
            _ => ValueKind::Text,
        };
        Self { kind, whole: self.whole.max(other.whole), scale: self.scale.max(other.scale) }
    }

    /// Returns the narrowest type that loses nothing.
    pub fn ty(self) -> Type {
        let digits = self.whole.saturating_add(self.scale);
        match self.kind {
            ValueKind::Empty => Type::Void,
            ValueKind::Int => Type::Int,
            ValueKind::Long => Type::Long,
            // Beside fractions, a longer whole number is more likely a code than an amount.
            ValueKind::Double if usize::from(self.whole) <= EXACT_DIGITS => Type::Double,
            ValueKind::Decimal if digits <= MAX_DIGITS => Type::Decimal(digits, self.scale),
            ValueKind::Date => Type::Date,
            ValueKind::Timestamp => Type::Timestamp,
            ValueKind::Duration => Type::DURATION,
            ValueKind::Boolean => Type::Boolean,
            _ => Type::String,
        }
    }

    pub fn is_text(self) -> bool {
        self.ty() == Type::String
    }
}
