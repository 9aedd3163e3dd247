//! Gives meaning to a plan's names. Expressions hold subqueries, and queries hold expressions, so
//! these modules call one another.

pub mod draws;
pub mod expr;
pub mod library;
pub mod relation;
mod sql;
pub mod subquery;
