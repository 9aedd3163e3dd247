//! From an analysed query to a job. All planning happens here, on the client.

mod cut;
mod explain;
mod order;
mod rdd;
mod scan;
mod sides;
mod sizing;
mod stages;

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::execution::{SessionState, SessionStateBuilder};
use davy_analyzer::Relation;
use davy_operators::Plan;
use davy_operators::table::WriteExec;
use davy_sealed::manifest::FileEntry;
use davy_wire::{Id, ObjectName};

pub use self::explain::explain;
use self::order::Order;
pub use self::scan::Source;
use self::sides::Sides;
use self::sizing::Sizing;
pub use self::stages::StagePlan;
use crate::catalog::Catalog;
use crate::{RddStage, Result, Settings};

/// A query cut into stages, over fixed versions of its tables.
pub struct Planned {
    pub stages: Vec<StagePlan>,
    pub files: Vec<FileEntry>,
    pub tables: Vec<Id>,
    pub versions: BTreeMap<String, u64>,
}

/// The rows that a job is to make.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub rows: &'a Relation,
    /// What is then done to them.
    pub stage: Option<&'a RddStage>,
}

impl<'a> From<&'a Relation> for Query<'a> {
    fn from(rows: &'a Relation) -> Self {
        Self { rows, stage: None }
    }
}

pub struct Planner(SessionState);

impl Planner {
    pub fn new() -> Self {
        let mut config = davy_operators::config();
        let options = config.options_mut();
        options.optimizer.repartition_file_scans = false;
        Self(SessionStateBuilder::new().with_config(config).build())
    }

    /// With `into`, the job writes its rows as files there, and its result is their entries.
    pub async fn plan(
        &self,
        catalog: &Catalog,
        Query { rows, stage }: Query<'_>,
        into: Option<&ObjectName>,
        settings: &Settings,
    ) -> Result<Planned> {
        let mut state = self.0.clone();
        state.mark_start_execution();
        let mut logical = rows.finish()?;
        if settings.memory.is_some() {
            logical = davy_analyzer::split_distinct(logical)?;
        }
        let logical = davy_analyzer::optimize(logical, &state)?;
        let snapshot = scan::Snapshot::take(catalog, &logical).await?;

        let order = match stage {
            Some(_) => Order::Partitions,
            None => Order::of(&logical, &snapshot.scanned_bytes),
        };
        order.configure(state.config_mut().options_mut());

        let physical = async |sizing: Sizing| -> Result<Plan> {
            let mut rules = state.physical_optimizers().to_vec();
            let at = rules.iter().position(|rule| rule.name() == Sides::AFTER).map_or(0, |at| at + 1);
            rules.insert(at, Arc::new(Sides::new(&logical, sizing)?));
            let mut state = SessionStateBuilder::from(state.clone()).with_physical_optimizer_rules(rules).build();
            sizing.configure(state.config_mut().options_mut());
            let logical = snapshot.bind(logical.clone(), sizing)?;
            let mut plan = state.query_planner().create_physical_plan(&logical, &state).await?;
            if let Some(stage) = stage {
                let types = rows.columns().iter().map(|column| column.of.clone()).collect();
                plan = rdd::apply(stage, plan, types, sizing.workers())?;
            }
            Ok(match into {
                Some(folder) => Arc::new(WriteExec::new(plan, folder.clone())),
                None => plan,
            })
        };
        let sizing = Sizing::choose(settings, &snapshot.scanned_bytes, stage.is_some());
        let mut stages = None;
        if let Sizing::Tasks { count, forced } = sizing {
            stages = cut::cut(physical(sizing).await?, count, forced)?;
        }
        let stages = match stages {
            Some(stages) => stages,
            None => {
                let threads = if order == Order::Written { 1 } else { settings.threads() };
                vec![StagePlan::uncut(order.keep(physical(Sizing::Threads(threads)).await?)?)]
            }
        };
        Ok(Planned {
            stages,
            tables: snapshot.ids(),
            versions: snapshot.versions(),
            files: snapshot.files,
        })
    }
}
