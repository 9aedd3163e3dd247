//! Unresolved expressions.

use std::fmt;
use std::sync::Arc;

use davy_error::{Result, invalid};
use davy_functions::Type;

use super::{Handle, Literal, Plan};
use crate::listed;

/// The prefix of a random function's name when its argument is a secret seed, which is never shown.
pub const KEYED: &str = "keyed ";

/// An expression whose names are not yet resolved. Cloning one is cheap, however deep it is.
#[derive(Debug, Clone)]
pub enum Node {
    /// A column, with any qualifier before it and any fields after it.
    Name(Vec<String>),
    /// A column of one particular DataFrame: the last and first marks in that column's history.
    Bound {
        name: String,
        mark: u64,
        origin: u64,
    },
    Star {
        qualifier: Vec<String>,
        except: Vec<String>,
    },
    /// The columns that `df["*"]` stands for.
    Several(Vec<Node>),
    Literal(Literal),
    /// `TIMESTAMP 'text'`, whose instant depends on the zone in which it is resolved.
    Timestamp(String),
    /// The marker `:name`, or `?` by its position from 1.
    Parameter(String),
    /// A function or an operator.
    Call(Arc<Call>),
    Case(Arc<[(Node, Node)]>, Option<Arc<Node>>),
    Cast {
        value: Arc<Node>,
        to: Type,
        lenient: bool,
    },
    /// `value[key]` or `value.key`.
    Get(Arc<Node>, Arc<Node>),
    Lambda(Vec<String>, Arc<Node>),
    Alias(Arc<Node>, Vec<String>),
    Sorted {
        value: Arc<Node>,
        descending: bool,
        nulls_first: bool,
    },
    /// A subquery that gives one value.
    Scalar(Arc<Subquery>),
    Exists(Arc<Subquery>),
    In(Vec<Node>, Arc<Subquery>),
    /// A value that the analyzer has already made, and how to show it.
    Resolved {
        value: Handle,
        text: Arc<str>,
    },
}

#[derive(Debug)]
pub struct Subquery {
    pub plan: Plan,
    /// The query as SQL, for messages.
    pub text: String,
}

#[derive(Debug, Clone, Default)]
pub struct Call {
    /// The function's or operator's name, in lower case.
    pub name: String,
    /// A user's function that is called as an object, and not by a registered name.
    pub function: Option<Handle>,
    pub args: Vec<Node>,
    /// The names by which the last arguments go to a Python function.
    pub keywords: Vec<String>,
    pub distinct: bool,
    pub ignore_nulls: bool,
    pub filter: Option<Node>,
    pub within_group: Vec<Node>,
    pub over: Option<Over>,
}

#[derive(Debug, Clone)]
pub enum Over {
    Named(String),
    Window(Box<Window>),
}

#[derive(Debug, Clone, Default)]
pub struct Window {
    pub partition: Vec<Node>,
    pub order: Vec<Node>,
    pub frame: Option<Frame>,
}

#[derive(Debug, Clone)]
pub struct Frame {
    /// Whether the bounds count rows (`ROWS`), and not the sort key's values (`RANGE`).
    pub rows: bool,
    pub start: FrameBound,
    pub end: FrameBound,
}

#[derive(Debug, Clone)]
pub enum FrameBound {
    Unbounded,
    Current,
    Preceding(Node),
    Following(Node),
}

impl Node {
    /// Reads a name as `functions.col` does: dots separate its parts, except between backticks.
    pub fn column(name: &str) -> Result<Self> {
        let (mut parts, mut quoted) = (vec![String::new()], false);
        let mut chars = name.chars().peekable();
        while let Some(c) = chars.next() {
            match c {
                '`' if !quoted || chars.next_if_eq(&'`').is_none() => quoted = !quoted,
                '.' if !quoted => parts.push(String::new()),
                _ => parts.last_mut().expect("there is always a part").push(c),
            }
        }
        if quoted {
            invalid!(
                class = "INVALID_ATTRIBUTE_NAME_SYNTAX",
                "The column name {name} has an unpaired backtick."
            );
        }
        if name == "*" || name.ends_with(".*") {
            parts.pop();
            return Ok(Self::Star { qualifier: parts, except: vec![] });
        }
        Ok(Self::Name(parts))
    }

    pub fn call(name: &str, args: impl Into<Vec<Self>>) -> Self {
        Call { name: name.to_lowercase(), args: args.into(), ..Call::default() }.into()
    }

    pub fn star() -> Self {
        Self::Star { qualifier: vec![], except: vec![] }
    }

    pub fn string(text: impl AsRef<str>) -> Self {
        Literal::string(text.as_ref()).into()
    }

    pub fn boolean(value: bool) -> Self {
        Literal::boolean(value).into()
    }

    pub fn int(value: i32) -> Self {
        Literal::int(value).into()
    }

    pub fn long(value: i64) -> Self {
        Literal::long(value).into()
    }

    pub fn double(value: f64) -> Self {
        Literal::double(value).into()
    }

    pub fn case(branches: impl IntoIterator<Item = (Self, Self)>, otherwise: Option<Self>) -> Self {
        Self::Case(branches.into_iter().collect(), otherwise.map(Arc::new))
    }

    pub fn cast(self, to: Type) -> Self {
        Self::Cast { value: self.into(), to, lenient: false }
    }

    pub fn alias(self, name: impl Into<String>) -> Self {
        Self::Alias(self.into(), vec![name.into()])
    }

    /// Returns this call with an `OVER` clause.
    #[recursive::recursive]
    pub fn over(&self, window: Over) -> Result<Self> {
        match self {
            Self::Call(call) => Ok(Call { over: Some(window), ..(**call).clone() }.into()),
            Self::Alias(value, names) => Ok(Self::Alias(value.over(window)?.into(), names.clone())),
            other => invalid!(
                class = "UNSUPPORTED_EXPR_FOR_WINDOW",
                "{other} is not an aggregate or a window function."
            ),
        }
    }

    /// Returns the node without its alias, and the alias's names.
    pub fn unaliased(&self) -> (&Self, &[String]) {
        match self {
            Self::Alias(value, names) => (value.unaliased().0, names),
            other => (other, &[]),
        }
    }

    pub fn as_call(&self) -> Option<&Call> {
        if let Self::Call(call) = self { Some(call) } else { None }
    }
}

impl Call {
    /// Returns whether the call has none of the clauses that only aggregates and window functions take.
    pub fn is_plain(&self) -> bool {
        let has_clause =
            self.filter.is_some() || self.over.is_some() || !self.within_group.is_empty();
        !(self.distinct || self.ignore_nulls || has_clause)
    }
}

/// A program can nest nodes to any depth, and drop them on any thread. So dropping does not recurse.
impl Drop for Node {
    fn drop(&mut self) {
        let mut orphans = Vec::new();
        self.give_up_children(&mut orphans);
        while let Some(mut orphan) = orphans.pop() {
            orphan.give_up_children(&mut orphans);
        }
    }
}

impl Node {
    /// Moves out the children that no other node shares.
    fn give_up_children(&mut self, to: &mut Vec<Self>) {
        let mut take = |child: &mut Self| to.push(std::mem::replace(child, Self::Several(vec![])));
        match self {
            Self::Call(call) => {
                Arc::get_mut(call).into_iter().flat_map(|call| &mut call.args).for_each(take)
            }
            Self::Case(branches, otherwise) => {
                let branches = Arc::get_mut(branches).into_iter().flatten();
                let otherwise = otherwise.as_mut().and_then(Arc::get_mut);
                branches.flat_map(|(when, then)| [when, then]).chain(otherwise).for_each(take);
            }
            Self::Get(value, key) => {
                [value, key].into_iter().filter_map(Arc::get_mut).for_each(take)
            }
            Self::Cast { value, .. }
            | Self::Lambda(_, value)
            | Self::Alias(value, _)
            | Self::Sorted { value, .. } => {
                if let Some(value) = Arc::get_mut(value) {
                    take(value);
                }
            }
            _ => {}
        }
    }
}

impl From<Call> for Node {
    fn from(call: Call) -> Self {
        Self::Call(call.into())
    }
}

impl From<Literal> for Node {
    fn from(value: Literal) -> Self {
        Self::Literal(value)
    }
}

/// Writes the node roughly as SQL.
impl fmt::Display for Node {
    #[recursive::recursive]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(parts) => f.write_str(&parts.join(".")),
            Self::Bound { name, .. } => f.write_str(name),
            Self::Star { qualifier, .. } => {
                write!(f, "{}*", qualifier.iter().map(|p| p.clone() + ".").collect::<String>())
            }
            Self::Several(columns) => f.write_str(&listed(columns)),
            Self::Literal(value) => value.fmt(f),
            Self::Timestamp(text) => write!(f, "TIMESTAMP '{text}'"),
            Self::Parameter(name) => write!(f, ":{name}"),
            Self::Call(call) if let Some(name) = call.name.strip_prefix(KEYED) => {
                write!(f, "{name}()")
            }
            Self::Call(call) => {
                write!(f, "{}(", call.name)?;
                for (at, arg) in call.args.iter().enumerate() {
                    write!(f, "{}{arg}", if at == 0 { "" } else { ", " })?;
                }
                f.write_str(")")
            }
            Self::Case(branches, otherwise) => {
                f.write_str("CASE")?;
                branches
                    .iter()
                    .try_for_each(|(when, then)| write!(f, " WHEN {when} THEN {then}"))?;
                otherwise.iter().try_for_each(|value| write!(f, " ELSE {value}"))?;
                f.write_str(" END")
            }
            Self::Cast { value, to, .. } => write!(f, "CAST({value} AS {})", to.sql()),
            Self::Get(value, key) => write!(f, "{value}[{key}]"),
            Self::Lambda(parameters, body) => write!(f, "({}) -> {body}", listed(parameters)),
            Self::Alias(value, names) => write!(f, "{value} AS {}", listed(names)),
            Self::Sorted { value, descending, nulls_first } => {
                write!(f, "{value} {}", direction(*descending, *nulls_first))
            }
            Self::Scalar(query) => write!(f, "({query})"),
            Self::Exists(query) => write!(f, "EXISTS ({query})"),
            Self::In(values, query) => write!(f, "({}) IN ({query})", listed(values)),
            Self::Resolved { text, .. } => f.write_str(text),
        }
    }
}

impl fmt::Display for Subquery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Writes a sort key's direction as SQL.
pub fn direction(descending: bool, nulls_first: bool) -> String {
    let (way, nulls) = (["ASC", "DESC"], ["LAST", "FIRST"]);
    format!("{} NULLS {}", way[usize::from(descending)], nulls[usize::from(nulls_first)])
}
