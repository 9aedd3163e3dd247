//! Names of stored objects, and the layout of a job's scratch folder.

use std::{fmt, str::FromStr};

use crate::{Id, Malformed};

const MAX_LEN: usize = 255;

/// The path of an object or folder within a store. It can never point outside the store.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectName(String);

impl ObjectName {
    /// Names the folder that holds all of a job's scratch objects.
    pub fn scratch(job: Id) -> Self {
        Self(format!("jobs/{job}"))
    }

    /// Names the sealed job. Hosts take its removal to mean that the job is over.
    pub fn job(job: Id) -> Self {
        Self::scratch(job).folder("job")
    }

    /// Names the output of one attempt of one task.
    pub fn output(job: Id, output: Id) -> Self {
        Self::scratch(job).folder("outputs").child(output)
    }

    /// Names the folder to which tasks spill.
    pub fn spills(job: Id) -> Self {
        Self::scratch(job).folder("spills")
    }

    /// Names the scheduler's choice of attempts for one stage to read.
    pub fn picks(job: Id, picks: Id) -> Self {
        Self::scratch(job).folder("picks").child(picks)
    }

    /// Names the folder in which hosts on a cluster leave evidence, to ask for grants.
    pub fn evidence(job: Id) -> Self {
        Self::scratch(job).folder("evidence")
    }

    /// Names one owner's grant in answer to the evidence called `request`.
    pub fn grant(job: Id, request: Id, owner: usize) -> Self {
        Self(format!("{}/grants/{request}.{owner}", Self::scratch(job)))
    }

    /// Names the folder that lists the runs of a proposed job, for its other owners to find.
    pub fn runs(proposal: Id) -> Self {
        Self::scratch(proposal)
    }

    /// Names the marker by which an owner says that it is serving grants for this run.
    pub fn ready(job: Id, owner: usize) -> Self {
        Self(format!("{}/ready.{owner}", Self::scratch(job)))
    }

    /// Names the list of a joint job's final outputs, which its other recipients read.
    pub fn result(job: Id) -> Self {
        Self::scratch(job).folder("result")
    }

    /// Names the marker by which a recipient says that it has read the result.
    pub fn taken(job: Id, owner: usize) -> Self {
        Self(format!("{}/taken.{owner}", Self::scratch(job)))
    }

    pub fn child(&self, id: Id) -> Self {
        Self(format!("{self}/{id}"))
    }

    /// Names an entry of the log in this folder. The names sort as their numbers do.
    pub fn numbered(&self, number: u64) -> Self {
        Self(format!("{self}/{number:020}"))
    }

    /// Returns the last segment, if it is the number of an entry.
    pub fn number(&self) -> Option<u64> {
        self.0.rsplit('/').next().filter(|last| last.len() == 20)?.parse().ok()
    }

    pub fn folder(&self, name: &'static str) -> Self {
        Self(format!("{self}/{name}"))
    }

    pub fn with_suffix(&self, suffix: &'static str) -> Self {
        Self(format!("{self}.{suffix}"))
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.rsplit_once('/').map(|(parent, _)| Self(parent.to_owned()))
    }

    pub fn is_child_of(&self, folder: &Self) -> bool {
        self.0.rsplit_once('/').is_some_and(|(parent, _)| parent == folder.0)
    }

    pub fn is_scratch(&self) -> bool {
        self.0.starts_with("jobs/")
    }

    /// Names the folder of reuse entries, under this folder of an owner's tables.
    pub fn reuse_entries(&self) -> Self {
        self.folder("reuse")
    }

    /// Returns whether the name lies in a folder of reuse entries.
    pub fn is_reuse_entry(&self) -> bool {
        self.0.split('/').nth(1) == Some("reuse")
    }

    /// Returns the last segment, if it is an id.
    pub fn id(&self) -> Option<Id> {
        self.0.rsplit('/').next()?.parse().ok()
    }

    /// Returns the name up to the first dot of its last segment.
    pub fn stem(&self) -> Self {
        let last = self.0.rfind('/').unwrap_or(0);
        let end = self.0[last..].find('.').map_or(self.0.len(), |dot| last + dot);
        Self(self.0[..end].to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<Id> for ObjectName {
    fn from(id: Id) -> Self {
        Self(id.to_string())
    }
}

impl FromStr for ObjectName {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'.';
        let segment = |s: &str| !s.is_empty() && !s.starts_with('.') && s.bytes().all(plain);
        if text.len() <= MAX_LEN && text.split('/').all(segment) {
            Ok(Self(text.to_owned()))
        } else {
            Err(Malformed("object name"))
        }
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_inside_its_store() {
        for name in ["", "/etc", "a/../b", "a//b", "a/", ".a", "a\\b", "a b", "A"] {
            assert!(name.parse::<ObjectName>().is_err(), "{name}");
        }
        let grant = ObjectName::grant(Id([1; 16]), Id([2; 16]), 0);
        assert_eq!(grant.as_str().parse(), Ok(grant));
    }
}
