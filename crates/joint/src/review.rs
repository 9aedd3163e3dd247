//! Checks a proposal in this home, before its owner is asked to approve it.

use std::path::Path;

use davy_catalog::Catalog;
use davy_error::{Error, Result, refuse};
use davy_functions::{Member, NamedZone};
use davy_runtime::ReadyJob;
use davy_sealed::keys::OwnerId;
use davy_sealed::offer::{Offer, Proposal};
use davy_wire::Id;

use crate::consent;
use crate::document::Document;
use crate::plan::JointPlan;
use crate::summary::{Summary, TableSummary, to_json};
use crate::terms::Terms;
use crate::usage::usage;

/// A proposal that this home has planned to the same digest, under every owner's rules. Only one of
/// these can be approved.
pub struct Reviewed {
    pub(crate) summary: Summary,
    /// The first half of the hash of the signed proposal.
    pub(crate) id: Id,
    pub columns: Vec<Member>,
    pub zone: NamedZone,
    /// The job, with the keys of this home's tables that it reads.
    pub(crate) ready: ReadyJob,
    /// The refusal, if one of this home's tables has too little of its budget left.
    unaffordable: Option<Error>,
    pub(crate) owners: Vec<OwnerId>,
    /// This home's index in `owners`.
    pub(crate) own_index: usize,
    /// The indexes of the recipients in `owners`.
    pub(crate) recipients: Vec<usize>,
}

impl Reviewed {
    /// Returns the text to show an owner before asking for approval. It is safe for a terminal.
    pub fn describe(&self) -> String {
        consent::describe_job(&self.summary)
    }

    /// Fails if a budget was too small for the job when it was reviewed, so that nobody is asked in
    /// vain, and one table does not pay for a job that another cannot afford.
    pub fn check_budgets(&self) -> Result<()> {
        self.unaffordable.clone().map_or(Ok(()), Err)
    }

    /// Returns the same facts as JSON, which is not safe for a terminal.
    pub fn to_json(&self) -> String {
        to_json(&self.summary)
    }
}

/// Reads a proposal, plans its query in this home, and checks that it gives the signed digest.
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

    let mut unaffordable = None;
    let mut ready = ReadyJob { versions: joint.versions.clone(), ..ReadyJob::default() };
    for at in joint.read.iter().copied().filter(|at| terms.offers[*at].signer == me) {
        let (offer, shown) = (&terms.offers[at].body, &mut summary.tables[at]);
        let table = crate::offer::offered(catalog, offer).await?;
        let (usage, ledger) = (usage(&terms, &joint, at)?, catalog.ledger(&offer.table).await?);
        usage.check_offer(&ledger)?;
        shown.note_own(catalog.known_version(&offer.table)?, &usage, &ledger);
        unaffordable = unaffordable.or(usage.check_budget(&ledger).err());

        for entry in
            table.manifest.files.iter().filter(|_| joint.versions.contains_key(&offer.name))
        {
            ready.file_keys.insert(entry.file()?.name, entry.key()?);
        }
        let secret = offer.private().map(|_| catalog.home.secret().noise_secret(usage.offer));
        ready.noise_secrets.extend(secret);
        ready.usages.push(usage);
        ready.tables.push(table.id);
    }
    let JointPlan { job, columns, .. } = joint;
    let recipients = terms.recipients.iter().filter_map(|owner| terms.index_of(*owner)).collect();
    let owners = terms.owners;
    Ok(Reviewed {
        summary,
        id,
        ready: ReadyJob { job, ..ready },
        unaffordable,
        columns,
        zone: terms.zone.clone(),
        owners,
        own_index,
        recipients,
    })
}

/// Checks an offer or a proposal, and describes it in text that is safe for a terminal.
pub async fn describe(catalog: &Catalog, path: &Path) -> Result<String> {
    if !Document::<Offer>::has_magic(path)? {
        return Ok(review(catalog, path).await?.describe());
    }
    let offer = Document::<Offer>::read(path)?;
    crate::offer::stand_in(&offer.body)?;
    Ok(consent::describe_offer(&TableSummary::new(&offer, false, |_| vec![])))
}
