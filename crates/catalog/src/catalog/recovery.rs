//! Accepts a store's older history, after it has been restored from a backup.
//!
//! That is just what a hostile store would show, so it is never done unasked. A [`Recovery`] says
//! what would be lost, and holds the very entries that would be accepted.

use davy_error::{Error, Kind, Result, refuse};
use davy_sealed::log::{Change, Entry, Terms};
use davy_sealed::released;
use davy_tables::unqualified;
use davy_wire::Id;

use super::Catalog;
use super::directory::Listed;
use super::names::{Names, replay, store_id};
use crate::home::{KnownStore, Pin, ReleasedPin, Tables};
use crate::log::{Head, Log};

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

impl Catalog {
    /// Compares the store with what this home has seen of one table, or of all. It accepts nothing.
    pub async fn plan_recovery(&self, only: Option<&str>) -> Result<Recovery> {
        let mut plan = Recovery::default();
        let tables = match self.follow_names().await {
            Err(error) if error.is(Kind::Integrity) => self.plan_names(&mut plan).await?,
            followed => followed.and_then(|_| self.home.tables())?,
        };
        let (only, mut listed) = (only.map(unqualified), self.all_listed_in(tables)?);
        listed.retain(|listed| only.as_ref().is_none_or(|only| *only == listed.name));
        if let Some(name) = only.filter(|_| listed.is_empty() && plan.names.is_none()) {
            return Err(self.no_such_table(&name));
        }
        for listed in listed {
            let outcome = match self.follow(listed.clone()).await {
                Ok(Some(found)) if !listed.is_logged => self.load_current(&found).await.map(drop),
                followed => followed.map(drop),
            };
            if outcome.is_err_and(|error| error.is(Kind::Integrity)) {
                match self.plan_table(&listed, &mut plan.lines).await {
                    Ok(restored) => plan.tables.push((listed, restored)),
                    Err(error) if error.is(Kind::Environment) => return Err(error),
                    Err(error) => plan.faults.push(format!("{}: {}", listed.name, error.message())),
                }
            }
        }
        Ok(plan)
    }

    /// Accepts what `plan` found. Each step can be planned again if it is cut short.
    pub async fn recover(&self, plan: &Recovery) -> Result<()> {
        if let Some(names) = &plan.names {
            self.accept_names(names).await?;
        }
        for (listed, restored) in &plan.tables {
            let table = listed.access.table;
            if let Restored::Logged(head) = restored {
                self.accept_log(listed, head).await?;
                continue;
            }
            self.home.remove_pin(listed.log_id());
            self.home.change_tables(|tables| {
                let pins = tables
                    .released
                    .values_mut()
                    .filter(|pin| Some(&**pin) == listed.released.as_ref());
                match restored {
                    Restored::Released(head) => pins.for_each(|pin| {
                        *pin = ReleasedPin::new(table, head, pin.invitation.take())
                    }),
                    _ => tables.forget_released(table),
                }
                Ok(())
            })?;
            if listed.is_own && listed.is_logged {
                self.unname(table).await?;
            }
        }
        self.adopt_released().await.map(drop)
    }

    /// Plans for the log of names. Returns the home's list of tables as it would then be.
    async fn plan_names(&self, plan: &mut Recovery) -> Result<Tables> {
        let (mut tables, address) = (self.home.tables()?, self.store.address());
        let expected = tables.store_at(address).map(|(id, _)| id.clone());
        let known = expected.as_ref().and_then(|id| tables.stores.remove(id)).unwrap_or_default();
        let (mut found, mut names) = (None, Names::new());
        if let Some(first) = self.names_log_of(Id::default()).read(0).await? {
            let log = Log { trusts_retired: true, ..self.names_log_of(store_id(&first)) };
            let head = log.look(Some(&first)).await?.ok_or_else(|| log.missing(0))?;
            log.check_owner(&head.entry)?;
            names = replay(&log, &head, 0, names).await?;
            found = Some((log.id, head));
        }
        plan.lines.push(match &found {
            None => format!("The store {} has no list of this owner's tables.", self.store),
            Some((id, head)) if self.names_log_of(*id).is_retired(&head.entry) => {
                format!("The list of tables {RETIRED}.")
            }
            Some(_) => {
                "The list of tables is older than, or differs from, the one seen.".to_owned()
            }
        });
        let (mut lost, heads) = (Vec::new(), self.tables_with_heads().await?);
        for (name, id) in known.names.iter().filter(|(_, id)| !names.values().any(|now| now == *id))
        {
            let listed = self.own(name, id.parse()?);
            let head = match heads.contains(&listed.access.table) {
                true => self.released_head(&listed.access).await?,
                false => None,
            };
            plan.lines.push(match head {
                Some(head) => format!(
                    "{name}: the store has version {}, from an earlier release, with its invitations of then.",
                    head.version
                ),
                None => format!("{name}: the whole table is lost."),
            });
            lost.push(listed.access.table);
        }
        let back = names.iter().filter(|(_, id)| !known.names.values().any(|was| was == *id));
        plan.lines.extend(back.map(|(name, _)| format!("{name}: the table is added to the list.")));
        let here = KnownStore { address: address.to_owned(), as_of: 0, names: names.clone() };
        tables.stores.insert(String::new(), here);
        plan.names = Some(RestoredNames { expected, found, names, lost });
        Ok(tables)
    }

    async fn plan_table(&self, listed: &Listed, lines: &mut Vec<String>) -> Result<Restored> {
        let (log, name) = (Log { trusts_retired: true, ..self.log_of(listed) }, &listed.name);
        let (pin, seen) = (self.home.pin(log.id)?, self.seen_version(listed)?);
        let (restored, version) = match log.look(None).await? {
            Some(head) => (Restored::Logged(head.clone()), head.entry.version),
            None => match self.released_head(&listed.access).await? {
                Some(head) if !listed.is_logged => {
                    self.released_manifest(listed, &head.manifest, head.version).await?;
                    (Restored::Released(head.clone()), head.version)
                }
                _ if listed.is_own => {
                    lines.push(format!("{name}: the whole table is lost."));
                    return Ok(Restored::Nothing);
                }
                _ => refuse!("the store does not have it; check --store, or drop it"),
            },
        };
        let mut shared = version.min(seen.unwrap_or(0));
        let mut notes = Vec::new();
        if let Restored::Logged(head) = &restored {
            notes.extend(log.is_retired(&head.entry).then(|| format!("  It {RETIRED}.")));
            if let Some(pin) = &pin {
                let seen = log.open_head(pin.entry()?)?;
                let (old, new) = (head.terms(), reapplied(head.terms(), seen.terms()));
                if !listed.is_own && (old.signed_at < seen.terms().signed_at || *old != new) {
                    refuse!(
                        "the store has lost a change that its owner made, who must recover it first"
                    );
                }
                shared = last_shared(&log, pin, &head.entry).await?;
                let revoked = old
                    .members
                    .iter()
                    .filter(|was| new.members.iter().all(|now| now.key != was.key));
                notes.extend(revoked.map(|member| format!("  {} stays revoked.", member.name)));
            }
        }
        let seen = seen.map_or("none".to_owned(), |seen| format!("version {seen}"));
        lines.push(format!(
            "{name}: the store has version {version}, and this home has seen {seen}."
        ));
        lines.extend(lost_versions(pin.as_ref(), shared, self.seen_version(listed)?.unwrap_or(0)));
        lines.append(&mut notes);
        Ok(restored)
    }

    async fn accept_names(&self, restored: &RestoredNames) -> Result<()> {
        let RestoredNames { expected, found, names, lost } = restored;
        lost.iter().for_each(|table| self.home.remove_pin(*table));
        self.home.change_tables(|tables| {
            let found = found.as_ref().map(|(id, _)| id.to_string());
            tables.stores.retain(|id, _| ![expected, &found].contains(&&Some(id.clone())));
            Ok(())
        })?;
        let Some((id, head)) = found else { return Ok(()) };
        self.home.change_pin(*id, |_| Ok(Some(Pin::default().moved_to(head))))?;
        let (address, as_of) = (self.store.address().to_owned(), head.entry.number);
        self.home.change_tables(|tables| {
            Ok(tables
                .stores
                .insert(id.to_string(), KnownStore { address, as_of, names: names.clone() }))
        })?;
        let log = self.names_log_of(*id);
        self.change_names(&log, async |head, _| {
            Ok(log.is_retired(&head.entry).then(Change::default))
        })
        .await
    }

    /// Pins a table's restored log. Its owner first starts an epoch there, since members who came
    /// later may hold the key of the restored one, and revokes again whomever it had revoked.
    async fn accept_log(&self, listed: &Listed, head: &Head) -> Result<()> {
        let (log, mut head) = (self.log_of(listed), head.clone());
        if listed.is_own && !head.entry.charter.is_dropped {
            let mut terms = log.terms(&head);
            if let Some(seen) = log.pinned()?.map(|entry| log.open_head(entry)).transpose()? {
                let signed_at = terms.signed_at.max(log.terms(&seen).signed_at);
                let restored = Terms { signed_at: head.terms().signed_at, ..terms };
                terms = Terms { signed_at, ..reapplied(&restored, seen.terms()) };
            }
            head = log.next(
                &head,
                Change { terms: Some(terms), starts_epoch: true, ..Change::default() },
            )?;
            if !log.append(&head).await? {
                let cause = format!("{} has changed meanwhile", log.subject);
                return Err(Error::new(
                    Kind::Conflict,
                    format!("{cause}; run `davy recover` again"),
                ));
            }
        }
        self.home.change_pin(log.id, |_| Ok(Some(Pin::default().moved_to(&head))))
    }
}

const RETIRED: &str = "is signed with a retired key; accept it only if nobody else has that key";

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
    if seen.signed_at > restored.signed_at {
        terms.owners_record.clone_from(&seen.owners_record);
    }
    terms
}

/// Returns the last version that the store's log has in common with what the home has seen, as far
/// as the hashes that the home has kept can tell.
async fn last_shared(log: &Log<'_>, pin: &Pin, head: &Entry) -> Result<u64> {
    let pinned = pin.entry()?;
    let linked = pinned.links.iter().filter_map(|(_, link)| link.checkpoint());
    let seen = pin.seen.iter().filter_map(|seen| seen.checkpoint.parse().ok());
    let mut known = Vec::from_iter(linked.chain(seen).filter(|known| known.number <= head.number));
    known.sort_by_key(|known| std::cmp::Reverse(known.number));
    for (place, checkpoint) in known.iter().enumerate() {
        if log.includes(head, *checkpoint).await? {
            let is_prefix = place == 0 && head.number < pinned.number;
            let entry = if is_prefix { None } else { log.read(checkpoint.number).await? };
            return Ok(entry.map_or(head.version, |entry| entry.version));
        }
    }
    Ok(0)
}

/// Describes the versions after `shared` up to `last`, each that the home has a record of in full.
fn lost_versions(pin: Option<&Pin>, shared: u64, last: u64) -> Vec<String> {
    let mut lines = vec![match last.saturating_sub(shared) {
        0 => "  No version that this home has seen is lost.".to_owned(),
        1 => format!("  Version {last} is lost."),
        _ => format!("  Versions {} to {last} are lost.", shared + 1),
    }];
    for seen in pin.iter().flat_map(|pin| &pin.seen).filter(|seen| seen.version > shared) {
        let time = chrono::DateTime::from_timestamp_micros(seen.committed_at).unwrap_or_default();
        let time = time.format("%Y-%m-%d %H:%M:%S UTC");
        lines.push(format!("    {}: {} by {}, {time}", seen.version, seen.operation, seen.made_by));
    }
    lines.dedup();
    lines
}
