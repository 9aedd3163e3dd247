//! Estimates the share of rows that may pass a test, if values are spread evenly and columns are
//! independent.

use std::collections::HashMap;

use datafusion::common::ScalarValue;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};

use super::Estimate;

/// The share that passes a test of which nothing is known.
pub const UNKNOWN: f64 = 0.3;
/// The share that passes LIKE, another function, or equality with a value of unknown frequency.
const SEARCH: f64 = 0.08;

impl Estimate {
    pub(super) fn passing(&self, test: &Expr) -> f64 {
        // The two ends of a range are not independent.
        let (mut ranges, mut share) = (HashMap::new(), 1.0);
        for part in split_conjunction(test) {
            match self.as_bound(part) {
                Some((slot, from, to)) => {
                    let (start, end): &mut (f64, f64) = ranges.entry(slot).or_insert((0.0, 1.0));
                    (*start, *end) = (start.max(from), end.min(to));
                }
                None => share *= self.passing_one(part),
            }
        }
        // The product is taken in a fixed order, so that one query always gets one plan.
        let mut widths: Vec<_> =
            ranges.values().map(|(start, end)| (end - start).max(0.001)).collect();
        widths.sort_by(f64::total_cmp);
        share * widths.iter().product::<f64>()
    }

    fn passing_one(&self, test: &Expr) -> f64 {
        let one_value = |expr| self.values(expr).map_or(SEARCH, |values| 1.0 / values.distinct);
        match test {
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => match op {
                Operator::Or => 1.0 - (1.0 - self.passing(left)) * (1.0 - self.passing(right)),
                Operator::Eq if right.column_refs().is_empty() && left.try_as_col().is_some() => {
                    one_value(left)
                }
                Operator::Eq => SEARCH,
                Operator::NotEq => 1.0 - SEARCH,
                _ => UNKNOWN,
            },
            Expr::InList(list) if !list.negated && list.expr.try_as_col().is_some() => {
                (list.list.len() as f64 * one_value(&list.expr)).min(1.0)
            }
            Expr::Not(test) => (1.0 - self.passing(test)).max(SEARCH),
            Expr::Like(like) if like.negated => 1.0 - SEARCH,
            Expr::Like(_) | Expr::ScalarFunction(_) | Expr::IsNull(_) => SEARCH,
            Expr::IsNotNull(_) => 1.0,
            _ => UNKNOWN,
        }
    }

    /// Reads a comparison with a constant as the part of the slot's range that passes, within 0 to
    /// 1.
    fn as_bound<'e>(&self, test: &'e Expr) -> Option<(&'e Expr, f64, f64)> {
        let Expr::BinaryExpr(BinaryExpr { left, op, right }) = test else { return None };
        let (least, most) = self.values(left)?.range?;
        let at = (number(right.as_literal()?)? - least) / (most - least + 1.0);
        let next = at + 1.0 / (most - least + 1.0);
        match op {
            Operator::Lt => Some((left, 0.0, at)),
            Operator::LtEq => Some((left, 0.0, next)),
            Operator::Gt => Some((left, next, 1.0)),
            Operator::GtEq => Some((left, at, 1.0)),
            _ => None,
        }
    }
}

/// Returns a number, a date or a timestamp in the unit in which it is stored.
pub fn number(value: &ScalarValue) -> Option<f64> {
    match *value {
        ScalarValue::Int8(value) => value.map(f64::from),
        ScalarValue::Int16(value) => value.map(f64::from),
        ScalarValue::Int32(value) | ScalarValue::Date32(value) => value.map(f64::from),
        ScalarValue::Int64(value) | ScalarValue::TimestampMicrosecond(value, _) => {
            value.map(|n| n as f64)
        }
        ScalarValue::Decimal128(value, ..) => value.map(|n| n as f64),
        _ => None,
    }
}
