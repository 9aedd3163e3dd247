//! Encodes values as byte strings that are equal exactly where Spark finds the values equal. For
//! exact numbers, dates and timestamps the encoding also preserves order.

use std::fmt;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Decimal128Array, Float64Array, Int64Array, LargeBinaryArray,
};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int64Type, TimeUnit};
use arrow::error::ArrowError;

use crate::SchemeKind;

/// Strings are padded to a multiple of this, which is all that a ciphertext shows of their length.
const PAD_TO: usize = 16;
const END: u8 = 0x80;

/// The plaintext encoding of one column's type.
#[derive(Debug, Clone, PartialEq)]
pub struct Domain {
    ty: DataType,
    /// Types of one family and width give equal values the same bytes.
    family: String,
    encoding: Encoding,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Encoding {
    /// Two's complement in this many bytes, big-endian, with the sign bit flipped.
    Integer(usize),
    /// The unscaled value, encoded as an integer.
    Decimal(usize),
    /// The bits of a double as an integer, with one canonical zero and one canonical NaN.
    Real,
    /// The bytes, then [`END`], then zeros.
    Text,
}

impl Domain {
    /// Returns `None` if the scheme does not take the type. A column that shares its key takes the
    /// width of the widest type in its family, so that an `INT` can be joined to a `BIGINT`.
    pub fn new(ty: &DataType, kind: SchemeKind, shares_key: bool) -> Option<Self> {
        use DataType::*;
        let (family, encoding) = match ty {
            Int8 | Int16 | Int32 | Int64 => (
                "integer".into(),
                Encoding::Integer(if shares_key { 8 } else { ty.primitive_width()? }),
            ),
            Decimal128(digits, scale) => {
                let bytes = match digits {
                    ..=9 if !shares_key => 4,
                    ..=18 if !shares_key => 8,
                    _ => 16,
                };
                (format!("decimal{scale}"), Encoding::Decimal(bytes))
            }
            Date32 => ("date".into(), Encoding::Integer(4)),
            Timestamp(TimeUnit::Microsecond, Some(_)) => ("timestamp".into(), Encoding::Integer(8)),
            Timestamp(TimeUnit::Microsecond, None) => {
                ("timestamp_ntz".into(), Encoding::Integer(8))
            }
            _ if kind.keeps_order() => return None,
            Boolean => ("boolean".into(), Encoding::Integer(1)),
            Float32 | Float64 => ("real".into(), Encoding::Real),
            Utf8 | Utf8View => ("string".into(), Encoding::Text),
            Binary => ("binary".into(), Encoding::Text),
            _ => return None,
        };
        Some(Self { ty: ty.clone(), family, encoding })
    }

    pub fn data_type(&self) -> &DataType {
        &self.ty
    }

    /// Calls `each` with the bytes of every value in turn.
    pub(crate) fn encode(
        &self,
        values: &dyn Array,
        mut each: impl FnMut(Option<&[u8]>),
    ) -> Result<(), ArrowError> {
        let width = self.width().unwrap_or(16);
        let mut number = |value: Option<i128>| {
            let bytes = value.map(|value| (value ^ 1 << (8 * width - 1)).to_be_bytes());
            each(bytes.as_ref().map(|bytes| &bytes[16 - width..]))
        };
        match self.encoding {
            Encoding::Integer(_) => {
                let values = cast(values, &DataType::Int64)?;
                values.as_primitive::<Int64Type>().iter().for_each(|x| number(x.map(Into::into)))
            }
            Encoding::Decimal(_) => {
                let values = cast(values, &self.ty)?;
                let values = values.as_primitive::<Decimal128Type>();
                // A file may hold more digits than its type declares, and they would be cut off.
                values.validate_decimal_precision(values.precision())?;
                values.iter().for_each(number)
            }
            Encoding::Real => {
                let bits = |x: f64| if x.is_nan() { f64::NAN } else { x + 0.0 }.to_bits().into();
                let values = cast(values, &DataType::Float64)?;
                values.as_primitive::<Float64Type>().iter().for_each(|x| number(x.map(bits)))
            }
            Encoding::Text => {
                let (values, mut padded) = (cast(values, &DataType::BinaryView)?, Vec::new());
                for value in values.as_binary_view() {
                    padded.clear();
                    padded.extend(value.unwrap_or_default().iter().chain([&END]));
                    padded.resize(padded.len().next_multiple_of(PAD_TO), 0);
                    each(value.map(|_| &padded[..]));
                }
            }
        }
        Ok(())
    }

    /// Decodes plaintexts, or returns `None` if any is not a value of the type.
    pub(crate) fn decode(&self, plaintexts: &[Vec<u8>]) -> Option<ArrayRef> {
        let numbers = plaintexts.iter().map(|bytes| {
            let width = self.width().filter(|width| *width == bytes.len())?;
            let mut all = [0; 16];
            all[..width].copy_from_slice(bytes);
            Some((i128::from_be_bytes(all) ^ i128::MIN) >> (128 - 8 * width))
        });
        let values: ArrayRef = match self.encoding {
            Encoding::Integer(_) => {
                let values = numbers.map(|x| Some(x? as i64));
                Arc::new(Int64Array::from(values.collect::<Option<Vec<_>>>()?))
            }
            Encoding::Decimal(_) => {
                let values = Decimal128Array::from(numbers.collect::<Option<Vec<_>>>()?)
                    .with_data_type(self.ty.clone());
                values.validate_decimal_precision(values.precision()).ok()?;
                Arc::new(values)
            }
            Encoding::Real => {
                let values = numbers.map(|x| Some(f64::from_bits(x? as u64)));
                Arc::new(Float64Array::from(values.collect::<Option<Vec<_>>>()?))
            }
            Encoding::Text => {
                let values = plaintexts
                    .iter()
                    .map(|bytes| Some(&bytes[..bytes.iter().rposition(|byte| *byte == END)?]));
                Arc::new(LargeBinaryArray::from(values.collect::<Option<Vec<_>>>()?))
            }
        };
        cast(&values, &self.ty).ok()
    }

    fn width(&self) -> Option<usize> {
        match self.encoding {
            Encoding::Integer(width) | Encoding::Decimal(width) => Some(width),
            Encoding::Real => Some(8),
            Encoding::Text => None,
        }
    }
}

/// Prints the family and the width. Two domains may share a key only if they print the same.
impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.family, self.width().unwrap_or(0))
    }
}

/// Casts so that a value which does not fit is an error, and not a NULL.
fn cast(values: &dyn Array, to: &DataType) -> Result<ArrayRef, ArrowError> {
    cast_with_options(values, to, &CastOptions { safe: false, ..Default::default() })
}
