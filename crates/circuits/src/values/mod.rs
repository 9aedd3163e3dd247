//! SQL's values as bundles of wires, and their form in rows and in stored cells.

mod int;
mod real;
mod text;

use num_bigint::BigInt;

pub use self::int::{Int, Rounding};
pub use self::real::Real;
pub use self::text::{Piece, Text};
use crate::bits::Bits;
use crate::word::Word;

/// A nullable SQL value. Its data is arbitrary where it is NULL, and in a dead row.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Value {
    pub present: Word,
    pub data: Data,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Data {
    Bool(Word),
    Int(Int),
    Real(Real),
    Text(Text),
}

/// A fixed-length encoding of values, whose bits sort as the values do, with NULL first.
#[derive(Debug, Clone)]
pub(crate) struct Shape {
    pub is_nullable: bool,
    kind: ShapeKind,
}

#[derive(Debug, Clone)]
enum ShapeKind {
    /// Always NULL.
    Null,
    Bool,
    Int(BigInt, BigInt),
    Real,
    Text(usize),
}

impl Value {
    pub const NULL: Self = Self { present: Word::FALSE, data: Data::Bool(Word::FALSE) };

    pub fn new(data: Data) -> Self {
        Self { present: Word::TRUE, data }
    }

    pub fn bool(holds: Word) -> Self {
        Self::new(Data::Bool(holds))
    }

    pub fn only_if(mut self, mask: Word) -> Self {
        self.present = self.present & mask;
        self
    }

    pub fn is(&self, truth: bool) -> Word {
        match self.data {
            Data::Bool(holds) if truth => self.present & holds,
            Data::Bool(holds) => self.present.and_not(holds),
            _ => Word::FALSE,
        }
    }

    /// Returns the data as an integer. A value that is always NULL passes for one of any type.
    pub fn int(&self) -> Int {
        if let Data::Int(int) = &self.data { int.clone() } else { Int::constant(0) }
    }

    pub fn real(&self) -> Real {
        if let Data::Real(real) = self.data { real } else { Real::constant(0.0) }
    }

    pub fn text(&self) -> Text {
        if let Data::Text(text) = &self.data { text.clone() } else { Text::constant(b"") }
    }

    pub fn choose(mask: Word, yes: &Self, no: &Self) -> Self {
        let data = match (&yes.data, &no.data) {
            (_, data) if yes.present == Word::FALSE => data.clone(),
            (data, _) if no.present == Word::FALSE => data.clone(),
            (Data::Int(yes), Data::Int(no)) => Data::Int(Int::choose(mask, yes, no)),
            _ => {
                let kind = Shape::new([yes, no]).kind;
                kind.read(Bits::choose(mask, &kind.bits(yes), &kind.bits(no)))
            }
        };
        Self { present: mask.choose(yes.present, no.present), data }
    }

    /// Compares the data alone, whether or not it is present.
    pub fn equals(&self, other: &Self) -> Word {
        match (&self.data, &other.data) {
            (Data::Int(a), Data::Int(b)) => a.equals(b),
            _ => self.compared(other, Bits::equals),
        }
    }

    pub fn less(&self, other: &Self) -> Word {
        match (&self.data, &other.data) {
            (Data::Int(a), Data::Int(b)) => a.less(b),
            _ => self.compared(other, Bits::below),
        }
    }

    fn compared(&self, other: &Self, how: fn(&Bits, &Bits) -> Word) -> Word {
        let kind = Shape::new([self, other]).kind;
        how(&kind.bits(self), &kind.bits(other))
    }

    /// Decodes a stored cell: a tag of `tag` bytes, which is zero for NULL, and `bytes` of data
    /// above it.
    pub fn from_cell(
        words: &[Word],
        tag: usize,
        bytes: usize,
        data: impl FnOnce(Bits, Word) -> Data,
    ) -> Self {
        let cell = Bits::new(words.iter().copied(), 8 * (tag + bytes));
        let tag = cell.slice(0, 8 * tag).word_at(0);
        Self {
            present: !tag.equals(0),
            data: data(cell.slice(cell.len() - 8 * bytes, 8 * bytes), tag - 1),
        }
    }

    /// Encodes the value as the words of a cell. A string must fit in `bytes`.
    pub fn to_cell(&self, tag: usize, bytes: usize) -> Vec<Word> {
        let (data, length) = match &self.data {
            Data::Bool(holds) => (Bits::new([*holds & 1], 8 * bytes), Word::FALSE),
            Data::Int(int) => (int.offset_binary(8 * bytes), Word::FALSE),
            Data::Real(real) => (Bits::new([real.0], 8 * bytes), Word::FALSE),
            Data::Text(text) => (text.bytes_in(bytes), text.len),
        };
        Bits::join([&data, &Bits::new([length + 1], 8 * tag)]).masked(self.present).words().to_vec()
    }
}

impl Data {
    /// Decodes a boolean cell. This and the next three are for [`Value::from_cell`].
    pub fn bool_in(bits: Bits, _: Word) -> Self {
        Self::Bool(!bits.word_at(0).equals(0))
    }

    pub fn real_in(bits: Bits, _: Word) -> Self {
        Self::Real(Real(bits.word_at(0)))
    }

    pub fn text_in(bytes: Bits, len: Word) -> Self {
        Self::Text(Text { bytes, len })
    }

    pub fn int_in(bits: Bits, least: BigInt, most: BigInt) -> Self {
        let offset = Int::constant(BigInt::from(1) << (bits.len() - 1));
        Self::Int(Int::unsigned(&bits).sub(&offset).narrowed(least, most))
    }
}

impl Shape {
    pub fn new<'a>(values: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut shape = Self { is_nullable: false, kind: ShapeKind::Null };
        for value in values {
            shape.is_nullable |= value.present != Word::TRUE;
            shape.kind = match (shape.kind, &value.data) {
                (kind, _) if value.present == Word::FALSE => kind,
                (ShapeKind::Int(least, most), Data::Int(int)) => {
                    ShapeKind::Int(least.min(int.least.clone()), most.max(int.most.clone()))
                }
                (_, Data::Int(int)) => ShapeKind::Int(int.least.clone(), int.most.clone()),
                (ShapeKind::Text(width), Data::Text(text)) => {
                    ShapeKind::Text(width.max(text.width()))
                }
                (_, Data::Text(text)) => ShapeKind::Text(text.width()),
                (_, Data::Bool(_)) => ShapeKind::Bool,
                (_, Data::Real(_)) => ShapeKind::Real,
            };
        }
        shape.is_nullable &= !matches!(shape.kind, ShapeKind::Null);
        shape
    }

    pub fn len(&self) -> usize {
        usize::from(self.is_nullable) + self.kind.len()
    }

    pub fn bits(&self, value: &Value) -> Bits {
        let data = self.kind.bits(value);
        if self.is_nullable {
            Bits::join([&Bits::flag(value.present), &data.masked(value.present)])
        } else {
            data
        }
    }

    /// Takes a value from the most significant end of `bits`.
    pub fn take(&self, bits: &mut Bits) -> Value {
        let is_some = !matches!(self.kind, ShapeKind::Null);
        let present = if self.is_nullable { bits.take_flag() } else { Word::mask(is_some) };
        Value { present, data: self.kind.read(bits.take(self.kind.len())) }
    }
}

impl ShapeKind {
    fn len(&self) -> usize {
        match self {
            Self::Null => 0,
            Self::Bool => 1,
            Self::Int(least, most) => (most - least).bits() as usize,
            Self::Real => 64,
            Self::Text(width) => 8 * width + bit_len(*width),
        }
    }

    fn bits(&self, value: &Value) -> Bits {
        match (self, &value.data) {
            (Self::Bool, Data::Bool(holds)) => Bits::flag(*holds),
            (Self::Int(least, _), Data::Int(int)) => {
                int.sub(&Int::constant(least.clone())).low_bits(self.len())
            }
            (Self::Real, Data::Real(real)) => Bits::new([real.ordered()], 64),
            (Self::Text(width), Data::Text(text)) => {
                Bits::join([&text.bytes_in(*width), &Bits::new([text.len], bit_len(*width))])
            }
            _ => Bits::zeros(self.len()),
        }
    }

    fn read(&self, mut bits: Bits) -> Data {
        match self {
            Self::Null => Data::Bool(Word::FALSE),
            Self::Bool => Data::Bool(bits.take_flag()),
            Self::Int(least, most) => Data::Int(
                Int::unsigned(&bits)
                    .add(&Int::constant(least.clone()))
                    .narrowed(least.clone(), most.clone()),
            ),
            Self::Real => Data::Real(Real::from_ordered(bits.word_at(0))),
            Self::Text(width) => {
                Data::Text(Text { bytes: bits.take(8 * width), len: bits.word_at(0) })
            }
        }
    }
}

pub(crate) fn bit_len(number: usize) -> usize {
    (usize::BITS - number.leading_zeros()) as usize
}
