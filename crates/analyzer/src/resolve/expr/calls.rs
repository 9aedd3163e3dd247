//! Resolves a call: to a user's function, an operator, a function that is defined in this folder,
//! or an entry of the library.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::type_coercion::functions::{UDFCoercionExt, fields_with_udf};
use datafusion::logical_expr::{Expr, ReturnFieldArgs, cast, lit};
use davy_error::{Result, invalid, unsupported};
use davy_functions::{NamedZone, Type};
use davy_operators::functions::{Kernel, SCALAR, SPARK, find};
use davy_syntax::{Call, Node, each, parse_type};

use super::value::texts;
use super::{Form, Scope, UserFunction, Value, aggregates, generators, lambdas, random, windows};
use crate::resolve::library;

/// The types whose names are also functions, as in `int(x)`.
const CASTS: &[&str] = &[
    "bigint",
    "binary",
    "boolean",
    "date",
    "decimal",
    "double",
    "float",
    "int",
    "smallint",
    "string",
    "timestamp",
    "tinyint",
];

/// The functions that [`Scope::apply`] resolves itself, other than operators and casts.
const NAMES: &[&str] = &[
    "abs",
    "array",
    "arrays_zip",
    "bround",
    "ceil",
    "ceiling",
    "coalesce",
    "current_timestamp",
    "current_timezone",
    "input_file_name",
    "date_part",
    "datepart",
    "div",
    "equal_null",
    "extract",
    "floor",
    "from_json",
    "grouping",
    "grouping_id",
    "if",
    "ilike",
    "isnotnull",
    "isnull",
    "like",
    "map",
    "mod",
    "monotonically_increasing_id",
    "named_struct",
    "negative",
    "now",
    "pmod",
    "positive",
    "rand",
    "randn",
    "random",
    "round",
    "struct",
    "try_add",
    "try_divide",
    "try_mod",
    "try_multiply",
    "try_subtract",
    "typeof",
    "uuid",
    "window",
];

/// Returns the name of every function.
pub fn functions() -> Vec<&'static str> {
    let own = [CASTS, NAMES, aggregates::NAMES, generators::NAMES, lambdas::NAMES, windows::NAMES];
    let mut names: Vec<_> = own.concat().into_iter().chain(library::names()).collect();
    names.sort_unstable();
    names.dedup();
    names
}

impl Scope<'_> {
    pub(crate) fn call(&self, call: &Call) -> Result<Value> {
        let name = call.name.as_str();
        match self.user_function(call)? {
            Some(UserFunction::Rows(_)) => return generators::misplaced(name),
            Some(function) => return self.user_call(function, call),
            None => {}
        }
        if name.starts_with('_') && self.body_of.is_none() {
            return unknown(name);
        }
        if windows::NAMES.contains(&name) {
            return self.window_function(call);
        }
        if aggregates::NAMES.contains(&name) || library::is_aggregate(name) {
            return self.aggregate(call);
        }
        if !call.is_plain() {
            if !functions().contains(&name) {
                return unknown(name);
            }
            invalid!(
                class = "INVALID_SQL_SYNTAX",
                "{name} is not an aggregate: it takes no DISTINCT, FILTER or OVER."
            );
        }
        match (name, call.args.as_slice()) {
            ("_try", [value]) => self.leniently().resolve(value),
            ("and" | "or", [_, _]) => self.connect_all(call),
            ("window", _) => self.name(&["window".to_owned()]),
            // In `df.join(df, df.k == df.k)` each side is meant once.
            ("=" | "<=>", [Node::Bound { mark, origin, .. }, Node::Bound { mark: other, .. }])
                if mark == other && self.namesakes(*mark, *origin).len() == 2 =>
            {
                self.apply(
                    name,
                    self.namesakes(*mark, *origin).iter().map(|column| column.value()).collect(),
                )
            }
            _ if generators::NAMES.contains(&name) => generators::misplaced(name),
            (_, args)
                if lambdas::NAMES.contains(&name)
                    || args.iter().any(|arg| matches!(arg, Node::Lambda(..))) =>
            {
                self.higher_order(name, args)
            }
            (_, args) => self.apply(name, self.arguments(args)?),
        }
    }

    /// Applies a function or an operator whose arguments are values.
    pub(crate) fn apply(&self, name: &str, args: Vec<Value>) -> Result<Value> {
        if let Some(value) = self
            .operator(name, &args)?
            .map_or_else(|| self.specially_named(name, &args), |v| Ok(Some(v)))?
        {
            return Ok(value);
        }
        if let Some(value) = random::call(name, &args)? {
            return Ok(value);
        }
        if let Some(value) = self.plainly_named(name, &args)? {
            return Ok(value.written(format!("{name}({})", texts(&args))));
        }
        match (name.split_once('.'), self.body_of) {
            (Some(("kernel", name)), Some(returns)) => Ok(self.kernel(name, args, returns.clone())),
            (Some(("library", name)), Some(returns)) => self.cast(borrowed(name, args)?, returns),
            (Some(("aggregate", name)), Some(returns)) => {
                self.cast(aggregates::borrowed(name, args)?, returns)
            }
            _ if NAMES.contains(&name) || CASTS.contains(&name) => wrong_count(name, args.len()),
            _ => library::call(self, name, args),
        }
    }

    fn operator(&self, name: &str, args: &[Value]) -> Result<Option<Value>> {
        let arg = |at: usize| args[at].clone();
        Ok(Some(match (name, args) {
            ("+" | "-" | "*" | "/" | "%" | "div", [_, _]) => {
                self.arithmetic(name, arg(0), arg(1))?
            }
            ("=" | "!=" | "<" | "<=" | ">" | ">=" | "<=>", [_, _]) => {
                self.compare(name, arg(0), arg(1))?
            }
            ("&" | "|" | "^", [_, _]) => self.bitwise(name, arg(0), arg(1))?,
            ("<<" | ">>" | ">>>", [a, b]) => {
                let function = match name {
                    "<<" => "shiftleft",
                    ">>" => "shiftright",
                    _ => "shiftrightunsigned",
                };
                self.apply(function, args.to_vec())?
                    .written(format!("({} {name} {})", a.text, b.text))
            }
            ("-", [a]) => self.signed("negative", arg(0))?.written(format!("(- {})", a.text)),
            ("+" | "positive", [a]) => {
                self.signed("positive", arg(0))?.written(format!("(+ {})", a.text))
            }
            ("~", [_]) => self.complement(arg(0))?,
            ("not", [_]) => self.not(arg(0))?,
            ("isnull", [a]) => {
                Value::boolean(arg(0).expr.is_null()).written(format!("({} IS NULL)", a.text))
            }
            ("isnotnull", [a]) => Value::boolean(arg(0).expr.is_not_null())
                .written(format!("({} IS NOT NULL)", a.text)),
            ("in", [_, list @ ..]) => self.is_in(arg(0), list.to_vec())?,
            ("()", _) => self.tuple(args.to_vec()),
            ("shown as", [_, name, rest @ ..]) => {
                arg(0).written(format!("{}({})", name.text, texts(rest)))
            }
            _ => return Ok(None),
        }))
    }

    /// Resolves the functions whose columns are not named `name(arguments)`.
    fn specially_named(&self, name: &str, args: &[Value]) -> Result<Option<Value>> {
        let arg = |at: usize| args[at].clone();
        Ok(Some(match (name, args) {
            (_, [a]) if CASTS.contains(&name) => {
                self.cast(arg(0), &parse_type(name)?)?.written(&a.text)
            }
            ("if", [_, results @ ..]) if results.len() == 2 => self
                .choose(vec![arg(0)], results.to_vec(), "if")?
                .written(format!("(IF({}))", texts(args))),
            ("like" | "ilike", [text, pattern, escape @ ..]) if escape.len() < 2 => {
                self.like(name, text, pattern, escape.first())?
            }
            ("round" | "bround", [_]) => self.apply(name, vec![arg(0), Value::int(0)])?,
            ("ceil" | "floor", [a]) => {
                self.whole(name, arg(0))?.written(format!("{}({})", name.to_uppercase(), a.text))
            }
            ("extract" | "datepart", [field, ty]) => self
                .extract(arg(0), arg(1))?
                .written(format!("{name}({} FROM {})", field.text, ty.text)),
            ("from_json", [_, _]) => self.parse_json(arg(0), arg(1))?,
            ("from_json", [_, _, _]) => unsupported!("the options of from_json"),
            ("with_field", [_, path, _]) => self.update_field(arg(0), path, Some(arg(2)))?,
            ("drop_field", [_, path]) => self.update_field(arg(0), path, None)?,
            _ => return Ok(None),
        }))
    }

    /// Resolves the functions whose columns are named `name(arguments)`.
    fn plainly_named(&self, name: &str, args: &[Value]) -> Result<Option<Value>> {
        let arg = |at: usize| args[at].clone();
        let lenient = |operator| self.leniently().arithmetic(operator, arg(0), arg(1));
        Ok(Some(match (name, args) {
            ("mod", [_, _]) => self.arithmetic("%", arg(0), arg(1))?,
            ("pmod", [_, _]) => self.arithmetic(name, arg(0), arg(1))?,
            ("try_add", [_, _]) => lenient("+")?,
            ("try_subtract", [_, _]) => lenient("-")?,
            ("try_multiply", [_, _]) => lenient("*")?,
            ("try_divide", [_, _]) => lenient("/")?,
            ("try_mod", [_, _]) => lenient("%")?,
            ("negative" | "abs", [_]) => self.signed(name, arg(0))?,
            ("round" | "bround", [_, _]) => self.round(name, arg(0), arg(1))?,
            ("ceiling", [_]) => self.whole("ceil", arg(0))?,
            ("ceil" | "ceiling", [_, _]) => self.round("ceil_to", arg(0), arg(1))?,
            ("floor", [_, _]) => self.round("floor_to", arg(0), arg(1))?,
            ("equal_null", [_, _]) => self.compare("<=>", arg(0), arg(1))?,
            ("between", [_, _, _]) => self.between(arg(0), arg(1), arg(2))?,
            ("coalesce", _) => self.coalesce(args.to_vec())?,
            ("array", _) => self.array(args.to_vec())?,
            ("map", _) => self.map(args.to_vec())?,
            ("struct", _) => self.tuple(args.to_vec()),
            ("named_struct", _) => self.named_struct(args.to_vec())?,
            ("arrays_zip", _) => self.zip(args.to_vec())?,
            ("typeof", [value]) => Value::string(&value.ty.to_string()),
            ("date_part", [_, _]) => self.extract(arg(0), arg(1))?,
            ("grouping", [_]) | ("grouping_id", _) => self.grouping(name, args)?,
            ("current_timestamp" | "now", []) => self.now()?,
            ("current_timezone", []) => Value::string(self.zone.name()),
            ("input_file_name", []) => self.input_file_name()?,
            _ => return Ok(None),
        }))
    }

    fn like(
        &self,
        name: &str,
        text: &Value,
        pattern: &Value,
        escape: Option<&Value>,
    ) -> Result<Value> {
        let escape =
            escape.map_or(Ok("\\".to_owned()), |escape| escape.constant_string("The escape"))?;
        if escape.chars().count() != 1 {
            invalid!(class = "INVALID_ESC", "The escape must be one character, not '{escape}'.");
        }
        let written = match (name, escape.as_str()) {
            ("ilike", _) => format!("ilike({}, {})", text.text, pattern.text),
            (_, "\\") => format!("{} LIKE {}", text.text, pattern.text),
            _ => format!("{} LIKE {} ESCAPE '{escape}'", text.text, pattern.text),
        };
        let [text, pattern] =
            [text, pattern].map(|value| self.coerce(value.clone(), &Type::String, name));
        Ok(self
            .kernel(name, [text?, pattern?, Value::string(&escape)], Type::Boolean)
            .written(written))
    }

    /// Calls a kernel of `davy-functions`, in this scope's time zone and leniency.
    pub(crate) fn kernel(
        &self,
        name: &str,
        args: impl IntoIterator<Item = Value>,
        returns: Type,
    ) -> Value {
        kernel_in(self.zone, name, args, returns, self.lenient)
    }
}

/// Calls a kernel that no time zone can affect.
pub fn kernel(
    name: &str,
    args: impl IntoIterator<Item = Value>,
    returns: Type,
    lenient: bool,
) -> Value {
    kernel_in(&NamedZone::default(), name, args, returns, lenient)
}

fn kernel_in(
    zone: &NamedZone,
    name: &str,
    args: impl IntoIterator<Item = Value>,
    returns: Type,
    lenient: bool,
) -> Value {
    let (exprs, args) = args.into_iter().map(|arg| (arg.expr, arg.ty)).unzip();
    let call = davy_functions::Call::new(name, args, returns.clone());
    let call = davy_functions::Call { lenient, ..call }.in_zone(zone);
    Value::new(
        Expr::ScalarFunction(ScalarFunction::new_udf(Kernel::function(call), exprs)),
        returns,
    )
}

/// Converts a value that DataFusion makes to the Arrow layout that Davy uses for `ty`.
pub fn conformed(expr: Expr, ty: Type) -> Value {
    kernel(Kernel::CONFORM, [Value::new(expr, ty.clone())], ty, false)
}

/// Calls one of DataFusion's scalar functions.
pub fn borrowed(name: &str, args: Vec<Value>) -> Result<Value> {
    let function = name
        .strip_prefix("spark_")
        .map_or_else(|| find(&SCALAR, name), |name| find(&SPARK, name))?;
    let (args, fields) = adapted(&*function, args)?;
    let scalars: Vec<_> = args.iter().map(Expr::as_literal).collect();
    let result = function.return_field_from_args(ReturnFieldArgs {
        arg_fields: &fields,
        scalar_arguments: &scalars,
    })?;
    adopted(Expr::ScalarFunction(ScalarFunction::new_udf(function, args)), result.data_type())
}

/// Casts arguments to the types that one of DataFusion's functions wants.
pub fn adapted(
    function: &impl UDFCoercionExt,
    args: Vec<Value>,
) -> Result<(Vec<Expr>, Vec<FieldRef>)> {
    let given: Vec<_> =
        args.iter().map(|arg| Arc::new(Field::new("", arg.ty.arrow(), true))).collect();
    let wanted = fields_with_udf(&given, function)?;
    let adapt = |(arg, field): (Value, &FieldRef)| match arg.expr {
        expr if arg.ty.arrow() == *field.data_type() => Ok(expr),
        Expr::Literal(value, _) => Ok(lit(value.cast_to(field.data_type())?)),
        expr => Ok(cast(expr, field.data_type().clone())),
    };
    Ok((each(args.into_iter().zip(&wanted), adapt)?, wanted))
}

/// Converts the result of one of DataFusion's functions to a value of Spark's type.
pub fn adopted(expr: Expr, arrow: &DataType) -> Result<Value> {
    let Some(ty) = Type::from_arrow(arrow) else { unsupported!("values of the type {arrow}") };
    let expr = match arrow {
        _ if ty.is_nested() => return Ok(conformed(expr, ty)),
        _ if *arrow == ty.arrow() => expr,
        _ => cast(expr, ty.arrow()),
    };
    Ok(Value { expr, ty, text: String::new(), form: Form::Computed })
}

pub fn wrong_count<T>(name: &str, count: usize) -> Result<T> {
    invalid!(
        class = "WRONG_NUM_ARGS",
        "{name} does not take {count} argument{}.",
        if count == 1 { "" } else { "s" }
    )
}

pub fn unknown<T>(name: &str) -> Result<T> {
    invalid!(
        class = "UNRESOLVED_ROUTINE",
        "The function `{name}` does not exist, or is not supported."
    )
}
