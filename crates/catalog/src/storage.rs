//! Lets the client read and write sealed files, with the checks that an enclave applies to its
//! host.

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use davy_error::Result;
use davy_sealed::Violation;
use davy_sealed_io::io::{Fault, Io, Storage};
use davy_store::{Store, StoreError, Uploads};
use davy_wire::ObjectName;

/// Serves an [`Io`] straight from the store, with no host in between.
pub struct ClientStorage {
    store: Store,
    /// The objects that are partly written. Whoever writes must abandon them after a failure.
    pub uploads: Uploads,
}

impl ClientStorage {
    pub fn new(store: &Store) -> (Arc<Self>, Io) {
        let storage = Arc::new(Self { store: store.clone(), uploads: Uploads::new(store) });
        (storage.clone(), Io::new(storage))
    }
}

#[async_trait]
impl Storage for ClientStorage {
    async fn read(&self, object: &ObjectName, range: Range<u64>) -> Result<Bytes, Fault> {
        self.store.read(object, range).await.map_err(fault)
    }

    async fn append(&self, object: &ObjectName, data: Bytes, last: bool) -> Result<(), Fault> {
        self.uploads.append(object, data, last).await.map_err(fault)
    }
}

/// Returns the first fault that `io` met, or else `outcome`. A library may have swallowed the
/// fault, or turned it into a vaguer error.
pub fn verdict<T>(io: &Io, outcome: Result<T, impl Into<davy_error::Error>>) -> Result<T> {
    match io.fault() {
        Some(fault) => Err(fault.clone().into()),
        None => outcome.map_err(Into::into),
    }
}

fn fault(error: StoreError) -> Fault {
    match error {
        StoreError::Missing(object) => Fault::Integrity(Violation::Missing(object)),
        StoreError::Failed(cause) => Fault::Store(cause),
    }
}
