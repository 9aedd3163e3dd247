//! Reads a log backwards from an authentic entry, whose hashes vouch for all that come before.

use davy_error::Result;
use davy_sealed::log::{Charter, Checkpoint, Entry, Link};
use futures::stream::{self, LocalBoxStream, StreamExt};

use super::{Head, Log};

const READS_AT_ONCE: usize = 16;

/// Gives an entry, and then each one before it.
pub(crate) struct Walk<'a> {
    log: Log<'a>,
    /// The entry that was given last, or else the first to give.
    at: Head,
    has_begun: bool,
    /// The entry before `at`, if this home was not a member then.
    unopened: Option<Entry>,
    earlier: LocalBoxStream<'a, Result<Entry>>,
}

impl<'a> Log<'a> {
    /// Walks from `head` to the entry numbered `floor`, or as far as this home was a member.
    pub fn walk(&self, head: &Head, floor: u64) -> Walk<'a> {
        let log = std::rc::Rc::new(self.clone());
        let read = move |number| {
            let log = log.clone();
            async move { log.present(number).await }
        };
        let numbers = stream::iter((floor..head.entry.number).rev());
        let earlier = numbers.map(read).buffered(READS_AT_ONCE).boxed_local();
        Walk { log: self.clone(), at: head.clone(), has_begun: false, unopened: None, earlier }
    }

    /// Fails unless `later` is `earlier`, or goes on from it. A drop needs no path of links, since
    /// it erases them.
    pub async fn check_extends(&self, later: &Entry, earlier: &Entry) -> Result<()> {
        let extends = later.hash == earlier.hash
            || later.may_follow(earlier)
                && (later.charter.is_dropped
                    || self.includes(later, earlier.checkpoint()).await?
                        && self.amends(&later.charter, &earlier.charter).await?);
        let how =
            || format!("{} does not follow entry {}", self.object(later.number), earlier.number);
        if extends { Ok(()) } else { Err(self.diverged(how())) }
    }

    /// Returns whether `checkpoint` is `entry` or one of those before it.
    pub async fn includes(&self, entry: &Entry, checkpoint: Checkpoint) -> Result<bool> {
        let mut at = entry.clone();
        while let Some((number, link)) = at.links.towards(checkpoint.number) {
            if number == checkpoint.number {
                return Ok(link.leads_to(checkpoint.hash));
            }
            at = self.linked(&at, link).await?;
        }
        Ok(at.checkpoint() == checkpoint)
    }

    /// Returns the last entry up to `head` at which the table had no later version than `version`.
    pub async fn last_at(&self, head: &Entry, version: u64) -> Result<Option<Entry>> {
        let (mut later, mut found) = (head.clone(), None::<Entry>);
        while later.version > version {
            let floor = found.as_ref().map_or(0, |found| found.number + 1);
            let Some((_, link)) = later.links.towards(floor) else { return Ok(found) };
            match self.linked(&later, link).await? {
                entry if entry.version > version => later = entry,
                entry => found = Some(entry),
            }
        }
        Ok(Some(later))
    }

    /// Returns an entry under each charter before the head's, back to the one that was in force when
    /// `version` was made.
    pub async fn charters_since(&self, head: &Head, version: u64) -> Result<Vec<Head>> {
        let mut all = vec![head.clone()];
        while let Some(last) = all.last().cloned().filter(|last| last.entry.version >= version)
            && let Some((_, link)) = last.entry.charter.links.iter().next()
            && let Some(earlier) = self.open(self.carrier(link).await?, Some(&last))?
        {
            all.push(earlier);
        }
        Ok(all)
    }

    /// Reads the entry that one of `from`'s links leads to.
    pub async fn linked(&self, from: &Entry, link: &Link) -> Result<Entry> {
        let entry = self.present(link.entry).await?;
        self.check_link(from, link, &entry).map(|()| entry)
    }

    fn check_parent(&self, child: &Entry, parent: &Entry) -> Result<()> {
        child.links.iter().take(1).try_for_each(|(_, link)| self.check_link(child, link, parent))
    }

    fn check_link(&self, from: &Entry, link: &Link, entry: &Entry) -> Result<()> {
        match (link.leads_to(entry.hash), from.may_follow(entry)) {
            (true, true) => Ok(()),
            (true, false) => Err(self.forged(from.number)),
            (false, _) => Err(self.diverged(format_args!(
                "{} does not follow {}",
                self.object(from.number),
                self.object(entry.number)
            ))),
        }
    }

    /// Returns whether `earlier` is `later`, or one of the charters before it.
    async fn amends(&self, later: &Charter, earlier: &Charter) -> Result<bool> {
        let mut at = later.clone();
        while let Some((serial, link)) = at.links.towards(earlier.serial) {
            if serial == earlier.serial {
                return Ok(link.leads_to(earlier.hash));
            }
            at = self.carrier(link).await?.charter;
        }
        Ok(at.hash == earlier.hash)
    }

    /// Reads the entry that first carries the charter which `link` leads to.
    async fn carrier(&self, link: &Link) -> Result<Entry> {
        let entry = self.present(link.entry).await?;
        if link.leads_to(entry.charter.hash) { Ok(entry) } else { Err(self.forged(entry.number)) }
    }
}

impl Walk<'_> {
    pub async fn step(&mut self) -> Result<Option<Head>> {
        if std::mem::replace(&mut self.has_begun, true) && self.unopened.is_none() {
            let Some(entry) = self.earlier.next().await.transpose()? else { return Ok(None) };
            let (log, child) = (&self.log, &self.at);
            log.check_parent(&child.entry, &entry)?;
            match log.open(entry.clone(), Some(child))? {
                Some(parent) if child.is_child_of(&parent) => self.at = parent,
                Some(_) => return Err(log.forged(child.entry.number)),
                None => self.unopened = Some(entry),
            }
        }
        Ok(self.unopened.is_none().then(|| self.at.clone()))
    }

    /// Checks the hashes of the entries that are left once this home can open no more.
    pub async fn check_rest(mut self) -> Result<()> {
        while let Some(child) = self.unopened.take()
            && let Some(entry) = self.earlier.next().await.transpose()?
        {
            self.log.check_parent(&child, &entry)?;
            self.unopened = Some(entry);
        }
        Ok(())
    }

    /// Returns the last entry that the walk has reached.
    pub fn at(&self) -> &Head {
        &self.at
    }
}
