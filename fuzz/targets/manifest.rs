//! Checks that bytes made without the key never open as a manifest, even under their own pin.
//!
//! Whatever a holder of the key encodes is refused if its totals overflow. Otherwise it opens
//! unchanged, and can be examined without a panic.

#![no_main]

use davy_sealed::keys::RootSecret;
use davy_sealed::manifest::{FileEntry, Manifest, Parent};
use davy_wire::Id;
use prost::Message;

const TABLE: Id = Id([7; 16]);

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let key = RootSecret::generate().table_key(TABLE);
    let pin = |sealed: &[u8]| Parent {
        digest: blake3::hash(sealed).as_bytes().to_vec(),
        ..Parent::default()
    };
    let open = |sealed: &[u8]| Manifest::open(sealed, &pin(sealed), &key, TABLE);
    assert!(open(bytes).is_err());
    assert!(open(&[b"DAVYMAN1", bytes].concat()).is_err());

    let Ok(manifest) = Manifest::decode(bytes) else { return };
    let mut sealed = manifest.seal(&key, TABLE);
    let fits = |count: fn(&FileEntry) -> u64| {
        manifest.files.iter().map(|file| u128::from(count(file))).sum::<u128>() <= i64::MAX as u128
    };
    let opened = open(&sealed);
    assert_eq!(opened.is_ok(), fits(|file| file.rows) && fits(FileEntry::size));
    let Ok(opened) = opened else { return };
    assert!(opened.rows().max(opened.stored_bytes()) <= i64::MAX as u64);
    assert_eq!(opened.encode_to_vec(), manifest.encode_to_vec());
    for entry in &opened.files {
        assert!(entry.key().is_err() || entry.encoded_len() > 32);
        assert!(entry.file().ok().is_none_or(|file| file.size == entry.size()));
    }

    let at = bytes.iter().map(|byte| usize::from(*byte)).sum::<usize>() % sealed.len();
    sealed[at] ^= 1;
    assert!(open(&sealed).is_err());
});
