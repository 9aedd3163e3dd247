//! Expressions that depend on the session's time zone, or must not.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, WindowFrame, WindowFrameBound, cast, lit};
use davy_error::Result;
use davy_functions::{Type, Zone};
use davy_syntax::Literal;

use super::calls::borrowed;
use super::windows::SortKey;
use super::{Scope, Value};

const MICROSECONDS_A_DAY: i64 = 86_400_000_000;

impl Scope<'_> {
    /// Resolves the literal `TIMESTAMP 'text'`.
    pub(crate) fn timestamp(&self, text: &str) -> Result<Value> {
        Value::from_literal(&Literal::parse(text, Type::Timestamp, self.zone)?, self.zone.zone())
    }

    /// Returns the current instant. DataFusion's `now` gives an instant too, but its type may lack
    /// a time zone, hence the cast.
    pub(crate) fn now(&self) -> Result<Value> {
        Ok(Value::new(
            cast(borrowed("now", vec![])?.expr, Type::Timestamp.arrow()),
            Type::Timestamp,
        ))
    }

    /// Returns the arguments of `Between` for a frame that reaches days or months from a timestamp,
    /// or `None` if the frame is the same as in UTC.
    pub(super) fn ends_in_zone(
        &self,
        frame: &WindowFrame,
        keys: &[SortKey],
    ) -> Result<Option<Vec<Expr>>> {
        use WindowFrameBound::{CurrentRow, Following, Preceding};
        let [SortKey { value: key, descending, nulls_first }] = keys else { return Ok(None) };
        let differs = |end: &WindowFrameBound| match (end, self.zone.zone()) {
            (CurrentRow, _) | (_, Zone::UTC) => false,
            (Preceding(offset) | Following(offset), zone) => match offset {
                ScalarValue::DurationMicrosecond(Some(micros)) => {
                    *micros >= MICROSECONDS_A_DAY && matches!(zone, Zone::Region(_))
                }
                other => matches!(other, ScalarValue::IntervalYearMonth(Some(_))),
            },
        };
        if key.ty != Type::Timestamp || !(differs(&frame.start_bound) || differs(&frame.end_bound))
        {
            return Ok(None);
        }
        let end = |end: &WindowFrameBound| match end {
            CurrentRow => Ok(key.expr.clone()),
            _ if end.is_unbounded() => Ok(lit(ScalarValue::Null)),
            Preceding(offset) | Following(offset) => {
                let ty = Type::from_arrow(&offset.data_type()).unwrap_or(Type::Void);
                let sign = if matches!(end, Preceding(_)) == *descending { "+" } else { "-" };
                let offset = Value::new(lit(offset.clone()), ty);
                self.arithmetic(sign, key.clone(), offset).map(|moved| moved.expr)
            }
        };
        let (start, end) = (end(&frame.start_bound)?, end(&frame.end_bound)?);
        Ok(Some(vec![key.expr.clone(), start, end, lit(*descending), lit(*nulls_first)]))
    }
}
