//! `summary` and `describe`: one pass over the rows, then a row of text for each statistic.

use davy_error::{Result, unsupported};
use davy_functions::Type;
use davy_syntax::{Call, Node, each};

use super::statistics::percentiles;
use crate::{Attribute, Relation, Scope};

const DESCRIBE: &[&str] = &["count", "mean", "stddev", "min", "max"];
const SUMMARY: &[&str] = &["count", "mean", "stddev", "min", "25%", "50%", "75%", "max"];
/// Spark's default for `percentile_approx`.
const ACCURACY: i32 = 10_000;

impl Relation {
    pub(crate) fn describe(&self, scope: &Scope, columns: &[Node]) -> Result<Self> {
        match columns {
            [] => self.tabulate(scope, DESCRIBE),
            _ => self.project(scope, columns.to_vec())?.tabulate(scope, DESCRIBE),
        }
    }

    pub(crate) fn summary(&self, scope: &Scope, statistics: &[String]) -> Result<Self> {
        let statistics: Vec<_> = statistics.iter().map(String::as_str).collect();
        self.tabulate(scope, if statistics.is_empty() { SUMMARY } else { &statistics })
    }

    /// Computes `statistics` for every number and string column.
    fn tabulate(&self, scope: &Scope, statistics: &[&str]) -> Result<Self> {
        let is_described =
            |column: &&Attribute| column.ty.is_numeric() || column.ty == Type::String;
        let described: Vec<_> = self.columns.iter().filter(is_described).collect();
        let fractions =
            each(statistics.iter().filter(|name| name.ends_with('%')), |name| fraction(name))?;
        // Beside a distinct count, Spark's percentiles of decimals keep their trailing zeros.
        let trims = !statistics.iter().any(|name| name.eq_ignore_ascii_case("count_distinct"));

        // The count makes this an aggregation even if no column is described.
        let (mut aggregates, mut cells) = (vec![Node::call("count", [Node::star()])], Vec::new());
        for name in statistics {
            cells.push(Node::string(name));
            for column in &described {
                let mut value = statistic(name, column, &fractions)?;
                if trims && name.ends_with('%') && matches!(column.ty, Type::Decimal(..)) {
                    value = as_double_text(value);
                }
                let cell = format!("cell{}", cells.len());
                aggregates.push(value.cast(Type::String).alias(&cell));
                cells.push(Node::Name(vec![cell]));
            }
        }
        cells.insert(0, Node::int(statistics.len() as i32));
        let table = self
            .aggregate_all(scope, &aggregates)?
            .project(scope, vec![Node::call("stack", cells)])?;
        let names = described.iter().map(|column| column.name.clone());
        table
            .with_names(scope, &["summary".to_owned()].into_iter().chain(names).collect::<Vec<_>>())
    }
}

/// Returns one statistic of a column. Its percentiles share one aggregate, over all `fractions`.
fn statistic(name: &str, column: &Attribute, fractions: &[f64]) -> Result<Node> {
    let value = Node::from(column.value());
    let number = match column.ty {
        Type::String => Node::Cast { value: value.clone().into(), to: Type::Double, lenient: true },
        _ => value.clone(),
    };
    Ok(match name.to_lowercase().as_str() {
        function @ ("count" | "min" | "max") => Node::call(function, [value]),
        "count_distinct" => {
            Call { name: "count".to_owned(), args: vec![value], distinct: true, ..Call::default() }
                .into()
        }
        "mean" => Node::call("avg", [number]),
        function @ ("stddev" | "sum") => Node::call(function, [number]),
        _ => {
            let wanted = fraction(name)?;
            let index = fractions.iter().take_while(|&&other| other != wanted).count();
            Node::Get(
                percentiles(number, fractions, ACCURACY).into(),
                Node::int(index as i32).into(),
            )
        }
    })
}

/// Reads a percentile such as `99.5%`.
fn fraction(name: &str) -> Result<f64> {
    let is_plain = |number: &&str| number.chars().all(|c| c.is_ascii_digit() || c == '.');
    match name.strip_suffix('%').filter(is_plain).and_then(|number| number.parse::<f64>().ok()) {
        Some(percent) => Ok(percent / 100.0),
        None => unsupported!(
            "the statistic '{name}'; use count, count_distinct, min, max, mean, stddev, sum, or a \
             percentile such as 90%"
        ),
    }
}

/// Writes a decimal as Spark writes its percentile: with a double's digits, but never an exponent.
fn as_double_text(decimal: Node) -> Node {
    let text = decimal.clone().cast(Type::Double).cast(Type::String);
    let zeros = Node::string(r"\.0*$|(\.\d*[1-9])0*$");
    let trimmed =
        Node::call("regexp_replace", [decimal.cast(Type::String), zeros, Node::string("$1")]);
    Node::case([(Node::call("contains", [text.clone(), Node::string("E")]), trimmed)], Some(text))
}
