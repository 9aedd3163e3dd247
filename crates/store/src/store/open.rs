//! Opens a store from a path or a URL. Each supported scheme is one arm of `from_url`.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hdfs_native_object_store::HdfsObjectStore;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectStore, RetryConfig};
use url::Url;

use super::{Backend, Result, Store, StoreError};
use crate::location::redacted;

impl Store {
    /// Opens a path (making the folder if need be), `s3://bucket/prefix` or `hdfs://host:port/path`.
    pub fn open(location: &str) -> Result<Self> {
        let opened = match location.contains("://").then(|| Url::parse(location)) {
            None => Self::from_folder(location.into()),
            Some(url) => url.map_err(Into::into).and_then(|url| Self::from_url(&url)),
        };
        opened.map_err(|cause| {
            // The libraries' errors quote the URL.
            let shown = redacted(location);
            let cause = cause.to_string().replace(location, &shown);
            StoreError::Failed(format!("cannot open the store {shown}: {cause}"))
        })
    }

    /// Returns the folder that [`open`](Self::open) would use, if `location` names a local one.
    pub fn folder_at(location: &str) -> Option<PathBuf> {
        if !location.contains("://") {
            return Some(location.into());
        }
        Url::parse(location).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
    }

    fn from_folder(root: PathBuf) -> std::result::Result<Self, Box<dyn std::error::Error>> {
        fs::create_dir_all(&root)?;
        let root = root.canonicalize()?;
        let objects = || LocalFileSystem::new_with_prefix(&root);
        let location = root.to_str().ok_or("its path is not UTF-8")?.to_owned();
        Ok(Self {
            address: location.clone(),
            location,
            objects: Arc::new(objects()?.with_fsync(true)),
            prefix: Path::default(),
            backend: Backend::Folder { scratch: Arc::new(objects()?), root },
        })
    }

    fn from_url(url: &Url) -> std::result::Result<Self, Box<dyn std::error::Error>> {
        let mut address = redacted(url.as_str()).trim_end_matches('/').replacen("s3a:", "s3:", 1);
        let (objects, backend): (Arc<dyn ObjectStore>, _) = match url.scheme() {
            "file" => {
                return Self::from_folder(
                    url.to_file_path().map_err(|()| "it names no local folder")?,
                );
            }
            "s3" | "s3a" => {
                crate::web::install_tls_provider();
                let retry = RetryConfig {
                    max_retries: 6,
                    retry_timeout: Duration::from_secs(60),
                    ..RetryConfig::default()
                };
                let builder = AmazonS3Builder::from_env().with_url(url.as_str()).with_retry(retry);
                // Two servers may each have a bucket of this name.
                if let Some(server) = builder.get_config_value(&AmazonS3ConfigKey::Endpoint) {
                    address = format!("{address} at {}", redacted(&server));
                }
                (Arc::new(builder.build()?), Backend::S3)
            }
            "hdfs" => {
                let client = hdfs_native::ClientBuilder::new()
                    .with_url(&url[..url::Position::BeforePath])
                    .build()?;
                (Arc::new(HdfsObjectStore::new(client.clone())), Backend::Hdfs(client))
            }
            other => {
                return Err(
                    format!("{other}:// is not supported; use a path, s3:// or hdfs://").into()
                );
            }
        };
        Ok(Self {
            location: url.to_string(),
            address,
            objects,
            prefix: Path::from_url_path(url.path())?,
            backend,
        })
    }
}
