//! Plans a proposal's job, which must be the same bytes in every home, on every machine, at any
//! time.
//!
//! So nothing here may look at the home, the store, the clock, or this machine's cores or time
//! zone. The tables are stand-ins made from the offers, and every setting comes from the proposal.

use std::collections::{BTreeMap, HashMap};
use std::future::poll_fn;
use std::pin::pin;

use davy_analyzer::{Numbering, Scope, UserFunctions};
use davy_error::{Error, Result, unsupported};
use davy_functions::Member;
use davy_planner::{Options, Placement, Planner};
use davy_sealed::job::{Holder, Job};
use davy_sealed::keys::OwnerId;
use davy_syntax::Statement;
use davy_tables::unqualified;

use crate::offer::stand_in;
use crate::rules::{self, Offered, Uses};
use crate::terms::Terms;

/// The memory to plan for if the proposal sets no cap. Each enclave still takes its real cap from
/// its machine.
const ASSUMED_MEMORY: u64 = 4 << 30;

pub struct JointPlan {
    pub job: Job,
    pub columns: Vec<Member>,
    pub uses: Uses,
    /// The version of each table that the job reads.
    pub versions: BTreeMap<String, u64>,
}

impl Terms {
    /// Plans the job. Columns get their internal numbers from a fresh counter, so that the job does
    /// not depend on what this process has planned before.
    pub async fn plan(&self) -> Result<JointPlan> {
        let (mut numbering, mut planning) = (Numbering::default(), pin!(self.planned()));
        poll_fn(|context| numbering.during(|| planning.as_mut().poll(context))).await
    }

    async fn planned(&self) -> Result<JointPlan> {
        let Self { proposal, offers, .. } = self;
        let Statement::Query(query) = Statement::parse(&proposal.sql)? else {
            unsupported!("a job of several owners that is not a query");
        };
        let tables =
            offers.iter().map(|offer| stand_in(&offer.body)).collect::<Result<Vec<_>>>()?;
        // With no functions in scope, no user's code can be named.
        let (find, functions) =
            (|name: &str| find(&tables, name)?.relation(), UserFunctions::new());
        let rows = Scope::new(&find, &HashMap::new(), &functions, &self.zone).relation(&query)?;
        let (rows, uses) = rules::enforce(&rows, &tables, proposal.now)?;

        let settings = Options {
            placement: Placement::Enclaves,
            on_cluster: false,
            enclaves: proposal.enclaves as usize,
            threads: proposal.threads as usize,
            partitions: proposal.partitions.map(|count| count as usize),
            memory: proposal.memory,
            default_memory: ASSUMED_MEMORY,
            optimizer: true,
            force_spill: false,
        };
        let optimized = Planner::default().prepare(&rows, &settings).await?;
        let planned = optimized.lay_out((&rows).into(), &settings).await?;
        let keys = |owners: &[OwnerId]| owners.iter().map(|owner| owner.0.to_vec()).collect();
        let mut job = Job {
            stages: planned.encode()?.0,
            memory: proposal.memory.unwrap_or(0),
            owners: keys(&self.owners),
            recipients: keys(&self.recipients),
            ..Job::default()
        };
        for table in planned.tables.tables() {
            let offer = offers.iter().find(|offer| offer.body.name == table.manifest.name);
            let offer = offer.expect("only offered tables were in scope");
            let owner = self.index_of(offer.signer).expect("whoever offers is an owner") as u32;
            for offered in &offer.body.files {
                job.files.push(offered.file.clone());
                job.holders.push(Holder { owner, commitment: offered.commitment.clone() });
            }
        }
        Ok(JointPlan { job, columns: rows.members(), uses, versions: planned.tables.versions() })
    }
}

fn find<'a>(tables: &'a [Offered], name: &str) -> Result<&'a Offered> {
    tables.iter().find(|table| table.name == unqualified(name)).ok_or_else(|| {
        let offered: Vec<_> = tables.iter().map(|table| table.name.as_str()).collect();
        Error::query(format!("no table {name} is offered; the offers are {}", offered.join(", ")))
    })
}
