//! The one byte stream between an enclave and its host.
//!
//! A frame is a kind (1 byte), a request number (4), a length (4) and that many bytes. Numbers are
//! little-endian. The enclave may have many requests open; a reply repeats its request's number.

use std::io::{self, ErrorKind, IoSlice, Read, Write};

use bytes::{Buf, BufMut, Bytes};

use crate::{Id, Malformed, ObjectName, Picks, TaskId};

/// The most bytes that one request reads or writes.
pub const MAX_DATA: usize = 16 << 20;
const MAX_PAYLOAD: usize = MAX_DATA + 1024;
const HEAD_LEN: usize = 9;

/// A frame from the host.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ToEnclave {
    Task(Task),
    Grant(Bytes),
    Reply { request: u32, reply: Reply },
}

/// An order to run one attempt of a task.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Task {
    pub job: Id,
    pub id: TaskId,
    /// The name under which to write this attempt's output.
    pub output: Id,
    pub picks: Picks,
}

/// The host's reply to a read or an append.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reply {
    /// The bytes that the object has in the range. Empty after an append.
    Done(Bytes),
    Missing,
    Failed,
}

/// A frame from the enclave.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ToHost {
    /// The enclave holds no grants for this task's job, and waits for one from each owner.
    Evidence(Bytes),
    Read {
        request: u32,
        object: ObjectName,
        offset: u64,
        len: u32,
    },
    /// Appends to an object, which becomes visible only once its `last` part has come.
    Append {
        request: u32,
        object: ObjectName,
        data: Bytes,
        last: bool,
    },
    Done {
        receipt: Bytes,
    },
    Failed {
        receipt: Bytes,
    },
    /// The enclave did not accept the grants, so it has no key with which to seal a receipt.
    Refused,
}

impl ToEnclave {
    pub fn write(&self, to: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Task(task) => {
                let mut fields = task.job.0.to_vec();
                fields.put_u32_le(task.id.stage);
                fields.put_u32_le(task.id.task);
                fields.put_slice(&task.output.0);
                write_frame(to, 1, 0, &fields, &task.picks.encode())
            }
            Self::Grant(grant) => write_frame(to, 2, 0, &[], grant),
            Self::Reply { request, reply } => match reply {
                Reply::Done(data) => write_frame(to, 3, *request, &[], data),
                Reply::Missing => write_frame(to, 4, *request, &[], &[]),
                Reply::Failed => write_frame(to, 5, *request, &[], &[]),
            },
        }
    }

    /// Returns the header of a [`Reply::Done`], for a host that sends the `len` bytes by itself.
    pub fn done_head(request: u32, len: usize) -> io::Result<Vec<u8>> {
        head(3, request, len)
    }

    pub fn read(from: &mut impl Read) -> io::Result<Self> {
        let (kind, request, mut payload) = read_frame(from)?;
        let reply = |reply| Self::Reply { request, reply };
        Ok(match kind {
            1 => Self::Task(Task {
                job: take_id(&mut payload)?,
                id: TaskId { stage: payload.try_get_u32_le()?, task: payload.try_get_u32_le()? },
                output: take_id(&mut payload)?,
                picks: Picks::decode(&payload)?,
            }),
            2 => Self::Grant(payload),
            3 => reply(Reply::Done(payload)),
            4 => reply(Reply::Missing),
            5 => reply(Reply::Failed),
            _ => return Err(Malformed("frame").into()),
        })
    }
}

impl ToHost {
    pub fn write(&self, to: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Evidence(evidence) => write_frame(to, 16, 0, &[], evidence),
            Self::Read { request, object, offset, len } => {
                let mut fields = name_field(object);
                fields.put_u64_le(*offset);
                fields.put_u32_le(*len);
                write_frame(to, 17, *request, &fields, &[])
            }
            Self::Append { request, object, data, last } => {
                let mut fields = name_field(object);
                fields.put_u8(u8::from(*last));
                write_frame(to, 18, *request, &fields, data)
            }
            Self::Done { receipt } => write_frame(to, 19, 0, &[], receipt),
            Self::Failed { receipt } => write_frame(to, 20, 0, &[], receipt),
            Self::Refused => write_frame(to, 21, 0, &[], &[]),
        }
    }

    pub fn read(from: &mut impl Read) -> io::Result<Self> {
        let (kind, request, mut payload) = read_frame(from)?;
        Ok(match kind {
            16 => Self::Evidence(payload),
            17 => Self::Read {
                request,
                object: take_name(&mut payload)?,
                offset: payload.try_get_u64_le()?,
                len: payload.try_get_u32_le()?,
            },
            18 => Self::Append {
                request,
                object: take_name(&mut payload)?,
                last: payload.try_get_u8()? != 0,
                data: payload,
            },
            19 => Self::Done { receipt: payload },
            20 => Self::Failed { receipt: payload },
            21 => Self::Refused,
            _ => return Err(Malformed("frame").into()),
        })
    }
}

impl From<Malformed> for io::Error {
    fn from(error: Malformed) -> Self {
        Self::new(ErrorKind::InvalidData, error)
    }
}

fn head(kind: u8, request: u32, len: usize) -> io::Result<Vec<u8>> {
    if len > MAX_PAYLOAD {
        return Err(Malformed("frame length").into());
    }
    Ok([&[kind][..], &request.to_le_bytes(), &(len as u32).to_le_bytes()].concat())
}

fn write_frame(
    to: &mut impl Write,
    kind: u8,
    request: u32,
    fields: &[u8],
    data: &[u8],
) -> io::Result<()> {
    let mut head = head(kind, request, fields.len() + data.len())?;
    head.put_slice(fields);

    // A vectored write costs the usual frame one system call, and one wake-up of the reader.
    let mut parts = &mut [IoSlice::new(&head), IoSlice::new(data)][..];
    while !parts.is_empty() {
        match to.write_vectored(parts) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(written) => IoSlice::advance_slices(&mut parts, written),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn read_frame(from: &mut impl Read) -> io::Result<(u8, u32, Bytes)> {
    let mut head = [0; HEAD_LEN];
    from.read_exact(&mut head)?;
    let mut head = &head[..];
    let (kind, request, len) = (head.get_u8(), head.get_u32_le(), head.get_u32_le());
    Ok((kind, request, read_payload(from, len, MAX_PAYLOAD)?.into()))
}

/// Reads exactly `len` bytes. A `len` above `most` is refused before anything is allocated.
pub fn read_payload(from: &mut impl Read, len: u32, most: usize) -> io::Result<Vec<u8>> {
    let len = len as usize;
    if len > most {
        return Err(Malformed("frame length").into());
    }
    let mut payload = Vec::with_capacity(len);
    if from.take(len as u64).read_to_end(&mut payload)? < len {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    Ok(payload)
}

fn name_field(object: &ObjectName) -> Vec<u8> {
    let name = object.as_str().as_bytes();
    [&(name.len() as u16).to_le_bytes(), name].concat()
}

fn take_name(payload: &mut Bytes) -> io::Result<ObjectName> {
    let len = usize::from(payload.try_get_u16_le()?);
    let name = payload.get(..len).and_then(|name| str::from_utf8(name).ok());
    let name = name.ok_or(Malformed("object name"))?.parse()?;
    payload.advance(len);
    Ok(name)
}

fn take_id(payload: &mut Bytes) -> io::Result<Id> {
    let mut id = Id::default();
    payload.try_copy_to_slice(&mut id.0)?;
    Ok(id)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Pick;

    #[test]
    fn a_task_round_trips_and_no_prefix_of_it_is_a_frame() {
        let id = TaskId { stage: 3, task: 4 };
        let picks = Picks(vec![Pick { task: id, output: Id([5; 16]), size: 6 }]);
        let frame = ToEnclave::Task(Task { job: Id([1; 16]), id, output: Id([2; 16]), picks });
        let mut bytes = Vec::new();
        frame.write(&mut bytes).unwrap();
        assert_eq!(ToEnclave::read(&mut &bytes[..]).unwrap(), frame);
        for len in 0..bytes.len() {
            assert!(ToEnclave::read(&mut &bytes[..len]).is_err());
        }
    }

    #[test]
    fn requests_round_trip() {
        let object = ObjectName::job(Id([1; 16]));
        for frame in [
            ToHost::Read { request: 7, object: object.clone(), offset: 1 << 40, len: 9 },
            ToHost::Append { request: 8, object, data: Bytes::from_static(b"abc"), last: true },
            ToHost::Refused,
        ] {
            let mut bytes = Vec::new();
            frame.write(&mut bytes).unwrap();
            assert_eq!(ToHost::read(&mut &bytes[..]).unwrap(), frame);
        }
    }

    #[test]
    fn a_long_frame_is_refused_before_it_is_read() {
        let head = [3, 0, 0, 0, 0, 255, 255, 255, 255];
        let error = ToEnclave::read(&mut Read::chain(&head[..], io::repeat(0))).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidData);
    }
}
