//! Begins writes: finds the table, checks that this home may change it, and claims a folder.

use davy_error::{Error, Result, invalid, refuse};
use davy_sealed::keys::RootSecret;
use davy_sealed::random_id;
use davy_tables::{Declared, new_name};

use super::directory::Listed;
use super::lookup::{Found, State};
use super::{Catalog, Draft, SaveMode};
use crate::log::{Head, probe};

impl Catalog {
    /// Begins a write to the table `name`. Returns `None` if the table exists and `mode` is
    /// [`SaveMode::Ignore`].
    pub async fn begin(&self, name: &str, mode: SaveMode) -> Result<Option<Draft>> {
        let name = new_name(name)?;
        let Some((listed, head)) = self.find_to_change(&name).await? else {
            let names = self.follow_names().await?;
            let names_at = names.map_or(0, |(_, head)| head.entry.number);
            let draft = self.draft(self.own(&name, random_id()), Some(0))?;
            return Ok(Some(Draft { mode, names_at, ..draft }));
        };
        let operation = match mode {
            SaveMode::Ignore => return Ok(None),
            SaveMode::Error => invalid!(
                class = "TABLE_OR_VIEW_ALREADY_EXISTS",
                "the table {name} already exists; append to it, overwrite it or choose another name"
            ),
            SaveMode::Overwrite => "overwrite",
            SaveMode::Append => "append",
        };
        let head = head.ok_or_else(|| read_only(&name))?;
        self.check_writer(&listed, &head)?;
        probe(&self.home, &self.store).await?;
        let kept = if mode == SaveMode::Append { Some(self.table(&name).await?) } else { None };
        let schema = kept.as_ref().map(|table| table.schema.clone());
        let draft = self.draft(listed, Some(head.entry.number))?;
        Ok(Some(Draft { mode, operation, schema, kept, began_at: Some(head), ..draft }))
    }

    /// Begins a write of a temporary table, which has no name, log or stored manifest.
    pub fn begin_temporary(&self) -> Result<Draft> {
        self.draft(self.own("", self.temporary), None)
    }

    /// Finds a table that is about to be changed, with the head of its log. Only another owner's
    /// table can still be without one.
    pub(super) async fn find_to_change(
        &self,
        name: &str,
    ) -> Result<Option<(Listed, Option<Head>)>> {
        let is_shared = self.listed(name)?.is_some_and(|listed| !listed.is_own);
        let mut unmigrated = if is_shared { Default::default() } else { self.prepare().await? };
        let Some(listed) = self.listed(name)? else { return Ok(None) };
        if let Some(error) = unmigrated.remove(&listed.access.table) {
            return Err(error);
        }
        match self.follow(listed.clone()).await? {
            Some(Found { state: State::Logged(head), .. }) => Ok(Some((listed, Some(head)))),
            Some(_) => Ok(Some((listed, None))),
            None => self.finish_drop(&listed).await.map(|()| None),
        }
    }

    /// Fails unless the terms of `head` let this home write.
    pub(super) fn check_writer(&self, listed: &Listed, head: &Head) -> Result<()> {
        let may_write = |secret: &RootSecret| head.terms().writer(secret.owner()).is_some();
        match self.home.keys.newest_first().position(may_write) {
            _ if listed.is_own => Ok(()),
            Some(0) => Ok(()),
            Some(_) => refuse!(
                "the table {} is shared with a key that this home has retired; to write, ask its \
                 owner to revoke that key and share with your new one",
                listed.name
            ),
            None => Err(read_only(&listed.name)),
        }
    }

    /// Claims a new folder, and returns a draft that creates the table in it.
    fn draft(&self, listed: Listed, since: Option<u64>) -> Result<Draft> {
        let write = random_id();
        let folder = listed.access.folder().child(write);
        let claim = match since {
            Some(since) => self.claim_write(&folder, since)?,
            None => self.claim(&folder, &[])?,
        };
        Ok(Draft {
            listed,
            write,
            began_at: None,
            names_at: 0,
            sources: Default::default(),
            read_version: None,
            mode: SaveMode::Error,
            claim,
            operation: "create",
            folder,
            schema: None,
            kept: None,
            declared: Declared::default(),
            shares_new_columns: false,
            exposure: None,
        })
    }
}

fn read_only(name: &str) -> Error {
    Error::query(format!(
        "the table {name} is shared with you to read; only its owner and its writers can change it"
    ))
}
