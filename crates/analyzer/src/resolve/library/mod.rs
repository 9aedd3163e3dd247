//! The functions that the `.def` files define. `README.md` gives their format.

mod pattern;
mod signature;

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use davy_error::{Result, invalid};
use davy_syntax::listed;
use davy_syntax::signature::Signature;

use crate::Scope;
use crate::resolve::expr::Value;
use crate::resolve::expr::calls::{unknown, wrong_count};

const AGGREGATES: &str = include_str!("aggregates.def");
const SCALARS: &[&str] = &[
    include_str!("arrays.def"),
    include_str!("conditional.def"),
    include_str!("datetime.def"),
    include_str!("hash.def"),
    include_str!("json.def"),
    include_str!("maps.def"),
    include_str!("math.def"),
    include_str!("regex.def"),
    include_str!("strings.def"),
];

/// One entry of a `.def` file. Its text is parsed when the function is first called.
struct Entry {
    text: String,
    is_aggregate: bool,
    signature: OnceLock<Signature>,
}

static ENTRIES: LazyLock<HashMap<&str, Vec<Entry>>> = LazyLock::new(|| {
    let mut entries = HashMap::<_, Vec<_>>::new();
    for (file, is_aggregate) in
        SCALARS.iter().map(|file| (*file, false)).chain([(AGGREGATES, true)])
    {
        let mut lines = file
            .lines()
            .filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#'))
            .peekable();
        while let Some(first) = lines.next() {
            let rest = std::iter::from_fn(|| lines.next_if(|line| line.starts_with(' ')));
            let text = [first].into_iter().chain(rest).map(str::trim).collect::<Vec<_>>().join(" ");
            for name in first.split('(').next().unwrap_or_default().split('|') {
                entries.entry(name).or_default().push(Entry {
                    text: text.clone(),
                    is_aggregate,
                    signature: OnceLock::new(),
                });
            }
        }
    }
    entries
});

/// Returns the names that a query may call.
pub fn names() -> impl Iterator<Item = &'static str> {
    ENTRIES.keys().copied().filter(|name| !name.starts_with('_'))
}

pub fn is_aggregate(name: &str) -> bool {
    ENTRIES.get(name).is_some_and(|entries| entries[0].is_aggregate)
}

/// Resolves a call by the first signature that accepts its arguments.
pub fn call(scope: &Scope, name: &str, args: Vec<Value>) -> Result<Value> {
    let Some(entries) = ENTRIES.get(name) else { return unknown(name) };
    let mut counted = Vec::new();
    for entry in entries {
        let signature = entry.signature()?;
        if signature.takes(args.len()) {
            match signature::call(signature, scope, name, &args)? {
                Some(value) => return Ok(value),
                None => counted.push(signature.parameters()),
            }
        }
    }
    if counted.is_empty() {
        return wrong_count(name, args.len());
    }
    invalid!(
        class = "DATATYPE_MISMATCH",
        "{name} takes ({}), not ({}).",
        counted.join(") or ("),
        listed(args.iter().map(|arg| &arg.ty))
    )
}

impl Entry {
    fn signature(&self) -> Result<&Signature> {
        if let Some(signature) = self.signature.get() {
            return Ok(signature);
        }
        let parsed = Signature::parse(&self.text)?;
        Ok(self.signature.get_or_init(|| parsed))
    }
}
