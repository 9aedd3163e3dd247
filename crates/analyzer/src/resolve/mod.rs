//! Gives meaning to a plan's names. Expressions hold subqueries, and queries hold expressions, so
//! these modules call one another.

pub mod draws;
pub mod expr;
pub mod frame;
pub mod library;
mod plan;
pub mod relation;
pub mod subquery;
