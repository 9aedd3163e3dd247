//! Arithmetic on numbers, dates and intervals.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, Operator, binary_expr};
use davy_error::{Result, invalid};
use davy_functions::{MAX_DIGITS, Type, Unit};

use super::coerce::{Widening, wider};
use super::{Form, Scope, Value};

const DAYS: Type = Type::Duration(Unit::Day, Unit::Day);

impl Scope<'_> {
    /// Applies `operator`, which is one of `+ - * / % div pmod`.
    pub(crate) fn arithmetic(&self, operator: &str, a: Value, b: Value) -> Result<Value> {
        let is_time = |value: &Value| value.ty.is_datetime() || value.ty.is_interval();
        if is_time(&a) || is_time(&b) {
            return self.on_time(operator, a, b);
        }
        let text = format!("({} {operator} {})", a.text, b.text);
        // A literal goes last, so that `1 + a` matches the grouping key `a + 1`.
        let (a, b) =
            if matches!((operator, &a.form), ("+" | "*", Form::Literal)) { (b, a) } else { (a, b) };
        let common = wider(&a.ty, &b.ty, Widening::Strings);
        let Some(common) = common.filter(|ty| ty.is_numeric() || *ty == Type::Void) else {
            return mismatch(operator, &a, &b);
        };
        let (operands, returns) = match (common, operator) {
            (common @ Type::Decimal(..), _) => {
                let operand = |value: Value| match value.ty {
                    Type::Void => self.cast(value, &common),
                    _ => self.as_decimal(value),
                };
                let [a, b] = [operand(a)?, operand(b)?];
                let returns = decimal_result(operator, &a.ty, &b.ty);
                ([a, b], returns)
            }
            (Type::Float | Type::Double, "div") => return mismatch(operator, &a, &b),
            (common, _) => {
                let ty = match (common, operator) {
                    (_, "div") => Type::Long,
                    (Type::Void, _) | (_, "/") => Type::Double,
                    (common, _) => common,
                };
                ([self.cast(a, &ty)?, self.cast(b, &ty)?], ty)
            }
        };
        Ok(self.kernel(kernel(operator), operands, returns).written(text))
    }

    /// Casts an exact number to a decimal. An integer literal gets only the digits that it needs.
    pub(crate) fn as_decimal(&self, value: Value) -> Result<Value> {
        let needed = match (&value.form, &value.expr) {
            (Form::Literal, Expr::Literal(number, _)) if !number.is_null() => {
                matches!(value.ty, Type::Short | Type::Int | Type::Long).then(|| digits_of(number))
            }
            _ => None,
        };
        let (precision, scale) = needed.or(value.ty.digits()).unwrap_or((30, 15));
        self.cast(value, &Type::Decimal(precision, scale))
    }

    /// Applies `negative`, `positive` or `abs`.
    pub(crate) fn signed(&self, name: &str, value: Value) -> Result<Value> {
        let value = if value.ty.is_interval() { value } else { self.number(value, name)? };
        let ty = value.ty.clone();
        Ok(if name == "positive" { value } else { self.kernel(name, [value], ty) })
    }

    pub(crate) fn bitwise(&self, operator: &str, a: Value, b: Value) -> Result<Value> {
        let common = wider(&a.ty, &b.ty, Widening::Strings);
        let common = common.map(|ty| if ty == Type::Void { Type::Int } else { ty });
        let Some(ty) = common.filter(Type::is_integral) else { return mismatch(operator, &a, &b) };
        let text = format!("({} {operator} {})", a.text, b.text);
        let operator = match operator {
            "&" => Operator::BitwiseAnd,
            "|" => Operator::BitwiseOr,
            _ => Operator::BitwiseXor,
        };
        let expr = binary_expr(self.cast(a, &ty)?.expr, operator, self.cast(b, &ty)?.expr);
        Ok(Value::new(expr, ty).written(text))
    }

    pub(crate) fn complement(&self, value: Value) -> Result<Value> {
        let value = match value.ty {
            Type::Void | Type::String => self.cast(value, &Type::Int)?,
            _ if value.ty.is_integral() => value,
            _ => {
                invalid!(
                    class = "DATATYPE_MISMATCH",
                    "~ needs an integer, but {} is {}.",
                    value.text,
                    value.ty
                )
            }
        };
        let (text, ty) = (format!("~{}", value.text), value.ty.clone());
        Ok(self.kernel("bit_not", [value], ty).written(text))
    }

    fn on_time(&self, operator: &str, a: Value, b: Value) -> Result<Value> {
        use Type::*;
        let text = format!("({} {operator} {})", a.text, b.text);
        let is_moment = |ty: &Type| ty.is_datetime() || *ty == String;
        let is_factor = |ty: &Type| ty.is_numeric() || matches!(ty, String | Void);
        let alike = wider(&a.ty, &b.ty, Widening::Strings);
        let value = match (operator, &a.ty, &b.ty, alike) {
            ("+" | "-", moment, by, _) if is_moment(moment) && by.is_interval() => {
                return self.shift(operator, a, b);
            }
            ("+", by, moment, _) if is_moment(moment) && by.is_interval() => {
                return self.shift(operator, b, a);
            }
            ("+", moment, Void, _) | ("+", Void, moment, _) if moment.is_datetime() => {
                let ty = if *moment == Date { Timestamp } else { moment.clone() };
                return Ok(Value::null(ty)?.written(format!("{} + {}", a.text, b.text)));
            }
            ("+", Date, days, _) if days.is_integral() && *days != Long => {
                return self.apply("date_add", vec![a, b]);
            }
            ("+", days, Date, _) if days.is_integral() && *days != Long => {
                return self.apply("date_add", vec![b, a]);
            }
            ("-", Date, days, _) if days.is_integral() && *days != Long => {
                return self.apply("date_sub", vec![a, b]);
            }
            ("-", _, _, Some(ty)) if ty.is_datetime() => {
                // Here alone, Spark brings the two types of timestamp to the one without a zone.
                let ty = if [&a.ty, &b.ty].contains(&&TimestampNtz) { TimestampNtz } else { ty };
                let (name, returns) = match ty {
                    Date => ("date_difference", DAYS),
                    _ => ("timestamp_difference", Type::DURATION),
                };
                self.kernel(name, [self.cast(a, &ty)?, self.cast(b, &ty)?], returns)
            }
            ("*", factor, ty, _) if ty.is_interval() && is_factor(factor) => {
                return self.on_time("*", b, a);
            }
            ("*" | "/", ty, factor, _) if ty.is_interval() && is_factor(factor) => {
                let returns = if let Months(..) = ty { Type::MONTHS } else { Type::DURATION };
                self.kernel(kernel(operator), [a, self.number(b, operator)?], returns)
            }
            ("+" | "-" | "div", _, _, Some(ty)) if ty.is_interval() => {
                let operands = [self.cast(a, &ty)?, self.cast(b, &ty)?];
                self.kernel(kernel(operator), operands, if operator == "div" { Long } else { ty })
            }
            _ => return mismatch(operator, &a, &b),
        };
        Ok(value.written(text))
    }

    /// Moves a date, a timestamp or a string that holds one by an interval.
    fn shift(&self, operator: &str, moment: Value, by: Value) -> Result<Value> {
        let (text, by_text) = (format!("{} {operator} {}", moment.text, by.text), by.text.clone());
        let by = if operator == "-" { self.signed("negative", by)? } else { by };
        if moment.ty == Type::Date && by.ty == DAYS {
            let days = format!("extractansiintervaldays({by_text})");
            let days = self.cast(by, &Type::Int)?.written(if operator == "-" {
                format!("(- {days})")
            } else {
                days
            });
            return self.apply("date_add", vec![moment, days]);
        }
        let ty = match (&moment.ty, &by.ty) {
            (Type::Date, Type::Duration(..)) | (Type::String, _) => Type::Timestamp,
            (ty, _) => ty.clone(),
        };
        let returns = if moment.ty == Type::String { Type::String } else { ty.clone() };
        let moved = self.kernel("plus_interval", [self.cast(moment, &ty)?, by], ty);
        Ok(self.cast(moved, &returns)?.written(text))
    }
}

fn kernel(operator: &str) -> &str {
    match operator {
        "+" => "add",
        "-" => "subtract",
        "*" => "multiply",
        "/" => "divide",
        "%" => "remainder",
        named => named,
    }
}

fn digits_of(integer: &ScalarValue) -> (u8, u8) {
    (integer.to_string().trim_start_matches('-').len() as u8, 0)
}

fn decimal_result(operator: &str, a: &Type, b: &Type) -> Type {
    let [(p, s), (q, t)] = [a, b].map(|ty| ty.digits().unwrap_or_default());
    let (whole, scale) = match operator {
        "div" => return Type::Long,
        "+" | "-" => ((p - s).max(q - t) + 1, s.max(t)),
        "*" => (p - s + q - t + 1, s + t),
        "/" => (p - s + t, (s + q + 1).max(6)),
        _ => ((p - s).min(q - t), s.max(t)),
    };
    // If the result has too many digits, those after the point are cut, but not to fewer than six.
    let kept = MAX_DIGITS.saturating_sub(whole).max(6).min(scale);
    Type::Decimal((whole + scale).min(MAX_DIGITS), kept)
}

pub fn mismatch(operator: &str, a: &Value, b: &Value) -> Result<Value> {
    let (left, right) = (&a.text, &b.text);
    invalid!(
        class = "DATATYPE_MISMATCH",
        "In ({left} {operator} {right}), {operator} cannot take {} and {}.",
        a.ty,
        b.ty
    )
}
