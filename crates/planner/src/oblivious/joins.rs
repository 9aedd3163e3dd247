//! Compiles joins of two tables. A join on a unique key is a lookup, and outer, semi and anti joins
//! are otherwise built from inner joins.

use datafusion::common::{Column, NullEquality};
use datafusion::logical_expr::{BinaryExpr, Expr, Join, JoinType, LogicalPlan, Operator};
use davy_circuits::{Aggregate, Fault, Lookup, Table, Value, Word};
use davy_error::{Result, refuse};
use davy_functions::Type;

use super::expressions::binary;
use super::relation::{CompiledRows, Needed, same_as, with_refs};
use super::{Compiler, cannot};

/// Without a bound, a join that has no unique key tests every pair of rows. That is allowed for up
/// to this many pairs, or if one side has at most `SHORT` rows.
const MAX_PAIRS: usize = 1 << 22;
const SHORT: usize = 64;

/// What makes a left and a right row match.
#[derive(Clone, Default)]
pub struct On {
    pub keys: Vec<(Expr, Expr)>,
    pub tests: Vec<Expr>,
    pub nulls_match: bool,
}

impl On {
    pub fn swapped(&self) -> Self {
        Self {
            keys: self.keys.iter().cloned().map(|(left, right)| (right, left)).collect(),
            ..self.clone()
        }
    }

    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.keys.iter().flat_map(|(left, right)| [left, right]).chain(&self.tests)
    }

    /// Returns whether each left row can match at most one row of `right`.
    pub fn picks_one_of(&self, right: &CompiledRows) -> bool {
        right.is_unique(self.keys.iter().map(|(_, right)| right))
    }
}

impl Compiler<'_> {
    pub(super) fn any_join(
        &mut self,
        plan: &LogicalPlan,
        join: &Join,
        needed: &Needed,
    ) -> Result<CompiledRows> {
        use JoinType::*;
        if let Some(rows) = self.inner_joins(plan, needed)? {
            return Ok(rows);
        }
        if join.null_aware {
            cannot!("this form of NOT IN");
        }
        let nulls_match = join.null_equality == NullEquality::NullEqualsNull;
        let mut on =
            On { keys: join.on.clone(), tests: join.filter.iter().cloned().collect(), nulls_match };
        let used = with_refs(needed, on.exprs());
        let (mut left, mut right) =
            (self.relation(&join.left, &used)?, self.relation(&join.right, &used)?);
        if let Right | RightSemi | RightAnti | RightMark = join.join_type {
            (left, right, on) = (right, left, on.swapped());
        }
        match join.join_type {
            Inner => self.inner(left, right, &on, needed),
            Left | Right => self.outer(left, right, &on, needed),
            Full => {
                let matched = self.outer(left.clone(), right.clone(), &on, needed)?;
                self.with_unmatched(matched, right, left, &on.swapped(), needed)
            }
            kind => {
                let (mut rows, found) = self.exists(left, right, &on, needed)?;
                match (kind, plan.schema().columns().pop()) {
                    (LeftMark | RightMark, Some(mark)) => {
                        rows.add(mark, &Type::Boolean, Value::bool(found))
                    }
                    (LeftAnti | RightAnti, _) => rows.table.live = rows.table.live.and_not(found),
                    _ => rows.table.live = rows.table.live & found,
                }
                Ok(rows)
            }
        }
    }

    pub(super) fn inner(
        &mut self,
        left: CompiledRows,
        right: CompiledRows,
        on: &On,
        needed: &Needed,
    ) -> Result<CompiledRows> {
        let (forward, backward) = (on.picks_one_of(&right), on.swapped().picks_one_of(&left));
        if backward && (!forward || self.flow.rows(&left.table) < self.flow.rows(&right.table)) {
            return self.inner(right, left, &on.swapped(), needed);
        }
        let rows = if forward {
            let (keys, most) = (right.keys.clone(), right.table.most);
            let (mut rows, found) = self.look_up(left, right, on, needed, false)?;
            rows.table.live = rows.table.live & found;
            if backward {
                rows.keys.extend(keys);
                rows.table.most = rows.table.most.min(most);
            }
            // A key that found a match has no more distinct values than the right side has rows.
            let joined_on: Vec<_> = on.keys.iter().filter_map(|(left, _)| same_as(left)).collect();
            rows.slots
                .iter_mut()
                .filter(|slot| joined_on.contains(&&slot.name))
                .for_each(|slot| slot.distinct = slot.distinct.min(most));
            rows
        } else {
            self.many_to_many(left, right, on, needed)?
        };
        let mut rows = self.filter(rows, &on.tests)?.keep(needed);
        if let (false, true, Some(bound)) =
            (forward, on.keys.is_empty() && !on.tests.is_empty(), self.bound)
        {
            rows.table = self.flow.bounded(rows.table, bound, Fault::JoinBound);
        }
        Ok(rows)
    }

    fn many_to_many(
        &mut self,
        mut left: CompiledRows,
        mut right: CompiledRows,
        on: &On,
        needed: &Needed,
    ) -> Result<CompiledRows> {
        let [few, many] =
            [left.table.most.min(right.table.most), left.table.most.max(right.table.most)];
        let keys = left
            .keys
            .iter()
            .flat_map(|a| right.keys.iter().map(|b| [&a[..], b].concat()))
            .collect();
        if let Some(bound) =
            self.bound.filter(|bound| !on.keys.is_empty() && *bound < few.saturating_mul(many))
        {
            let (left_key, right_key) = self.keys(&mut left, &mut right, on)?;
            let [left, right] = [left, right].map(|rows| rows.keep(&with_refs(needed, &on.tests)));
            let table = self.flow.join(
                (left.table, left_key),
                (right.table, right_key),
                on.nulls_match,
                bound,
            );
            return Ok(CompiledRows { table, slots: [left.slots, right.slots].concat(), keys });
        }
        if few > SHORT && few.saturating_mul(many) > MAX_PAIRS.max(self.bound.unwrap_or(0)) {
            let sides = format!("{many} and {few} rows");
            match on.keys.is_empty() {
                true => {
                    cannot!("a join of {sides} with no equality, unless --bound allows every pair")
                }
                false => refuse!(
                    "in oblivious mode a join of {sides} needs a bound, as neither side's key is known to be unique; \
                     seal one with --unique, or give the most rows that it may have with --bound (davy.bound in Python)"
                ),
            }
        }
        let same = if on.nulls_match { Operator::IsNotDistinctFrom } else { Operator::Eq };
        let equal: Vec<_> = on
            .keys
            .iter()
            .map(|(a, b)| datafusion::logical_expr::binary_expr(a.clone(), same, b.clone()))
            .collect();
        let [long, short] = if left.table.most == many { [left, right] } else { [right, left] };
        let table = self.flow.product(long.table, short.table);
        self.filter(CompiledRows { table, slots: [long.slots, short.slots].concat(), keys }, &equal)
    }

    fn outer(
        &mut self,
        left: CompiledRows,
        right: CompiledRows,
        on: &On,
        needed: &Needed,
    ) -> Result<CompiledRows> {
        if !on.picks_one_of(&right) {
            let matched = self.inner(left.clone(), right.clone(), on, needed)?;
            return self.with_unmatched(matched, left, right, on, needed);
        }
        let theirs: Vec<_> = right.slots.iter().map(|slot| slot.name.clone()).collect();
        let (mut rows, found) = self.look_up(left, right, on, needed, true)?;
        let found = self.passes(&mut rows, &on.tests, found)?;
        for (slot, value) in rows
            .slots
            .iter_mut()
            .zip(&mut rows.table.columns)
            .filter(|(slot, _)| theirs.contains(&slot.name))
        {
            (slot.distinct, value.present) =
                (slot.distinct.saturating_add(1), value.present & found);
        }
        Ok(rows.keep(needed))
    }

    /// Adds the left rows that match nothing, with NULL in the other columns.
    fn with_unmatched(
        &mut self,
        mut matched: CompiledRows,
        left: CompiledRows,
        right: CompiledRows,
        on: &On,
        needed: &Needed,
    ) -> Result<CompiledRows> {
        let (mut rest, found) = self.exists(left, right, on, needed)?;
        rest.table.live = rest.table.live.and_not(found);
        let value = |name: &Column| {
            rest.place(name).map_or(Value::NULL, |at| rest.table.columns[at].clone())
        };
        rest.table.columns = matched.slots.iter().map(|slot| value(&slot.name)).collect();
        matched.slots.iter_mut().for_each(|slot| slot.distinct = usize::MAX);
        Ok(CompiledRows {
            table: self.flow.union(&[matched.table, rest.table]),
            slots: matched.slots,
            keys: vec![],
        })
    }

    /// Returns the left rows, and a mask of those that match any right row.
    fn exists(
        &mut self,
        mut left: CompiledRows,
        mut right: CompiledRows,
        on: &On,
        needed: &Needed,
    ) -> Result<(CompiledRows, Word)> {
        let own: Needed = left
            .slots
            .iter()
            .map(|slot| slot.name.clone())
            .filter(|name| needed.contains(name))
            .collect();
        if on.tests.is_empty() || on.picks_one_of(&right) {
            let (mut rows, found) = self.look_up(left, right, on, &own, true)?;
            let found = self.passes(&mut rows, &on.tests, found)?;
            return Ok((rows.keep(&own), found));
        }
        if let Some((ours, operator, theirs)) = comparison(&on.tests, &left, &right) {
            // Some value of a group passes an inequality if and only if its minimum or maximum
            // does.
            let (left_key, right_key) = self.keys(&mut left, &mut right, on)?;
            let [ours, theirs] = [
                self.value(&mut left, ours, Word::TRUE)?,
                self.value(&mut right, theirs, Word::TRUE)?,
            ];
            let groups = right.distinct(on.keys.iter().map(|(_, right)| right));
            let mut ends = self.flow.aggregate(
                right.table,
                &right_key,
                &[Aggregate::Min(theirs.clone()), Aggregate::Max(theirs)],
                groups,
            );
            let (key, mut left) =
                (ends.columns.drain(..right_key.len()).collect(), left.keep(&own));
            left.table.columns.push(ours);
            let (mut table, found) = self.flow.lookup(Lookup {
                probe: (left.table, left_key),
                build: (ends, key),
                nulls_match: on.nulls_match,
                is_outer: true,
            });
            let added = table.columns.split_off(left.slots.len());
            let passes = binary(&added[0], operator, &added[1])?.is(true)
                | binary(&added[0], operator, &added[2])?.is(true);
            return Ok((CompiledRows { table, ..left }, found & passes));
        }
        let id = Column::new_unqualified("row's place");
        left.add(id.clone(), &Type::Long, Table::position());
        left.keys.push(vec![id.clone()]);
        let matched = self.inner(left.clone(), right, on, &[id.clone()].into())?;
        self.exists(
            left,
            matched,
            &On { keys: vec![(id.clone().into(), id.into())], ..On::default() },
            &own,
        )
    }

    /// Looks each left row up in `right`. Returns the columns of both sides that are `needed` or
    /// tested, and a mask of the rows that found a match.
    fn look_up(
        &mut self,
        mut left: CompiledRows,
        mut right: CompiledRows,
        on: &On,
        needed: &Needed,
        is_outer: bool,
    ) -> Result<(CompiledRows, Word)> {
        let (left_key, right_key) = self.keys(&mut left, &mut right, on)?;
        let [left, right] = [left, right].map(|rows| rows.keep(&with_refs(needed, &on.tests)));
        let lookup = Lookup {
            probe: (left.table, left_key),
            build: (right.table, right_key),
            nulls_match: on.nulls_match,
            is_outer,
        };
        let (table, found) = self.flow.lookup(lookup);
        Ok((
            CompiledRows { table, slots: [left.slots, right.slots].concat(), keys: left.keys },
            found,
        ))
    }

    fn keys(
        &mut self,
        left: &mut CompiledRows,
        right: &mut CompiledRows,
        on: &On,
    ) -> Result<(Vec<Value>, Vec<Value>)> {
        let (ours, theirs): (Vec<_>, Vec<_>) =
            on.keys.iter().map(|(left, right)| (left, right)).unzip();
        Ok((self.each_value(left, ours)?, self.each_value(right, theirs)?))
    }

    fn passes(&mut self, rows: &mut CompiledRows, tests: &[Expr], found: Word) -> Result<Word> {
        tests
            .iter()
            .try_fold(found, |so_far, test| Ok(so_far & self.value(rows, test, so_far)?.is(true)))
    }
}

/// Returns the left operand, operator and right operand, if the only test is an inequality between
/// the two sides that cannot fail.
fn comparison<'e>(
    tests: &'e [Expr],
    left: &CompiledRows,
    right: &CompiledRows,
) -> Option<(&'e Expr, Operator, &'e Expr)> {
    use Operator::*;
    let [
        test @ Expr::BinaryExpr(BinaryExpr {
            left: a,
            op: operator @ (NotEq | Lt | LtEq | Gt | GtEq),
            right: b,
        }),
    ] = tests
    else {
        return None;
    };
    let [forward, backward] = [(a, b), (b, a)]
        .map(|(a, b)| left.has(a) && right.has(b) && !davy_optimizer::may_fail(test));
    if forward { Some((a, *operator, b)) } else { backward.then_some((b, operator.swap()?, a)) }
}
