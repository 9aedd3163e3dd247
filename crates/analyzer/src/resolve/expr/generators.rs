//! Functions that make rows. Each becomes arrays that are unnested side by side.

use datafusion::common::Column;
use datafusion::logical_expr::{Expr, LogicalPlan};
use davy_error::{Result, invalid};
use davy_functions::{Member, Type};
use davy_syntax::{Call, Node, each, parse_interval};

use super::calls::wrong_count;
use super::{Form, Scope, UserFunction, Value};
use crate::logical;

pub const NAMES: &[&str] = &[
    "explode",
    "explode_outer",
    "inline",
    "inline_outer",
    "json_tuple",
    "posexplode",
    "posexplode_outer",
    "stack",
];

/// A resolved call that makes several rows from each one.
#[derive(Default)]
pub struct Generator {
    /// The arrays, and the slots that their elements get.
    pub arrays: Vec<(Expr, Column)>,
    /// The columns that the generator gives, in terms of those slots.
    pub columns: Vec<Value>,
    /// Whether a row with no elements is kept, with NULL for them.
    pub outer: bool,
}

impl Generator {
    /// Adds an array to unnest, and returns its element.
    pub fn element(&mut self, array: Value) -> Value {
        let slot = logical::slot("element");
        self.arrays.push((array.expr, slot.clone()));
        Value::new(Expr::Column(slot), array.ty.element().cloned().unwrap_or(Type::Void))
    }

    /// Adds an array to unnest, with its element as the column `name`.
    pub fn add(&mut self, name: &str, array: Value) {
        let element = self.element(array);
        self.columns.push(element.alias(name));
    }

    pub fn expand(&self, input: LogicalPlan) -> Result<LogicalPlan> {
        logical::unnest(input, self.arrays.clone(), self.outer)
    }
}

impl Scope<'_> {
    /// Resolves a call of a generator. Returns `None` for any other node.
    pub(crate) fn generator(&self, node: &Node) -> Result<Option<Generator>> {
        let (node, names) = node.unaliased();
        let Some(call) = node.as_call() else { return Ok(None) };
        let mut made = match self.user_function(call)? {
            Some(function @ UserFunction::Rows(_)) => {
                let (mut made, rows) = (Generator::default(), self.user_call(function, call)?);
                let has_columns = rows.ty.element().is_some_and(|row| row.members().is_some());
                self.explode(&mut made, if has_columns { "inline" } else { "explode" }, &rows)?;
                made
            }
            None if NAMES.contains(&call.name.as_str()) => self.built_in_generator(call)?,
            _ => return Ok(None),
        };
        if !names.is_empty() && names.len() != made.columns.len() {
            invalid!(
                class = "UDTF_ALIAS_NUMBER_MISMATCH",
                "{} gives {} columns, not {}.",
                call.name,
                made.columns.len(),
                names.len()
            );
        }
        made.columns
            .iter_mut()
            .zip(names)
            .for_each(|(column, name)| column.form = Form::Named(name.clone()));
        Ok(Some(made))
    }

    fn built_in_generator(&self, call: &Call) -> Result<Generator> {
        let (name, args) = (call.name.trim_end_matches("_outer"), self.arguments(&call.args)?);
        let mut made = Generator { outer: name != call.name, ..Generator::default() };
        match (name, args.as_slice()) {
            ("explode" | "posexplode" | "inline", [collection]) => {
                self.explode(&mut made, name, collection)?
            }
            ("stack", [rows, values @ ..]) if !values.is_empty() => {
                self.stack(&mut made, rows, values)?
            }
            ("json_tuple", [_, _, ..]) => {
                let args = each(args, |arg| self.coerce(arg, &Type::String, name))?;
                let member = |key: &Value| {
                    self.kernel("json_member", [args[0].clone(), key.clone()], Type::String)
                };
                made.columns = args[1..]
                    .iter()
                    .enumerate()
                    .map(|(at, key)| member(key).alias(&format!("c{at}")))
                    .collect();
            }
            _ => return wrong_count(name, args.len()),
        }
        Ok(made)
    }

    fn explode(&self, made: &mut Generator, name: &str, collection: &Value) -> Result<()> {
        let arrays = match (&collection.ty, name) {
            (Type::Array(element), "inline") if element.members().is_some() => {
                let element = made.element(collection.clone());
                made.columns = self.members(&element)?;
                return Ok(());
            }
            (Type::Array(_), "explode" | "posexplode") => vec![("col", collection.clone())],
            (Type::Map(..), "explode" | "posexplode") => {
                let part = |function| self.apply(function, vec![collection.clone()]);
                vec![("key", part("map_keys")?), ("value", part("map_values")?)]
            }
            (ty, _) => {
                invalid!(
                    class = "DATATYPE_MISMATCH",
                    "{name} cannot take {}, which is {ty}.",
                    collection.text
                )
            }
        };
        if name == "posexplode" {
            made.add("pos", self.indexes(arrays[0].1.clone()));
        }
        arrays.into_iter().for_each(|(name, array)| made.add(name, array));
        Ok(())
    }

    fn stack(&self, made: &mut Generator, rows: &Value, values: &[Value]) -> Result<()> {
        let rows @ 1..=100_000 = rows.constant_integer("The number of rows")? else {
            invalid!(class = "DATATYPE_MISMATCH", "stack makes 1 to 100000 rows.");
        };
        let (null, width) = (Value::null(Type::Void)?, values.len().div_ceil(rows as usize));
        for at in 0..width {
            let cells = (0..rows as usize).map(|row| values.get(row * width + at).unwrap_or(&null));
            let array = self.array(cells.clone().cloned().collect())?;
            if let Some(odd) = cells
                .into_iter()
                .find(|cell| cell.ty != Type::Void && Some(&cell.ty) != array.ty.element())
            {
                invalid!(
                    class = "DATATYPE_MISMATCH",
                    "In stack, {} is not of its column's type.",
                    odd.text
                );
            }
            made.add(&format!("col{at}"), array);
        }
        Ok(())
    }

    /// Resolves `window(time, width, slide, offset)`, which gives a row for each window that holds
    /// the time.
    pub(crate) fn time_windows(&self, call: &Call) -> Result<Generator> {
        let args = self.arguments(&call.args)?;
        let [time, _, ..] = &args[..args.len().min(5) % 5] else {
            return wrong_count("window", args.len());
        };
        let lengths = each(&args[1..], |length| {
            match parse_interval(&length.constant_string("A window's length")?)?.as_microseconds() {
                Some(micros) => Ok(micros),
                _ => {
                    invalid!(
                        class = "CANNOT_PARSE_INTERVAL",
                        "A window's length cannot be in months or years."
                    )
                }
            }
        })?;
        let (width, slide, offset) =
            (lengths[0], *lengths.get(1).unwrap_or(&lengths[0]), *lengths.get(2).unwrap_or(&0));
        if slide <= 0 || slide > width || offset.unsigned_abs() >= slide.unsigned_abs() {
            invalid!(class = "DATATYPE_MISMATCH", "A window needs |offset| < slide <= width.");
        }
        let ty = if time.ty == Type::TimestampNtz { Type::TimestampNtz } else { Type::Timestamp };
        let span = Type::Struct(["start", "end"].map(|name| Member::new(name, ty.clone())).into());
        let args = [
            self.coerce(time.clone(), &ty, "window")?,
            Value::long(width),
            Value::long(slide),
            Value::long(offset),
        ];
        let mut made = Generator::default();
        made.add("window", self.kernel("time_windows", args, Type::array(span)));
        Ok(made)
    }
}

pub fn misplaced<T>(name: &str) -> Result<T> {
    invalid!(
        class = "UNSUPPORTED_GENERATOR",
        "{name} makes rows, so it must be a whole column of a SELECT."
    )
}
