//! The paths of `get_json_object`, such as `$.a[0]['b'][*]`.

use super::tree::{Json, array};
use crate::scanner::Scanner;

pub enum PathStep {
    Key(String),
    Index(usize),
    Each,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// A string is given without its quotes.
    Raw,
    Quoted,
    /// An array is given as its elements.
    Flat,
}

/// Parses a path, or returns `None` if it can match nothing.
pub fn parse(path: &str) -> Option<Vec<PathStep>> {
    let (mut path, mut steps) = (Scanner::new(path.strip_prefix('$')?), Vec::new());
    let key = |key: &str| (!key.is_empty() && key != "*").then(|| PathStep::Key(key.into()));
    while !path.is_done() {
        steps.push(if path.eat(".") {
            key(path.take_while(|c| c != '.' && c != '[').trim_ascii_start())?
        } else if path.eat("['") {
            key(path.until("']").filter(|key| !key.contains(['\'', '?']))?.trim_ascii_start())?
        } else if path.eat("[*]") {
            PathStep::Each
        } else {
            path.expect("[")?;
            PathStep::Index(path.number(1, 18).filter(|_| path.eat("]"))? as usize)
        });
    }
    Some(steps)
}

pub fn follow(json: &Json, steps: &[PathStep]) -> Option<String> {
    let mut found = Vec::new();
    walk(json, steps, Style::Raw, &mut found).then(|| found.join(" "))
}

/// Appends the text of each value that `steps` lead to, and returns whether there was any.
fn walk(json: &Json, steps: &[PathStep], style: Style, found: &mut Vec<String>) -> bool {
    match (json, steps) {
        (Json::Array(items), []) if style == Style::Flat => each(items, steps, style, found) > 0,
        (_, []) => {
            found.push(if style == Style::Raw { json.unquoted() } else { json.to_string() });
            true
        }
        (Json::Object(members), [PathStep::Key(key), rest @ ..]) => {
            members.iter().any(|(name, value)| {
                name == key && !matches!(value, Json::Null) && walk(value, rest, style, found)
            })
        }
        (Json::Array(items), [PathStep::Index(place), rest @ ..]) => {
            let style = if matches!(rest, [PathStep::Each, ..]) { Style::Quoted } else { style };
            items.get(*place).is_some_and(|item| walk(item, rest, style, found))
        }
        (Json::Array(items), [PathStep::Each, rest @ ..]) => {
            let (rest, inner_style, always_array) = match rest {
                [PathStep::Each, rest @ ..] => (rest, Style::Flat, true),
                _ if style == Style::Raw => (rest, Style::Quoted, false),
                _ => (rest, style, style == Style::Quoted),
            };
            let mut inner = Vec::new();
            let matches = each(items, rest, inner_style, &mut inner);
            if always_array || matches > 1 {
                found.push(array(inner));
            } else if matches == 1 {
                found.push(inner.join(","));
            }
            matches > 0
        }
        _ => false,
    }
}

fn each(items: &[Json], steps: &[PathStep], style: Style, found: &mut Vec<String>) -> usize {
    items.iter().filter(|item| walk(item, steps, style, found)).count()
}
