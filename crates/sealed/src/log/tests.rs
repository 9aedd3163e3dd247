//! Who can open an entry, and who can sign one.

use davy_wire::Id;

use super::*;
use crate::access::Access;
use crate::invitation::{accept, invite};
use crate::keyring::Keyring;
use crate::{PublicKey, random_id};

struct Team {
    owner: Keyring,
    table: Id,
    entries: Vec<Opened>,
}

impl Team {
    fn new() -> Self {
        let (owner, table) = (Keyring::generate(), random_id());
        let first = Opened::first((&Access::own(&owner, table).log, &owner), 1, append()).unwrap();
        Self { owner, table, entries: vec![first] }
    }

    fn access(&self) -> Access {
        Access::own(&self.owner, self.table)
    }

    fn head(&self) -> &Opened {
        self.entries.last().unwrap()
    }

    fn commit(&mut self, change: Change) {
        let next = self.head().next((&self.access().log, &self.owner), change).unwrap();
        assert!(next.is_child_of(self.head()));
        self.entries.push(next);
    }

    fn set_members(&mut self, members: &[(&Keyring, bool)]) {
        let member = |(keys, writes): &(&Keyring, bool)| Member {
            key: PublicKey::new(keys.current()).to_bytes(),
            writes: *writes,
            ..Member::default()
        };
        let terms = Terms { members: members.iter().map(member).collect(), ..Terms::default() };
        self.commit(Change { terms: Some(terms), ..Change::default() });
    }

    fn invitation(&self, member: &Keyring, has_history: bool) -> Vec<u8> {
        let history = Vec::from_iter(self.entries.iter().rev().cloned().map(Into::into));
        let (key, history) =
            (PublicKey::new(member.current()), has_history.then_some(&history[..]));
        invite(&self.owner, (self.table, "t"), &key, &self.head().entry, history).unwrap()
    }

    fn invited(&self, member: &Keyring, has_history: bool) -> Access {
        accept(member, &self.invitation(member, has_history)).unwrap().access
    }

    fn opened_by(&self, access: &Access, keys: &Keyring) -> Vec<u64> {
        let open = |at: &Opened| Opened::new(at.entry.clone(), (&access.log, keys), None).ok();
        self.entries.iter().filter_map(open).map(|opened| opened.entry.number).collect()
    }

    fn judge(&self, entry: Entry) -> Result<(), Unopened> {
        Opened::new(entry, (&self.access().log, &self.owner), None).map(drop)
    }
}

fn append() -> Change {
    Change { version: Some(Version::default()), ..Change::default() }
}

#[test]
fn a_member_opens_the_entries_from_its_grant_to_its_revocation() {
    let (mut team, [plain, historian]) = (Team::new(), [(); 2].map(|()| Keyring::generate()));
    team.set_members(&[(&plain, false), (&historian, false)]);
    let [access, with_history] = [team.invited(&plain, false), team.invited(&historian, true)];
    team.commit(append());
    team.set_members(&[(&historian, false)]);
    team.commit(append());
    assert_eq!(team.opened_by(&access, &plain), [1, 2]);
    assert_eq!(team.opened_by(&with_history, &historian), [0, 1, 2, 3, 4]);
    assert_eq!(team.opened_by(&access, &Keyring::generate()), [0; 0]);
}

#[test]
fn a_writer_may_sign_a_version_and_nothing_else() {
    let (mut team, [writer, reader]) = (Team::new(), [(); 2].map(|()| Keyring::generate()));
    team.set_members(&[(&writer, true), (&reader, false)]);
    let log = team.invited(&writer, false).log;
    let by =
        |keys, change| team.head().next((&log, keys), change).map(|next| team.judge(next.entry));
    assert_eq!(by(&writer, append()), Ok(Ok(())));
    assert_eq!(by(&writer, Change::default()), Ok(Err(Unopened::Forged)));
    let terms = Some(team.head().terms().clone());
    assert_eq!(by(&writer, Change { terms, ..append() }), Ok(Err(Unopened::Forged)));
    assert!(by(&reader, append()).is_err());
}

#[test]
fn an_entry_opens_only_whole_and_in_its_own_log() {
    let mut team = Team::new();
    team.commit(append());
    let entry = team.head().entry.clone();
    assert_eq!(team.judge(entry.clone()), Ok(()));
    let other = Access::own(&team.owner, random_id());
    assert_eq!(team.opened_by(&other, &team.owner), [0; 0]);
    for at in (0..entry.bytes().len()).step_by(7) {
        let mut changed = entry.bytes().to_vec();
        changed[at] ^= 1;
        for bytes in [changed.into(), entry.bytes().slice(..at)] {
            assert!(
                Entry::parse(bytes).ok().is_none_or(|entry| team.judge(entry).is_err()),
                "{at}"
            );
        }
    }
}

#[test]
fn a_rotation_is_signed_by_both_keys() {
    let mut team = Team::new();
    let (old, stranger) = (team.access().log, Keyring::generate().current().owner());
    team.owner = team.owner.rotated();
    team.set_members(&[]);
    let charter = &team.head().entry.charter;
    assert!(charter.succeeds(old.owner(), &old) && !charter.succeeds(stranger, &old));
    assert_ne!(charter.owner, old.owner());
}

#[test]
fn nothing_follows_a_drop_or_brings_back_an_earlier_charter() {
    let mut team = Team::new();
    team.set_members(&[(&Keyring::generate(), true)]);
    let mut stale = Team { entries: team.entries.clone(), owner: team.owner.clone(), ..team };
    team.set_members(&[]);
    (0..3).for_each(|_| stale.commit(append()));
    assert!(stale.head().entry.may_follow(&team.entries[1].entry));
    assert!(!stale.head().entry.may_follow(&team.head().entry));

    team.commit(Change { terms: Some(Terms::default()), drops: true, ..Change::default() });
    assert!(team.head().next((&team.access().log, &team.owner), append()).is_err());
}

#[test]
fn an_invitation_opens_only_whole_and_for_its_member() {
    let (team, member) = (Team::new(), Keyring::generate());
    let invitation = team.invitation(&member, false);
    let access = accept(&member.rotated(), &invitation).unwrap().access;
    assert_eq!((access.log.owner(), access.table), (team.owner.current().owner(), team.table));
    assert!(accept(&Keyring::generate(), &invitation).is_none());
    for at in (0..invitation.len()).step_by(7) {
        let mut changed = invitation.clone();
        changed[at] ^= 1;
        assert!(accept(&member, &changed).is_none());
    }
}
