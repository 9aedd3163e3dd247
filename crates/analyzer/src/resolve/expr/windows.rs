//! Window functions, and the frames that they and aggregates range over.

use std::fmt;

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::expr::{NullTreatment, WindowFunction, WindowFunctionParams};
use datafusion::logical_expr::{
    Expr, SortExpr, WindowFrame, WindowFrameBound, WindowFrameUnits, WindowFunctionDefinition,
    cast, lit,
};
use davy_error::{Result, invalid, unsupported};
use davy_functions::Type;
use davy_operators::code::UserAggregate;
use davy_operators::functions::{Between, IGNORING_NULLS, Sliding, WINDOW, find};
use davy_syntax::{Call, Frame, FrameBound, Node, Over, Window, direction, each, listed, same};

use super::aggregates::each_aggregate;
use super::calls::{kernel, wrong_count};
use super::value::texts;
use super::{Scope, Value, comparable};
use crate::logical::case;

pub const NAMES: &[&str] = &[
    "cume_dist",
    "dense_rank",
    "lag",
    "lead",
    "nth_value",
    "ntile",
    "percent_rank",
    "rank",
    "row_number",
];

const SO_FAR: &str = "BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW";

pub struct SortKey {
    pub value: Value,
    pub descending: bool,
    pub nulls_first: bool,
}

/// A resolved `OVER` clause.
struct Spec {
    partition: Vec<Expr>,
    order: Vec<SortExpr>,
    frame: WindowFrame,
    /// The last arguments of [`Between`], if the time zone decides where the frame ends.
    ends: Option<Vec<Expr>>,
    /// How Spark writes the partitioning and order, and the frame.
    text: (String, String),
}

impl Scope<'_> {
    pub(crate) fn sort_key(&self, node: &Node) -> Result<SortKey> {
        Ok(match node {
            Node::Sorted { value, descending, nulls_first } => SortKey {
                value: self.resolve(value)?,
                descending: *descending,
                nulls_first: *nulls_first,
            },
            other => SortKey { value: self.resolve(other)?, descending: false, nulls_first: true },
        })
    }

    pub(crate) fn window_function(&self, call: &Call) -> Result<Value> {
        let (name, args) = (call.name.as_str(), self.arguments(&call.args)?);
        let mut spec = self.spec_of(call)?;
        if spec.order.is_empty() {
            invalid!(
                class = "WINDOW_FUNCTION_FRAME_NOT_ORDERED",
                "{name} needs a window with ORDER BY."
            );
        }
        let given = spec.text.1.clone();
        let mut text = format!("{name}({})", texts(&args));
        let value = match (name, args.as_slice()) {
            ("nth_value", [value, place, flag @ ..]) if flag.len() < 2 => {
                let ignore_nulls =
                    call.ignore_nulls || flag.iter().any(|flag| flag.expr == lit(true));
                let args = vec![value.expr.clone(), lit(positive(place, "The place")?)];
                let text = format!(
                    "{name}({}, {}){}",
                    value.text,
                    place.text,
                    if ignore_nulls { " ignore nulls" } else { "" }
                );
                return self.framed_value(
                    call,
                    name,
                    args,
                    ignore_nulls,
                    value.clone().written(text),
                );
            }
            ("lag" | "lead", [value, rest @ ..]) if rest.len() < 3 => {
                let offset = rest.first().cloned().unwrap_or(Value::int(1));
                let default = rest
                    .get(1)
                    .map_or_else(|| Value::null(Type::Void), |value| Ok(value.clone()))?;
                text = format!("{name}({}, {}, {})", value.text, offset.text, default.text);
                let rows = offset.constant_integer("The offset")?;
                let ahead = if name == "lag" { rows.saturating_neg() } else { rows };
                spec.text.1 = format!("ROWS BETWEEN {ahead} FOLLOWING AND {ahead} FOLLOWING");
                shifted(
                    &spec,
                    value,
                    ahead,
                    self.coerce(default, &value.ty, name)?,
                    call.ignore_nulls,
                )?
            }
            ("ntile", [buckets]) => {
                spec.ranking(name, vec![lit(positive(buckets, "The number of buckets")?)])?
            }
            ("cume_dist" | "dense_rank" | "percent_rank" | "rank" | "row_number", []) => {
                spec.ranking(name, vec![])?
            }
            _ => return wrong_count(name, args.len()),
        };
        if self.window(call.over.as_ref())?.frame.is_some() && given != spec.text.1 {
            invalid!(
                class = "WINDOW_FUNCTION_AND_FRAME_MISMATCH",
                "{name} cannot have the frame {given}."
            );
        }
        Ok(spec.name(value.written(if name.ends_with("rank") {
            text.to_uppercase()
        } else {
            text
        })))
    }

    /// Calls one of DataFusion's functions that pick a value from the frame. The result has the
    /// type and text of `like`.
    pub(crate) fn framed_value(
        &self,
        call: &Call,
        name: &str,
        args: Vec<Expr>,
        ignore_nulls: bool,
        like: Value,
    ) -> Result<Value> {
        let spec = self.spec_of(call)?;
        Ok(spec.name(Value { expr: spec.function(name, args, ignore_nulls)?, ..like }))
    }

    /// Turns each aggregate in a value into one over a window.
    pub(crate) fn windowed(&self, value: Value, over: &Over) -> Result<Value> {
        let spec = self.spec(self.window(Some(over))?)?;
        let expr = each_aggregate(value.expr.clone(), |aggregate| {
            let (function, mut params) = (aggregate.func, aggregate.params);
            if !params.order_by.is_empty() {
                unsupported!("{} over a window", value.text);
            }
            if spec.ends.is_some() && function.inner().is::<UserAggregate>() {
                unsupported!(
                    "{} over a RANGE of days or months in a time zone but UTC",
                    value.text
                );
            }
            if let Some(filter) = params.filter {
                params.args[0] = case([(*filter, params.args[0].clone())], None);
            }
            let can_retract = matches!(function.name(), "count" | "min" | "max")
                || function.name() == "sum" && !value.ty.is_floating();
            // The optimizer may evaluate a frame in reverse, which would reverse `array_agg`'s
            // list.
            let only_grows = spec.frame.is_ever_expanding() && function.name() != "array_agg";
            let function = match only_grows || can_retract {
                true => function,
                false => Sliding::function(function),
            };
            Ok(spec.apply(
                WindowFunctionDefinition::AggregateUDF(function),
                params.args,
                params.null_treatment,
            ))
        })?;
        Ok(spec.name(Value { expr, ..value }))
    }

    fn window<'w>(&'w self, over: Option<&'w Over>) -> Result<&'w Window> {
        match over {
            Some(Over::Window(window)) => Ok(window),
            Some(Over::Named(name)) => {
                match self.windows.iter().find(|(known, _)| same(known, name)) {
                    Some((_, window)) => Ok(window),
                    None => {
                        invalid!(
                            class = "MISSING_WINDOW_SPECIFICATION",
                            "No WINDOW clause defines {name}."
                        )
                    }
                }
            }
            None => invalid!(
                class = "WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE",
                "A window function needs OVER."
            ),
        }
    }

    fn spec_of(&self, call: &Call) -> Result<Spec> {
        if call.distinct || call.filter.is_some() || !call.within_group.is_empty() {
            unsupported!("DISTINCT, FILTER or WITHIN GROUP in {} over a window", call.name);
        }
        self.spec(self.window(call.over.as_ref())?)
    }

    fn spec(&self, window: &Window) -> Result<Spec> {
        let partition = self.arguments(&window.partition)?;
        let mut keys = each(&window.order, |key| self.sort_key(key))?;
        let clause = |words, list: String| {
            if list.is_empty() { list } else { format!("{words} BY {list} ") }
        };
        let text = clause("PARTITION", texts(&partition)) + &clause("ORDER", listed(&keys));
        let whole = Frame { rows: true, start: FrameBound::Unbounded, end: FrameBound::Unbounded };
        let so_far = Frame { rows: false, start: FrameBound::Unbounded, end: FrameBound::Current };
        let frame = window.frame.as_ref().unwrap_or(if keys.is_empty() { &whole } else { &so_far });
        let (frame, frame_text) = self.frame(frame, &mut keys)?;
        let (partition, order) = (each(&partition, comparable)?, each(&keys, SortKey::expr)?);
        let ends = self.ends_in_zone(&frame, &keys)?;
        Ok(Spec { partition, order, frame, ends, text: (text, frame_text) })
    }

    /// Resolves a frame, and returns its text too. A range may change the type of its sort key, to
    /// one that its offsets can be added to.
    fn frame(&self, frame: &Frame, keys: &mut [SortKey]) -> Result<(WindowFrame, String)> {
        let mut bound = |end: &FrameBound, unbounded: &str| {
            let (offset, way) = match end {
                FrameBound::Unbounded => {
                    return Ok((
                        bound(unbounded, ScalarValue::UInt64(None)),
                        format!("UNBOUNDED {unbounded}"),
                    ));
                }
                FrameBound::Current => {
                    return Ok((WindowFrameBound::CurrentRow, "CURRENT ROW".to_owned()));
                }
                FrameBound::Preceding(offset) => {
                    (self.resolve(offset)?, ["PRECEDING", "FOLLOWING"])
                }
                FrameBound::Following(offset) => {
                    (self.resolve(offset)?, ["FOLLOWING", "PRECEDING"])
                }
            };
            let text = format!("{} {}", offset.text, way[0]);
            let mut offset = if frame.rows {
                Value::long(offset.constant_integer("A frame's end")?)
            } else {
                self.distance(offset, keys)?
            }
            .constant("A frame's end")?;
            let negative = offset < ScalarValue::new_zero(&offset.data_type())?;
            offset = if negative { offset.arithmetic_negate()? } else { offset };
            let offset = if frame.rows { offset.cast_to(&DataType::UInt64)? } else { offset };
            Ok::<_, davy_error::Error>((bound(way[usize::from(negative)], offset), text))
        };
        let ((start, from), (end, to)) =
            (bound(&frame.start, "PRECEDING")?, bound(&frame.end, "FOLLOWING")?);
        let text = format!("{} BETWEEN {from} AND {to}", if frame.rows { "ROWS" } else { "RANGE" });
        let is_whole = start.is_unbounded() && end.is_unbounded();
        if is_backwards(&start, &end) || !frame.rows && !is_whole && keys.is_empty() {
            invalid!(
                class = "DATATYPE_MISMATCH",
                "The frame {text} ends before it starts, or lacks ORDER BY."
            );
        }
        let units =
            if frame.rows || is_whole { WindowFrameUnits::Rows } else { WindowFrameUnits::Range };
        Ok((WindowFrame::new_bounds(units, start, end), text))
    }

    fn distance(&self, offset: Value, keys: &mut [SortKey]) -> Result<Value> {
        let [SortKey { value: key, .. }] = keys else {
            invalid!(
                class = "DATATYPE_MISMATCH",
                "A RANGE frame with an offset needs exactly one sort key."
            );
        };
        match (&key.ty, &offset.ty) {
            (Type::Date, days) if days.is_integral() => {
                *key = Value::new(cast(key.expr.clone(), DataType::Int32), Type::Int)
            }
            (Type::Date, Type::Duration(..)) => {
                *key = self.cast(key.clone(), &Type::TimestampNtz)?
            }
            _ => {}
        }
        if key.ty.is_datetime() && offset.ty.is_interval() {
            return Ok(offset);
        }
        if !key.ty.is_numeric() || !offset.ty.is_numeric() {
            invalid!(
                class = "DATATYPE_MISMATCH",
                "A frame cannot reach {} from a key of type {}.",
                offset.text,
                key.ty
            );
        }
        if key.ty.is_integral() {
            *key = self.cast(key.clone(), &Type::Long)?;
        }
        self.cast(offset, &key.ty)
    }
}

impl Spec {
    fn apply(
        &self,
        fun: WindowFunctionDefinition,
        args: Vec<Expr>,
        null_treatment: Option<NullTreatment>,
    ) -> Expr {
        let (partition_by, order_by) = (self.partition.clone(), self.order.clone());
        let (fun, args, window_frame, null_treatment) = match &self.ends {
            None => (fun, args, self.frame.clone(), null_treatment),
            Some(ends) => {
                let fun =
                    Between::function(fun, null_treatment == Some(NullTreatment::IgnoreNulls));
                (fun.into(), [args, ends.clone()].concat(), WindowFrame::new(None), None)
            }
        };
        let params = WindowFunctionParams {
            args,
            partition_by,
            order_by,
            window_frame,
            null_treatment,
            filter: None,
            distinct: false,
        };
        WindowFunction { fun, params }.into()
    }

    fn function(&self, name: &str, args: Vec<Expr>, ignore_nulls: bool) -> Result<Expr> {
        let name = format!("{name}{}", if ignore_nulls { IGNORING_NULLS } else { "" });
        Ok(self.apply(find(&WINDOW, &name)?.into(), args, None))
    }

    fn ranking(&mut self, name: &str, args: Vec<Expr>) -> Result<Value> {
        self.text.1 = format!("{} {SO_FAR}", if name == "cume_dist" { "RANGE" } else { "ROWS" });
        let ty =
            if matches!(name, "cume_dist" | "percent_rank") { Type::Double } else { Type::Int };
        Ok(Value::new(cast(self.function(name, args, false)?, ty.arrow()), ty))
    }

    fn name(&self, value: Value) -> Value {
        let text = format!("{} OVER ({}{})", value.text, self.text.0, self.text.1);
        value.written(text)
    }
}

impl SortKey {
    pub fn expr(&self) -> Result<SortExpr> {
        let mut key = comparable(&self.value)?;
        // Spark sorts a NULL inside a struct or array as the least value, whereas Arrow follows
        // `nulls_first`. Where those disagree, sort by an encoded key.
        if self.value.ty.is_nested() && self.nulls_first == self.descending {
            let bytes = kernel(
                "sort_key",
                [Value::new(key.clone(), self.value.ty.clone())],
                Type::Binary,
                false,
            );
            key = case([(key.is_not_null(), bytes.expr)], None);
        }
        Ok(SortExpr::new(key, !self.descending, self.nulls_first))
    }
}

impl fmt::Display for SortKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.value.text, direction(self.descending, self.nulls_first))
    }
}

/// Returns the value `ahead` rows later, or `default` if there is no such row. DataFusion's own
/// `lead` and `lag` accept only a constant default.
fn shifted(
    spec: &Spec,
    value: &Value,
    ahead: i64,
    default: Value,
    ignore_nulls: bool,
) -> Result<Value> {
    let name = if ahead < 0 { "lag" } else { "lead" };
    let shift = |expr| spec.function(name, vec![expr, lit(ahead.saturating_abs())], ignore_nulls);
    let expr = match default.expr {
        _ if ahead == 0 => value.expr.clone(),
        Expr::Literal(null, _) if null.is_null() => shift(value.expr.clone())?,
        default => {
            let witness =
                if ignore_nulls { value.expr.clone() } else { value.expr.clone().is_null() };
            case([(shift(witness)?.is_null(), default)], Some(shift(value.expr.clone())?))
        }
    };
    Ok(Value::new(expr, value.ty.clone()))
}

fn positive(value: &Value, what: &str) -> Result<i64> {
    match value.constant_integer(what)? {
        number @ 1.. => Ok(number),
        number => invalid!(class = "DATATYPE_MISMATCH", "{what} must be positive, not {number}."),
    }
}

fn bound(way: &str, offset: ScalarValue) -> WindowFrameBound {
    if way == "PRECEDING" {
        WindowFrameBound::Preceding(offset)
    } else {
        WindowFrameBound::Following(offset)
    }
}

fn is_backwards(start: &WindowFrameBound, end: &WindowFrameBound) -> bool {
    use WindowFrameBound::{Following, Preceding};
    match (start, end) {
        _ if start.is_unbounded() || end.is_unbounded() => false,
        (Preceding(start), Preceding(end)) => start < end,
        (Following(start), Following(end)) => start > end,
        (Following(_), Preceding(_)) => true,
        _ => false,
    }
}
