//! Begins and commits writes.
//!
//! A write stores its files, then a manifest, and then creates the next entry of the table's log.
//! Until that step the table is as it was, and what has been stored is only ciphertext that nothing
//! refers to. If another writer takes the entry's number, the files stay and the rest is done again.

use std::sync::Arc;

use davy_error::{Error, Kind, Result, invalid, refuse};
use davy_sealed::log::{Change, Terms};
use davy_sealed::manifest::{Files, Manifest};
use davy_sealed::random_id;
use davy_tables::{Declared, Table, definition, new_name};

use super::directory::Listed;
use super::lookup::{Found, State};
use super::manifests::version_of;
use super::names::naming;
use super::{Catalog, Draft, SaveMode, Written, conflict};
use crate::log::{Attempts, Head, Log, probe};

/// A write that did not end in a version.
enum Failure {
    /// It is not in the log, and never will be.
    Certain(Error),
    /// Its entry was sent, so its files must stay.
    Uncertain(Error),
}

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

    /// Commits what was written, or removes it if the writing failed.
    pub async fn commit(&self, draft: Draft, written: Result<Written>) -> Result<Arc<Table>> {
        let committed = match written {
            Err(error) => Err(Failure::Certain(error)),
            Ok(mut written) if draft.is_temporary() => Ok(version(&draft, &mut written, None)?),
            Ok(written) if draft.began_at.is_none() => self.create(&draft, written).await,
            Ok(written) => self.extend(&draft, written).await,
        };
        match committed {
            Ok(table) => {
                draft.claim.release();
                if draft.mode == SaveMode::Overwrite && draft.began_at.is_some() {
                    (self.on_rows_lost)(self, table.id).await;
                }
                Ok(Arc::new(table))
            }
            Err(Failure::Uncertain(error)) => Err(error),
            Err(Failure::Certain(error)) => {
                // The first error is the one to report, and what stays behind is only ciphertext.
                if let Err(left) = self.discard(draft.claim).await {
                    tracing::warn!(kind = ?left.kind(), "a failed write is left for vacuum");
                }
                Err(error)
            }
        }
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

    pub(super) fn check_writer(&self, listed: &Listed, head: &Head) -> Result<()> {
        let may_write =
            |secret: &davy_sealed::keys::RootSecret| head.terms().writer(secret.owner()).is_some();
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

    /// Starts a new table's log, which nobody finds until the table is given its name.
    async fn create(&self, draft: &Draft, mut written: Written) -> Result<Table, Failure> {
        let Draft { listed, write, .. } = draft;
        let mut table = version(draft, &mut written, None)?;
        super::declarations::check(&self.store, &table.schema, &table.manifest).await?;
        let (made, _) =
            self.write_manifest((listed, *write), &mut table.manifest, draft.operation).await?;
        let shape = table.manifest.shape().as_bytes().to_vec();
        let terms = Terms { signed_at: made.committed_at, oldest: 1, shape, ..Terms::default() };
        let change = Change { version: Some(made), terms: Some(terms), ..Change::default() };
        let (log, names) = (self.log_of(listed), self.started_names_log().await?);
        let first = log.first(1, change)?;
        if !log.append(&first).await.map_err(Failure::Uncertain)? {
            return Err(log.forged(0).into());
        }

        let mut is_refused = false;
        let named = self.change_names(&names, async |head, taken| {
            is_refused = taken.contains_key(&listed.name)
                || names.has_abandoned(head, draft.names_at, *write).await?;
            Ok((!is_refused).then(|| naming(&listed.name, Some(table.id))))
        });
        named.await.map_err(Failure::Uncertain)?;
        if is_refused {
            self.store.remove(&[log.object(0)]).await.map_err(|e| Failure::Uncertain(e.into()))?;
            return Err(conflict(&listed.name).into());
        }
        self.remember(&log, &first, None, &table).await;
        Ok(table)
    }

    /// Adds a version to a table's log.
    async fn extend(&self, draft: &Draft, mut written: Written) -> Result<Table, Failure> {
        let (listed, mut attempts) = (&draft.listed, Attempts::new());
        let log = self.log_of(listed);
        loop {
            let head = log.follow().await?.ok_or_else(|| log.missing(0))?;
            let (mut table, terms) = match self.stage(draft, &mut written, &log, &head).await {
                Ok(staged) => staged,
                // A vacuum may have removed the version that was being built on.
                Err(error) if error.is(Kind::Integrity) && has_moved(&log, &head).await? => {
                    attempts.pause(&log.subject).await?;
                    continue;
                }
                Err(error) => return Err(error.into()),
            };
            let to = (listed, draft.write);
            let (made, objects) =
                self.write_manifest(to, &mut table.manifest, draft.operation).await?;
            let next =
                log.next(&head, Change { version: Some(made), terms, ..Change::default() })?;
            if log.append(&next).await.map_err(Failure::Uncertain)? {
                self.warn_of_ended_invitations(&listed.name, &log.terms(&head), next.terms());
                self.remember(&log, &next, Some(&head), &table).await;
                return Ok(table);
            }
            self.store.remove(&objects).await.map_err(Error::from)?;
            attempts.pause(&log.subject).await?;
        }
    }

    /// Returns the version that the draft makes after `head`, and new terms if it needs them. Fails
    /// if an entry since the draft began conflicts with it.
    async fn stage(
        &self,
        draft: &Draft,
        written: &mut Written,
        log: &Log<'_>,
        head: &Head,
    ) -> Result<(Table, Option<Terms>)> {
        let (listed, began_at) = (&draft.listed, draft.began_at.as_ref().unwrap_or(head));
        if head.entry.charter.is_dropped {
            return Err(log.dropped());
        }
        self.check_writer(listed, head)?;
        // An overwrite would undo any later commit, and so might rows that were made from the table.
        let replaced = (!draft.appends()).then_some(began_at.entry.version);
        let mut relied_on = replaced.into_iter().chain(draft.read_version);
        if relied_on.any(|version| version != head.entry.version)
            || log.has_abandoned(head, began_at.entry.number, draft.write).await?
        {
            return Err(conflict(&listed.name));
        }
        let earlier = match draft.appends() {
            true => self.load(listed, head).await?,
            false => self.load_shape(listed, head).await?,
        };
        let mut table = version(draft, written, Some(&earlier))?;
        let terms = match draft.appends() {
            true => self.append_to(&earlier, &mut table, draft, written).await.map(|()| None)?,
            false => self.terms_for(draft, &earlier, &table, log.terms(head))?,
        };
        super::declarations::check(&self.store, &table.schema, &table.manifest).await?;
        Ok((table, terms))
    }

    /// Puts the files of `earlier` before those of `table`.
    async fn append_to(
        &self,
        earlier: &Table,
        table: &mut Table,
        draft: &Draft,
        Written { schema, files, .. }: &mut Written,
    ) -> Result<()> {
        let (old, new) = (&earlier.manifest, &mut table.manifest);
        let secret = |version: &Manifest| version.exposure.as_ref().map(|exposure| exposure.secret);
        if old.shape() != new.shape() || secret(old) > secret(new) {
            return Err(conflict(&old.name));
        }
        // Copies are made again only after a rotation, or if another writer's rows got in first.
        let (mut all, mut files, mut kept) = (Vec::new(), files, &old.files);
        let none = Files::default();
        if secret(old) == secret(new) {
            new.exposure.clone_from(&old.exposure);
        } else {
            all.extend(old.files.iter().chain(&*files).cloned());
            (files, kept) = (&mut all, &none);
        }
        let (exposure, first_row) =
            (new.exposure.as_ref(), kept.iter().next().map_or(0, |_| old.rows()));
        super::exposed::write_copies(self, draft, exposure, schema, files, first_row).await?;
        new.files = kept.followed_by(files.clone());
        Ok(())
    }

    /// Pins a version that has been committed, and keeps it for the next read. The store has it
    /// whatever happens here, so a failure is only a warning.
    async fn remember(&self, log: &Log<'_>, made: &Head, parent: Option<&Head>, table: &Table) {
        if let Ok(version) = version_of(made) {
            self.versions.set(log.id, (version.manifest.clone(), table.clone()));
        }
        if let Err(cause) = log.pin(made, parent.map(|parent| parent.entry.clone())).await {
            self.table_warnings.add(format!(
                "version {} of {} is committed, but the home could not record that: {}",
                made.entry.version,
                log.subject,
                cause.message()
            ));
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Certain(error)
    }
}

/// Returns the version after `earlier` that has just the draft's files.
fn version(draft: &Draft, written: &mut Written, earlier: Option<&Table>) -> Result<Table> {
    let definition = definition::define(&written.schema, earlier)?;
    written.files.iter_mut().for_each(|file| file.schema = definition.schema.number);
    let earlier = earlier.map(|table| &table.manifest);
    let manifest = Manifest {
        name: draft.listed.name.clone(),
        version: earlier.map_or(1, |earlier| earlier.version + 1),
        definition,
        files: written.files.clone().into(),
        layout: written.layout.clone(),
        exposure: draft.exposure.clone(),
        sources: draft.sources.iter().cloned().collect(),
        transactions: earlier.map(|earlier| earlier.transactions.clone()).unwrap_or_default(),
    };
    Ok(Table {
        schema: written.schema.clone(),
        manifest,
        id: draft.listed.access.table,
        follows: !draft.is_temporary(),
        faults: written.faults,
        is_numbered: false,
    })
}

async fn has_moved(log: &Log<'_>, head: &Head) -> Result<bool> {
    let now = log.follow().await?;
    Ok(now.is_some_and(|now| now.entry.hash != head.entry.hash)
        || log.look_for_ending(head).await?)
}

fn read_only(name: &str) -> Error {
    Error::query(format!(
        "the table {name} is shared with you to read; only its owner and its writers can change it"
    ))
}
