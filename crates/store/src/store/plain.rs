//! Lists and reads a user's plain files on S3 or HDFS, whose names are the user's own.

use std::ops::Range;

use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStoreExt};

use super::{Result, Store, StoreError};

/// A file or a folder.
#[derive(Debug, Clone)]
pub struct PlainEntry(Entry);

#[derive(Debug, Clone)]
enum Entry {
    File(ObjectMeta),
    Folder(Path),
}

impl PlainEntry {
    pub fn name(&self) -> &str {
        let (Entry::File(ObjectMeta { location, .. }) | Entry::Folder(location)) = &self.0;
        location.filename().unwrap_or_default()
    }

    /// Returns the size of a file, or `None` for a folder.
    pub fn size(&self) -> Option<u64> {
        if let Entry::File(file) = &self.0 { Some(file.size) } else { None }
    }
}

impl Store {
    /// Returns what is at `path`, which starts at the root of the bucket or the file system.
    pub async fn find_plain(&self, path: &str) -> Result<Option<PlainEntry>> {
        let path = Path::parse(path).map_err(|error| self.failed(&error))?;
        let folder = PlainEntry(Entry::Folder(path.clone()));
        if path.is_root() {
            return Ok(Some(folder));
        }
        match self.objects.head(&path).await {
            Ok(file) => Ok(Some(PlainEntry(Entry::File(file)))),
            Err(object_store::Error::NotFound { .. }) => {
                Ok((!self.list_plain(&folder).await?.is_empty()).then_some(folder))
            }
            Err(error) => Err(self.failed(&error)),
        }
    }

    /// Lists what is directly in a folder.
    pub async fn list_plain(&self, folder: &PlainEntry) -> Result<Vec<PlainEntry>> {
        let Entry::Folder(path) = &folder.0 else { return Ok(Vec::new()) };
        let listed = self.objects.list_with_delimiter(Some(path)).await;
        let listed = listed.map_err(|error| self.failed(&error))?;
        // Some programs mark a folder on S3 with an empty object of its name.
        let files = listed.objects.into_iter().filter(|file| file.location != *path);
        let folders = listed.common_prefixes.into_iter().map(Entry::Folder);
        Ok(files.map(Entry::File).chain(folders).map(PlainEntry).collect())
    }

    /// Reads a range of a file. Fails if the file is not the one that was listed.
    pub async fn read_plain(&self, file: &PlainEntry, range: Range<u64>) -> Result<bytes::Bytes> {
        let Entry::File(listed) = &file.0 else { return Ok(Default::default()) };
        let options = GetOptions::new().with_range(Some(range.clone()));
        let got = self.objects.get_opts(&listed.location, options).await;
        let got = got.map_err(|error| self.failed(&error))?;
        let is_same_tag = got
            .meta
            .e_tag
            .as_ref()
            .zip(listed.e_tag.as_ref())
            .map_or(got.meta.last_modified == listed.last_modified, |(a, b)| {
                a.trim_matches('"') == b.trim_matches('"')
            });
        if !is_same_tag || got.meta.size != listed.size || got.range != range {
            return Err(StoreError::Failed("it changed while it was read".to_owned()));
        }
        got.bytes().await.map_err(|error| self.failed(&error))
    }
}
