//! Finds the columns of JSON rows, nested ones too.

use std::collections::HashMap;

use arrow::datatypes::{DataType, Field, Fields};
use davy_control::Notices;
use davy_error::{Result, refuse};
use davy_tables::schema::MAX_COLUMNS;

use super::rows::Chunk;
use super::value::Value;
use crate::read::values::{Choice, Rules, Survey};

/// The structure of the values under one key.
pub enum Shape {
    /// Only `null`, so far.
    Unknown,
    /// A single value, with the index of its column in the survey.
    Scalar(usize),
    Array(Box<Shape>),
    Object(Members),
    /// An object that is read as a map, which happens only if a schema says so.
    Map(Box<Shape>),
    /// Anything, kept as its text.
    Text,
}

/// The keys of an object, in the order in which they were found.
#[derive(Default)]
pub struct Members {
    pub shapes: Vec<Shape>,
    names: Vec<String>,
    /// Each key's dotted path from the row's object, for messages.
    paths: Vec<String>,
    /// Each key's index, by its name in lower case.
    indexes: HashMap<String, usize>,
}

/// Makes the first pass over the rows, to find their shapes and the types of their values.
pub struct Surveyor {
    survey: Survey,
    /// Whether a schema has given the shapes.
    is_fixed: bool,
    /// How many keys there are, at any depth.
    pub width: usize,
    /// A notice for each key whose values differ in shape.
    mixed: Vec<String>,
}

/// Returns the file and the line of the current row.
type RowLocation<'a> = &'a dyn Fn() -> String;

impl Members {
    pub fn index_of(&self, key: &str) -> Option<usize> {
        self.indexes.get(key).or_else(|| self.indexes.get(&key.trim().to_lowercase())).copied()
    }

    pub fn fields(&self, choices: &[Choice]) -> Fields {
        let field =
            |(name, shape): (&String, &Shape)| Field::new(name, shape.data_type(choices), true);
        self.names.iter().zip(&self.shapes).map(field).collect()
    }

    fn add(&mut self, name: &str, path: String, shape: Shape) -> usize {
        self.indexes.insert(name.trim().to_lowercase(), self.shapes.len());
        self.names.push(name.trim().to_owned());
        self.paths.push(path);
        self.shapes.push(shape);
        self.shapes.len() - 1
    }
}

impl Shape {
    fn data_type(&self, choices: &[Choice]) -> DataType {
        match self {
            Self::Scalar(at) => choices[*at].kind.data_type(),
            Self::Array(element) => DataType::new_list(element.data_type(choices), true),
            Self::Object(members) if !members.shapes.is_empty() => {
                DataType::Struct(members.fields(choices))
            }
            _ => DataType::Utf8View,
        }
    }
}

impl Surveyor {
    pub fn new(rules: &Rules, is_fixed: bool) -> Self {
        Self { survey: Survey::new(rules), is_fixed, width: 0, mixed: Vec::new() }
    }

    /// Takes the shapes from a schema's fields, instead of from the rows.
    pub fn declare_all(&mut self, fields: &Fields, parent: &str) -> Members {
        let mut members = Members::default();
        for field in fields {
            let path = join(parent, field.name());
            let shape = self.declare(field.data_type(), &path);
            members.add(field.name(), path, shape);
            self.width += 1;
        }
        members
    }

    pub fn observe(&mut self, columns: &mut Members, chunk: &Chunk) -> Result<()> {
        for row in &chunk.rows {
            let location = || format!("{}, line {}", chunk.path.display(), row.line);
            let seen = Value::parse(&row.text)
                .and_then(|value| self.object(columns, value, "", &location));
            seen.map_err(|cause| chunk.error(row.line, cause))?;
        }
        Ok(())
    }

    pub fn finish(self, notices: &Notices) -> Result<Vec<Choice>> {
        if !self.is_fixed {
            self.survey.tell(notices);
        }
        self.mixed.into_iter().for_each(|notice| notices.add(notice));
        self.survey.choose()
    }

    fn declare(&mut self, ty: &DataType, path: &str) -> Shape {
        match ty {
            DataType::Utf8View => Shape::Text,
            DataType::List(element) => Shape::Array(self.declare(element.data_type(), path).into()),
            DataType::Struct(fields) => Shape::Object(self.declare_all(fields, path)),
            DataType::Map(entry, _) if let DataType::Struct(pair) = entry.data_type() => {
                Shape::Map(self.declare(pair[1].data_type(), path).into())
            }
            _ => Shape::Scalar(self.survey.add(path, false)),
        }
    }

    fn object(
        &mut self,
        members: &mut Members,
        value: Value,
        path: &str,
        location: RowLocation,
    ) -> Result<()> {
        let Value::Object(entries) = value else { return Ok(()) };
        for (key, text) in entries {
            let at = match members.index_of(&key) {
                Some(at) => at,
                None if self.is_fixed => refuse!("the table has no column {}", join(path, &key)),
                None if self.width == MAX_COLUMNS => refuse!(
                    "there are more keys than the limit of {MAX_COLUMNS} columns; if some are \
                     data, give their object the type MAP with --schema"
                ),
                None => {
                    self.width += 1;
                    members.add(&key, join(path, &key), Shape::Unknown)
                }
            };
            self.value(&mut members.shapes[at], text, &members.paths[at], location)?;
        }
        Ok(())
    }

    fn value(
        &mut self,
        shape: &mut Shape,
        text: &str,
        path: &str,
        location: RowLocation,
    ) -> Result<()> {
        let value = Value::parse(text)?;
        if let Shape::Unknown = shape {
            *shape = match value {
                Value::Null => Shape::Unknown,
                Value::Array(_) => Shape::Array(Shape::Unknown.into()),
                Value::Object(_) => Shape::Object(Members::default()),
                _ => Shape::Scalar(self.survey.add(path, false)),
            };
        }
        match (shape, value) {
            (Shape::Text, _) | (_, Value::Null) => {}
            (Shape::Scalar(at), Value::Literal(text)) => {
                self.survey.observe(*at, text, false, location)
            }
            (Shape::Scalar(at), Value::String(text)) => {
                self.survey.observe(*at, &text, !self.is_fixed, location)
            }
            (Shape::Object(members), value @ Value::Object(_)) => {
                self.object(members, value, path, location)?
            }
            (Shape::Array(inner), Value::Array(items)) => {
                items.into_iter().try_for_each(|item| self.value(inner, item, path, location))?;
            }
            (Shape::Map(inner), Value::Object(entries)) => {
                entries
                    .into_iter()
                    .try_for_each(|(_, item)| self.value(inner, item, path, location))?;
            }
            // The second pass reports a value that does not fit the schema.
            _ if self.is_fixed => {}
            (shape, _) => {
                *shape = Shape::Text;
                self.mixed.push(format!(
                    "{}: {path} changes its shape, so it is kept as JSON text",
                    location()
                ));
            }
        }
        Ok(())
    }
}

fn join(parent: &str, name: &str) -> String {
    if parent.is_empty() { name.to_owned() } else { format!("{parent}.{name}") }
}
