//! Checks and normalises the names of tables.

use davy_error::{Error, Result, refuse};

const MAX_NAME_LEN: usize = 255;

/// Checks the name of a table that is to be made, and returns it as it is stored.
pub fn new_name(name: &str) -> Result<String> {
    let name = unqualified(name);
    if !(1..=MAX_NAME_LEN).contains(&name.len())
        || !name.chars().all(|c| c.is_alphanumeric() || c == '_')
    {
        refuse!(
            "{name:?} is not a valid table name; use up to {MAX_NAME_LEN} letters, digits and underscores"
        );
    }
    Ok(name)
}

pub fn no_such_table(name: &str) -> Error {
    Error::analysis(format!(
        "there is no table {name}; `davy tables` lists those that this home has"
    ))
    .with_class("TABLE_OR_VIEW_NOT_FOUND")
}

/// Returns a name in lower case, without backticks or the default database: `Default.T` gives `t`.
pub fn unqualified(name: &str) -> String {
    let name = name.to_lowercase().replace('`', "");
    let prefixes = ["spark_catalog.default.", "default."];
    prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(&name).to_owned()
}
