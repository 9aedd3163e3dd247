//! Resolves a call by one signature of the library.

use davy_error::Result;
use davy_functions::Type;
use davy_syntax::each;
use davy_syntax::signature::{Pattern, Signature};

use super::pattern::Letters;
use crate::Scope;
use crate::resolve::expr::{Layer, Value, texts};

/// Returns the call's value, or `None` if the arguments' types do not fit.
pub fn call(
    signature: &Signature,
    caller: &Scope,
    name: &str,
    given: &[Value],
) -> Result<Option<Value>> {
    let scope =
        Scope { layers: vec![], outer: vec![], body_of: Some(&Type::Void), ..caller.clone() };
    let defaults =
        signature.fixed.iter().skip(given.len()).filter_map(|parameter| parameter.default.as_ref());
    let args = [given.to_vec(), each(defaults, |default| scope.resolve(default))?].concat();
    let parameters = || signature.fixed.iter().chain(signature.rest.iter().cycle());
    let mut letters = Letters::default();
    if !parameters().zip(&args).all(|(parameter, arg)| letters.accepts(&parameter.pattern, &arg.ty))
    {
        return Ok(None);
    }
    let text = text(signature, name, &args);
    let args = each(parameters().zip(args), |(parameter, arg)| {
        let to = letters.instance(&parameter.pattern, &arg.ty);
        let arg = scope.cast(arg, &to)?;
        if parameter.constant {
            arg.constant(&format!("In {name}, {}", parameter.name))?;
        }
        Ok(arg.alias(&parameter.name))
    })?;
    let returns = letters.instance(&signature.returns, &Type::Void);
    let Some(body) = &signature.body else {
        return Ok(Some(scope.kernel(&signature.kernel, args, returns).written(text)));
    };
    let (fixed, rest) = args.split_at(signature.fixed.len());
    let layers = signature
        .rest
        .iter()
        .map(|parameter| Layer::Rest(&parameter.name, rest))
        .chain([Layer::Locals(fixed)]);
    let value = Scope { layers: layers.collect(), body_of: Some(&returns), ..scope.clone() }
        .resolve(body)?;
    let value =
        if let Pattern::Any = signature.returns { value } else { scope.cast(value, &returns)? };
    Ok(Some(value.written(text)))
}

/// Fills in the signature's template for the call's column name.
fn text(signature: &Signature, name: &str, args: &[Value]) -> String {
    let mut pieces = signature.display.split('{');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        let (gap, after) = piece.split_once('}').unwrap_or_default();
        let filled = match gap.parse::<usize>() {
            Ok(at) => texts(args.get(at..=at).unwrap_or_default()),
            Err(_) if gap == "name" => name.to_owned(),
            Err(_) => texts(args),
        };
        text + &filled + after
    })
}
