//! A module declares its functions in the names of its exports: `davy ROLE NAME(TYPE,…) TYPE`.

use std::collections::BTreeMap;

use davy_analyzer::UserFunction;
use davy_error::{Error, Result, refuse};
use davy_functions::Type;
use davy_operators::code::{Entry, Routine};
use davy_syntax::parse_type;
use wasmparser::{BinaryReaderError, Parser, Payload};

use super::Code;

impl Code {
    /// Returns the functions that the module declares, sorted by name.
    pub fn functions(&self) -> Result<Vec<UserFunction>> {
        let damaged = |cause| Error::query(format!("the module is damaged: {cause}"));
        let mut declared: BTreeMap<String, Vec<(&str, Routine)>> = BTreeMap::new();
        for export in exports(&self.0.bytes).map_err(damaged)? {
            let Some(declaration) = export.strip_prefix("davy ") else { continue };
            let Some((role, name, args, returns)) = parse(declaration) else {
                refuse!("the module's export {export:?} is not a declaration that Davy can read");
            };
            let routine = self.routine(name, Entry::Export(export.to_owned()), args, vec![returns]);
            declared.entry(name.to_lowercase()).or_default().push((role, routine));
        }
        declared.into_iter().map(|(name, routines)| assemble(&name, routines)).collect()
    }
}

fn exports(wasm: &[u8]) -> Result<Vec<&str>, BinaryReaderError> {
    let mut names = Vec::new();
    for section in Parser::new(0).parse_all(wasm) {
        if let Payload::ExportSection(exports) = section? {
            exports
                .into_iter()
                .try_for_each(|export| export.map(|export| names.push(export.name)))?;
        }
    }
    Ok(names)
}

/// Splits a declaration into its role, name, argument types and return type.
fn parse(declaration: &str) -> Option<(&str, &str, Vec<Type>, Type)> {
    let (role, rest) = declaration.split_once(' ')?;
    let (name, rest) = rest.split_once('(')?;
    // A comma or a parenthesis inside a type does not end it.
    let (mut args, mut depth, mut start) = (Vec::new(), 0, 0);
    for (at, mark) in rest.char_indices() {
        match (mark, depth) {
            ('(' | '<', _) => depth += 1,
            (',' | ')', 0) => {
                if mark == ',' || !rest[..at].trim().is_empty() {
                    args.push(parse_type(&rest[start..at]).ok()?);
                }
                if mark == ')' {
                    return Some((role, name.trim(), args, parse_type(&rest[at + 1..]).ok()?));
                }
                start = at + 1;
            }
            (')' | '>', _) => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Makes one function from the exports that share a name: a scalar, a generator of rows, or the
/// three parts of an aggregate.
fn assemble(name: &str, mut routines: Vec<(&str, Routine)>) -> Result<UserFunction> {
    routines.sort_by_key(|(role, _)| *role);
    let is_array = |of: &Type| of.element().is_some();
    Ok(match &routines[..] {
        [("scalar", routine)] => UserFunction::Scalar(routine.clone()),
        [("rows", routine)] if is_array(&routine.returns[0]) => UserFunction::Rows(routine.clone()),
        [("combine", combine), ("finish", finish), ("merge", merge)]
            if !combine.args.is_empty()
                && combine.args.iter().all(is_array)
                && merge.args == [Type::array(combine.returns[0].clone())]
                && merge.returns == combine.returns
                && finish.args == combine.returns =>
        {
            UserFunction::Aggregate([combine, merge, finish].map(Routine::clone).into())
        }
        _ => refuse!(
            "the module declares {name} more than once, or with parts that do not fit together"
        ),
    })
}
