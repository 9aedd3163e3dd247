//! `UNION`, `INTERSECT` and `EXCEPT`.

use datafusion::logical_expr::{Expr, LogicalPlan, lit};
use davy_error::{Result, invalid};
use davy_functions::Type;
use davy_syntax::{Group, Node, Select, SetOperator, each};

use super::{Attribute, Relation};
use crate::Scope;
use crate::logical::{self, case};
use crate::resolve::expr::Value;
use crate::resolve::expr::coerce::{Widening, widest};

impl Relation {
    /// Applies a set operator. Columns are matched by position, and widened to their common types.
    pub(crate) fn combine(
        &self,
        scope: &Scope,
        other: &Self,
        how: SetOperator,
        all: bool,
    ) -> Result<Self> {
        if self.columns.len() != other.columns.len() {
            let (ours, theirs) = (self.columns.len(), other.columns.len());
            invalid!(
                class = "NUM_COLUMNS_MISMATCH",
                "One side has {ours} columns and the other {theirs}."
            );
        }
        let mut columns: Vec<Attribute> = Vec::new();
        for (ours, theirs) in self.columns.iter().zip(&other.columns) {
            let ty = widest(
                [&ours.ty, &theirs.ty],
                Widening::Strings,
                &format!("the column {}", ours.name),
            )?;
            // A chain of unions that keeps its slots can be flattened.
            let keeps = ty == ours.ty && columns.iter().all(|column| column.slot != ours.slot);
            let slot = if keeps { ours.slot.clone() } else { logical::slot(&ours.name) };
            columns.push(Attribute { ty, slot, ..ours.clone() });
        }
        let is_union = matches!(how, SetOperator::Union) && all;
        let file = self.file.clone().filter(|_| is_union && other.file.is_some());
        let sides = each([self, other], |side| {
            let pairs = side.columns.iter().zip(&columns).chain(side.file.iter().zip(&file));
            let values = each(pairs, |(from, to)| {
                Ok((scope.cast(from.value(), &to.ty)?.expr, to.slot.clone()))
            })?;
            logical::project(side.plan.clone(), values)
        })?;
        match how {
            _ if is_union => Ok(Self { file, ..Self::new(logical::union(sides)?, columns) }),
            SetOperator::Union => Self::new(logical::union(sides)?, columns).distinct(None),
            _ => Self::compare_counts(scope, sides, columns, how, all),
        }
    }

    /// Computes `INTERSECT` or `EXCEPT` by counting each distinct row on both sides, and repeating
    /// it as often as the operator requires for those counts.
    fn compare_counts(
        scope: &Scope,
        sides: Vec<LogicalPlan>,
        columns: Vec<Attribute>,
        how: SetOperator,
        all: bool,
    ) -> Result<Self> {
        let side = Attribute::new("side", Type::Int);
        let sides = each(sides.into_iter().zip(0..), |(rows, at)| {
            logical::extend(rows, vec![(lit::<i32>(at), side.slot.clone())])
        })?;
        let count = |at: i32| {
            let from_side =
                Value::new(case([(side.value().expr.eq(lit(at)), lit(1))], None), Type::Int);
            Node::call("count", [from_side.into()])
        };
        let group = Group {
            keys: columns.iter().map(|column| column.value().into()).collect(),
            sets: None,
        };
        let mut counted = Self::new(logical::union(sides)?, columns)
            .select(scope, &Select::grouped(group, vec![count(0), count(1)]))?;
        let counts = counted.columns.split_off(counted.columns.len() - 2);
        let [left, right]: [Expr; 2] = [0, 1].map(|at| counts[at].value().expr);
        let times = match how {
            SetOperator::Intersect => case([(left.clone().lt(right.clone()), left)], Some(right)),
            _ if all => left - right,
            _ => case([(right.eq(lit(0_i64)), left)], None),
        };
        let mut plan = logical::filter(counted.plan, [times.clone().gt(lit(0_i64))])?;
        if all {
            let copies =
                scope.apply("sequence", vec![Value::long(1), Value::new(times, Type::Long)])?;
            plan = logical::unnest(plan, vec![(copies.expr, logical::slot("copy"))], false)?;
        }
        Ok(Self::new(plan, counted.columns))
    }
}
