//! Checks that an entry of a log, changed in any way, can be parsed and compared without a panic,
//! and never opens.

#![no_main]

use std::sync::LazyLock;

use davy_sealed::access::LogAccess;
use davy_sealed::keyring::Keyring;
use davy_sealed::log::{Change, Entry, Opened, Terms};

static LOG: LazyLock<(LogAccess, Keyring, Opened, Opened)> = LazyLock::new(|| {
    let keyring = Keyring::generate();
    let log = LogAccess::names(&keyring);
    let first = Opened::first((&log, &keyring), 0, Change::default()).unwrap();
    let change = Change { terms: Some(Terms::default()), ..Change::default() };
    let second = first.next((&log, &keyring), change).unwrap();
    (log, keyring, first, second)
});

libfuzzer_sys::fuzz_target!(|mask: &[u8]| {
    let (log, keyring, first, second) = &*LOG;
    let mut changed = second.entry.bytes().to_vec();
    changed.iter_mut().zip(mask).for_each(|(byte, mask)| *byte ^= mask);
    for bytes in [changed, mask.to_vec()] {
        let Ok(entry) = Entry::parse(bytes.into()) else { continue };
        let is_same = entry.hash == second.entry.hash;
        assert!(entry.may_follow(&first.entry) || !is_same);
        assert!(!(entry.may_follow(&first.entry) && first.entry.may_follow(&entry)));
        assert!(!entry.charter.succeeds(log.owner(), log));
        assert_eq!(Opened::new(entry, (log, keyring), Some(first)).is_ok(), is_same);
    }
});
