//! SQL statements.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::catalog::{
    CatalogProvider, CatalogProviderList, MemoryCatalogProvider, MemoryCatalogProviderList,
    MemorySchemaProvider, SchemaProvider,
};
use datafusion::config::Dialect;
use datafusion::datasource::ViewTable;
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::dml::InsertOp;
use datafusion::logical_expr::{DdlStatement, LogicalPlan, WriteOp};

use super::{Planner, Query, Source};
use crate::catalog::Catalog;
use crate::error::refuse;
use crate::{Mode, Result};

pub type Views = HashMap<String, Query>;

pub enum Statement {
    Query(Query),
    Write { table: String, mode: Mode, query: Query },
    CreateView { name: String, replace: bool, query: Query },
    DropTable { name: String, if_exists: bool },
    DropView { name: String, if_exists: bool },
}

pub async fn parse(
    planner: &Planner,
    catalog: &Catalog,
    views: &Views,
    text: &str,
) -> Result<Statement> {
    let statement = planner.0.sql_to_statement(text, &Dialect::Spark)?;
    let tables = Arc::new(MemorySchemaProvider::new());
    let is_drop = text.trim_start().to_lowercase().starts_with("drop");
    for reference in planner.0.resolve_table_references(&statement)? {
        let name = reference.table();
        if tables.table_exist(name) || is_drop {
        } else if let Some(view) = views.get(&name.to_lowercase()) {
            tables
                .register_table(name.to_owned(), Arc::new(ViewTable::new(view.0.clone(), None)))?;
        } else if let Some(table) = catalog.find(name).await? {
            tables.register_table(name.to_owned(), Source::provider(table))?;
        }
    }
    let (schemas, catalogs) = (MemoryCatalogProvider::new(), MemoryCatalogProviderList::new());
    schemas.register_schema("public", tables)?;
    catalogs.register_catalog("datafusion".to_owned(), Arc::new(schemas));
    let state = SessionStateBuilder::new_from_existing(planner.0.clone())
        .with_catalog_list(Arc::new(catalogs))
        .build();

    let query = |plan: Arc<LogicalPlan>| Query(Arc::unwrap_or_clone(plan));
    Ok(match state.statement_to_plan(statement).await? {
        LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(create)) => {
            let mode = if create.or_replace {
                Mode::Overwrite
            } else if create.if_not_exists {
                Mode::Ignore
            } else {
                Mode::Error
            };
            Statement::Write {
                table: create.name.table().to_owned(),
                mode,
                query: query(create.input),
            }
        }
        LogicalPlan::Dml(dml) if matches!(dml.op, WriteOp::Insert(_)) => {
            let mode = if dml.op == WriteOp::Insert(InsertOp::Append) {
                Mode::Append
            } else {
                Mode::Overwrite
            };
            Statement::Write {
                table: dml.table_name.table().to_owned(),
                mode,
                query: query(dml.input),
            }
        }
        LogicalPlan::Ddl(DdlStatement::CreateView(view)) if view.temporary => {
            Statement::CreateView {
                name: view.name.table().to_owned(),
                replace: view.or_replace,
                query: query(view.input),
            }
        }
        LogicalPlan::Ddl(DdlStatement::DropTable(drop)) => {
            Statement::DropTable { name: drop.name.table().to_owned(), if_exists: drop.if_exists }
        }
        LogicalPlan::Ddl(DdlStatement::DropView(drop)) => {
            Statement::DropView { name: drop.name.table().to_owned(), if_exists: drop.if_exists }
        }
        other @ (LogicalPlan::Ddl(_)
        | LogicalPlan::Dml(_)
        | LogicalPlan::Copy(_)
        | LogicalPlan::Statement(_)
        | LogicalPlan::Explain(_)
        | LogicalPlan::Analyze(_)) => {
            refuse!("not supported: {}", other.display())
        }
        plan => Statement::Query(Query(plan)),
    })
}
