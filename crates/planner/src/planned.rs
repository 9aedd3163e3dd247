//! A query that is ready to run.

use std::sync::Arc;

use davy_error::Result;
use davy_operators::Plan;
use davy_operators::code::Linker;
use davy_operators::codec::Codec;
use davy_sealed::code::Wasm;
use davy_sealed::job::Stage;

use crate::oblivious;
use crate::physical::StagePlan;
use crate::scan::JobTables;

/// A query cut into stages, over fixed versions of its tables.
pub struct Planned {
    pub work: Work,
    pub tables: JobTables,
    /// Why the query is one task, if it was meant to be several.
    pub one_task: Option<String>,
}

pub enum Work {
    /// One task, which the client runs itself.
    Local(Plan),
    Stages(Vec<StagePlan>),
    Oblivious(Arc<oblivious::Job>),
}

impl Planned {
    pub fn oblivious(&self) -> Option<&Arc<oblivious::Job>> {
        if let Work::Oblivious(job) = &self.work { Some(job) } else { None }
    }

    /// Returns the stages in the form that enclaves read, and the users' programs that they call.
    pub fn encode(&self) -> Result<(Vec<Stage>, Vec<Arc<Wasm>>)> {
        let codec = Codec(Linker::client());
        let stages = match &self.work {
            Work::Stages(stages) => {
                stages.iter().map(|stage| stage.encode(&codec)).collect::<Result<_, _>>()?
            }
            Work::Oblivious(job) => job.encode(),
            Work::Local(plan) => vec![StagePlan::uncut(plan.clone()).encode(&codec)?],
        };
        Ok((stages, codec.0.programs()))
    }
}
