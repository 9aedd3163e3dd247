//! Random functions, and their seeds.

use datafusion::common::ScalarValue;
use davy_error::{Result, invalid};
use davy_functions::Type;
use davy_operators::random::{DrawKind, Seed};
use davy_syntax::KEYED;

use super::Value;
use super::calls::wrong_count;
use crate::Numbering;
use crate::resolve::draws;

/// Resolves a call of a random function. Returns `None` for any other name.
pub fn call(name: &str, args: &[Value]) -> Result<Option<Value>> {
    let function = name.strip_prefix(KEYED).unwrap_or(name);
    let kind = match function {
        "rand" | "random" => DrawKind::Uniform,
        "randn" => DrawKind::Normal,
        "uuid" => DrawKind::Uuid,
        "monotonically_increasing_id" => DrawKind::Id,
        _ => return Ok(None),
    };
    let (seed, shown) = match args {
        [] if kind == DrawKind::Id => (Seed::Given(0), ""),
        [] if Numbering::is_in_force() => (Seed::Job, ""),
        [] => (Seed::secret(), ""),
        [key] if function != name => (secret(key)?, ""),
        [seed] if kind == DrawKind::Uuid => (given(seed)?, ""),
        [seed] if kind != DrawKind::Id => (given(seed)?, seed.text.as_str()),
        _ => return wrong_count(function, args.len()),
    };
    let function = if kind == DrawKind::Uniform { "rand" } else { function };
    Ok(Some(draws::value(kind, seed).written(format!("{function}({shown})"))))
}

fn given(seed: &Value) -> Result<Seed> {
    if !matches!(seed.ty, Type::Int | Type::Long | Type::Void) {
        invalid!(
            class = "DATATYPE_MISMATCH",
            "A seed must be an int or a bigint, and {} is not.",
            seed.text
        );
    }
    Ok(Seed::Given(match seed.constant("A seed")? {
        null if null.is_null() => 0,
        _ => seed.constant_integer("A seed")?,
    }))
}

fn secret(key: &Value) -> Result<Seed> {
    match key.constant("A key")? {
        ScalarValue::Binary(Some(key)) if let Ok(key) = key[..].try_into() => Ok(Seed::Secret(key)),
        _ => invalid!(class = "DATATYPE_MISMATCH", "A key has 32 bytes."),
    }
}
