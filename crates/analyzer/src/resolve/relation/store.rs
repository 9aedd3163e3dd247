//! Fits a relation to a table or a cache, and reads it back from one.

use datafusion::common::Column;
use datafusion::logical_expr::LogicalPlan;
use davy_error::{Result, invalid};
use davy_functions::Type;
use davy_syntax::{Node, Select, each, listed, same};

use super::{Attribute, Relation};
use crate::Scope;
use crate::resolve::expr::Value;
use crate::resolve::expr::coerce::assignable;

impl Relation {
    /// Converts the rows to the columns of `table`. `names` says which of those each column of this
    /// relation fills, and the rest are NULL.
    pub fn fitted(&self, scope: &Scope, table: &Self, names: &[String]) -> Result<Self> {
        if names.len() != self.columns.len() {
            invalid!(
                class = "INSERT_COLUMN_ARITY_MISMATCH",
                "There are {} columns for {}.",
                self.columns.len(),
                listed(names)
            );
        }
        for (at, name) in names.iter().enumerate() {
            if names[..at].iter().any(|earlier| same(earlier, name)) {
                invalid!(class = "COLUMN_ALREADY_EXISTS", "The column `{name}` is given twice.");
            }
            if !table.columns.iter().any(|column| same(&column.name, name)) {
                invalid!(
                    class = "UNRESOLVED_COLUMN",
                    "The table has no column `{name}`. It has {}.",
                    listed(table.names())
                );
            }
        }
        let items = each(&table.columns, |column| {
            let value = match names.iter().position(|name| same(name, &column.name)) {
                Some(at) => self.columns[at].value(),
                None => Value::null(column.ty.clone())?,
            };
            if !assignable(&value.ty, &column.ty) {
                invalid!(
                    class = "INCOMPATIBLE_DATA_FOR_TABLE",
                    "The column `{}` is {}, and cannot take {}.",
                    column.name,
                    column.ty,
                    value.ty
                );
            }
            Ok(Node::from(scope.cast(value, &column.ty)?.alias(&column.name)))
        })?;
        self.select(scope, &Select::new(items))
    }

    /// Returns what a cache must keep: the columns, and the keys that they are sorted by.
    pub fn for_storage(&self) -> Self {
        let key = |slot: &Column| {
            let field = self.plan.schema().field_with_unqualified_name(&slot.name).ok()?;
            Some(Attribute {
                slot: slot.clone(),
                ..Attribute::new("", Type::from_arrow(field.data_type())?)
            })
        };
        let keys = self.order.iter().filter_map(|sorted| key(sorted.expr.try_as_col()?));
        let all = self.columns.iter().cloned().chain(keys).enumerate();
        Self::new(
            self.plan.clone(),
            all.map(|(at, column)| Attribute { name: format!("c{at}"), ..column }).collect(),
        )
    }

    /// Returns this relation as read from a table that holds [`Self::for_storage`].
    pub fn stored_in(&self, table: &Self) -> Self {
        let (stored, keys) = table.columns.split_at(self.columns.len());
        let columns = self
            .columns
            .iter()
            .zip(stored)
            .map(|(own, stored)| Attribute { slot: stored.slot.clone(), ..own.clone() });
        let order =
            self.order.iter().zip(keys).map(|(sorted, key)| sorted.with_expr(key.value().expr));
        Self { order: order.collect(), ..Self::new(table.plan.clone(), columns.collect()) }
    }

    pub fn plan(&self) -> &LogicalPlan {
        &self.plan
    }

    /// Returns this relation on `plan`, which differs from its own only in the tables that it
    /// scans.
    pub fn with_plan(&self, plan: LogicalPlan) -> Self {
        Self { plan, grouped: None, ..self.clone() }
    }

    /// Returns these columns as the outputs of `plan`, which has one for each, in order.
    pub fn computed_by(&self, plan: LogicalPlan) -> Self {
        let slots = plan.schema().columns().into_iter().zip(&self.columns);
        let columns = slots.map(|(slot, column)| Attribute { slot, ..column.clone() }).collect();
        Self::new(plan, columns)
    }

    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }
}
