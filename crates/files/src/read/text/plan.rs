//! Turns a survey into the columns to read, each with its type and its own rules.

use std::collections::HashMap;

use davy_error::{Result, refuse};
use davy_functions::{Member, Type};

use super::rules::{Rules, Surveyed};
use super::survey::{Members, Shape, Survey};
use crate::read::Reading;

/// How to read the values under one key, or in one column. The row itself is a struct.
pub struct Column<R> {
    /// The dotted path from the row, for messages.
    pub path: String,
    pub ty: Type,
    pub rules: R,
    /// Whether it is a string only because no value has been seen yet.
    pub is_unseen: bool,
    /// A struct's members, an array's element, or a map's key and value.
    pub inner: Vec<Self>,
    /// Each member's index, by the form in which the rules match its key.
    pub keys: HashMap<String, usize>,
}

pub struct Plan<R> {
    pub row: Column<R>,
    /// Whether only some of the rows were surveyed.
    pub is_partial: bool,
    /// What the user should check, if the rows are read by this plan.
    pub notices: Vec<String>,
}

struct Planner<'a, R> {
    reading: &'a Reading,
    rules: &'a R,
    is_partial: bool,
    /// The type and the rules of each scalar, in the order in which the shapes are walked.
    choices: std::vec::IntoIter<(Type, R)>,
    notices: Vec<String>,
}

impl<R: Rules> Plan<R> {
    pub fn new(
        reading: &Reading,
        rules: &R,
        survey: &Survey<R>,
        known: Option<&[Member]>,
        is_partial: bool,
    ) -> Result<Self> {
        let mut scalars = Vec::new();
        survey
            .columns
            .all
            .iter()
            .for_each(|(name, shape)| add_scalars(shape, name.trim().to_owned(), &mut scalars));
        let scalars: Vec<_> =
            scalars.iter().map(|(path, evidence)| Surveyed { path, evidence: *evidence }).collect();
        let choices = rules.choose(&scalars, survey.separator, is_partial)?.into_iter();
        let notices = rules.notices(&scalars, survey.separator);
        let mut planner = Planner { reading, rules, is_partial, choices, notices };
        let row = planner.members(&survey.columns, String::new(), known)?;
        Ok(Self { row, is_partial, notices: planner.notices })
    }
}

impl<R> Column<R> {
    /// Returns how many arrays of values one row of this column has.
    pub fn width(&self) -> usize {
        self.inner.iter().map(Self::width).sum::<usize>().max(1)
    }
}

impl<R: Rules> Planner<'_, R> {
    /// Returns `None` for a column that Spark drops, as it has nothing in it.
    fn column(
        &mut self,
        shape: &Shape<R::Evidence>,
        path: String,
        known: Option<&Type>,
    ) -> Result<Option<Column<R>>> {
        let spark = self.reading.options.spark.as_deref();
        let (found, rules) = match shape {
            Shape::Array(inner) => {
                let Some(element) =
                    self.column(inner, path.clone(), known.and_then(Type::element))?
                else {
                    return Ok(None);
                };
                let ty = Type::array(element.ty.clone());
                return Ok(Some(Column { inner: vec![element], ..self.leaf(path, ty) }));
            }
            Shape::Map(inner) if let Some(ty @ Type::Map(key, value)) = known => {
                let key = self.leaf(path.clone(), (**key).clone());
                let inner = [key]
                    .into_iter()
                    .chain(self.column(inner, path.clone(), Some(value))?)
                    .collect();
                return Ok(Some(Column { inner, ..self.leaf(path, ty.clone()) }));
            }
            Shape::Object(members) if spark.is_some() || !members.all.is_empty() => {
                let column = self.members(members, path, known.and_then(Type::members))?;
                return Ok(Some(column).filter(|column| !column.inner.is_empty()));
            }
            Shape::Scalar(_) => self.choices.next().unwrap_or((Type::Void, self.rules.clone())),
            Shape::Text(place) => {
                let notice = |place| {
                    format!("{place}: {path} changes its shape, so it is kept as JSON text")
                };
                self.notices.extend(place.iter().map(notice));
                (Type::String, self.rules.clone())
            }
            _ => (Type::Void, self.rules.clone()),
        };
        let (ty, is_unseen) = match (known, found) {
            (Some(known), _) => (known.clone(), false),
            (None, Type::Void) if spark.is_some_and(|spark| spark.drops_null_fields) => {
                return Ok(None);
            }
            (None, Type::Void) => (Type::String, self.is_partial),
            (None, found) => (found, false),
        };
        Ok(Some(Column { rules, is_unseen, ..self.leaf(path, ty) }))
    }

    fn members(
        &mut self,
        members: &Members<R::Evidence>,
        path: String,
        known: Option<&[Member]>,
    ) -> Result<Column<R>> {
        let is_sparks_json = known.is_none()
            && self.reading.format.is_json()
            && self.reading.options.spark.is_some();
        let mut columns = Vec::new();
        for (at, (name, shape)) in members.all.iter().enumerate() {
            let name = if known.is_none() && self.reading.options.spark.is_none() {
                name.trim()
            } else {
                name
            };
            let column = self.column(shape, join(&path, name), known.map(|known| &known[at].ty))?;
            if is_sparks_json
                && name.is_empty()
                && self.reading.options.spark.iter().all(|spark| spark.mode.is_none())
            {
                refuse!(
                    "an object has an empty key, whose values Spark drops; give a schema, or set the option mode"
                );
            }
            columns.extend(
                column
                    .filter(|_| !(is_sparks_json && name.is_empty()))
                    .map(|column| (name, column)),
            );
        }
        if is_sparks_json {
            columns.sort_by_key(|(name, _)| *name);
        }
        let ty = Type::Struct(
            columns.iter().map(|(name, column)| Member::new(*name, column.ty.clone())).collect(),
        );
        let keys = columns
            .iter()
            .enumerate()
            .map(|(at, (name, _))| (R::key(name).into_owned(), at))
            .collect();
        Ok(Column {
            keys,
            inner: columns.into_iter().map(|(_, column)| column).collect(),
            ..self.leaf(path, ty)
        })
    }

    fn leaf(&self, path: String, ty: Type) -> Column<R> {
        Column {
            path,
            ty,
            rules: self.rules.clone(),
            is_unseen: false,
            inner: Vec::new(),
            keys: HashMap::new(),
        }
    }
}

fn add_scalars<'s, E>(shape: &'s Shape<E>, path: String, scalars: &mut Vec<(String, &'s E)>) {
    match shape {
        Shape::Scalar(evidence) => scalars.push((path, evidence)),
        Shape::Array(inner) | Shape::Map(inner) => add_scalars(inner, path, scalars),
        Shape::Object(members) => members
            .all
            .iter()
            .for_each(|(name, shape)| add_scalars(shape, join(&path, name), scalars)),
        Shape::Unknown | Shape::Text(_) => {}
    }
}

pub fn join(parent: &str, name: &str) -> String {
    if parent.is_empty() { name.to_owned() } else { format!("{parent}.{name}") }
}
