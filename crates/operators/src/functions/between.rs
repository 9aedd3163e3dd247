//! A function over a `RANGE` frame whose ends are given for each row.
//!
//! DataFusion finds the ends by adding a constant to the sort key, but the length of a day or a
//! month depends on the time zone.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, make_comparator};
use arrow::compute::SortOptions;
use arrow::datatypes::{FieldRef, Schema};
use datafusion_common::{Result, ScalarValue, internal_err};
use datafusion_expr::function::{AccumulatorArgs, PartitionEvaluatorArgs, WindowUDFFieldArgs};
use datafusion_expr::{
    Accumulator, LimitEffect, PartitionEvaluator, Signature, Volatility, WindowFunctionDefinition,
    WindowUDF, WindowUDFImpl,
};
use datafusion_physical_expr::PhysicalExpr;

use super::{IGNORING_NULLS, WINDOW, find, find_aggregate};

const AGGREGATE: &str = "aggregate_between_";
const VALUE: &str = "value_between_";
/// How many arguments describe the frame.
const FRAME_ARGS: usize = 5;

/// A window function that applies `inner` to each row's frame. It gets whole groups, in the key's
/// order.
///
/// Five arguments follow the inner function's own: the key, the frame's start, its end, whether the
/// order is descending, and whether NULLs are first. An end whose type is void is unbounded.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Between {
    name: String,
    inner: WindowFunctionDefinition,
    signature: Signature,
}

impl Between {
    pub fn function(inner: WindowFunctionDefinition, ignore_nulls: bool) -> Arc<WindowUDF> {
        let name = match &inner {
            WindowFunctionDefinition::WindowUDF(function) => format!("{VALUE}{}", function.name()),
            WindowFunctionDefinition::AggregateUDF(function) => {
                let suffix = if ignore_nulls { IGNORING_NULLS } else { "" };
                format!("{AGGREGATE}{}{suffix}", function.name())
            }
        };
        let signature = Signature::variadic_any(Volatility::Immutable);
        Arc::new(WindowUDF::new_from_impl(Self { name, inner, signature }))
    }

    /// Rebuilds the function from its name in a plan, or returns `None` if
    /// [`function`](Self::function) makes no such name.
    pub(super) fn named(name: &str) -> Option<Result<Arc<WindowUDF>>> {
        let inner = match name.strip_prefix(AGGREGATE) {
            Some(inner) => find_aggregate(inner.trim_end_matches(IGNORING_NULLS)).map(Into::into),
            None => find(&WINDOW, name.strip_prefix(VALUE)?).map(Into::into),
        };
        Some(inner.map(|inner| Self::function(inner, name.ends_with(IGNORING_NULLS))))
    }
}

impl WindowUDFImpl for Between {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn field(&self, args: WindowUDFFieldArgs) -> Result<FieldRef> {
        let field = self.inner.return_field(own(args.input_fields()), args.name())?;
        Ok(Arc::new(field.as_ref().clone().with_name(args.name()).with_nullable(true)))
    }

    fn limit_effect(&self, _: &[Arc<dyn PhysicalExpr>]) -> LimitEffect {
        LimitEffect::Unknown
    }

    fn partition_evaluator(
        &self,
        args: PartitionEvaluatorArgs,
    ) -> Result<Box<dyn PartitionEvaluator>> {
        let (exprs, fields) = (own(args.input_exprs()), own(args.input_fields()));
        Ok(Box::new(match &self.inner {
            WindowFunctionDefinition::WindowUDF(function) => {
                let args = PartitionEvaluatorArgs::new(exprs, fields, false, false);
                Evaluator::Value(function.partition_evaluator_factory(args)?)
            }
            WindowFunctionDefinition::AggregateUDF(function) => {
                let args = AccumulatorArgs {
                    return_field: function.return_field(fields)?,
                    schema: &Schema::empty(),
                    ignore_nulls: self.name.ends_with(IGNORING_NULLS),
                    order_bys: &[],
                    is_reversed: false,
                    name: function.name(),
                    is_distinct: false,
                    exprs,
                    expr_fields: fields,
                };
                Evaluator::Aggregate(function.create_sliding_accumulator(args)?)
            }
        }))
    }
}

#[derive(Debug)]
enum Evaluator {
    Value(Box<dyn PartitionEvaluator>),
    Aggregate(Box<dyn Accumulator>),
}

impl PartitionEvaluator for Evaluator {
    fn evaluate_all(&mut self, args: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        let (values, frame) = args.split_at(own(args).len());
        let part = |rows: Range<usize>| -> Vec<_> {
            values.iter().map(|column| column.slice(rows.start, rows.len())).collect()
        };
        let mut last = 0..0;
        let answer = |frame: Range<usize>| match self {
            Self::Value(function) => function.evaluate(values, &frame),
            Self::Aggregate(accumulator) => {
                if last.end < frame.end {
                    accumulator.update_batch(&part(last.end..frame.end))?;
                }
                if last.start < frame.start {
                    accumulator.retract_batch(&part(last.start..frame.start))?;
                }
                last = frame;
                accumulator.evaluate()
            }
        };
        ScalarValue::iter_to_array(frames(frame, rows)?.map(answer).collect::<Result<Vec<_>>>()?)
    }
}

/// Returns the range of rows in each row's frame. As in Spark, neither end ever moves back.
fn frames(args: &[ArrayRef], rows: usize) -> Result<impl Iterator<Item = Range<usize>>> {
    let [key, start, end, descending, nulls_first] = args else {
        return internal_err!("a frame takes {FRAME_ARGS} arguments");
    };
    let is_set = |flag: &ArrayRef| flag.as_boolean().has_true();
    let order = SortOptions::new(is_set(descending), is_set(nulls_first));
    let comparator = |end: &ArrayRef| {
        (!end.data_type().is_null()).then(|| make_comparator(key, end, order)).transpose()
    };
    let (to_start, to_end) = (comparator(start)?, comparator(end)?);
    Ok((0..rows).scan(0..0, move |frame, row| {
        while frame.end < rows && to_end.as_ref().is_none_or(|by| by(frame.end, row).is_le()) {
            frame.end += 1;
        }
        while frame.start < frame.end
            && to_start.as_ref().is_some_and(|by| by(frame.start, row).is_lt())
        {
            frame.start += 1;
        }
        Some(frame.clone())
    }))
}

/// Returns the arguments of the inner function.
fn own<T>(args: &[T]) -> &[T] {
    &args[..args.len().saturating_sub(FRAME_ARGS)]
}
