//! Seals each program into the store once for a session, however many jobs run it.

use std::collections::HashMap;
use std::path::PathBuf;

use davy_catalog::{Catalog, Claim};
use davy_error::Result;
use davy_sealed::code::{CodeRef, Wasm};
use davy_sealed::keys::FileKey;
use davy_sealed::{Digest, random_id};
use davy_wire::ObjectName;

use super::compile::{self, Target};

pub struct Shipper {
    compiler: PathBuf,
    /// Where the programs are stored, once there is one.
    folder: Option<(ObjectName, Claim)>,
    shipped: HashMap<(Digest, Target), Shipped>,
}

#[derive(Clone)]
pub struct Shipped {
    pub code: CodeRef,
    pub object: ObjectName,
    pub key: FileKey,
}

impl Shipper {
    pub fn new(compiler: PathBuf) -> Self {
        Self { compiler, folder: None, shipped: HashMap::new() }
    }

    pub async fn ship(
        &mut self,
        catalog: &Catalog,
        wasm: &Wasm,
        target: Target,
    ) -> Result<Shipped> {
        if let Some(shipped) = self.shipped.get(&(wasm.digest, target)) {
            return Ok(shipped.clone());
        }
        let native = compile::native(&self.compiler, wasm, target).await?;
        let (folder, _) = match &mut self.folder {
            Some(claimed) => claimed,
            none => {
                let folder = ObjectName::scratch(random_id());
                none.insert((folder.clone(), catalog.claim(&folder, &[])?))
            }
        };
        let (object, key) = (folder.child(random_id()), FileKey::generate());
        let (code, sealed) = CodeRef::seal(native, target.checked, &object, &key);
        catalog.store.put(&object, sealed).await?;
        let shipped = Shipped { code, object, key };
        self.shipped.insert((wasm.digest, target), shipped.clone());
        Ok(shipped)
    }

    /// Removes the programs from the store.
    pub async fn recall(&mut self, catalog: &Catalog) -> Result<()> {
        self.shipped.clear();
        match self.folder.take() {
            Some((_, claim)) => catalog.discard(claim).await,
            None => Ok(()),
        }
    }
}
