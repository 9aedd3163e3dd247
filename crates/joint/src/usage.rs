//! Says what a job asks of the log of one of this home's tables: its cost, and what must not change.

use davy_catalog::{Epsilon, Usage};
use davy_error::{Error, Result};
use davy_sealed::ledger::Fixture;
use davy_sealed::offer::{Exact, Kind, Offer};
use davy_wire::Id;
use prost::Message;

use crate::plan::JointPlan;
use crate::terms::Terms;

/// Returns the job's use of the table in the offer with the index `own`.
pub fn usage(terms: &Terms, plan: &JointPlan, own: usize) -> Result<Usage> {
    let offer = &terms.offers[own].body;
    let id = offer.id[..].try_into().map_err(|_| Error::bug("an offer has no id"))?;
    // Another offer may lower the job's epsilon, but not its price. Its owner could otherwise have a
    // thousand jobs for each one that was meant, and each has its own delta and its own timing.
    let cost = offer.private().zip(plan.noise.as_ref());
    Ok(Usage {
        table: offer.table.clone(),
        offer: Id(id),
        job: plan.job.digest(),
        cost: cost.map(|(own, noise)| (Epsilon(own.epsilon.into()), noise.delta())),
        fixtures: offer.exact().map(|_| fixtures(terms, plan, own)).unwrap_or_default(),
    })
}

/// Lists all else that an exact answer depends on. Two answers that differ in any of it could differ
/// by one row.
fn fixtures(terms: &Terms, plan: &JointPlan, own: usize) -> Vec<Fixture> {
    let fixture = |name: String, bytes: &[u8]| Fixture {
        name,
        hash: blake3::hash(bytes).as_bytes().to_vec(),
    };
    let table = |at: &usize| {
        let offer = terms.offers[*at].body.clone();
        let name = format!("the table {}", offer.name);
        // Neither a new offer of the same rows nor a new list of queries changes an answer.
        let kind = match offer.kind {
            Some(Kind::Exact(terms)) => Some(Kind::Exact(Exact { queries: vec![], ..terms })),
            other => other,
        };
        let rows = Offer { columns: offer.columns, files: offer.files, kind, ..Offer::default() };
        fixture(name, &rows.encode_to_vec())
    };
    let mut all = Vec::from_iter(plan.read.iter().filter(|at| **at != own).map(table));
    all.push(fixture("the query's time zone".into(), terms.zone.name().as_bytes()));
    let now = terms.proposal.now.to_le_bytes();
    all.extend(plan.uses_time.then(|| fixture("the query's time".into(), &now)));
    all
}
