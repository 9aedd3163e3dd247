//! Builds one typed column from text.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanBuilder, PrimitiveBuilder, StringViewBuilder};
use arrow::compute::kernels::cast_utils::parse_decimal;
use arrow::datatypes::*;
use davy_error::{Result, refuse};

use super::Rules;
use crate::read::BATCH_ROWS;

pub struct Column(Box<dyn Builder>);

trait Builder {
    /// Returns whether the text was a value of the column's type, or NULL.
    fn push(&mut self, text: &str, rules: &Rules) -> bool;
    fn push_null(&mut self);
    fn finish(&mut self) -> ArrayRef;
}

struct Parsed<T: ArrowPrimitiveType, F> {
    values: PrimitiveBuilder<T>,
    parse: F,
}

impl Column {
    pub fn new(field: &Field) -> Result<Self> {
        let ty = field.data_type();
        Ok(Self(match *ty {
            DataType::Utf8View => Box::new(StringViewBuilder::with_capacity(BATCH_ROWS)),
            DataType::Boolean => Box::new(BooleanBuilder::new()),
            DataType::Int8 => {
                parsed::<Int8Type>(ty, |rules, text| rules.integer(text)?.try_into().ok())
            }
            DataType::Int16 => {
                parsed::<Int16Type>(ty, |rules, text| rules.integer(text)?.try_into().ok())
            }
            DataType::Int32 => {
                parsed::<Int32Type>(ty, |rules, text| rules.integer(text)?.try_into().ok())
            }
            DataType::Int64 => parsed::<Int64Type>(ty, Rules::integer),
            DataType::Float32 => parsed::<Float32Type>(ty, Rules::float),
            DataType::Float64 => parsed::<Float64Type>(ty, Rules::double),
            DataType::Date32 => parsed::<Date32Type>(ty, Rules::date),
            DataType::Timestamp(_, None) => {
                parsed::<TimestampMicrosecondType>(ty, Rules::timestamp_ntz)
            }
            DataType::Timestamp(..) => parsed::<TimestampMicrosecondType>(ty, Rules::timestamp),
            DataType::Decimal128(precision, scale) => {
                parsed::<Decimal128Type>(ty, move |rules, text| {
                    rules.number(text.trim_ascii(), |text| decimal(text, precision, scale))
                })
            }
            _ => {
                refuse!(
                    "the column {} is {}, which cannot be read from this format; use Parquet",
                    field.name(),
                    davy_tables::schema::name(ty)
                )
            }
        }))
    }

    /// Appends a value. Returns whether the text was a value of the column's type, or NULL.
    pub fn push(&mut self, text: &str, rules: &Rules) -> bool {
        self.0.push(text, rules)
    }

    pub fn push_null(&mut self) {
        self.0.push_null();
    }

    pub fn finish(&mut self) -> ArrayRef {
        self.0.finish()
    }
}

fn parsed<T: ArrowPrimitiveType>(
    data_type: &DataType,
    parse: impl Fn(&Rules, &str) -> Option<T::Native> + 'static,
) -> Box<dyn Builder> {
    Box::new(Parsed::<T, _> {
        values: PrimitiveBuilder::with_capacity(BATCH_ROWS).with_data_type(data_type.clone()),
        parse,
    })
}

/// Parses a decimal. Returns `None` if it has more digits than the scale, since sealing must not
/// round a value.
fn decimal(text: &str, precision: u8, scale: i8) -> Option<i128> {
    let fraction = text.split_once('.').map_or("", |(_, fraction)| fraction.trim_end_matches('0'));
    let has_digit = text.bytes().any(|byte| byte.is_ascii_digit());
    let exact = has_digit && fraction.len() <= scale as usize && !text.contains(['e', 'E']);
    parse_decimal::<Decimal128Type>(text, precision, scale).ok().filter(|_| exact)
}

impl<T: ArrowPrimitiveType, F: Fn(&Rules, &str) -> Option<T::Native>> Builder for Parsed<T, F> {
    fn push(&mut self, text: &str, rules: &Rules) -> bool {
        let value = if rules.is_null(text) { None } else { (self.parse)(rules, text) };
        self.values.append_option(value);
        value.is_some() || rules.is_missing(text)
    }

    fn push_null(&mut self) {
        self.values.append_null();
    }

    fn finish(&mut self) -> ArrayRef {
        Arc::new(self.values.finish())
    }
}

impl Builder for BooleanBuilder {
    fn push(&mut self, text: &str, rules: &Rules) -> bool {
        let value = rules.boolean(text).filter(|_| !rules.is_null(text));
        self.append_option(value);
        value.is_some() || rules.is_missing(text)
    }

    fn push_null(&mut self) {
        self.append_null();
    }

    fn finish(&mut self) -> ArrayRef {
        Arc::new(Self::finish(self))
    }
}

impl Builder for StringViewBuilder {
    fn push(&mut self, text: &str, rules: &Rules) -> bool {
        self.append_option((!rules.is_null(text)).then_some(text));
        true
    }

    fn push_null(&mut self) {
        self.append_null();
    }

    fn finish(&mut self) -> ArrayRef {
        Arc::new(Self::finish(self))
    }
}
