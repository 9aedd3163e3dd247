//! Compares a store with what the home has seen, and accepts nothing.

use davy_error::{Kind, Result, refuse};
use davy_tables::unqualified;
use davy_wire::Id;

use super::losses::{accepted_versions, last_shared, lost_versions};
use super::{Recovery, Restored, RestoredNames, budget, reapplied};
use crate::catalog::Catalog;
use crate::catalog::directory::Listed;
use crate::catalog::names::{Names, replay, store_id};
use crate::home::{KnownStore, Tables};
use crate::log::{Head, Log, Trusts};

const REPAIR: &str = "; restore that object, or remove it and all later entries of its log, and run `davy recover` again";
const RETIRED: &str = "is signed with a retired key; accept it only if nobody else has that key";

impl Catalog {
    /// Plans the recovery of one table, or of all.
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
                    Err(error) => {
                        let advice = if error.is(Kind::Integrity) { REPAIR } else { "" };
                        plan.faults.push(format!("{}: {}{advice}", listed.name, error.message()));
                    }
                }
            }
        }
        Ok(plan)
    }

    /// Plans for the log of names. Returns the home's list of tables as it would then be.
    async fn plan_names(&self, plan: &mut Recovery) -> Result<Tables> {
        let (mut tables, address) = (self.home.tables()?, self.store.address());
        let expected = tables.store_at(address).map(|(id, _)| id.clone());
        let known = expected.as_ref().and_then(|id| tables.stores.remove(id)).unwrap_or_default();
        let (mut found, mut names) = (None, Names::new());
        if let Some(first) = self.names_log_of(Id::default()).read(0).await? {
            let log = Log { trusts: Trusts::Any, ..self.names_log_of(store_id(&first)) };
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
                None => lost_table(&listed),
            });
            let log = Log { trusts: Trusts::Any, ..self.log_of(&listed) };
            plan.lines.extend(budget::note(&log, None)?);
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
        let (log, name) = (Log { trusts: Trusts::Any, ..self.log_of(listed) }, &listed.name);
        let (restored, mut notes) = (self.restored(listed, &log).await?, Vec::new());
        let (version, released) = match &restored {
            Restored::Logged(head) => {
                notes = member_notes(&log, head)?;
                notes.extend(budget::note(&log, Some(head.terms()))?);
                let last = head.terms().released.clone().unwrap_or_default();
                (head.entry.version, (last.version, last.manifest))
            }
            Restored::Released(head) => (head.version, (head.version, head.manifest.clone())),
            Restored::Nothing => {
                lines.push(lost_table(listed));
                lines.extend(budget::note(&log, None)?);
                return Ok(restored);
            }
        };
        let (pin, seen) = (self.home.pin(log.id)?, self.seen_version(listed)?);
        let shared = match (&pin, &restored, &listed.released) {
            (Some(pin), Restored::Logged(head), _) => last_shared(&log, pin, &head.entry).await?,
            (None, _, Some(pin)) => {
                let seen = (pin.version, pin.head()?.manifest);
                self.last_shared_released(listed, seen, released).await
            }
            (None, _, None) => 0,
            _ => version,
        };
        let said = seen.map_or("none".to_owned(), |seen| format!("version {seen}"));
        lines.push(format!(
            "{name}: the store has version {version}, and this home has seen {said}."
        ));
        lines.extend(lost_versions(pin.as_ref(), shared, seen.unwrap_or(0)));
        if let Restored::Logged(head) = &restored {
            lines.extend(accepted_versions(&log, head, shared).await?);
        }
        lines.append(&mut notes);
        Ok(restored)
    }

    /// Returns what the store has of a table, whatever this home has seen.
    async fn restored(&self, listed: &Listed, log: &Log<'_>) -> Result<Restored> {
        if let Some(head) = log.look(None).await? {
            return Ok(Restored::Logged(head));
        }
        if let Some(head) = self.released_head(&listed.access).await?.filter(|_| !listed.is_logged)
        {
            self.released_manifest(listed, &head.manifest, head.version).await?;
            return Ok(Restored::Released(head));
        }
        if !listed.is_own {
            refuse!("the store does not have it; check --store, or drop it");
        }
        Ok(Restored::Nothing)
    }
}

fn lost_table(Listed { name, access, .. }: &Listed) -> String {
    format!("{name}: the whole table is lost. Any files of it are in {}.", access.folder())
}

/// Says who has signed a restored head and who stays revoked, where that needs saying. Only the owner
/// can sign again what was lost of its terms, so until then a member is refused.
fn member_notes(log: &Log<'_>, head: &Head) -> Result<Vec<String>> {
    let mut notes = Vec::from_iter(log.is_retired(&head.entry).then(|| format!("  It {RETIRED}.")));
    let Some(seen) = log.pinned()?.map(|entry| log.open_head(entry)).transpose()? else {
        return Ok(notes);
    };
    let (old, new) = (head.terms(), reapplied(head.terms(), seen.terms()));
    if !log.is_own() && (old.signed_at < seen.terms().signed_at || *old != new) {
        refuse!("the store has lost a change that its owner made, who must recover it first");
    }
    let revoked = old.members.iter().filter(|was| new.members.iter().all(|now| now.key != was.key));
    notes.extend(revoked.map(|member| format!("  {} stays revoked.", member.name)));
    Ok(notes)
}
