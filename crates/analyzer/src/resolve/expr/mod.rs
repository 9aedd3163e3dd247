//! Resolves expressions: turns nodes into typed values.

pub mod aggregates;
mod arithmetic;
pub mod calls;
pub mod coerce;
mod collections;
mod extract;
pub mod generators;
mod lambdas;
mod logic;
mod names;
mod random;
mod rounding;
mod sameness;
mod user;
mod value;
mod windows;
mod zone;

use std::collections::HashMap;

use davy_error::{Result, invalid};
use davy_functions::{NamedZone, Type};
use davy_syntax::{Node, Window};

pub use self::aggregates::Grouping;
pub use self::calls::functions;
pub use self::logic::comparable;
pub use self::names::Layer;
pub use self::sameness::is_same;
pub use self::user::{UserFunction, UserFunctions};
pub use self::value::{Form, Value, constant, texts};
use crate::Relation;
use crate::limits::Level;

type ReadFiles<'a> = &'a dyn Fn(&str, &str) -> Result<Relation>;

/// What names mean at one place in a query.
#[derive(Clone)]
pub struct Scope<'a> {
    pub(crate) tables: &'a dyn Fn(&str) -> Result<Relation>,
    /// Reads plain files, given a format and a path. Without it, a query can name none.
    pub(crate) files: Option<ReadFiles<'a>>,
    /// The relation whose columns are in scope, which may know each row's file.
    pub(crate) input: Option<&'a Relation>,
    pub(crate) parameters: &'a HashMap<String, Node>,
    pub(crate) functions: &'a UserFunctions,
    /// The session's time zone. Each resolved call stores it, so changing the zone later does not
    /// affect existing relations.
    pub(crate) zone: &'a NamedZone,
    /// Where names are looked up. The first layer that has a name decides.
    pub(crate) layers: Vec<Layer<'a>>,
    /// The layers of the query around this one.
    pub(crate) outer: Vec<Layer<'a>>,
    pub(crate) windows: &'a [(String, Window)],
    pub(crate) grouping: Option<&'a Grouping>,
    /// Whether kernels give NULL where they would fail.
    pub(crate) lenient: bool,
    /// In the body of a library function, the type that it declares.
    pub(crate) body_of: Option<&'a Type>,
}

impl<'a> Scope<'a> {
    /// Makes a statement's scope. `tables` finds a table or view by name, and `parameters` fill the
    /// statement's markers.
    pub fn new(
        tables: &'a dyn Fn(&str) -> Result<Relation>,
        parameters: &'a HashMap<String, Node>,
        functions: &'a UserFunctions,
        zone: &'a NamedZone,
    ) -> Self {
        let (layers, outer) = (vec![], vec![]);
        Self {
            tables,
            files: None,
            input: None,
            parameters,
            functions,
            zone,
            layers,
            outer,
            windows: &[],
            grouping: None,
            lenient: false,
            body_of: None,
        }
    }

    /// Lets the statement name plain files, which `read` reads given a format and a path.
    pub fn with_files(self, read: ReadFiles<'a>) -> Self {
        Self { files: Some(read), ..self }
    }

    /// Returns the scope in which a relation's columns can be named.
    pub(crate) fn over(&self, relation: &'a Relation) -> Self {
        let layers = vec![Layer::Columns(&relation.columns), Layer::Hidden(&relation.join_keys)];
        Self { layers, input: Some(relation), ..self.clone() }
    }

    /// Returns this scope with `layer` added, to be searched before the other layers.
    pub(crate) fn under(&self, layer: Layer<'a>) -> Self {
        let mut scope = self.clone();
        scope.layers.insert(0, layer);
        scope
    }

    /// Returns this scope with `layer` added, to be searched after the other layers.
    pub(crate) fn or(&self, layer: Layer<'a>) -> Self {
        let mut scope = self.clone();
        scope.layers.push(layer);
        scope
    }

    /// Returns the starting scope for a subquery, in which this scope's names are outer references.
    pub(crate) fn inner(&self) -> Self {
        Self {
            outer: self.layers.clone(),
            files: self.files,
            ..Self::new(self.tables, self.parameters, self.functions, self.zone)
        }
    }

    pub(crate) fn leniently(&self) -> Self {
        Self { lenient: true, ..self.clone() }
    }

    pub(crate) fn resolve(&self, node: &Node) -> Result<Value> {
        let _level = Level::enter()?;
        if let Some(key) = self.key(node) {
            return Ok(key);
        }
        match node {
            Node::Resolved { value, .. } => value.get().cloned(),
            Node::Name(parts) => self.name(parts),
            Node::Bound { name, mark, origin } => self.bound(name, *mark, *origin),
            Node::Literal(literal) => Value::from_literal(literal, self.zone.zone()),
            Node::Timestamp(text) => self.timestamp(text),
            Node::Parameter(name) => match self.parameters.get(name) {
                Some(value) => self.resolve(value),
                None => invalid!(
                    class = "UNBOUND_SQL_PARAMETER",
                    "The parameter {name} was given no value."
                ),
            },
            Node::Call(call) => self.call(call),
            Node::Case(branches, otherwise) => self.case(branches, otherwise.as_deref()),
            Node::Cast { value, to, lenient } => {
                self.written_cast(self.resolve(value)?, to, *lenient)
            }
            Node::Get(value, key) => self.get(self.resolve(value)?, self.resolve(key)?),
            Node::Alias(value, names) => match names.as_slice() {
                [name] => Ok(self.resolve(value)?.alias(name)),
                _ => invalid!(
                    "{node} has several names, which only a generator such as explode can."
                ),
            },
            Node::Scalar(query) => self.scalar_subquery(&query.plan),
            Node::Exists(query) => self.exists(&query.plan),
            Node::In(values, query) => self.in_subquery(self.arguments(values)?, &query.plan),
            Node::Star { .. } | Node::Several(_) => {
                invalid!(class = "INVALID_USAGE_OF_STAR_OR_REGEX", "{node} cannot stand here.")
            }
            Node::Lambda(..) => {
                invalid!(class = "INVALID_LAMBDA_FUNCTION_CALL", "This function takes no lambda.")
            }
            Node::Sorted { .. } => invalid!("{node} is a sort key, and can only be used to sort."),
        }
    }

    /// Resolves nodes, and expands each star among them.
    pub(crate) fn arguments(&self, nodes: &[Node]) -> Result<Vec<Value>> {
        let mut values = Vec::new();
        for node in nodes {
            match self.several(node)? {
                Some(several) => values.extend(several),
                None => values.push(self.resolve(node)?),
            }
        }
        Ok(values)
    }
}
