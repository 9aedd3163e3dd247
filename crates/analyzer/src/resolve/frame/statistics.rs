//! `stat.cov`, `stat.corr`, `stat.approxQuantile` and `stat.crosstab`, and a pivot's values.

use davy_error::{Result, invalid};
use davy_functions::Type;
use davy_syntax::{GroupType, Literal, Node, Plan, Transform, each};

use crate::{Relation, Scope};

/// The most values that a pivot finds for itself, as in Spark.
pub const MAX_PIVOT_VALUES: usize = 10_000;

/// Returns the query that finds, in order, the values of a pivot on `column` that lists none.
///
/// It gives one row more than [`MAX_PIVOT_VALUES`] if there are too many.
pub fn pivot_values(rows: Plan, column: Node) -> Plan {
    let count = Some(Node::long(MAX_PIVOT_VALUES as i64 + 1));
    rows.then(Transform::Project(vec![column.alias("value")]))
        .then(Transform::Deduplicate(None))
        .then(Transform::Sort {
            keys: vec![Node::Name(vec!["value".to_owned()])],
            positional: false,
        })
        .then(Transform::Limit { offset: None, count })
}

/// Returns the expression whose values name the columns of a crosstab.
pub fn crosstab_heading(across: &str) -> Result<Node> {
    Ok(Node::call("replace", [as_text(across)?, Node::string("`")]))
}

impl Relation {
    pub(crate) fn crosstab(
        &self,
        scope: &Scope,
        down: &str,
        across: &str,
        values: &[Node],
    ) -> Result<Self> {
        let keys = vec![as_text(down)?.alias(format!("{down}_{across}"))];
        let count = Node::call("count", [Node::int(1)]).alias("count");
        let counts = self.pivot(scope, Some(keys), &crosstab_heading(across)?, values, &[count])?;
        counts.fill_kind(scope, None, &Literal::double(0.0))
    }

    /// Applies an aggregate to two columns, and gives `undefined` in place of its NULL. As in Spark,
    /// a NULL in either column counts as 0.
    pub(crate) fn pair_statistic(
        &self,
        scope: &Scope,
        function: &str,
        pair: [&Node; 2],
        undefined: f64,
    ) -> Result<Self> {
        let or = |value, otherwise| Node::call("coalesce", [value, Node::double(otherwise)]);
        let pair = each(pair, |column| Ok(or(self.as_double(scope, column)?, 0.0)))?;
        self.aggregate_all(scope, &[or(Node::call(function, pair), undefined).alias(function)])
    }

    pub(crate) fn quantiles(
        &self,
        scope: &Scope,
        columns: &[Node],
        probabilities: &[f64],
        relative_error: f64,
    ) -> Result<Self> {
        // The cast saturates, so an error of 0 asks for the finest accuracy.
        let accuracy = (1.0 / relative_error.abs()).ceil() as i32;
        let quantiles = each(columns, |column| {
            let value = self.as_double(scope, column)?;
            let is_number = Node::call("not", [Node::call("isnan", [value.clone()])]);
            Ok(percentiles(Node::case([(is_number, value)], None), probabilities, accuracy))
        })?;
        self.aggregate_all(scope, &quantiles)
    }

    /// Aggregates all the rows as one group.
    pub(super) fn aggregate_all(&self, scope: &Scope, aggregates: &[Node]) -> Result<Self> {
        self.aggregate(scope, &[], &GroupType::GroupBy, aggregates)
    }

    fn as_double(&self, scope: &Scope, column: &Node) -> Result<Node> {
        if !scope.over(self).resolve(column)?.ty.is_numeric() {
            invalid!(
                class = "NON_NUMERIC_COLUMN",
                "{column} is not a numeric column; cast it first"
            );
        }
        Ok(column.clone().cast(Type::Double))
    }
}

/// Returns the aggregate whose array has a percentile of `value` for each of `fractions`.
pub(super) fn percentiles(value: Node, fractions: &[f64], accuracy: i32) -> Node {
    let fractions: Vec<_> = fractions.iter().copied().map(Node::double).collect();
    Node::call("percentile_approx", [value, Node::call("array", fractions), Node::int(accuracy)])
}

fn as_text(column: &str) -> Result<Node> {
    Ok(Node::call("coalesce", [Node::column(column)?.cast(Type::String), Node::string("null")]))
}
