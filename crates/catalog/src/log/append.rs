//! Adds an entry to a log. Of all who try to create the entry with the next number, one succeeds.

use std::time::{Duration, Instant};

use davy_error::{Error, Kind, Result, refuse};
use davy_sealed::log::{Change, Opened, Terms};
use davy_sealed::{random, random_id};
use davy_store::{Store, StoreError};
use davy_wire::{Id, ObjectName};

use super::{Head, Log};
use crate::home::{Claimed, Home, Mark};

const MAX_ATTEMPTS: u32 = 100;
const MAX_PAUSE: Duration = Duration::from_secs(1);
/// How often one entry is sent, while the store shows neither it nor another.
const MAX_SENDS: usize = 3;

/// Paces a writer that has to try again, so that rivals fall out of step.
pub(crate) struct Attempts {
    made: u32,
    began: Instant,
}

impl Log<'_> {
    /// Commits what `change` makes of the newest entry, as often as it takes to be first. Returns
    /// the log's new head, or its present one if `change` returns `None`.
    pub async fn change(
        &self,
        mut change: impl AsyncFnMut(&Head) -> Result<Option<Change>>,
    ) -> Result<Head> {
        let mut attempts = Attempts::new();
        loop {
            let head = self.follow().await?.ok_or_else(|| self.missing(0))?;
            let Some(change) = change(&head).await? else { return Ok(head) };
            let next = self.next(&head, change)?;
            if self.append(&next).await? {
                return self.pin(&next, Some(head.entry.clone())).await.map(|()| next);
            }
            attempts.pause(&self.subject).await?;
        }
    }

    /// Returns the terms from which the owner makes the next. A rotation ends all sharing, so they
    /// have no members if the head is still under a retired key.
    pub fn terms(&self, head: &Opened) -> Terms {
        let mut terms = head.terms().clone();
        terms.signed_at =
            chrono::Utc::now().timestamp_micros().max(terms.signed_at.saturating_add(1));
        if self.is_retired(&head.entry) {
            (terms.members, terms.has_released_readers) = (Vec::new(), false);
        }
        terms
    }

    /// Signs the log's first entry. `version` is the number of the change's version.
    pub fn first(&self, version: u64, change: Change) -> Result<Head> {
        self.home.check_keys()?;
        self.check_not_rotated()?;
        self.fitting(Opened::first(self.keys(), version, change)?)
    }

    /// Signs the entry after `head`.
    pub fn next(&self, head: &Opened, mut change: Change) -> Result<Head> {
        self.home.check_keys()?;
        if head.entry.charter.is_dropped {
            return Err(self.dropped());
        }
        if self.is_retired(&head.entry) {
            change.terms.get_or_insert_with(|| self.terms(head));
        }
        let Ok(next) = head.next(self.keys(), change) else {
            refuse!("no entry for {} can be made with the keys given", self.subject)
        };
        self.fitting(next)
    }

    /// Tries to commit `next`, and returns whether it did.
    ///
    /// It has not only once this home has pinned a history without it. A store that merely showed
    /// other bytes could otherwise have the same rows committed twice. After an error it may or may
    /// not be in the log, unless the error is a refusal: this home is then shut out.
    pub async fn append(&self, next: &Head) -> Result<bool> {
        if self.send(next).await? {
            return Ok(true);
        }
        let check = async {
            match self.follow().await? {
                Some(head) if head.entry.charter.is_dropped => Ok(false),
                Some(head) if head.entry.number >= next.entry.number => {
                    self.includes(&head.entry, next.entry.checkpoint()).await
                }
                _ => Err(Error::environment("the store has shown two entries in its place")),
            }
        };
        check
            .await
            .map_err(|error| if error.is(Kind::Environment) { self.unknown(&error) } else { error })
    }

    /// Creates `next` if its number is free, and returns whether the store then shows it there.
    pub async fn send(&self, next: &Head) -> Result<bool> {
        probe(self.home, self.store).await?;
        let (number, bytes) = (next.entry.number, next.entry.bytes());
        let send = async {
            let mut cause =
                StoreError::Failed(format!("the store {} does not show it", self.store));
            for _ in 0..MAX_SENDS {
                let sent = self.store.create(&self.object(number), bytes.clone()).await;
                match self.stored(number).await? {
                    Some(found) if found == *bytes => return self.is_in_time(next).await,
                    Some(_) => return Ok(false),
                    None if self.look_for_ending(next).await? => return Ok(false),
                    None => cause = sent.err().unwrap_or(cause),
                }
            }
            Err(cause.into())
        };
        send.await.map_err(|error| self.unknown(&error))
    }

    /// Returns whether an entry after `since` has abandoned `write`.
    pub async fn has_abandoned(&self, head: &Head, since: u64, write: Id) -> Result<bool> {
        let mut walk = self.walk(head, since + 1);
        while let Some(entry) = walk.step().await?.filter(|at| at.body.last_abandoning > since) {
            if entry.body.abandoned.iter().any(|abandoned| *abandoned == write.0) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Removes every entry before `ending`, which drops the table. Entry 0 goes first, so that a slow
    /// writer who fills a freed number finds out.
    pub async fn erase(&self, ending: &Head) -> Result<()> {
        self.store.remove(&[self.object(0)]).await?;
        let earlier = self.listed().await?.into_iter().filter(|at| *at < ending.entry.number);
        self.store.remove(&Vec::from_iter(earlier.map(|number| self.object(number)))).await?;
        self.tidy(ending).await
    }

    /// Removes what failed attempts at the entries up to `head` have left.
    pub async fn tidy(&self, head: &Head) -> Result<()> {
        let is_taken =
            |object: &ObjectName| object.number().is_some_and(|at| at <= head.entry.number);
        Ok(self.store.remove_staged(&self.access.folder, is_taken).await?)
    }

    /// Returns the error for a write to a table that is gone.
    pub fn dropped(&self) -> Error {
        let cause = format!("{} has been dropped meanwhile", self.subject);
        Error::new(Kind::Conflict, format!("{cause}; nothing was written"))
    }

    /// Returns whether `made` got its number before any drop freed it, and takes it back if not.
    async fn is_in_time(&self, made: &Head) -> Result<bool> {
        let is_late = !made.entry.charter.is_dropped
            && (made.entry.number == 0 || self.stored(0).await?.is_none())
            && self.look_for_ending(made).await?;
        if is_late {
            self.store.remove(&[self.object(made.entry.number)]).await?;
        } else {
            self.heads.set(self.id, made.clone());
        }
        Ok(!is_late)
    }

    fn fitting(&self, next: Opened) -> Result<Head> {
        if next.entry.bytes().len() > self.max_len() {
            refuse!("an entry for {} would be over {} bytes", self.subject, self.max_len());
        }
        Ok(next.into())
    }

    fn unknown(&self, cause: &Error) -> Error {
        let cause = cause.message();
        Error::environment(format!(
            "the change to {} may or may not have been committed, since {cause}; look at `davy \
             history` before you try again",
            self.subject
        ))
    }
}

impl Attempts {
    pub fn new() -> Self {
        Self { made: 0, began: Instant::now() }
    }

    /// Waits for a random time, whose range is that of the last attempt and grows with each. Fails
    /// after too many.
    pub async fn pause(&mut self, subject: &super::Subject) -> Result<()> {
        self.made += 1;
        if self.made == MAX_ATTEMPTS {
            let cause = format!("other writers kept changing {subject}");
            return Err(Error::new(
                Kind::Conflict,
                format!("{cause}; nothing was written, so try again"),
            ));
        }
        let longest = (self.began.elapsed() * self.made).min(MAX_PAUSE);
        tokio::time::sleep(longest * u8::from_le_bytes(random()).into() / 256).await;
        self.began = Instant::now();
        Ok(())
    }
}

/// Fails unless the store can compare and swap. Each home asks each store once.
pub(crate) async fn probe(home: &Home, store: &Store) -> Result<()> {
    let mark = Mark::Probed(store.address());
    if home.has(&mark) {
        return Ok(());
    }
    let folder = ObjectName::scratch(random_id());
    let claim = home.claim(Claimed::new(store, &folder))?;
    let outcome = store.probe(&folder.folder("probe")).await;
    if store.remove_folder(&folder).await.is_ok() {
        claim.release();
    }
    outcome?;
    home.note(&mark)
}
