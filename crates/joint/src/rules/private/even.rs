//! Keeps the work for one private row small, and from changing the work for any other.
//!
//! Whoever runs a job can time it. So no operand is skipped, constants are short, no function takes
//! time that grows faster than its argument, and a query has only so many calls.

use std::collections::HashSet;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, ScalarValue};
use datafusion::logical_expr::{BinaryExpr, Case, Expr, Operator, lit};
use davy_error::Result;
use davy_functions::Type;
use davy_operators::functions::Eager;

use super::SHORT_VALUE_LEN;
use crate::rules::Offered;
use crate::rules::total::total;
use crate::rules::walk::as_kernel;

/// The most calls of functions for one row, arithmetic included.
const MAX_CALLS: usize = 500;
/// Joining and totalling a row counts as this many terms.
const ROW_TERMS: usize = 16;
/// The kernels that compare one argument with each part of another, and the place of the former.
const SEARCHES: &[(&str, usize)] = &[
    ("btrim", 1),
    ("ilike", 1),
    ("like", 1),
    ("locate", 0),
    ("ltrim", 1),
    ("rtrim", 1),
    ("split_part", 1),
    ("substring_index", 1),
];

/// Rewrites the expressions of one private aggregation.
pub struct Even<'a> {
    table: &'a Offered,
    calls: usize,
    /// The columns that hold text or bytes.
    pub text: HashSet<Column>,
    /// The terms so far, and how many of them are text.
    pub terms: usize,
    pub text_terms: usize,
}

impl<'a> Even<'a> {
    pub fn new(table: &'a Offered) -> Self {
        Self { table, calls: 0, text: HashSet::new(), terms: ROW_TERMS, text_terms: 0 }
    }

    /// Returns the form of `expr` that is also [`total`], or refuses it.
    pub fn rewrite(&mut self, expr: Expr) -> Result<Expr> {
        let expr = total(expr, self.table)?;
        let mut lists = 0;
        expr.apply(|part| {
            self.terms += 1;
            // A constant is short, and a list of them is looked up at once.
            if let Expr::InList(test) = part {
                lists += test.list.len();
            }
            self.text_terms += usize::from(part.as_literal().is_none() && self.is_text(part));
            Ok(TreeNodeRecursion::Continue)
        })?;
        self.terms -= lists;
        Ok(expr.transform_up(|part| Ok(Transformed::yes(self.part(part)?)))?.data)
    }

    pub fn is_text(&self, expr: &Expr) -> bool {
        let is_text = |ty: &Type| matches!(ty, Type::String | Type::Binary);
        match expr {
            Expr::Column(slot) => self.text.contains(slot),
            Expr::Literal(value, _) => {
                Type::from_arrow(&value.data_type()).is_some_and(|ty| is_text(&ty))
            }
            Expr::Case(case) => {
                case.when_then_expr.iter().take(1).any(|(_, then)| self.is_text(then))
            }
            _ => as_kernel(expr).is_some_and(|(call, _)| is_text(&call.returns)),
        }
    }

    fn part(&mut self, part: Expr) -> Result<Expr> {
        if let Some((call, args)) = as_kernel(&part) {
            self.calls += 1;
            if self.calls > MAX_CALLS {
                return self.refuse(format!("calls over {MAX_CALLS} functions for each row"));
            }
            let sought = SEARCHES.iter().find(|(name, _)| *name == call.name);
            if sought.and_then(|(_, at)| args.get(*at)).is_some_and(|it| it.as_literal().is_none())
            {
                return self
                    .refuse(format!("gives {} a pattern that is not a constant", call.name));
            }
        }
        Ok(match part {
            Expr::Literal(value, _) if value.data_type().is_nested() => {
                return self.refuse("uses an array, a map or a struct".into());
            }
            Expr::Literal(value, _) if length(&value) as u64 > SHORT_VALUE_LEN => {
                return self.refuse(format!("has a constant of over {SHORT_VALUE_LEN} bytes"));
            }
            // DataFusion stops going through such a list once every row has matched.
            Expr::InList(test) if test.list.iter().any(|item| item.as_literal().is_none()) => {
                return self.refuse(
                    "has IN with a list that is not of constants, for which OR will do,".into(),
                );
            }
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::And, right }) => {
                Eager::And.function().call(vec![*left, *right])
            }
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) => {
                Eager::Or.function().call(vec![*left, *right])
            }
            Expr::Case(Case { expr: None, when_then_expr: branches, else_expr }) => {
                let otherwise = else_expr.map_or(lit(ScalarValue::Null), |value| *value);
                let pairs = branches.into_iter().flat_map(|(test, value)| [*test, *value]);
                Eager::Case.function().call(pairs.chain([otherwise]).collect())
            }
            other => other,
        })
    }

    fn refuse(&self, how: String) -> Result<Expr> {
        Err(self.table.refusal(format_args!("{how} before it aggregates")))
    }
}

fn length(value: &ScalarValue) -> usize {
    match value {
        ScalarValue::Binary(Some(bytes)) => bytes.len(),
        other => other.try_as_str().flatten().map_or(0, str::len),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::datatypes::Schema;
    use datafusion::logical_expr::{LogicalTableSource, col};
    use davy_analyzer::logical::{case, has};

    use super::*;

    #[test]
    fn no_operand_is_left_that_a_batch_could_skip() {
        let source = Arc::new(LogicalTableSource::new(Arc::new(Schema::empty())));
        let table = Offered { offer: Default::default(), rows: 0, source };
        let lazy = case([(col("a").and(col("b")), col("c").or(col("d")))], None);
        let even = Even::new(&table).rewrite(lazy).unwrap();
        assert_eq!(even.column_refs().len(), 4);
        assert!(!has(&even, |part| matches!(part, Expr::Case(_) | Expr::BinaryExpr(_))));
    }
}
