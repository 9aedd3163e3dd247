//! A folder, an S3 prefix or an HDFS folder, behind one interface.

use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use bytes::Bytes;
use davy_wire::ObjectName;
use davy_wire::order::printable;
use futures::{FutureExt, StreamExt, TryStreamExt};
use hdfs_native_object_store::HdfsObjectStore;
use object_store::aws::AmazonS3Builder;
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{GetOptions, ObjectStore, ObjectStoreExt, RetryConfig};
use url::Url;

use crate::folder;

/// A store cannot make a listing fill memory.
const MAX_LISTED: usize = 1 << 22;

#[derive(Clone)]
pub struct Store {
    location: String,
    objects: Arc<dyn ObjectStore>,
    prefix: Path,
    kind: Kind,
}

#[derive(Clone)]
enum Kind {
    /// `scratch` is the same folder without `fsync`: a job does not outlive a crash anyway, and a
    /// kept result that is torn is computed again.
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
    /// Opens a path (making the folder if need be), `s3://bucket/prefix` or `hdfs://host:port/path`.
    pub fn open(location: &str) -> Result<Self> {
        let opened = match location.contains("://").then(|| Url::parse(location)) {
            None => Self::folder(location.into()),
            Some(url) => url.map_err(Into::into).and_then(|url| Self::at(&url)),
        };
        opened.map_err(|cause| {
            StoreError::Failed(format!("cannot open the store {location}: {cause}"))
        })
    }

    /// The folder that [`open`](Self::open) would use, if `location` names one on this machine.
    pub fn folder_at(location: &str) -> Option<PathBuf> {
        if !location.contains("://") {
            return Some(location.into());
        }
        Url::parse(location).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
    }

    /// An absolute path or URL, by which another process can open this store.
    pub fn location(&self) -> &str {
        &self.location
    }

    /// Whether reading takes no time worth overlapping, and no async runtime.
    pub fn is_folder(&self) -> bool {
        matches!(self.kind, Kind::Folder { .. })
    }

    /// Reads what the object has of `range`, and never more.
    pub async fn read(&self, object: &ObjectName, range: Range<u64>) -> Result<Bytes> {
        if let Kind::Folder { root, .. } = &self.kind {
            return self.found(object, folder::read(&root.join(object.as_str()), range));
        }
        let path = self.path(object);
        let read = async {
            let got = self
                .objects
                .get_opts(&path, GetOptions::new().with_range(Some(range.clone())))
                .await?;
            let (mut parts, mut data) = (got.into_stream(), Vec::new());
            let len = (range.end - range.start) as usize;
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
            // Stores call a range that starts past the end an error; here it is a short object.
            Err(_) if self.size(object).await.is_ok_and(|size| size <= range.start) => {
                Ok(Bytes::new())
            }
            Err(error) => Err(self.error(object, &error)),
        }
    }

    /// In a folder, what [`read`](Self::read) would read, as an open file.
    pub fn file(
        &self,
        object: &ObjectName,
        range: Range<u64>,
    ) -> Option<Result<io::Take<fs::File>>> {
        let Kind::Folder { root, .. } = &self.kind else { return None };
        Some(self.found(object, folder::part(&root.join(object.as_str()), range)))
    }

    pub async fn size(&self, object: &ObjectName) -> Result<u64> {
        if let Kind::Folder { root, .. } = &self.kind {
            return self.found(object, folder::size(&root.join(object.as_str())));
        }
        let head = self.objects.head(&self.path(object)).await;
        head.map(|head| head.size).map_err(|error| self.error(object, &error))
    }

    pub async fn put(&self, object: &ObjectName, data: Vec<u8>) -> Result<()> {
        let put = self.writer(object).put(&self.path(object), data.into()).await;
        put.map(drop).map_err(|error| self.failed(&error))
    }

    /// The objects directly in `folder`.
    pub async fn list(&self, folder: &ObjectName) -> Result<Vec<ObjectName>> {
        let mut objects = match &self.kind {
            Kind::Folder { root, .. } => {
                let names = folder::list(&root.join(folder.as_str()), MAX_LISTED);
                let names = names.map_err(|error| self.failed(&error))?;
                names.iter().filter_map(|name| format!("{folder}/{name}").parse().ok()).collect()
            }
            _ => self.list_deep(folder).await?,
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

    /// Removes a folder, with whatever writers that died have left in it.
    pub async fn remove_folder(&self, folder: &ObjectName) -> Result<()> {
        match &self.kind {
            Kind::Folder { root, .. } => match fs::remove_dir_all(root.join(folder.as_str())) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => Err(self.failed(&error)),
                _ => Ok(()),
            },
            Kind::S3 => self.remove(&self.list_deep(folder).await?).await,
            Kind::Hdfs(client) => {
                let removed = client.delete(&format!("/{}", self.path(folder)), true).await;
                removed.map(drop).map_err(|error| self.failed(&error))
            }
        }
    }

    pub(crate) fn upload(&self, object: &ObjectName) -> BufWriter {
        // S3 takes no part under 5 MB.
        let part_len = if self.is_folder() { 1 << 20 } else { 8 << 20 };
        BufWriter::with_capacity(self.writer(object).clone(), self.path(object), part_len)
            .with_max_concurrency(2)
    }

    fn folder(root: PathBuf) -> std::result::Result<Self, Box<dyn std::error::Error>> {
        fs::create_dir_all(&root)?;
        let root = root.canonicalize()?;
        let objects = || LocalFileSystem::new_with_prefix(&root);
        Ok(Self {
            location: root.to_str().ok_or("its path is not UTF-8")?.to_owned(),
            objects: Arc::new(objects()?.with_fsync(true)),
            prefix: Path::default(),
            kind: Kind::Folder { scratch: Arc::new(objects()?), root },
        })
    }

    fn at(url: &Url) -> std::result::Result<Self, Box<dyn std::error::Error>> {
        let (objects, kind): (Arc<dyn ObjectStore>, _) = match url.scheme() {
            "file" => {
                return Self::folder(url.to_file_path().map_err(|()| "it names no local folder")?);
            }
            "s3" | "s3a" => {
                crate::web::choose_tls();
                let retry = RetryConfig {
                    max_retries: 6,
                    retry_timeout: Duration::from_secs(60),
                    ..RetryConfig::default()
                };
                (
                    Arc::new(
                        AmazonS3Builder::from_env()
                            .with_url(url.as_str())
                            .with_retry(retry)
                            .build()?,
                    ),
                    Kind::S3,
                )
            }
            "hdfs" => {
                let client = hdfs_native::ClientBuilder::new()
                    .with_url(&url[..url::Position::BeforePath])
                    .build()?;
                (Arc::new(HdfsObjectStore::new(client.clone())), Kind::Hdfs(client))
            }
            other => {
                return Err(
                    format!("{other}:// is not supported; use a path, s3:// or hdfs://").into()
                );
            }
        };
        Ok(Self {
            location: url.to_string(),
            objects,
            prefix: Path::from_url_path(url.path())?,
            kind,
        })
    }

    async fn list_deep(&self, folder: &ObjectName) -> Result<Vec<ObjectName>> {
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
        match &self.kind {
            Kind::Folder { scratch, .. } if object.is_scratch() || object.is_kept() => scratch,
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
            "the store {} failed: {}",
            self.location,
            printable(&root_cause.to_string())
        ))
    }
}

impl From<StoreError> for davy_error::Error {
    /// Callers that expect an object to be absent match on it first, so here it has been lost.
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Missing(object) => {
                Self::integrity(format_args!("the store has no object {object}"))
            }
            StoreError::Failed(cause) => Self::environment(cause),
        }
    }
}
