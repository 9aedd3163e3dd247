//! From SQL to a job. All planning happens here, on the client.

mod cut;
mod explain;
mod scan;
mod sizing;
mod sql;
mod stages;

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::execution::SessionStateDefaults;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::functions_aggregate::count::count_all;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, cast};
use davy_operators::table::WriteExec;
use davy_operators::{Plan, functions};
use davy_sealed::manifest::FileEntry;
use davy_wire::ObjectName;

pub use self::explain::explain;
pub use self::scan::Source;
use self::sizing::Sizing;
pub use self::sql::{Statement, Views, parse};
pub use self::stages::StagePlan;
use crate::catalog::Catalog;
use crate::ingest::by_name;
use crate::{Result, Settings, Table, types};

/// An analysed query. It names tables, and reads whichever versions are current when it runs.
#[derive(Debug, Clone)]
pub struct Query(LogicalPlan);

/// A query cut into stages, over fixed versions of its tables.
pub struct Planned {
    pub stages: Vec<StagePlan>,
    pub files: Vec<FileEntry>,
    pub versions: BTreeMap<String, u64>,
}

pub struct Planner(SessionState);

impl Query {
    pub fn schema(&self) -> SchemaRef {
        types::exported(self.0.schema().as_arrow())
    }

    pub fn limit(&self, rows: usize) -> Result<Self> {
        Ok(Self(self.builder().limit(0, Some(rows))?.build()?))
    }

    pub fn count(&self) -> Result<Self> {
        Ok(Self(self.builder().aggregate(Vec::<Expr>::new(), [count_all()])?.build()?))
    }

    pub(crate) fn of(table: Arc<Table>) -> Result<Self> {
        let name = if table.manifest.name.is_empty() { "temporary" } else { &table.manifest.name }
            .to_owned();
        Ok(Self(LogicalPlanBuilder::scan(name, Source::of(table), None)?.build()?))
    }

    /// The query's columns, matched by name to those of `table` and cast to their types.
    pub(crate) fn fit(&self, table: &SchemaRef) -> Result<Self> {
        let columns = self.0.schema().columns();
        let sources =
            by_name(&columns.iter().map(|column| column.name()).collect::<Vec<_>>(), table)?;
        let fitted = table.fields().iter().zip(sources).map(|(field, source)| {
            cast(Expr::Column(columns[source].clone()), field.data_type().clone())
                .alias(field.name())
        });
        Ok(Self(self.builder().project(fitted)?.build()?))
    }

    fn builder(&self) -> LogicalPlanBuilder {
        LogicalPlanBuilder::new(self.0.clone())
    }
}

impl Planner {
    pub fn new() -> Self {
        let mut config = davy_operators::config();
        let options = config.options_mut();
        options.sql_parser.parse_float_as_decimal = true;
        options.sql_parser.default_null_ordering = "nulls_min".to_owned();
        options.optimizer.repartition_file_scans = false;
        let state = SessionStateBuilder::new()
            .with_config(config)
            .with_expr_planners(SessionStateDefaults::default_expr_planners())
            .with_table_function_list(SessionStateDefaults::default_table_functions())
            .with_scalar_functions(functions::scalar())
            .with_higher_order_functions(functions::higher_order())
            .with_aggregate_functions(functions::aggregate())
            .with_window_functions(functions::window());
        Self(state.build())
    }

    /// With `into`, the job writes its rows as files there, and its result is their entries.
    pub async fn plan(
        &self,
        catalog: &Catalog,
        query: &Query,
        into: Option<&ObjectName>,
        settings: &Settings,
    ) -> Result<Planned> {
        let mut state = self.0.clone();
        state.mark_start_execution();
        let logical = state.optimize(&query.0)?;
        let snapshot = scan::Snapshot::take(catalog, &logical).await?;

        let physical = async |sizing: Sizing| -> Result<Plan> {
            let mut state = state.clone();
            sizing.configure(state.config_mut().options_mut());
            let logical = snapshot.bind(logical.clone(), sizing)?;
            let plan = state.query_planner().create_physical_plan(&logical, &state).await?;
            Ok(match into {
                Some(folder) => Arc::new(WriteExec::new(plan, folder.clone())),
                None => plan,
            })
        };
        let sizing = Sizing::choose(settings, &snapshot.scanned_bytes);
        let mut stages = None;
        if let Sizing::Tasks { count, forced } = sizing {
            stages = cut::cut(physical(sizing).await?, count, forced)?;
        }
        let stages = match stages {
            Some(stages) => stages,
            None => vec![StagePlan::uncut(physical(Sizing::one_task(settings)).await?)],
        };
        Ok(Planned { stages, versions: snapshot.versions(), files: snapshot.files })
    }
}
