//! Makes a colleague a member of a table, and accepts an invitation to one.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use davy_error::{Error, Result, refuse};
use davy_sealed::PublicKey;
use davy_sealed::invitation::{self, Invitation, Start};
use davy_sealed::log::{self, Change, MAX_MEMBERS, OWNER, Terms};
use davy_tables::new_name;

use super::Catalog;
use super::directory::Listed;
use super::lookup::{Found, State};
use super::members::RELEASED_READERS;
use super::widening::{check_exposure, groups};
use crate::home::ReleasedPin;

const MAX_LEN: u64 = 4 << 20;
const MAX_NAME_LEN: usize = 64;
/// How much of its public key a member with no other name is called by.
const SHORT_KEY_LEN: usize = 17;

/// What a member is given.
#[derive(Debug, Clone, Default)]
pub struct Grant {
    /// What to call the member.
    pub name: Option<String>,
    pub writes: bool,
    /// Whether the member gets the versions before the current one too.
    pub has_history: bool,
    /// Whether the owner accepts what the member learns from a group of exposed columns.
    pub reveals_groups: bool,
}

impl Catalog {
    /// Returns this home's public key, in the form that users exchange.
    pub fn public_key(&self) -> String {
        PublicKey::new(self.home.secret()).to_string()
    }

    /// Makes `colleague` a member, or changes its role, and writes an invitation that only it can
    /// open.
    pub async fn share(&self, name: &str, colleague: &str, to: &Path, grant: &Grant) -> Result<()> {
        let (to, colleague) = (self.places.file(to)?, public_key(colleague)?);
        if self.home.keys.newest_first().any(|secret| secret.owner() == colleague.owner) {
            refuse!(
                "that is this home's own key; a copy or a restored backup of it needs no invitation"
            );
        }
        to.check_is_new()?;
        let listed = self.owned(name, "share").await?;
        let log = self.log_of(&listed);
        let head = log.change(async |head| {
            let mut terms = log.terms(head);
            let given = terms.member(colleague.owner).map(|known| known.from_version);
            let member = admit(&mut terms, &colleague, grant, head.entry.version)?;
            let gains_history = given.is_none_or(|given| member.from_version < given);
            let first = if gains_history && !member.reveals_groups {
                member.from_version
            } else {
                head.entry.version
            };
            let found = Found { listed: listed.clone(), state: State::Logged(head.clone()) };
            self.check_grant(&found, first, &member, &terms).await?;
            Ok(Some(Change { terms: Some(terms), ..Change::default() }))
        });
        let head = head.await?;
        let has_history =
            head.terms().member(colleague.owner).is_some_and(|at| at.from_version == 1);
        let history = match has_history {
            true => Some(log.charters_since(&head, head.terms().oldest).await?),
            false => None,
        };
        let (table, grant) = ((listed.access.table, listed.name.as_str()), &head.entry);
        to.create(&invitation::invite(
            &self.home.keys,
            table,
            &colleague,
            grant,
            history.as_deref(),
        )?)
    }

    /// Adds the table of an invitation that `owner` has signed, and returns its name here.
    pub async fn accept(&self, file: &Path, owner: &str, name: Option<&str>) -> Result<String> {
        let (owner, mut bytes) = (public_key(owner)?.owner, Vec::new());
        File::open(file)
            .and_then(|opened| opened.take(MAX_LEN).read_to_end(&mut bytes))
            .map_err(|cause| Error::unreadable(file, cause))?;
        let opened = invitation::accept(&self.home.keys, &bytes);
        let Some(Invitation { access, name: owners_name, start }) =
            opened.filter(|opened| opened.access.log.owner() == owner)
        else {
            return Err(Error::integrity(format!(
                "{} is not an invitation from that owner to this home",
                file.display()
            )));
        };
        let name = new_name(name.unwrap_or(&owners_name))?;
        let listed = Listed { name, access, is_own: false, is_logged: true, released: None };
        let known = self.listed(&listed.name)?;
        if known.as_ref().is_some_and(|known| !replaces(&listed, &start, known)) {
            refuse!(
                "the table {} already exists; accept this one under another name, with --as",
                listed.name
            );
        }
        if let Start::Entry(grant) = &start {
            let log = self.log_of(&listed);
            log.check_owner(grant)?;
            log.pin(&log.open_head((**grant).clone())?, None).await?;
        }
        let (name, invitation) = (listed.name, hex::encode(bytes));
        self.home.change_tables(|tables| {
            let pin = tables.released.get(&name).filter(|pin| pin.invitation.is_some()).cloned();
            match (start, pin) {
                (Start::Entry(_), pin) => {
                    pin.and_then(|_| tables.released.remove(&name));
                    tables.invitations.insert(name.clone(), invitation);
                }
                // An old invitation must not take the home back.
                (Start::Head(_), _) if known.is_some() => {}
                (Start::Head(head), _) => {
                    let pin = ReleasedPin::new(listed.access.table, &head, Some(invitation));
                    tables.released.insert(name.clone(), pin);
                }
            }
            Ok(name)
        })
    }

    /// Refuses a grant that the exposed columns of the versions from `first` on do not allow.
    async fn check_grant(
        &self,
        found: &Found,
        first: u64,
        member: &log::Member,
        terms: &Terms,
    ) -> Result<()> {
        let name = &found.listed.name;

        let mut versions = self.versions_from(found, first.max(found.oldest()));
        while let Some(stored) = versions.step().await? {
            let manifest = self.load_stored(&found.listed, stored).await?.manifest;
            let exposure = manifest.exposure.as_ref();
            if let Some(group) = groups(exposure).next().filter(|_| !member.reveals_groups) {
                refuse!(
                    "version {} of the table {name} exposes a column in the group {group}, so a \
                     colleague could read the same values in all the group's tables; give \
                     --reveal-groups to accept that, or share a copy that has no group",
                    manifest.version
                );
            }
            if manifest.version == found.version() {
                check_exposure(name, exposure, terms)?;
            }
        }
        Ok(())
    }
}

/// Puts `key` among the members with the role that `grant` gives, and returns its record. What it
/// was given to read before cannot be taken back, and so stays.
fn admit(terms: &mut Terms, key: &PublicKey, grant: &Grant, version: u64) -> Result<log::Member> {
    let at = terms.members.iter().position(|member| member.key.starts_with(&key.owner.0));
    let known = at.map(|at| terms.members.remove(at));
    if known.as_ref().is_some_and(|known| known.key != key.to_bytes()) {
        refuse!("that public key is half of a member's and half another; ask for it again");
    }
    let name = match (&grant.name, &known) {
        (Some(name), _) => name.trim().to_owned(),
        (None, Some(known)) => known.name.clone(),
        (None, None) => format!("{:.SHORT_KEY_LEN$}", key.to_string()),
    };
    if !(1..=MAX_NAME_LEN).contains(&name.len()) || name.contains(char::is_control) {
        refuse!("a member's name has 1 to {MAX_NAME_LEN} bytes, and no control character");
    }
    let taken = terms.members.iter().map(|member| member.name.as_str());
    if taken
        .chain([OWNER, RELEASED_READERS])
        .any(|taken| taken.to_lowercase() == name.to_lowercase())
    {
        refuse!("the name {name} is taken among the table's members; choose another with --name");
    }
    if terms.members.len() >= MAX_MEMBERS {
        refuse!("a table can have up to {MAX_MEMBERS} members; revoke one first");
    }
    let given = known.as_ref().map_or(version, |known| known.from_version);
    let member = log::Member {
        key: key.to_bytes(),
        name,
        writes: grant.writes,
        granted_at: terms.signed_at,
        from_version: if grant.has_history { 1 } else { given },
        reveals_groups: grant.reveals_groups || known.is_some_and(|known| known.reveals_groups),
    };
    terms.members.insert(at.unwrap_or(terms.members.len()), member.clone());
    Ok(member)
}

/// Returns whether an invitation is to the table that `known` names. Whoever writes one can put any
/// table in it, so it must be from the same key, or from one to which that key was rotated.
fn replaces(invited: &Listed, start: &Start, known: &Listed) -> bool {
    let (new, old) = (&invited.access.log, &known.access.log);
    let is_rotated =
        matches!(start, Start::Entry(grant) if grant.charter.succeeds(old.owner(), old));
    !known.is_own && new.folder == old.folder && (new.owner() == old.owner() || is_rotated)
}

fn public_key(text: &str) -> Result<PublicKey> {
    text.trim()
        .parse()
        .or_else(|_| refuse!("that is not a whole public key; `davy key show` prints one"))
}
