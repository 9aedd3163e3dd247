//! Reads and writes entries in the store. A damaged entry is a miss and a warning, never an error.
//!
//! An entry is `OWNER/reuse/KIND.TAG.MARKS`, in the folder of its tables' owner. A mark is the
//! start of a table's id. By the marks, that owner finds every entry derived from a table, whoever
//! wrote it.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use davy_attest::Platform;
use davy_catalog::Catalog;
use davy_error::{Error, Result};
use davy_runtime::{Enclaves, Report};
use davy_sealed::keys::OwnerId;
use davy_sealed::reuse::{Computation, Files};
use davy_sealed::{Digest, Violation, random_id};
use davy_store::StoreError;
use davy_tables::Table;
use davy_wire::{Id, ObjectName};
use prost::Message;

use crate::fingerprint::{Fingerprint, Unrepeatable};
use crate::ledger::{self, Ledger, LedgerLine};
use crate::options::{Context, ReuseSettings};
use crate::policy::ReusePolicy;
use crate::rows;
use crate::service::NO_TABLE;

const MAX_BYTES: u64 = 96 << 20;
/// The most marks that fit in an object's name.
const MAX_MARKS: usize = 20;
const MARK_DIGITS: usize = 6;
const AGAIN: &str = "a kept result could not be used, and is computed again";

/// The entries that this home may read and write, under its present settings and policies.
pub struct Entries<'a> {
    catalog: &'a Catalog,
    ledger: Ledger,
    limit: u64,
    pub policy: ReusePolicy,
    own: OwnerId,
    /// The hash of this version of Davy, and of the platforms whose enclaves are accepted.
    pub engine: Digest,
    /// The hash of `engine` and the settings. It is part of every tag.
    context: Digest,
    /// The hash of this home's policies, which say whose enclaves and whose results it accepts.
    trust: Digest,
    /// Like `trust`, but without a reuse policy, which can only add to what is accepted.
    least_trust: Digest,
}

#[derive(Debug, Clone, Copy)]
pub enum EntryKind {
    Query,
    Part,
    Values,
}

/// The store folder that holds the entries derived from some tables, and those tables' marks.
#[derive(Clone)]
pub struct EntryFolder {
    owner: OwnerId,
    path: ObjectName,
    pub marks: Vec<u32>,
}

/// All that is needed to name an entry and to derive its key.
pub struct Address {
    kind: EntryKind,
    folder: EntryFolder,
    computation: Computation,
    /// Tells apart the many entries of one function.
    serial: Option<Id>,
}

pub struct Found {
    pub rows: Vec<RecordBatch>,
    /// The enclaves that computed the rows.
    pub enclaves: Enclaves,
}

#[derive(Message)]
struct Entry {
    /// An Arrow IPC stream, or no bytes if there are no rows.
    #[prost(bytes, tag = "1")]
    rows: Vec<u8>,
    #[prost(string, tag = "2")]
    platform: String,
    #[prost(string, tag = "3")]
    measurement: String,
    #[prost(bytes, tag = "4")]
    trust: Vec<u8>,
}

impl<'a> Entries<'a> {
    pub fn new(session: &Context<'a>, reuse: &ReuseSettings) -> Result<Self> {
        let Context { catalog, enclave, planning, running: settings, .. } = *session;
        let policy = reuse.policy.as_deref().map(ReusePolicy::read).transpose()?;
        let enclaves = settings.policy()?;
        let platforms = Platform::ALL.map(|platform| match &enclaves {
            Some(enclaves) => enclaves.accepts(platform),
            None => platform == Platform::Simulated,
        });
        let version = (env!("CARGO_PKG_VERSION"), ledger::engine(catalog, enclave)?);
        let engine = hash((version, platforms, settings.allow_simulated));
        let davy_runtime::Options { enclaves: count, partitions, memory, code_memory, .. } =
            settings;
        let placing = (settings.runner.is_some(), planning.placement, count, partitions);
        let context = hash((engine, settings.bounds_checks, placing, memory, code_memory));
        let policy = policy.unwrap_or_default();
        Ok(Self {
            catalog,
            ledger: Ledger::new(catalog),
            limit: reuse.limit,
            own: catalog.home.secret().owner(),
            trust: hash((&enclaves, &policy.text)),
            least_trust: hash((&enclaves, "")),
            policy,
            engine,
            context,
        })
    }

    pub fn own_folder(&self) -> EntryFolder {
        EntryFolder {
            owner: self.own,
            path: self.catalog.home.keys.folder().reuse_entries(),
            marks: Vec::new(),
        }
    }

    /// Returns the folder for entries derived from `tables`. Temporary tables count as this home's,
    /// and share one mark, since they may have been made from any table.
    pub fn folder(&self, tables: &[Arc<Table>]) -> Result<EntryFolder, Unrepeatable> {
        let own = (self.own, self.catalog.home.keys.folder());
        let (mut owners, mut marks) = (Vec::new(), Vec::new());
        for (at, table) in tables.iter().enumerate() {
            if table.manifest.name.is_empty() {
                owners.push(own.clone());
                marks.push(NO_TABLE);
            } else if !tables[..at].iter().any(|seen| Arc::ptr_eq(seen, table)) {
                let owner = self.catalog.owner_of(table);
                owners.push(owner.ok_or(Unrepeatable("one of its tables has been dropped"))?);
                marks.push(mark(table.id));
            }
        }
        owners.dedup();
        marks.sort_unstable();
        marks.dedup();
        match (owners.pop().unwrap_or(own), owners.len(), marks.len()) {
            (_, 1.., _) => Err(Unrepeatable("its tables have several owners")),
            ((owner, folder), _, ..=MAX_MARKS) => {
                Ok(EntryFolder { owner, path: folder.reuse_entries(), marks })
            }
            _ => Err(Unrepeatable("it reads more than 20 tables")),
        }
    }

    /// Returns the address of a plan's result, or why it has none. No later session could ask for a
    /// result of a temporary table.
    pub fn address(&self, kind: EntryKind, plan: &Fingerprint) -> Result<Address, Unrepeatable> {
        if plan.tables.iter().any(|table| table.is_temporary()) {
            return Err(Unrepeatable("it reads a temporary table"));
        }
        let computation = self.computation(kind, plan, &inputs(plan)?);
        let computation = computation.ok_or(Unrepeatable("it reads no file"))?;
        Ok(Address { kind, folder: self.folder(&plan.tables)?, computation, serial: None })
    }

    /// Returns the addresses that `now` had when the table of one scan had fewer files, each with
    /// that number of files.
    pub fn earlier(&self, now: &Address, plan: &Fingerprint, scan: usize) -> Vec<(usize, Address)> {
        // `now` was made from the same files, so none of them is malformed.
        let (Ok(mut inputs), mut addresses) = (inputs(plan), Vec::new()) else { return vec![] };
        let (mut files, mut write) = (Files::default(), None);
        for (count, entry) in plan.tables[scan].manifest.files.iter().enumerate() {
            let (Ok(file), Ok(more)) = (entry.file(), files.and(entry)) else { break };
            // A version has all the files of a write, or none.
            if write.replace(file.name.parent()).is_some_and(|last| last != file.name.parent()) {
                inputs[scan] = files;
                addresses.extend(self.computation(now.kind, plan, &inputs).map(|computation| {
                    (count, Address { computation, folder: now.folder.clone(), ..*now })
                }));
            }
            files = more;
        }
        addresses
    }

    /// Returns a new address for one batch of a function's results.
    pub fn for_values(&self, code: &Digest, folder: &EntryFolder) -> Address {
        let work = hash((self.context, code));
        let computation = Computation::from_owner(&work, self.catalog.home.secret());
        Address {
            kind: EntryKind::Values,
            folder: folder.clone(),
            computation,
            serial: Some(random_id()),
        }
    }

    /// Lists the folder of `address`. One listing saves a request for each entry that is absent.
    pub async fn listing(&self, address: &Address) -> HashSet<ObjectName> {
        let listed = self.catalog.store.list(&address.folder.path).await;
        self.or_warn(AGAIN, listed.map_err(Into::into)).into_iter().flatten().collect()
    }

    pub fn is_listed(&self, address: &Address, listing: &HashSet<ObjectName>) -> bool {
        self.writers(address).into_iter().any(|writer| listing.contains(&address.object(writer)))
    }

    pub async fn get(&self, address: &Address, schema: &SchemaRef) -> Result<Option<Found>> {
        for writer in self.writers(address) {
            let object = address.object(writer);
            if let Some((found, line)) = self.read(&object, address, writer, schema).await {
                self.ledger.touch(&line);
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// Passes this home's entries for a function to `take`, one by one. `take` returns whether the
    /// rows were useful, or `None` once it wants no more. Returns the enclaves that computed the
    /// useful ones.
    pub async fn each_of_values(
        &self,
        address: &Address,
        schema: &SchemaRef,
        mut take: impl FnMut(&[RecordBatch]) -> Result<Option<bool>>,
    ) -> Result<Enclaves> {
        let mut enclaves = Enclaves::default();
        let tag = format!("/{}.{}", address.kind.word(), address.computation.tag(self.own));
        for line in self.ledger.lines().iter().filter(|line| line.object.as_str().contains(&tag)) {
            if take(&[])?.is_none() {
                break;
            }
            if let Some((found, line)) = self.read(&line.object, address, self.own, schema).await
                && take(&found.rows)? == Some(true)
            {
                self.ledger.touch(&line);
                enclaves.add(&found.enclaves);
            }
        }
        Ok(enclaves)
    }

    /// Writes an entry, unless it exceeds the limit by itself. A failure is only a warning.
    pub async fn put(&self, address: &Address, rows: &[RecordBatch], from: &Report) {
        let write = async {
            let entry = Entry {
                rows: encode(rows)?,
                platform: from.enclaves.platform.clone(),
                measurement: from.enclaves.measurement.clone(),
                trust: self.trust.as_bytes().to_vec(),
            };
            let writer = self.catalog.home.secret();
            let sealed = address.computation.seal(writer, &entry.encode_to_vec());
            let line = LedgerLine { object: address.object(self.own), bytes: sealed.len() as u64 };
            let fits = line.bytes <= self.limit.min(MAX_BYTES);
            // The ledger comes first, so that a crash leaves no object that it does not count.
            fits.then(|| self.ledger.add(&line)).transpose()?;
            self.ledger.evict(self.catalog, &self.ledger.surplus(self.limit)).await?;
            if fits {
                self.catalog.store.put(&line.object, sealed).await?;
            } else {
                tracing::info!(bytes = line.bytes, "a result is too large to keep");
            }
            Ok(())
        };
        if self.or_warn("a result could not be kept", write.await).is_none() {
            self.ledger.forget(&address.object(self.own));
        }
    }

    async fn read(
        &self,
        object: &ObjectName,
        address: &Address,
        writer: OwnerId,
        schema: &SchemaRef,
    ) -> Option<(Found, LedgerLine)> {
        let sealed = match self.catalog.store.read(object, 0..MAX_BYTES).await {
            Err(StoreError::Missing(_)) if !self.ledger.forget(object) => return None,
            sealed => self.or_warn(AGAIN, sealed.map_err(Into::into))?,
        };
        let open = || {
            let entry = address.computation.open(writer, &sealed)?;
            let entry = Entry::decode(&entry[..]).or(Err(Violation::Forged("kept result")))?;
            Ok((decode(&entry.rows, schema)?, entry))
        };
        let line = LedgerLine { object: object.clone(), bytes: sealed.len() as u64 };
        let Some((rows, Entry { platform, measurement, trust, .. })) = self.or_warn(AGAIN, open())
        else {
            if self.ledger.forget(object)
                && self.catalog.store.remove(&[line.object]).await.is_err()
            {
                tracing::warn!(%object, "a damaged entry could not be removed");
            }
            return None;
        };
        if !self.believes(writer, &trust) {
            tracing::info!(%object, "an entry is not used, since it was kept under other policies");
            return None;
        }
        Some((Found { rows, enclaves: Enclaves { platform, measurement } }, line))
    }

    /// Returns whether to accept an entry that was written under the policies `trust`. Those may
    /// have admitted enclaves or writers that this home's policies do not. Only a writer named in
    /// the reuse policy is accepted regardless.
    fn believes(&self, writer: OwnerId, trust: &[u8]) -> bool {
        match writer == self.own {
            true => self.trust == *trust,
            false => {
                self.policy.writers.contains(&writer)
                    || [self.trust, self.least_trust].iter().any(|own| *own == *trust)
            }
        }
    }

    /// Returns the writers whose entries are looked for: this home, those that its policy names,
    /// and the tables' owner, who could change the tables anyway.
    fn writers(&self, address: &Address) -> Vec<OwnerId> {
        let mut writers = vec![self.own];
        for writer in [address.folder.owner].iter().chain(&self.policy.writers) {
            if !writers.contains(writer) {
                writers.push(*writer);
            }
        }
        writers
    }

    fn computation(
        &self,
        kind: EntryKind,
        plan: &Fingerprint,
        inputs: &[Files],
    ) -> Option<Computation> {
        Computation::on_files(&hash((self.context, kind, plan.work)), inputs)
    }

    fn or_warn<T>(&self, effect: &str, outcome: Result<T>) -> Option<T> {
        outcome.inspect_err(|cause| self.catalog.warn(effect, cause)).ok()
    }
}

impl EntryKind {
    fn word(self) -> &'static str {
        match self {
            Self::Query => "query",
            Self::Part => "part",
            Self::Values => "values",
        }
    }
}

impl Address {
    fn object(&self, writer: OwnerId) -> ObjectName {
        let Self { kind, folder: EntryFolder { path, marks, .. }, computation, serial } = self;
        let serial = serial.map(|serial| serial.to_string()).unwrap_or_default();
        let marks: String = marks.iter().map(|mark| format!("{mark:0MARK_DIGITS$x}")).collect();
        let name = format!("{path}/{}.{}{serial}.{marks}", kind.word(), computation.tag(writer));
        name.parse().expect("with so few marks it is short enough")
    }
}

/// Returns a table's mark: the start of its id. If two tables share a mark, clearing the entries of
/// one also clears the other's, and nothing worse.
pub fn mark(table: Id) -> u32 {
    u32::from_be_bytes([0, table.0[0], table.0[1], table.0[2]])
}

/// Returns an entry's kind and marks, or `None` if the object is not an entry.
pub fn describe(object: &ObjectName) -> Option<(&'static str, Vec<u32>)> {
    let (_, name) = object.as_str().rsplit_once('/')?;
    let [word, tag, marks] = name.split('.').collect::<Vec<_>>()[..] else { return None };
    let words = [EntryKind::Query, EntryKind::Part, EntryKind::Values].map(EntryKind::word);
    tag.get(..32)?.parse::<Id>().ok()?;
    let mark = |digits| u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    let marks = marks.as_bytes().chunks(MARK_DIGITS).map(mark).collect::<Option<_>>()?;
    Some((words.into_iter().find(|known| *known == word)?, marks))
}

pub fn hash(facts: impl std::fmt::Debug) -> Digest {
    blake3::hash(format!("{facts:?}").as_bytes())
}

fn inputs(plan: &Fingerprint) -> Result<Vec<Files>, Unrepeatable> {
    let files = |table: &Arc<Table>| {
        table.manifest.files.iter().try_fold(Files::default(), |files, file| files.and(file))
    };
    let inputs = plan.tables.iter().map(files).collect::<Result<_, _>>();
    inputs.or(Err(Unrepeatable("the entry of one of its files is malformed")))
}

fn encode(rows: &[RecordBatch]) -> Result<Vec<u8>> {
    let Some(first) = rows.first() else { return Ok(Vec::new()) };
    let mut writer = StreamWriter::try_new(Vec::new(), first.schema_ref())?;
    rows.iter().try_for_each(|batch| writer.write(batch))?;
    Ok(writer.into_inner()?)
}

fn decode(encoded: &[u8], schema: &SchemaRef) -> Result<Vec<RecordBatch>, Error> {
    if encoded.is_empty() {
        return Ok(Vec::new());
    }
    let batches = StreamReader::try_new(encoded, None)?.collect::<Result<Vec<_>, _>>()?;
    // A column of NULLs takes no bytes however long it is, so the rows need a limit of their own.
    let count = batches.iter().map(RecordBatch::num_rows).fold(0, usize::saturating_add);
    if count as u64 > MAX_BYTES {
        return Err(Violation::Forged("kept result").into());
    }
    rows::shaped(&batches, schema)
}
