//! The interface to hardware that signs evidence, and the pseudo-files through which it is reached.

use std::fs;
use std::io::{self, ErrorKind, Write};

use davy_attest::Platform;

/// A source of quotes.
pub trait Device: Send {
    fn platform(&self) -> Platform;

    /// Returns a quote over `report_data`. That takes several steps on state which the whole
    /// process shares, hence `&mut self`.
    fn quote(&mut self, report_data: &[u8; 64]) -> io::Result<Quote>;
}

/// A platform's statement of an enclave's measurement and report data.
pub struct Quote {
    /// The statement, in the platform's own format.
    pub bytes: Vec<u8>,
    /// The certificates that the host offers with the quote, if any. They are not trusted.
    pub certificates: Vec<u8>,
}

/// The pseudo-files of a driver. Tests put a stand-in behind this trait.
pub trait Files: Send {
    fn read(&mut self, path: &str) -> io::Result<Vec<u8>>;
    /// Opens a file that exists, writes to it once, and closes it.
    fn write(&mut self, path: &str, data: &[u8; 64]) -> io::Result<()>;
    fn create_dir(&mut self, path: &str) -> io::Result<()>;
    fn remove_dir(&mut self, path: &str) -> io::Result<()>;

    /// Reads a file that holds one word, without the line ending or NUL after it.
    fn read_word(&mut self, path: &str) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&self.read(path)?).trim_end_matches(['\n', '\0']).to_owned())
    }
}

/// The real file system.
pub(crate) struct SystemFiles;

impl Files for SystemFiles {
    fn read(&mut self, path: &str) -> io::Result<Vec<u8>> {
        fs::read(path)
    }

    fn write(&mut self, path: &str, data: &[u8; 64]) -> io::Result<()> {
        let written = fs::File::options().write(true).open(path)?.write(data)?;
        if written == data.len() { Ok(()) } else { Err(ErrorKind::WriteZero.into()) }
    }

    fn create_dir(&mut self, path: &str) -> io::Result<()> {
        fs::create_dir(path)
    }

    fn remove_dir(&mut self, path: &str) -> io::Result<()> {
        fs::remove_dir(path)
    }
}
