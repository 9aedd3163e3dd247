//! SQL statements, and the names that they use.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::TimestampMicrosecondType;
use davy_analyzer::{Change, Relation, Scope};
use davy_catalog::{SaveMode, Version};
use davy_error::{Result, invalid, refuse};
use davy_functions::{Member, Type};
use davy_syntax::statement::{DropObject, Insert, Write};
use davy_syntax::{Literal, Node, Plan, Statement, TIME_ZONE_KEY, Transform, ZoneChoice};
use davy_tables::{Declared, no_such_table};

use super::Session;

pub type Parameters = HashMap<String, Node>;

impl Session {
    /// Runs a step of analysis, in a scope that has this session's tables and views.
    pub fn analyse<T>(&self, step: impl FnOnce(&Scope) -> Result<T>) -> Result<T> {
        self.analyse_with(&Parameters::new(), step)
    }

    /// Returns a query without running it. Any other statement runs now, and only `SET` has rows.
    pub async fn sql(&mut self, text: &str, parameters: &Parameters) -> Result<Option<Relation>> {
        match &Statement::parse(text)? {
            Statement::Write(write) => self.run_write(write, parameters).await?,
            Statement::CreateView(view) => {
                self.add_view(&view.name, self.define_view(view, parameters)?, view.replace)?
            }
            Statement::Drop(object) => self.drop_object(object).await?,
            Statement::Cache(name) => {
                self.table(name)?;
                self.set_cached(name, true);
            }
            Statement::Uncache(name) => {
                self.refresh(name).await?;
                self.set_cached(name, false);
            }
            Statement::Refresh(name) => self.refresh(name).await?,
            Statement::TimeZone(choice) => return self.choose_time_zone(choice),
            query => return self.query(query, parameters).await.map(Some),
        }
        Ok(None)
    }

    pub async fn explain_sql(&self, text: &str) -> Result<String> {
        match &Statement::parse(text)? {
            Statement::Write(write) => {
                let (table, change) = self.change(write, &Parameters::new())?;
                self.explain_write(change.rows(), table).await
            }
            other => self.explain(&self.query(other, &Parameters::new()).await?).await,
        }
    }

    /// Writes rows into a table that exists, matching columns by position.
    pub async fn insert(&mut self, rows: &Relation, table: &str, overwrite: bool) -> Result<()> {
        let (table, query) = (table.to_owned(), Arc::new(rows.clone()).into_plan());
        let insert = Insert { table, overwrite, by_name: false, columns: vec![], query };
        self.run_write(&Write::Insert(insert), &Parameters::new()).await
    }

    /// Resolves a statement that only reads. Any other has no job to explain, and is refused.
    async fn query(&self, statement: &Statement, parameters: &Parameters) -> Result<Relation> {
        match statement {
            Statement::Query(plan) => self.analyse_with(parameters, |scope| scope.relation(plan)),
            Statement::History(name) => self.show_history(name).await,
            Statement::ShowTables => self.show_tables(),
            Statement::Describe(name) => self.show_columns(&self.table(name)?),
            _ => refuse!("this statement runs no job, so it has no stages to explain"),
        }
    }

    fn change<'w>(&self, write: &'w Write, parameters: &Parameters) -> Result<(&'w str, Change)> {
        self.analyse_with(parameters, |scope| scope.change(write, &|table| self.writable(table)))
    }

    async fn run_write(&mut self, write: &Write, parameters: &Parameters) -> Result<()> {
        let (table, change) = self.change(write, parameters)?;
        let mode = match &change {
            Change::Rewrite { rows, operation } => {
                return self.rewrite(rows, table, operation).await;
            }
            Change::Append(_) => SaveMode::Append,
            Change::Overwrite(_) | Change::Create { replace: true, .. } => SaveMode::Overwrite,
            Change::Create { if_missing: true, .. } => SaveMode::Ignore,
            Change::Create { .. } => SaveMode::Error,
        };
        self.save(change.rows(), table, mode, Declared::default()).await
    }

    async fn drop_object(&mut self, object: &DropObject) -> Result<()> {
        let DropObject { name, view, if_exists } = object;
        if self.drop_view(name) {
            return Ok(());
        }
        match self.catalog.has(name)? {
            true if *view => invalid!("{name} is a table, not a view; use DROP TABLE"),
            true => self.drop_table(name).await,
            false if *if_exists => Ok(()),
            false => Err(no_such_table(name)),
        }
    }

    /// Returns the setting's row, except after `RESET`.
    fn choose_time_zone(&mut self, choice: &ZoneChoice) -> Result<Option<Relation>> {
        self.set_time_zone(choice)?;
        if matches!(choice, ZoneChoice::Default) {
            return Ok(None);
        }
        let row = [TIME_ZONE_KEY, self.time_zone()?.name()].map(Node::string);
        self.listing(["key", "value"].map(|name| (name, Type::String)), vec![row.into()]).map(Some)
    }

    fn writable(&self, table: &str) -> Result<Relation> {
        if self.views.contains_key(&table.to_lowercase()) {
            invalid!("{table} is a view, and only a table can be changed");
        }
        self.table(table)
    }

    async fn show_history(&self, table: &str) -> Result<Relation> {
        let row = |version: Version| {
            let time = Literal::primitive::<TimestampMicrosecondType>(
                version.committed_at,
                Type::Timestamp,
            );
            let [number, rows, files] = [version.number, version.rows, version.files as u64]
                .map(|count| Node::long(count as i64));
            vec![number, time.into(), Node::string(version.operation), rows, files]
        };
        let columns = [
            ("version", Type::Long),
            ("timestamp", Type::Timestamp),
            ("operation", Type::String),
            ("rows", Type::Long),
            ("files", Type::Long),
        ];
        self.listing(columns, self.catalog.history(table).await?.into_iter().map(row).collect())
    }

    fn show_tables(&self) -> Result<Relation> {
        let row = |database: &str, name: String, temporary: bool| {
            vec![Node::string(database), Node::string(name), Node::boolean(temporary)]
        };
        let tables = self.tables()?.into_iter().map(|name| row("default", name, false));
        let rows = tables.chain(self.views().into_iter().map(|name| row("", name, true))).collect();
        self.listing(
            [
                ("namespace", Type::String),
                ("tableName", Type::String),
                ("isTemporary", Type::Boolean),
            ],
            rows,
        )
    }

    fn show_columns(&self, table: &Relation) -> Result<Relation> {
        let no_comment = Node::from(Literal::null(Type::String));
        let rows = table.columns().iter().map(|c| {
            vec![Node::string(&c.name), Node::string(c.ty.to_string()), no_comment.clone()]
        });
        self.listing(
            ["col_name", "data_type", "comment"].map(|name| (name, Type::String)),
            rows.collect(),
        )
    }

    fn listing<const N: usize>(
        &self,
        columns: [(&str, Type); N],
        rows: Vec<Vec<Node>>,
    ) -> Result<Relation> {
        let plan = if rows.is_empty() {
            Plan::Empty(columns.map(|(name, ty)| Member::new(name, ty)).into())
        } else {
            let columns = columns.map(|(name, _)| name.to_owned()).into();
            Plan::Values(rows).then(Transform::SubqueryAlias { name: None, columns })
        };
        self.analyse(|scope| scope.relation(&plan))
    }
}
