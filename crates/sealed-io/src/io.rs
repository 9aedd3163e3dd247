//! Reads and writes objects in the store, and records the first fault of the store.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use bytes::Bytes;
use davy_error::{Error, Result};
use davy_sealed::Violation;
use davy_wire::ObjectName;
use davy_wire::frame::MAX_DATA;
use futures::{StreamExt, TryStreamExt, stream};

const READS_AT_ONCE: usize = 32;

/// Writes are buffered until they reach this many bytes.
const WRITE_LEN: usize = 256 << 10;

/// An untrusted store: a host for the enclave, the store itself for the client.
#[async_trait]
pub trait Storage: Send + Sync {
    /// Reads at most [`MAX_DATA`] bytes.
    async fn read(&self, object: &ObjectName, range: Range<u64>) -> Result<Bytes, Fault>;

    /// Adds at most [`MAX_DATA`] bytes to an object, which exists only after the `last` call.
    async fn append(&self, object: &ObjectName, data: Bytes, last: bool) -> Result<(), Fault>;
}

/// A failure of the store or the host, as opposed to a failure of the query.
#[derive(Debug, Clone)]
pub enum Fault {
    Integrity(Violation),
    Store(String),
}

/// A [`Storage`] for one task or call, which remembers its first fault.
///
/// DataFusion wraps errors, flattens them to text and sometimes carries on without them. So the
/// caller must check [`fault`](Self::fault) before it trusts any other outcome of the work.
#[derive(Clone)]
pub struct Io {
    storage: Arc<dyn Storage>,
    fault: Arc<OnceLock<Fault>>,
}

/// Writes one object from front to back.
pub struct ObjectWriter {
    io: Io,
    object: ObjectName,
    waiting: Vec<u8>,
    len: u64,
}

impl Io {
    pub fn new(storage: Arc<dyn Storage>) -> Self {
        Self { storage, fault: Arc::default() }
    }

    pub fn fault(&self) -> Option<&Fault> {
        self.fault.get()
    }

    pub fn violation(&self, violation: impl Into<Violation>) -> Error {
        self.latch(Fault::Integrity(violation.into()))
    }

    /// Reads exactly `range`. Its length may be another writer's claim, so it stops where the object does.
    pub async fn read(&self, object: &ObjectName, range: Range<u64>) -> Result<Bytes> {
        let starts = range.clone().step_by(MAX_DATA);
        let part = |start: u64| {
            self.read_part(object, start..range.end.min(start.saturating_add(MAX_DATA as u64)))
        };
        let mut parts: Vec<_> =
            stream::iter(starts).map(part).buffered(READS_AT_ONCE).try_collect().await?;
        Ok(if parts.len() == 1 { parts.remove(0) } else { parts.concat().into() })
    }

    pub fn create(&self, object: ObjectName) -> ObjectWriter {
        ObjectWriter { io: self.clone(), object, waiting: Vec::new(), len: 0 }
    }

    pub async fn put(&self, object: ObjectName, data: Vec<u8>) -> Result<()> {
        self.append(&object, data.into(), true).await
    }

    async fn read_part(&self, object: &ObjectName, range: Range<u64>) -> Result<Bytes> {
        let len = range.end - range.start;
        let data = self.storage.read(object, range).await.map_err(|fault| self.latch(fault))?;
        if data.len() as u64 != len {
            return Err(self.violation(Violation::Short(object.clone())));
        }
        Ok(data)
    }

    pub async fn append(&self, object: &ObjectName, mut data: Bytes, last: bool) -> Result<()> {
        loop {
            let part = data.split_to(data.len().min(MAX_DATA));
            let appended = self.storage.append(object, part, last && data.is_empty()).await;
            appended.map_err(|fault| self.latch(fault))?;
            if data.is_empty() {
                return Ok(());
            }
        }
    }

    fn latch(&self, fault: Fault) -> Error {
        self.fault.get_or_init(|| fault).clone().into()
    }
}

impl ObjectWriter {
    /// Appends `data`, and returns its range in the object.
    pub async fn write(&mut self, data: Vec<u8>) -> Result<Range<u64>> {
        let start = self.len;
        self.len += data.len() as u64;
        if self.waiting.is_empty() {
            self.waiting = data;
        } else {
            self.waiting.extend_from_slice(&data);
        }
        if self.waiting.len() >= WRITE_LEN {
            self.io.append(&self.object, std::mem::take(&mut self.waiting).into(), false).await?;
        }
        Ok(start..self.len)
    }

    pub async fn finish(self) -> Result<()> {
        self.io.put(self.object, self.waiting).await
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integrity(violation) => violation.fmt(f),
            Self::Store(cause) => f.write_str(cause),
        }
    }
}

impl fmt::Debug for Io {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Io")
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Integrity(violation) => violation.into(),
            Fault::Store(cause) => Self::environment(cause),
        }
    }
}
