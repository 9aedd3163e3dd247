//! `DELETE FROM` and `TRUNCATE TABLE`.

use davy_error::Result;
use davy_syntax::Node;
use davy_syntax::statement::Delete;

use super::{Change, Writable};
use crate::Scope;

pub fn resolve(scope: &Scope, delete: &Delete, writable: Writable) -> Result<Change> {
    let deleted = delete.condition.clone().unwrap_or(Node::boolean(true));
    // A row for which the condition is NULL stays.
    let stays = Node::case([(deleted, Node::boolean(false))], Some(Node::boolean(true)));
    let rows = writable(&delete.table)?.filter(scope, &stays)?;
    Ok(Change::Rewrite { rows, operation: "delete" })
}
