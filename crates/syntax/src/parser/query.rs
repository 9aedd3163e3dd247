//! Queries: `WITH`, set operations, `SELECT`, `ORDER BY` and `LIMIT`.

use davy_error::{Result, invalid, unsupported};
use sqlparser::ast::{self, LimitClause, NamedWindowExpr, OrderByKind, SetExpr, SetQuantifier};

use super::expr::{identifier, node, select_item, sort_key, sort_keys, window};
use super::{from, group};
use crate::{Node, Plan, Select, SetOperator, Transform, Window, each, same};

pub fn query(query: &ast::Query) -> Result<Plan> {
    match &query.with {
        Some(with) if with.recursive => unsupported!("WITH RECURSIVE"),
        Some(with) => with_tables(&with.cte_tables, limited(query)?),
        None => limited(query),
    }
}

/// Makes common table expressions visible to `body`.
pub fn with_tables(definitions: &[ast::Cte], body: Plan) -> Result<Plan> {
    let mut tables: Vec<(String, Plan)> = Vec::new();
    for table in definitions {
        let name = identifier(&table.alias.name)?;
        if let Some((name, _)) = tables.iter().find(|(earlier, _)| same(earlier, &name)) {
            invalid!(class = "DUPLICATED_CTE_NAMES", "WITH defines {name} twice.");
        }
        tables.push((name, from::aliased(query(&table.query)?, Some(&table.alias))?));
    }
    Ok(Plan::WithRelations { tables, body: body.into() })
}

/// Converts all of a query but its `WITH`.
fn limited(query: &ast::Query) -> Result<Plan> {
    if !query.pipe_operators.is_empty() {
        unsupported!("the pipe operator |>");
    }
    if query.fetch.is_some() || !query.locks.is_empty() || query.for_clause.is_some() {
        invalid!(class = "PARSE_SYNTAX_ERROR", "Spark SQL has no FETCH or FOR clause.");
    }
    let order = match query.order_by.as_ref().map(|order| &order.kind) {
        Some(OrderByKind::All(options)) => vec![sort_key(Node::star(), options)],
        Some(OrderByKind::Expressions(keys)) => sort_keys(keys)?,
        None => vec![],
    };
    let rows = ordered(&query.body, order)?;
    match &query.limit_clause {
        None => Ok(rows),
        Some(LimitClause::LimitOffset { limit, offset, .. }) => Ok(rows.then(Transform::Limit {
            offset: offset.as_ref().map(|offset| node(&offset.value)).transpose()?,
            count: limit.as_ref().map(node).transpose()?,
        })),
        Some(other) => unsupported!("{other}"),
    }
}

fn ordered(body: &SetExpr, keys: Vec<Node>) -> Result<Plan> {
    let rows = match body {
        SetExpr::Select(block) => return select(block, keys),
        SetExpr::Query(inner) => query(inner)?,
        SetExpr::Values(values) => {
            Plan::Values(each(&values.rows, |row| each(&row.content, node))?)
        }
        SetExpr::SetOperation { left, op, set_quantifier, right } => {
            let operator = match op {
                ast::SetOperator::Union => SetOperator::Union,
                ast::SetOperator::Intersect => SetOperator::Intersect,
                ast::SetOperator::Except | ast::SetOperator::Minus => SetOperator::Except,
            };
            let all = match set_quantifier {
                SetQuantifier::All => true,
                SetQuantifier::Distinct | SetQuantifier::None => false,
                other => unsupported!("{op} {other}"),
            };
            ordered(left, vec![])?.combine(ordered(right, vec![])?, operator, all)
        }
        other => unsupported!("{other} inside a query"),
    };
    Ok(if keys.is_empty() { rows } else { rows.then(Transform::Sort { keys, positional: true }) })
}

fn select(block: &ast::Select, mut order: Vec<Node>) -> Result<Plan> {
    let foreign = block.top.is_some() || block.into.is_some() || !block.connect_by.is_empty();
    if foreign || matches!(block.distinct, Some(ast::Distinct::On(_))) {
        invalid!(
            class = "PARSE_SYNTAX_ERROR",
            "Spark SQL has no TOP, INTO, CONNECT BY or DISTINCT ON."
        );
    }
    let windows = named_windows(&block.named_window)?;
    let input = from::from(&block.from, &block.lateral_views)?;
    let filter = block.selection.as_ref().map(node).transpose()?;
    // Sorting all rows is one way to sort each partition.
    if order.is_empty() {
        order = sort_keys(&block.sort_by)?;
        order.extend(each(&block.cluster_by, node)?);
    }
    let select = Select {
        items: match block.flavor {
            ast::SelectFlavor::FromFirstNoSelect => vec![Node::star()],
            _ => each(&block.projection, select_item)?,
        },
        group: group::group(&block.group_by)?,
        having: block.having.as_ref().map(node).transpose()?,
        qualify: block.qualify.as_ref().map(node).transpose()?,
        distinct: block.distinct == Some(ast::Distinct::Distinct),
        order,
        positional: true,
    };
    Ok(input.then(Transform::Select { windows, filter, select }))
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
