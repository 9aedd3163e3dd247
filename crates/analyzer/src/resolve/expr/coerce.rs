//! Casts, and the rules by which Spark's ANSI mode adds them.

use datafusion::logical_expr::{Expr, cast, lit};
use davy_error::{Result, invalid};
use davy_functions::{MAX_DIGITS, Member, Type, castable};
use davy_syntax::{each, listed, same};

use super::{Form, Scope, Value, constant};

/// How far a value may be changed to meet another's type. Each allows all that the one before does.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Widening {
    Lossless,
    Decimals,
    Strings,
}

/// Returns the type that both can be cast to, or `None` if `how` allows none.
pub fn wider(a: &Type, b: &Type, how: Widening) -> Option<Type> {
    use Type::*;
    let rank = |ty: &Type| {
        [Byte, Short, Int, Long, Date, TimestampNtz, Timestamp].iter().position(|t| t == ty)
    };
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Void, other) | (other, Void) => other.clone(),
        _ if a.is_integral() && b.is_integral() || a.is_datetime() && b.is_datetime() => {
            if rank(a) > rank(b) { a } else { b }.clone()
        }
        (Decimal(..), _) | (_, Decimal(..)) if how < Widening::Decimals => return None,
        _ if a.is_numeric() && b.is_numeric() => {
            a.digits().zip(b.digits()).map_or(Double, wider_decimal)
        }
        (Months(a, b), Months(c, d)) => Months(*a.min(c), *b.max(d)),
        (Duration(a, b), Duration(c, d)) => Duration(*a.min(c), *b.max(d)),
        (String, other) | (other, String) if how == Widening::Strings => match other {
            _ if other.is_integral() => Long,
            _ if other.is_numeric() => Double,
            _ if other.is_interval() || other.is_nested() => return None,
            _ => other.clone(),
        },
        (Array(a), Array(b)) => Type::array(wider(a, b, how)?),
        (Map(k, v), Map(l, w)) => Type::map(wider(k, l, how)?, wider(v, w, how)?),
        (Struct(a), Struct(b)) if a.len() == b.len() => {
            let member = |(a, b): (&Member, &Member)| {
                Some(Member::new(
                    &a.name,
                    wider(&a.ty, &b.ty, how).filter(|_| same(&a.name, &b.name))?,
                ))
            };
            Struct(a.iter().zip(b).map(member).collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

/// Returns the decimal that holds both. If that has too many digits, those after the point are cut.
fn wider_decimal(((p, s), (q, t)): ((u8, u8), (u8, u8))) -> Type {
    let whole = (p - s).max(q - t);
    let scale = s.max(t).min(MAX_DIGITS - whole);
    Type::Decimal(whole + scale, scale)
}

/// Returns the common type of all `types`. `what` names their place in the error.
pub fn widest<'t>(
    types: impl IntoIterator<Item = &'t Type> + Clone,
    how: Widening,
    what: &str,
) -> Result<Type> {
    match types.clone().into_iter().try_fold(Type::Void, |all, next| wider(&all, next, how)) {
        Some(widest) => Ok(widest),
        None => invalid!(
            class = "DATATYPE_MISMATCH",
            "The types in {what} have nothing in common: {}.",
            listed(types)
        ),
    }
}

/// Returns whether a column of the type `to` accepts values of the type `from`.
pub fn assignable(from: &Type, to: &Type) -> bool {
    match (from, to) {
        (Type::Void, _) => true,
        (Type::Array(from), Type::Array(to)) => assignable(from, to),
        (Type::Map(k, v), Type::Map(l, w)) => assignable(k, l) && assignable(v, w),
        (Type::Struct(from), Type::Struct(to)) => {
            from.len() == to.len()
                && from.iter().zip(to).all(|(from, to)| assignable(&from.ty, &to.ty))
        }
        (_, Type::String) => !from.is_nested(),
        (Type::Months(..), Type::Months(..)) | (Type::Duration(..), Type::Duration(..)) => true,
        _ => {
            from == to
                || from.is_numeric() && to.is_numeric()
                || from.is_datetime() && to.is_datetime()
        }
    }
}

/// Returns whether a parameter of the type `to` accepts arguments of the type `from`.
pub fn implicit(from: &Type, to: &Type) -> bool {
    assignable(from, to) || *from == Type::String && !to.is_nested()
}

/// Returns whether Arrow's own cast is exact and cannot fail. DataFusion can see through such a
/// cast.
fn is_plain(from: &Type, to: &Type) -> bool {
    match (from.digits(), to.digits()) {
        (Some((p, s)), Some((q, t))) => {
            s <= t && p - s <= q - t && (from.is_integral() || !to.is_integral())
        }
        _ => *to == Type::Double && (from.is_integral() || *from == Type::Float),
    }
}

impl Scope<'_> {
    /// Casts a value, without showing the cast in its column's name.
    pub(crate) fn cast(&self, value: Value, to: &Type) -> Result<Value> {
        if value.ty == *to {
            return Ok(value);
        }
        if !castable(&value.ty, to) {
            invalid!(
                class = "DATATYPE_MISMATCH",
                "{} is {}, which cannot be cast to {to}.",
                value.text,
                value.ty
            );
        }
        let (text, is_literal) = (value.text.clone(), matches!(value.expr, Expr::Literal(..)));
        let expr = match is_plain(&value.ty, to) {
            true => cast(value.expr, to.arrow()),
            false => self.kernel("cast", [value], to.clone()).expr,
        };
        // A literal that cannot be cast fails only if a row needs it.
        let folded = is_literal.then(|| constant(&expr)?.ok()).flatten();
        Ok(Value::new(folded.map_or(expr, lit), to.clone()).written(text))
    }

    /// Resolves a `CAST` or `TRY_CAST` that the query spells out.
    pub(crate) fn written_cast(&self, value: Value, to: &Type, lenient: bool) -> Result<Value> {
        let prefix = if lenient { "TRY_" } else { "" };
        let text = match to.is_nested() {
            true => value.text.clone(),
            false => format!("{prefix}CAST({} AS {})", value.text, to.sql()),
        };
        let name = value.name().filter(|_| !matches!(value.form, Form::Field(_)));
        let form = name.map_or(Form::Computed, |name| Form::Titled(name.to_owned()));
        let scope = Scope { lenient: lenient || self.lenient, ..self.clone() };
        Ok(Value { text, form, ..scope.cast(value, to)? })
    }

    /// Casts a function's argument, if Spark would do so implicitly.
    pub(crate) fn coerce(&self, value: Value, to: &Type, function: &str) -> Result<Value> {
        if !implicit(&value.ty, to) {
            invalid!(
                class = "DATATYPE_MISMATCH",
                "{function} needs {to}, but {} is {}.",
                value.text,
                value.ty
            );
        }
        self.cast(value, to)
    }

    /// Casts values to their common type.
    pub(crate) fn unify(&self, values: Vec<Value>, what: &str) -> Result<(Vec<Value>, Type)> {
        let ty = widest(values.iter().map(|value| &value.ty), Widening::Strings, what)?;
        Ok((each(values, |value| self.cast(value, &ty))?, ty))
    }

    /// Returns an argument as a number. A string or a NULL becomes a double.
    pub(crate) fn number(&self, value: Value, function: &str) -> Result<Value> {
        if value.ty.is_numeric() { Ok(value) } else { self.coerce(value, &Type::Double, function) }
    }
}
