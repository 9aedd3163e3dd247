//! Shares a table with a colleague, and accepts one that is shared.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use davy_error::{Error, Result, refuse};
use davy_sealed::invitation::{self, PublicKey};
use davy_tables::{new_name, no_such_table, unqualified};

use super::Catalog;
use crate::home::Pin;

const MAX_LEN: u64 = 128 << 10;

impl Catalog {
    /// Returns this home's public key, in the form that users exchange.
    pub fn public_key(&self) -> String {
        PublicKey::new(self.home.secret()).to_string()
    }

    /// Writes an invitation that only `colleague` can open.
    pub async fn share(
        &self,
        name: &str,
        colleague: &str,
        to: &Path,
        reveals_groups: bool,
    ) -> Result<()> {
        let to = self.places.file(to)?;
        let (name, colleague, mut locked) =
            (unqualified(name), public_key(colleague)?, self.home.lock()?);
        self.announce_one(&mut locked, &name).await?;
        let pin = locked.pins.tables.get(&name).ok_or_else(|| no_such_table(&name))?;
        if pin.invitation.is_some() {
            refuse!("only its owner can share the table {name}");
        }
        let Ok(invitation) =
            invitation::invite(&self.home.keys, pin.table()?, &pin.head(&name)?, &colleague)
        else {
            refuse!("nothing can be encrypted to that public key");
        };
        self.note_sharing(&mut locked, &name, reveals_groups).await?;
        to.create(&invitation)
    }

    /// Adds the table of an invitation that `owner` has signed, and returns its name here.
    pub fn accept(&self, file: &Path, owner: &str, name: Option<&str>) -> Result<String> {
        let (owner, mut bytes) = (public_key(owner)?.owner, Vec::new());
        File::open(file)
            .and_then(|opened| opened.take(MAX_LEN).read_to_end(&mut bytes))
            .map_err(|cause| Error::unreadable(file, cause))?;
        let Some((access, head)) =
            invitation::accept(&self.home.keys, &bytes).filter(|(access, _)| access.owner == owner)
        else {
            return Err(Error::integrity(format!(
                "{} is not an invitation from that owner to this home",
                file.display()
            )));
        };
        let (name, mut locked) = (new_name(name.unwrap_or(&head.name))?, self.home.lock()?);
        let mut pin = Pin::new(access.table, &head);
        match locked.pins.tables.get(&name) {
            // Compare the owner too: whoever writes an invitation can put any table id in it.
            Some(known)
                if known.invitation.is_none()
                    || (self.access(known)?.owner, known.table()?) != (owner, access.table) =>
            {
                refuse!(
                    "the table {name} already exists; accept this one under another name, with --as"
                )
            }
            // An old invitation must not move the pin back.
            Some(known) if !known.is_behind(&head) => pin = known.clone(),
            _ => {}
        }
        pin.invitation = Some(hex::encode(bytes));
        locked.pins.tables.insert(name.clone(), pin);
        locked.save().map(|()| name)
    }
}

fn public_key(text: &str) -> Result<PublicKey> {
    text.trim()
        .parse()
        .or_else(|_| refuse!("that is not a whole public key; `davy key show` prints one"))
}
