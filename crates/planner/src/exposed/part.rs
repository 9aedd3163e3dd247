//! A subtree of a plan, as a query for Spark and the steps that must wait for its reply.
//!
//! A filter or an expression that Spark cannot evaluate does not end a part. It is deferred, and
//! Spark goes on to the joins above it. A deferred step meets only rows that it would have met in
//! its original place, so it fails no query that would have succeeded.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::Field;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, Result, internal_datafusion_err};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{
    Expr, Filter, LogicalPlan, LogicalPlanBuilder, Projection, lit, when,
};
use davy_optimizer::Estimate;

use super::copies::Copies;
use super::reply::{POSITION, Reply, ValueSource};
use super::terms::Terms;
use crate::inspect::is_fixed;

/// A larger reply costs more to fetch and hold than the sealed files do to scan.
const MAX_REPLY_ROWS: f64 = 8e6;

/// A subtree that Spark can do. Each name in it is unique in the whole query, so parts can be
/// joined without renaming.
#[derive(Clone, Default)]
pub struct Part {
    /// The subtree to run if Spark is not asked after all. Its subqueries are split already.
    pub original: LogicalPlan,
    /// The `SELECT` for Spark.
    pub select: String,
    /// The `ORDER BY` clause of the reply, or an empty string.
    pub order: String,
    /// Whether the operator above needs each distinct row only once.
    pub is_distinct: bool,
    pub tables: Vec<Arc<Copies>>,
    /// The subtree's columns that Spark has.
    pub terms: Terms,
    /// The values that a reply can give, and the steps that make others from them.
    pub origins: Vec<(Field, ValueSource)>,
    pub steps: Vec<DeferredStep>,
    /// For each column of the subtree, the name of its value in `origins` or `steps`.
    pub values: HashMap<Column, String>,
    /// The share of Spark's rows that the deferred filters are expected to drop.
    pub dropped: f64,
    /// Whether Spark does more than read a table.
    pub is_useful: bool,
    /// Whether a step is random or a user's code. It must meet each of its rows exactly once, so
    /// nothing more can be added to the part.
    pub is_closed: bool,
}

/// Work that is done on Spark's reply, because Spark cannot do it.
#[derive(Clone)]
pub enum DeferredStep {
    Filter(Expr),
    /// Adds a column. `keeps_null` says that it is one of Spark's columns under another type, and
    /// so is NULL wherever that column is.
    Extend {
        name: String,
        value: Expr,
        keeps_null: bool,
    },
}

impl Part {
    /// Rewrites an expression over the subtree's columns as one over this part's values.
    pub fn renamed(&self, expr: &Expr) -> Result<Expr> {
        let rename = |part| match part {
            Expr::Column(column) => self.value(&column).map(Transformed::yes),
            other => Ok(Transformed::no(other)),
        };
        Ok(expr.clone().unalias().transform_up(rename)?.data)
    }

    /// Gives Spark the tests that it can evaluate, and defers the others. All are over the columns
    /// of `original`.
    pub fn filter(mut self, tests: Vec<&Expr>) -> Result<Self> {
        let (mut given, mut kept) = (Vec::new(), Vec::new());
        for test in tests {
            match self.terms.test(test) {
                Some(sql) => given.push(sql),
                None => kept.push(test.clone()),
            }
        }
        if !given.is_empty() {
            self.select = format!("SELECT * FROM ({}) WHERE {}", self.select, given.join(" AND "));
            self.is_useful = true;
        }
        if let Some(test) = conjunction(kept) {
            self.is_closed |= is_fixed(&test);
            self.steps.push(DeferredStep::Filter(self.renamed(&test)?));
            let tested = LogicalPlan::Filter(Filter::try_new(test, self.original.clone().into())?);
            let share = Estimate::from_plan(&tested).rows
                / Estimate::from_plan(&self.original).rows.max(1.0);
            self.dropped = 1.0 - (1.0 - self.dropped) * share.min(1.0);
        }
        Ok(self)
    }

    pub fn limit(self, skip: usize, fetch: Option<usize>) -> Option<Self> {
        // Spark counts these in 32 bits.
        i32::try_from(skip.checked_add(fetch.unwrap_or(0))?).ok().filter(|_| self.is_exact())?;
        let fetch = fetch.map_or(String::new(), |rows| format!(" LIMIT {rows}"));
        let skip = if skip == 0 { String::new() } else { format!(" OFFSET {skip}") };
        let select = format!("SELECT * FROM ({}){}{fetch}{skip}", self.select, self.order);
        Some(Self { select, ..self })
    }

    /// Returns whether Spark's rows are exactly the subtree's, with no filter deferred.
    pub fn is_exact(&self) -> bool {
        !self.steps.iter().any(|step| matches!(step, DeferredStep::Filter(_)))
    }

    /// Returns whether an outer join may add rows of NULLs before the deferred steps run.
    pub fn keeps_null(&self) -> bool {
        self.steps.iter().all(|step| matches!(step, DeferredStep::Extend { keeps_null: true, .. }))
    }

    /// Returns how many rows Spark is expected to have.
    pub fn rows(&self) -> f64 {
        Estimate::from_plan(&self.original).rows / (1.0 - self.dropped).max(f64::EPSILON)
    }

    /// Returns a plan that gives the subtree's rows from Spark's reply, or the original subtree if
    /// asking Spark would not pay. Unused columns are pruned later.
    pub fn into_plan(mut self) -> Result<LogicalPlan> {
        if !self.is_useful {
            return Ok(self.original);
        }
        if self.rows() > MAX_REPLY_ROWS {
            tracing::info!("Spark is not given a part, since its reply would be too large");
            return Ok(self.original);
        }
        let named =
            |column: Column| Ok(self.value(&column)?.alias_qualified(column.relation, column.name));
        let columns = self.original.schema().columns().into_iter().map(named);
        let columns = columns.collect::<Result<_>>()?;
        let (steps, is_sorted) = (std::mem::take(&mut self.steps), !self.order.is_empty());
        let reply = provider_as_source(Arc::new(Reply::new(self)));
        let mut plan = LogicalPlanBuilder::scan("spark", reply, None)?.build()?;
        let mut earlier: Option<Expr> = None;
        for step in steps {
            plan = match step {
                // DataFusion may merge filters and try them in any order, unless they are in a CASE.
                DeferredStep::Filter(mut test) => {
                    if let Some(earlier) = earlier {
                        test = when(earlier, test).otherwise(lit(false))?;
                    }
                    earlier = Some(test.clone());
                    LogicalPlan::Filter(Filter::try_new(test, plan.into())?)
                }
                DeferredStep::Extend { name, value, .. } => {
                    let all = plan.schema().columns().into_iter().map(Expr::Column);
                    let all = all.chain([value.alias(name)]).collect();
                    LogicalPlan::Projection(Projection::try_new(all, plan.into())?)
                }
            };
        }
        if is_sorted {
            let position = Expr::Column(Column::new_unqualified(POSITION));
            plan = LogicalPlanBuilder::new(plan).sort([position.sort(true, false)])?.build()?;
        }
        Projection::try_new(columns, plan.into()).map(LogicalPlan::Projection)
    }

    fn value(&self, column: &Column) -> Result<Expr> {
        let name =
            self.values.get(column).ok_or_else(|| internal_datafusion_err!("no {column}"))?;
        Ok(match self.origins.iter().any(|(field, _)| field.name() == name) {
            true => Expr::Column(Column::new(Some("spark"), name)),
            false => Expr::Column(Column::new_unqualified(name)),
        })
    }
}
