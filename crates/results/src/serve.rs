//! Runs the protocol of each connection: evidence, a greeting, and then requests.

use std::io;

use davy_sealed::grant::EnclaveKey;
use davy_sealed::service::{
    Ask, Channel, Entry, Get, MAX_ENTRIES, MAX_ORIGINS, MAX_RESULT, MAX_WRITERS, Put, Reply,
    Request,
};
use davy_tee::Attester;
use davy_wire::results::{Extent, MAX_CONNECTIONS, ToService};
use davy_wire::{Id, Malformed};

use crate::host::Host;
use crate::index::{Admitted, Index, Record, Tag};

enum Connection {
    /// The application has been sent evidence for this key and id.
    Attested(Box<EnclaveKey>, Id),
    Open(Box<Channel>, Admitted),
}

struct Service {
    host: Host,
    index: Index,
}

/// The connection's next state and the answer to send, or `None` if it has broken the protocol.
type Transition = Option<(Connection, Vec<u8>)>;

/// Serves for ever. Only the host can cause an error, which ends the service.
pub fn serve(host: Host, attester: &Attester, index: Index) -> io::Result<()> {
    let mut service = Service { host, index };
    let mut connections: [Option<Connection>; MAX_CONNECTIONS] = std::array::from_fn(|_| None);
    loop {
        let (number, message, is_first) = match service.host.receive()? {
            ToService::Opened { connection, message } => (connection, message, true),
            ToService::Message { connection, message } => (connection, message, false),
            ToService::Data(_) => return Err(Malformed("frame").into()),
        };
        let slot = connections.get_mut(number as usize).ok_or(Malformed("connection number"))?;
        let transition = match slot.take() {
            _ if is_first => attest(attester, &message),
            Some(Connection::Attested(key, id)) => service.greet(*key, id, &message),
            Some(Connection::Open(mut channel, application)) => {
                service.reply(channel.open(message).ok(), application)?.map(|reply| {
                    let sealed = channel.seal(&reply);
                    (Connection::Open(channel, application), sealed)
                })
            }
            None => None,
        };
        let (next, answer) = transition.unzip();
        *slot = next;
        service.host.answer(answer)?;
    }
}

fn attest(attester: &Attester, id: &[u8]) -> Transition {
    let (id, key) = (Id::try_from(id).ok()?, EnclaveKey::generate());
    let evidence = attester.evidence(key.public(), &id.0).ok()?;
    Some((Connection::Attested(key.into(), id), evidence.to_bytes()))
}

impl Service {
    fn greet(&self, key: EnclaveKey, id: Id, greeting: &[u8]) -> Transition {
        let (mut channel, from) = Channel::accept(key, id, greeting).ok()?;
        let (application, welcome) = (self.index.admit(&from.0)?, channel.seal(&Reply::default()));
        Some((Connection::Open(channel.into(), application), welcome))
    }

    fn reply(
        &mut self,
        request: Option<Request>,
        application: Admitted,
    ) -> io::Result<Option<Reply>> {
        match request.and_then(|request| request.ask) {
            Some(Ask::Get(get)) => self.get(&get),
            Some(Ask::Put(put)) => self.put(put, application),
            Some(Ask::Withdraw(origin)) => {
                self.host.remove(&self.index.withdraw(application, origin))?;
                Ok(Some(Reply::default()))
            }
            None => Ok(None),
        }
    }

    fn get(&mut self, Get { tags, writers }: &Get) -> io::Result<Option<Reply>> {
        let ((tags, []), (writers, [])) = (tags.as_chunks(), writers.as_chunks::<32>()) else {
            return Ok(None);
        };
        if tags.len() > MAX_ENTRIES || writers.len() > MAX_WRITERS {
            return Ok(None);
        }
        let writers: Vec<_> = writers.iter().filter_map(|key| self.index.admit(key)).collect();
        let (mut reply, mut found, mut len) = (Reply::default(), Vec::new(), 0);
        for tag in tags {
            if len >= MAX_RESULT {
                break;
            }
            reply.answered += 1;
            if let Some(record) = self.index.get(tag, &writers) {
                len += record.extent.len as usize;
                found.push((tag, record));
            }
        }
        let data = self.host.read(found.iter().map(|(_, record)| record.extent).collect())?;
        let mut rest = &data[..];
        for (tag, Record { challenge, locked_key, hash, extent }) in found {
            match rest.split_off(..extent.len as usize) {
                Some(sealed) if blake3::hash(sealed) == hash => reply.entries.push(Entry {
                    tag: tag.into(),
                    challenge: challenge.into(),
                    locked_key: locked_key.into(),
                    sealed: sealed.into(),
                }),
                _ => reply.damaged += 1,
            }
        }
        Ok(Some(reply))
    }

    fn put(&mut self, put: Put, application: Admitted) -> io::Result<Option<Reply>> {
        let Some(entries) = put.entries().filter(|_| put.origins.len() <= MAX_ORIGINS) else {
            return Ok(None);
        };
        let (pack, mut data) = (self.index.tick(), Vec::new());
        let records = entries.iter().map(|entry| record(entry, pack, &mut data));
        let Some(records) = records.collect() else { return Ok(None) };
        let evicted = self.index.put(application, pack, records, put.origins);
        if let Some(evicted) = &evicted {
            self.host.remove(evicted)?;
            self.host.write(pack, data)?;
        }
        Ok(Some(Reply { over_quota: evicted.is_none(), ..Reply::default() }))
    }
}

/// Appends the entry's result to the pack's `data`. Returns `None` if the entry is malformed.
fn record(entry: &Entry, pack: u64, data: &mut Vec<u8>) -> Option<(Tag, Record)> {
    let len = Some(entry.sealed.len()).filter(|len| *len <= MAX_RESULT)?;
    let record = Record {
        challenge: entry.challenge[..].try_into().ok()?,
        locked_key: entry.locked_key[..].try_into().ok()?,
        hash: blake3::hash(&entry.sealed),
        extent: Extent { pack, start: data.len() as u32, len: len as u32 },
    };
    data.extend_from_slice(&entry.sealed);
    Some((entry.tag[..].try_into().ok()?, record))
}
