//! Checks an oblivious table's rows against its declared unique keys and distinct counts.

use std::pin::pin;

use arrow::array::AsArray;
use arrow::datatypes::Schema;
use davy_error::{Error, Result, refuse};
use davy_sealed::manifest::Manifest;
use davy_sealed_io::table::SealedFiles;
use davy_store::Store;
use futures::TryStreamExt;

use crate::storage::{ClientStorage, verdict};

/// Checks the declarations against all of a version's rows. It reads whole columns, so the store
/// learns only whether the check passed.
pub async fn check(store: &Store, schema: &Schema, manifest: &Manifest) -> Result<()> {
    let Some(layout) = manifest.layout.as_ref().filter(|layout| !layout.padded) else {
        return Ok(());
    };
    let name = |at: &usize| schema.field(*at).name().as_str();
    for key in &layout.unique {
        let columns: Vec<_> = key.columns.iter().map(|at| *at as usize).collect();
        if count_distinct(store, manifest, &columns).await? < manifest.rows() {
            let names = columns.iter().map(name).collect::<Vec<_>>().join(", ");
            refuse!(
                "({names}) is declared unique, but two rows would have the same, or both NULL; nothing was written"
            );
        }
    }
    for (at, most) in layout.distinct.iter().enumerate().filter(|(_, most)| **most > 0) {
        let found = count_distinct(store, manifest, &[at]).await?;
        if found > *most {
            refuse!(
                "{} is declared to have up to {most} values, but would have {found}, NULL counting as one; nothing was written",
                name(&at)
            );
        }
    }
    Ok(())
}

/// Counts the distinct combinations of values in `columns`. NULL counts as a value.
async fn count_distinct(store: &Store, manifest: &Manifest, columns: &[usize]) -> Result<u64> {
    let (_, io) = ClientStorage::new(store);
    let files = manifest
        .files
        .iter()
        .map(|entry| Ok((entry.file()?, entry.key()?)))
        .collect::<Result<Vec<_>>>()?;
    let (files, mut digests, mut key) = (SealedFiles::new(&io, files), Vec::new(), Vec::new());
    let read = async {
        for (at, entry) in manifest.files.iter().enumerate() {
            let mut batches =
                pin!(files.cells(at, columns.to_vec(), 0..entry.rows as usize).await?);
            while let Some(batch) = batches.try_next().await? {
                for row in 0..batch.num_rows() {
                    key.clear();
                    batch
                        .columns()
                        .iter()
                        .for_each(|cells| key.extend(cells.as_fixed_size_binary().value(row)));
                    digests.push(digest(&key));
                }
            }
        }
        Ok::<_, Error>(())
    };
    verdict(&io, read.await)?;
    digests.sort_unstable();
    digests.dedup();
    Ok(digests.len() as u64)
}

/// Reduces a key to 128 bits. The keys being compared are equally long, so a short one needs no
/// hash.
fn digest(key: &[u8]) -> u128 {
    let pack =
        |bytes: &[u8]| bytes.iter().take(16).fold(0, |all, byte| all << 8 | u128::from(*byte));
    if key.len() <= 16 { pack(key) } else { pack(blake3::hash(key).as_bytes()) }
}
