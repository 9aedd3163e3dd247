//! Keeps a recovery from refunding privacy that has been spent, or reviving an older offer.

use davy_error::Result;
use davy_sealed::ledger::Ledger;
use davy_sealed::log::Terms;

use crate::catalog::Epsilon;
use crate::log::Log;

/// Returns the ledger with which one of this owner's logs is to go on, if the table has any.
///
/// Neither history says what the other has spent since they parted, so the larger amount stands. If
/// the restored one went on under another offer, it is not known which is the newer, so neither is.
pub(super) fn merged(log: &Log<'_>, restored: &Terms, seen: &Terms) -> Result<Option<Ledger>> {
    let open = |terms: &Terms| Ledger::open(&terms.owners_record, &log.access, &log.home.keys);
    let (theirs, mut ours) = (open(restored)?, open(seen)?);
    if restored.signed_at > seen.signed_at && theirs.offer != ours.offer {
        ours.offer.clear();
        ours.budget = [ours.budget, theirs.budget].into_iter().flatten().min();
    }
    ours.spent = ours.spent.max(theirs.spent);
    ours.spent_delta = ours.spent_delta.max(theirs.spent_delta);
    Ok((ours != Ledger::default()).then_some(ours))
}

/// Says what becomes of the budget of a table whose log the store has as `restored`, or has lost.
pub(super) fn note(log: &Log<'_>, restored: Option<&Terms>) -> Result<Option<String>> {
    let pinned = log.pinned()?.filter(|_| log.is_own());
    let Some(seen) = pinned.map(|entry| log.open_head(entry)).transpose()? else { return Ok(None) };
    let ledger = merged(log, restored.unwrap_or(seen.terms()), seen.terms())?;
    Ok(ledger.filter(|ledger| ledger.spent > 0).map(|ledger| {
        let spent = Epsilon(ledger.spent);
        match restored {
            Some(_) => format!("  Its privacy budget goes on with {spent} spent."),
            None => format!("  Its privacy budget, of which {spent} is spent, is forgotten."),
        }
    }))
}
