//! Proposing a job, and who is party to it.

use std::path::{Path, PathBuf};

use davy_error::{Result, refuse};
use davy_functions::NamedZone;
use davy_sealed::keys::OwnerId;
use davy_sealed::offer::{Offer, Proposal, Signed};

use super::Document;
use crate::run::MIN_MEMORY;
use crate::{Catalog, Settings, attest, zone};

/// An enclave queues a grant from each.
const MAX_OWNERS: usize = 16;
const MAX_OFFERS: usize = 64;
const MAX_WORKERS: u32 = 1024;

/// A proposal whose parts are in order.
pub struct Terms {
    pub proposal: Proposal,
    pub offers: Vec<Document<Offer>>,
    /// Those who offer a table, then the proposer, then the recipients. All of them must approve.
    pub owners: Vec<OwnerId>,
    pub recipients: Vec<OwnerId>,
    pub zone: NamedZone,
}

impl Catalog {
    /// Writes a proposal, cut into tasks as `settings` say. A recipient is a public key, or the
    /// name of a table that it offers; with none, it is this home.
    pub(crate) async fn propose(
        &self,
        sql: &str,
        offers: &[PathBuf],
        recipients: &[String],
        settings: &Settings,
        zone: &NamedZone,
        to: &Path,
    ) -> Result<()> {
        let me = self.home.secret().owner();
        let offers = offers.iter().map(|path| Document::read(path));
        let offers: Vec<Document<Offer>> = offers.collect::<Result<_>>()?;
        let recipient = |given: &String| match offers
            .iter()
            .find(|offer| offer.body.name == given.to_lowercase())
        {
            Some(offer) => Ok(offer.signer),
            None => attest::owner(given).or_else(|_| {
                refuse!(
                    "the recipient {given} is neither an offered table nor a whole public key; \
                         `davy key show` prints one"
                )
            }),
        };
        let mut recipients =
            distinct(recipients.iter().map(recipient).collect::<Result<Vec<_>>>()?);
        recipients.extend(recipients.is_empty().then_some(me));
        let proposal = Proposal {
            sql: sql.to_owned(),
            offers: offers.into_iter().map(|offer| offer.bytes).collect(),
            recipients: recipients.iter().map(|owner| owner.0.to_vec()).collect(),
            now: chrono::Utc::now().timestamp_micros(),
            // A cluster is taken to have room for two.
            enclaves: settings.enclaves.max(1 + usize::from(settings.runner.is_some())) as u32,
            threads: settings.threads() as u32,
            partitions: settings.partitions.map(|count| count as u32),
            memory: settings.memory,
            digest: vec![],
            time_zone: Some(zone.name().to_owned()),
        };
        let terms = Terms::new(me, proposal)?;
        let digest = terms.plan(self).await?.job.digest().as_bytes().to_vec();
        super::write(
            &self.places,
            to,
            &Proposal { digest, ..terms.proposal }.sign(self.home.secret()),
        )
    }
}

impl Terms {
    pub fn new(proposer: OwnerId, proposal: Proposal) -> Result<Self> {
        if proposal.sql.len() > 32 << 10 {
            refuse!("the query of a job of several owners has at most 32 kB");
        }
        let Proposal { enclaves, threads, partitions, memory, .. } = proposal;
        if [enclaves, threads, partitions.unwrap_or(1)]
            .iter()
            .any(|n| !(1..=MAX_WORKERS).contains(n))
            || memory.is_some_and(|cap| cap < MIN_MEMORY)
        {
            refuse!(
                "a job of several owners has 1 to {MAX_WORKERS} enclaves, threads and partitions, \
                 and at least {}M for each enclave",
                MIN_MEMORY >> 20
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
        let zone = zone::named(proposal.time_zone.as_deref().unwrap_or("UTC"))?;
        Ok(Self { proposal, offers, owners, recipients, zone })
    }

    /// An owner's place among the job's.
    pub fn seat(&self, owner: OwnerId) -> Option<usize> {
        self.owners.iter().position(|known| *known == owner)
    }
}

fn distinct(owners: impl IntoIterator<Item = OwnerId>) -> Vec<OwnerId> {
    let mut seen = Vec::new();
    for owner in owners {
        if !seen.contains(&owner) {
            seen.push(owner);
        }
    }
    seen
}
