//! Plans a proposal's job, which must be the same bytes in every home, on every machine, at any
//! time.
//!
//! So nothing here may look at the home, the store, the clock, or this machine's cores or time
//! zone. The tables are stand-ins made from the offers, and every setting comes from the proposal.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::future::poll_fn;
use std::pin::pin;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::logical_expr::LogicalPlan;
use davy_analyzer::{Numbering, Scope, UserFunctions};
use davy_error::{Error, Result, invalid, unsupported};
use davy_functions::Member;
use davy_planner::scan::table_of;
use davy_planner::{Options, Placement, Planner};
use davy_sealed::job::{Holder, Job, Preload};
use davy_sealed::keys::OwnerId;
use davy_sealed::offer::{Offer, Proposal};
use davy_syntax::{Statement, is_same_query};
use davy_tables::unqualified;

use crate::document::Document;
use crate::offer::stand_in;
use crate::rules::{self, Enforced, Noise, Offered, Uses};
use crate::terms::Terms;

/// The memory to plan for if the proposal sets no cap. Each enclave still takes its real cap from
/// its machine.
const ASSUMED_MEMORY: u64 = 4 << 30;

pub struct JointPlan {
    pub job: Job,
    pub columns: Vec<Member>,
    pub uses: Uses,
    /// The indexes of the offers that the query names.
    pub read: BTreeSet<usize>,
    /// The version of each table whose files the job reads.
    pub versions: BTreeMap<String, u64>,
    pub noise: Option<Noise>,
    /// Whether the query's answer depends on its time.
    pub uses_time: bool,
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
        let Enforced { rows, uses, read, noise, uses_time } =
            rules::enforce(&rows, &tables, proposal.now)?;
        let named = Vec::from_iter(read.iter().map(|at| &offers[*at]));
        named.iter().try_for_each(|offer| check_listed(&offer.body, &proposal.sql))?;

        let mut guards = named.iter().filter_map(|offer| offer.body.guard());
        let is_quiet = guards.any(|guard| !guard.allows_partitions);
        let settings = self.settings(is_quiet);
        let optimized = Planner::default().prepare(&rows, &settings).await?;
        let scanned = scanned_columns(&optimized.logical)?;
        let planned = optimized.lay_out((&rows).into(), &settings).await?;
        let keys = |owners: &[OwnerId]| owners.iter().map(|owner| owner.0.to_vec()).collect();
        let mut job = Job {
            stages: planned.encode()?.0,
            memory: settings.memory.unwrap_or(0),
            owners: keys(&self.owners),
            recipients: keys(&self.recipients),
            ..Job::default()
        };
        for offer in named {
            let secret = offer.body.private().map(|terms| self.holder(offer, &terms.noise));
            job.noise.extend(secret);
        }
        for table in planned.tables.tables() {
            let name = &table.manifest.name;
            let offer = offers.iter().find(|offer| offer.body.name == *name);
            let offer = offer.expect("only offered tables were in scope");
            job.preloads.extend(is_quiet.then(|| Preload {
                first_file: job.files.len() as u32,
                files: offer.body.files.len() as u32,
                columns: scanned.get(name).into_iter().flatten().cloned().collect(),
            }));
            for offered in &offer.body.files {
                job.files.push(offered.file.clone());
                job.holders.push(self.holder(offer, &offered.commitment));
            }
        }
        let (columns, versions) = (rows.members(), planned.tables.versions());
        Ok(JointPlan { job, columns, uses, read, versions, noise, uses_time })
    }

    /// Returns what to plan for. A quiet job is one task, since every owner can see the size of a
    /// shuffle. Nor does the proposer choose its memory: a fine enough cap would fail by one row.
    fn settings(&self, is_quiet: bool) -> Options {
        let Proposal { enclaves, threads, partitions, memory, .. } = self.proposal;
        Options {
            placement: Placement::Enclaves,
            on_cluster: false,
            enclaves: if is_quiet { 1 } else { enclaves as usize },
            threads: threads as usize,
            partitions: partitions.filter(|_| !is_quiet).map(|count| count as usize),
            memory: memory.filter(|_| !is_quiet),
            default_memory: ASSUMED_MEMORY,
            optimizer: true,
            force_spill: false,
        }
    }

    fn holder(&self, offer: &Document<Offer>, commitment: &[u8]) -> Holder {
        let owner = self.index_of(offer.signer).expect("whoever offers is an owner") as u32;
        Holder { owner, commitment: commitment.to_vec() }
    }
}

/// Refuses a query that an exact offer does not list.
fn check_listed(offer: &Offer, sql: &str) -> Result<()> {
    let is_listed = |listed: &String| is_same_query(listed, sql).unwrap_or(false);
    if offer.exact().is_some_and(|terms| !terms.queries.iter().any(is_listed)) {
        invalid!(
            "{} is offered only to the queries that its offer lists, and this is not one of them; \
             `davy job show` prints them",
            offer.name
        );
    }
    Ok(())
}

/// Returns the columns that any scan reads of each table.
fn scanned_columns(plan: &LogicalPlan) -> Result<HashMap<String, BTreeSet<String>>> {
    let mut scanned = HashMap::<_, BTreeSet<_>>::new();
    plan.apply_with_subqueries(|node| {
        if let LogicalPlan::TableScan(scan) = node
            && let Some(table) = table_of(scan)
        {
            let columns = scan.projected_schema.fields().iter().map(|field| field.name().clone());
            scanned.entry(table.manifest.name.clone()).or_default().extend(columns);
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(scanned)
}

fn find<'a>(tables: &'a [Offered], name: &str) -> Result<&'a Offered> {
    tables.iter().find(|table| table.offer.name == unqualified(name)).ok_or_else(|| {
        let offered: Vec<_> = tables.iter().map(|table| table.offer.name.as_str()).collect();
        Error::query(format!("no table {name} is offered; the offers are {}", offered.join(", ")))
    })
}
