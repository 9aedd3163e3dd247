//! Accepts a store's older history, after it has been restored from a backup.
//!
//! That is just what a hostile store would show, so it is never done unasked. A [`Recovery`] says
//! what would be lost, and holds the very entries that would be accepted.

mod accept;
mod budget;
mod losses;
mod plan;

use davy_sealed::log::Terms;
use davy_sealed::released;
use davy_wire::Id;

use super::directory::Listed;
use super::names::Names;
use crate::log::Head;

/// What a recovery would do.
#[derive(Default)]
pub struct Recovery {
    /// What would be lost or changed, for the user to read. Nothing is to do if there are none.
    pub lines: Vec<String>,
    /// The tables that no recovery can help, each with the reason.
    pub faults: Vec<String>,
    names: Option<RestoredNames>,
    tables: Vec<(Listed, Restored)>,
}

struct RestoredNames {
    /// The store that the home expected at this address, if any.
    expected: Option<String>,
    /// The id and the head of the log of names that is there, if any.
    found: Option<(Id, Head)>,
    names: Names,
    /// The tables that the home knew there, and that are gone.
    lost: Vec<Id>,
}

/// What the store has of a table.
enum Restored {
    Logged(Head),
    Released(released::Head),
    Nothing,
}

/// Returns the restored terms, less whatever the terms that this home has seen had taken away.
fn reapplied(restored: &Terms, seen: &Terms) -> Terms {
    let mut terms = restored.clone();
    terms.members.retain_mut(|member| {
        let now = seen.members.iter().find(|now| now.key == member.key);
        let is_granted_since = member.granted_at > seen.signed_at;
        member.writes &= is_granted_since || now.is_some_and(|now| now.writes);
        is_granted_since || now.is_some()
    });
    terms.has_released_readers &= seen.has_released_readers;
    terms
}
