//! Joins.

use datafusion::logical_expr::{Expr, JoinType, LogicalPlan};
use davy_error::{Result, invalid, unsupported};
use davy_syntax::{JoinKind, Matching, each, same};

use super::{Attribute, Relation};
use crate::resolve::{draws, subquery};
use crate::{Scope, logical};

impl Relation {
    /// Joins two relations. `right` may refer to this relation's columns, as a lateral subquery
    /// does.
    pub(crate) fn join(
        &self,
        scope: &Scope,
        right: &Self,
        kind: JoinKind,
        matching: &Matching,
    ) -> Result<Self> {
        let shares =
            right.plan.schema().columns().iter().any(|slot| self.plan.schema().has_column(slot));
        let right = right.with_twins_of(self);
        let right = &if shares { right.copy()? } else { right };
        let mut both = Self::new(logical::one_row(), [&*self.columns, &right.columns].concat());
        both.join_keys = [&*self.join_keys, &right.join_keys].concat();

        let pairs = self.pairs(right, matching)?;
        let mut tests = each(&pairs, |(a, b)| Ok(scope.compare("=", a.value(), b.value())?.expr))?;
        if let Matching::On(test) = matching {
            both.check_sides(scope, std::slice::from_ref(test))?;
            let scope = scope.over(&both);
            both.check_join_condition(&scope, test)?;
            let test = scope.condition(scope.resolve(test)?, "A join")?;
            if logical::has_aggregate(&test) || logical::has_window(&test) {
                invalid!(
                    class = "UNSUPPORTED_EXPR_FOR_OPERATOR",
                    "A join's condition cannot hold an aggregate or a window."
                );
            }
            if draws::has_draw(&test) {
                invalid!(
                    class = "INVALID_NON_DETERMINISTIC_EXPRESSIONS",
                    "A join's condition cannot hold a random value. Select it as a column first."
                );
            }
            tests.push(test);
        }
        let plan = join(self.trimmed()?, right.trimmed()?, kind, tests)?;
        if matches!(kind, JoinKind::Semi | JoinKind::Anti) {
            (both.columns, both.join_keys) = (self.columns.clone(), self.join_keys.clone());
        }
        Self { plan, ..both }.merged(scope, kind, pairs)
    }

    /// Returns the pairs of columns that `USING` or `NATURAL` compares.
    fn pairs(&self, right: &Self, matching: &Matching) -> Result<Vec<(Attribute, Attribute)>> {
        let names = match matching {
            Matching::All | Matching::On(_) => vec![],
            Matching::Using(names) => names.iter().collect(),
            Matching::Natural => {
                // A repeated name is matched as many times as it occurs on the side with fewer.
                let count = |columns: &[Attribute], name| {
                    columns.iter().filter(|c| same(&c.name, name)).count()
                };
                let names = self.columns.iter().map(|column| &column.name).enumerate();
                let is_shared = |at: usize, name| {
                    count(&self.columns[..at], name) < count(&right.columns, name)
                };
                names.filter(|(at, name)| is_shared(*at, name)).map(|(_, name)| name).collect()
            }
        };
        let find = |side: &Self, which: &str, name: &str| -> Result<Attribute> {
            match side.columns.iter().find(|column| same(&column.name, name)) {
                Some(column) => Ok(column.clone()),
                None => invalid!(
                    class = "UNRESOLVED_USING_COLUMN_FOR_JOIN",
                    "The join's {which} side has no column `{name}`."
                ),
            }
        };
        each(names, |name| Ok((find(self, "left", name)?, find(right, "right", name)?)))
    }

    /// Replaces each pair of compared columns by one column, which comes first.
    fn merged(
        mut self,
        scope: &Scope,
        kind: JoinKind,
        pairs: Vec<(Attribute, Attribute)>,
    ) -> Result<Self> {
        let (mut first, mut computed) = (Vec::new(), Vec::new());
        for (left, right) in pairs {
            // A side may have selected the same value again, under another name.
            let is = |column: &Attribute, key: &Attribute| {
                column.slot == key.slot && same(&column.name, &key.name)
            };
            self.columns.retain(|column| !is(column, &left) && !is(column, &right));
            let (shown, hidden) = match kind {
                JoinKind::Semi | JoinKind::Anti => (left, vec![]),
                JoinKind::Right => (right, vec![left]),
                JoinKind::Full => {
                    let either = scope.coalesce(vec![left.value(), right.value()])?;
                    let column = Attribute::new(&left.name, either.ty);
                    computed.push((either.expr, column.slot.clone()));
                    (column, vec![left, right])
                }
                // The keys are equal, so it does not matter which side's is meant.
                JoinKind::Inner => (left, vec![Attribute { twinned: 0, ..right }]),
                _ => (left, vec![right]),
            };
            first.push(shown);
            self.join_keys.extend(hidden);
        }
        Ok(Self {
            plan: logical::extend(self.plan, computed)?,
            columns: [first, self.columns].concat(),
            ..self
        })
    }
}

fn join(
    left: LogicalPlan,
    right: LogicalPlan,
    kind: JoinKind,
    mut tests: Vec<Expr>,
) -> Result<LogicalPlan> {
    let right = match subquery::lateral(&left, right)? {
        (_, correlation)
            if !correlation.is_empty() && !matches!(kind, JoinKind::Inner | JoinKind::Left) =>
        {
            invalid!(
                class = "INVALID_LATERAL_JOIN_TYPE",
                "A lateral join must be an inner, left or cross join."
            )
        }
        (right, correlation) => {
            tests.extend(correlation);
            right
        }
    };
    let kind = match kind {
        JoinKind::Inner => JoinType::Inner,
        JoinKind::Left => JoinType::Left,
        JoinKind::Right => JoinType::Right,
        JoinKind::Full => JoinType::Full,
        JoinKind::Semi => JoinType::LeftSemi,
        JoinKind::Anti => JoinType::LeftAnti,
    };
    match tests.iter().position(subquery::needs_join) {
        None => logical::join(left, right, kind, tests),
        Some(at) if kind == JoinType::Inner => {
            let test = tests.remove(at);
            subquery::filter(logical::join(left, right, kind, tests)?, test)
        }
        Some(_) => unsupported!(
            "IN, EXISTS or a correlated subquery in the condition of a join that is not inner"
        ),
    }
}
