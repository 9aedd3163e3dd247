//! Limits the size of a row and of a decompressed file. The limits on a schema are in
//! [`davy_tables::schema`].

use std::io::{self, Read};

pub const MAX_ROW_LEN: usize = 64 << 20;
pub const LONG_ROW: &str = "the row is longer than the limit of 64 MB";

/// A compressed file may always expand to this size, or to [`MAX_RATIO`] times its own if that is
/// more.
const ALWAYS_UNPACKED: u64 = 256 << 20;
const MAX_RATIO: u64 = 300;

/// How many more bytes a compressed file may expand to.
pub struct Allowance(u64);

/// A decompressor that fails once it has spent its allowance.
pub struct Bounded<R>(pub R, pub Allowance);

impl Allowance {
    pub fn new(packed: u64) -> Self {
        Self(packed.saturating_mul(MAX_RATIO).max(ALWAYS_UNPACKED))
    }

    pub fn spend(&mut self, bytes: usize) -> io::Result<()> {
        let left = self.0.checked_sub(bytes as u64).ok_or_else(|| {
            io::Error::other(format!(
                "it unpacks past the limit, which is {} MB or {MAX_RATIO} times its size if that \
                 is more; if you trust it, unpack it or save it as CSV first",
                ALWAYS_UNPACKED >> 20
            ))
        });
        left.map(|left| self.0 = left)
    }
}

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.0.read(buffer)?;
        self.1.spend(len).map(|()| len)
    }
}
