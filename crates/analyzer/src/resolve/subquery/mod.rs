//! Subqueries in expressions. One that gives a single value and does not depend on the outer row is
//! left to DataFusion. Every other becomes a join.

mod domain;

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, Spans};
use datafusion::logical_expr::expr::{Exists, InSubquery};
use datafusion::logical_expr::utils::split_conjunction_owned;
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, Subquery, lit};
use davy_error::{Result, invalid};
use davy_functions::Type;
use davy_syntax::{Plan, each, listed};

use self::domain::{Domain, outer_slots};
use crate::Scope;
use crate::logical::{self, aggregate_call, case, without_dependencies};
use crate::resolve::expr::aggregates::count;
use crate::resolve::expr::calls::kernel;
use crate::resolve::expr::{Value, texts};

impl Scope<'_> {
    pub(crate) fn scalar_subquery(&self, query: &Plan) -> Result<Value> {
        let rows = self.inner().relation(query)?;
        let [column] = rows.columns.as_slice() else {
            invalid!(
                class = "INVALID_SUBQUERY_EXPRESSION",
                "A subquery for one value selects {} columns.",
                rows.columns.len()
            );
        };
        let subquery = subquery(rows.plan.clone(), vec![column.value().expr])?;
        let text = format!("scalarsubquery({})", outer_names(&subquery));
        Ok(Value::new(Expr::ScalarSubquery(subquery), column.ty.clone()).written(text))
    }

    pub(crate) fn exists(&self, query: &Plan) -> Result<Value> {
        let rows = self.inner().relation(query)?;
        let subquery = subquery(rows.plan.clone(), vec![])?;
        let text = format!("exists({})", outer_names(&subquery));
        let expr = match subquery.outer_ref_columns.is_empty() {
            true => summary(rows.enclosed().limit(0, Some(1))?.plan, count(Value::int(1))?.expr)?
                .gt(lit(0_i64)),
            false => Expr::Exists(Exists::new(subquery, false)),
        };
        Ok(Value::boolean(expr).written(text))
    }

    /// Resolves `IN (subquery)`. The values are wrapped in a struct until the join takes them out.
    pub(crate) fn in_subquery(&self, values: Vec<Value>, query: &Plan) -> Result<Value> {
        let rows = self.inner().relation(query)?;
        if values.len() != rows.columns.len() {
            invalid!(
                class = "DATATYPE_MISMATCH",
                "IN has {} values, and its subquery {} columns.",
                values.len(),
                rows.columns.len()
            );
        }
        let text = format!("({} IN (listquery()))", texts(&values));
        let (ours, theirs): (Vec<_>, Vec<_>) =
            each(values.into_iter().zip(&rows.columns), |(value, column)| {
                let (pair, ty) = self.unify(vec![value, column.value()], "IN")?;
                Ok((
                    Value::new(crate::resolve::expr::comparable(&pair[0])?, ty),
                    crate::resolve::expr::comparable(&pair[1])?,
                ))
            })?
            .into_iter()
            .unzip();
        let test =
            InSubquery::new(self.tuple(ours).expr.into(), subquery(rows.plan, theirs)?, false);
        Ok(Value::boolean(Expr::InSubquery(test)).written(text))
    }
}

pub fn has_subquery(expr: &Expr) -> bool {
    needs_join(expr) || logical::has(expr, |part| matches!(part, Expr::ScalarSubquery(_)))
}

pub fn needs_join(expr: &Expr) -> bool {
    logical::has(expr, |part| match part {
        Expr::ScalarSubquery(subquery) => !subquery.outer_ref_columns.is_empty(),
        part => matches!(part, Expr::Exists(_) | Expr::InSubquery(_)),
    })
}

/// Joins `input` with the subqueries in `exprs`, which then refer to those joins' columns.
pub fn attach<'e>(
    input: LogicalPlan,
    exprs: impl IntoIterator<Item = &'e mut Expr>,
) -> Result<LogicalPlan> {
    let mut outer = Outer::new(input);
    exprs.into_iter().try_for_each(|expr| outer.attach(expr))?;
    Ok(outer.rows)
}

/// Filters `input`. An `EXISTS` or `IN` that is a whole conjunct, as in
/// `WHERE x > 0 AND EXISTS (…)`, becomes a semi join, or an anti join if it is negated.
pub fn filter(input: LogicalPlan, test: Expr) -> Result<LogicalPlan> {
    if !needs_join(&test) {
        return logical::filter(input, [test]);
    }
    let (joined, plain): (Vec<_>, Vec<_>) =
        split_conjunction_owned(test).into_iter().partition(needs_join);
    // Conditions that refer to an enclosing query go in the topmost filter, where that query's
    // decorrelation looks for them.
    let (mut last, first): (Vec<_>, Vec<_>) = plain.into_iter().partition(Expr::contains_outer);
    let mut outer = Outer::new(logical::filter(input, first)?);
    for mut test in joined {
        let Some(matches) = outer.matches(&test)? else {
            outer.attach(&mut test)?;
            last.push(test);
            continue;
        };
        let kind = if matches.negated { JoinType::LeftAnti } else { JoinType::LeftSemi };
        outer.rows =
            logical::join(outer.rows, matches.rows.clone(), kind, matches.tests(|equal| equal))?;
        if matches.negated && !matches.pairs.is_empty() {
            last.push(!outer.unknown(&matches)?);
        }
    }
    logical::filter(outer.rows, last)
}

/// Returns the right side of a join without its references to the left, and the tests that replace
/// them.
pub fn lateral(left: &LogicalPlan, right: LogicalPlan) -> Result<(LogicalPlan, Vec<Expr>)> {
    match outer_slots(&right)?.iter().any(|slot| left.schema().has_column(slot)) {
        true => Domain::new(left, &right)?.decorrelate(&right, false),
        false => Ok((right, vec![])),
    }
}

/// The rows that subqueries are evaluated for.
struct Outer {
    rows: LogicalPlan,
    /// Each subquery already joined, and the expression that replaces it. One subquery can occur
    /// twice, as in `(SELECT …) BETWEEN 1 AND 2`.
    joined: Vec<(Expr, Expr)>,
}

/// The rows of an `EXISTS` or `IN`, and what makes one of them match an outer row.
struct Matches {
    rows: LogicalPlan,
    negated: bool,
    correlation: Vec<Expr>,
    /// For `IN`, each outer value and the inner one that it is compared with.
    pairs: Vec<(Expr, Expr)>,
}

impl Matches {
    fn tests(&self, from_equal: fn(Expr) -> Expr) -> Vec<Expr> {
        let equal =
            self.pairs.iter().map(|(ours, theirs)| from_equal(ours.clone().eq(theirs.clone())));
        self.correlation.iter().cloned().chain(equal).collect()
    }
}

impl Outer {
    fn new(rows: LogicalPlan) -> Self {
        Self { rows, joined: vec![] }
    }

    fn attach(&mut self, expr: &mut Expr) -> Result<()> {
        let step = |part: Expr| {
            if let Some((_, known)) = self.joined.iter().find(|(subquery, _)| *subquery == part) {
                return Ok(Transformed::yes(known.clone()));
            }
            let value = match &part {
                Expr::ScalarSubquery(subquery) if needs_join(&part) => {
                    Some(self.scalar(&subquery.subquery)?)
                }
                _ => self.test(&part)?,
            };
            let Some(value) = value else { return Ok(Transformed::no(part)) };
            self.joined.push((part, value.clone()));
            Ok(Transformed::yes(value))
        };
        *expr = std::mem::take(expr).transform_up(step)?.data;
        Ok(())
    }

    /// Joins an `EXISTS` or `IN` and returns its value, or `None` for any other expression. As in
    /// Spark, the value is false where standard SQL gives NULL.
    fn test(&mut self, test: &Expr) -> Result<Option<Expr>> {
        let Some(matches) = self.matches(test)? else { return Ok(None) };
        let found = self.mark(&matches, |equal| equal)?;
        Ok(Some(match (matches.negated, matches.pairs.is_empty()) {
            (false, _) => found,
            (true, true) => !found,
            (true, false) => !found.or(self.unknown(&matches)?),
        }))
    }

    fn matches(&mut self, test: &Expr) -> Result<Option<Matches>> {
        let (subquery, negated, mut ours) = match test {
            Expr::Exists(test) => (&test.subquery.subquery, test.negated, vec![]),
            Expr::InSubquery(InSubquery { expr, subquery, negated })
                if let Expr::ScalarFunction(tuple) = &**expr =>
            {
                (&subquery.subquery, *negated, tuple.args.clone())
            }
            _ => return Ok(None),
        };
        ours.iter_mut().try_for_each(|value| self.attach(value))?;
        let domain = Domain::new(&self.rows, subquery)?;
        let mut theirs: Vec<_> =
            subquery.schema().columns().into_iter().map(Expr::Column).collect();
        let (rows, correlation) = match domain::lift(subquery, &mut theirs)? {
            Some(lifted) => lifted,
            None => domain.decorrelate(subquery, false)?,
        };
        Ok(Some(Matches {
            rows,
            negated,
            correlation,
            pairs: ours.into_iter().zip(theirs).collect(),
        }))
    }

    /// Adds a column that says whether any row matches, and returns it.
    fn mark(&mut self, matches: &Matches, from_equal: fn(Expr) -> Expr) -> Result<Expr> {
        let marked = logical::join(
            self.rows.clone(),
            matches.rows.clone(),
            JoinType::LeftMark,
            matches.tests(from_equal),
        )?;
        let (mut columns, slot) =
            (logical::unchanged(marked.schema().columns()), logical::slot("found"));
        columns.last_mut().expect("the join adds a column").1 = slot.clone();
        self.rows = logical::project(marked, columns)?;
        Ok(slot.into())
    }

    /// Returns the test for whether an `IN` that has found no equal row is NULL, and not false.
    fn unknown(&mut self, matches: &Matches) -> Result<Expr> {
        match matches.pairs.as_slice() {
            [(ours, theirs)] if matches.correlation.is_empty() => {
                // This aggregate is NULL if there are no rows at all.
                let any_null =
                    Expr::AggregateFunction(aggregate_call("bool_or", [theirs.clone().is_null()])?);
                let any_null = summary(matches.rows.clone(), any_null)?;
                Ok(any_null.clone().is_not_null().and(any_null.or(ours.clone().is_null())))
            }
            _ => self.mark(matches, Expr::is_not_false),
        }
    }

    fn scalar(&mut self, subquery: &LogicalPlan) -> Result<Expr> {
        // The value gets a new slot, since an alias can bring the same subquery into several
        // clauses.
        let value = logical::slot("value");
        let renamed = vec![(subquery.schema().columns().remove(0).into(), value.clone())];
        let subquery = &logical::project(subquery.clone(), renamed)?;
        let (mut rows, tests) = Domain::new(&self.rows, subquery)?.decorrelate(subquery, true)?;
        let mut result = Expr::Column(value.clone());
        if without_dependencies(subquery.clone())?.max_rows().is_none_or(|rows| rows > 1) {
            let keys = logical::unchanged(
                rows.schema().columns().into_iter().filter(|slot| *slot != value),
            );
            let [only, rows_found] = ["value", "rows"].map(logical::slot);
            let first = Expr::AggregateFunction(aggregate_call("first_value", [result])?);
            rows = logical::aggregate(
                rows,
                keys,
                vec![(first, only.clone()), (count(Value::int(1))?.expr, rows_found.clone())],
            )?;
            result = case([(at_most_one(rows_found), only.into())], None);
        }
        self.rows = logical::join(self.rows.clone(), rows, JoinType::Left, tests)?;
        Ok(result)
    }
}

/// Returns a test that fails the query if `rows` is over 1, and is otherwise true.
fn at_most_one(rows: Column) -> Expr {
    let failure = kernel("too_many_rows", [], Type::Void, false).expr.is_null();
    case([(Expr::Column(rows).gt(lit(1_i64)), failure)], Some(lit(true)))
}

fn subquery(rows: LogicalPlan, values: Vec<Expr>) -> Result<Subquery> {
    let rows = logical::project(
        rows,
        values.into_iter().map(|value| (value, logical::slot("value"))).collect(),
    )?;
    Ok(Subquery {
        outer_ref_columns: rows.all_out_ref_exprs(),
        subquery: Arc::new(rows),
        spans: Spans::new(),
    })
}

/// Returns a scalar subquery for one aggregate over all of `rows`.
fn summary(rows: LogicalPlan, aggregate: Expr) -> Result<Expr> {
    let slot = logical::slot("summary");
    let rows = logical::aggregate(rows, vec![], vec![(aggregate, slot.clone())])?;
    Ok(Expr::ScalarSubquery(subquery(rows, vec![slot.into()])?))
}

fn outer_names(subquery: &Subquery) -> String {
    listed(outer_slots(&subquery.subquery).unwrap_or_default().iter().map(logical::hint))
}
