//! `INSERT INTO` and `INSERT OVERWRITE`.

use davy_error::Result;
use davy_syntax::statement::Insert;

use super::{Change, Writable};
use crate::Scope;

pub fn resolve(scope: &Scope, insert: &Insert, writable: Writable) -> Result<Change> {
    let (rows, table) = (scope.relation(&insert.query)?, writable(&insert.table)?);
    let listed = if insert.by_name { rows.names() } else { insert.columns.clone() };
    let names = if listed.is_empty() { table.names() } else { listed };
    let rows = rows.fitted(scope, &table, &names)?;
    Ok(if insert.overwrite { Change::Overwrite(rows) } else { Change::Append(rows) })
}
