//! The facts of a proposal that an owner is shown. They are also a stored format: the home keeps
//! them as JSON for each job that it approves.

use davy_sealed::keys::OwnerId;
use davy_sealed::offer::{Offer, OfferedColumn, Proposal};
use davy_wire::Id;
use serde::{Deserialize, Serialize};

use crate::document::Document;
use crate::plan::JointPlan;
use crate::rules::ColumnId;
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
}

#[derive(Serialize, Deserialize)]
pub struct TableSummary {
    pub name: String,
    pub owner: String,
    pub version: u64,
    /// The newest version, if the table is this home's and the job reads it.
    pub current_version: Option<u64>,
    pub rows: u64,
    /// The fewest rows that a group may have, or zero.
    pub min_group: u64,
    pub is_read: bool,
    pub columns: Vec<ColumnSummary>,
}

#[derive(Serialize, Deserialize)]
pub struct ColumnSummary {
    pub name: String,
    pub r#type: String,
    pub allowed: Vec<Rule>,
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
            TableSummary::new(offer, plan.versions.contains_key(&offer.body.name), uses)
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
        let Offer { name, version, columns, files, min_group, .. } = &offer.body;
        let column = |(at, column): (usize, &OfferedColumn)| {
            let rules = [
                column.show.then_some(Rule::Show),
                column.join.then_some(Rule::Join),
                column.aggregate.then_some(Rule::Aggregate),
            ];
            ColumnSummary {
                name: column.name.clone(),
                r#type: column.ty.clone(),
                allowed: rules.into_iter().flatten().collect(),
                uses: uses(at),
            }
        };
        Self {
            name: name.clone(),
            owner: offer.signer.to_string(),
            version: *version,
            current_version: None,
            rows: files.iter().map(|file| file.rows).fold(0, u64::saturating_add),
            min_group: *min_group,
            is_read,
            columns: columns.iter().enumerate().map(column).collect(),
        }
    }
}

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("it has only strings as keys")
}

fn utc() -> String {
    "UTC".to_owned()
}
