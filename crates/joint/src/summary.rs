//! The facts of a proposal that an owner is shown. They are also a stored format: the home keeps
//! them as JSON for each job that it approves.

use davy_catalog::{Epsilon, Usage};
use davy_privacy::Kind;
use davy_sealed::keys::OwnerId;
use davy_sealed::ledger::Ledger;
use davy_sealed::offer::{Offer, OfferedColumn, Private, Proposal};
use davy_wire::Id;
use serde::{Deserialize, Serialize};

use crate::document::Document;
use crate::plan::JointPlan;
use crate::rules::{ColumnId, Measured, Noise};
use crate::terms::Terms;

/// What a proposal does. Owners are named by their public keys.
///
/// Other owners wrote its SQL and names, so only `consent` may turn it into text for a terminal.
#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub id: String,
    pub digest: String,
    pub sql: String,
    /// The value of `now()` that the proposer chose, in microseconds since 1970.
    pub now: i64,
    /// Older records have no zone, and their jobs ran in UTC.
    #[serde(default = "utc")]
    pub time_zone: String,
    pub you: String,
    pub proposer: String,
    pub owners: Vec<String>,
    pub recipients: Vec<String>,
    pub tables: Vec<TableSummary>,
    /// The names and types of the result's columns.
    pub result: Vec<(String, String)>,
    /// The number of tasks in each stage.
    pub tasks: Vec<u32>,
    pub partitions: Option<u32>,
    pub memory: Option<u64>,
    /// Whether the job is one task that fetches whole columns and never spills, whatever
    /// `partitions` and `memory` say.
    #[serde(default)]
    pub is_quiet: bool,
    pub noise: Option<NoiseSummary>,
}

/// What a differentially private job costs, and what that does to its answer.
#[derive(Serialize, Deserialize)]
pub struct NoiseSummary {
    pub epsilon: f64,
    pub delta: f64,
    pub max_groups: u32,
    pub max_rows: u32,
    /// The least noisy number of units that a group is shown with, if there are groups.
    pub threshold: Option<u64>,
    pub aggregates: Vec<AggregateSummary>,
}

#[derive(Serialize, Deserialize)]
pub struct AggregateSummary {
    /// The first column of the result that is computed from it.
    pub column: Option<String>,
    /// `count`, `sum` or `average`.
    pub kind: String,
    pub bounds: Option<(f64, f64)>,
    /// How far noise takes it 19 times in 20. For an average, divide this by the number of rows.
    pub margin: f64,
}

#[derive(Serialize, Deserialize)]
pub struct TableSummary {
    pub name: String,
    pub owner: String,
    pub version: u64,
    /// The newest version, if the table is this home's and the job reads it.
    pub current_version: Option<u64>,
    pub rows: u64,
    /// The fewest units that a group may have, or zero. With no `unit`, it counts rows.
    pub min_group: u64,
    pub is_read: bool,
    pub columns: Vec<ColumnSummary>,
    /// The column that says whose each row is, unless the rows may be shown.
    pub unit: Option<String>,
    pub privacy: Option<PrivacySummary>,
    /// The queries that an exact offer lists.
    #[serde(default)]
    pub queries: Vec<String>,
    #[serde(default)]
    pub allows_partitions: bool,
    /// What differs from the earlier jobs under this home's exact offer.
    #[serde(default)]
    pub changes: Vec<String>,
}

/// The terms of a private offer.
#[derive(Serialize, Deserialize)]
pub struct PrivacySummary {
    pub epsilon: f64,
    pub delta: f64,
    pub max_groups: u32,
    pub max_rows: u32,
    pub only_averages: bool,
    pub budget: f64,
    /// What was left of the budget when the table was offered, or for this home's table, when the
    /// job was reviewed.
    pub left: f64,
    /// For this home's table in a job, whether it had paid for the job already.
    pub is_paid: Option<bool>,
}

#[derive(Serialize, Deserialize)]
pub struct ColumnSummary {
    pub name: String,
    pub r#type: String,
    pub allowed: Vec<Rule>,
    pub bounds: Option<(f64, f64)>,
    /// What the query does with the column, in words.
    pub uses: Vec<String>,
}

/// A use of a column that its owner allows.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Rule {
    Show,
    Join,
    Aggregate,
}

impl Summary {
    pub fn new(id: Id, terms: &Terms, plan: &JointPlan, proposer: OwnerId, me: OwnerId) -> Self {
        let keys = |owners: &[OwnerId]| owners.iter().map(OwnerId::to_string).collect();
        let table = |(table, offer): (usize, &Document<Offer>)| {
            let uses = |column| {
                let uses = plan.uses.iter().filter(|(id, _)| *id == ColumnId { table, column });
                uses.map(|(_, used)| used.label().to_owned()).collect()
            };
            TableSummary::new(offer, plan.read.contains(&table), uses)
        };
        let result = plan.columns.iter().map(|column| (column.name.clone(), column.ty.to_string()));
        let Proposal { sql, now, partitions, memory, digest, .. } = &terms.proposal;
        Self {
            id: id.to_string(),
            digest: hex::encode(digest),
            sql: sql.clone(),
            now: *now,
            time_zone: terms.zone.name().to_owned(),
            you: me.to_string(),
            proposer: proposer.to_string(),
            owners: keys(&terms.owners),
            recipients: keys(&terms.recipients),
            tables: terms.offers.iter().enumerate().map(table).collect(),
            result: result.collect(),
            tasks: plan.job.stages.iter().map(|stage| stage.tasks).collect(),
            partitions: *partitions,
            memory: *memory,
            is_quiet: !plan.job.preloads.is_empty(),
            noise: plan.noise.as_ref().map(NoiseSummary::new),
        }
    }
}

impl TableSummary {
    /// Summarises an offer. `uses` gives the query's uses of the column at an index.
    pub fn new(
        offer: &Document<Offer>,
        is_read: bool,
        uses: impl Fn(usize) -> Vec<String>,
    ) -> Self {
        let Offer { name, version, columns, files, .. } = &offer.body;
        let guard = offer.body.guard();
        let column = |(at, column): (usize, &OfferedColumn)| {
            let allowed = match guard {
                Some(_) => Rule::Aggregate,
                None if column.join_only => Rule::Join,
                None => Rule::Show,
            };
            ColumnSummary {
                name: column.name.clone(),
                r#type: column.ty.clone(),
                allowed: vec![allowed],
                bounds: column.bounds.map(|bounds| (bounds.low, bounds.high)),
                uses: uses(at),
            }
        };
        Self {
            name: name.clone(),
            owner: offer.signer.to_string(),
            version: *version,
            current_version: None,
            rows: files.iter().map(|file| file.rows).fold(0, u64::saturating_add),
            min_group: guard.map_or(0, |guard| guard.min_group),
            is_read,
            columns: columns.iter().enumerate().map(column).collect(),
            unit: guard.map(|guard| columns[guard.unit as usize].name.clone()),
            privacy: offer.body.private().map(PrivacySummary::new),
            queries: offer.body.exact().map(|terms| terms.queries.clone()).unwrap_or_default(),
            allows_partitions: guard.is_some_and(|guard| guard.allows_partitions),
            changes: vec![],
        }
    }

    /// Adds what only the table's owner knows.
    pub fn note_own(&mut self, current_version: Option<u64>, usage: &Usage, ledger: &Ledger) {
        (self.current_version, self.changes) = (current_version, usage.changes(ledger));
        if let Some(privacy) = &mut self.privacy {
            privacy.left = Epsilon::left_in(ledger).into();
            privacy.is_paid = Some(usage.is_paid(ledger));
        }
    }
}

impl PrivacySummary {
    fn new(terms: &Private) -> Self {
        let Private { epsilon, delta, max_groups, max_rows, only_averages, budget, left, .. } =
            *terms;
        let [epsilon, budget, left] = [epsilon.into(), budget, left].map(|it| Epsilon(it).into());
        Self { epsilon, delta, max_groups, max_rows, only_averages, budget, left, is_paid: None }
    }
}

impl NoiseSummary {
    fn new(noise: &Noise) -> Self {
        let Noise { limits, mechanism, measures } = noise;
        let aggregate = |(at, measured): (usize, &Measured)| AggregateSummary {
            column: measured.column.clone(),
            kind: match measured.measure.kind() {
                Kind::Rows | Kind::Units => "count",
                Kind::ExactSum | Kind::RealSum => "sum",
                Kind::Mean => "average",
            }
            .to_owned(),
            bounds: measured.bounds.map(|bounds| (bounds.low, bounds.high)),
            margin: mechanism.expected_noise(at)
                / 10_f64.powi(measured.ty.digits().map_or(0, |(_, scale)| scale.into())),
        };
        Self {
            epsilon: Epsilon(limits.epsilon.into()).into(),
            delta: noise.delta(),
            max_groups: limits.max_groups,
            max_rows: limits.max_rows,
            threshold: mechanism.threshold(),
            aggregates: measures.iter().enumerate().map(aggregate).collect(),
        }
    }
}

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("it has only strings as keys")
}

fn utc() -> String {
    "UTC".to_owned()
}
