//! Which columns an owner exposes, and how.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use arrow::datatypes::Schema;
use davy_error::{Error, Result, refuse};
use davy_exposed::{Domain, Kind};
use davy_sealed::exposure::{ExposedColumn, Exposure};
use davy_sealed::keyring::Keyring;
use davy_sealed::random_id;

use crate::catalog::Draft;
use crate::types;

const MAX_FILE_LEN: u64 = 1 << 20;

/// `COLUMN=SCHEME`, or `COLUMN=SCHEME:GROUP`.
#[derive(Debug, Clone)]
pub struct Expose {
    column: String,
    kind: Kind,
    group: String,
}

impl Expose {
    /// Reads a table's section of a TOML file, which has lines such as `age = "order"`.
    pub fn read(path: &Path, table: &str) -> Result<Vec<Self>> {
        let mut text = String::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_FILE_LEN + 1).read_to_string(&mut text))
            .map_err(|cause| Error::unreadable(path, cause))?;
        if text.len() as u64 > MAX_FILE_LEN {
            return Err(Error::unreadable(path, "it is too long to be a list of columns"));
        }
        let sections: BTreeMap<String, BTreeMap<String, String>> =
            toml::from_str(&text).map_err(|cause| {
                let line = cause.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
                let (line, cause) = (line.split('\n').count(), cause.message());
                let remedy = "write [TABLE], and under it lines like COLUMN = \"order\"";
                Error::unreadable(path, format_args!("line {line}: {cause}; {remedy}"))
            })?;
        let wanted = |(name, _): &(&String, _)| name.to_lowercase() == table.to_lowercase();
        let own: Vec<_> = sections.iter().filter(wanted).map(|(_, columns)| columns).collect();
        if own.is_empty() {
            refuse!(
                "{} has no section [{table}]; add one, which may be empty to expose nothing",
                path.display()
            );
        }
        own.into_iter().flatten().map(|(column, how)| Self::new(column, how)).collect()
    }

    fn new(column: &str, how: &str) -> Result<Self> {
        let (scheme, group) = how.split_once(':').map_or((how, None), |(a, b)| (a, Some(b.trim())));
        let Some(kind) = Kind::named(scheme.trim()) else {
            let known = Kind::ALL.map(|kind| kind.to_string()).join(" or ");
            refuse!("there is no scheme '{scheme}' by which to expose {column}; use {known}");
        };
        let is_name =
            |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        if let Some(group) = group.filter(|group| !is_name(group)) {
            refuse!(
                "'{group}' is not a valid name for a group; use letters, digits and underscores"
            );
        }
        let group = group.unwrap_or_default().to_lowercase();
        Ok(Self { column: column.to_owned(), kind, group })
    }
}

impl FromStr for Expose {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.rsplit_once('=') {
            Some((column, how)) => Self::new(column.trim(), how),
            None => {
                refuse!("'{text}' is not like COLUMN=equality, COLUMN=order or COLUMN=order:GROUP")
            }
        }
    }
}

/// What the version that a draft makes is to expose.
///
/// Rows that are appended go under the keys of those before them, unless the owner's secret has
/// been rotated since. Any other write draws a new salt.
pub fn exposure(draft: &Draft, schema: &Schema, keys: &Keyring) -> Result<Option<Exposure>> {
    let (mut columns, secret) = (declared(draft, schema)?, keys.newest_first().len() as u32 - 1);
    if let Some(kept) = &draft.kept {
        let old = kept.manifest.exposure.clone().unwrap_or_default();
        let is_same = columns.len() == old.columns.len()
            && columns.iter().all(|column| old.columns.contains(column));
        if !(is_same || columns.is_empty()) {
            refuse!(
                "the table {} was not exposed like that; only an overwrite changes what is exposed",
                kept.manifest.name
            );
        }
        if draft.appends() && old.secret == secret {
            return Ok(kept.manifest.exposure.clone());
        }
        columns = old.columns;
    }
    Ok((!columns.is_empty()).then(|| Exposure { columns, salt: random_id().0.to_vec(), secret }))
}

fn declared(draft: &Draft, schema: &Schema) -> Result<Vec<ExposedColumn>> {
    let mut columns: Vec<ExposedColumn> = Vec::new();
    for Expose { column: name, kind, group } in &draft.declared.exposed {
        let at = draft.declared.place(name, schema)?;
        let of = schema.field(at).data_type();
        if draft.declared.oblivious {
            refuse!(
                "an oblivious table cannot expose {name}; leave out --expose or --oblivious, and \
                 copy from an oblivious table with davy.oblivious=false"
            );
        }
        if Domain::new(of, *kind, false).is_none() {
            refuse!("{kind} is for {}, and {name} is {}", kind.takes(), types::name(of));
        }
        let new =
            ExposedColumn { column: at as u32, scheme: kind.to_string(), group: group.clone() };
        match columns.iter().find(|known| known.column == new.column) {
            Some(known) if *known == new => {}
            Some(_) => {
                refuse!("{name} is exposed in two ways; choose one, as order shows equality too")
            }
            None => columns.push(new),
        }
    }
    columns.sort_by_key(|column| column.column);
    Ok(columns)
}
