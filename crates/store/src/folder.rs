//! Reads a store that is a folder. Whoever controls the folder can put links, pipes and devices in
//! it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Take};
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use bytes::Bytes;

/// Reads the bytes that the file has in `range`, or returns `None` if `path` is no regular file.
pub fn read(path: &Path, range: Range<u64>) -> io::Result<Option<Bytes>> {
    let Some(mut part) = part(path, range)? else { return Ok(None) };
    let mut data = Vec::with_capacity(part.limit() as usize);
    part.read_to_end(&mut data)?;
    Ok(Some(data.into()))
}

/// Opens the part of the file that [`read`] would read.
pub fn part(path: &Path, range: Range<u64>) -> io::Result<Option<Take<File>>> {
    let Some((mut file, size)) = open(path)? else { return Ok(None) };
    file.seek(SeekFrom::Start(range.start.min(size)))?;
    Ok(Some(file.take(range.end.min(size).saturating_sub(range.start))))
}

pub fn size(path: &Path) -> io::Result<Option<u64>> {
    Ok(open(path)?.map(|(_, size)| size))
}

/// Returns the names of up to `most` files directly in `folder`, which must be a canonical path.
///
/// The client deletes what it finds here, so no link is followed, to the folder or within it.
pub fn list(folder: &Path, most: usize) -> io::Result<Vec<String>> {
    if unless_absent(folder.canonicalize())?.is_none_or(|real| real != folder) {
        return Ok(Vec::new());
    }
    let mut names = Vec::new();
    for entry in unless_absent(fs::read_dir(folder))?.into_iter().flatten().take(most) {
        let entry = entry?;
        if entry.file_type().is_ok_and(|kind| kind.is_file()) {
            names.extend(entry.file_name().into_string());
        }
    }
    Ok(names)
}

fn open(path: &Path) -> io::Result<Option<(File, u64)>> {
    // Opening a named pipe would otherwise wait for a writer.
    let opened = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path);
    let Some(file) = unless_absent(opened)? else { return Ok(None) };
    let found = file.metadata()?;
    Ok(found.is_file().then_some((file, found.len())))
}

fn unless_absent<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    let is_absent = |error: &io::Error| {
        matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
            || matches!(error.raw_os_error(), Some(libc::ELOOP | libc::ENXIO))
    };
    outcome.map(Some).or_else(|error| if is_absent(&error) { Ok(None) } else { Err(error) })
}
