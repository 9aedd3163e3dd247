//! Checks a proposal's parts, and finds who is party to the job.

use davy_error::{Result, refuse};
use davy_functions::NamedZone;
use davy_planner::Options;
use davy_sealed::keys::OwnerId;
use davy_sealed::offer::{Offer, Proposal};

use crate::document::Document;
use crate::offer::MAX_QUERY_LEN;

/// An enclave has to queue a grant from each owner, so their number is limited.
const MAX_OWNERS: usize = 16;
const MAX_OFFERS: usize = 64;
const MAX_WORKERS: u32 = 1024;

/// A proposal that is within all limits, and whose offers have valid signatures.
pub struct Terms {
    pub proposal: Proposal,
    pub offers: Vec<Document<Offer>>,
    /// The owners who offer a table, then the proposer, then the recipients. All of them must
    /// approve.
    pub owners: Vec<OwnerId>,
    pub recipients: Vec<OwnerId>,
    pub zone: NamedZone,
}

impl Terms {
    pub fn new(proposer: OwnerId, proposal: Proposal) -> Result<Self> {
        if proposal.sql.len() > MAX_QUERY_LEN {
            refuse!("the query of a job of several owners has at most 32 kB");
        }
        let Proposal { enclaves, threads, partitions, memory, .. } = proposal;
        if [enclaves, threads, partitions.unwrap_or(1)]
            .iter()
            .any(|n| !(1..=MAX_WORKERS).contains(n))
            || memory.is_some_and(|cap| cap < Options::MIN_MEMORY)
        {
            refuse!(
                "a job of several owners has 1 to {MAX_WORKERS} enclaves, threads and partitions, \
                 and at least {}M for each enclave",
                Options::MIN_MEMORY >> 20
            );
        }
        if !(1..=MAX_OFFERS).contains(&proposal.offers.len()) {
            refuse!("a job of several owners takes 1 to {MAX_OFFERS} offers");
        }
        let offers = proposal.offers.iter().cloned().map(Document::verify);
        let offers: Vec<Document<Offer>> = offers.collect::<Result<_>>()?;
        for (at, Document { body: Offer { name, .. }, .. }) in offers.iter().enumerate() {
            if offers[..at].iter().any(|earlier| earlier.body.name == *name) {
                refuse!("two offers are named {name}; offer one under another name, with --as");
            }
        }
        let recipient = |key: &Vec<u8>| key[..].try_into().ok().map(OwnerId);
        let Some(recipients) = (proposal.recipients.iter().map(recipient))
            .collect::<Option<Vec<_>>>()
            .filter(|all| (1..=MAX_OWNERS).contains(&all.len()) && distinct(all.clone()) == *all)
        else {
            refuse!("a job has 1 to {MAX_OWNERS} different recipients, each a public key");
        };
        let offerers = offers.iter().map(|offer| offer.signer);
        let owners = distinct(offerers.chain([proposer]).chain(recipients.clone()));
        if owners.len() > MAX_OWNERS {
            refuse!("a job has at most {MAX_OWNERS} owners, its recipients included");
        }
        let zone = NamedZone::new(proposal.time_zone.as_deref().unwrap_or("UTC"))
            .map_err(davy_error::Error::query)?;
        Ok(Self { proposal, offers, owners, recipients, zone })
    }

    /// Returns an owner's index in `owners`.
    pub fn index_of(&self, owner: OwnerId) -> Option<usize> {
        self.owners.iter().position(|known| *known == owner)
    }
}

pub fn distinct(owners: impl IntoIterator<Item = OwnerId>) -> Vec<OwnerId> {
    let mut seen = Vec::new();
    for owner in owners {
        if !seen.contains(&owner) {
            seen.push(owner);
        }
    }
    seen
}
