//! The byte stream between the result service's enclave and its host.
//!
//! A frame is a kind (1 byte), a number (8), a length (4) and that many bytes. Numbers are
//! little-endian. The enclave handles one message at a time: it may ask the host to write, read and
//! remove *packs* of sealed results, and then ends with an answer or a refusal.

use std::io::{self, Read, Write};

use bytes::Buf;

use crate::Malformed;
use crate::frame::read_payload;

/// The longest message between an application and the service, and the longest frame.
pub const MAX_MESSAGE: usize = 16 << 20;
/// Connections are numbered from zero up to, but not including, this.
pub const MAX_CONNECTIONS: usize = 64;

const HEAD_LEN: usize = 13;
const EXTENT_LEN: usize = 24;

/// A frame from the host.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ToService {
    /// The first message of a connection. Any earlier connection with its number has ended.
    Opened {
        connection: u64,
        message: Vec<u8>,
    },
    Message {
        connection: u64,
        message: Vec<u8>,
    },
    /// The contents of the extents that the enclave asked to read, concatenated.
    Data(Vec<u8>),
}

/// A frame from the enclave.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FromService {
    /// The reply to pass on to the connection.
    Answer(Vec<u8>),
    /// Tells the host to close the connection.
    Refuse,
    Write {
        pack: u64,
        data: Vec<u8>,
    },
    /// Asks for at most [`MAX_MESSAGE`] bytes in all.
    Read(Vec<Extent>),
    Remove {
        pack: u64,
    },
}

/// A range of bytes in a pack.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Extent {
    pub pack: u64,
    pub start: u32,
    pub len: u32,
}

impl ToService {
    pub fn write(&self, to: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Opened { connection, message } => write_frame(to, 1, *connection, message),
            Self::Message { connection, message } => write_frame(to, 2, *connection, message),
            Self::Data(data) => write_frame(to, 3, 0, data),
        }
    }

    pub fn read(from: &mut impl Read) -> io::Result<Self> {
        Ok(match read_frame(from)? {
            (1, connection, message) => Self::Opened { connection, message },
            (2, connection, message) => Self::Message { connection, message },
            (3, _, data) => Self::Data(data),
            _ => return Err(Malformed("frame").into()),
        })
    }
}

impl FromService {
    pub fn write(&self, to: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Answer(message) => write_frame(to, 1, 0, message),
            Self::Refuse => write_frame(to, 2, 0, &[]),
            Self::Write { pack, data } => write_frame(to, 3, *pack, data),
            Self::Read(extents) => {
                let numbers =
                    extents.iter().flat_map(|each| [each.pack, each.start.into(), each.len.into()]);
                write_frame(to, 4, 0, &numbers.flat_map(u64::to_le_bytes).collect::<Vec<_>>())
            }
            Self::Remove { pack } => write_frame(to, 5, *pack, &[]),
        }
    }

    pub fn read(from: &mut impl Read) -> io::Result<Self> {
        Ok(match read_frame(from)? {
            (1, _, message) => Self::Answer(message),
            (2, ..) => Self::Refuse,
            (3, pack, data) => Self::Write { pack, data },
            (4, _, list) => Self::Read(decode_extents(&list).ok_or(Malformed("list of extents"))?),
            (5, pack, _) => Self::Remove { pack },
            _ => return Err(Malformed("frame").into()),
        })
    }
}

fn decode_extents(list: &[u8]) -> Option<Vec<Extent>> {
    let (entries, []) = list.as_chunks::<EXTENT_LEN>() else { return None };
    let mut room = MAX_MESSAGE;
    let decode = |entry: &[u8; EXTENT_LEN]| {
        let mut entry = &entry[..];
        let [pack, start, len] = [(); 3].map(|()| entry.get_u64_le());
        let extent = Extent { pack, start: start.try_into().ok()?, len: len.try_into().ok()? };
        room = room.checked_sub(extent.len as usize)?;
        Some(extent)
    };
    entries.iter().map(decode).collect()
}

fn write_frame(to: &mut impl Write, kind: u8, number: u64, payload: &[u8]) -> io::Result<()> {
    if payload.len() > MAX_MESSAGE {
        return Err(Malformed("frame length").into());
    }
    let len = (payload.len() as u32).to_le_bytes();
    for part in [&[kind][..], &number.to_le_bytes(), &len, payload] {
        to.write_all(part)?;
    }
    to.flush()
}

fn read_frame(from: &mut impl Read) -> io::Result<(u8, u64, Vec<u8>)> {
    let mut head = [0; HEAD_LEN];
    from.read_exact(&mut head)?;
    let mut head = &head[..];
    let (kind, number, len) = (head.get_u8(), head.get_u64_le(), head.get_u32_le());
    Ok((kind, number, read_payload(from, len, MAX_MESSAGE)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent(frame: &FromService) -> io::Result<FromService> {
        let mut bytes = Vec::new();
        frame.write(&mut bytes)?;
        FromService::read(&mut &bytes[..])
    }

    #[test]
    fn frames_round_trip() {
        for frame in [
            FromService::Answer(vec![1]),
            FromService::Refuse,
            FromService::Write { pack: 2, data: vec![3] },
            FromService::Read(vec![Extent { pack: 4, start: 5, len: 6 }]),
            FromService::Remove { pack: 7 },
        ] {
            assert_eq!(sent(&frame).unwrap(), frame);
        }
        let (frame, mut bytes) = (ToService::Message { connection: 8, message: vec![9] }, vec![]);
        frame.write(&mut bytes).unwrap();
        assert_eq!(bytes, [2, 8, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 9]);
        assert_eq!(ToService::read(&mut &bytes[..]).unwrap(), frame);
    }

    #[test]
    fn a_read_of_more_than_a_frame_holds_is_refused() {
        let extent = |len| Extent { pack: 0, start: 0, len };
        let all = extent(MAX_MESSAGE as u32);
        assert!(sent(&FromService::Read(vec![all, extent(0)])).is_ok());
        let error = sent(&FromService::Read(vec![all, extent(1)])).unwrap_err();
        assert_eq!(error.to_string(), "malformed list of extents");
    }
}
