//! The enclave's end of the byte stream to its host. [`davy_wire::results`] has the frames.

use std::fs::File;
use std::io::{self, BufReader, BufWriter};

use davy_wire::Malformed;
use davy_wire::results::{Extent, FromService, ToService};

pub struct Host {
    from: BufReader<File>,
    to: BufWriter<File>,
}

impl Host {
    pub fn new(from: File, to: File) -> Self {
        Self { from: BufReader::new(from), to: BufWriter::new(to) }
    }

    pub fn receive(&mut self) -> io::Result<ToService> {
        ToService::read(&mut self.from)
    }

    /// Answers the current message. `None` tells the host to close the connection.
    pub fn answer(&mut self, message: Option<Vec<u8>>) -> io::Result<()> {
        message.map_or(FromService::Refuse, FromService::Answer).write(&mut self.to)
    }

    pub fn write(&mut self, pack: u64, data: Vec<u8>) -> io::Result<()> {
        FromService::Write { pack, data }.write(&mut self.to)
    }

    /// Returns what the host claims that the extents hold, concatenated. The caller must check it.
    pub fn read(&mut self, extents: Vec<Extent>) -> io::Result<Vec<u8>> {
        FromService::Read(extents).write(&mut self.to)?;
        match self.receive()? {
            ToService::Data(data) => Ok(data),
            _ => Err(Malformed("frame").into()),
        }
    }

    pub fn remove(&mut self, packs: &[u64]) -> io::Result<()> {
        packs.iter().try_for_each(|&pack| FromService::Remove { pack }.write(&mut self.to))
    }
}
