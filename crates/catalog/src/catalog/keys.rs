//! Backs up and rotates the home's keys, and finds a restored home's tables.
//!
//! A backup holds only keys, so each of these depends on the logs in the store.

use davy_error::{Error, Result};
use davy_sealed::log::Change;

use super::Catalog;
use super::lookup::Found;
use crate::log::{Head, Log, Trusts};

/// This owner's tables, by whether their current versions could be read.
#[derive(Default)]
struct Survey {
    sound: Vec<String>,
    faults: Vec<(String, Error)>,
}

impl Catalog {
    /// Backs up the keys, whatever the state of the store. Returns a line for each table that they
    /// may not find there.
    pub async fn back_up(&self, to: &std::path::Path) -> Result<Vec<String>> {
        let to = self.places.file(to)?;
        let has_released = self.all_listed()?.iter().any(|at| at.is_own && at.released.is_some());
        // In format 1 a version could be in the home's pin alone, where a backup would not find it.
        let prepared = if has_released { self.prepare().await.map(drop) } else { Ok(()) };
        let surveyed = prepared.and(self.settle(Trusts::Present).await);
        let faults = match self.check_store_is_meant().and(surveyed) {
            Ok(survey) => survey.lines(),
            Err(error) => vec![error.message().to_owned()],
        };
        self.home.back_up(&to).map(|()| faults)
    }

    /// Finds all this owner's tables in the store, and returns those that have versions which this
    /// home had not seen.
    pub async fn catch_up(&self) -> Result<Vec<String>> {
        let seen = |catalog: &Self| -> Result<Vec<_>> {
            let own = catalog.all_listed()?.into_iter().filter(|listed| listed.is_own);
            own.map(|listed| Ok((catalog.seen_version(&listed)?, listed.name))).collect()
        };
        let before = seen(self)?;
        self.follow_names().await?;
        let unopened = self.adopt_released().await?;
        let Survey { mut sound, faults } = self.settle(Trusts::Present).await?;
        let after = seen(self)?;
        sound.retain(|name| after.iter().any(|now| now.1 == *name && !before.contains(now)));
        let mut faults = unopened.into_iter().chain(faults.into_iter().map(|(_, error)| error));
        faults.next().map_or(Ok(sound), Err)
    }

    /// Adds a new root secret, under which everything is sealed and signed from now on. This
    /// catalog can commit nothing afterwards. Returns a line for each table that is not yet under it.
    pub async fn rotate(&self) -> Result<Vec<String>> {
        // If another copy of the home has rotated, this fails. A second rotation would leave no
        // single backup that opens all the tables.
        self.prepare().await?;
        let Survey { sound, faults } = self.settle(Trusts::Present).await?;
        if let Some((_, fault)) = faults.into_iter().next().filter(|_| sound.is_empty()) {
            return Err(fault);
        }
        self.check_store_is_meant()?;
        self.started_names_log().await?;
        let others = self.other_stores()?;
        let rotated = Self::new(self.home.rotate()?, self.store.clone(), self.on_rows_lost);
        let elsewhere = others
            .iter()
            .map(|other| format!("those in {other}: run `davy key catch-up` with that store"));
        Ok(rotated
            .settle(Trusts::JustRetired)
            .await?
            .lines()
            .into_iter()
            .chain(elsewhere)
            .collect())
    }

    /// Follows the log of each of this owner's tables, and puts each that is under a retired key
    /// under the present one. The names go first, since every write by the owner reads them.
    async fn settle(&self, trusts: Trusts) -> Result<Survey> {
        if let Some(log) = self.names_log().await? {
            let log = Log { trusts, ..log };
            self.change_names(&log, async |head, _| Ok(handover(&log, head))).await?;
        }
        let mut survey = Survey::default();
        for listed in self.all_listed()?.into_iter().filter(|listed| listed.is_own) {
            let (name, log) = (listed.name.clone(), Log { trusts, ..self.log_of(&listed) });
            let settled = async {
                if listed.is_logged && listed.released.is_none() {
                    log.change(async |head| Ok(handover(&log, head))).await?;
                }
                self.read_if_any(&name, async |found: &Found| self.load_current(found).await).await
            };
            match settled.await {
                Ok(Some(_)) => survey.sound.push(name),
                Ok(None) => {}
                Err(error) => survey.faults.push((name, error)),
            }
        }
        Ok(survey)
    }
}

impl Survey {
    fn lines(&self) -> Vec<String> {
        self.faults.iter().map(|(name, error)| format!("{name}: {}", error.message())).collect()
    }
}

/// Returns the change that puts a log under the present key, if it needs one.
fn handover(log: &Log<'_>, head: &Head) -> Option<Change> {
    (log.is_retired(&head.entry) && !head.entry.charter.is_dropped).then(Change::default)
}
