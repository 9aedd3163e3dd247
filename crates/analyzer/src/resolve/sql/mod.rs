//! SQL queries, as operations on relations.

mod from;
mod group;

use std::cell::Cell;

use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::LogicalPlan;
use davy_error::{Result, invalid, unsupported};

use crate::resolve::draws;
use crate::resolve::expr::Value;
use crate::resolve::relation::sort_by_place;
use crate::sqlparser::ast::{
    self, LimitClause, NamedWindowExpr, OrderByKind, Query, SetExpr, SetOperator, SetQuantifier,
};
use crate::syntax::{Node, Window, identifier, node, select_item, sort_key, window};
use crate::{Combine, Relation, Scope, Select, each, limits, same};

impl Scope<'_> {
    pub fn query(&self, query: &Query) -> Result<Relation> {
        match &query.with {
            Some(with) if with.recursive => unsupported!("WITH RECURSIVE"),
            Some(with) => self.with(&with.cte_tables, query),
            None => self.with(&[], query),
        }?
        .within_limits()
    }

    fn with(&self, tables: &[ast::Cte], query: &Query) -> Result<Relation> {
        let Some((first, rest)) = tables.split_first() else { return self.body(query) };
        let name = identifier(&first.alias.name)?;
        if rest.iter().any(|other| same(&other.alias.name.value, &name)) {
            invalid!(class = "DUPLICATED_CTE_NAMES", "WITH defines {name} twice.");
        }
        let table = from::aliased(self.query(&first.query)?, Some(&first.alias))?;
        let is_used = Cell::new(false);
        let tables = |wanted: &str| {
            if !same(wanted, &name) {
                return (self.tables)(wanted);
            }
            // Each use is computed for itself, and Spark would give them all the same rows.
            let varies =
                |node: &LogicalPlan| Ok(node.expressions().iter().any(draws::is_unrepeatable));
            if is_used.replace(true) && !self.functions.is_empty() && table.plan.exists(varies)? {
                unsupported!(
                    "using {name} twice, which calls a function that is not deterministic"
                );
            }
            Ok(table.clone())
        };
        Scope { tables: &tables, ..self.clone() }.with(rest, query)
    }

    fn body(&self, query: &Query) -> Result<Relation> {
        if !query.pipe_operators.is_empty() {
            unsupported!("the pipe operator |>");
        }
        if query.fetch.is_some() || !query.locks.is_empty() || query.for_clause.is_some() {
            invalid!(class = "PARSE_SYNTAX_ERROR", "Spark SQL has no FETCH or FOR clause.");
        }
        let order = match query.order_by.as_ref().map(|order| &order.kind) {
            Some(OrderByKind::All(options)) => vec![sort_key(Node::column("*")?, options)],
            Some(OrderByKind::Expressions(keys)) => {
                each(keys, |key| Ok(sort_key(node(&key.expr)?, &key.options)))?
            }
            None => vec![],
        };
        let rows = self.ordered(&query.body, order)?;
        match &query.limit_clause {
            None => Ok(rows),
            Some(LimitClause::LimitOffset { limit, offset, .. }) => {
                let skip = offset.as_ref().map_or(Ok(0), |offset| self.row_count(&offset.value))?;
                rows.limit(skip, limit.as_ref().map(|limit| self.row_count(limit)).transpose()?)
            }
            Some(other) => unsupported!("{other}"),
        }
    }

    fn ordered(&self, body: &SetExpr, order: Vec<Node>) -> Result<Relation> {
        limits::check_wanted()?;
        let rows = match body {
            SetExpr::Select(select) => return self.select(select, order),
            SetExpr::Query(query) => self.query(query)?,
            SetExpr::Values(values) => {
                Relation::values(self, &each(&values.rows, |row| each(&row.content, node))?)?
            }
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                let how = match op {
                    SetOperator::Union => Combine::Union,
                    SetOperator::Intersect => Combine::Intersect,
                    SetOperator::Except | SetOperator::Minus => Combine::Except,
                };
                let all = match set_quantifier {
                    SetQuantifier::All => true,
                    SetQuantifier::Distinct | SetQuantifier::None => false,
                    other => unsupported!("{op} {other}"),
                };
                self.ordered(left, vec![])?.combine(
                    self,
                    &self.ordered(right, vec![])?,
                    how,
                    all,
                )?
            }
            other => unsupported!("{other} inside a query"),
        };
        let columns: Vec<Value> = rows.columns.iter().map(|column| column.value()).collect();
        if order.is_empty() {
            Ok(rows)
        } else {
            rows.sort(self, &sort_by_place(&self.over(&rows), &order, &columns)?)
        }
    }

    fn select(&self, select: &ast::Select, mut order: Vec<Node>) -> Result<Relation> {
        let foreign =
            select.top.is_some() || select.into.is_some() || !select.connect_by.is_empty();
        if foreign || matches!(select.distinct, Some(ast::Distinct::On(_))) {
            invalid!(
                class = "PARSE_SYNTAX_ERROR",
                "Spark SQL has no TOP, INTO, CONNECT BY or DISTINCT ON."
            );
        }
        let windows = named_windows(&select.named_window)?;
        let scope = Scope { windows: &windows, ..self.clone() };
        let mut input = self.from(&select.from, &select.lateral_views)?;
        if let Some(test) = &select.selection {
            input = input.filter(&scope, &node(test)?)?;
        }
        // Sorting all rows is one way to sort each partition.
        if order.is_empty() {
            order = each(&select.sort_by, |key| Ok(sort_key(node(&key.expr)?, &key.options)))?;
            order.extend(each(&select.cluster_by, node)?);
        }
        let items = match select.flavor {
            ast::SelectFlavor::FromFirstNoSelect => vec![Node::column("*")?],
            _ => each(&select.projection, select_item)?,
        };
        let clauses = Select {
            items,
            group: group::group(&select.group_by)?,
            having: select.having.as_ref().map(node).transpose()?,
            qualify: select.qualify.as_ref().map(node).transpose()?,
            distinct: select.distinct == Some(ast::Distinct::Distinct),
            order,
            positional: true,
        };
        clauses.run(&scope, &input)
    }

    fn row_count(&self, count: &ast::Expr) -> Result<usize> {
        match self.resolve(&node(count)?)?.constant_integer("A number of rows")?.try_into() {
            Ok(count) => Ok(count),
            Err(_) => invalid!(
                class = "INVALID_LIMIT_LIKE_EXPRESSION",
                "A number of rows cannot be negative."
            ),
        }
    }
}

fn named_windows(definitions: &[ast::NamedWindowDefinition]) -> Result<Vec<(String, Window)>> {
    let spec = |name: &ast::Ident| {
        definitions.iter().find(|other| same(&other.0.value, &name.value)).map(|other| &other.1)
    };
    each(definitions, |ast::NamedWindowDefinition(name, definition)| {
        let definition = if let NamedWindowExpr::NamedWindow(other) = definition {
            spec(other)
        } else {
            Some(definition)
        };
        match definition {
            Some(NamedWindowExpr::WindowSpec(spec)) => Ok((identifier(name)?, window(spec)?)),
            _ => invalid!(
                class = "MISSING_WINDOW_SPECIFICATION",
                "The window {name} names one that is not defined."
            ),
        }
    })
}
