//! Checks that whatever a writer puts in a manifest is refused, or else opens unchanged and can be
//! examined without a panic. No other bytes open in its place.

#![no_main]

use davy_sealed::manifest::{FileEntry, Manifest, Outline, Part, Reference};
use davy_wire::{Id, ObjectName};
use prost::Message;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let table = ObjectName::from(Id([7; 16]));
    let Ok(mut outline) = Outline::decode(bytes) else { return };
    outline.parts.clear();
    let Ok(mut manifest) = outline.with_parts(vec![]) else { return };
    let sealed = manifest.seal(&table, Id([8; 16])).unwrap();
    assert!(Outline::open(bytes, &sealed.reference, &table).is_err());

    let read = |of: &Reference| {
        let object = of.object(&table).unwrap();
        &sealed.objects.iter().find(|(name, _)| *name == object).unwrap().1
    };
    let open = || -> Option<Manifest> {
        let outline = Outline::open(read(&sealed.reference), &sealed.reference, &table).ok()?;
        let parts = outline.parts.iter().map(|part| Part::open(read(part), part, &table).ok());
        let parts = parts.collect::<Option<_>>()?;
        outline.with_parts(parts).ok()
    };
    let Some(opened) = open() else { return };
    assert!(opened.rows().max(opened.stored_bytes()) <= i64::MAX as u64);
    assert_eq!(opened.shape(), manifest.shape());
    let encoded = |of: &Manifest| Vec::from_iter(of.files.iter().map(FileEntry::encode_to_vec));
    assert_eq!(encoded(&opened), encoded(&manifest));
    for file in opened.files.iter().filter_map(|entry| entry.file().ok()) {
        assert_eq!(file.name.parent().and_then(|write| write.parent()), Some(table.clone()));
    }
});
