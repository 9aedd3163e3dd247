//! A plan with the names and types that a user knows it by, and the operations on one.

mod aggregate;
mod input_file;
mod join;
mod pending;
mod reshape;
mod select;
mod self_join;
mod sets;
mod sources;
mod store;
mod window;

use std::collections::HashSet;
use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion::common::Column;
use datafusion::logical_expr::utils::split_conjunction_owned;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Operator, SortExpr};
use davy_error::{Result, invalid};
use davy_functions::{Member, Type};
use davy_syntax::{Handle, Node, Plan, Select, each, same};

pub use self::select::sort_by_place;
use crate::resolve::expr::{Form, Layer, Value};
use crate::resolve::{draws, subquery};
use crate::{Scope, limits, logical};

/// A resolved query: DataFusion's plan, and what is needed to resolve further steps on it.
#[derive(Debug, Clone)]
pub struct Relation {
    /// The plan has a slot for each attribute below, and may have more.
    pub(crate) plan: LogicalPlan,
    pub(crate) columns: Vec<Attribute>,
    /// Each side's own copy of the columns that `USING` has merged.
    pub(crate) join_keys: Vec<Attribute>,
    /// Columns that a select has left out, latest first. A filter or a sort may still use them.
    dropped: Vec<Attribute>,
    /// The name of the file that each row was read from, for as long as Spark would know it.
    file: Option<Attribute>,
    /// The requested row order. The sort is deferred to the steps where order is observable.
    order: Vec<SortExpr>,
    /// The input and the clauses of the aggregation that made this relation. A filter or a sort may
    /// add aggregates to it.
    grouped: Option<Arc<(Relation, Select)>>,
}

/// A column of a relation, as a query names it.
#[derive(Debug, Clone)]
pub struct Attribute {
    pub name: String,
    pub ty: Type,
    /// The table or alias that may qualify the name.
    pub(crate) table: Option<String>,
    pub(crate) slot: Column,
    /// A mark for each DataFrame that has had this column, oldest first.
    pub(crate) history: Vec<u64>,
    /// The number of leading marks in `history` that predate a self-join with this column on its
    /// right side. 0 if there was no such join.
    pub(crate) twinned: usize,
}

impl Attribute {
    pub(crate) fn new(name: &str, ty: Type) -> Self {
        Self {
            name: name.to_owned(),
            ty,
            table: None,
            slot: logical::slot(name),
            history: vec![],
            twinned: 0,
        }
    }

    /// Returns a node for this very column, as `df[name]` does.
    pub fn node(&self, name: &str) -> Node {
        let [origin, mark] =
            [self.history.first(), self.history.last()].map(|mark| *mark.unwrap_or(&0));
        Node::Bound { name: name.to_owned(), mark, origin }
    }

    pub(crate) fn value(&self) -> Value {
        self.value_as(&self.name)
    }

    /// Returns the column's value under `name`. The output keeps the query's spelling: `SELECT ID`
    /// names its column `ID` even if the table has `id`.
    pub(crate) fn value_as(&self, name: &str) -> Value {
        let form = Form::Column(Self { name: name.to_owned(), ..self.clone() }.into());
        Value { expr: self.slot.clone().into(), ty: self.ty.clone(), text: name.to_owned(), form }
    }

    pub(crate) fn is_in(&self, qualifier: &[String]) -> bool {
        match qualifier {
            [] => true,
            [table] => self.table.as_ref().is_some_and(|own| same(own, table)),
            [database, rest @ ..] => same(database, "default") && self.is_in(rest),
        }
    }
}

impl Relation {
    pub(crate) fn new(plan: LogicalPlan, columns: Vec<Attribute>) -> Self {
        let (join_keys, dropped, order) = (vec![], vec![], vec![]);
        Self { plan, columns, join_keys, dropped, file: None, order, grouped: None }
    }

    pub fn columns(&self) -> &[Attribute] {
        &self.columns
    }

    pub fn members(&self) -> Vec<Member> {
        self.columns.iter().map(|column| Member::new(&column.name, column.ty.clone())).collect()
    }

    /// Returns the columns in the Arrow types that callers are given.
    pub fn schema(&self) -> Schema {
        davy_tables::schema::from_members(&self.members())
    }

    /// Returns a plan that outputs exactly this relation's columns, in order. The outputs take the
    /// columns' names if those are unique, and generated slot names otherwise.
    pub fn finish(&self) -> Result<LogicalPlan> {
        let distinct = self.columns.iter().map(|c| &c.name).collect::<HashSet<_>>().len()
            == self.columns.len();
        let name = |c: &Attribute| {
            if distinct { Column::new_unqualified(&c.name) } else { logical::slot(&c.name) }
        };
        logical::project(
            self.sorted()?.build()?,
            self.columns.iter().map(|c| (c.value().expr, name(c))).collect(),
        )
    }

    /// Wraps this relation as the input of further plans, which then need not resolve it again.
    pub fn into_plan(self: Arc<Self>) -> Plan {
        Plan::Resolved(Handle::new(self))
    }

    /// Adds a mark to each column, so that a DataFrame's columns can be told from its ancestors'.
    pub fn marked(mut self) -> Self {
        self.columns.iter_mut().for_each(|column| column.history.push(logical::fresh()));
        self
    }

    /// Resolves `df[name]`.
    pub fn column(&self, scope: &Scope, name: &str) -> Result<Node> {
        let node = Node::column(name)?;
        let scope = scope.over(self);
        if let Some(all) = scope.several(&node)? {
            let bound = |value: &Value| {
                if let Form::Column(column) = &value.form {
                    Some(column.node(&column.name))
                } else {
                    None
                }
            };
            return Ok(all.iter().map(bound).collect::<Option<_>>().map_or(node, Node::Several));
        }
        Ok(match scope.resolve(&node)?.form {
            Form::Column(column) => column.node(&column.name),
            _ => node,
        })
    }

    /// Returns the indexes of the columns that a node names.
    pub fn positions(&self, scope: &Scope, node: &Node) -> Vec<usize> {
        let scope = scope.over(self);
        let named = |column: &Attribute| match node {
            Node::Name(parts) => parts
                .split_last()
                .is_some_and(|(name, table)| same(name, &column.name) && column.is_in(table)),
            Node::Bound { mark, origin, .. } => {
                scope.namesakes(*mark, *origin).iter().any(|c| c.slot == column.slot)
            }
            _ => false,
        };
        (0..self.columns.len()).filter(|&at| named(&self.columns[at])).collect()
    }

    /// Hides the columns' qualifiers behind `table`.
    pub fn alias(&self, table: &str) -> Self {
        let mut aliased = self.enclosed();
        aliased.columns.iter_mut().for_each(|column| column.table = Some(table.to_owned()));
        aliased
    }

    /// Returns the same rows as a subquery shows them: with no qualifiers and no hidden columns.
    pub(crate) fn enclosed(&self) -> Self {
        let columns = self.columns.iter().map(|column| Attribute { table: None, ..column.clone() });
        let (order, file) = (self.order.clone(), self.file.clone());
        Self { order, file, ..Self::new(self.plan.clone(), columns.collect()) }
    }

    /// Renames every column, or none if `names` is empty.
    pub fn renamed(mut self, names: &[String]) -> Result<Self> {
        if !names.is_empty() && names.len() != self.columns.len() {
            invalid!(
                class = "ASSIGNMENT_ARITY_MISMATCH",
                "{} names were given for {} columns.",
                names.len(),
                self.columns.len()
            );
        }
        self.columns.iter_mut().zip(names).for_each(|(column, name)| column.name.clone_from(name));
        Ok(self)
    }

    /// Returns this relation in new slots, so that one query can use it twice.
    pub(crate) fn copy(&self) -> Result<Self> {
        let slots = self.plan.schema().columns();
        let new: logical::Assigned = slots
            .iter()
            .map(|old| (old.clone().into(), logical::slot(logical::hint(old))))
            .collect();
        let mut copy = Self {
            plan: logical::project(self.plan.clone(), new.clone())?,
            grouped: None,
            ..self.clone()
        };
        let hidden = copy.join_keys.iter_mut().chain(&mut copy.dropped).chain(&mut copy.file);
        for column in copy.columns.iter_mut().chain(hidden) {
            column.slot = new[self.plan.schema().index_of_column(&column.slot)?].1.clone();
        }
        copy.order.iter_mut().try_for_each(|key| logical::reuse(&mut key.expr, &new))?;
        Ok(copy)
    }

    /// Returns the plan with only the slots that can be named.
    pub(crate) fn trimmed(&self) -> Result<LogicalPlan> {
        let mut seen = HashSet::new();
        let slots = self.columns.iter().chain(&self.join_keys).map(|column| column.slot.clone());
        logical::project(
            self.plan.clone(),
            logical::unchanged(slots.filter(|slot| seen.insert(slot.clone()))),
        )
    }

    pub(crate) fn filter(&self, scope: &Scope, test: &Node) -> Result<Self> {
        let scope = scope.over(self).or(Layer::Hidden(&self.dropped));
        match (scope.resolve(test), &self.grouped) {
            (Ok(value), _)
                if !logical::has_aggregate(&value.expr) && !logical::has_window(&value.expr) =>
            {
                let plan = self.filtered(scope.condition(value, "A filter")?)?;
                Ok(Self { plan, grouped: None, ..self.clone() })
            }
            (_, Some(grouped)) => {
                self.regrouped(&scope, grouped, |select| select.having = Some(test.clone()))
            }
            (value, None) => invalid!(
                class = "INVALID_WHERE_CONDITION",
                "A filter cannot hold an aggregate or a window: {}",
                value?.text
            ),
        }
    }

    pub(crate) fn sort(&self, scope: &Scope, keys: &[Node]) -> Result<Self> {
        let scope = scope.over(self).or(Layer::Hidden(&self.dropped));
        match (each(keys, |key| scope.sort_key(key)?.expr()), &self.grouped) {
            (Ok(mut order), _) if !order.iter().any(|key| logical::has_aggregate(&key.expr)) => {
                let plan =
                    subquery::attach(self.plan.clone(), order.iter_mut().map(|key| &mut key.expr))?;
                let plan = self
                    .drawing()
                    .draw(plan, order.iter_mut().map(|key| &mut key.expr).collect())?;
                let plan =
                    window::compute(plan, order.iter_mut().map(|key| &mut key.expr).collect())?;
                Self { plan, ..self.clone() }.ordered(order)
            }
            (_, Some(grouped)) => {
                self.regrouped(&scope, grouped, |select| select.order = keys.to_vec())
            }
            (order, None) => order.and_then(|_| {
                invalid!(
                    class = "MISSING_GROUP_BY",
                    "Only a grouping can be sorted by an aggregate."
                )
            }),
        }
    }

    pub(crate) fn limit(&self, skip: usize, rows: Option<usize>) -> Result<Self> {
        let plan = self.sorted()?.limit(skip, rows)?.build()?;
        Ok(Self { plan, grouped: None, file: None, ..self.clone() })
    }

    /// Refuses a relation that is made of too many steps.
    pub(crate) fn within_limits(self) -> Result<Self> {
        limits::check_depth(&self.plan).map(|()| self)
    }

    pub(crate) fn drawing(&self) -> draws::Rows<'_> {
        let slots = self.columns.iter().chain(&self.join_keys).map(|column| column.slot.clone());
        draws::Rows { order: &self.order, slots: slots.collect() }
    }

    fn filtered(&self, test: Expr) -> Result<LogicalPlan> {
        if !draws::has_draw(&test) {
            return subquery::filter(self.plan.clone(), test);
        }
        // Split off the conditions that filter rows before any random value is drawn. For rows in
        // stored order, those are the ones written before the first draw. For other rows, as after
        // a join, they are all the conditions without a draw.
        let mut first = split_conjunction_owned(test);
        let rest = match draws::keeps_order(&self.plan) {
            true => first.split_off(first.iter().position(draws::has_draw).unwrap_or(0)),
            false => first.extract_if(.., |test| draws::has_draw(test)).collect(),
        };
        let mut plan = self.plan.clone();
        if let Some(first) = logical::chain(Operator::And, first) {
            plan = subquery::filter(plan, first)?;
        }
        let mut rest = logical::chain(Operator::And, rest).unwrap_or_default();
        plan = self.drawing().draw(plan, vec![&mut rest])?;
        subquery::filter(plan, rest)
    }

    fn ordered(mut self, mut order: Vec<SortExpr>) -> Result<Self> {
        order.retain(|key| crate::resolve::expr::constant(&key.expr).is_none());
        let mut computed = Vec::new();
        for key in order.iter_mut().filter(|key| key.expr.try_as_col().is_none()) {
            let slot = logical::slot("key");
            computed.push((std::mem::replace(&mut key.expr, Expr::Column(slot.clone())), slot));
        }
        self.plan = logical::extend(self.plan, computed)?;
        Ok(Self { order, file: None, ..self })
    }

    fn sorted(&self) -> Result<LogicalPlanBuilder> {
        let plan = LogicalPlanBuilder::new(self.plan.clone());
        Ok(if self.order.is_empty() { plan } else { plan.sort(self.order.clone())? })
    }

    /// Resolves this relation's aggregation again, with a clause that `add` gives it.
    fn regrouped(
        &self,
        scope: &Scope,
        grouped: &(Self, Select),
        add: impl FnOnce(&mut Select),
    ) -> Result<Self> {
        let mut select = grouped.1.clone();
        add(&mut select);
        let mut again = grouped.0.select(scope, &select)?;
        again
            .columns
            .iter_mut()
            .zip(&self.columns)
            .for_each(|(new, old)| new.history.clone_from(&old.history));
        Ok(Self { grouped: None, ..again })
    }
}
