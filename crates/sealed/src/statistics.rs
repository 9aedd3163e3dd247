//! What a manifest says of one column of one file. This is a stored format, so fields may be added
//! but never renumbered.
//!
//! Another member of a shared table may have written it, so any field may hold anything.

use prost::Message;

/// The bytes of a bound on strings: the start of a string, and then its length.
const TEXT_LEN: usize = 32;

/// What the planner knows of one column of one file.
#[derive(Clone, PartialEq, Message)]
pub struct ColumnStats {
    #[prost(uint64, optional, tag = "1")]
    pub nulls: Option<u64>,
    /// The bounds of a column that Parquet stores as integers, as it does dates, timestamps and
    /// short decimals.
    #[prost(sint64, optional, tag = "2")]
    pub min: Option<i64>,
    #[prost(sint64, optional, tag = "3")]
    pub max: Option<i64>,
    #[prost(uint64, tag = "4")]
    pub stored_bytes: u64,
    /// The lower and then the upper bound of a column of any other [`Form`]. Their length follows
    /// from the form alone, since the host sees the size of the stream that carries them.
    #[prost(bytes, tag = "5")]
    pub bounds: Vec<u8>,
}

/// How a column's bounds are stored, which follows from its type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// In `min` and `max`.
    Integer,
    /// As signed big-endian integers of this many bytes, from 1 to 16.
    Whole(usize),
    /// As big-endian doubles.
    Real,
    /// As [`Bound::text`] makes them.
    Text,
}

/// A value's place in Spark's order. A greater value never has a lesser place, but two values may
/// share a place unless it [is exact](Self::is_exact).
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bound {
    /// An integer, a boolean, a count of days, months or microseconds, or a decimal's digits.
    Whole(i128),
    Real(i64),
    Text([u8; TEXT_LEN]),
}

impl ColumnStats {
    /// Returns bounds on the values that are not NULL, or `None` if they are absent or malformed.
    #[inline]
    pub fn range(&self, form: Form) -> Option<(Bound, Bound)> {
        let (lower, upper) = match form {
            Form::Integer => (Bound::Whole(self.min?.into()), Bound::Whole(self.max?.into())),
            _ => {
                let (lower, upper) = self.bounds.split_at_checked(form.len())?;
                (Bound::read(form, lower)?, Bound::read(form, upper)?)
            }
        };
        (lower <= upper).then_some((lower, upper))
    }

    /// Stores bounds, which must be of this form and fit it.
    pub fn with_range(mut self, form: Form, range: Option<(Bound, Bound)>) -> Self {
        let integer = |bound| match bound {
            Bound::Whole(value) => i64::try_from(value).ok(),
            _ => None,
        };
        match (form, range) {
            (Form::Integer, _) => {
                let ends = range.and_then(|(lower, upper)| integer(lower).zip(integer(upper)));
                (self.min, self.max) = ends.unzip();
            }
            (_, Some((lower, upper))) => {
                self.bounds = [lower.written(form), upper.written(form)].concat();
            }
            // In every form, this lower bound is above this upper one.
            (_, None) => self.bounds = [vec![0x7f; form.len()], vec![0; form.len()]].concat(),
        }
        self
    }
}

impl Form {
    /// Returns the bytes that one bound takes in `bounds`.
    fn len(self) -> usize {
        match self {
            Self::Integer => 0,
            Self::Whole(len) => len,
            Self::Real => 8,
            Self::Text => TEXT_LEN,
        }
    }
}

impl Bound {
    /// Places a float or a double. -0.0 equals 0.0, and all NaNs are equal and above infinity.
    #[inline]
    pub fn real(value: f64) -> Self {
        let bits = if value.is_nan() { 0x7ff8 << 48 } else { (value + 0.0).to_bits() };
        Self::Real(flipped(bits as i64))
    }

    /// Places a string or a binary: its first 31 bytes, filled up with zeros, and then its length,
    /// or 32 if it is longer. All longer values with one start share a place, so the place of the
    /// greatest is an upper bound.
    pub fn text(value: &[u8]) -> Self {
        let (mut place, kept) = ([0; TEXT_LEN], value.len().min(TEXT_LEN - 1));
        place[..kept].copy_from_slice(&value[..kept]);
        place[TEXT_LEN - 1] = value.len().min(TEXT_LEN) as u8;
        Self::Text(place)
    }

    /// Returns the least and the greatest place of the values that start with `prefix`.
    pub fn starting_with(prefix: &[u8]) -> (Self, Self) {
        (Self::text(prefix), Self::text(&[prefix, &[0xff; TEXT_LEN]].concat()))
    }

    /// Reads a signed big-endian integer of 1 to 16 bytes.
    #[inline]
    pub fn whole(bytes: &[u8]) -> Option<Self> {
        let mut wide = [if *bytes.first()? < 0x80 { 0 } else { 0xff }; 16];
        wide[16_usize.checked_sub(bytes.len())?..].copy_from_slice(bytes);
        Some(Self::Whole(i128::from_be_bytes(wide)))
    }

    /// Returns whether only one value has this place.
    #[inline]
    pub fn is_exact(&self) -> bool {
        !matches!(self, Self::Text([.., len]) if usize::from(*len) >= TEXT_LEN)
    }

    #[inline]
    fn read(form: Form, bytes: &[u8]) -> Option<Self> {
        match form {
            Form::Whole(len) if bytes.len() == len => Self::whole(bytes),
            Form::Real => Some(Self::real(f64::from_be_bytes(bytes.try_into().ok()?))),
            Form::Text => bytes.try_into().ok().map(Self::Text),
            _ => None,
        }
    }

    fn written(self, form: Form) -> Vec<u8> {
        match self {
            Self::Whole(value) => value.to_be_bytes()[16 - form.len()..].to_vec(),
            Self::Real(place) => flipped(place).to_be_bytes().to_vec(),
            Self::Text(place) => place.to_vec(),
        }
    }
}

/// Turns the bits of a double into an integer of the same order, and back.
fn flipped(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}
