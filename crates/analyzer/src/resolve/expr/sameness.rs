//! Decides whether two expressions are the same to Spark, as `w * h` and `h * w` are when it
//! groups.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{Expr, Operator, lit};
use davy_operators::functions::Kernel;

pub fn is_same(a: &Expr, b: &Expr) -> bool {
    a == b
        || commutative(a) == commutative(b)
            && a.variant_name() == b.variant_name()
            && a.try_as_col().is_none()
            && a.column_refs() == b.column_refs()
            && canonical(a) == canonical(b)
}

/// Returns the name of an operation whose operands may come in any order and any grouping.
fn commutative(expr: &Expr) -> Option<String> {
    use Operator::*;
    match expr {
        Expr::BinaryExpr(binary) => {
            matches!(binary.op, And | Or | BitwiseAnd | BitwiseOr | BitwiseXor)
                .then(|| binary.op.to_string())
        }
        Expr::ScalarFunction(function) => {
            let call = function.func.inner().downcast_ref::<Kernel>()?.call();
            matches!(call.name.as_str(), "add" | "multiply" | "greatest" | "least")
                .then(|| format!("{} {} {}", call.name, call.returns, call.lenient))
        }
        _ => None,
    }
}

/// Returns a form that is only for comparing, in which a commutative operation is its name and a
/// sorted list of operands.
fn canonical(expr: &Expr) -> Option<Expr> {
    let step = |part: Expr| {
        let name = match (commutative(&part), &part) {
            (Some(name), _) => lit(name),
            (None, Expr::BinaryExpr(binary))
                if binary.left > binary.right
                    && let Some(op) = binary.op.swap() =>
            {
                let (left, right) = (*binary.right.clone(), *binary.left.clone());
                return Ok(Transformed::yes(datafusion::logical_expr::binary_expr(
                    left, op, right,
                )));
            }
            _ => return Ok(Transformed::no(part)),
        };
        let mut operands = Vec::new();
        part.map_children(|operand| {
            match operand {
                Expr::InList(inner) if *inner.expr == name => operands.extend(inner.list),
                other => operands.push(other),
            }
            Ok(Transformed::no(Expr::default()))
        })?;
        operands.sort_by_cached_key(|operand| format!("{operand:?}"));
        Ok(Transformed::yes(name.in_list(operands, false)))
    };
    Some(expr.clone().transform_up(step).ok()?.data)
}
