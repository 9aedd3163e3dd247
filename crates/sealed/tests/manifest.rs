//! Storing manifests as outlines and parts.

use std::collections::HashMap;

use davy_sealed::chunks::FileRef;
use davy_sealed::keys::FileKey;
use davy_sealed::manifest::{FileEntry, Manifest, Outline, Part, Reference};
use davy_sealed::statistics::ColumnStats;
use davy_sealed::{Violation, random_id};
use davy_wire::{Malformed, ObjectName};

const MALFORMED: Violation = Violation::Malformed(Malformed("manifest"));

struct Table {
    folder: ObjectName,
    objects: HashMap<ObjectName, Vec<u8>>,
}

impl Table {
    fn new() -> Self {
        Self { folder: ObjectName::from(random_id()).child(random_id()), objects: HashMap::new() }
    }

    fn file(&self, rows: u64, size: u64) -> FileEntry {
        let name = self.folder.child(random_id()).child(random_id());
        let file = FileRef { name, size, root: blake3::hash(b"") };
        FileEntry::new(&file, &FileKey::generate(), rows, vec![])
    }

    fn store(&mut self, manifest: &mut Manifest) -> Reference {
        let sealed = manifest.seal(&self.folder, random_id()).unwrap();
        self.objects.extend(sealed.objects);
        sealed.reference
    }

    fn load(&self, reference: &Reference) -> Result<Manifest, Violation> {
        let read = |of: &Reference| &self.objects[&of.object(&self.folder).unwrap()];
        let outline = Outline::open(read(reference), reference, &self.folder)?;
        let parts = outline.parts.iter().map(|part| Part::open(read(part), part, &self.folder));
        let parts = parts.collect::<Result<_, _>>()?;
        Ok(outline.with_parts(parts)?)
    }

    fn round_trip(&mut self, files: Vec<FileEntry>) -> Result<Manifest, Violation> {
        let reference = self.store(&mut Manifest { files: files.into(), ..Manifest::default() });
        self.load(&reference)
    }
}

#[test]
fn appends_keep_their_order_in_a_few_parts() {
    let (mut table, mut manifest, mut count) = (Table::new(), Manifest::default(), 0);
    for append in 0..600 {
        let more = count..count + if append % 97 == 0 { 70 } else { 1 };
        count = more.end;
        manifest.files = manifest.files.followed_by(more.map(|rows| table.file(rows, 1)).collect());
        let reference = table.store(&mut manifest);
        assert!(manifest.files.parts().count() <= 21);
        if append % 50 == 0 {
            manifest = table.load(&reference).unwrap();
            assert!(manifest.files.iter().map(|file| file.rows).eq(0..count));
        }
    }
    let bytes: usize = table.objects.values().map(Vec::len).sum();
    assert!(bytes < 600 * (8 << 10), "{bytes}");
}

#[test]
fn a_long_list_is_cut_into_parts_that_open() {
    let mut table = Table::new();
    let mut wide = table.file(1, 1);
    wide.columns = vec![ColumnStats { bounds: vec![0; 1 << 20], ..ColumnStats::default() }];
    let opened = table.round_trip(vec![wide; 17]).unwrap();
    assert_eq!((opened.files.len(), opened.files.parts().count()), (17, 3));
}

#[test]
fn no_other_bytes_match_a_reference() {
    let mut table = Table::new();
    let reference = table.store(&mut Manifest::default());
    let object = reference.object(&table.folder).unwrap();
    table.objects.get_mut(&object).unwrap()[50] ^= 1;
    assert_eq!(table.load(&reference).unwrap_err(), Violation::Changed(object));
}

#[test]
fn a_manifest_whose_totals_overflow_is_refused() {
    let mut table = Table::new();
    let mut open = |rows, size| table.round_trip(vec![table.file(rows, size); 4]);
    let fitting = open(1 << 60, 1).unwrap();
    assert_eq!((fitting.rows(), fitting.stored_bytes()), (1 << 62, 4));
    assert_eq!([open(1 << 62, 1), open(1, 1 << 62)].map(Result::unwrap_err), [MALFORMED; 2]);
}

#[test]
fn a_file_of_another_table_is_refused() {
    let (mut table, foreign) = (Table::new(), Table::new().file(1, 1));
    for count in [1, 8] {
        assert_eq!(table.round_trip(vec![foreign.clone(); count]).unwrap_err(), MALFORMED);
    }
}

#[test]
fn no_key_can_be_printed() {
    let mut table = Table::new();
    let (file, reference) = (table.file(1, 1), table.store(&mut Manifest::default()));
    for printed in [format!("{file:?}"), format!("{reference:?}")] {
        assert!(printed.ends_with("\", .. }") && printed.matches(':').count() == 1, "{printed}");
    }
    assert_eq!(format!("{:?}", FileKey::generate()), "FileKey(secret)");
}
