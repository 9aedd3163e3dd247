//! Finds a log's newest entry, and accepts it only if it goes on from the home's pin.
//!
//! That takes three reads if nothing has changed, and otherwise a few for each bit of the distance.

use davy_error::{Error, Kind, Result};
use davy_sealed::log::{Entry, MAX_NUMBER};
use davy_wire::ObjectName;
use futures::try_join;

use super::{Head, Log};

/// How many entries before a new head are each checked. `verify` checks them all.
const CHECKED_IN_TURN: u64 = 8;

impl Log<'_> {
    /// Returns the newest entry, once it is pinned, or `None` if the log has not been started.
    pub async fn follow(&self) -> Result<Option<Head>> {
        let pinned = self.pinned()?;
        let Some(head) = self.look(pinned.as_ref()).await? else { return Ok(None) };
        self.pin(&head, pinned).await.map(|()| Some(head))
    }

    /// Returns the newest entry if it goes on from `known`, and does not pin it.
    pub async fn look(&self, known: Option<&Entry>) -> Result<Option<Head>> {
        self.check_not_rotated()?;
        let fault = match self.extension(known).await {
            Ok(Some(head)) => {
                self.heads.set(self.id, head.clone());
                return Ok(Some(head));
            }
            Ok(None) => None,
            Err(error) if error.is(Kind::Integrity) => Some(error),
            Err(error) => return Err(error),
        };
        // Another process of this home may have rotated the keys, or a drop erased the entries.
        if fault.is_some() {
            self.home.check_keys()?;
        }
        let last = self.listed().await?.pop();
        if let Some(ending) = self.ending(last, known).await? {
            return Ok(Some(ending));
        }
        match fault {
            Some(fault) => Err(fault),
            None if last.is_none() => Ok(None),
            // The log was started while it was listed, or else it has lost its start.
            None => self.extension(None).await?.map(Some).ok_or_else(|| self.missing(0)),
        }
    }

    /// Pins the entry by which the log's table was dropped after `head`, if there is one. A drop that
    /// was cut short can leave a stretch of the log that looks like its end.
    pub async fn look_for_ending(&self, head: &Head) -> Result<bool> {
        let ending = self.ending(self.listed().await?.pop(), Some(&head.entry)).await?;
        let Some(ending) = ending else { return Ok(false) };
        self.pin(&ending, None).await.map(|()| true)
    }

    /// Moves the pin to `head`, which goes on from `from`. If another process has moved it
    /// meanwhile, the later of the two must go on from the earlier.
    pub async fn pin(&self, head: &Head, mut from: Option<Entry>) -> Result<()> {
        while from.as_ref().is_none_or(|from| from.hash != head.entry.hash) {
            let mut other = None;
            self.home.change_pin(self.id, |pin| {
                other = pin.as_ref().map(|pin| pin.entry()).transpose()?;
                other.take_if(|now| from.as_ref().is_some_and(|from| from.hash == now.hash));
                Ok(other.is_none().then(|| pin.unwrap_or_default().moved_to(head)))
            })?;
            let Some(other) = other else { break };
            if other.number > head.entry.number {
                return self.check_extends(&other, &head.entry).await;
            }
            self.check_extends(&head.entry, &other).await?;
            from = Some(other);
        }
        Ok(())
    }

    /// Returns the numbers of the entries that the store lists, in order.
    pub async fn listed(&self) -> Result<Vec<u64>> {
        let objects = self.store.list(&self.access.folder).await?;
        let mut numbers = Vec::from_iter(objects.iter().filter_map(ObjectName::number));
        numbers.sort_unstable();
        Ok(numbers)
    }

    /// Opens an entry as the log's head, for which this home must be a member.
    pub fn open_head(&self, entry: Entry) -> Result<Head> {
        let known = self.heads.get(self.id);
        if let Some(known) = known.as_ref().filter(|known| known.entry.hash == entry.hash) {
            return Ok(known.clone());
        }
        self.open(entry, known.as_deref())?.ok_or_else(|| self.revoked())
    }

    async fn extension(&self, known: Option<&Entry>) -> Result<Option<Head>> {
        let Some(newest) = self.newest(known).await? else { return Ok(None) };
        if known.is_some_and(|known| known.hash == newest.hash) {
            return self.open_head(newest).map(Some);
        }
        self.check_owner(&newest)?;
        let head = self.open(newest.clone(), self.heads.get(self.id).as_deref())?;
        if let Some(known) = known {
            self.check_extends(&newest, known).await?;
        }
        let head = head.ok_or_else(|| self.revoked())?;
        let floor = newest.number.saturating_sub(CHECKED_IN_TURN);
        let mut walk = self.walk(&head, floor.max(known.map_or(0, |known| known.number)));
        while walk.step().await?.is_some() {}
        Ok(Some(head))
    }

    /// Returns the last of the unbroken entries from `known` on, which must be as this home saw it.
    async fn newest(&self, known: Option<&Entry>) -> Result<Option<Entry>> {
        let start = known.map_or(0, |known| known.number);
        let (first, second, third) =
            try_join!(self.read(start), self.read(start + 1), self.stored(start + 2))?;
        let first = match (first, known) {
            (None, None) => return Ok(None),
            (Some(first), _) if known.is_none_or(|known| known.hash == first.hash) => first,
            (first, _) => {
                let fault = if first.is_some() { "has changed" } else { "lacks" };
                return Err(self.diverged(format_args!("it {fault} {}", self.object(start))));
            }
        };
        let Some(mut last) = second else { return self.unbroken(first, third.is_some()).await };
        // Double the stride until an entry is absent, and then halve the stretch that is left.
        let mut absent = None;
        while absent != Some(last.number + 1) {
            let next = match absent {
                None => (last.number + (last.number - start)).min(MAX_NUMBER + 1),
                Some(absent) => last.number.midpoint(absent),
            };
            match self.read(next).await? {
                Some(entry) => last = entry,
                None => absent = Some(next),
            }
        }
        let has_more = self.stored(last.number + 2).await?.is_some();
        self.unbroken(last, has_more).await
    }

    /// Returns `last`, whose successor was absent. If there is an entry after that one, then either
    /// both have just been committed, or the store has lost one.
    async fn unbroken(&self, last: Entry, has_more: bool) -> Result<Option<Entry>> {
        if has_more {
            self.present(last.number + 1).await?;
        }
        Ok(Some(last))
    }

    /// Opens the entry `last`, if it is the owner's drop of the table, and comes after `known`.
    async fn ending(&self, last: Option<u64>, known: Option<&Entry>) -> Result<Option<Head>> {
        let Some(last) = last else { return Ok(None) };
        let Some(Ok(entry)) = self.stored(last).await?.map(Entry::parse) else { return Ok(None) };
        if !entry.charter.is_dropped || known.is_some_and(|known| entry.number <= known.number) {
            return Ok(None);
        }
        self.check_owner(&entry)?;
        self.open_head(entry).map(Some)
    }

    fn revoked(&self) -> Error {
        Error::query(format!("its owner does not share {} with this home any more", self.subject))
    }
}
