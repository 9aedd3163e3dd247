//! Finds the columns of some rows, nested ones too, and gathers the evidence for their types.

use std::collections::HashMap;

use davy_error::{Error, Result, refuse};
use davy_functions::{Member, Type};
use davy_tables::schema::MAX_COLUMNS;

use super::block::{Block, Fault, Kind, Row};
use super::chunk::Chunk;
use super::rules::{Location, Rules};
use super::table::Positions;
use crate::read::Reading;

const BLOCK_ROWS: usize = 2048;

/// The structure of the values under one key, or in one column.
#[derive(Clone)]
pub enum Shape<E> {
    /// Only NULL, so far.
    Unknown,
    Scalar(E),
    Array(Box<Self>),
    Object(Members<E>),
    /// An object that is read as a map, which happens only if a schema says so.
    Map(Box<Self>),
    /// Anything, kept as its text. If values differ in shape, this has where one first did.
    Text(Option<String>),
}

/// The keys of an object, in the order in which they were found.
#[derive(Clone)]
pub struct Members<E> {
    pub all: Vec<(String, Shape<E>)>,
    /// Each key's index, by the form in which the rules match it.
    indexes: HashMap<String, usize>,
}

#[derive(Clone)]
pub struct Survey<R: Rules> {
    rules: R,
    pub columns: Members<R::Evidence>,
    /// Whether a schema has given the shapes.
    is_fixed: bool,
    /// Whether CSV's fields have types other than text.
    infers: bool,
    /// How many keys there are, at any depth.
    width: usize,
    /// What is wrong with the first record that could not be split into values.
    pub broken_record: Option<Error>,
    pub separator: u8,
}

impl<E> Default for Members<E> {
    fn default() -> Self {
        Self { all: Vec::new(), indexes: HashMap::new() }
    }
}

impl<R: Rules> Survey<R> {
    /// Starts a survey. Even if the columns are `known`, it has to find how they write numbers and
    /// dates.
    pub fn new(rules: R, known: Option<&[Member]>, infers: bool) -> Self {
        let columns = Self::declare_all(known.unwrap_or_default());
        Self {
            rules,
            columns,
            is_fixed: known.is_some(),
            infers,
            width: 0,
            broken_record: None,
            separator: b',',
        }
    }

    /// Looks at about the first `limit` rows of some chunks.
    pub fn observe(&mut self, reading: &Reading, chunks: &[Chunk], mut limit: usize) -> Result<()> {
        for chunk in chunks {
            let source = &reading.files[chunk.file].source;
            self.separator = chunk.separator();
            if let Some(positions) = &chunk.positions
                && self.columns.all.is_empty()
            {
                let shape = if self.infers {
                    Shape::Scalar(R::Evidence::default())
                } else {
                    Shape::Text(None)
                };
                for name in positions.names.iter() {
                    Self::add(&mut self.columns, name, shape.clone());
                }
            }
            let wants_more = chunk.blocks(reading, BLOCK_ROWS, &mut |block| {
                for row in block.rows.iter().take(limit) {
                    let error = |cause: &str| source.error_at(block.line(row), cause);
                    match &row.fault {
                        Some(Fault::Fatal(cause)) => return Err(error(cause)),
                        Some(Fault::Syntax(cause)) if self.broken_record.is_none() => {
                            self.broken_record = Some(error(cause))
                        }
                        _ => {}
                    }
                    let location =
                        || format!("{}, line {}", source.path().display(), block.line(row));
                    self.row(block, row, chunk.positions.as_deref(), &location)
                        .map_err(|cause| source.error_at(block.line(row), cause))?;
                }
                limit = limit.saturating_sub(block.rows.len());
                Ok(limit > 0)
            })?;
            if !wants_more {
                break;
            }
        }
        Ok(())
    }

    /// Adds what a survey of later rows has found.
    pub fn merge(&mut self, later: Self) -> Result<()> {
        self.broken_record = self.broken_record.take().or(later.broken_record);
        self.separator = later.separator;
        let mut columns = std::mem::take(&mut self.columns);
        self.merge_members(&mut columns, later.columns)?;
        self.columns = columns;
        Ok(())
    }

    fn row(
        &mut self,
        block: &Block,
        row: &Row,
        positions: Option<&Positions>,
        location: Location,
    ) -> Result<()> {
        let Some(positions) = positions else {
            let mut columns = std::mem::take(&mut self.columns);
            let outcome = row
                .cells
                .clone()
                .take(1)
                .try_for_each(|object| self.object(&mut columns, block, object, location));
            self.columns = columns;
            return outcome;
        };
        // Spark infers from a row of any width, but `davy seal` leaves out one that it will not seal.
        let is_left_out = match &positions.header {
            Some(header) => block.slice(row.record) == &**header,
            None => !R::INFERS_FROM_MALFORMED_ROWS && positions.misfit(block, row, true).is_some(),
        };
        for ((_, shape), field) in
            self.columns.all.iter_mut().zip(&positions.fields).filter(|_| !is_left_out)
        {
            if let (Shape::Scalar(evidence), Some(cell)) =
                (shape, field.and_then(|at| row.cells.clone().nth(at)))
            {
                self.rules.observe(evidence, block.field(cell), location);
            }
        }
        Ok(())
    }

    fn object(
        &mut self,
        members: &mut Members<R::Evidence>,
        block: &Block,
        object: u32,
        location: Location,
    ) -> Result<()> {
        let mut expected = 0;
        for (key, value) in block.entries(object) {
            let name = block.field(key).text;
            let at = match members.all.get(expected) {
                Some((known, _)) if known == name => expected,
                _ => match members.indexes.get(&*R::key(name)) {
                    Some(at) => *at,
                    None if self.is_fixed => continue,
                    None => self.widen().map(|()| Self::add(members, name, Shape::Unknown))?,
                },
            };
            self.value(&mut members.all[at].1, block, value, location)?;
            expected = at + 1;
        }
        Ok(())
    }

    fn value(
        &mut self,
        shape: &mut Shape<R::Evidence>,
        block: &Block,
        cell: u32,
        location: Location,
    ) -> Result<()> {
        let field = block.field(cell);
        if self.rules.is_void(field) {
            return Ok(());
        }
        if let Shape::Unknown = shape {
            *shape = match field.kind {
                Kind::Array => Shape::Array(Shape::Unknown.into()),
                Kind::Object => Shape::Object(Members::default()),
                _ => Shape::Scalar(R::Evidence::default()),
            };
        }
        match (shape, field.kind) {
            (Shape::Text(_), _) => {}
            (Shape::Object(members), Kind::Object) => {
                self.object(members, block, cell, location)?
            }
            (Shape::Array(inner), Kind::Array) => {
                block
                    .inside(cell)
                    .try_for_each(|element| self.value(inner, block, element, location))?;
            }
            (Shape::Map(inner), Kind::Object) => {
                block
                    .entries(cell)
                    .try_for_each(|(_, value)| self.value(inner, block, value, location))?;
            }
            (Shape::Scalar(evidence), kind) if !matches!(kind, Kind::Array | Kind::Object) => {
                self.rules.observe(evidence, field, location);
            }
            // A value that does not fit a schema is reported when it is read.
            _ if self.is_fixed => {}
            (shape, _) => *shape = Shape::Text(Some(location())),
        }
        Ok(())
    }

    fn merge_members(
        &mut self,
        members: &mut Members<R::Evidence>,
        later: Members<R::Evidence>,
    ) -> Result<()> {
        for (name, shape) in later.all {
            let at = match members.indexes.get(&*R::key(&name)) {
                Some(at) => *at,
                None => self.widen().map(|()| Self::add(members, &name, Shape::Unknown))?,
            };
            self.merge_shapes(&mut members.all[at].1, shape)?;
        }
        Ok(())
    }

    fn merge_shapes(
        &mut self,
        shape: &mut Shape<R::Evidence>,
        later: Shape<R::Evidence>,
    ) -> Result<()> {
        match (&*shape, &later) {
            (Shape::Unknown, Shape::Object(_)) => *shape = Shape::Object(Members::default()),
            (Shape::Unknown, Shape::Array(_)) => *shape = Shape::Array(Shape::Unknown.into()),
            _ => {}
        }
        match (shape, later) {
            (Shape::Text(_), _) | (_, Shape::Unknown) => {}
            (Shape::Scalar(evidence), Shape::Scalar(later)) => self.rules.merge(evidence, later),
            (Shape::Object(members), Shape::Object(later)) => self.merge_members(members, later)?,
            (Shape::Array(inner), Shape::Array(later)) | (Shape::Map(inner), Shape::Map(later)) => {
                self.merge_shapes(inner, *later)?
            }
            (shape @ Shape::Unknown, later) | (shape, later @ Shape::Text(_)) => *shape = later,
            (shape, _) => *shape = Shape::Text(Some("in a later row".to_owned())),
        }
        Ok(())
    }

    fn widen(&mut self) -> Result<()> {
        self.width += 1;
        if self.width > MAX_COLUMNS {
            refuse!(
                "there are more keys than the limit of {MAX_COLUMNS} columns; if some are data, \
                 give their object the type MAP in a schema"
            );
        }
        Ok(())
    }

    fn add(members: &mut Members<R::Evidence>, name: &str, shape: Shape<R::Evidence>) -> usize {
        members.indexes.insert(R::key(name).into_owned(), members.all.len());
        members.all.push((name.to_owned(), shape));
        members.all.len() - 1
    }

    fn declare_all(known: &[Member]) -> Members<R::Evidence> {
        let mut members = Members::default();
        for member in known {
            Self::add(&mut members, &member.name, Self::declare(&member.ty));
        }
        members
    }

    fn declare(ty: &Type) -> Shape<R::Evidence> {
        match ty {
            Type::String => Shape::Text(None),
            Type::Array(element) => Shape::Array(Self::declare(element).into()),
            Type::Map(_, value) => Shape::Map(Self::declare(value).into()),
            Type::Struct(members) => Shape::Object(Self::declare_all(members)),
            _ => Shape::Scalar(R::declare(ty)),
        }
    }
}
