//! Unresolved queries.

use std::sync::Arc;

use davy_functions::Member;

use super::{Handle, Node, Transform};

/// A query whose names are not yet resolved.
///
/// A variant of this type or of [`Transform`] has the name of the Spark Connect relation that it
/// stands for, where there is one.
#[derive(Debug, Clone)]
pub enum Plan {
    /// A relation that the analyzer has already made, such as a DataFrame's parent.
    Resolved(Handle),
    /// One row with no columns: the input of a `SELECT` without `FROM`.
    OneRow,
    /// No rows, in these columns.
    Empty(Vec<Member>),
    /// A table, a view or a common table expression.
    Read { table: String, version: Option<TableVersion> },
    /// Plain files, named as in ``parquet.`path` ``.
    Files { format: String, path: String },
    /// The column `id`, from `start` up to but not including `end`. `partitions` is only checked.
    Range { start: Node, end: Node, step: Node, partitions: Option<Node> },
    /// Rows of constants, in the columns `col1`, `col2` and so on.
    Values(Vec<Vec<Node>>),
    /// An operation with one input.
    Transform(Arc<Plan>, Box<Transform>),
    /// In a `lateral` join, `right` may name the columns of `left`.
    Join { left: Arc<Plan>, right: Arc<Plan>, kind: JoinKind, matching: Matching, lateral: bool },
    /// Matches columns by position, and keeps duplicate rows if `all`.
    SetOperation { left: Arc<Plan>, right: Arc<Plan>, operator: SetOperator, all: bool },
    /// `UNION ALL` with columns matched by name. With `allow_missing`, a missing one is NULL.
    UnionByName { left: Arc<Plan>, right: Arc<Plan>, allow_missing: bool },
    /// Common table expressions. Each is visible to the later ones and to `body`.
    WithRelations { tables: Vec<(String, Plan)>, body: Arc<Plan> },
}

/// Which earlier version of a table to read.
#[derive(Debug, Clone)]
pub enum TableVersion {
    Number(Node),
    Timestamp(Node),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
}

/// Which rows of a join's two sides belong together.
#[derive(Debug, Clone)]
pub enum Matching {
    All,
    On(Node),
    Using(Vec<String>),
    Natural,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SetOperator {
    Union,
    Intersect,
    Except,
}

impl Plan {
    /// Reads the current version of a table.
    pub fn read(table: impl Into<String>) -> Self {
        Self::Read { table: table.into(), version: None }
    }

    pub fn range(start: i64, end: i64, step: i64) -> Self {
        let [start, end, step] = [start, end, step].map(Node::long);
        Self::Range { start, end, step, partitions: None }
    }

    /// Applies an operation to this plan's rows.
    pub fn then(self, transform: Transform) -> Self {
        Self::Transform(self.into(), transform.into())
    }

    /// Joins this plan with one that is not lateral.
    pub fn join(self, right: Self, kind: JoinKind, matching: Matching) -> Self {
        Self::Join { left: self.into(), right: right.into(), kind, matching, lateral: false }
    }

    pub fn combine(self, right: Self, operator: SetOperator, all: bool) -> Self {
        Self::SetOperation { left: self.into(), right: right.into(), operator, all }
    }
}
