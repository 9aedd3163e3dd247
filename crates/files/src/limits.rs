//! Limits on what a file may make a reader hold or do. The limits on a schema are in
//! [`davy_tables::schema`].

use std::io::{self, Read};

use davy_tables::schema::MAX_NESTING;

/// The limit on a row of a text format, and on a string or a binary value of any format.
pub const MAX_ROW_LEN: usize = 64 << 20;
pub const LONG_ROW: &str = "the row is longer than the limit of 64 MB";
/// The limit on one column of a batch, whose values may all be copies of a long one.
pub const MAX_BATCH_LEN: usize = 1 << 30;

/// A compressed file may always expand to this size, or to [`MAX_RATIO`] times its own if that is
/// more.
const ALWAYS_UNPACKED: u64 = 256 << 20;
const MAX_RATIO: u64 = 300;

/// How many more bytes a compressed file may expand to.
pub struct Allowance(u64);

/// A decompressor that fails once it has spent its allowance.
pub struct Bounded<R>(pub R, pub Allowance);

pub fn too_deep() -> String {
    format!("it is nested deeper than the limit of {MAX_NESTING} levels")
}

impl Allowance {
    pub fn new(packed: u64) -> Self {
        Self(packed.saturating_mul(MAX_RATIO).max(ALWAYS_UNPACKED))
    }

    pub fn spend(&mut self, bytes: u64) -> io::Result<()> {
        let left = self.0.checked_sub(bytes).ok_or_else(|| {
            io::Error::other(format!(
                "it unpacks past the limit, which is {} MB or {MAX_RATIO} times its size if that \
                 is more; if you trust it, unpack it or save it without compression first",
                ALWAYS_UNPACKED >> 20
            ))
        });
        left.map(|left| self.0 = left)
    }

    /// Copies all that `unpacker` gives, and spends as much.
    pub fn unpack(&mut self, unpacker: impl Read, mut to: impl io::Write) -> io::Result<()> {
        let len = io::copy(&mut unpacker.take(self.0.saturating_add(1)), &mut to)?;
        self.spend(len)
    }
}

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.0.read(buffer).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => io::Error::other("it is cut short"),
            _ => cause,
        })?;
        self.1.spend(len as u64).map(|()| len)
    }
}
