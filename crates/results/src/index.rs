//! The enclave's index: for each application, its entries by tag.
//!
//! The results of one request are concatenated in a *pack*, which the host stores and which is
//! evicted whole. An application can evict only its own packs.

use std::collections::{BTreeMap, HashMap};

use davy_sealed::Digest;
use davy_sealed::keys::OwnerId;
use davy_wire::results::Extent;

/// The overhead charged for each entry, so that a quota also bounds this enclave's memory.
const ENTRY_BYTES: u64 = 512;
const PACK_BYTES: u64 = 1024;

pub type Tag = [u8; 32];

pub struct Index {
    applications: Vec<Application>,
    /// A logical clock, which numbers both packs and their uses.
    clock: u64,
}

/// Proof that an application is on the measured list.
#[derive(Clone, Copy)]
pub struct Admitted(usize);

/// What the enclave keeps of an entry. The sealed result is with the host.
#[derive(Clone, Copy)]
pub struct Record {
    pub challenge: [u8; 32],
    pub locked_key: [u8; 32],
    /// The hash of the sealed result. Its AEAD tag would not be enough, because anyone who has the
    /// input can recover the key.
    pub hash: Digest,
    pub extent: Extent,
}

struct Application {
    key: OwnerId,
    quota: u64,
    used: u64,
    records: HashMap<Tag, Record>,
    packs: HashMap<u64, Pack>,
    /// Each pack's number, by the time of its last use.
    by_use: BTreeMap<u64, u64>,
}

struct Pack {
    tags: Vec<Tag>,
    origins: Vec<u32>,
    cost: u64,
    used_at: u64,
}

impl Index {
    pub fn new(quotas: impl Iterator<Item = (OwnerId, u64)>) -> Self {
        let application = |(key, quota)| {
            let (records, packs, by_use) = Default::default();
            Application { key, quota, used: 0, records, packs, by_use }
        };
        Self { applications: quotas.map(application).collect(), clock: 0 }
    }

    pub fn admit(&self, key: &[u8]) -> Option<Admitted> {
        self.applications.iter().position(|application| application.key.0 == key).map(Admitted)
    }

    /// Advances the clock, and returns a number that no pack has had.
    pub fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    /// Returns the record of the first of `writers` that has one, and marks its pack as used.
    pub fn get(&mut self, tag: &Tag, writers: &[Admitted]) -> Option<Record> {
        let now = self.tick();
        writers.iter().find_map(|writer| {
            let Application { records, packs, by_use, .. } = &mut self.applications[writer.0];
            let record = *records.get(tag)?;
            let pack = packs.get_mut(&record.extent.pack)?;
            by_use.remove(&std::mem::replace(&mut pack.used_at, now));
            by_use.insert(now, record.extent.pack);
            Some(record)
        })
    }

    /// Adds a pack. Returns the packs that it evicted, or `None` if it alone exceeds the quota.
    pub fn put(
        &mut self,
        writer: Admitted,
        pack: u64,
        records: Vec<(Tag, Record)>,
        origins: Vec<u32>,
    ) -> Option<Vec<u64>> {
        let application = &mut self.applications[writer.0];
        let costs = records.iter().map(|(_, record)| ENTRY_BYTES + u64::from(record.extent.len));
        let cost = PACK_BYTES + costs.sum::<u64>();
        let (room, mut evicted) = (application.quota.checked_sub(cost)?, Vec::new());
        while application.used > room
            && let Some((_, oldest)) = application.by_use.pop_first()
        {
            application.remove(oldest);
            evicted.push(oldest);
        }
        let tags = records.iter().map(|(tag, _)| *tag).collect();
        application.packs.insert(pack, Pack { tags, origins, cost, used_at: pack });
        application.by_use.insert(pack, pack);
        application.records.extend(records);
        application.used += cost;
        Some(evicted)
    }

    /// Removes the writer's packs that derive from `origin`, and returns their numbers.
    pub fn withdraw(&mut self, writer: Admitted, origin: u32) -> Vec<u64> {
        let application = &mut self.applications[writer.0];
        let derived = application.packs.iter().filter(|(_, pack)| pack.origins.contains(&origin));
        let derived: Vec<_> = derived.map(|(number, _)| *number).collect();
        derived.iter().for_each(|pack| application.remove(*pack));
        derived
    }
}

impl Application {
    fn remove(&mut self, number: u64) {
        let Some(pack) = self.packs.remove(&number) else { return };
        self.by_use.remove(&pack.used_at);
        self.used -= pack.cost;
        // A later pack may have replaced a tag's record, which must then stay.
        for tag in &pack.tags {
            if self.records.get(tag).is_some_and(|record| record.extent.pack == number) {
                self.records.remove(tag);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANN: Admitted = Admitted(0);
    const BOB: Admitted = Admitted(1);

    /// Returns an index in which each application has room for two packs of one empty result.
    fn index() -> Index {
        Index::new(
            [1, 2].map(|key| (OwnerId([key; 32]), 2 * (PACK_BYTES + ENTRY_BYTES))).into_iter(),
        )
    }

    /// Puts a pack of one entry, whose origin equals its tag.
    fn put(index: &mut Index, writer: Admitted, tag: u8, len: u32) -> Option<Vec<u64>> {
        let extent = Extent { pack: index.tick(), start: 0, len };
        let record =
            Record { challenge: [0; 32], locked_key: [0; 32], hash: blake3::hash(b""), extent };
        index.put(writer, extent.pack, vec![([tag; 32], record)], vec![tag.into()])
    }

    fn has(index: &mut Index, writer: Admitted, tag: u8) -> bool {
        index.get(&[tag; 32], &[writer]).is_some()
    }

    #[test]
    fn a_full_quota_evicts_only_the_writers_least_used_pack() {
        let mut index = index();
        for (writer, tag) in [(BOB, 9), (ANN, 1), (ANN, 2)] {
            assert_eq!(put(&mut index, writer, tag, 0), Some(vec![]));
        }
        assert!(has(&mut index, ANN, 1));
        assert_eq!(put(&mut index, ANN, 3, 0), Some(vec![3]));
        assert_eq!(put(&mut index, ANN, 4, 1 << 20), None);
        assert_eq!([1, 2, 3, 4].map(|tag| has(&mut index, ANN, tag)), [true, false, true, false]);
        assert!(has(&mut index, BOB, 9));
    }

    #[test]
    fn an_entry_outlives_the_pack_of_the_one_that_it_replaced() {
        let mut index = index();
        for tag in [1, 1, 2] {
            put(&mut index, ANN, tag, 0);
        }
        assert!(has(&mut index, ANN, 1));
    }

    #[test]
    fn nobody_writes_or_withdraws_for_another() {
        let mut index = index();
        put(&mut index, ANN, 1, 0);
        assert!(!has(&mut index, BOB, 1));
        assert!(index.withdraw(BOB, 1).is_empty() && index.withdraw(ANN, 2).is_empty());
        assert_eq!(index.withdraw(ANN, 1), [1]);
        assert!(!has(&mut index, ANN, 1));
    }
}
