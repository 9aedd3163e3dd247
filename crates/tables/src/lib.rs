//! Describes a table: its schema, its versions, and its owner's declarations.
//!
//! Nothing here reads a home or a store, so the planner shares these types with the catalog.

#![forbid(unsafe_code)]

mod declared;
pub mod definition;
pub mod exposed;
mod name;
pub mod oblivious;
pub mod schema;
mod table;

pub use self::declared::Declared;
pub use self::name::{new_name, no_such_table, unqualified};
pub use self::table::{Snapshot, Table};
