//! Names of stored objects, and the layout of a job's scratch folder.

use std::{fmt, str::FromStr};

use crate::{Id, Malformed};

const MAX_LEN: usize = 255;

/// The name of an object or folder. It cannot climb out of its store.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectName(String);

impl ObjectName {
    /// The folder that holds all of a job's scratch objects.
    pub fn scratch(job: Id) -> Self {
        Self(format!("jobs/{job}"))
    }

    /// The sealed job. Hosts take its removal to mean that the job is over.
    pub fn job(job: Id) -> Self {
        Self::scratch(job).folder("job")
    }

    /// What one attempt of one task wrote.
    pub fn output(job: Id, output: Id) -> Self {
        Self::scratch(job).folder("outputs").child(output)
    }

    /// The folder of what tasks put away while they run.
    pub fn spills(job: Id) -> Self {
        Self::scratch(job).folder("spills")
    }

    /// The scheduler's choice of attempts for one stage to read.
    pub fn picks(job: Id, picks: Id) -> Self {
        Self::scratch(job).folder("picks").child(picks)
    }

    /// The folder in which enclaves on a cluster ask for grants.
    pub fn evidence(job: Id) -> Self {
        Self::scratch(job).folder("evidence")
    }

    /// One owner's answer to the evidence named `request`.
    pub fn grant(job: Id, request: Id, owner: usize) -> Self {
        Self(format!("{}/grants/{request}.{owner}", Self::scratch(job)))
    }

    /// The folder that names each run of a proposed job, for its other owners to find.
    pub fn runs(proposal: Id) -> Self {
        Self::scratch(proposal)
    }

    /// One owner's word that it will answer this run's evidence.
    pub fn ready(job: Id, owner: usize) -> Self {
        Self(format!("{}/ready.{owner}", Self::scratch(job)))
    }

    /// The outputs of a joint job's last stage, for its other recipients.
    pub fn result(job: Id) -> Self {
        Self::scratch(job).folder("result")
    }

    /// One recipient's word that it has read them.
    pub fn taken(job: Id, owner: usize) -> Self {
        Self(format!("{}/taken.{owner}", Self::scratch(job)))
    }

    pub fn child(&self, id: Id) -> Self {
        Self(format!("{self}/{id}"))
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

    /// The folder of the results that are kept of the tables in this one.
    pub fn kept(&self) -> Self {
        self.folder("reuse")
    }

    pub fn is_kept(&self) -> bool {
        self.0.split('/').nth(1) == Some("reuse")
    }

    /// The last segment, if it is an id.
    pub fn id(&self) -> Option<Id> {
        self.0.rsplit('/').next()?.parse().ok()
    }

    /// The name without what follows the first dot of its last segment.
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
