//! Finds where expressions draw random values, and for which rows.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{BinaryExpr, Case, Expr, Operator};
use davy_error::Result;
use davy_operators::functions::Kernel;
use davy_operators::random::Draw;

use crate::logical;

/// A place that draws random values: a call such as `rand()`, or a higher-order function whose
/// lambda has such a call and so draws once per element.
pub struct Site {
    pub value: Expr,
    /// The conditions under which a row evaluates `value`. Spark advances the random sequence only
    /// for rows that meet them all.
    pub tests: Vec<Expr>,
}

pub fn as_draw(expr: &Expr) -> Option<&Draw> {
    if let Expr::ScalarFunction(call) = expr { Draw::in_function(&call.func) } else { None }
}

pub fn has_draw(expr: &Expr) -> bool {
    logical::has(expr, |part| as_draw(part).is_some())
}

/// Returns the id of each draw, as often as it occurs.
pub fn ids<'e>(exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<u64> {
    let calls =
        exprs.into_iter().flat_map(|expr| logical::parts(expr, |part| as_draw(part).is_some()));
    calls.filter_map(as_draw).map(|draw| draw.id).collect()
}

/// Returns the first site that is `wanted`, with the tests that hold wherever it occurs.
pub fn first(exprs: &[&mut Expr], wanted: impl Fn(&Expr) -> bool) -> Result<Option<Site>> {
    let mut sites = Vec::new();
    exprs.iter().try_for_each(|expr| find(expr, &[], &mut sites))?;
    let mut sites = sites.into_iter().filter(|site| wanted(&site.value));
    let Some(mut first) = sites.next() else { return Ok(None) };
    for other in sites.filter(|other| other.value == first.value) {
        first.tests.retain(|test| other.tests.contains(test));
    }
    Ok(Some(first))
}

fn find(expr: &Expr, tests: &[Expr], sites: &mut Vec<Site>) -> Result<()> {
    if !has_draw(expr) {
        return Ok(());
    }
    let and = |test: Expr| [tests, &[test]].concat();
    if let Some((first, passes, second)) = short_circuit(expr) {
        find(first, tests, sites)?;
        return find(second, &and(passes(first.clone())), sites);
    }
    match expr {
        Expr::Case(Case { expr: None, when_then_expr: branches, else_expr }) => {
            let mut tests = tests.to_vec();
            for (when, then) in branches {
                find(when, &tests, sites)?;
                find(then, &[&tests[..], &[*when.clone()]].concat(), sites)?;
                tests.push(when.clone().is_not_true());
            }
            else_expr.iter().try_for_each(|value| find(value, &tests, sites))
        }
        Expr::HigherOrderFunction(call) => {
            let (lambdas, values): (Vec<_>, Vec<_>) =
                call.args.iter().partition(|arg| matches!(arg, Expr::Lambda(_)));
            values.into_iter().try_for_each(|value| find(value, tests, sites))?;
            if lambdas.into_iter().any(has_draw) {
                sites.push(Site { value: expr.clone(), tests: tests.to_vec() });
            }
            Ok(())
        }
        _ if as_draw(expr).is_some() => {
            sites.push(Site { value: expr.clone(), tests: tests.to_vec() });
            Ok(())
        }
        _ => {
            // Aggregates and windows take their arguments from other rows, which the tests do not
            // cover.
            let is_apart = matches!(expr, Expr::AggregateFunction(_) | Expr::WindowFunction(_));
            let tests = if is_apart { &[] } else { tests };
            expr.apply_children(|part| {
                find(part, tests, sites)?;
                Ok(TreeNodeRecursion::Continue)
            })?;
            Ok(())
        }
    }
}

type Test = fn(Expr) -> Expr;

/// Splits an operation whose second operand Spark may skip into `(first, test, second)`: Spark
/// evaluates `second` only if `first` passes `test`. In `a AND rand() < 0.5`, a row draws only if
/// `a IS NOT FALSE`. Returns `None` for any other expression.
fn short_circuit(expr: &Expr) -> Option<(&Expr, Test, &Expr)> {
    match expr {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => match op {
            Operator::And => Some((left, Expr::is_not_false, right)),
            Operator::Or => Some((left, Expr::is_not_true, right)),
            Operator::IsNotDistinctFrom => None,
            _ => Some((left, Expr::is_not_null, right)),
        },
        Expr::ScalarFunction(call) if let [a, b] = &call.args[..] => {
            match call.func.inner().downcast_ref::<Kernel>()?.call().name.as_str() {
                "add" | "subtract" | "multiply" => Some((a, Expr::is_not_null, b)),
                "divide" | "remainder" | "div" | "pmod" => Some((b, Expr::is_not_null, a)),
                _ => None,
            }
        }
        _ => None,
    }
}
