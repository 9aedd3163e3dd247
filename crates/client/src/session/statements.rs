//! SQL statements, and the names that they use.

use std::collections::HashMap;
use std::sync::Arc;

use davy_analyzer::{Change, Relation, Scope};
use davy_catalog::SaveMode;
use davy_error::{Error, Result, invalid, refuse};
use davy_functions::Type;
use davy_syntax::statement::{DropObject, Insert, Write};
use davy_syntax::{Node, Statement, TIME_ZONE_KEY, ZoneChoice};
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
            Statement::ShowTables => self.show_tables().await,
            Statement::Describe(name) => self.show_columns(&self.table(name)?),
            _ => refuse!("this statement runs no job, so it has no stages to explain"),
        }
    }

    fn change<'w>(&self, write: &'w Write, parameters: &Parameters) -> Result<(&'w str, Change)> {
        self.analyse_with(parameters, |scope| scope.change(write, &|table| self.writable(table)))
    }

    /// Resolves the statement again for each attempt, since the table's columns may have changed.
    async fn run_write(&mut self, write: &Write, parameters: &Parameters) -> Result<()> {
        let (table, change) = self.change(write, parameters)?;
        let mode = match &change {
            Change::Rewrite { .. } => None,
            Change::Append(_) => Some(SaveMode::Append),
            Change::Overwrite(_) | Change::Create { replace: true, .. } => {
                Some(SaveMode::Overwrite)
            }
            Change::Create { if_missing: true, .. } => Some(SaveMode::Ignore),
            Change::Create { .. } => Some(SaveMode::Error),
        };
        let mut first = Some(change);
        self.retrying(table, mode != Some(SaveMode::Overwrite), async |session| {
            let change = first
                .take()
                .map_or_else(|| Ok(session.change(write, parameters)?.1), Ok::<_, Error>)?;
            match (&change, mode) {
                (Change::Rewrite { rows, operation }, _) => {
                    session.rewrite(rows, table, operation).await
                }
                (_, mode) => {
                    session
                        .save_once(
                            change.rows(),
                            table,
                            mode.unwrap_or(SaveMode::Error),
                            Declared::default(),
                        )
                        .await
                }
            }
        })
        .await
    }

    async fn drop_object(&mut self, object: &DropObject) -> Result<()> {
        let DropObject { name, view, if_exists } = object;
        if self.drop_view(name) {
            return Ok(());
        }
        match self.catalog.has(name).await? {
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
}
