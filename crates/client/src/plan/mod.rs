//! From an analysed query to a job. All planning happens here, on the client.

mod cut;
mod explain;
mod scan;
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
pub use self::scan::Source;
use self::sizing::Sizing;
pub use self::stages::StagePlan;
use crate::catalog::Catalog;
use crate::{Result, Settings};

/// A query cut into stages, over fixed versions of its tables.
pub struct Planned {
    pub stages: Vec<StagePlan>,
    pub files: Vec<FileEntry>,
    pub tables: Vec<Id>,
    pub versions: BTreeMap<String, u64>,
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
        query: &Relation,
        into: Option<&ObjectName>,
        settings: &Settings,
    ) -> Result<Planned> {
        let mut state = self.0.clone();
        state.mark_start_execution();
        let logical = davy_analyzer::optimize(query.finish()?, &state)?;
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
            None => {
                let threads = Sizing::one_task(settings, &logical, &snapshot.scanned_bytes);
                vec![StagePlan::uncut(physical(threads).await?)]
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
