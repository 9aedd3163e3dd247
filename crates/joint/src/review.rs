//! What an owner checks of a proposal for itself, and what it is shown before it is asked.

use std::collections::HashMap;
use std::path::Path;

use davy_catalog::Catalog;
use davy_error::{Error, Result, refuse};
use davy_functions::{Member, Zone};
use davy_runtime::ReadyJob;
use davy_sealed::keys::OwnerId;
use davy_sealed::offer::{Offer, OfferedColumn, Proposal};
use davy_wire::Id;
use serde::Serialize;

use crate::document::Document;
use crate::plan::Joint;
use crate::rules::Place;
use crate::terms::Terms;

/// A proposal that this home has planned to the same digest, under every owner's rules. Only one of
/// these can be approved.
pub struct Reviewed {
    pub summary: Summary,
    /// From the hash of the signed proposal.
    pub(crate) id: Id,
    pub columns: Vec<Member>,
    pub zone: Zone,
    /// The job, with the keys of this home's tables that it reads.
    pub(crate) ready: ReadyJob,
    pub(crate) owners: Vec<OwnerId>,
    /// This home's place among `owners`.
    pub(crate) own_index: usize,
    /// The places of the recipients among `owners`.
    pub(crate) recipients: Vec<usize>,
}

/// Owners are named by their public keys. Its text is other owners', and not safe for a terminal.
#[derive(Debug, Clone, Serialize)]
pub struct Summary {
    id: String,
    digest: String,
    sql: String,
    /// In microseconds since 1970, by the proposer's word.
    now: i64,
    time_zone: String,
    you: String,
    proposer: String,
    owners: Vec<String>,
    recipients: Vec<String>,
    tables: Vec<TableSummary>,
    /// The names and types of the result's columns.
    result: Vec<(String, String)>,
    /// For each stage.
    tasks: Vec<u32>,
    partitions: Option<u32>,
    memory: Option<u64>,
}

#[derive(Debug, Clone, Serialize)]
struct TableSummary {
    name: String,
    owner: String,
    version: u64,
    /// For a table of this home's.
    current_version: Option<u64>,
    rows: u64,
    min_group: u64,
    is_read: bool,
    columns: Vec<ColumnSummary>,
}

#[derive(Debug, Clone, Serialize)]
struct ColumnSummary {
    name: String,
    r#type: String,
    allowed: Vec<&'static str>,
    uses: Vec<&'static str>,
}

pub async fn review(catalog: &Catalog, path: &Path) -> Result<Reviewed> {
    let Document { bytes, signer, body } = Document::<Proposal>::read(path)?;
    let (terms, me) = (Terms::new(signer, body)?, catalog.home.secret().owner());
    let Some(own_index) = terms.index_of(me) else {
        refuse!(
            "this home is not one of the owners of {}; check --home, or offer again if its key \
                 has been rotated",
            path.display()
        );
    };
    let joint = terms.plan().await?;
    if joint.job.digest() != terms.proposal.digest[..] {
        return Err(Error::integrity(format!(
            "the query of {} gives another digest here than its proposer has signed: either \
                 that is another job's, or the proposer runs another version of Davy",
            path.display()
        )));
    }
    let id = Id(*blake3::hash(&bytes).as_bytes().first_chunk().expect("16 of 32 bytes"));
    let mut summary = Summary::new(id, &terms, &joint, signer, me);

    let (mut file_keys, mut own_tables) = (HashMap::new(), Vec::new());
    for (offer, shown) in terms.offers.iter().zip(&mut summary.tables) {
        if offer.signer == me && shown.is_read {
            let table = crate::offer::offered(catalog, &offer.body).await?;
            for entry in &table.manifest.files {
                file_keys.insert(entry.file()?.name, entry.key()?);
            }
            own_tables.push(table.id);
            shown.current_version = catalog.known_version(&offer.body.table)?;
        }
    }
    let Joint { job, columns, versions, .. } = joint;
    let recipients = terms.recipients.iter().filter_map(|owner| terms.index_of(*owner)).collect();
    let owners = terms.owners;
    Ok(Reviewed {
        summary,
        id,
        ready: ReadyJob { job, file_keys, tables: own_tables, versions },
        columns,
        zone: terms.zone.zone(),
        owners,
        own_index,
        recipients,
    })
}

/// What an offer says, once its signature has been checked, as JSON.
pub fn inspect_offer(path: &Path) -> Result<String> {
    let offer = Document::<Offer>::read(path)?;
    crate::offer::stand_in(&offer.body)?;
    Ok(json(&TableSummary::new(&offer, false, |_| vec![])))
}

impl Summary {
    pub fn to_json(&self) -> String {
        json(self)
    }

    fn new(id: Id, terms: &Terms, joint: &Joint, proposer: OwnerId, me: OwnerId) -> Self {
        let keys = |owners: &[OwnerId]| owners.iter().map(OwnerId::to_string).collect();
        let table = |(table, offer): (usize, &Document<Offer>)| {
            let uses = |column| {
                let uses = joint.uses.iter().filter(|(place, _)| *place == Place { table, column });
                uses.map(|(_, used)| used.label()).collect()
            };
            TableSummary::new(offer, joint.versions.contains_key(&offer.body.name), uses)
        };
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
            result: joint.columns.iter().map(|of| (of.name.clone(), of.of.to_string())).collect(),
            tasks: joint.job.stages.iter().map(|stage| stage.tasks).collect(),
            partitions: *partitions,
            memory: *memory,
        }
    }
}

impl TableSummary {
    fn new(
        offer: &Document<Offer>,
        is_read: bool,
        uses: impl Fn(usize) -> Vec<&'static str>,
    ) -> Self {
        let Offer { name, version, columns, files, min_group, .. } = &offer.body;
        let column = |(at, column): (usize, &OfferedColumn)| {
            let rules =
                [("show", column.show), ("join", column.join), ("aggregate", column.aggregate)];
            ColumnSummary {
                name: column.name.clone(),
                r#type: column.ty.clone(),
                allowed: rules
                    .into_iter()
                    .filter_map(|(rule, holds)| holds.then_some(rule))
                    .collect(),
                uses: uses(at),
            }
        };
        Self {
            name: name.clone(),
            owner: offer.signer.to_string(),
            version: *version,
            current_version: None,
            rows: files.iter().map(|file| file.rows).sum(),
            min_group: *min_group,
            is_read,
            columns: columns.iter().enumerate().map(column).collect(),
        }
    }
}

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("it has only strings as keys")
}
