//! Writes a proposal: a signed query over offers, with the digest of the job that it gives.

use std::path::{Path, PathBuf};

use davy_catalog::Catalog;
use davy_error::{Result, refuse};
use davy_functions::NamedZone;
use davy_planner::Options;
use davy_runtime::attest;
use davy_sealed::offer::{Offer, Proposal, Signed};

use crate::document::{Document, check_len};
use crate::terms::{Terms, distinct};

/// Writes a proposal, cut into tasks as `options` say. A recipient is given by its public key, or
/// by the name of a table that it offers. The default recipient is this home.
pub async fn propose(
    catalog: &Catalog,
    sql: &str,
    offers: &[PathBuf],
    recipients: &[String],
    options: &Options,
    zone: &NamedZone,
    to: &Path,
) -> Result<()> {
    let me = catalog.home.secret().owner();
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
    let mut recipients = distinct(recipients.iter().map(recipient).collect::<Result<Vec<_>>>()?);
    recipients.extend(recipients.is_empty().then_some(me));
    let proposal = Proposal {
        sql: sql.to_owned(),
        offers: offers.into_iter().map(|offer| offer.bytes).collect(),
        recipients: recipients.iter().map(|owner| owner.0.to_vec()).collect(),
        now: chrono::Utc::now().timestamp_micros(),
        // A cluster is assumed to have room for at least two enclaves.
        enclaves: options.enclaves.max(1 + usize::from(options.on_cluster)) as u32,
        threads: options.threads as u32,
        partitions: options.partitions.map(|count| count as u32),
        memory: options.memory,
        digest: vec![],
        time_zone: Some(zone.name().to_owned()),
    };
    let terms = Terms::new(me, proposal)?;
    let digest = terms.plan().await?.job.digest().as_bytes().to_vec();
    let signed = Proposal { digest, ..terms.proposal }.sign(catalog.home.secret());
    check_len(&signed)?;
    catalog.places.file(to)?.write(&signed)
}
