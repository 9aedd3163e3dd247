//! Decides which expressions can fail on a row, and so must not be moved to rows that the query
//! spares them.

use datafusion::logical_expr::Expr;
use davy_analyzer::logical;
use davy_operators::code::UserScalar;
use davy_operators::functions::Kernel;

/// Common kernels that fail for no row. Leaving one out costs only speed.
const TOTAL: &[&str] = &[
    "conform",
    "contains",
    "day",
    "endswith",
    "float_key",
    "from_cell",
    "ilike",
    "length",
    "like",
    "lower",
    "member",
    "month",
    "size",
    "startswith",
    "substring",
    "upper",
    "year",
];

pub fn calls_user_code(expr: &Expr) -> bool {
    logical::has(
        expr,
        |part| matches!(part, Expr::ScalarFunction(call) if call.func.inner().is::<UserScalar>()),
    )
}

pub fn may_fail(expr: &Expr) -> bool {
    calls_user_code(expr)
        || logical::has(expr, |part| {
            let Expr::ScalarFunction(call) = part else { return false };
            let kernel = call.func.inner().downcast_ref::<Kernel>().map(Kernel::call);
            kernel.is_some_and(|kernel| !kernel.lenient && !TOTAL.contains(&kernel.name.as_str()))
        })
}
