//! The analyzer's entry: one match over the variants of a plan.

use std::cell::Cell;

use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::LogicalPlan;
use davy_error::{Result, invalid, unsupported};
use davy_syntax::{Node, Plan, TableVersion, Transform, each, same};

use super::draws;
use super::relation::sort_by_place;
use crate::{Attribute, Relation, Scope, limits};

impl Scope<'_> {
    /// Resolves a plan, whether SQL or a DataFrame made it.
    pub fn relation(&self, plan: &Plan) -> Result<Relation> {
        self.step(plan)?.within_limits()
    }

    /// Resolves a plan without checking its depth, which takes a walk over the whole of it.
    fn step(&self, plan: &Plan) -> Result<Relation> {
        limits::check_wanted()?;
        match plan {
            Plan::Resolved(rows) => rows.get().cloned(),
            Plan::OneRow => Ok(Relation::unit()),
            Plan::Empty(columns) => Relation::empty(columns),
            Plan::Read { table, version } => self.read(table, version.as_ref()),
            Plan::Files { format, path } => match self.files {
                Some(read) => read(format, path),
                None => unsupported!("a plain file in this query; seal it as a table first"),
            },
            Plan::Range { start, end, step, partitions } => {
                let number = |arg| self.resolve(arg)?.constant_integer("An argument of range");
                let numbers = each([start, end, step].into_iter().chain(partitions), number)?;
                Relation::range(numbers[0], numbers[1], numbers[2])
            }
            Plan::Values(rows) => Relation::values(self, rows),
            Plan::Transform(input, transform) => self.transformed(self.step(input)?, transform),
            Plan::Join { left, right, kind, matching, lateral } => {
                let left = self.step(left)?;
                let right = match lateral {
                    true => self.over(&left).inner().step(right)?,
                    false => self.step(right)?,
                };
                left.join(self, &right, *kind, matching)
            }
            Plan::SetOperation { left, right, operator, all } => {
                self.step(left)?.combine(self, &self.step(right)?, *operator, *all)
            }
            Plan::UnionByName { left, right, allow_missing } => {
                self.step(left)?.union_by_name(self, &self.step(right)?, *allow_missing)
            }
            Plan::WithRelations { tables, body } => self.with(tables, body),
        }
    }

    fn transformed(&self, rows: Relation, transform: &Transform) -> Result<Relation> {
        use Transform::*;
        match transform {
            Select { windows, filter, select } => {
                let scope = Scope { windows, ..self.clone() };
                match filter {
                    Some(test) => rows.filter(&scope, test)?.select(&scope, select),
                    None => rows.select(&scope, select),
                }
            }
            Project(columns) => rows.project(self, columns.clone()),
            Filter(test) => {
                rows.check_sides(self, std::slice::from_ref(test))?;
                rows.filter(self, test)
            }
            Sort { keys, positional: true } => {
                let columns: Vec<_> = rows.columns.iter().map(Attribute::value).collect();
                rows.sort(self, &sort_by_place(&self.over(&rows), keys, &columns)?)
            }
            Sort { keys, positional: false } => {
                rows.check_sides(self, keys)?;
                rows.sort(self, keys)
            }
            Limit { offset, count } => {
                rows.limit(self.row_count(offset)?.unwrap_or(0), self.row_count(count)?)
            }
            Deduplicate(None) => rows.distinct(None),
            Deduplicate(Some(names)) => rows.distinct_on(names),
            SubqueryAlias { name, columns } => {
                // Subqueries and common table expressions can stack to any depth in one statement.
                let rows = rows.within_limits()?;
                name.as_ref()
                    .map_or_else(|| rows.enclosed(), |name| rows.alias(name))
                    .renamed(columns)
            }
            Generate { call, table, outer } => {
                let Some(mut generator) = self.over(&rows).generator(call)? else {
                    unsupported!("{} as a table", call.unaliased().0)
                };
                generator.outer |= outer;
                rows.beside(generator, table.as_deref())
            }

            Aggregate { keys, group_type, aggregates } => {
                rows.aggregate(self, keys, group_type, aggregates)
            }
            Pivot { keys, column, values, aggregates } => {
                let used = keys.iter().flatten().chain(aggregates).cloned();
                rows.check_sides(self, &[Node::Several(used.collect())])?;
                rows.pivot(self, keys.clone(), column, values, aggregates)
            }
            Unpivot { ids, values, name_column, value_columns, keep_nulls } => {
                let given_ids = ids.as_deref().unwrap_or_default();
                let values = values.clone().unwrap_or_else(|| rows.all_but(self, given_ids));
                rows.check_sides(self, &[Node::Several([given_ids, &values].concat())])?;
                let rows = rows.unpivot(self, ids.clone(), &values, name_column, value_columns)?;
                if *keep_nulls { Ok(rows) } else { rows.with_any_value(self, value_columns.len()) }
            }

            ToDf(names) => rows.with_names(self, names),
            WithColumns(values) => rows.with_columns(self, values),
            WithColumnsRenamed(renames) => rows.with_columns_renamed(self, renames),
            Drop { names, columns } => rows.without(self, names, columns),

            Sample { fraction, random } => rows.sample(self, Node::double(*fraction), random),
            RandomSplit { lower, upper, random, sorted } => {
                rows.random_part(self, *lower..*upper, random, *sorted)
            }
            StatSampleBy { column, fractions, random } => {
                rows.sample_by(self, column, fractions, random)
            }

            NaDrop { columns, min_present } => {
                rows.drop_missing(self, columns.as_deref(), *min_present)
            }
            NaFill { columns, value } => rows.fill_kind(self, columns.as_deref(), value),
            NaFillEach(values) => rows.fill_each(self, values),
            NaReplace { columns, replacements } => {
                rows.replace(self, columns.as_deref(), replacements)
            }

            StatSummary(statistics) => rows.summary(self, statistics),
            StatDescribe(columns) => rows.describe(self, columns),
            StatCrosstab { down, across, values } => rows.crosstab(self, down, across, values),
            StatCov(a, b) => rows.pair_statistic(self, "covar_samp", [a, b], 0.0),
            StatCorr(a, b) => rows.pair_statistic(self, "corr", [a, b], f64::NAN),
            StatApproxQuantile { columns, probabilities, relative_error } => {
                rows.quantiles(self, columns, probabilities, *relative_error)
            }
        }
    }

    /// Looks a table up. An earlier version is asked for as `name@v3` or `name@t<microseconds>`.
    fn read(&self, table: &str, version: Option<&TableVersion>) -> Result<Relation> {
        let number = |node| self.resolve(&node)?.constant_integer("A table's version or time");
        let name = match version {
            None => table.to_owned(),
            Some(TableVersion::Number(version)) => format!("{table}@v{}", number(version.clone())?),
            Some(TableVersion::Timestamp(time)) => {
                let time = Node::call("timestamp", [time.clone()]);
                format!("{table}@t{}", number(Node::call("unix_micros", [time]))?)
            }
        };
        Ok((self.tables)(&name)?.copy()?.alias(table))
    }

    fn with(&self, tables: &[(String, Plan)], body: &Plan) -> Result<Relation> {
        let Some(((name, definition), rest)) = tables.split_first() else { return self.step(body) };
        let (table, is_used) = (self.step(definition)?, Cell::new(false));
        let tables = |wanted: &str| {
            if !same(wanted, name) {
                return (self.tables)(wanted);
            }
            // Davy computes each use of the table separately, so the uses could differ. Spark would
            // give them all the same rows.
            let varies =
                |node: &LogicalPlan| Ok(node.expressions().iter().any(draws::is_unrepeatable));
            if is_used.replace(true) && !self.functions.is_empty() && table.plan.exists(varies)? {
                unsupported!(
                    "using {name} twice, which calls a function that is not deterministic"
                );
            }
            Ok(table.clone())
        };
        Scope { tables: &tables, ..self.clone() }.with(rest, body)
    }

    fn row_count(&self, count: &Option<Node>) -> Result<Option<usize>> {
        let Some(count) = count else { return Ok(None) };
        match self.resolve(count)?.constant_integer("A number of rows")?.try_into() {
            Ok(count) => Ok(Some(count)),
            Err(_) => invalid!(
                class = "INVALID_LIMIT_LIKE_EXPRESSION",
                "A number of rows cannot be negative."
            ),
        }
    }
}
