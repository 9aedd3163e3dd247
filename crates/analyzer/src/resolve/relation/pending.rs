//! The steps of a `SELECT` that follow its grouping.

use datafusion::logical_expr::{Expr, LogicalPlan, SortExpr};
use davy_error::Result;

use super::{Attribute, Relation, window};
use crate::logical;
use crate::resolve::draws::{self, Rows};
use crate::resolve::expr::generators::Generator;
use crate::resolve::expr::{Form, Value};
use crate::resolve::subquery;

/// The resolved clauses of a `SELECT`, whose windows, generators and subqueries are still to be
/// computed.
#[derive(Default)]
pub struct Pending {
    pub items: Vec<Value>,
    pub generators: Vec<Generator>,
    pub having: Option<Expr>,
    pub qualify: Option<Expr>,
    pub order: Vec<SortExpr>,
}

impl Pending {
    pub fn exprs(&mut self) -> Vec<&mut Expr> {
        let arrays = self
            .generators
            .iter_mut()
            .flat_map(|generator| &mut generator.arrays)
            .map(|(array, _)| array);
        let items = self.items.iter_mut().map(|item| &mut item.expr);
        let order = self.order.iter_mut().map(|key| &mut key.expr);
        items.chain(arrays).chain(order).chain(&mut self.having).chain(&mut self.qualify).collect()
    }

    /// Adds the steps that the select items need to `plan`: subqueries, generators, random values
    /// and windows, and the HAVING and QUALIFY filters. Any grouping is already in `plan`.
    pub fn compute(
        &mut self,
        mut plan: LogicalPlan,
        mut rows: Rows,
        is_grouped: bool,
    ) -> Result<LogicalPlan> {
        let is_known = |test: &mut Expr| {
            test.column_refs().into_iter().all(|slot| plan.schema().has_column(slot))
        };
        // HAVING runs before the generators, unless it uses a column that one of them makes.
        if let Some(mut test) = self.having.take_if(is_known) {
            let chosen = draws::ids([&test]);
            plan = rows.draw_only(
                plan,
                [vec![&mut test], self.exprs()].into_iter().flatten().collect(),
                &chosen,
            )?;
            plan = subquery::filter(plan, test)?;
        }
        plan = subquery::attach(plan, self.exprs())?;
        if is_grouped && !self.generators.is_empty() {
            // In a grouped query, Spark computes windows before generators: in
            // `SELECT explode(a), count(*) OVER () FROM t GROUP BY a`, the count is of groups.
            // Without grouping, windows run afterwards and see the generated rows.
            let is_window = |part: &Expr| matches!(part, Expr::WindowFunction(_));
            let exprs = self.exprs();
            let chosen = draws::ids(exprs.iter().flat_map(|expr| logical::parts(expr, is_window)));
            plan = rows.draw_only(plan, exprs, &chosen)?;
            plan = window::compute(plan, self.exprs())?;
        }
        while let Some(generator) = self.generators.first() {
            let chosen = draws::ids(generator.arrays.iter().map(|(array, _)| array));
            plan = rows.draw_only(plan, self.exprs(), &chosen)?;
            let mut generator = self.generators.remove(0);
            plan = window::compute(
                plan,
                generator.arrays.iter_mut().map(|(array, _)| array).collect(),
            )?;
            plan = generator.expand(plan)?;
            rows.slots.extend(generator.arrays.into_iter().map(|(_, element)| element));
        }
        plan = rows.draw(plan, self.exprs())?;
        plan = logical::filter(plan, self.having.take())?;
        plan = window::compute(plan, self.exprs())?;
        logical::filter(plan, self.qualify.take())
    }

    /// Makes the items the columns of `rows`.
    pub fn project(&mut self, rows: Relation) -> Result<Relation> {
        let (mut columns, mut computed) = (Vec::new(), Vec::new());
        for item in self.items.drain(..) {
            let column = match &item.form {
                Form::Column(column) if item.expr.try_as_col() == Some(&column.slot) => {
                    columns.push((**column).clone());
                    continue;
                }
                Form::Column(column) => {
                    Attribute { slot: logical::slot(&column.name), ..(**column).clone() }
                }
                _ => Attribute::new(item.title(), item.ty.clone()),
            };
            computed.push((item.expr, column.slot.clone()));
            columns.push(column);
        }
        let varying: Vec<_> =
            computed.iter().filter(|(expr, _)| expr.as_literal().is_none()).cloned().collect();
        self.order.iter_mut().try_for_each(|key| logical::reuse(&mut key.expr, &varying))?;
        Ok(Relation { plan: logical::extend(rows.plan, computed)?, columns, ..rows })
    }
}
