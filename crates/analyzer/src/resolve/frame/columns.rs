//! Adding, renaming, dropping and matching columns by their whole names.

use davy_error::{Result, invalid, unsupported};
use davy_functions::Type;
use davy_syntax::{Literal, Node, SetOperator, each, listed, same};

use crate::{Relation, Scope};

impl Relation {
    pub(crate) fn with_names(&self, scope: &Scope, names: &[String]) -> Result<Self> {
        if names.len() != self.columns.len() {
            invalid!("there are {} names for {} columns", names.len(), self.columns.len());
        }
        let renamed = self.outputs().into_iter().zip(names).map(|(old, new)| old.alias(new));
        self.project(scope, renamed.collect())
    }

    pub(crate) fn with_columns(&self, scope: &Scope, values: &[(String, Node)]) -> Result<Self> {
        check_distinct(values.iter().map(|(name, _)| name))?;
        let mut outputs = self.outputs();
        for (name, value) in values {
            let value = value.clone().alias(name);
            match self.indexes(name).as_slice() {
                [] => outputs.push(value),
                found => found.iter().for_each(|&at| outputs[at] = value.clone()),
            }
        }
        self.project(scope, outputs)
    }

    pub(crate) fn with_columns_renamed(
        &self,
        scope: &Scope,
        renames: &[(String, String)],
    ) -> Result<Self> {
        let renamed = self.outputs().into_iter().zip(&self.columns).map(|(output, column)| {
            let name = renames
                .iter()
                .fold(&column.name, |name, (old, new)| if same(name, old) { new } else { name });
            if *name == column.name { output } else { output.alias(name) }
        });
        self.project(scope, renamed.collect())
    }

    /// Drops every column of each of `names`, and the one column that each of `columns` means.
    pub(crate) fn without(
        &self,
        scope: &Scope,
        names: &[String],
        columns: &[Node],
    ) -> Result<Self> {
        let mut dropped: Vec<_> = names.iter().flat_map(|name| self.indexes(name)).collect();
        for column in columns {
            let found = self.positions(scope, column);
            if found.len() > 1 {
                invalid!("{column} is ambiguous; say which DataFrame's column to drop");
            }
            self.check_drop(scope, column)?;
            dropped.extend(found);
        }
        self.project(scope, self.outputs_except(&dropped))
    }

    /// Returns a node for each column that none of `columns` names.
    pub(crate) fn all_but(&self, scope: &Scope, columns: &[Node]) -> Vec<Node> {
        let named: Vec<_> = columns.iter().flat_map(|node| self.positions(scope, node)).collect();
        self.outputs_except(&named)
    }

    pub(crate) fn distinct_on(&self, names: &[String]) -> Result<Self> {
        match each(names, |name| self.existing(name))?.concat().as_slice() {
            [] => self.limit(0, Some(1)),
            keys => self.distinct(Some(keys)),
        }
    }

    pub(crate) fn union_by_name(
        &self,
        scope: &Scope,
        other: &Self,
        allow_missing: bool,
    ) -> Result<Self> {
        check_distinct(&self.names())?;
        check_distinct(&other.names())?;
        for column in &self.columns {
            let differs = |at: usize| field_names(&column.ty) != field_names(&other.columns[at].ty);
            if other.indexes(&column.name).into_iter().any(differs) {
                unsupported!(
                    "unionByName of {}, whose structs have different fields; build both with the \
                     same fields in the same order",
                    column.name
                );
            }
        }
        let mut names = self.names();
        names.extend(other.names().into_iter().filter(|name| self.indexes(name).is_empty()));
        let aligned = |side: &Self| {
            let columns =
                each(&names, |name| match allow_missing && side.indexes(name).is_empty() {
                    true => Ok(Node::from(Literal::null(Type::Void)).alias(name)),
                    false => Ok(side.columns[side.existing(name)?[0]].value().into()),
                });
            side.project(scope, columns?).map(Self::marked)
        };
        aligned(self)?.combine(scope, &aligned(other)?, SetOperator::Union, true)
    }

    /// Returns the indexes of the columns of this name.
    fn indexes(&self, name: &str) -> Vec<usize> {
        (0..self.columns.len()).filter(|&at| same(&self.columns[at].name, name)).collect()
    }

    /// Returns [`Self::indexes`], or an error if there is none.
    fn existing(&self, name: &str) -> Result<Vec<usize>> {
        let found = self.indexes(name);
        if found.is_empty() {
            invalid!("there is no column {name}; the columns are {}", listed(self.names()));
        }
        Ok(found)
    }

    fn outputs_except(&self, indexes: &[usize]) -> Vec<Node> {
        let outputs = self.outputs().into_iter().enumerate();
        outputs.filter(|(at, _)| !indexes.contains(at)).map(|(_, output)| output).collect()
    }
}

fn check_distinct<'n>(names: impl IntoIterator<Item = &'n String>) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    match names.into_iter().find(|name| !seen.insert(name.to_lowercase())) {
        Some(name) => invalid!("there are two columns named {name}; rename one"),
        None => Ok(()),
    }
}

/// Writes the names of the struct fields within a type, with their nesting, for comparison.
fn field_names(ty: &Type) -> String {
    match ty {
        Type::Struct(members) => members
            .iter()
            .map(|member| format!("{:?}({})", member.name.to_lowercase(), field_names(&member.ty)))
            .collect(),
        Type::Array(element) => field_names(element),
        Type::Map(key, value) => field_names(key) + &field_names(value),
        _ => String::new(),
    }
}
