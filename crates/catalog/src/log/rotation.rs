//! Keeps a retired key from going on with a log. Whoever has stolen one can still sign with it.

use davy_error::{Error, Result, refuse};
use davy_sealed::log::Entry;

use super::{Log, Subject};
use crate::home::Mark;

/// Under which of this home's keys a log of its own may have gone on.
#[derive(Clone, Copy)]
pub(crate) enum Trusts {
    Present,
    /// Also the one before, as a rotation must while writers who have not seen it are finishing.
    JustRetired,
    /// Any, for a user who is shown the result and asked.
    Any,
}

impl Log<'_> {
    /// Returns whether the entry is under a key that its owner has since replaced.
    pub fn is_retired(&self, entry: &Entry) -> bool {
        entry.charter.owner != self.access.owner()
    }

    /// Fails unless a new head is under the owner's present key. Only the pin, or a later entry under
    /// that key, vouches for an entry under a retired one.
    pub fn check_owner(&self, head: &Entry) -> Result<()> {
        let charter = &head.charter;
        let age = self.access.age_of(charter.owner).filter(|age| *age == 0 || self.is_own());
        if let (Some(0), _) | (Some(1), Trusts::JustRetired) | (Some(_), Trusts::Any) =
            (age, self.trusts)
        {
            return Ok(());
        }
        if charter.succeeds(self.access.owner(), &self.access) {
            self.home.note(&Mark::Retired(self.access.owner()))?;
            self.check_not_rotated()?;
        }
        if age.is_none() || !charter.is_signed(&self.access) {
            return Err(self.forged(head.number));
        }
        Err(Error::integrity(format!(
            "{} has changed under a retired key, which may have been stolen; if the changes are \
             yours, `davy recover` shows them and accepts them",
            self.subject
        )))
    }

    /// Fails if this home has ever seen the key that it knows the owner by sign its own rotation.
    pub(super) fn check_not_rotated(&self) -> Result<()> {
        if !self.home.has(&Mark::Retired(self.access.owner())) {
            return Ok(());
        }
        if let Subject::Shared(name) = &self.subject {
            refuse!(
                "the owner of the table {name} has rotated keys, which ends all sharing; ask for a \
                 new invitation"
            );
        }
        self.home.check_keys()?;
        Err(Error::integrity(
            "another copy of this home has rotated the keys; restore the latest backup with `davy \
             key restore`. If none has, the keys were stolen: restore the store from a backup and the \
             keys into a new home, and rotate there",
        ))
    }
}
