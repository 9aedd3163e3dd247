//! Makes the expressions over hidden rows total: for any row, each gives a value or NULL.
//!
//! `1 / (id - 42)` would otherwise tell of one row by failing, and `repeat` by running out of
//! memory. So only listed functions are accepted, and each gives NULL where it would fail.

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Cast, Expr, TryCast, lit};
use davy_analyzer::constant;
use davy_error::Result;
use davy_functions::Call;

use super::Offered;
use super::walk::{as_kernel, kernel};

/// The kernels that cannot make a value much longer, and whose answer is the same on every
/// processor.
const EXACT: &str = "abs add add_months bround btrim cast ceil ceil_to conform contains count_of \
    date_add date_difference date_sub date_trunc day dayname dayofweek dayofyear decimal_check \
    decimal_mean div divide endswith float_key floor floor_to greatest hour ilike isnan last_day \
    least length like locate lower ltrim make_date minute month monthname months_between multiply \
    negative null_unless octet_length plus_interval pmod quarter remainder right round rtrim second \
    sign split_part sqrt startswith substring substring_index subtract timestamp_difference \
    timestampadd timestampdiff trunc upper weekday weekofyear width_bucket year";
/// These may differ in their last bit between processors. Under equal noise, that would show.
const INEXACT: &str = "cbrt exp expm1 ln log log10 log1p log2 pow";

/// Rewrites an expression over the rows of `table`, or refuses it.
pub fn total(expr: Expr, table: &Offered) -> Result<Expr> {
    let step = |part: Expr| Ok(Transformed::yes(total_part(part, table)?));
    Ok(folded(expr)?.transform_up(step)?.data)
}

/// Computes the parts that depend on no row, which may use any function.
pub fn folded(expr: Expr) -> Result<Expr> {
    let fold = |part: Expr| {
        Ok(match (!matches!(part, Expr::Alias(_))).then(|| constant(&part)).flatten() {
            Some(Ok(value)) => Transformed::new(lit(value), true, TreeNodeRecursion::Jump),
            _ => Transformed::no(part),
        })
    };
    Ok(expr.transform_down(fold)?.data)
}

fn total_part(part: Expr, table: &Offered) -> Result<Expr> {
    let refusal = |what: &str| {
        table.refusal(format_args!(
            "uses {what} before it aggregates. Only functions that cannot fail or lengthen a value \
             are allowed there; compute it before the table is offered, or after the aggregation"
        ))
    };
    let is_exact = table.offer.exact().is_some();
    if let Some((call, args)) = as_kernel(&part) {
        let name = call.name.trim_start_matches('_');
        let is_in = |list: &str| list.split_whitespace().any(|listed| listed == name);
        if !(is_in(EXACT) || is_exact && is_in(INEXACT)) {
            return Err(refusal(&format!("the function {name}")));
        }
        if call.args.iter().chain([&call.returns]).any(|ty| ty.is_nested()) {
            return Err(refusal("an array, a map or a struct"));
        }
        return Ok(kernel(Call { lenient: true, is_total: true, ..call.clone() }, args.to_vec()));
    }
    match part {
        // No value of a column's type fails this cast, but another owner's file may hold others.
        Expr::Cast(Cast { expr, field }) => Ok(Expr::TryCast(TryCast { expr, field })),
        Expr::ScalarSubquery(_) if !is_exact => Err(table.refusal(
            "has a subquery before it aggregates; for NOT IN, write NOT EXISTS or an anti join",
        )),
        Expr::AggregateFunction(_)
        | Expr::Alias(_)
        | Expr::BinaryExpr(_)
        | Expr::Case(_)
        | Expr::Column(_)
        | Expr::InList(_)
        | Expr::IsFalse(_)
        | Expr::IsNotFalse(_)
        | Expr::IsNotNull(_)
        | Expr::IsNotTrue(_)
        | Expr::IsNull(_)
        | Expr::IsTrue(_)
        | Expr::Literal(..)
        | Expr::Not(_)
        | Expr::ScalarSubquery(_)
        | Expr::TryCast(_) => Ok(part),
        Expr::ScalarFunction(call) => Err(refusal(&format!("the function {}", call.name()))),
        Expr::WindowFunction(_) => Err(refusal("a window")),
        _ => Err(refusal("a lambda")),
    }
}
