//! Parses the declarations that expose columns, from options or from a TOML file.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use davy_error::{Error, Result, refuse};
use davy_exposed::SchemeKind;

const MAX_FILE_LEN: u64 = 1 << 20;

/// One column to expose, written as `COLUMN=SCHEME` or `COLUMN=SCHEME:GROUP`.
#[derive(Debug, Clone)]
pub struct Expose {
    pub column: String,
    pub kind: SchemeKind,
    /// The group of columns with which this one shares a key. Empty if there is none.
    pub group: String,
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
        let Some(kind) = SchemeKind::named(scheme.trim()) else {
            let known = SchemeKind::ALL.map(|kind| kind.to_string()).join(" or ");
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
