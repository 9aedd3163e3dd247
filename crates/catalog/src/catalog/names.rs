//! The owner's log of names, which says what table each name stands for, and settles races for one.
//!
//! The hash of its first entry is the store's id, so a home knows a store that has moved, and keeps
//! the tables of two stores apart.
//!
//! Entry `n` lists what has changed since entry `n & (n - 1)`, as in a Fenwick tree. So the names
//! follow from one entry for each set bit, and each change is written about `log n` times.

use std::collections::BTreeMap;

use davy_error::Result;
use davy_sealed::access::LogAccess;
use davy_sealed::log::{Change, Entry, Naming};
use davy_wire::Id;

use super::Catalog;
use crate::home::KnownStore;
use crate::log::{Head, Log, Subject, Trusts};

/// The id of each table, in hexadecimal, by its name.
pub(super) type Names = BTreeMap<String, String>;

impl Catalog {
    /// Brings the home's copy of the names up to date, and returns their log with its head, or
    /// `None` if this owner has none in the store.
    pub(super) async fn follow_names(&self) -> Result<Option<(Log<'_>, Head)>> {
        let Some(log) = self.names_log().await? else { return Ok(None) };
        let head = log.follow().await?.ok_or_else(|| log.missing(0))?;
        self.names_at(&log, &head).await?;
        Ok(Some((log, head)))
    }

    /// Returns the log of names, which it starts if the store has none.
    pub(super) async fn started_names_log(&self) -> Result<Log<'_>> {
        if let Some(log) = self.names_log().await? {
            return Ok(log);
        }
        let unstarted = self.names_log_of(Id::default());
        unstarted.send(&unstarted.first(0, Change::default())?).await?;
        self.names_log().await?.ok_or_else(|| unstarted.missing(0))
    }

    /// Commits the change that `change` makes of the names as they are, unless that is `None`. The
    /// change lists only what it adds or removes itself.
    pub(super) async fn change_names(
        &self,
        log: &Log<'_>,
        mut change: impl AsyncFnMut(&Head, &Names) -> Result<Option<Change>>,
    ) -> Result<()> {
        let head =
            log.change(async |head| match change(head, &self.names_at(log, head).await?).await? {
                Some(change) => with_earlier_namings(log, head, change).await.map(Some),
                None => Ok(None),
            });
        self.names_at(log, &head.await?).await.map(drop)
    }

    /// Frees whatever name stands for `table`.
    pub(super) async fn unname(&self, table: Id) -> Result<()> {
        let Some(log) = self.names_log().await? else { return Ok(()) };
        self.change_names(&log, async |_, names| {
            let name = names.iter().find(|(_, id)| **id == table.to_string());
            Ok(name.map(|(name, _)| naming(name, None)))
        })
        .await
    }

    /// Returns the log of names that the home expects at the store's address. At a new address it
    /// looks for one, and remembers it.
    pub(super) async fn names_log(&self) -> Result<Option<Log<'_>>> {
        let address = self.store.address();
        if let Some((id, _)) = self.home.tables()?.store_at(address) {
            return Ok(Some(self.names_log_of(id.parse()?)));
        }
        let Some(first) = self.names_log_of(Id::default()).read(0).await? else { return Ok(None) };
        let log = self.names_log_of(store_id(&first));
        if log.pinned()?.is_none() {
            // The first entry names nothing, so a retired key may have signed it.
            Log { trusts: Trusts::Any, ..log.clone() }.check_owner(&first)?;
            log.pin(&log.open_head(first)?, None).await?;
        }
        self.home.change_tables(|tables| {
            address.clone_into(&mut tables.stores.entry(log.id.to_string()).or_default().address);
            Ok(Some(log))
        })
    }

    pub(super) fn names_log_of(&self, store: Id) -> Log<'_> {
        self.log(store, LogAccess::names(&self.home.keys), Subject::Names)
    }

    /// Returns the names as of `head`, which is pinned, and brings the home's copy up to it.
    async fn names_at(&self, log: &Log<'_>, head: &Head) -> Result<Names> {
        let (id, number) = (log.id.to_string(), head.entry.number);
        let known = self.home.tables()?.stores.remove(&id).filter(|known| known.as_of <= number);
        let KnownStore { as_of, names, .. } = known.unwrap_or_default();
        if as_of == number {
            return Ok(names);
        }
        let names = replay(log, head, as_of, names).await?;
        self.home.change_tables(|tables| {
            if let Some(known) = tables.stores.get_mut(&id).filter(|known| known.as_of < number) {
                (known.as_of, known.names) = (number, names.clone());
            }
            Ok(names)
        })
    }
}

/// Returns the change that gives `name` to `table`, or frees it.
pub(super) fn naming(name: &str, table: Option<Id>) -> Change {
    let table = table.map(|table| table.0.to_vec()).unwrap_or_default();
    Change { names: vec![Naming { name: name.to_owned(), table }], ..Change::default() }
}

/// Returns the id of the store whose log of names starts with `first`.
pub(super) fn store_id(first: &Entry) -> Id {
    Id(*first.hash.as_bytes().first_chunk().expect("16 of 32 bytes"))
}

/// Returns the names as of `head`, given those as of the entry `as_of`.
pub(super) async fn replay(
    log: &Log<'_>,
    head: &Head,
    as_of: u64,
    mut names: Names,
) -> Result<Names> {
    for entry in covering(log, head, as_of).await? {
        if entry.entry.number.is_power_of_two() {
            names.clear();
        }
        for Naming { name, table } in &entry.body.names {
            match table.is_empty() {
                true => names.remove(name),
                false => names.insert(name.clone(), hex::encode(table)),
            };
        }
    }
    Ok(names)
}

/// Adds to the change after `head` all else that its entry must list.
pub(super) async fn with_earlier_namings(
    log: &Log<'_>,
    head: &Head,
    change: Change,
) -> Result<Change> {
    let number = head.entry.number;
    let (start, mut latest) = (number & (number + 1), BTreeMap::new());
    let earlier = covering(log, head, start).await?;
    for naming in earlier.iter().flat_map(|entry| &entry.body.names).chain(&change.names) {
        latest.insert(&naming.name, naming);
    }
    // An entry that lists everything since the first need not say which names are free.
    let names = latest.into_values().filter(|naming| start > 0 || !naming.table.is_empty());
    Ok(Change { names: names.cloned().collect(), ..change })
}

/// Returns the entries that list every change from after entry `start` up to `head`, oldest first.
async fn covering(log: &Log<'_>, head: &Head, start: u64) -> Result<Vec<Head>> {
    let mut entries = vec![head.clone()];
    for (number, link) in head.entry.links.iter() {
        if number > start && number & head.entry.number == number {
            entries.extend(log.open(log.linked(&head.entry, link).await?, Some(head))?);
        }
    }
    entries.retain(|entry| entry.entry.number > start);
    entries.reverse();
    Ok(entries)
}
