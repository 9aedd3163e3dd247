//! Rounding, whose result type depends on the number of digits asked for.

use datafusion::common::ScalarValue;
use davy_error::Result;
use davy_functions::{MAX_DIGITS, Type};

use super::{Scope, Value};

impl Scope<'_> {
    /// Resolves `round`, `bround`, `ceil_to` or `floor_to`.
    pub(crate) fn round(&self, name: &str, value: Value, digits: Value) -> Result<Value> {
        let mut value = self.number(value, name)?;
        if name.ends_with("_to") {
            let (precision, scale) = value.ty.digits().unwrap_or(if value.ty == Type::Float {
                (14, 7)
            } else {
                (30, 15)
            });
            value = self.cast(value, &Type::Decimal(precision, scale))?;
        }
        let digits = self.coerce(digits, &Type::Int, name)?.constant("The number of digits")?;
        let digits = if let ScalarValue::Int32(digits) = digits { digits } else { None };
        let returns = match value.ty {
            Type::Decimal(precision, scale) => rounded(precision, scale, digits.unwrap_or(0)),
            _ => value.ty.clone(),
        };
        match digits {
            Some(digits) => Ok(self.kernel(name, [value, Value::int(digits)], returns)),
            None => Value::null(returns),
        }
    }

    /// Resolves `ceil` or `floor` with one argument.
    pub(crate) fn whole(&self, name: &str, value: Value) -> Result<Value> {
        let value = self.number(value, name)?;
        Ok(match value.ty {
            Type::Decimal(_, 0) => value,
            Type::Decimal(precision, scale) => {
                self.kernel(name, [value], rounded(precision, scale, 0))
            }
            Type::Float | Type::Double => {
                self.kernel(name, [self.cast(value, &Type::Double)?], Type::Long)
            }
            _ => self.cast(value, &Type::Long)?,
        })
    }
}

/// Returns the type of a rounded decimal. Rounding up may need one more digit.
fn rounded(precision: u8, scale: u8, digits: i32) -> Type {
    let kept = digits.clamp(0, scale.into()) as u8;
    let needed = i64::from(precision - scale + 1 + kept).max(1 - i64::from(digits));
    Type::Decimal(needed.min(MAX_DIGITS.into()) as u8, kept)
}
