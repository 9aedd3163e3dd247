//! Functions that take lambdas. All but `aggregate` are DataFusion's `array_transform`, with
//! kernels before and after it.

use std::sync::Arc;

use arrow::datatypes::Field;
use datafusion::logical_expr::expr::{HigherOrderFunction, Lambda, LambdaVariable};
use datafusion::logical_expr::{Expr, lit};
use davy_error::{Result, invalid, unsupported};
use davy_functions::Type;
use davy_operators::functions::{HIGHER_ORDER, find};
use davy_syntax::{Node, each};

use super::calls::conformed;
use super::collections::element;
use super::value::texts;
use super::{Form, Layer, Scope, Value};

pub const NAMES: &[&str] = &[
    "aggregate",
    "exists",
    "filter",
    "forall",
    "map_filter",
    "map_zip_with",
    "reduce",
    "transform",
    "transform_keys",
    "transform_values",
    "zip_with",
];

const VARIABLE: &str = "namedlambdavariable()";

impl Scope<'_> {
    pub(crate) fn higher_order(&self, name: &str, args: &[Node]) -> Result<Value> {
        let split =
            args.iter().position(|arg| matches!(arg, Node::Lambda(..))).unwrap_or(args.len());
        let (values, lambdas) = (self.arguments(&args[..split])?, &args[split..]);
        let result = match (name, values.as_slice(), lambdas) {
            ("aggregate" | "reduce", [array, start], [merge, finish @ ..]) if finish.len() < 2 => {
                self.fold(name, array, start, merge, finish.first())?
            }
            ("transform" | "filter" | "exists" | "forall", [array], [lambda]) => {
                self.on_array(name, array, lambda)?
            }
            ("zip_with", [_, _], [lambda]) => {
                self.for_each(self.zip(values.clone())?, lambda, true)?
            }
            ("transform_keys" | "transform_values" | "map_filter", [map], [lambda]) => {
                self.on_map(name, map, lambda)?
            }
            ("map_zip_with", [a, b], [lambda]) => self.zip_maps(a, b, lambda)?,
            _ if !NAMES.contains(&name) => unsupported!("{name} with a lambda"),
            _ => {
                invalid!(class = "WRONG_NUM_ARGS", "These are not the arguments that {name} takes.")
            }
        };
        let text = format!("{name}({}, {})", texts(&values), result.text);
        Ok(result.written(text))
    }

    // In the values that the methods below return, `text` covers only the lambdas, not the whole
    // call.

    fn on_array(&self, name: &str, array: &Value, lambda: &Node) -> Result<Value> {
        let indexed = matches!(lambda, Node::Lambda(names, _) if names.len() == 2);
        let results = match indexed && matches!(name, "transform" | "filter") {
            true => self.for_each(
                self.zip(vec![array.clone(), self.indexes(array.clone())])?,
                lambda,
                true,
            )?,
            false => self.for_each(array.clone(), lambda, false)?,
        };
        let text = results.text.clone();
        let has = |truth| {
            self.apply(
                "array_contains",
                vec![self.tests(&results, name)?, Value::boolean(lit(truth))],
            )
        };
        let result = match name {
            "transform" => results.clone(),
            "filter" => self.kernel(
                "array_select",
                [array.clone(), self.tests(&results, name)?],
                array.ty.clone(),
            ),
            "exists" => has(true)?,
            _ => self.not(has(false)?)?,
        };
        Ok(result.written(text))
    }

    fn on_map(&self, name: &str, map: &Value, lambda: &Node) -> Result<Value> {
        let entries = self.apply("map_entries", vec![map.clone()])?;
        let results = self.for_each(entries.clone(), lambda, true)?;
        let text = results.text.clone();
        let result = match name {
            "transform_keys" => {
                self.apply("map_from_arrays", vec![results, self.member(entries, 1)?])
            }
            "transform_values" => {
                self.apply("map_from_arrays", vec![self.member(entries, 0)?, results])
            }
            _ => {
                let ty = entries.ty.clone();
                let kept = self.kernel("array_select", [entries, self.tests(&results, name)?], ty);
                self.apply("map_from_entries", vec![kept])
            }
        };
        Ok(result?.written(text))
    }

    fn zip_maps(&self, a: &Value, b: &Value, lambda: &Node) -> Result<Value> {
        let keys = each([a, b], |map| self.apply("map_keys", vec![map.clone()]))?;
        let keys = self.apply("array_union", keys)?;
        let results = self.transform(keys.clone(), |scope, key| {
            let values = each([a, b], |map| scope.get(map.clone(), key.clone()))?;
            scope.lambda(lambda, [vec![key], values].concat())
        })?;
        let text = results.text.clone();
        Ok(self.apply("map_from_arrays", vec![keys, results])?.written(text))
    }

    fn fold(
        &self,
        name: &str,
        array: &Value,
        start: &Value,
        merge: &Node,
        finish: Option<&Node>,
    ) -> Result<Value> {
        let variables =
            [self.variable("state", &start.ty), self.variable("element", &element(array, name)?)];
        let merged = self.lambda(merge, variables.to_vec())?;
        if merged.ty != start.ty {
            invalid!(
                class = "DATATYPE_MISMATCH",
                "{name} starts with {}, but its lambda gives {}.",
                start.ty,
                merged.ty
            );
        }
        let folded = function(
            "fold",
            vec![array.expr.clone(), start.expr.clone()],
            &variables,
            merged.expr,
        )?;
        let folded = Value::new(folded, start.ty.clone());
        let finished = match finish {
            Some(finish) => self.lambda(finish, vec![folded])?,
            None => folded.written(format!("lambdafunction({VARIABLE}, {VARIABLE})")),
        };
        let text = format!("{}, {}", merged.text, finished.text);
        let when_present =
            crate::logical::case([(array.expr.clone().is_not_null(), finished.expr)], None);
        Ok(Value::new(when_present, finished.ty).written(text))
    }

    /// Applies a lambda to each element, or to the fields of each.
    fn for_each(&self, array: Value, lambda: &Node, spread: bool) -> Result<Value> {
        self.transform(array, |scope, element| {
            scope.lambda(lambda, if spread { scope.members(&element)? } else { vec![element] })
        })
    }

    fn transform(
        &self,
        array: Value,
        body: impl FnOnce(&Self, Value) -> Result<Value>,
    ) -> Result<Value> {
        let variable = self.variable("element", &element(&array, "A function with a lambda")?);
        let body = body(self, variable.clone())?;
        let results = function("array_transform", vec![array.expr], &[variable], body.expr)?;
        Ok(conformed(results, Type::array(body.ty)).written(body.text))
    }

    fn lambda(&self, lambda: &Node, args: Vec<Value>) -> Result<Value> {
        let (names, body) = match lambda {
            Node::Lambda(names, body) if names.len() == args.len() => (names, body),
            _ => invalid!(
                class = "INVALID_LAMBDA_FUNCTION_CALL",
                "{lambda} must be a lambda with {} parameters.",
                args.len()
            ),
        };
        let bind = |(name, arg): (&String, Value)| Value {
            form: Form::Named(name.clone()),
            ..arg.written(VARIABLE)
        };
        let locals: Vec<_> = names.iter().zip(args).map(bind).collect();
        let body = self.under(Layer::Locals(&locals)).resolve(body)?;
        let text = format!("lambdafunction({}, {})", body.text, texts(&locals));
        Ok(body.written(text))
    }

    /// Makes a lambda's variable. Its name depends only on how deeply it is nested, so that equal
    /// lambdas compare equal.
    fn variable(&self, role: &str, ty: &Type) -> Value {
        let depth = self.layers.iter().filter(|layer| matches!(layer, Layer::Locals(_))).count();
        let name = format!("{role}{depth}");
        let field = Arc::new(Field::new(&name, ty.arrow(), true));
        Value::new(Expr::LambdaVariable(LambdaVariable::new(name, Some(field))), ty.clone())
    }

    fn tests(&self, results: &Value, function: &str) -> Result<Value> {
        self.coerce(results.clone(), &Type::array(Type::Boolean), function)
    }
}

fn function(name: &str, mut args: Vec<Expr>, variables: &[Value], body: Expr) -> Result<Expr> {
    let names = variables.iter().map(|variable| variable.expr.to_string());
    args.push(Expr::Lambda(Lambda::new(names.collect(), body)));
    Ok(Expr::HigherOrderFunction(HigherOrderFunction::new(find(&HIGHER_ORDER, name)?, args)))
}
