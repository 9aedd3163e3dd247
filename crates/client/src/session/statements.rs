//! SQL statements, and the names that they use.

use std::collections::HashMap;

use datafusion::common::ScalarValue;
use davy_analyzer::syntax::{Node, Source, Statement, TIME_ZONE_KEY, ZoneChoice};
use davy_analyzer::{Relation, Scope};
use davy_catalog::{SaveMode, Version};
use davy_error::{Error, Result, refuse};
use davy_functions::{Member, Type};
use davy_tables::{Declared, no_such_table};

use super::{Session, View};

pub type Parameters = HashMap<String, Node>;

/// A statement whose names are resolved.
enum Command {
    Query(Relation),
    Cache(String),
    Uncache(String),
    Refresh(String),
    Delete { table: String, kept: Relation },
    Write { table: String, mode: SaveMode, rows: Relation },
    CreateView { name: String, replace: bool, view: View },
    Drop { name: String, view: bool, if_exists: bool },
    TimeZone(ZoneChoice),
}

impl Session {
    /// Runs a step of analysis, in a scope that has this session's tables and views.
    pub fn analyse<T>(&self, step: impl FnOnce(&Scope) -> Result<T>) -> Result<T> {
        self.analyse_with(&Parameters::new(), step)
    }

    /// Returns a query unrun. Any other statement runs now, and only `SET` returns anything.
    pub async fn sql(&mut self, text: &str, parameters: &Parameters) -> Result<Option<Relation>> {
        match self.command(text, parameters).await? {
            Command::Query(rows) => return Ok(Some(rows)),
            Command::Cache(name) => {
                self.table(&name)?;
                self.set_cached(&name, true);
            }
            Command::Uncache(name) => {
                self.refresh(&name).await?;
                self.set_cached(&name, false);
            }
            Command::Refresh(name) => self.refresh(&name).await?,
            Command::TimeZone(choice) => {
                self.set_time_zone(&choice)?;
                if !matches!(choice, ZoneChoice::Default) {
                    let row = [TIME_ZONE_KEY, self.time_zone()?.name()].map(Node::string);
                    let columns = ["key", "value"].map(|name| (name, Type::String));
                    return self.listing(columns, vec![row.into()]).map(Some);
                }
            }
            Command::Delete { table, kept } => self.rewrite(&kept, &table, "delete").await?,
            Command::Write { table, mode, rows } => {
                self.save(&rows, &table, mode, Declared::default()).await?
            }
            Command::CreateView { name, replace, view } => self.add_view(&name, view, replace)?,
            Command::Drop { name, .. } if self.drop_view(&name) => {}
            Command::Drop { name, view: true, .. } if self.catalog.has(&name)? => {
                return Err(Error::analysis(format!(
                    "{name} is a table, not a view; use DROP TABLE"
                )));
            }
            Command::Drop { name, view: false, .. } if self.catalog.has(&name)? => {
                self.drop_table(&name).await?
            }
            Command::Drop { if_exists: true, .. } => {}
            Command::Drop { name, .. } => return Err(no_such_table(&name)),
        }
        Ok(None)
    }

    pub async fn explain_sql(&self, text: &str) -> Result<String> {
        match self.command(text, &Parameters::new()).await? {
            Command::Query(rows) => self.explain(&rows).await,
            Command::Write { table, rows, .. } | Command::Delete { table, kept: rows } => {
                self.explain_write(&rows, &table).await
            }
            _ => refuse!("this statement runs no job, so it has no stages to explain"),
        }
    }

    /// Writes rows into a table that exists, matching columns by position.
    pub async fn insert(&mut self, rows: &Relation, table: &str, overwrite: bool) -> Result<()> {
        let rows = self.fitted(rows, table, None)?;
        self.save(&rows, table, insert_mode(overwrite), Declared::default()).await
    }

    async fn command(&self, text: &str, parameters: &Parameters) -> Result<Command> {
        let query = |query| self.analyse_with(parameters, |scope| scope.query(query));
        Ok(match &Statement::parse(text)? {
            Statement::Query(rows) => Command::Query(query(rows)?),
            Statement::CreateTable { name, replace, if_missing, source } => Command::Write {
                table: name.clone(),
                mode: match (replace, if_missing) {
                    (true, _) => SaveMode::Overwrite,
                    (_, true) => SaveMode::Ignore,
                    _ => SaveMode::Error,
                },
                rows: match source {
                    Source::Columns(columns) => Relation::empty(columns)?,
                    Source::Query(rows) => query(rows)?,
                },
            },
            Statement::CreateView { name, replace, columns, query: rows } => Command::CreateView {
                name: name.clone(),
                replace: *replace,
                view: self.define_view(name, rows, columns, parameters)?,
            },
            Statement::Insert { table, overwrite, by_name, columns, query: rows } => {
                let rows = query(rows)?;
                let names = if *by_name { rows.names() } else { columns.clone() };
                let rows =
                    self.fitted(&rows, table, Some(names).filter(|names| !names.is_empty()))?;
                Command::Write { table: table.clone(), mode: insert_mode(*overwrite), rows }
            }
            Statement::Drop { name, view, if_exists } => {
                Command::Drop { name: name.clone(), view: *view, if_exists: *if_exists }
            }
            Statement::Cache(name) => Command::Cache(name.clone()),
            Statement::Uncache(name) => Command::Uncache(name.clone()),
            Statement::Refresh(name) => Command::Refresh(name.clone()),
            Statement::Delete { table, kept } => {
                let rows = self.writable(table)?;
                Command::Delete {
                    table: table.clone(),
                    kept: self.analyse_with(parameters, |scope| rows.filter(scope, kept))?,
                }
            }
            Statement::History(name) => Command::Query(self.show_history(name).await?),
            Statement::TimeZone(choice) => Command::TimeZone(choice.clone()),
            Statement::ShowTables => Command::Query(self.show_tables()?),
            Statement::Describe(name) => Command::Query(self.show_columns(&self.table(name)?)?),
        })
    }

    fn fitted(&self, rows: &Relation, table: &str, names: Option<Vec<String>>) -> Result<Relation> {
        let table = self.writable(table)?;
        self.analyse(|scope| rows.fitted(scope, &table, &names.unwrap_or(table.names())))
    }

    fn writable(&self, table: &str) -> Result<Relation> {
        if self.views.contains_key(&table.to_lowercase()) {
            return Err(Error::analysis(format!(
                "{table} is a view, and only a table can be changed"
            )));
        }
        self.table(table)
    }

    async fn show_history(&self, table: &str) -> Result<Relation> {
        let row = |version: Version| {
            let time =
                ScalarValue::TimestampMicrosecond(Some(version.committed_at), Some("UTC".into()));
            let [number, rows, files] = [version.number, version.rows, version.files as u64]
                .map(|count| Node::long(count as i64));
            vec![
                number,
                Node::Literal(time, Type::Timestamp),
                Node::string(version.operation),
                rows,
                files,
            ]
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
            vec![
                Node::string(database),
                Node::string(name),
                Node::Literal(temporary.into(), Type::Boolean),
            ]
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
        let no_comment = Node::Literal(ScalarValue::Utf8View(None), Type::String);
        let rows = table.columns().iter().map(|c| {
            vec![Node::string(&c.name), Node::string(c.of.to_string()), no_comment.clone()]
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
        let empty = Relation::empty(&columns.map(|(name, of)| Member::new(name, of)))?;
        if rows.is_empty() {
            return Ok(empty);
        }
        self.analyse(|scope| Relation::values(scope, &rows)?.renamed(&empty.names()))
    }
}

fn insert_mode(overwrite: bool) -> SaveMode {
    if overwrite { SaveMode::Overwrite } else { SaveMode::Append }
}
