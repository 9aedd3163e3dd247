//! Pivots, and generators beside a relation.

use davy_error::{Result, invalid};
use davy_functions::Type;
use davy_syntax::{Group, Node, Select, each};

use super::{Attribute, Relation};
use crate::Scope;
use crate::logical::{self, case};
use crate::resolve::expr::Value;
use crate::resolve::expr::aggregates::{count, filtered};
use crate::resolve::expr::coerce::{Widening, widest};
use crate::resolve::expr::generators::Generator;

impl Relation {
    /// Gives the keys, then each of `values` for the rows in which `column` is each of `cases`. If
    /// `keys` is `None`, they are the columns that nothing else uses.
    pub(crate) fn pivot(
        &self,
        outer: &Scope,
        keys: Option<Vec<Node>>,
        column: &Node,
        cases: &[Node],
        values: &[Node],
    ) -> Result<Self> {
        let scope = outer.over(self);
        let (column, values) = (scope.resolve(column)?, scope.arguments(values)?);
        if let Some(plain) = values.iter().find(|value| !logical::has_aggregate(&value.expr)) {
            invalid!(
                class = "PIVOT_NEEDS_AGGREGATE",
                "A pivot needs aggregates, and {} is not one.",
                plain.text
            );
        }
        // Spark has two plans for a pivot. The one for numeric and boolean aggregates gives NULL
        // for a cell with no rows.
        let null_if_absent =
            values.iter().all(|value| value.ty.is_numeric() || value.ty == Type::Boolean);
        let mut cells = Vec::new();
        for wanted in scope.arguments(cases)? {
            let label = match wanted.name() {
                Some(alias) => alias.to_owned(),
                None => scope
                    .cast(wanted.clone(), &Type::String)?
                    .constant("A pivot's value")?
                    .try_as_str()
                    .flatten()
                    .unwrap_or("null")
                    .to_owned(),
            };
            let matches =
                scope.compare("<=>", column.clone(), scope.cast(wanted, &column.ty)?)?.expr;
            let present = count(Value::int(1))?.expr.gt(Value::long(0).expr);
            for value in &values {
                let expr = if null_if_absent {
                    case([(present.clone(), value.expr.clone())], None)
                } else {
                    value.expr.clone()
                };
                let name = if values.len() > 1 {
                    format!("{label}_{}", value.title())
                } else {
                    label.clone()
                };
                cells.push(
                    Value::new(filtered(expr, &matches)?, value.ty.clone()).alias(&name).into(),
                );
            }
        }
        let keys = keys.unwrap_or_else(|| self.unused_by(values.iter().chain([&column])));
        self.select(outer, &Select::grouped(Group { keys, sets: None }, cells))
    }

    /// Gives a row for each of `cases`: the `ids`, the case's name, and its value under each of
    /// `values`. If `ids` is `None`, they are the columns that no case uses.
    pub(crate) fn unpivot(
        &self,
        outer: &Scope,
        ids: Option<Vec<Node>>,
        cases: &[Node],
        name: &str,
        values: &[String],
    ) -> Result<Self> {
        let scope = outer.over(self);
        let (mut labels, mut rows) = (Vec::new(), Vec::new());
        for case in cases {
            let (node, alias) = case.unaliased();
            let row = match node.as_call().filter(|call| call.name == "()") {
                Some(tuple) => scope.arguments(&tuple.args)?,
                None => vec![scope.resolve(node)?],
            };
            if row.len() != values.len() {
                invalid!(
                    class = "UNPIVOT_VALUE_SIZE_MISMATCH",
                    "{node} does not have {} columns.",
                    values.len()
                );
            }
            let joined = row.iter().map(Value::title).collect::<Vec<_>>().join("_");
            labels.push(Value::string(alias.first().unwrap_or(&joined)));
            rows.push(row);
        }
        if rows.is_empty() {
            invalid!(class = "UNPIVOT_REQUIRES_VALUE_COLUMNS", "There is no column to unpivot.");
        }
        let mut generator = Generator::default();
        generator.add(name, scope.array(labels)?);
        for (at, name) in values.iter().enumerate() {
            widest(
                rows.iter().map(|row| &row[at].ty),
                Widening::Decimals,
                "the unpivoted columns",
            )?;
            generator.add(name, scope.array(rows.iter().map(|row| row[at].clone()).collect())?);
        }
        let ids = ids.unwrap_or_else(|| self.unused_by(rows.iter().flatten()));
        let items = ids
            .into_iter()
            .chain(generator.columns.iter().cloned().map(Node::from))
            .collect::<Vec<_>>();
        let expanded = Self { plan: generator.expand(self.plan.clone())?, ..self.clone() };
        expanded.select(outer, &Select::new(items))
    }

    /// Keeps the rows in which any of the last `count` columns is not NULL.
    pub(crate) fn with_any_value(self, scope: &Scope, count: usize) -> Result<Self> {
        let values = &self.columns[self.columns.len() - count..];
        let present = values.iter().map(|column| Node::call("isnotnull", [column.value().into()]));
        match present.reduce(|a, b| Node::call("or", [a, b])) {
            Some(any_present) => self.filter(scope, &any_present),
            None => Ok(self),
        }
    }

    /// Joins each row with the rows that `generator` makes from it, as `LATERAL VIEW` does.
    pub(crate) fn beside(&self, mut generator: Generator, table: Option<&str>) -> Result<Self> {
        let arrays = generator.arrays.iter_mut().map(|(array, _)| array);
        let rows = self.drawing().draw(self.plan.clone(), arrays.collect())?;
        let made = each(&generator.columns, |value| {
            Ok(Attribute {
                table: table.map(str::to_owned),
                ..Attribute::new(value.title(), value.ty.clone())
            })
        })?;
        let values = generator
            .columns
            .iter()
            .zip(&made)
            .map(|(value, column)| (value.expr.clone(), column.slot.clone()));
        let plan = logical::extend(generator.expand(rows)?, values.collect())?;
        Ok(Self { plan, columns: [self.columns.clone(), made].concat(), ..self.clone() })
    }

    fn unused_by<'v>(&self, values: impl Iterator<Item = &'v Value>) -> Vec<Node> {
        let used: Vec<_> = values.flat_map(|value| value.expr.column_refs()).collect();
        self.columns
            .iter()
            .filter(|column| !used.contains(&&column.slot))
            .map(|column| column.value().into())
            .collect()
    }
}
