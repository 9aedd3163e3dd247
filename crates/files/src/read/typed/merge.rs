//! Merges the schemas of files, as Spark's option `mergeSchema` does.

use std::collections::HashMap;

use davy_error::{Result, invalid};
use davy_functions::{Member, Type};

/// Adds the members that `merged` lacks, at its end, and merges those that both have.
pub fn members(merged: &mut Vec<Member>, more: &[Member]) -> Result<()> {
    let places: HashMap<_, _> =
        merged.iter().map(|member| member.name.to_lowercase()).zip(0..).collect();
    for member in more {
        match places.get(&member.name.to_lowercase()) {
            Some(&at) => merge(&mut merged[at as usize].ty, &member.ty, &member.name)?,
            None => merged.push(member.clone()),
        }
    }
    Ok(())
}

fn merge(merged: &mut Type, other: &Type, name: &str) -> Result<()> {
    match (merged, other) {
        (Type::Struct(merged), Type::Struct(more)) => members(merged, more)?,
        (Type::Array(merged), Type::Array(other)) => merge(merged, other, name)?,
        (Type::Map(key, value), Type::Map(other_key, other_value)) => {
            merge(key, other_key, name)?;
            merge(value, other_value, name)?;
        }
        (Type::Decimal(precision, scale), Type::Decimal(other, same)) if scale == same => {
            *precision = *other.max(precision)
        }
        (merged, other) if merged == other => {}
        (merged, other) => invalid!(
            class = "CANNOT_MERGE_SCHEMAS",
            "the column {name} is {other}, but {merged} in the files before it; give a schema"
        ),
    }
    Ok(())
}
