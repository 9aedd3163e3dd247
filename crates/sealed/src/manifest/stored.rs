//! How a manifest is stored, so that a commit does not write its whole list of files again.
//!
//! The manifest's own object, its *outline*, lists the newest few files and refers to *parts* for
//! the others. Eight parts of like length are merged into one, so an entry is written about once
//! for each octal digit of the number of files, and an outline has at most seven parts for each.
//!
//! A part lists only files of the versions that use it. So whoever is given one version learns
//! nothing of the rows that were deleted before it.

use std::fmt;
use std::ops::Range;

use davy_wire::{Id, Malformed, ObjectName};
use prost::Message;
use zeroize::{Zeroize, Zeroizing};

use super::files::Run;
use super::{Definition, FileEntry, Files, Layout, Manifest, Source, Transaction};
use crate::cipher::Envelope;
use crate::exposure::Exposure;
use crate::{Digest, Violation, random, random_id};

/// The most bytes in a manifest and its parts together.
pub const MAX_LEN: u64 = 256 << 20;
/// The most bytes in one outline or part. Decoding a hostile one takes many times its length.
const MAX_OBJECT_LEN: u64 = 16 << 20;
/// No part is given more bytes of entries than this, unless it has just one.
const PART_LEN: usize = 8 << 20;
const FAN_OUT: usize = 8;
const PAD_TO: usize = 4 << 10;
const OUTLINE: Envelope = Envelope { name: "manifest", magic: b"DAVYMAN2" };
const PART: Envelope = Envelope { name: "manifest", magic: b"DAVYPRT2" };

/// Finds, checks and opens one outline or part. Its key is random, and is kept nowhere else.
#[derive(Clone, PartialEq, Message)]
#[prost(skip_debug)]
pub struct Reference {
    /// The write in whose folder the object is.
    #[prost(bytes, tag = "1")]
    write: Vec<u8>,
    #[prost(bytes, tag = "2")]
    id: Vec<u8>,
    #[prost(uint64, tag = "3")]
    size: u64,
    #[prost(bytes, tag = "4")]
    digest: Vec<u8>,
    #[prost(bytes, tag = "5")]
    key: Vec<u8>,
}

/// A manifest, less the files that are in its parts.
#[derive(Clone, Message)]
pub struct Outline {
    #[prost(message, required, tag = "1")]
    pub definition: Definition,
    #[prost(message, optional, tag = "2")]
    layout: Option<Layout>,
    #[prost(message, optional, tag = "3")]
    exposure: Option<Exposure>,
    #[prost(message, repeated, tag = "4")]
    sources: Vec<Source>,
    #[prost(message, repeated, tag = "5")]
    transactions: Vec<Transaction>,
    #[prost(message, repeated, tag = "6")]
    pub parts: Vec<Reference>,
    /// The files that come after those of the parts.
    #[prost(message, repeated, tag = "7")]
    pub files: Vec<FileEntry>,
}

/// An opened part.
#[derive(Debug, Clone)]
pub struct Part(Run);

/// The objects that store a manifest, less the parts that earlier versions have stored.
pub struct Sealed {
    pub reference: Reference,
    pub objects: Vec<(ObjectName, Vec<u8>)>,
}

#[derive(Message)]
struct Listed {
    #[prost(message, repeated, tag = "1")]
    files: Vec<FileEntry>,
}

impl Manifest {
    /// Seals the manifest for the folder of `write` in `table`, and notes its new parts in its list
    /// of files. Returns `None` if it would be longer than [`MAX_LEN`].
    pub fn seal(&mut self, table: &ObjectName, write: Id) -> Option<Sealed> {
        let (runs, mut objects) = (&mut self.files.runs, Vec::new());
        let stored = runs.iter().take_while(|run| run.part.is_some()).count();
        let mut newest = entries(&runs.split_off(stored));
        if newest.len() >= FAN_OUT {
            while let Some(start) = merge_start(runs, &newest) {
                newest.splice(..0, entries(&runs.split_off(start)));
            }
            for files in cut(std::mem::take(&mut newest)) {
                let listed = Listed { files };
                let (part, object) = Reference::seal(&PART, &listed, table, write);
                runs.push(Run::new(listed.files, Some(part)));
                objects.push(object);
            }
        }
        runs.push(Run::new(newest.clone(), None));
        let outline = Outline {
            sources: self.sources.clone(),
            transactions: self.transactions.clone(),
            parts: self.files.parts().cloned().collect(),
            files: newest,
            definition: self.definition.clone(),
            layout: self.layout.clone(),
            exposure: self.exposure.clone(),
        };
        let (reference, object) = Reference::seal(&OUTLINE, &outline, table, write);
        objects.push(object);
        outline.fits(&reference).then_some(Sealed { reference, objects })
    }
}

impl Outline {
    /// Opens the one outline that `reference` commits to, in the table whose folder is `table`.
    pub fn open(
        sealed: &[u8],
        reference: &Reference,
        table: &ObjectName,
    ) -> Result<Self, Violation> {
        let outline: Self = reference.open(&OUTLINE, sealed, table)?;
        check_folder(&outline.files, table)?;
        Ok(outline.fits(reference).then_some(outline).ok_or(Malformed("manifest"))?)
    }

    /// Makes the manifest, from the opened [`parts`](Self::parts) in their order.
    pub fn with_parts(self, parts: Vec<Part>) -> Result<Manifest, Malformed> {
        let Self { definition, layout, exposure, sources, transactions, files, .. } = self;
        let parts = Files { runs: parts.into_iter().map(|Part(run)| run).collect() };
        let files = parts.followed_by(files).checked()?;
        Ok(Manifest {
            definition,
            files,
            layout,
            exposure,
            sources,
            transactions,
            ..<_>::default()
        })
    }

    /// Returns the [shape](Manifest::shape) of the manifest.
    pub fn shape(&self) -> Digest {
        shape(&self.definition, self.layout.as_ref(), self.exposure.as_ref())
    }

    fn fits(&self, own: &Reference) -> bool {
        let mut sizes = self.parts.iter().chain([own]).map(|object| object.size);
        sizes.clone().fold(0, u64::saturating_add) <= MAX_LEN
            && sizes.all(|size| size <= MAX_OBJECT_LEN)
    }
}

impl Part {
    pub fn open(
        sealed: &[u8],
        reference: &Reference,
        table: &ObjectName,
    ) -> Result<Self, Violation> {
        let Listed { files } = reference.open(&PART, sealed, table)?;
        check_folder(&files, table)?;
        Ok(Self(Run::new(files, Some(reference.clone()))))
    }

    /// Returns the part that `reference` names, if `known` has it already.
    pub fn find(known: &Files, reference: &Reference) -> Option<Self> {
        known.runs.iter().find(|run| run.part.as_ref() == Some(reference)).cloned().map(Self)
    }

    pub fn files(&self) -> &[FileEntry] {
        &self.0.entries
    }
}

impl Reference {
    /// Returns the object's name, in the table whose folder is `table`.
    pub fn object(&self, table: &ObjectName) -> Result<ObjectName, Malformed> {
        Ok(object(table, self.write()?, self.id[..].try_into()?))
    }

    /// Returns the bytes to read of the object: enough to notice that it is too long.
    pub fn range(&self) -> Range<u64> {
        0..self.size.min(MAX_OBJECT_LEN) + 1
    }

    pub fn write(&self) -> Result<Id, Malformed> {
        self.write[..].try_into()
    }

    fn seal(
        envelope: &Envelope,
        message: &impl Message,
        table: &ObjectName,
        write: Id,
    ) -> (Self, (ObjectName, Vec<u8>)) {
        let (id, key) = (random_id(), Zeroizing::new(random()));
        let object = object(table, write, id);
        let sealed = envelope.seal_message(&key, object.as_str().as_bytes(), message, PAD_TO);
        let reference = Self {
            write: write.0.to_vec(),
            id: id.0.to_vec(),
            size: sealed.len() as u64,
            digest: blake3::hash(&sealed).as_bytes().to_vec(),
            key: key.to_vec(),
        };
        (reference, (object, sealed))
    }

    /// Every member has the key, so it is the digest that shows who chose the contents.
    fn open<M: Message + Default>(
        &self,
        envelope: &Envelope,
        sealed: &[u8],
        table: &ObjectName,
    ) -> Result<M, Violation> {
        let object = self.object(table)?;
        let is_same = sealed.len() as u64 == self.size.min(MAX_OBJECT_LEN)
            && blake3::hash(sealed) == self.digest[..];
        let key = self.key[..].try_into().ok().filter(|_| is_same);
        key.and_then(|key| envelope.open_message(key, object.as_str().as_bytes(), sealed).ok())
            .ok_or(Violation::Changed(object))
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        self.key.zeroize();
    }
}

impl fmt::Debug for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reference").field("id", &hex::encode(&self.id)).finish_non_exhaustive()
    }
}

/// Hashes an outline that has only these fields, and of the exposure only its columns.
pub(super) fn shape(
    definition: &Definition,
    layout: Option<&Layout>,
    exposure: Option<&Exposure>,
) -> Digest {
    let exposure =
        exposure.map(|all| Exposure { columns: all.columns.clone(), ..Exposure::default() });
    let (definition, layout) = (definition.clone(), layout.cloned());
    blake3::hash(&Outline { definition, layout, exposure, ..Outline::default() }.encode_to_vec())
}

fn object(table: &ObjectName, write: Id, id: Id) -> ObjectName {
    table.child(write).child(id).with_suffix("manifest")
}

fn entries(runs: &[Run]) -> Vec<FileEntry> {
    runs.iter().flat_map(|run| run.entries.iter().cloned()).collect()
}

/// Returns the first of the parts that `newest` should be merged with: the last seven, if none of
/// them has more octal digits in its length.
fn merge_start(parts: &[Run], newest: &[FileEntry]) -> Option<usize> {
    let start = parts.len().checked_sub(FAN_OUT - 1)?;
    let digits = |files: &[FileEntry]| files.len().checked_ilog(FAN_OUT);
    let bytes = parts[start..].iter().flat_map(|run| &run.part).map(|part| part.size);
    let are_alike = parts[start..].iter().all(|run| digits(&run.entries) <= digits(newest));
    (are_alike && bytes.sum::<u64>() <= PART_LEN as u64 / 2).then_some(start)
}

/// Cuts a list of files into parts of up to [`PART_LEN`].
fn cut(files: Vec<FileEntry>) -> Vec<Vec<FileEntry>> {
    let (mut parts, mut len) = (vec![Vec::new()], 0);
    for file in files {
        if len > 0 && len + file.encoded_len() > PART_LEN {
            parts.push(Vec::new());
            len = 0;
        }
        len += file.encoded_len();
        parts.last_mut().expect("there is one from the start").push(file);
    }
    parts
}

/// Refuses a file outside the table's folder. Any writer may make a manifest, and the owner's
/// vacuum deletes what it names.
fn check_folder(files: &[FileEntry], table: &ObjectName) -> Result<(), Malformed> {
    files.iter().all(|file| file.is_in(table)).then_some(()).ok_or(Malformed("manifest"))
}
