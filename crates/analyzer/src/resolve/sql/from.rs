//! `FROM`.

use davy_error::{Result, invalid, unsupported};

use crate::sqlparser::ast::{
    self, Expr, ExprWithAlias, FunctionArg, JoinConstraint, JoinOperator, NullInclusion,
    ObjectName, PivotValueSource, TableAlias, TableFactor, TableVersion, TableWithJoins,
};
use crate::syntax::{Node, argument, identifier, node, table_name};
use crate::{JoinKind, Matching, Relation, Scope, each};

impl Scope<'_> {
    pub(super) fn from(
        &self,
        items: &[TableWithJoins],
        views: &[ast::LateralView],
    ) -> Result<Relation> {
        let mut rows = None;
        for item in items {
            rows = Some(self.joins(rows, item)?);
        }
        views.iter().try_fold(rows.unwrap_or_else(Relation::unit), |rows, view| {
            let call = Node::Alias(
                node(&view.lateral_view)?.into(),
                each(
                    view.lateral_col_alias.iter().filter(|name| !name.value.is_empty()),
                    identifier,
                )?,
            );
            self.generate(&rows, &call, Some(&table_name(&view.lateral_view_name)?), view.outer)
        })
    }

    /// In Spark a comma binds as tightly as `JOIN` does.
    fn joins(&self, before: Option<Relation>, item: &TableWithJoins) -> Result<Relation> {
        let first = match before {
            Some(before) => self.join(&before, &item.relation, JoinKind::Inner, Matching::All)?,
            None => self.factor(&item.relation)?,
        };
        item.joins.iter().try_fold(first, |rows, join| {
            let (kind, matching) = operator(&join.join_operator)?;
            self.join(&rows, &join.relation, kind, matching)
        })
    }

    fn join(
        &self,
        left: &Relation,
        right: &TableFactor,
        kind: JoinKind,
        matching: Matching,
    ) -> Result<Relation> {
        match (right, kind, &matching) {
            (TableFactor::Function { name, args, alias, .. }, JoinKind::Inner, Matching::All) => {
                self.table_function(left, name, args, alias.as_ref())
            }
            _ if is_lateral(right) => {
                left.join(self, &self.over(left).inner().factor(right)?, kind, &matching)
            }
            _ => left.join(self, &self.factor(right)?, kind, &matching),
        }
    }

    fn factor(&self, factor: &TableFactor) -> Result<Relation> {
        let (rows, alias) = match factor {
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
            } if with_hints.is_empty() => {
                let name = table_name(name)?;
                (
                    (self.tables)(&format!("{name}{}", self.as_of(version.as_ref())?))?
                        .copy()?
                        .alias(&name),
                    alias,
                )
            }
            TableFactor::Table {
                name,
                alias,
                args: Some(ast::TableFunctionArgs { args, .. }),
                with_ordinality: false,
                ..
            }
            | TableFactor::Function { name, alias, args, with_ordinality: false, .. } => {
                return self.table_function(&Relation::unit(), name, args, alias.as_ref());
            }
            TableFactor::Derived { subquery, alias, .. } => {
                (self.query(subquery)?.enclosed(), alias)
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                (self.joins(None, table_with_joins)?, alias)
            }
            TableFactor::Pivot {
                table,
                aggregate_functions,
                value_column,
                value_source: PivotValueSource::List(cases),
                default_on_null: None,
                alias,
            } => {
                let column = if let [column] = value_column.as_slice() {
                    node(column)?
                } else {
                    Node::call("()", each(value_column, node)?)
                };
                (
                    self.factor(table)?.pivot(
                        self,
                        None,
                        &column,
                        &each(cases, named)?,
                        &each(aggregate_functions, named)?,
                    )?,
                    alias,
                )
            }
            TableFactor::Unpivot { table, value, name, columns, null_inclusion, alias } => {
                let keep_nulls = *null_inclusion == Some(NullInclusion::IncludeNulls);
                (
                    self.unpivot(
                        &self.factor(table)?,
                        value,
                        &identifier(name)?,
                        columns,
                        keep_nulls,
                    )?,
                    alias,
                )
            }
            other => unsupported!("{other} in FROM"),
        };
        aliased(rows, alias.as_ref())
    }

    /// What a table's name ends in when an earlier version is meant.
    fn as_of(&self, version: Option<&TableVersion>) -> Result<String> {
        let (kind, number) = match version {
            None => return Ok(String::new()),
            Some(TableVersion::VersionAsOf(version)) => ('v', node(version)?),
            Some(TableVersion::TimestampAsOf(time) | TableVersion::ForSystemTimeAsOf(time)) => {
                ('t', Node::call("unix_micros", [Node::call("timestamp", [node(time)?])]))
            }
            Some(other) => unsupported!("{other}"),
        };
        Ok(format!(
            "@{kind}{}",
            self.resolve(&number)?.constant_integer("A table's version or time")?
        ))
    }

    fn unpivot(
        &self,
        rows: &Relation,
        values: &Expr,
        name: &str,
        cases: &[ExprWithAlias],
        keep_nulls: bool,
    ) -> Result<Relation> {
        let values =
            if let Expr::Tuple(values) = values { values } else { std::slice::from_ref(values) };
        let names = each(values, |value| Ok(node(value)?.to_string()))?;
        let rows = rows.unpivot(self, None, &each(cases, named)?, name, &names)?;
        let values = &rows.columns[rows.columns.len() - names.len()..];
        let present = values.iter().map(|column| Node::call("isnotnull", [column.value().into()]));
        match present.reduce(|a, b| Node::call("or", [a, b])) {
            Some(any_present) if !keep_nulls => rows.filter(self, &any_present),
            _ => Ok(rows),
        }
    }

    fn table_function(
        &self,
        left: &Relation,
        name: &ObjectName,
        args: &[FunctionArg],
        alias: Option<&TableAlias>,
    ) -> Result<Relation> {
        let (name, args) = (name.to_string().to_lowercase(), each(args, argument)?);
        if name != "range" {
            let call = Node::Alias(
                Node::call(&name, args).into(),
                alias.map_or(Ok(vec![]), column_names)?,
            );
            return self.generate(left, &call, alias.map(|alias| alias.name.value.as_str()), false);
        }
        let numbers =
            match each(self.arguments(&args)?, |arg| arg.constant_integer("An argument of range"))?
                [..]
            {
                [end] => Relation::range(0, end, 1),
                [start, end] => Relation::range(start, end, 1),
                [start, end, step] | [start, end, step, _] => Relation::range(start, end, step),
                _ => invalid!(class = "WRONG_NUM_ARGS", "range takes 1 to 4 arguments."),
            };
        let numbers = aliased(numbers?, alias)?;
        if left.columns.is_empty() {
            Ok(numbers)
        } else {
            left.join(self, &numbers, JoinKind::Inner, &Matching::All)
        }
    }

    fn generate(
        &self,
        rows: &Relation,
        call: &Node,
        table: Option<&str>,
        outer: bool,
    ) -> Result<Relation> {
        let Some(mut generator) = self.over(rows).generator(call)? else {
            unsupported!("{} as a table", call.unaliased().0)
        };
        generator.outer |= outer;
        rows.beside(generator, table)
    }
}

pub fn aliased(rows: Relation, alias: Option<&TableAlias>) -> Result<Relation> {
    match alias {
        Some(alias) => rows.alias(&identifier(&alias.name)?).renamed(&column_names(alias)?),
        None => Ok(rows),
    }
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
        Semi(on) | LeftSemi(on) => (JoinKind::LeftSemi, on),
        Anti(on) | LeftAnti(on) => (JoinKind::LeftAnti, on),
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
