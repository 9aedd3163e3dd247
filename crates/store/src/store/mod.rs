//! A folder, an S3 prefix or an HDFS folder, behind one interface.

mod create;
mod open;
mod plain;

use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::{fmt, fs, io};

use bytes::Bytes;
use davy_wire::ObjectName;
use davy_wire::order::printable;
use futures::{FutureExt, StreamExt, TryStreamExt};
use object_store::buffered::BufWriter;
use object_store::path::Path;
use object_store::{GetOptions, ObjectStore, ObjectStoreExt};

pub use self::plain::PlainEntry;
use crate::folder;
use crate::location::redacted;

/// The most objects in one listing, so that a hostile store cannot exhaust memory.
const MAX_LISTED: usize = 1 << 22;

/// An untrusted object store. Whatever is read from it must be authenticated by the caller.
#[derive(Clone)]
pub struct Store {
    location: String,
    address: String,
    objects: Arc<dyn ObjectStore>,
    prefix: Path,
    backend: Backend,
}

#[derive(Clone)]
enum Backend {
    /// `scratch` writes to the same folder without `fsync`. It is for job files, which do not
    /// outlive a crash anyway, and for reuse entries, which are computed again if they are torn.
    Folder {
        root: PathBuf,
        scratch: Arc<dyn ObjectStore>,
    },
    S3,
    Hdfs(hdfs_native::Client),
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum StoreError {
    #[error("the store has no object {0}")]
    Missing(ObjectName),
    #[error("{0}")]
    Failed(String),
}

pub(crate) type Result<T> = std::result::Result<T, StoreError>;

impl Store {
    /// Returns an absolute path or URL by which another process can open this store. A URL may hold
    /// credentials, so messages and logs print the store itself instead.
    pub fn location(&self) -> &str {
        &self.location
    }

    /// Returns where the store is, in one spelling and without credentials.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// Returns whether this is a local folder, whose reads are quick and need no async runtime.
    pub fn is_folder(&self) -> bool {
        matches!(self.backend, Backend::Folder { .. })
    }

    /// Reads the bytes that the object has in `range`, and never more.
    pub async fn read(&self, object: &ObjectName, range: Range<u64>) -> Result<Bytes> {
        if let Backend::Folder { root, .. } = &self.backend {
            return self.found(object, folder::read(&root.join(object.as_str()), range));
        }
        let path = self.path(object);
        let read = async {
            let got = self
                .objects
                .get_opts(&path, GetOptions::new().with_range(Some(range.clone())))
                .await?;
            let (mut parts, mut data) = (got.into_stream(), Vec::new());
            let len = range.end.saturating_sub(range.start) as usize;
            while data.len() < len
                && let Some(part) = parts.try_next().await?
            {
                data.extend_from_slice(&part[..part.len().min(len - data.len())]);
            }
            Ok(data.into())
        };
        // The HDFS client panics on some replies, such as a file that shrinks while it is opened.
        let Ok(read) = AssertUnwindSafe(read).catch_unwind().await else {
            return Err(self.failed(&io::Error::other("its reply made no sense")));
        };
        match read {
            Ok(data) => Ok(data),
            Err(error @ object_store::Error::NotFound { .. }) => Err(self.error(object, &error)),
            // Stores fail on a range that starts past the end. Callers expect a short read.
            Err(_) if self.size(object).await.is_ok_and(|size| size <= range.start) => {
                Ok(Bytes::new())
            }
            Err(error) => Err(self.error(object, &error)),
        }
    }

    /// Opens the bytes that [`read`](Self::read) would return. `None` unless the store is a folder.
    pub fn file(
        &self,
        object: &ObjectName,
        range: Range<u64>,
    ) -> Option<Result<io::Take<fs::File>>> {
        let Backend::Folder { root, .. } = &self.backend else { return None };
        Some(self.found(object, folder::part(&root.join(object.as_str()), range)))
    }

    pub async fn size(&self, object: &ObjectName) -> Result<u64> {
        if let Backend::Folder { root, .. } = &self.backend {
            return self.found(object, folder::size(&root.join(object.as_str())));
        }
        let head = self.objects.head(&self.path(object)).await;
        head.map(|head| head.size).map_err(|error| self.error(object, &error))
    }

    pub async fn put(&self, object: &ObjectName, data: Vec<u8>) -> Result<()> {
        let put = self.writer(object).put(&self.path(object), data.into()).await;
        put.map(drop).map_err(|error| self.failed(&error))
    }

    /// Lists the objects directly in `folder`.
    pub async fn list(&self, folder: &ObjectName) -> Result<Vec<ObjectName>> {
        let mut objects = match &self.backend {
            Backend::Folder { root, .. } => {
                let names = folder::list(&root.join(folder.as_str()), MAX_LISTED);
                let names = names.map_err(|error| self.failed(&error))?;
                names.iter().filter_map(|name| format!("{folder}/{name}").parse().ok()).collect()
            }
            _ => self.list_recursively(folder).await?,
        };
        objects.retain(|object| object.is_child_of(folder));
        Ok(objects)
    }

    pub async fn remove(&self, objects: &[ObjectName]) -> Result<()> {
        let paths: Vec<_> = objects.iter().map(|object| Ok(self.path(object))).collect();
        let mut removals = self.objects.delete_stream(futures::stream::iter(paths).boxed());
        while let Some(removal) = removals.next().await {
            match removal {
                Ok(_) | Err(object_store::Error::NotFound { .. }) => {}
                Err(error) => return Err(self.failed(&error)),
            }
        }
        Ok(())
    }

    /// Removes a folder, with any partial files that dead writers have left in it.
    pub async fn remove_folder(&self, folder: &ObjectName) -> Result<()> {
        match &self.backend {
            Backend::Folder { root, .. } => match fs::remove_dir_all(root.join(folder.as_str())) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => Err(self.failed(&error)),
                _ => Ok(()),
            },
            Backend::S3 => self.remove(&self.list_recursively(folder).await?).await,
            Backend::Hdfs(client) => {
                let removed = client.delete(&format!("/{}", self.path(folder)), true).await;
                removed.map(drop).map_err(|error| self.failed(&error))
            }
        }
    }

    pub(crate) fn upload(&self, object: &ObjectName) -> BufWriter {
        // S3 refuses a part under 5 MB.
        let part_len = if self.is_folder() { 1 << 20 } else { 8 << 20 };
        BufWriter::with_capacity(self.writer(object).clone(), self.path(object), part_len)
            .with_max_concurrency(2)
    }

    async fn list_recursively(&self, folder: &ObjectName) -> Result<Vec<ObjectName>> {
        let listed = self.objects.list(Some(&self.path(folder))).take(MAX_LISTED);
        let name =
            |path: Path| Path::from_iter(path.prefix_match(&self.prefix)?).as_ref().parse().ok();
        let names = listed.try_filter_map(|object| std::future::ready(Ok(name(object.location))));
        names.try_collect().await.map_err(|error| self.failed(&error))
    }

    fn path(&self, object: &ObjectName) -> Path {
        self.prefix.parts().chain(object.as_str().split('/').map(Into::into)).collect()
    }

    fn writer(&self, object: &ObjectName) -> &Arc<dyn ObjectStore> {
        match &self.backend {
            Backend::Folder { scratch, .. } if object.is_scratch() || object.is_reuse_entry() => {
                scratch
            }
            _ => &self.objects,
        }
    }

    fn found<T>(&self, object: &ObjectName, outcome: io::Result<Option<T>>) -> Result<T> {
        let found = outcome.map_err(|error| self.failed(&error))?;
        found.ok_or_else(|| StoreError::Missing(object.clone()))
    }

    fn error(&self, object: &ObjectName, error: &object_store::Error) -> StoreError {
        match error {
            object_store::Error::NotFound { .. } => StoreError::Missing(object.clone()),
            other => self.failed(other),
        }
    }

    pub(crate) fn failed(&self, error: &(dyn std::error::Error + 'static)) -> StoreError {
        let root_cause =
            std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        StoreError::Failed(format!(
            "the store {self} failed: {}",
            printable(&root_cause.to_string())
        ))
    }
}

/// Prints the location, without credentials.
impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&redacted(&self.location))
    }
}

impl From<StoreError> for davy_error::Error {
    /// Treats a missing object as lost. Callers for whom it may be absent match on that first.
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Missing(object) => {
                Self::integrity(format_args!("the store has no object {object}"))
            }
            StoreError::Failed(cause) => Self::environment(cause),
        }
    }
}
