//! Finds the calls of reusable functions in a plan, and makes the plans that hash and run those
//! calls.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::BooleanArray;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, Result};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Aggregate, Case, Expr, Filter, LogicalPlan, Projection, ScalarUDF};
use davy_functions::Type;
use davy_operators::code::UserScalar;
use davy_operators::code::recall::{Naming, Recall};
use davy_operators::functions::{AGGREGATE, find};
use davy_sealed::Digest;
use davy_sealed::service::Call;

use crate::entries::hash;
use crate::fingerprint;

/// One place in a plan that calls a reusable function.
pub struct CallSite {
    /// The rows that reach the call.
    rows: LogicalPlan,
    function: Arc<ScalarUDF>,
    args: Vec<Expr>,
    /// The hash of the engine, the function's code and its types.
    pub code: Digest,
    pub returns: Type,
    /// The table of results that replaces the call. It must be filled before the plan runs.
    pub recall: Recall,
}

struct Finder {
    engine: Digest,
    sites: Vec<CallSite>,
}

/// Replaces each call by a [`Recall`]. A site's plans need only the earlier sites to be filled.
pub fn replace(plan: LogicalPlan, engine: Digest) -> Result<(LogicalPlan, Vec<CallSite>)> {
    let mut finder = Finder { engine, sites: Vec::new() };
    let plan = plan.transform_up_with_subqueries(|node| finder.node(node))?.data;
    Ok((plan, finder.sites))
}

impl CallSite {
    /// Returns a plan that gives the name of each call, which is a hash of the code and the
    /// arguments.
    pub fn naming(&self) -> Result<LogicalPlan> {
        self.once_each(project(self.rows.clone(), vec![self.name().alias("call")])?)
    }

    /// Returns a plan that gives the name and the result of each of these calls.
    pub fn calling(&self, calls: &HashSet<Call>) -> Result<LogicalPlan> {
        let is_wanted = Recall::new(Type::Boolean, true);
        let yes = BooleanArray::from(vec![true; calls.len()]);
        is_wanted.fill(calls.iter().copied().collect(), Arc::new(yes));

        let slots: Vec<_> = (0..self.args.len()).map(|at| format!("argument {at}")).collect();
        let args = self.args.iter().zip(&slots).map(|(arg, slot)| arg.clone().alias(slot));
        let rows = project(
            self.rows.clone(),
            [self.name().alias("call")].into_iter().chain(args).collect(),
        )?;
        let rows =
            self.once_each(filter(rows, is_wanted.function().call(vec![column("call")]))?)?;
        let args = rows.schema().columns().into_iter().skip(1).map(Expr::Column).collect();
        project(rows, vec![column("call"), self.function.call(args).alias("result")])
    }

    fn name(&self) -> Expr {
        Naming::function(self.code).call(self.args.clone())
    }

    /// Keeps one row for each value of the first column. Rows under a limit are left as they are:
    /// they are few, and with an aggregate above it the limit could pick other rows than the
    /// query's, which reads its table in order.
    fn once_each(&self, rows: LogicalPlan) -> Result<LogicalPlan> {
        let is_limit = |node: &LogicalPlan| Ok(matches!(node, LogicalPlan::Limit(_)));
        if self.rows.exists(is_limit)? {
            return Ok(rows);
        }
        let (any, columns) = (find(&AGGREGATE, "first_value")?, rows.schema().columns());
        let pick =
            |arg: &Column| any.call(vec![arg.clone().into()]).alias(format!("one {}", arg.name));
        let values = columns[1..].iter().map(pick).collect();
        Aggregate::try_new(rows.into(), vec![column("call")], values).map(LogicalPlan::Aggregate)
    }
}

impl Finder {
    fn node(&mut self, node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
        let input = match &node {
            LogicalPlan::Projection(Projection { input, .. })
            | LogicalPlan::Filter(Filter { input, .. })
            | LogicalPlan::Aggregate(Aggregate { input, .. }) => input.clone(),
            LogicalPlan::Window(window) => window.input.clone(),
            _ => return Ok(Transformed::no(node)),
        };
        let names = NamePreserver::new(&node);
        node.map_expressions(|expr| {
            if !davy_optimizer::calls_user_code(&expr) {
                return Ok(Transformed::no(expr));
            }
            let name = names.save(&expr);
            Ok(Transformed::yes(name.restore(self.expr(expr, &input, &[])?)))
        })
    }

    /// Replaces the calls in `expr`, which a row reaches only if each of `tests` in turn is true.
    /// The analyzer has already put in a `CASE` any call that `AND` or `OR` could skip.
    fn expr(&mut self, expr: Expr, input: &LogicalPlan, tests: &[Expr]) -> Result<Expr> {
        let expr = match expr {
            Expr::Case(case @ Case { expr: None, .. }) => return self.case(case, input, tests),
            Expr::Case(_) | Expr::Lambda(_) => return Ok(expr),
            expr => {
                expr.map_children(|child| self.expr(child, input, tests).map(Transformed::yes))?
            }
        };
        let Expr::ScalarFunction(call) = &expr.data else { return Ok(expr.data) };
        let routine = call.func.inner().downcast_ref::<UserScalar>().map(|user| &user.routine);
        let routine = routine.filter(|routine| routine.reusable.is_some() && !call.args.is_empty());
        let Some(routine) = routine else { return Ok(expr.data) };
        let Ok(code) = fingerprint::code(routine).inspect_err(|cause| cause.log("a call")) else {
            return Ok(expr.data);
        };
        let only_if =
            |rest, test| Expr::Case(Case::new(None, vec![(Box::new(test), Box::new(rest))], None));
        let site = CallSite {
            rows: match tests.iter().cloned().rev().reduce(only_if) {
                Some(is_reached) => filter(input.clone(), is_reached)?,
                None => input.clone(),
            },
            function: call.func.clone(),
            args: call.args.clone(),
            code: hash((self.engine, code)),
            returns: routine.returns[0].clone(),
            recall: Recall::new(routine.returns[0].clone(), false),
        };
        let recalled = site.recall.function().call(vec![site.name()]);
        self.sites.push(site);
        Ok(recalled)
    }

    fn case(&mut self, case: Case, input: &LogicalPlan, tests: &[Expr]) -> Result<Expr> {
        let (mut tests, mut branches) = (tests.to_vec(), Vec::new());
        for (test, value) in case.when_then_expr {
            let test = self.expr(*test, input, &tests)?;
            let value =
                self.expr(*value, input, &[&tests[..], std::slice::from_ref(&test)].concat())?;
            tests.push(test.clone().is_not_true());
            branches.push((test.into(), value.into()));
        }
        let otherwise = case.else_expr.map(|value| self.expr(*value, input, &tests)).transpose()?;
        Ok(Expr::Case(Case::new(None, branches, otherwise.map(Box::new))))
    }
}

fn column(name: &str) -> Expr {
    Expr::Column(Column::from_name(name))
}

fn project(rows: LogicalPlan, columns: Vec<Expr>) -> Result<LogicalPlan> {
    Projection::try_new(columns, rows.into()).map(LogicalPlan::Projection)
}

fn filter(rows: LogicalPlan, test: Expr) -> Result<LogicalPlan> {
    Filter::try_new(test, rows.into()).map(LogicalPlan::Filter)
}
