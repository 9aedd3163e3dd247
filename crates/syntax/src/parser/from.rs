//! The `FROM` clause: tables, joins, table functions, pivots and lateral views.

use davy_error::{Result, invalid, unsupported};
use sqlparser::ast::{
    self, Expr, ExprWithAlias, FunctionArg, JoinConstraint, JoinOperator, NullInclusion,
    ObjectName, PivotValueSource, TableAlias, TableFactor, TableWithJoins,
};

use super::expr::{argument, identifier, node};
use super::query;
use crate::{JoinKind, Matching, Node, Plan, TableVersion, Transform, each, same};

pub fn from(items: &[TableWithJoins], views: &[ast::LateralView]) -> Result<Plan> {
    let mut rows = None;
    for item in items {
        rows = Some(joins(rows, item)?);
    }
    views.iter().try_fold(rows.unwrap_or(Plan::OneRow), |rows, view| {
        let names = view.lateral_col_alias.iter().filter(|name| !name.value.is_empty());
        Ok(rows.then(Transform::Generate {
            call: Node::Alias(node(&view.lateral_view)?.into(), each(names, identifier)?),
            table: Some(table_name(&view.lateral_view_name)?),
            outer: view.outer,
        }))
    })
}

/// Joins `item` to the items before it. In Spark a comma binds as tightly as `JOIN` does.
fn joins(before: Option<Plan>, item: &TableWithJoins) -> Result<Plan> {
    let first = match before {
        Some(before) => join(before, &item.relation, JoinKind::Inner, Matching::All)?,
        None => factor(&item.relation)?,
    };
    item.joins.iter().try_fold(first, |rows, next| {
        let (kind, matching) = operator(&next.join_operator)?;
        join(rows, &next.relation, kind, matching)
    })
}

fn join(left: Plan, right: &TableFactor, kind: JoinKind, matching: Matching) -> Result<Plan> {
    if let (TableFactor::Function { name, args, alias, .. }, JoinKind::Inner, Matching::All) =
        (right, kind, &matching)
    {
        return table_function(Some(left), name, args, alias.as_ref());
    }
    let lateral = is_lateral(right);
    Ok(Plan::Join { left: left.into(), right: factor(right)?.into(), kind, matching, lateral })
}

fn factor(written: &TableFactor) -> Result<Plan> {
    let (rows, alias) = match written {
        TableFactor::Table { sample: Some(_), .. }
        | TableFactor::Derived { sample: Some(_), .. } => unsupported!("TABLESAMPLE"),
        TableFactor::Table {
            name,
            alias,
            args: None,
            version,
            with_hints,
            with_ordinality: false,
            ..
        } if with_hints.is_empty() => match files(name).filter(|_| version.is_none()) {
            Some(files) => (files, alias),
            None => {
                let table = table_name(name)?;
                (Plan::Read { table, version: version.as_ref().map(as_of).transpose()? }, alias)
            }
        },
        TableFactor::Table {
            name,
            alias,
            args: Some(ast::TableFunctionArgs { args, .. }),
            with_ordinality: false,
            ..
        }
        | TableFactor::Function { name, alias, args, with_ordinality: false, .. } => {
            return table_function(None, name, args, alias.as_ref());
        }
        TableFactor::Derived { subquery, alias: None, .. } => {
            let unnamed = Transform::SubqueryAlias { name: None, columns: vec![] };
            return Ok(query(subquery)?.then(unnamed));
        }
        TableFactor::Derived { subquery, alias, .. } => (query(subquery)?, alias),
        TableFactor::NestedJoin { table_with_joins, alias } => {
            (joins(None, table_with_joins)?, alias)
        }
        TableFactor::Pivot {
            table,
            aggregate_functions,
            value_column,
            value_source: PivotValueSource::List(values),
            default_on_null: None,
            alias,
        } => {
            let column = match value_column.as_slice() {
                [column] => node(column)?,
                columns => Node::call("()", each(columns, node)?),
            };
            let (values, aggregates) = (each(values, named)?, each(aggregate_functions, named)?);
            let pivot = Transform::Pivot { keys: None, column, values, aggregates };
            (factor(table)?.then(pivot), alias)
        }
        TableFactor::Unpivot { table, value, name, columns, null_inclusion, alias } => {
            let value_columns = match value {
                Expr::Tuple(values) => values,
                value => std::slice::from_ref(value),
            };
            let unpivot = Transform::Unpivot {
                ids: None,
                values: Some(each(columns, named)?),
                name_column: identifier(name)?,
                value_columns: each(value_columns, |value| Ok(node(value)?.to_string()))?,
                keep_nulls: *null_inclusion == Some(NullInclusion::IncludeNulls),
            };
            (factor(table)?.then(unpivot), alias)
        }
        other => unsupported!("{other} in FROM"),
    };
    aliased(rows, alias.as_ref())
}

fn as_of(version: &ast::TableVersion) -> Result<TableVersion> {
    use ast::TableVersion::{ForSystemTimeAsOf, TimestampAsOf, VersionAsOf};
    match version {
        VersionAsOf(number) => node(number).map(TableVersion::Number),
        TimestampAsOf(time) | ForSystemTimeAsOf(time) => node(time).map(TableVersion::Timestamp),
        other => unsupported!("{other}"),
    }
}

/// Converts `range` or a generator. A generator's arguments may name the columns of `left`.
fn table_function(
    left: Option<Plan>,
    name: &ObjectName,
    args: &[FunctionArg],
    alias: Option<&TableAlias>,
) -> Result<Plan> {
    let (name, args) = (name.to_string().to_lowercase(), each(args, argument)?);
    if name == "range" {
        let numbers = aliased(range(&args)?, alias)?;
        return Ok(match left {
            Some(left) => left.join(numbers, JoinKind::Inner, Matching::All),
            None => numbers,
        });
    }
    let names = alias.map_or(Ok(vec![]), column_names)?;
    Ok(left.unwrap_or(Plan::OneRow).then(Transform::Generate {
        call: Node::Alias(Node::call(&name, args).into(), names),
        table: alias.map(|alias| alias.name.value.clone()),
        outer: false,
    }))
}

fn range(args: &[Node]) -> Result<Plan> {
    let (start, end) = match args {
        [end] => (Node::long(0), end.clone()),
        [start, end, ..] if args.len() <= 4 => (start.clone(), end.clone()),
        _ => invalid!(class = "WRONG_NUM_ARGS", "range takes 1 to 4 arguments."),
    };
    let step = args.get(2).cloned().unwrap_or(Node::long(1));
    Ok(Plan::Range { start, end, step, partitions: args.get(3).cloned() })
}

pub fn aliased(rows: Plan, alias: Option<&TableAlias>) -> Result<Plan> {
    let Some(alias) = alias else { return Ok(rows) };
    let name = Some(identifier(&alias.name)?);
    Ok(rows.then(Transform::SubqueryAlias { name, columns: column_names(alias)? }))
}

/// Returns a table's name without its database. The one database has the name of Spark's first.
pub fn table_name(name: &ObjectName) -> Result<String> {
    let parts = each(name.0.iter().filter_map(|part| part.as_ident()), identifier)?;
    match parts.as_slice() {
        [table] => Ok(table.clone()),
        [database, table] if same(database, "default") => Ok(table.clone()),
        [catalog, database, table]
            if same(catalog, "spark_catalog") && same(database, "default") =>
        {
            Ok(table.clone())
        }
        _ => unsupported!("databases other than `default`, in {name}"),
    }
}

/// Recognises a format and a path, as in ``csv.`visits.csv` ``.
fn files(name: &ObjectName) -> Option<Plan> {
    let [format, path] = name.0.as_slice() else { return None };
    let (format, path) = (identifier(format.as_ident()?).ok()?, identifier(path.as_ident()?).ok()?);
    let is_format =
        ["csv", "json", "orc", "parquet", "text"].iter().any(|each| same(each, &format));
    is_format.then_some(Plan::Files { format, path })
}

fn column_names(alias: &TableAlias) -> Result<Vec<String>> {
    each(&alias.columns, |column| identifier(&column.name))
}

fn named(item: &ExprWithAlias) -> Result<Node> {
    let value = node(&item.expr)?;
    item.alias.as_ref().map_or(Ok(value.clone()), |alias| Ok(value.alias(identifier(alias)?)))
}

fn is_lateral(factor: &TableFactor) -> bool {
    matches!(factor, TableFactor::Derived { lateral: true, .. } | TableFactor::Function { .. })
}

fn operator(operator: &JoinOperator) -> Result<(JoinKind, Matching)> {
    use JoinOperator::*;
    let (kind, constraint) = match operator {
        Join(on) | Inner(on) | CrossJoin(on) => (JoinKind::Inner, on),
        Left(on) | LeftOuter(on) => (JoinKind::Left, on),
        Right(on) | RightOuter(on) => (JoinKind::Right, on),
        FullOuter(on) => (JoinKind::Full, on),
        Semi(on) | LeftSemi(on) => (JoinKind::Semi, on),
        Anti(on) | LeftAnti(on) => (JoinKind::Anti, on),
        _ => invalid!(class = "PARSE_SYNTAX_ERROR", "Spark SQL does not have this kind of join."),
    };
    let matching = match constraint {
        JoinConstraint::On(test) => Matching::On(node(test)?),
        JoinConstraint::Using(names) => Matching::Using(each(names, table_name)?),
        JoinConstraint::Natural => Matching::Natural,
        JoinConstraint::None => Matching::All,
    };
    Ok((kind, matching))
}
