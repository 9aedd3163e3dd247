//! Compare and swap, in the one form that every store has: making an object only if it is absent.
//!
//! That is a hard link in a folder, a conditional put on S3, and a rename on HDFS.

use std::io::ErrorKind;

use bytes::Bytes;
use davy_wire::ObjectName;
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt};
use object_store::{Error, PutMode};

use super::{Backend, MAX_LISTED, Result, Store, StoreError};

const RIVALS: u8 = 4;

impl Store {
    /// Makes `object` unless it exists, and returns whether the store says that this call made it.
    ///
    /// A request that was sent twice can report its own success as `false`, and one that failed may
    /// take effect later. So only reading the object back tells what it holds.
    pub async fn create(&self, object: &ObjectName, data: Bytes) -> Result<bool> {
        let path = self.path(object);
        match self.writer(object).put_opts(&path, data.into(), PutMode::Create.into()).await {
            Ok(_) => Ok(true),
            Err(Error::AlreadyExists { .. }) => Ok(false),
            Err(Error::NotImplemented { .. } | Error::NotSupported { .. }) => Err(self.unfit()),
            Err(error) => Err(self.failed(&error)),
        }
    }

    /// Fails unless [`create`](Self::create) has one winner, both in a race and afterwards. Some S3
    /// servers ignore the condition, and some check it without a lock. `object` must be new, and is
    /// left for the caller to remove.
    pub async fn probe(&self, object: &ObjectName) -> Result<()> {
        let attempt = |rival: u8| self.create(object, vec![rival].into());
        let mut claims = try_join_all((0..RIVALS).map(attempt)).await?;
        claims.push(attempt(RIVALS).await?);
        let kept = self.read(object, 0..2).await?;
        let is_false = |(rival, has_won): (u8, bool)| has_won && kept[..] != [rival];
        if (0..).zip(claims).any(is_false) || kept[..] == [RIVALS] {
            return Err(self.unfit());
        }
        Ok(())
    }

    /// Removes the temporary files that killed or beaten [`create`](Self::create)s have left in `folder`,
    /// for the objects of which `is_taken` says that no create can succeed any more.
    pub async fn remove_staged(
        &self,
        folder: &ObjectName,
        is_taken: impl Fn(&ObjectName) -> bool,
    ) -> Result<()> {
        let is_dead = |target: &str| {
            format!("{folder}/{target}").parse().is_ok_and(|object| is_taken(&object))
        };
        match &self.backend {
            Backend::S3 => {}
            Backend::Folder { root, .. } => {
                let path = root.join(folder.as_str());
                for name in
                    crate::folder::list(&path, MAX_LISTED).map_err(|error| self.failed(&error))?
                {
                    if name.split_once('#').is_some_and(|(target, _)| is_dead(target)) {
                        match std::fs::remove_file(path.join(name)) {
                            Err(error) if error.kind() != ErrorKind::NotFound => {
                                return Err(self.failed(&error));
                            }
                            _ => {}
                        }
                    }
                }
            }
            Backend::Hdfs(client) => {
                let path = format!("/{}", self.path(folder));
                let mut listed =
                    client.list_status_iter(&path, false).into_stream().take(MAX_LISTED);
                while let Some(file) =
                    listed.try_next().await.map_err(|error| self.failed(&error))?
                {
                    let name = file.path.rsplit('/').next().unwrap_or_default();
                    let staged = name.strip_prefix('.').and_then(|name| name.split_once(".tmp"));
                    if staged.is_some_and(|(target, _)| is_dead(target)) {
                        client
                            .delete(&format!("{path}/{name}"), false)
                            .await
                            .map_err(|error| self.failed(&error))?;
                    }
                }
            }
        }
        Ok(())
    }

    fn unfit(&self) -> StoreError {
        StoreError::Failed(format!(
            "the store {self} cannot compare and swap, so two writers could lose each other's rows; \
             it can be read, but write to one that has conditional puts"
        ))
    }
}
