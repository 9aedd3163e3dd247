//! Writes objects in parts.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use davy_wire::ObjectName;
use object_store::buffered::BufWriter;
use tokio::io::AsyncWriteExt;

use crate::store::{Result, Store};

/// The objects that are being written. An object is invisible until its last part has come.
pub struct Uploads {
    store: Store,
    open: Mutex<HashMap<ObjectName, BufWriter>>,
}

impl Uploads {
    pub fn new(store: &Store) -> Self {
        Self { store: store.clone(), open: Mutex::default() }
    }

    /// Appends to an object. The parts of one object must not be appended concurrently.
    pub async fn append(&self, object: &ObjectName, data: Bytes, last: bool) -> Result<()> {
        let store = &self.store;
        let mut writer = self.open().remove(object).unwrap_or_else(|| store.upload(object));
        let written = writer.put(data).await.map_err(|error| store.failed(&error));
        if last && written.is_ok() {
            return writer.shutdown().await.map_err(|error| store.failed(&error));
        }
        self.open().insert(object.clone(), writer);
        written
    }

    /// Discards the objects whose last part never came.
    pub async fn abandon(&self) {
        let open = std::mem::take(&mut *self.open());
        for (object, mut writer) in open {
            // Leftover parts are invisible, and go with their folder or by the bucket's clean-up.
            if let Err(error) = writer.abort().await {
                tracing::debug!(%object, error = %self.store.failed(&error), "cannot abort an upload");
            }
        }
    }

    fn open(&self) -> MutexGuard<'_, HashMap<ObjectName, BufWriter>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
