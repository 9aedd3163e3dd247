//! `na.drop`, `na.fill` and `na.replace`. NaN counts as missing, like NULL.

use davy_error::{Result, unsupported};
use davy_functions::Type;
use davy_syntax::{Literal, Node, each};

use crate::resolve::expr::{Form, Value};
use crate::{Attribute, Relation, Scope};

impl Relation {
    pub(crate) fn drop_missing(
        &self,
        scope: &Scope,
        names: Option<&[String]>,
        min_present: Option<i64>,
    ) -> Result<Self> {
        let values = match names {
            Some(names) => scope.over(self).arguments(&each(names, |name| Node::column(name))?)?,
            None => self.columns.iter().map(Attribute::value).collect(),
        };
        let present: Vec<_> = values.into_iter().map(is_present).collect();
        let needed = min_present.unwrap_or(present.len() as i64);
        let test = if present.is_empty() {
            Node::boolean(needed <= 0)
        } else if needed == present.len() as i64 {
            balanced("and", &present)
        } else {
            let ones: Vec<_> = present.into_iter().map(|test| test.cast(Type::Int)).collect();
            let needed = needed.try_into().map_or(Node::long(needed), Node::int);
            Node::call(">=", [balanced("+", &ones), needed])
        };
        self.filter(scope, &test)
    }

    pub(crate) fn fill_kind(
        &self,
        scope: &Scope,
        names: Option<&[String]>,
        value: &Literal,
    ) -> Result<Self> {
        let indexes = self.indexes_of_kind(scope, names, value.ty())?;
        self.changed(scope, indexes.into_iter().map(|at| (at, filled(&self.columns[at], value))))
    }

    pub(crate) fn fill_each(&self, scope: &Scope, values: &[(String, Literal)]) -> Result<Self> {
        let mut changes = Vec::new();
        for (name, value) in values {
            let indexes = self.top_level_indexes(scope, name)?;
            changes.extend(indexes.into_iter().map(|at| (at, filled(&self.columns[at], value))));
        }
        self.changed(scope, changes)
    }

    pub(crate) fn replace(
        &self,
        scope: &Scope,
        names: Option<&[String]>,
        replacements: &[(Literal, Literal)],
    ) -> Result<Self> {
        let indexes = match replacements.first() {
            Some((old, _)) => self.indexes_of_kind(scope, names, old.ty())?,
            None => vec![],
        };
        let replaced = |column: &Attribute| {
            let value = Node::from(column.value());
            let branches = replacements.iter().map(|(old, new)| {
                let matches = Node::call("=", [value.clone(), old.clone().into()]);
                (matches, Node::from(new.clone()).cast(column.ty.clone()))
            });
            Node::case(branches, Some(value.clone()))
        };
        self.changed(scope, indexes.into_iter().map(|at| (at, replaced(&self.columns[at]))))
    }

    /// Gives the columns at these indexes new values, under their old names.
    fn changed(
        &self,
        scope: &Scope,
        changes: impl IntoIterator<Item = (usize, Node)>,
    ) -> Result<Self> {
        let mut outputs = self.outputs();
        for (at, value) in changes {
            outputs[at] = value.alias(&self.columns[at].name);
        }
        self.project(scope, outputs)
    }

    /// Returns the indexes of the columns whose type matches `kind`, among `names` or, with `None`,
    /// among all columns. Any numeric type matches a numeric `kind`.
    fn indexes_of_kind(
        &self,
        scope: &Scope,
        names: Option<&[String]>,
        kind: &Type,
    ) -> Result<Vec<usize>> {
        let mut indexes = match names {
            Some(names) => each(names, |name| self.top_level_indexes(scope, name))?.concat(),
            None => (0..self.columns.len()).collect(),
        };
        indexes.retain(|&at| {
            let ty = &self.columns[at].ty;
            ty == kind || ty.is_numeric() && kind.is_numeric()
        });
        Ok(indexes)
    }

    /// Returns the indexes of the column that `name` resolves to, which may be selected twice.
    fn top_level_indexes(&self, scope: &Scope, name: &str) -> Result<Vec<usize>> {
        let Value { form, .. } = scope.over(self).resolve(&Node::column(name)?)?;
        let is_named =
            |&at: &usize| matches!(&form, Form::Column(c) if c.slot == self.columns[at].slot);
        let found: Vec<_> = (0..self.columns.len()).filter(is_named).collect();
        if found.is_empty() {
            unsupported!("changing the nested field {name}; use withField");
        }
        Ok(found)
    }
}

fn is_present(value: Value) -> Node {
    let (may_be_nan, value) = (value.ty.is_floating(), Node::from(value));
    let not_null = Node::call("isnotnull", [value.clone()]);
    match may_be_nan {
        true => Node::call("and", [not_null, Node::call("not", [Node::call("isnan", [value])])]),
        false => not_null,
    }
}

fn filled(column: &Attribute, filler: &Literal) -> Node {
    let typed = |literal: Literal| Node::from(literal).cast(column.ty.clone());
    let mut value = Node::from(column.value());
    if column.ty.is_floating() {
        value = Node::call("nanvl", [value, typed(Literal::null(Type::Void))]);
    }
    Node::call("coalesce", [value, typed(filler.clone())])
}

/// Joins one term or more by an operator, in a tree that stays shallow for a wide table.
fn balanced(operator: &str, terms: &[Node]) -> Node {
    match terms.split_at(terms.len() / 2) {
        ([], only) => only[0].clone(),
        (left, right) => {
            Node::call(operator, [balanced(operator, left), balanced(operator, right)])
        }
    }
}
