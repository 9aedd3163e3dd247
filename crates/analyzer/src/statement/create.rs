//! `CREATE TABLE`.

use davy_error::Result;
use davy_syntax::statement::CreateTable;

use super::Change;
use crate::Scope;

pub fn resolve(scope: &Scope, create: &CreateTable) -> Result<Change> {
    let CreateTable { replace, if_missing, .. } = *create;
    Ok(Change::Create { rows: scope.relation(&create.rows)?, replace, if_missing })
}
