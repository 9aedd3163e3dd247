//! Resolves names and stars.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{Expr, out_ref_col};
use davy_error::{Result, invalid, unsupported};
use davy_functions::Type;
use davy_syntax::{Node, each, listed, same};

use super::{Form, Scope, Value, is_same};
use crate::Attribute;

/// The most columns that the error for an unknown name lists.
const SUGGESTIONS: usize = 12;
/// Functions that need no brackets. Only a column of the query's own input hides one.
const KEYWORDS: &[&str] =
    &["current_date", "current_time", "current_timestamp", "current_user", "session_user"];

/// One source of names in a scope.
#[derive(Clone, Copy)]
pub enum Layer<'a> {
    Columns(&'a [Attribute]),
    /// Columns that `*` leaves out. If several have one name, the first is meant.
    Hidden(&'a [Attribute]),
    /// Values that a query has selected, under their titles.
    Aliases(&'a [Value]),
    /// The grouping keys, in `HAVING`. An expression that matches a key means that key, even if a
    /// select alias has the same name.
    Keys(&'a [Value]),
    /// The parameters of a lambda or of a library function.
    Locals(&'a [Value]),
    /// A library function's parameter that stands for any number of arguments.
    Rest(&'a str, &'a [Value]),
}

impl Layer<'_> {
    /// Returns the value that a name starts with, and the parts that are left over for its fields.
    fn find(self, parts: &[String]) -> Result<Option<(Value, &[String])>> {
        let (mut found, rest): (Vec<_>, _) = match self {
            Self::Rest(..) | Self::Keys(_) => return Ok(None),
            Self::Aliases(values) | Self::Locals(values) => {
                let named = values.iter().filter(|value| same(value.title(), &parts[0]));
                (named.cloned().collect(), &parts[1..])
            }
            Self::Columns(columns) | Self::Hidden(columns) => {
                let has = |skip: usize| {
                    let named = columns.iter().filter(move |column| {
                        parts.get(skip).is_some_and(|name| same(name, &column.name))
                            && column.is_in(&parts[..skip])
                    });
                    let named: Vec<_> = named.map(|column| column.value_as(&parts[skip])).collect();
                    (!named.is_empty()).then(|| (named, &parts[skip + 1..]))
                };
                has(2).or_else(|| has(1)).or_else(|| has(0)).unwrap_or_default()
            }
        };
        if !matches!(self, Self::Hidden(_)) && found.iter().any(|value| value.expr != found[0].expr)
        {
            let name = parts.join(".");
            invalid!(
                class = "AMBIGUOUS_REFERENCE",
                "Several columns are named `{name}`. Qualify or rename them."
            );
        }
        Ok((!found.is_empty()).then(|| (found.swap_remove(0), rest)))
    }

    fn columns(&self) -> &[Attribute] {
        if let Self::Columns(columns) | Self::Hidden(columns) = self { columns } else { &[] }
    }
}

/// Returns the input's column that a name starts with, if it is one of `keys`.
fn key_column<'p>(
    layers: &[Layer],
    keys: &[Value],
    parts: &'p [String],
) -> Option<(Value, &'p [String])> {
    let inputs = layers.iter().filter(|layer| !layer.columns().is_empty());
    let found = inputs.map(|layer| layer.find(parts)).find_map(Result::transpose)?.ok();
    found.filter(|(column, _)| keys.iter().any(|key| is_same(&key.expr, &column.expr)))
}

impl Scope<'_> {
    pub(crate) fn name(&self, parts: &[String]) -> Result<Value> {
        let layers = self.layers.iter().map(|layer| (layer, false));
        let keyword = match parts {
            [name] => KEYWORDS.iter().find(|keyword| same(keyword, name)),
            _ => None,
        };
        let mut is_past_columns = false;
        for (layer, is_outer) in layers.chain(self.outer.iter().map(|layer| (layer, true))) {
            if keyword.is_some()
                && (is_outer || is_past_columns && matches!(layer, Layer::Aliases(_)))
            {
                break;
            }
            is_past_columns |= matches!(layer, Layer::Columns(_));
            let found = match layer {
                Layer::Keys(keys) => {
                    key_column(if is_outer { &self.outer } else { &self.layers }, keys, parts)
                }
                _ => layer.find(parts)?,
            };
            let Some((mut value, fields)) = found else { continue };
            if let Layer::Aliases(_) = layer {
                value = Value {
                    text: format!("lateralAliasReference({})", parts[0]),
                    form: Form::Computed,
                    ..value
                };
            }
            if is_outer {
                value = self.imported(value)?;
            }
            return fields.iter().try_fold(value, |value, field| {
                Ok(Value {
                    form: Form::Field(field.clone()),
                    ..self.get(value, Value::string(field))?
                })
            });
        }
        if let Some(function) = keyword {
            return self.apply(function, vec![]);
        }
        let known = self.layers.iter().filter(|layer| matches!(layer, Layer::Columns(_)));
        let known: Vec<_> =
            known.flat_map(Layer::columns).map(|c| format!("`{}`", c.name)).collect();
        let advice = match known.len() {
            0 => String::new(),
            1..=SUGGESTIONS => format!(" The columns are {}.", listed(&known)),
            _ => format!(" The columns are {}, and more.", listed(&known[..SUGGESTIONS])),
        };
        invalid!(class = "UNRESOLVED_COLUMN", "There is no column `{}`.{advice}", parts.join("."))
    }

    /// Returns the grouping key that `node` spells with the input's columns, if this scope prefers
    /// keys.
    pub(super) fn key(&self, node: &Node) -> Option<Value> {
        let Some(Layer::Keys(keys)) = self.layers.first() else { return None };
        let mut input = self.clone();
        input.layers.retain(|layer| !matches!(layer, Layer::Keys(_) | Layer::Aliases(_)));
        input
            .resolve(node)
            .ok()
            .filter(|value| keys.iter().any(|key| is_same(&key.expr, &value.expr)))
    }

    /// Returns whether a column of the query's input has this name.
    pub(crate) fn has_column(&self, name: &str) -> bool {
        self.layers.iter().flat_map(Layer::columns).any(|column| same(&column.name, name))
    }

    /// Resolves a DataFrame's column, which must have exactly one descendant here.
    pub(crate) fn bound(&self, name: &str, mark: u64, origin: u64) -> Result<Value> {
        let mut found = self.namesakes(mark, origin);
        found.dedup_by_key(|column| &column.slot);
        match found.as_slice() {
            [column] => Ok(column.value_as(name)),
            [] => invalid!(
                class = "MISSING_ATTRIBUTES",
                "The column `{name}` belongs to another DataFrame."
            ),
            _ => invalid!(
                class = "AMBIGUOUS_COLUMN_REFERENCE",
                "The column `{name}` is on both sides of a join. Give \
                 each DataFrame an alias, and write col(\"alias.{name}\")."
            ),
        }
    }

    /// Returns the columns in scope that descend in the fewest steps from the DataFrame column
    /// marked `mark`. Falls back to `origin` if no column has `mark`.
    pub(crate) fn namesakes(&self, mark: u64, origin: u64) -> Vec<&Attribute> {
        let nearest = |mark| {
            let steps = |column: &Attribute| column.history.iter().rev().position(|m| *m == mark);
            self.layers.iter().find_map(|layer| {
                let fewest = layer.columns().iter().filter_map(steps).min()?;
                Some(
                    layer.columns().iter().filter(|column| steps(column) == Some(fewest)).collect(),
                )
            })
        };
        nearest(mark).or_else(|| nearest(origin)).unwrap_or_default()
    }

    /// Expands a node that stands for any number of values, such as a star. Returns `None` for any
    /// other.
    pub(crate) fn several(&self, node: &Node) -> Result<Option<Vec<Value>>> {
        match node {
            Node::Star { qualifier, except } => {
                let mut values = self.star(qualifier)?;
                for name in except {
                    if !values.iter().any(|value| same(value.title(), name)) {
                        invalid!(
                            class = "UNRESOLVED_COLUMN",
                            "There is no column `{name}` to leave out."
                        );
                    }
                    values.retain(|value| !same(value.title(), name));
                }
                Ok(Some(values))
            }
            Node::Several(columns) => self.arguments(columns).map(Some),
            Node::Name(parts) => Ok(self.layers.iter().find_map(|layer| match layer {
                Layer::Rest(name, values) if parts == &[*name] => Some(values.to_vec()),
                _ => None,
            })),
            _ => Ok(None),
        }
    }

    fn star(&self, qualifier: &[String]) -> Result<Vec<Value>> {
        // `t.*` includes `t`'s own copies of the keys that USING merged, and lists them first.
        let layers = self
            .layers
            .iter()
            .rev()
            .filter(|layer| !qualifier.is_empty() || matches!(layer, Layer::Columns(_)));
        let columns = layers.flat_map(Layer::columns).filter(|column| column.is_in(qualifier));
        let columns: Vec<_> = columns.map(Attribute::value).collect();
        if qualifier.is_empty() || !columns.is_empty() {
            return Ok(columns);
        }
        match self.name(qualifier) {
            Ok(value @ Value { ty: Type::Struct(_), .. }) => self.members(&value),
            _ => invalid!(
                class = "CANNOT_RESOLVE_STAR_EXPAND",
                "`{}` is neither a table nor a struct.",
                qualifier.join(".")
            ),
        }
    }

    /// Returns every field of a struct.
    pub(crate) fn members(&self, value: &Value) -> Result<Vec<Value>> {
        each(value.ty.members().unwrap_or_default().iter().enumerate(), |(at, member)| {
            let field = self.member(value.clone(), at)?.written(&member.name);
            Ok(Value { form: Form::Named(member.name.clone()), ..field })
        })
    }

    /// Rewrites the columns in a value of the outer query as outer references, for a subquery's
    /// use.
    fn imported(&self, value: Value) -> Result<Value> {
        let import = |expr| {
            let Expr::Column(slot) = &expr else { return Ok(Transformed::no(expr)) };
            match self.outer.iter().flat_map(Layer::columns).find(|column| column.slot == *slot) {
                Some(column) => Ok(Transformed::yes(out_ref_col(column.ty.arrow(), slot.clone()))),
                None => unsupported!("a subquery that refers to {}", value.text),
            }
        };
        let form = value.name().map_or(Form::Computed, |name| Form::Named(name.to_owned()));
        Ok(Value { expr: value.expr.clone().transform_up(import)?.data, form, ..value })
    }
}
