//! Aggregates. Each becomes an expression over DataFusion's aggregates, which `relation::aggregate`
//! then computes.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::expr::{AggregateFunction, NullTreatment};
use datafusion::logical_expr::{AggregateUDF, Expr, SortExpr, cast, lit};
use davy_error::{Result, invalid, unsupported};
use davy_functions::{MAX_DIGITS, Type};
use davy_operators::functions::{AGGREGATE, find};
use davy_syntax::{Call, Node, each, listed};

use super::calls::{adapted, adopted, conformed, wrong_count};
use super::value::texts;
use super::{Layer, Scope, Value, comparable, is_same};
use crate::logical::{aggregate_call, case};
use crate::resolve::library;

/// The aggregates that are defined here. The others are in the library's `aggregates.def`.
pub const NAMES: &[&str] = &[
    "any_value",
    "array_agg",
    "avg",
    "collect_list",
    "collect_set",
    "count",
    "first",
    "first_value",
    "last",
    "last_value",
    "max",
    "max_by",
    "mean",
    "min",
    "min_by",
    "sum",
    "try_avg",
    "try_sum",
];

/// A sum of decimals with up to this many digits cannot overflow 128 bits: no table has enough
/// rows.
const SAFE_DIGITS: u8 = 22;

/// The keys of a query with grouping sets.
#[derive(Clone)]
pub struct Grouping {
    pub keys: Vec<Value>,
    /// A bit for each key that a row's set leaves out. The last key has the lowest.
    pub id: Value,
}

impl Scope<'_> {
    /// Returns the scope of an aggregate's arguments. In `HAVING max(x) > 0`, x is the input's
    /// column even if the query selects an x.
    pub(super) fn inside_aggregate(&self, call: &Call) -> Self {
        let mut inside = self.clone();
        if call.over.is_none() {
            inside.layers.sort_by_key(|layer| matches!(layer, Layer::Aliases(_)));
        }
        inside
    }

    pub(crate) fn aggregate(&self, call: &Call) -> Result<Value> {
        let inside = self.inside_aggregate(call);
        let name = call.name.as_str();
        let args = match (name, call.args.as_slice()) {
            ("count", [Node::Star { qualifier, .. }])
                if !qualifier.is_empty() && !call.distinct =>
            {
                invalid!(
                    class = "INVALID_USAGE_OF_STAR_WITH_TABLE_IDENTIFIER_IN_COUNT",
                    "Write count(*), or name the columns."
                )
            }
            ("count", [Node::Star { .. } | Node::Several(_)]) if !call.distinct => {
                vec![Value::int(1)]
            }
            (_, args) => inside.arguments(args)?,
        };
        let args =
            if call.distinct { each(args, |arg| inside.for_distinct(name, arg))? } else { args };
        if matches!(name, "first" | "first_value" | "last" | "last_value" | "any_value") {
            return inside.pick(call, args);
        }
        if call.ignore_nulls {
            invalid!(class = "INVALID_SQL_SYNTAX", "{name} does not take IGNORE NULLS.");
        }
        let value = match call.within_group.as_slice() {
            [] if name == "mode" && args.len() == 2 && args[1].expr == lit(false) => {
                library::call(&inside, name, args[..1].to_vec())?
            }
            [] if NAMES.contains(&name) => inside.basic(call, &args)?,
            [] => library::call(&inside, name, args)?,
            order => inside.within_group(name, args, order)?,
        };
        inside.modified(call, value)
    }

    fn basic(&self, call: &Call, args: &[Value]) -> Result<Value> {
        let (name, windowed) = (call.name.as_str(), call.over.is_some());
        let value = match (name, args) {
            ("count", [value]) => count(value.clone())?,
            ("count", [first, rest @ ..]) => {
                let present = |value: &Value| value.expr.clone().is_not_null();
                let complete =
                    Value::boolean(rest.iter().map(present).fold(present(first), Expr::and));
                count(self.null_unless(
                    complete,
                    if call.distinct { self.tuple(args.to_vec()) } else { Value::int(1) },
                ))?
            }
            ("sum" | "avg" | "mean", [value]) => self.total(name, value.clone(), call)?,
            ("try_sum" | "try_avg", [value]) => {
                self.leniently().total(&name[4..], value.clone(), call)?
            }
            ("min" | "max", [value]) => self.extreme(name, value, windowed)?,
            ("min_by" | "max_by", [value, key]) => {
                self.extreme_by(&name[..3], value, key, windowed)?
            }
            ("collect_list" | "array_agg", [value]) => self.collect(value, false)?,
            ("collect_set", [value]) if windowed => {
                self.apply("array_distinct", vec![self.collect(value, false)?])?
            }
            ("collect_set", [value]) => {
                self.collect(&Value::new(comparable(value)?, value.ty.clone()), true)?
            }
            _ => return wrong_count(name, args.len()),
        };
        Ok(value.written(format!("{}({})", name.replace("array_agg", "collect_list"), texts(args))))
    }

    /// Resolves a sum or a mean. Exact numbers are added exactly, and only the result can overflow.
    fn total(&self, name: &str, value: Value, call: &Call) -> Result<Value> {
        let value = if value.ty.is_interval() { value } else { self.number(value, name)? };
        let is_sum = name == "sum";
        let returns = match value.ty {
            Type::Decimal(precision, scale) => {
                let (more, finer) = if is_sum { (10, 0) } else { (4, 4) };
                Type::Decimal((precision + more).min(MAX_DIGITS), (scale + finer).min(MAX_DIGITS))
            }
            Type::Months(..) if !is_sum => Type::MONTHS,
            Type::Duration(..) if !is_sum => Type::DURATION,
            Type::Months(..) | Type::Duration(..) => value.ty.clone(),
            _ if is_sum && value.ty.is_integral() => Type::Long,
            _ => {
                return borrowed(
                    if is_sum { "sum" } else { "avg" },
                    vec![self.cast(value, &Type::Double)?],
                );
            }
        };
        let exact = match value.ty {
            Type::Months(..) => self.cast(Value { ty: Type::MONTHS, ..value }, &Type::Long)?,
            Type::Duration(..) => Value::new(cast(value.expr, DataType::Int64), Type::Long),
            _ => value,
        };
        let (precision, scale) = exact.ty.digits().unwrap_or_default();
        let exact = self.cast(exact, &Type::Decimal(precision, scale))?;
        let sum = match exact.expr.clone() {
            exact if precision <= SAFE_DIGITS => aggregate_call("sum", [exact])?,
            exact if call.distinct || call.over.is_some() => {
                aggregate_call("sum", [cast(exact, DataType::Decimal256(66, scale as i8))])?
            }
            exact => aggregate_call("exact_sum", [exact])?,
        };
        let sum = Value::new(Expr::AggregateFunction(sum), Type::Decimal(MAX_DIGITS, scale));
        Ok(match is_sum {
            true => self.kernel("decimal_check", [sum], returns),
            false => self.kernel("decimal_mean", [sum, count(exact)?], returns),
        })
    }

    fn extreme(&self, name: &str, value: &Value, windowed: bool) -> Result<Value> {
        comparable(value)?;
        let expr = match value.ty {
            Type::Float | Type::Double => {
                let extreme = aggregate_call(
                    &format!("float_{name}"),
                    [self.cast(value.clone(), &Type::Double)?.expr],
                )?;
                cast(Expr::AggregateFunction(extreme), value.ty.arrow())
            }
            _ if value.ty.is_nested() => return self.extreme_by(name, value, value, windowed),
            _ => Expr::AggregateFunction(aggregate_call(name, [value.expr.clone()])?),
        };
        Ok(Value::new(expr, value.ty.clone()))
    }

    fn extreme_by(&self, name: &str, value: &Value, key: &Value, windowed: bool) -> Result<Value> {
        let present = key.expr.clone().is_not_null();
        let key = Value::new(comparable(key)?, key.ty.clone());
        // DataFusion's aggregates put a NULL inside a nested value last.
        let key =
            if key.ty.is_nested() { self.kernel("sort_key", [key], Type::Binary) } else { key };
        if windowed {
            // Where keys tie the values are compared too, which DataFusion cannot do for nested ones.
            let is_packed = value.ty.is_nested();
            let packed = if is_packed {
                self.kernel("sort_key", [value.clone()], Type::Binary)
            } else {
                value.clone()
            };
            let pair = self.null_unless(Value::boolean(present), self.tuple(vec![key, packed]));
            let extreme = Expr::AggregateFunction(aggregate_call(name, [pair.expr])?);
            let packed = self.member(Value::new(extreme, pair.ty), 1)?;
            return Ok(if is_packed {
                self.kernel("from_sort_key", [packed], value.ty.clone())
            } else {
                packed
            });
        }
        let mut first = aggregate_call("first_value", [value.expr.clone()])?;
        first.params.order_by = vec![SortExpr::new(key.expr, name == "min", name == "min")];
        first.params.filter = Some(present.into());
        Ok(Value::new(Expr::AggregateFunction(first), value.ty.clone()))
    }

    fn collect(&self, value: &Value, distinct: bool) -> Result<Value> {
        let mut list = aggregate_call("array_agg", [value.expr.clone()])?;
        list.params.null_treatment = Some(NullTreatment::IgnoreNulls);
        list.params.distinct = distinct;
        let list = conformed(Expr::AggregateFunction(list), Type::array(value.ty.clone()));
        self.coalesce(vec![list, self.array(vec![])?])
    }

    /// Resolves `first`, `last` or `any_value`.
    fn pick(&self, call: &Call, args: Vec<Value>) -> Result<Value> {
        let (value, ignore_nulls) = match args.as_slice() {
            [value] => (value, call.ignore_nulls),
            [value, flag] if flag.ty == Type::Boolean => {
                (value, flag.constant("ignoreNulls")? == true.into())
            }
            _ => invalid!(
                class = "DATATYPE_MISMATCH",
                "{} takes a value, and perhaps a boolean.",
                call.name
            ),
        };
        let name = if call.ignore_nulls && call.name != "any_value" {
            call.name.trim_end_matches("_value")
        } else {
            &call.name
        };
        let text = format!("{name}({})", value.text);
        let end = if name.starts_with("last") { "last_value" } else { "first_value" };
        if call.over.is_some() {
            return self.framed_value(
                call,
                end,
                vec![value.expr.clone()],
                ignore_nulls,
                value.clone().written(text),
            );
        }
        let mut picked = aggregate_call(end, [value.expr.clone()])?;
        picked.params.filter = ignore_nulls.then(|| value.expr.clone().is_not_null().into());
        self.modified(
            call,
            Value::new(Expr::AggregateFunction(picked), value.ty.clone()).written(text),
        )
    }

    /// Resolves an aggregate `WITHIN GROUP (ORDER BY …)`.
    fn within_group(&self, name: &str, args: Vec<Value>, order: &[Node]) -> Result<Value> {
        let keys = each(order, |key| self.sort_key(key))?;
        let within = |value: Value, head: &str, keys: String| {
            value.written(format!("{head} WITHIN GROUP (ORDER BY {keys})"))
        };
        let head = format!("{name}({})", texts(&args));
        match (name, keys.as_slice()) {
            ("listagg" | "string_agg", _) => {
                let value = library::call(self, name, args)?;
                let order = each(&keys, |key| key.expr())?;
                let expr = each_aggregate(value.expr.clone(), |mut aggregate| {
                    aggregate.params.order_by = order.clone();
                    Ok(Expr::AggregateFunction(aggregate))
                })?;
                let head = value.text.replacen("string_agg", "listagg", 1);
                Ok(within(Value { expr, ..value }, &head, listed(&keys)))
            }
            ("percentile_cont" | "percentile_disc" | "mode", [key]) => {
                let descending = Value::boolean(lit(key.descending));
                let all = [args, vec![key.value.clone(), descending]].concat();
                let function = if name == "mode" { "_mode_within" } else { name };
                // Spark's name for `mode` has the direction backwards.
                let way = if key.descending != (name == "mode") { " DESC" } else { "" };
                Ok(within(
                    library::call(self, function, all)?,
                    &head,
                    format!("{}{way}", key.value.text),
                ))
            }
            _ => invalid!(
                class = "INVALID_SQL_SYNTAX",
                "{name} does not take this WITHIN GROUP clause."
            ),
        }
    }

    /// Applies a call's `DISTINCT`, `FILTER` and `OVER` to each aggregate within `value`.
    pub(super) fn modified(&self, call: &Call, value: Value) -> Result<Value> {
        let Value { mut expr, ty, mut text, .. } = value;
        if call.distinct {
            if call.over.is_some() {
                invalid!(
                    class = "DISTINCT_WINDOW_FUNCTION_UNSUPPORTED",
                    "An aggregate with OVER cannot have DISTINCT."
                );
            }
            text = text.replacen('(', "(DISTINCT ", 1);
            expr = each_aggregate(expr, |aggregate| self.on_distinct(aggregate))?;
        }
        if let Some(filter) = &call.filter {
            let filter = self.resolve(filter)?;
            text = format!("{text} FILTER (WHERE {})", filter.text);
            expr = filtered(expr, &self.condition(filter, "FILTER")?)?;
        }
        let value = Value::new(expr, ty).written(text);
        match &call.over {
            Some(over) => self.windowed(value, over),
            None => Ok(value),
        }
    }

    /// Converts an argument to a form that is the same for all values that Spark takes to be equal.
    fn for_distinct(&self, name: &str, arg: Value) -> Result<Value> {
        let text = arg.text.clone();
        let arg = match arg.ty {
            Type::Map(..) if name == "count" => {
                self.apply("sort_array", vec![self.apply("map_entries", vec![arg])?]).ok()
            }
            _ => Some(arg),
        };
        match arg.and_then(|arg| Some(Value { expr: comparable(&arg).ok()?, ..arg })) {
            Some(arg) => Ok(Value { text, ..arg }),
            None => unsupported!("DISTINCT over {text}, which holds a map"),
        }
    }

    fn on_distinct(&self, mut aggregate: AggregateFunction) -> Result<Expr> {
        match aggregate.func.name() {
            "count" | "sum" | "avg" | "array_agg" | "var" | "var_pop" | "bit_xor" => {
                aggregate.params.distinct = true
            }
            "min" | "max" | "float_min" | "float_max" | "first_value" | "last_value"
            | "bool_and" | "bool_or" | "bit_and" | "bit_or" => {}
            name => unsupported!("DISTINCT in an aggregate that computes {name}"),
        }
        Ok(Expr::AggregateFunction(aggregate))
    }

    pub(crate) fn grouping(&self, name: &str, args: &[Value]) -> Result<Value> {
        let Some(Grouping { keys, id }) = self.grouping else {
            invalid!(
                class = "UNSUPPORTED_GROUPING_EXPRESSION",
                "{name} needs ROLLUP, CUBE or GROUPING SETS."
            );
        };
        let places: Vec<_> = args
            .iter()
            .map(|arg| keys.iter().position(|key| is_same(&key.expr, &arg.expr)))
            .collect();
        match (name, places.as_slice()) {
            ("grouping", [Some(at)]) => {
                let bit = (id.expr.clone() >> lit((keys.len() - 1 - at) as i64)) & lit(1_i64);
                Ok(Value::new(cast(bit, DataType::Int8), Type::Byte))
            }
            ("grouping_id", _)
                if args.is_empty() || places.iter().copied().eq((0..keys.len()).map(Some)) =>
            {
                Ok(id.clone())
            }
            _ => invalid!(
                class = "GROUPING_COLUMN_MISMATCH",
                "{name}({}) does not match the keys {}.",
                texts(args),
                texts(keys)
            ),
        }
    }
}

/// Rewrites the outermost aggregates of an expression.
pub fn each_aggregate(
    expr: Expr,
    mut rewrite: impl FnMut(AggregateFunction) -> Result<Expr>,
) -> Result<Expr> {
    let step = |expr| match expr {
        Expr::AggregateFunction(aggregate) => {
            Ok(Transformed::new(rewrite(aggregate)?, true, TreeNodeRecursion::Jump))
        }
        other => Ok(Transformed::no(other)),
    };
    Ok(expr.transform_down(step)?.data)
}

/// Makes each aggregate see only the rows that pass `test`. Its arguments are not even computed for
/// the others.
pub fn filtered(expr: Expr, test: &Expr) -> Result<Expr> {
    each_aggregate(expr, |mut aggregate| {
        let params = &mut aggregate.params;
        for arg in
            params.args.iter_mut().filter(|arg| !matches!(arg, Expr::Literal(..) | Expr::Column(_)))
        {
            *arg = case([(test.clone(), arg.clone())], None);
        }
        params.filter =
            Some(params.filter.take().map_or(test.clone(), |own| test.clone().and(*own)).into());
        Ok(Expr::AggregateFunction(aggregate))
    })
}

/// Calls one of DataFusion's aggregates.
pub fn borrowed(name: &str, args: Vec<Value>) -> Result<Value> {
    let udaf: Arc<AggregateUDF> = find(&AGGREGATE, name)?;
    let (args, fields) = adapted(&*udaf, args)?;
    adopted(
        Expr::AggregateFunction(aggregate_call(name, args)?),
        udaf.return_field(&fields)?.data_type(),
    )
}

pub fn count(value: Value) -> Result<Value> {
    let counted = comparable(&value).unwrap_or(value.expr);
    Ok(Value::new(Expr::AggregateFunction(aggregate_call("count", [counted])?), Type::Long))
}
