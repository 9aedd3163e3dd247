//! `GROUP BY`, with its many ways to write grouping sets.

use davy_error::{Result, unsupported};
use sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, FunctionArguments, GroupByExpr, GroupByWithModifier,
};

use super::node;
use crate::{Group, Node, each, same};

/// The most grouping sets in one query: as many as a cube of 12 keys has.
const MAX_SETS: usize = 4096;

type Set<'e> = Vec<&'e Expr>;

pub fn group(clause: &GroupByExpr) -> Result<Option<Group>> {
    let (items, modifiers) = match clause {
        GroupByExpr::All(modifiers) if modifiers.is_empty() => {
            return Ok(Some(Group { keys: vec![Node::star()], sets: None }));
        }
        GroupByExpr::Expressions(items, _) if items.is_empty() => return Ok(None),
        GroupByExpr::Expressions(items, modifiers) if modifiers.len() < 2 => (items, modifiers),
        other => unsupported!("{other}"),
    };
    let each_alone = || items.iter().map(members).collect();
    let mut keys: Set = items.iter().flat_map(members).collect();
    let sets = match modifiers.first() {
        None if !items.iter().any(|item| expand(item).is_some()) => {
            return Ok(Some(Group { keys: each(keys, node)?, sets: None }));
        }
        None => {
            keys = items.iter().flat_map(mentioned).collect();
            product(items.iter().map(sets_of))?
        }
        Some(GroupByWithModifier::Rollup) => rollup(each_alone()),
        Some(GroupByWithModifier::Cube) => cube(each_alone())?,
        Some(GroupByWithModifier::GroupingSets(sets)) => sets_of(sets)?,
        Some(other) => unsupported!("GROUP BY {other}"),
    };
    let mut place = |key| {
        keys.iter().position(|known| *known == key).unwrap_or_else(|| {
            keys.push(key);
            keys.len() - 1
        })
    };
    let sets = sets.into_iter().map(|set| set.into_iter().map(&mut place).collect()).collect();
    Ok(Some(Group { keys: each(keys, node)?, sets: Some(sets) }))
}

#[derive(PartialEq)]
enum SetsKind {
    Rollup,
    Cube,
    Listed,
}

/// Returns the parts of `ROLLUP`, `CUBE` or `GROUPING SETS`. Inside the last, the others arrive as calls.
fn expand(item: &Expr) -> Option<(SetsKind, Vec<Set<'_>>)> {
    let (kind, parts) = match item {
        Expr::Rollup(parts) => (SetsKind::Rollup, parts),
        Expr::Cube(parts) => (SetsKind::Cube, parts),
        Expr::GroupingSets(parts) => (SetsKind::Listed, parts),
        Expr::Function(call) if let FunctionArguments::List(list) = &call.args => {
            let name = call.name.to_string();
            let kind = [("rollup", SetsKind::Rollup), ("cube", SetsKind::Cube)]
                .into_iter()
                .find(|(word, _)| same(word, &name))?
                .1;
            let parts = list.args.iter().map(|arg| match arg {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(part)) => Some(members(part)),
                _ => None,
            });
            return Some((kind, parts.collect::<Option<_>>()?));
        }
        _ => return None,
    };
    Some((kind, parts.iter().map(|part| part.iter().collect()).collect()))
}

fn sets_of(item: &Expr) -> Result<Vec<Set<'_>>> {
    match expand(item) {
        None => Ok(vec![members(item)]),
        Some((SetsKind::Rollup, parts)) => Ok(rollup(parts)),
        Some((SetsKind::Cube, parts)) => cube(parts),
        Some((SetsKind::Listed, parts)) => {
            Ok(each(parts, |part| product(part.into_iter().map(sets_of)))?.concat())
        }
    }
}

/// Returns the keys in the order in which they are written.
fn mentioned(item: &Expr) -> Set<'_> {
    expand(item).map_or_else(
        || members(item),
        |(_, parts)| parts.into_iter().flatten().flat_map(mentioned).collect(),
    )
}

fn members(item: &Expr) -> Set<'_> {
    if let Expr::Tuple(members) = item { members.iter().collect() } else { vec![item] }
}

fn rollup(parts: Vec<Set<'_>>) -> Vec<Set<'_>> {
    (0..=parts.len()).rev().map(|len| parts[..len].concat()).collect()
}

fn cube(parts: Vec<Set<'_>>) -> Result<Vec<Set<'_>>> {
    product(parts.into_iter().map(|part| Ok(vec![part, vec![]])))
}

/// Returns the union of each choice of one set from each list.
fn product<'e>(mut lists: impl Iterator<Item = Result<Vec<Set<'e>>>>) -> Result<Vec<Set<'e>>> {
    lists.try_fold(vec![vec![]], |sets: Vec<Set>, list| {
        let list = list?;
        if sets.len() * list.len() > MAX_SETS {
            unsupported!("more than {MAX_SETS} grouping sets");
        }
        Ok(sets
            .iter()
            .flat_map(|set| list.iter().map(move |more| [&**set, more].concat()))
            .collect())
    })
}
