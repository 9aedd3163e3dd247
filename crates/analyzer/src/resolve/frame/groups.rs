//! `groupBy`, `rollup`, `cube` and `groupingSets`.

use std::cmp::Reverse;

use davy_error::{Result, invalid, unsupported};
use davy_syntax::{Group, GroupType, Node, Select, each};

use crate::{Relation, Scope};

/// A cube repeats each row once for every subset of its keys.
const MAX_CUBE_KEYS: usize = 20;

impl Relation {
    pub(crate) fn aggregate(
        &self,
        scope: &Scope,
        keys: &[Node],
        group_type: &GroupType,
        aggregates: &[Node],
    ) -> Result<Self> {
        let sets = match group_type {
            GroupType::GroupBy => None,
            GroupType::Rollup => {
                Some((0..=keys.len()).rev().map(|len| (0..len).collect()).collect())
            }
            GroupType::Cube => Some(subsets(keys.len())?),
            GroupType::GroupingSets(sets) => {
                Some(each(sets, |set| each(set, |member| self.key_index(scope, keys, member)))?)
            }
        };
        let select = Select::grouped(Group { keys: keys.to_vec(), sets }, aggregates.to_vec());
        self.check_sides(scope, &select.items)?;
        self.select(scope, &select)
    }

    /// Finds the key that names the same column as `member`, or else is written the same.
    fn key_index(&self, scope: &Scope, keys: &[Node], member: &Node) -> Result<usize> {
        let identity = |node: &Node| match self.positions(scope, node) {
            columns if columns.is_empty() => (columns, node.to_string()),
            columns => (columns, String::new()),
        };
        let wanted = identity(member);
        match keys.iter().position(|key| identity(key) == wanted) {
            Some(index) => Ok(index),
            None => invalid!("{member} is in a grouping set; add it to the grouping columns"),
        }
    }
}

/// Returns every subset of `0..count`, the largest first.
fn subsets(count: usize) -> Result<Vec<Vec<usize>>> {
    if count > MAX_CUBE_KEYS {
        unsupported!("a cube of more than {MAX_CUBE_KEYS} columns");
    }
    let members = |bits: u32| (0..count).filter(|key| bits >> key & 1 == 1).collect::<Vec<_>>();
    let mut sets: Vec<_> = (0..1 << count).map(members).collect();
    sets.sort_by_cached_key(|set| (Reverse(set.len()), set.clone()));
    Ok(sets)
}
