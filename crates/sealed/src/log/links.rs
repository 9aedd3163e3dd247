//! The hashes by which one item of a chain commits to those before it.
//!
//! Item `n` links to `n - 1`, and to each number that clearing that one's lowest set bit, again and
//! again, gives: 14 links to 13, 12, 8 and 0. So an item's links follow from its parent's alone, and
//! each step towards an earlier item fixes one more bit of its number.

use std::iter::successors;

use davy_wire::Malformed;
use prost::Message;

use super::Checkpoint;
use crate::Digest;

#[derive(Clone, PartialEq, Message)]
pub struct Link {
    /// The number of the log's entry in which the item is found.
    #[prost(uint64, tag = "1")]
    pub entry: u64,
    #[prost(bytes, tag = "2")]
    hash: Vec<u8>,
}

/// The links of the item with one number, nearest first.
#[derive(Debug, Clone, Default)]
pub struct Links {
    number: u64,
    links: Vec<Link>,
}

impl Link {
    pub fn leads_to(&self, hash: Digest) -> bool {
        hash == self.hash[..]
    }

    /// Returns the checkpoint of the entry that a link between entries leads to.
    pub fn checkpoint(&self) -> Option<Checkpoint> {
        Some(Checkpoint { number: self.entry, hash: Digest::from_slice(&self.hash).ok()? })
    }
}

impl Links {
    /// Returns each earlier item's number with the link to it, nearest first.
    pub fn iter(&self) -> impl Iterator<Item = (u64, &Link)> {
        targets(self.number).zip(&self.links)
    }

    /// Returns the longest link that does not pass `number`, or `None` unless that is earlier.
    pub fn towards(&self, number: u64) -> Option<(u64, &Link)> {
        self.iter().take_while(|(target, _)| *target >= number).last()
    }

    pub(super) fn new(number: u64, links: Vec<Link>) -> Result<Self, Malformed> {
        let is_whole = targets(number).count() == links.len();
        is_whole.then_some(Self { number, links }).ok_or(Malformed("list of links"))
    }

    /// Returns the links of the next item, given where this one is and its hash.
    pub(super) fn next(&self, entry: u64, hash: Digest) -> Vec<Link> {
        let kept = self.iter().filter(|(target, _)| target & self.number == *target);
        let own = Link { entry, hash: hash.as_bytes().to_vec() };
        [own].into_iter().chain(kept.map(|(_, link)| link.clone())).collect()
    }

    pub(super) fn are(&self, links: &[Link]) -> bool {
        self.links == links
    }
}

fn targets(number: u64) -> impl Iterator<Item = u64> {
    successors(number.checked_sub(1), |target| Some(target & target.checked_sub(1)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_earlier_item_is_reached_in_a_step_for_each_bit() {
        let hash = |number: u64| blake3::hash(&number.to_le_bytes());
        let mut all = vec![Links::default()];
        for number in 0..300 {
            let next = all[number as usize].next(number, hash(number));
            all.push(Links::new(number + 1, next).unwrap());
        }
        for (from, to) in (0..=300).flat_map(|from| (0..from).map(move |to| (from, to))) {
            let step = |at: &u64| {
                let (target, link) = all[*at as usize].towards(to)?;
                assert!(link.entry == target && link.leads_to(hash(target)));
                Some(target)
            };
            let path: Vec<_> = successors(Some(from), step).collect();
            assert!(path.last() == Some(&to) && path.len() <= 10, "{path:?}");
        }
    }
}
