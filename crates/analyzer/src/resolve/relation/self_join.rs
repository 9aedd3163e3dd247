//! `df.column`, where `df`'s columns are on both sides of a join.
//!
//! In Davy it means the side that it was taken from. To classic Spark it means the left side, and
//! mostly that raises an error. In a few places Spark gives the left side's values instead. Davy
//! refuses those uses, as neither answer would suit every program.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ptr;

use datafusion::logical_expr::LogicalPlan;
use davy_error::{Result, unsupported};
use davy_syntax::{Node, Over};

use super::{Attribute, Relation};
use crate::Scope;
use crate::resolve::expr::{Layer, generators};

impl Relation {
    /// Refuses the nodes to which classic Spark would give the other side's values.
    pub(crate) fn check_sides(&self, scope: &Scope, nodes: &[Node]) -> Result<()> {
        let scope = scope.over(self).or(Layer::Hidden(&self.dropped));
        let is_unchecked = nodes.iter().any(has_window);
        nodes.iter().try_for_each(|node| self.check_side(&scope, node, is_unchecked))
    }

    /// Refuses `drop(df.a)` after a self-join if classic Spark would drop a different column, or no
    /// column.
    pub(crate) fn check_drop(&self, scope: &Scope, node: &Node) -> Result<()> {
        let Node::Bound { name, mark, origin } = node else { return Ok(()) };
        let is_merged_away = |column: &Attribute| {
            let is_left = |c: &Attribute| c.history.first() == Some(origin) && c.twinned == 0;
            !self.shows(column) && self.columns.iter().any(is_left)
        };
        let scope = scope.over(self);
        match scope.namesakes(*mark, *origin).iter().any(|c| c.is_twin(*mark) || is_merged_away(c))
        {
            true => refuse(name, "in drop"),
            false => Ok(()),
        }
    }

    /// Derives each column's origin mark from the table's and the column's names, so that two reads
    /// of one table count as the same columns, as in Spark.
    pub fn of_table(mut self, table: &str) -> Self {
        for column in &mut self.columns {
            let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((table, &column.name));
            // Other marks count up from 1.
            column.history = vec![hash | 1 << 63];
        }
        self
    }

    /// Returns this relation, the right side of a join, with `twinned` set on each column that
    /// `left` also has or that feeds one of `left`'s aggregations.
    pub(super) fn with_twins_of(&self, left: &Self) -> Self {
        let theirs = || left.columns.iter().chain(&left.join_keys).chain(&left.dropped);
        let origins: HashSet<_> = theirs().filter_map(|column| column.history.first()).collect();
        let (mut right, grouped) = (self.clone(), grouped_slots(&left.plan));
        for column in right.columns.iter_mut().chain(&mut right.join_keys) {
            if column.history.first().is_some_and(|origin| origins.contains(origin))
                || grouped.contains(&column.slot.name)
            {
                column.twinned = column.history.len();
            }
        }
        right
    }

    /// Refuses `df.a == df.a` in a self-join, which Spark takes to compare the two sides, whichever
    /// `df` is.
    pub(super) fn check_join_condition(&self, scope: &Scope, test: &Node) -> Result<()> {
        if let Node::Call(call) = test
            && matches!(call.name.as_str(), "=" | "<=>" | "!=")
            && let [
                Node::Bound { name, mark, origin },
                Node::Bound { mark: other, origin: same, .. },
            ] = call.args.as_slice()
            && origin == same
            && let ([a], [b]) =
                (&scope.namesakes(*mark, *origin)[..], &scope.namesakes(*other, *origin)[..])
            && a.slot == b.slot
            && self.columns.iter().any(|column| column.twinned > 0)
        {
            return refuse(name, "compared with itself");
        }
        parts(test).into_iter().try_for_each(|part| self.check_join_condition(scope, part))
    }

    /// Checks one node. `is_unchecked` says that Spark would not notice a self-join's column here:
    /// in a star or a generator, or beside a window.
    fn check_side(&self, scope: &Scope, node: &Node, mut is_unchecked: bool) -> Result<()> {
        match node {
            Node::Bound { name, mark, origin } => {
                if let [column] = scope.namesakes(*mark, *origin)[..]
                    && column.is_twin(*mark)
                    && (is_unchecked || !self.shows(column))
                {
                    return refuse(name, "of the right side, in this place");
                }
            }
            Node::Several(_) => is_unchecked = true,
            Node::Call(call) => is_unchecked |= generators::NAMES.contains(&&*call.name),
            _ => {}
        }
        parts(node).into_iter().try_for_each(|part| self.check_side(scope, part, is_unchecked))
    }

    fn shows(&self, column: &Attribute) -> bool {
        self.columns.iter().any(|shown| shown.slot == column.slot)
    }
}

impl Attribute {
    /// Returns whether this column is the right side's copy in a self-join, and `mark` predates
    /// that join.
    fn is_twin(&self, mark: u64) -> bool {
        self.history.iter().take(self.twinned).any(|earlier| *earlier == mark)
    }
}

/// Returns the slots that go into a plan's aggregations.
fn grouped_slots(plan: &LogicalPlan) -> HashSet<&String> {
    let (mut slots, mut seen, mut pending) = (HashSet::new(), HashSet::new(), vec![plan]);
    while let Some(step) = pending.pop() {
        if let LogicalPlan::Aggregate(aggregate) = step {
            slots.extend(aggregate.input.schema().fields().iter().map(|field| field.name()));
        }
        pending
            .extend(step.inputs().into_iter().filter(|input| seen.insert(ptr::from_ref(*input))));
    }
    slots
}

fn has_window(node: &Node) -> bool {
    matches!(node, Node::Call(call) if call.over.is_some())
        || parts(node).into_iter().any(has_window)
}

fn refuse(name: &str, place: &str) -> Result<()> {
    unsupported!(
        "a self-join's column `{name}` {place}, where Spark may take another side's; give each \
         DataFrame an alias and write col(\"alias.{name}\")"
    )
}

/// Returns the nodes within a node that may hold a DataFrame's column.
fn parts(node: &Node) -> Vec<&Node> {
    match node {
        Node::Several(columns) => columns.iter().collect(),
        Node::Call(call) => {
            let keys = match &call.over {
                Some(Over::Window(window)) => {
                    window.partition.iter().chain(&window.order).collect()
                }
                _ => vec![],
            };
            call.args.iter().chain(keys).collect()
        }
        Node::Case(branches, otherwise) => branches
            .iter()
            .flat_map(|(when, then)| [when, then])
            .chain(otherwise.as_deref())
            .collect(),
        Node::Get(value, key) => vec![value, key],
        Node::Cast { value, .. }
        | Node::Sorted { value, .. }
        | Node::Alias(value, _)
        | Node::Lambda(_, value) => vec![value],
        _ => vec![],
    }
}
