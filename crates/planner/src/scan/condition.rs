//! What a filter asks of a file's statistics.
//!
//! DataFusion's `PruningPredicate` would need Arrow arrays of every file's bounds for each query,
//! and cannot see through the kernels by which floats and prefixes are compared.

use datafusion::logical_expr::{BinaryExpr, Expr, LogicalPlan, Operator, lit};
use davy_sealed::manifest::FileEntry;
use davy_sealed::statistics::Bound;

use super::operand::{Operand, bytes, kernel};

/// A condition that a file meets if any of its rows passes a test. Other files may meet it too.
pub enum Condition {
    /// Statistics say nothing of the test.
    Unknown,
    All(Vec<Self>),
    Any(Vec<Self>),
    /// The column with this index has a NULL.
    Null(usize),
    /// The operand has a value that is not NULL, and is wanted.
    Value(Operand, Wanted),
}

pub enum Wanted {
    Any,
    AtLeast(Bound),
    AtMost(Bound),
    Above(Bound),
    Below(Bound),
    /// One of these, which are sorted.
    Among(Vec<Bound>),
    /// None of these, which are sorted.
    Outside(Vec<Bound>),
}

impl Condition {
    /// Returns the condition for `test` to give `answer`, rather than the opposite or NULL, on a
    /// row of `input`.
    pub fn new(test: &Expr, answer: bool, input: &LogicalPlan) -> Self {
        Self::known(test, answer, input).unwrap_or(Self::Unknown)
    }

    /// Returns whether a file meets the condition. Statistics that are absent rule nothing out.
    pub fn admits(&self, file: &FileEntry) -> bool {
        match self {
            Self::Unknown => true,
            Self::All(parts) => parts.iter().all(|part| part.admits(file)),
            Self::Any(parts) => parts.iter().any(|part| part.admits(file)),
            Self::Null(column) => file.columns.get(*column).is_none_or(|of| of.nulls != Some(0)),
            Self::Value(operand, wanted) => file.columns.get(operand.column).is_none_or(|stats| {
                stats.nulls != Some(file.rows)
                    && operand.range(stats).is_none_or(|(lower, upper)| wanted.meets(lower, upper))
            }),
        }
    }

    fn known(test: &Expr, answer: bool, input: &LogicalPlan) -> Option<Self> {
        let operand = |value: &Expr| Operand::new(value, input);
        match (test, answer) {
            (Expr::Alias(alias), _) => Self::known(&alias.expr, answer, input),
            (Expr::Not(test), _) => Self::known(test, !answer, input),
            (Expr::IsTrue(test), true) | (Expr::IsNotTrue(test), false) => {
                Self::known(test, true, input)
            }
            (Expr::IsFalse(test), true) | (Expr::IsNotFalse(test), false) => {
                Self::known(test, false, input)
            }
            (Expr::IsNull(value), true) | (Expr::IsNotNull(value), false) => {
                Some(Self::Null(operand(value)?.column))
            }
            (Expr::IsNull(value) | Expr::IsNotNull(value), _) => {
                Some(Self::Value(operand(value)?, Wanted::Any))
            }
            (Expr::BinaryExpr(BinaryExpr { left, op, right }), _) => match op {
                Operator::And | Operator::Or => {
                    let parts = [left, right].map(|part| Self::new(part, answer, input));
                    Some(Self::joined(parts, (*op == Operator::And) == answer))
                }
                _ if left.as_literal().is_some() => {
                    Self::compared(operand(right)?, op.swap()?, left, answer)
                }
                _ => Self::compared(operand(left)?, *op, right, answer),
            },
            (Expr::InList(list), _) => {
                let value = operand(&list.expr)?;
                // A NULL in the list matches no row.
                let is_null = |item: &Expr| item.as_literal().is_some_and(|item| item.is_null());
                let items = list.list.iter().filter(|item| !is_null(item));
                let mut items: Vec<_> =
                    items.map(|item| value.place(item)).collect::<Option<_>>()?;
                items.sort_unstable();
                let wanted = if answer == list.negated { Wanted::Outside } else { Wanted::Among };
                Some(Self::Value(value, wanted(items)))
            }
            // The optimizer moves a test that a filter repeats into a projection below it.
            (Expr::Column(slot), _) if let LogicalPlan::Projection(node) = input => {
                let test = node.expr.get(node.schema.maybe_index_of_column(slot)?)?;
                Self::known(test, answer, &node.input)
            }
            (Expr::Column(_), _) => {
                Self::compared(operand(test)?, Operator::Eq, &lit(answer), true)
            }
            (_, true) => {
                let (value, prefix) = required_prefix(test)?;
                let value = operand(value).filter(Operand::is_text)?;
                let (lower, upper) = Bound::starting_with(prefix);
                let above = Self::Value(value.clone(), Wanted::AtLeast(lower));
                Some(Self::All(vec![above, Self::Value(value, Wanted::AtMost(upper))]))
            }
            (_, false) => None,
        }
    }

    fn joined(parts: [Self; 2], needs_both: bool) -> Self {
        match (parts, needs_both) {
            ([Self::Unknown, other] | [other, Self::Unknown], true) => other,
            ([Self::Unknown, _] | [_, Self::Unknown], false) => Self::Unknown,
            (parts, true) => Self::All(parts.into()),
            (parts, false) => Self::Any(parts.into()),
        }
    }

    fn compared(value: Operand, op: Operator, constant: &Expr, answer: bool) -> Option<Self> {
        let (op, place) = (if answer { op } else { op.negate()? }, value.place(constant)?);
        let wanted = match op {
            Operator::Eq | Operator::IsNotDistinctFrom => Wanted::Among(vec![place]),
            Operator::NotEq => Wanted::Outside(vec![place]),
            Operator::IsDistinctFrom => {
                let null = Self::Null(value.column);
                return Some(Self::Any(vec![
                    null,
                    Self::Value(value, Wanted::Outside(vec![place])),
                ]));
            }
            // A place that is not exact is shared by values on both sides of the constant.
            Operator::Gt if place.is_exact() => Wanted::Above(place),
            Operator::Lt if place.is_exact() => Wanted::Below(place),
            Operator::Gt | Operator::GtEq => Wanted::AtLeast(place),
            Operator::Lt | Operator::LtEq => Wanted::AtMost(place),
            _ => return None,
        };
        Some(Self::Value(value, wanted))
    }
}

impl Wanted {
    /// Returns whether a wanted value may lie within these bounds.
    #[inline]
    fn meets(&self, lower: Bound, upper: Bound) -> bool {
        match self {
            Self::Any => true,
            Self::AtLeast(place) => upper >= *place,
            Self::AtMost(place) => lower <= *place,
            Self::Above(place) => upper > *place,
            Self::Below(place) => lower < *place,
            Self::Among(places) => {
                let first = places.get(places.partition_point(|place| *place < lower));
                first.is_some_and(|place| *place <= upper)
            }
            Self::Outside(places) => {
                lower != upper || !lower.is_exact() || places.binary_search(&lower).is_err()
            }
        }
    }
}

/// Returns the value that `startswith` or `LIKE` tests, and the bytes that it must start with.
fn required_prefix(test: &Expr) -> Option<(&Expr, &[u8])> {
    match kernel(test)? {
        ("startswith", [value, prefix]) => Some((value, bytes(prefix)?)),
        ("like", [value, pattern, escape]) => {
            // A pattern with an escape may be malformed, which must remain an error.
            let (pattern, &[escape]) = (bytes(pattern)?, bytes(escape)?) else { return None };
            let prefix = pattern.split(|byte| b"%_".contains(byte)).next()?;
            (!pattern.contains(&escape)).then_some((value, prefix))
        }
        _ => None,
    }
}
