//! Compiles a logical plan to an oblivious table, and tracks what is publicly known of its columns.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::datatypes::{Field, FieldRef};
use datafusion::common::{Column, ExprSchema, internal_datafusion_err};
use datafusion::logical_expr::{
    Expr, FetchType, Limit, LogicalPlan, Projection, SkipType, SortExpr, TableScan, Values,
};
use davy_circuits::{Data, Int, Key, Table, Value, Word};
use davy_error::Result;
use davy_functions::{Cell, Type};
use davy_operators::functions::Kernel;
use davy_sealed::manifest::{Layout, UniqueKey};

use super::{Compiler, cannot, layout};

/// The most rows in `VALUES`. Each row adds gates to one circuit.
const MAX_VALUES: usize = 1000;

pub type Needed = HashSet<Column>;

/// An oblivious table, with the names of its columns and the public facts about them.
#[derive(Debug, Clone)]
pub struct CompiledRows {
    pub table: Table,
    /// The facts about each of the table's columns.
    pub slots: Vec<Slot>,
    /// Sets of columns on which no two rows agree, NULL counting as a value.
    pub keys: Vec<Vec<Column>>,
}

#[derive(Debug, Clone)]
pub struct Slot {
    pub name: Column,
    pub field: FieldRef,
    /// A bound on the column's distinct values, counting NULL as one.
    pub distinct: usize,
}

impl CompiledRows {
    pub fn from_plan(
        plan: &LogicalPlan,
        table: Table,
        distinct: impl IntoIterator<Item = usize>,
    ) -> Self {
        let slot = |((name, field), distinct): ((_, &FieldRef), _)| Slot {
            name,
            field: field.clone(),
            distinct,
        };
        let named = plan.schema().columns().into_iter().zip(plan.schema().fields());
        let slots = named
            .zip(distinct.into_iter().chain(std::iter::repeat(usize::MAX)))
            .map(slot)
            .collect();
        Self { table, slots, keys: vec![] }
    }

    pub fn place(&self, name: &Column) -> datafusion::error::Result<usize> {
        self.slots
            .iter()
            .position(|slot| slot.name == *name)
            .ok_or_else(|| internal_datafusion_err!("no column is {name}"))
    }

    pub fn has(&self, expr: &Expr) -> bool {
        expr.column_refs().into_iter().all(|name| self.place(name).is_ok())
    }

    pub fn add(&mut self, name: Column, ty: &Type, value: Value) {
        self.slots.push(Slot {
            field: Arc::new(Field::new(&name.name, ty.arrow(), true)),
            name,
            distinct: usize::MAX,
        });
        self.table.columns.push(value);
    }

    pub fn keep(mut self, needed: &Needed) -> Self {
        let mut kept = self.slots.iter().map(|slot| needed.contains(&slot.name));
        self.table.columns.retain(|_| kept.next() == Some(true));
        self.slots.retain(|slot| needed.contains(&slot.name));
        self.slots.iter_mut().for_each(|slot| slot.distinct = slot.distinct.min(self.table.most));
        self.keys.retain(|key| key.iter().all(|name| needed.contains(name)));
        self
    }

    pub fn arrange(&mut self, names: &[Column]) -> Result<()> {
        let places = names.iter().map(|name| self.place(name)).collect::<Result<Vec<_>, _>>()?;
        self.table.columns = places.iter().map(|at| self.table.columns[*at].clone()).collect();
        self.slots = places.iter().map(|at| self.slots[*at].clone()).collect();
        Ok(())
    }

    /// Returns whether it is known that no two rows agree on all of `exprs`.
    pub fn is_unique<'e>(&self, exprs: impl Iterator<Item = &'e Expr>) -> bool {
        let names: Vec<_> = exprs.filter_map(same_as).collect();
        self.table.most <= 1
            || self.keys.iter().any(|key| key.iter().all(|name| names.contains(&name)))
    }

    /// Returns a bound on the distinct combinations of values that `exprs` can have.
    pub fn distinct<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> usize {
        let one = |expr: &Expr| {
            let slots = self.slots.iter().filter(|slot| expr.column_refs().contains(&slot.name));
            slots.fold(1, |all: usize, slot| {
                all.saturating_mul(slot.distinct.min(domain(&slot.field)))
            })
        };
        exprs.into_iter().map(one).fold(1, usize::saturating_mul).min(self.table.most)
    }

    /// Records the unique keys and distinct counts in the layout of a table that is to hold these
    /// rows.
    pub fn describe(&self, layout: &mut Layout) {
        let key = |key: &Vec<Column>| {
            key.iter().map(|name| Some(self.place(name).ok()? as u32)).collect::<Option<_>>()
        };
        layout.unique =
            self.keys.iter().filter_map(key).map(|columns| UniqueKey { columns }).collect();
        layout.distinct =
            self.slots.iter().map(|slot| slot.distinct.min(self.table.most) as u64).collect();
    }
}

impl ExprSchema for CompiledRows {
    fn field_from_column(&self, name: &Column) -> datafusion::error::Result<&FieldRef> {
        Ok(&self.slots[self.place(name)?].field)
    }
}

fn domain(field: &Field) -> usize {
    if Type::from_arrow(field.data_type()) == Some(Type::Boolean) { 3 } else { usize::MAX }
}

/// Returns the column that `expr` preserves: rows that differ in the column differ in `expr` too.
/// Doubles in a unique key are canonical already, so `float_key` preserves them.
pub fn same_as(expr: &Expr) -> Option<&Column> {
    match expr {
        Expr::Alias(alias) => same_as(&alias.expr),
        Expr::Cast(cast) if !cast.field.data_type().is_floating() => same_as(&cast.expr),
        Expr::ScalarFunction(call)
            if call.func.inner().is::<Kernel>() && call.name() == "float_key" =>
        {
            same_as(&call.args[0])
        }
        expr => expr.try_as_col(),
    }
}

pub fn with_refs<'e>(needed: &Needed, exprs: impl IntoIterator<Item = &'e Expr>) -> Needed {
    exprs.into_iter().flat_map(Expr::column_refs).cloned().chain(needed.clone()).collect()
}

impl Compiler<'_> {
    /// Compiles a plan, and keeps only the `needed` columns, since a row's cost grows with its
    /// width.
    pub(super) fn relation(&mut self, plan: &LogicalPlan, needed: &Needed) -> Result<CompiledRows> {
        let used = with_refs(needed, &plan.expressions());
        let rows = match plan {
            LogicalPlan::TableScan(scan) => self.scan(plan, scan)?,
            LogicalPlan::Projection(projection) => {
                let rows =
                    self.relation(&projection.input, &with_refs(&Needed::new(), &projection.expr))?;
                self.project(plan, projection, rows)?
            }
            LogicalPlan::Filter(filter) => {
                let rows = self.relation(&filter.input, &used)?;
                self.filter(rows, [&filter.predicate])?
            }
            LogicalPlan::Aggregate(aggregate) => {
                let rows = self.relation(&aggregate.input, &used)?;
                self.aggregate(plan, aggregate, rows)?
            }
            LogicalPlan::Join(join) => self.any_join(plan, join, needed)?,
            LogicalPlan::Sort(sort) => {
                let mut rows = self.relation(&sort.input, &used)?;
                let keys = self.sort_keys(&mut rows, &sort.expr)?;
                let rows = rows.keep(needed);
                CompiledRows { table: self.flow.sort(rows.table, &keys, sort.fetch), ..rows }
            }
            LogicalPlan::Limit(limit) => self.limit(limit, needed)?,
            LogicalPlan::Union(union) => {
                let table = |input: &Arc<LogicalPlan>| {
                    let names = input.schema().columns();
                    let mut rows = self.relation(input, &names.iter().cloned().collect())?;
                    rows.arrange(&names).map(|()| rows.table)
                };
                let tables = union.inputs.iter().map(table).collect::<Result<Vec<_>>>()?;
                CompiledRows::from_plan(plan, self.flow.union(&tables), [])
            }
            LogicalPlan::EmptyRelation(empty) => {
                let mut table = self.flow.count_to(empty.produce_one_row.into());
                table.columns = vec![Value::NULL; plan.schema().fields().len()];
                CompiledRows::from_plan(plan, table, [])
            }
            LogicalPlan::Values(values) => self.values(plan, values)?,
            LogicalPlan::Window(_) => cannot!("window functions, and INTERSECT ALL and EXCEPT ALL"),
            LogicalPlan::Unnest(_) => cannot!("explode and other generators"),
            other => cannot!("{}", other.display()),
        };
        Ok(rows.keep(needed))
    }

    pub(super) fn filter<'e>(
        &mut self,
        mut rows: CompiledRows,
        tests: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<CompiledRows> {
        for test in tests {
            rows.table.live = rows.table.live & self.value(&mut rows, test, Word::TRUE)?.is(true);
        }
        Ok(rows)
    }

    pub(super) fn sort_keys(
        &mut self,
        rows: &mut CompiledRows,
        order: &[SortExpr],
    ) -> Result<Vec<Key>> {
        let key = |key: &SortExpr| {
            Ok(Key {
                value: self.value(rows, &key.expr, Word::TRUE)?,
                descending: !key.asc,
                nulls_first: key.nulls_first,
            })
        };
        order.iter().map(key).collect()
    }

    fn scan(&mut self, plan: &LogicalPlan, scan: &TableScan) -> Result<CompiledRows> {
        let Some((stored, first_file)) = self.tables.scanned_by(scan) else { cannot!("range") };
        let Some(layout) = &stored.manifest.layout else {
            match stored.manifest.name.as_str() {
                "" => {
                    cannot!("rows that were read or cached before davy.oblivious was set to true")
                }
                name => cannot!("the table {name}, which was not sealed with --oblivious"),
            }
        };
        self.faults |= stored.faults;
        let columns = layout::columns(&stored.schema, layout)?;
        let sizes = layout::stored_columns(
            columns.iter().map(|(column, cell)| (column.name.clone(), *cell)),
            layout.padded,
        );
        let files = (first_file..)
            .zip(&stored.manifest.files)
            .map(|(at, file)| (at, file.rows as usize))
            .collect();
        let mut table = self.flow.scan(
            files,
            sizes.into_iter().map(|(_, size)| size).collect(),
            |at, words| match columns.get(at) {
                Some((column, cell)) => from_cell(words, *cell, &column.ty),
                None => from_cell(words, Cell { tag: 1, bytes: 0 }, &Type::Void),
            },
        );
        if layout.padded {
            table.live = table.columns[columns.len()].present;
        }

        let read = scan.projection.clone().unwrap_or_else(|| (0..columns.len()).collect());
        table.columns = read.iter().map(|at| table.columns[*at].clone()).collect();
        let distinct = |at: &usize| {
            layout
                .distinct
                .get(*at)
                .filter(|count| **count > 0)
                .map_or(usize::MAX, |count| *count as usize)
        };
        let rows = CompiledRows::from_plan(plan, table, read.iter().map(distinct));
        let name = |column: &u32| {
            Some(rows.slots[read.iter().position(|at| *at == *column as usize)?].name.clone())
        };
        let keys =
            layout.unique.iter().filter_map(|key| key.columns.iter().map(name).collect()).collect();
        Ok(CompiledRows { keys, ..rows })
    }

    fn project(
        &mut self,
        plan: &LogicalPlan,
        projection: &Projection,
        mut rows: CompiledRows,
    ) -> Result<CompiledRows> {
        let columns = self.each_value(&mut rows, &projection.expr)?;
        let (distinct, names): (Vec<_>, _) = (
            projection.expr.iter().map(|expr| rows.distinct([expr])).collect(),
            plan.schema().columns(),
        );
        let renamed = |old: &Column| {
            Some(names[projection.expr.iter().position(|expr| same_as(expr) == Some(old))?].clone())
        };
        let keys = rows.keys.iter().filter_map(|key| key.iter().map(renamed).collect()).collect();
        rows.table.columns = columns;
        Ok(CompiledRows { keys, ..CompiledRows::from_plan(plan, rows.table, distinct) })
    }

    fn limit(&mut self, limit: &Limit, needed: &Needed) -> Result<CompiledRows> {
        let (SkipType::Literal(skip), FetchType::Literal(fetch)) =
            (limit.get_skip_type()?, limit.get_fetch_type()?)
        else {
            cannot!("a LIMIT that is not a constant")
        };
        let rows = self.relation(&limit.input, needed)?;
        Ok(CompiledRows { table: self.flow.limit(rows.table, skip, fetch), ..rows })
    }

    fn values(
        &mut self,
        plan: &LogicalPlan,
        Values { values, schema }: &Values,
    ) -> Result<CompiledRows> {
        if values.len() > MAX_VALUES {
            cannot!("VALUES with more than {MAX_VALUES} rows; seal them as a table");
        }
        let mut rows =
            CompiledRows { table: self.flow.count_to(values.len()), slots: vec![], keys: vec![] };
        let (number, mut columns) =
            (rows.table.columns[0].int(), vec![Value::NULL; schema.fields().len()]);
        for (at, row) in values.iter().enumerate() {
            for (column, value) in columns.iter_mut().zip(self.each_value(&mut rows, row)?) {
                *column = Value::choose(number.equals(&Int::constant(at)), &value, column);
            }
        }
        rows.table.columns = columns;
        Ok(CompiledRows::from_plan(plan, rows.table, []))
    }
}

fn from_cell(words: &[Word], Cell { tag, bytes }: Cell, ty: &Type) -> Value {
    Value::from_cell(words, tag, bytes, |bits, len| match (ty, Cell::range(ty)) {
        (_, Some((least, most))) => Data::int_in(bits, least.into(), most.into()),
        (Type::Float | Type::Double, _) => Data::real_in(bits, len),
        (Type::String | Type::Binary, _) => Data::text_in(bits, len),
        _ => Data::bool_in(bits, len),
    })
}
