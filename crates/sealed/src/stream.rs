//! Sealed streams: how every byte of plaintext leaves an enclave, other than as a table's file.
//!
//! A stream is a header and numbered blocks, as in the STREAM construction for online AEAD. The key
//! derives from the header, so a block opens only under the header that it was written with. The
//! nonce is the block's number, so blocks cannot be reordered, repeated or dropped. An
//! authenticated flag marks the last block, so a stream cannot be truncated.

use std::collections::BTreeMap;

use bytes::{Buf, BufMut, Bytes};
use davy_wire::{Id, TaskId};

use crate::cipher::{Cipher, SALT_LEN, TAG_LEN};
use crate::job::Consumer;
use crate::keys::StreamSecret;
use crate::{Digest, Violation, random};

/// The most plaintext in one block.
pub const MAX_BLOCK: usize = 4 << 20;
/// A block is the ciphertext, a tag and the last-block flag. With the overhead at the end, the
/// plaintext starts where its buffer does, aligned as Arrow needs it.
pub const BLOCK_OVERHEAD: usize = TAG_LEN + 1;
const MAGIC: &[u8; 8] = b"DAVYSTR1";
const BROADCAST: u32 = u32::MAX;

/// For each earlier stage, the hash of the attempt ids in the run of that stage which was read.
pub type Views = BTreeMap<u32, Digest>;

/// Who wrote a stream, for whom, and from which inputs. It is authenticated but not encrypted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Header {
    pub job: Id,
    pub producer: TaskId,
    /// A random id that the enclave draws for each run of a task.
    pub attempt: Id,
    pub consumer: Consumer,
    pub views: Views,
}

pub struct StreamWriter(Cipher);

/// A stream whose header is authentic. Only the [guard](crate::guard) makes its blocks readable.
pub struct Unguarded {
    header: Header,
    cipher: Cipher,
}

/// A stream that the guard has admitted.
pub struct StreamReader {
    cipher: Cipher,
    finished: bool,
}

impl StreamWriter {
    /// Returns the writer and the sealed header: magic, salt, fields, tag.
    pub fn new(secret: &StreamSecret, header: &Header) -> (Self, Vec<u8>) {
        let (salt, fields) = (random(), header.encode());
        let mut cipher = Cipher::new(&secret.0, &salt, MAGIC, &fields);
        let mut sealed = [&MAGIC[..], &salt, &fields].concat();
        let tag = cipher.seal(&sealed, &mut []);
        sealed.extend_from_slice(tag.as_ref());
        (Self(cipher), sealed)
    }

    /// Seals up to [`MAX_BLOCK`] bytes, in place if there is room for [`BLOCK_OVERHEAD`] more.
    pub fn block(&mut self, plaintext: Vec<u8>) -> Vec<u8> {
        self.seal(plaintext, false)
    }

    /// Seals the last block. Call this only when the task has succeeded, because this block is what
    /// makes the stream acceptable.
    pub fn last_block(mut self, plaintext: Vec<u8>) -> Vec<u8> {
        self.seal(plaintext, true)
    }

    fn seal(&mut self, mut block: Vec<u8>, last: bool) -> Vec<u8> {
        let tag = self.0.seal(&[last.into()], &mut block);
        block.extend_from_slice(tag.as_ref());
        block.push(last.into());
        block
    }
}

impl Unguarded {
    pub fn open(secret: &StreamSecret, sealed: &[u8]) -> Result<Self, Violation> {
        let open = || {
            let (clear, tag) = sealed.split_last_chunk::<TAG_LEN>()?;
            let (salt, fields) = clear.strip_prefix(MAGIC)?.split_first_chunk::<SALT_LEN>()?;
            let mut cipher = Cipher::new(&secret.0, salt, MAGIC, fields);
            cipher.open(clear, &mut tag.to_owned())?;
            Some(Self { header: Header::decode(fields)?, cipher })
        };
        open().ok_or(Violation::Forged("stream's header"))
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    pub(crate) fn admit(self) -> StreamReader {
        StreamReader { cipher: self.cipher, finished: false }
    }
}

impl StreamReader {
    /// Decrypts the next block, in place if nothing else holds its bytes.
    pub fn open(&mut self, block: Bytes) -> Result<Bytes, Violation> {
        if self.finished {
            return Err(Violation::Overlong);
        }
        const FORGED: Violation = Violation::Forged("stream's block");
        let mut block = Vec::from(block);
        let last = block.pop().ok_or(FORGED)?;
        let len = self.cipher.open(&[last], &mut block).ok_or(FORGED)?.len();
        block.truncate(len);
        self.finished = last != 0;
        Ok(block.into())
    }

    /// Checks that the last block has come. Otherwise the stream has been truncated.
    pub fn finish(self) -> Result<(), Violation> {
        if self.finished { Ok(()) } else { Err(Violation::Unfinished) }
    }
}

impl Header {
    fn encode(&self) -> Vec<u8> {
        let Self { job, producer, attempt, consumer, views } = self;
        let mut bytes = [job.0, attempt.0].concat();
        let task = consumer.task.unwrap_or(BROADCAST);
        for number in [producer.stage, producer.task, consumer.stage, consumer.input, task] {
            bytes.put_u32_le(number);
        }
        for (stage, view) in views {
            bytes.put_u32_le(*stage);
            bytes.put_slice(view.as_bytes());
        }
        bytes
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (job, bytes) = bytes.split_first_chunk()?;
        let (attempt, mut bytes) = bytes.split_first_chunk()?;
        let mut number = || bytes.try_get_u32_le().ok();
        let producer = TaskId { stage: number()?, task: number()? };
        let consumer = Consumer {
            stage: number()?,
            input: number()?,
            task: Some(number()?).filter(|task| *task != BROADCAST),
        };
        let view = |mut entry: &[u8]| {
            Some((entry.try_get_u32_le().ok()?, Digest::from_slice(entry).ok()?))
        };
        let views = bytes.chunks(4 + blake3::OUT_LEN).map(view).collect::<Option<_>>()?;
        Some(Self { job: Id(*job), producer, attempt: Id(*attempt), consumer, views })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random_id;

    fn header() -> Header {
        Header {
            job: random_id(),
            producer: TaskId { stage: 1, task: 2 },
            attempt: random_id(),
            consumer: Consumer { stage: 3, input: 4, task: None },
            views: [(0, blake3::hash(b"view"))].into(),
        }
    }

    fn write(secret: &StreamSecret, header: &Header) -> (Vec<u8>, [Vec<u8>; 3]) {
        let (mut writer, sealed) = StreamWriter::new(secret, header);
        (sealed, [writer.block(b"a".into()), writer.block(b"b".into()), writer.last_block(vec![])])
    }

    fn read(
        secret: &StreamSecret,
        header: &[u8],
        blocks: &[&Vec<u8>],
    ) -> Result<Vec<u8>, Violation> {
        let mut reader = Unguarded::open(secret, header)?.admit();
        let mut plaintext = Vec::new();
        for block in blocks {
            plaintext.extend(reader.open(block.to_vec().into())?);
        }
        reader.finish().map(|()| plaintext)
    }

    #[test]
    fn blocks_open_only_all_in_order_under_their_own_header() {
        let (secret, header) = (StreamSecret(random()), header());
        let (sealed, [a, b, end]) = write(&secret, &header);
        let (_, [_, twin, _]) = write(&secret, &header);
        let forged = Err(Violation::Forged("stream's block"));
        assert_eq!(read(&secret, &sealed, &[&a, &b, &end]), Ok(b"ab".to_vec()));
        assert_eq!(read(&secret, &sealed, &[&a, &b]), Err(Violation::Unfinished));
        assert_eq!(read(&secret, &sealed, &[&a, &b, &end, &end]), Err(Violation::Overlong));
        assert_eq!(read(&secret, &sealed, &[&b, &a, &end]), forged);
        assert_eq!(read(&secret, &sealed, &[&a, &end]), forged);
        assert_eq!(read(&secret, &sealed, &[&a, &a, &b, &end]), forged);
        assert_eq!(read(&secret, &sealed, &[&a, &twin, &end]), forged);
        assert_eq!(read(&secret, &sealed, &[&vec![]]), forged);

        let mut early_end = a.clone();
        *early_end.last_mut().unwrap() = 1;
        assert_eq!(read(&secret, &sealed, &[&early_end]), forged);
    }

    #[test]
    fn every_byte_of_a_header_is_authenticated() {
        let (secret, header) = (StreamSecret(random()), header());
        let (sealed, _) = write(&secret, &header);
        assert_eq!(Unguarded::open(&secret, &sealed).unwrap().header(), &header);
        for at in 0..sealed.len() {
            let mut changed = sealed.clone();
            changed[at] ^= 1;
            assert!(Unguarded::open(&secret, &changed).is_err());
            assert!(Unguarded::open(&secret, &sealed[..at]).is_err());
        }
    }
}
