//! The one byte stream to the host.
//!
//! A frame is a kind (1 byte), a number (8), a length (4) and that many bytes. Numbers are
//! little-endian. The enclave does one thing at a time.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Write};

use davy_sealed::service::MAX_MESSAGE;

use crate::index::Place;

pub struct Host {
    from: BufReader<File>,
    to: BufWriter<File>,
}

/// What the host passes on from the connection with this number.
pub enum Event {
    /// The first message of a connection, which ends any that had the number.
    Opened(u64, Vec<u8>),
    Message(u64, Vec<u8>),
}

const OPENED: u8 = 1;
const MESSAGE: u8 = 2;
const DATA: u8 = 3;

const ANSWER: u8 = 1;
const REFUSE: u8 = 2;
const WRITE: u8 = 3;
const READ: u8 = 4;
const REMOVE: u8 = 5;

impl Host {
    pub fn new(from: File, to: File) -> Self {
        Self { from: BufReader::new(from), to: BufWriter::new(to) }
    }

    pub fn next(&mut self) -> io::Result<Event> {
        match self.receive()? {
            (OPENED, number, bytes) => Ok(Event::Opened(number, bytes)),
            (MESSAGE, number, bytes) => Ok(Event::Message(number, bytes)),
            _ => Err(ErrorKind::InvalidData.into()),
        }
    }

    /// Ends an event. Without a message, the host is to close the connection.
    pub fn answer(&mut self, message: Option<&[u8]>) -> io::Result<()> {
        self.send(if message.is_some() { ANSWER } else { REFUSE }, 0, message.unwrap_or_default())
    }

    pub fn write(&mut self, pack: u64, bytes: &[u8]) -> io::Result<()> {
        self.send(WRITE, pack, bytes)
    }

    /// What the host says is in those places, end to end.
    pub fn read(&mut self, places: impl Iterator<Item = Place>) -> io::Result<Vec<u8>> {
        let numbers = places.flat_map(|place| [place.pack, place.start.into(), place.len.into()]);
        self.send(READ, 0, &numbers.flat_map(u64::to_le_bytes).collect::<Vec<_>>())?;
        match self.receive()? {
            (DATA, _, bytes) => Ok(bytes),
            _ => Err(ErrorKind::InvalidData.into()),
        }
    }

    pub fn remove(&mut self, packs: &[u64]) -> io::Result<()> {
        packs.iter().try_for_each(|pack| self.send(REMOVE, *pack, &[]))
    }

    fn send(&mut self, kind: u8, number: u64, bytes: &[u8]) -> io::Result<()> {
        for part in [&[kind][..], &number.to_le_bytes(), &(bytes.len() as u32).to_le_bytes(), bytes]
        {
            self.to.write_all(part)?;
        }
        self.to.flush()
    }

    fn receive(&mut self) -> io::Result<(u8, u64, Vec<u8>)> {
        let ([kind], number) = (self.take()?, u64::from_le_bytes(self.take()?));
        let len = u32::from_le_bytes(self.take()?) as usize;
        if len > MAX_MESSAGE {
            return Err(ErrorKind::InvalidData.into());
        }
        let mut bytes = vec![0; len];
        self.from.read_exact(&mut bytes).map(|()| (kind, number, bytes))
    }

    fn take<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.from.read_exact(&mut bytes).map(|()| bytes)
    }
}
