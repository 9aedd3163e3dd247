//! Moves the home's pins to the entries that a [`Recovery`] holds.

use davy_error::{Error, Kind, Result};
use davy_sealed::log::{Change, Terms};
use davy_sealed::released;

use super::{Recovery, Restored, RestoredNames, budget, reapplied};
use crate::catalog::Catalog;
use crate::catalog::directory::Listed;
use crate::home::{KnownStore, Mark, Pin, ReleasedPin};
use crate::log::Head;

impl Catalog {
    /// Accepts what `plan` found. Each step can be planned again if it is cut short.
    pub async fn recover(&self, plan: &Recovery) -> Result<()> {
        if let Some(names) = &plan.names {
            self.accept_names(names).await?;
        }
        for (listed, restored) in &plan.tables {
            match restored {
                Restored::Logged(head) => self.accept_log(listed, head).await?,
                Restored::Released(head) => self.accept_released(listed, head)?,
                Restored::Nothing => self.accept_loss(listed).await?,
            }
        }
        self.adopt_released().await.map(drop)
    }

    async fn accept_names(&self, restored: &RestoredNames) -> Result<()> {
        let RestoredNames { expected, found, names, lost } = restored;
        lost.iter().try_for_each(|table| self.forget_log(&self.own("", *table)))?;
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
                terms.signed_at = head.terms().signed_at;
                terms = Terms { signed_at, ..reapplied(&terms, seen.terms()) };
                if let Some(ledger) = budget::merged(&log, head.terms(), seen.terms())? {
                    terms.owners_record = ledger.seal(&log.access, &self.home.keys);
                }
            }
            head = log.next(
                &head,
                Change { terms: Some(terms), starts_epoch: true, ..Change::default() },
            )?;
            if !log.send(&head).await? {
                let cause = format!("{} has changed meanwhile", log.subject);
                return Err(Error::new(
                    Kind::Conflict,
                    format!("{cause}; run `davy recover` again"),
                ));
            }
        }
        self.home.change_pin(log.id, |_| Ok(Some(Pin::default().moved_to(&head))))
    }

    fn accept_released(&self, listed: &Listed, head: &released::Head) -> Result<()> {
        self.forget_log(listed)?;
        self.home.change_tables(|tables| {
            for pin in
                tables.released.values_mut().filter(|pin| Some(&**pin) == listed.released.as_ref())
            {
                *pin = ReleasedPin::new(listed.access.table, head, pin.invitation.take());
            }
            Ok(())
        })
    }

    /// Frees the name of one of this owner's tables that the store no longer has.
    async fn accept_loss(&self, listed: &Listed) -> Result<()> {
        let table = listed.access.table;
        self.unname(table).await?;
        self.forget_log(listed)?;
        self.home.change_tables(|tables| {
            tables.forget_released(table);

            Ok(())
        })
    }

    /// Removes the pin of a log that is lost. The table may be back in format 1 and get another, which
    /// must not open again to those whom this one had shut out.
    fn forget_log(&self, listed: &Listed) -> Result<()> {
        let log = self.log_of(listed);
        if let Some(seen) = log.pinned()?.filter(|_| listed.is_own) {
            let seen = log.open_head(seen)?;
            if seen.terms().released.is_some() && !seen.terms().has_released_readers {
                self.home.note(&Mark::InvitationsEnded(listed.access.table))?;
            }
        }
        self.home.remove_pin(log.id);
        Ok(())
    }
}
