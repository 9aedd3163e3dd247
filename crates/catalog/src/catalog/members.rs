//! Lists a table's members, and revokes one.

use davy_error::{Result, refuse};
use davy_sealed::PublicKey;
use davy_sealed::log::{Change, OWNER, Terms};
use davy_tables::unqualified;

use super::Catalog;
use super::directory::Listed;
use super::lookup::{Found, State};

/// What those who hold invitations of format 1 are called, together.
pub(super) const RELEASED_READERS: &str = "earlier-invitations";

/// One of those who can read a table.
#[derive(Debug, Clone)]
pub struct Member {
    pub name: String,
    /// `None` where format 1 did not record it.
    pub key: Option<String>,
    /// `owner`, `writer` or `reader`.
    pub role: &'static str,
    /// The first of the kept versions that this member can read.
    pub from_version: u64,
}

impl Catalog {
    /// Returns all who can read a table's current version, starting with its owner.
    pub async fn members(&self, name: &str) -> Result<Vec<Member>> {
        self.read(&unqualified(name), async |found: &Found| {
            let terms = match &found.state {
                State::Logged(head) => head.terms().clone(),
                State::Released(_) => {
                    let own = found.listed.is_own.then(|| PublicKey::new(self.home.secret()));
                    let owner = own.map(PublicKey::to_bytes).unwrap_or_default();
                    Terms { owner, has_released_readers: true, ..Terms::default() }
                }
            };
            let member = |name: &str, key: &[u8], role, from_version: u64| Member {
                name: name.to_owned(),
                key: PublicKey::from_bytes(key).ok().map(|key| key.to_string()),
                role,
                from_version: from_version.max(found.oldest()),
            };
            let mut all = vec![member(OWNER, &terms.owner, OWNER, 0)];
            for named in &terms.members {
                let role = if named.writes { "writer" } else { "reader" };
                all.push(member(&named.name, &named.key, role, named.from_version));
            }
            all.extend(
                terms.has_released_readers.then(|| member(RELEASED_READERS, &[], "reader", 0)),
            );
            Ok(all)
        })
        .await
    }

    /// Removes the member that has this name or public key, and returns its name. The entries from
    /// here on are under a key that it does not get.
    pub async fn revoke(&self, name: &str, member: &str) -> Result<String> {
        let (listed, member) = (self.owned(name, "revoke a member of").await?, member.trim());
        let (log, name) = (self.log_of(&listed), &listed.name);
        let key = member.parse().ok().map(PublicKey::to_bytes);
        let (mut revoked, mut before) = (RELEASED_READERS.to_owned(), Terms::default());
        let after = log.change(async |head| {
            before = log.terms(head);
            // The member may hold an invitation of format 1 too, or the keys of one.
            let mut terms = Terms { has_released_readers: false, ..before.clone() };
            let mut members = terms.members.iter();
            match members.position(|at| at.name == member || Some(&at.key) == key.as_ref()) {
                Some(at) => revoked = terms.members.remove(at).name,
                None if before.has_released_readers
                    && (member == RELEASED_READERS || key.is_some()) => {}
                None => refuse!(
                    "the table {name} has no member {member}; `davy key members {name}` lists them"
                ),
            }
            Ok(Some(Change { terms: Some(terms), ..Change::default() }))
        });
        let after = after.await?;
        self.warn_of_ended_invitations(name, &before, after.terms());
        Ok(revoked)
    }

    /// Finds one of this owner's tables, to do what only its owner can. `action` names that.
    pub(super) async fn owned(&self, name: &str, action: &str) -> Result<Listed> {
        let name = unqualified(name);
        if self.listed(&name)?.is_some_and(|listed| !listed.is_own) {
            refuse!("only its owner can {action} the table {name}");
        }
        let found = self.find_to_change(&name).await?;
        found.map(|(listed, _)| listed).ok_or_else(|| self.no_such_table(&name))
    }
}
