//! Finds the bounds of an aggregate's argument, from those of its columns.
//!
//! The enclave clamps the argument to the bounds that are found here, so a mistake in them could
//! cost accuracy but not privacy.

use std::collections::HashMap;

use arrow::datatypes::DataType;
use datafusion::common::{Column, ScalarValue};
use datafusion::logical_expr::{Case, Cast, Expr};
use davy_analyzer::logical;
use davy_functions::Type;
use davy_sealed::offer::Bounds;

use crate::rules::walk::as_kernel;

/// Returns an expression's bounds, or else names the part of it that has none.
pub fn of(expr: &Expr, columns: &HashMap<Column, Bounds>) -> Result<Bounds, String> {
    let ends = ends(expr, columns)?;
    if ends.iter().any(|end| !end.is_finite()) {
        return Err("a number that is not finite".to_owned());
    }
    let [low, high] =
        [f64::min, f64::max].map(|end| ends.iter().copied().reduce(end).unwrap_or(0.0));
    Ok(Bounds { low, high })
}

/// Returns some values that the expression's are all between. NULL has none.
fn ends(expr: &Expr, columns: &HashMap<Column, Bounds>) -> Result<Vec<f64>, String> {
    let both = |expr| of(expr, columns).map(|Bounds { low, high }| [low, high]);
    let corners = |a, b, combine: fn(f64, f64) -> f64| {
        let (a, b) = (both(a)?, both(b)?);
        Ok(a.iter().flat_map(|a| b.map(|b| combine(*a, b))).collect())
    };
    match expr {
        Expr::Column(slot) => match columns.get(slot) {
            Some(bounds) => Ok(vec![bounds.low, bounds.high]),
            None => Err(format!("{}, whose offer gives it no --bounds", logical::hint(slot))),
        },
        Expr::Literal(value, _) => match value.cast_to(&DataType::Float64) {
            Ok(ScalarValue::Float64(number)) => Ok(Vec::from_iter(number)),
            _ => Err("a constant that is not a number".to_owned()),
        },
        Expr::Cast(Cast { expr, .. }) => ends(expr, columns),
        Expr::Case(Case { when_then_expr: branches, else_expr, .. }) => {
            let values = branches.iter().map(|(_, value)| value).chain(else_expr);
            Ok(values.map(|value| ends(value, columns)).collect::<Result<Vec<_>, _>>()?.concat())
        }
        _ => match as_kernel(expr).map(|(call, args)| (&*call.name, args, call)) {
            Some(("add", [a, b], _)) => corners(a, b, |a, b| a + b),
            Some(("subtract", [a, b], _)) => corners(a, b, |a, b| a - b),
            Some(("multiply", [a, b], _)) => corners(a, b, |a, b| a * b),
            Some(("negative", [a], _)) => Ok(both(a)?.map(|end| -end).into()),
            Some(("cast", _, call)) if call.args == [Type::Boolean] => Ok(vec![0.0, 1.0]),
            Some(("cast", [a], call)) if call.args[0].is_numeric() && call.returns.is_numeric() => {
                let [low, high] = both(a)?;
                Ok(match call.returns.digits().map(|(_, scale)| power_of_ten(scale)) {
                    Some(one) => vec![(low * one).floor() / one, (high * one).ceil() / one],
                    None => vec![low, high],
                })
            }
            Some((name, ..)) => Err(format!(
                "the result of {name}, though bounds follow only through CASE, +, - and *"
            )),
            None => Err("a value whose bounds do not follow".to_owned()),
        },
    }
}

/// This gives the same double on every machine, which `powi` does not promise.
pub fn power_of_ten(exponent: u8) -> f64 {
    10_u128.pow(exponent.into()) as f64
}
