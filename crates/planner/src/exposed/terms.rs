//! Writes expressions as Spark SQL over ciphertexts. `None` means that Spark cannot evaluate one.
//!
//! Every name that is written here was made up by the splitter, and every value is a ciphertext.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::DataType;
use datafusion::common::{Column, ScalarValue};
use datafusion::logical_expr::expr::{AggregateFunction, InList};
use datafusion::logical_expr::{BinaryExpr, Expr, Operator, SortExpr};
use davy_exposed::Cipher;
use davy_functions::Type;
use davy_operators::functions::Kernel;

/// A column of Spark's that stands for a value of the plan.
#[derive(Debug, Clone)]
pub struct Term {
    pub name: String,
    /// `None` for a count, which Spark has in the clear.
    pub cipher: Option<Arc<Cipher>>,
    /// Whether the column holds only a float's comparison key, which has lost the sign of a zero.
    pub is_loose: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Terms(pub HashMap<Column, Term>);

impl Term {
    fn is_ordered(&self) -> bool {
        self.cipher.as_ref().is_none_or(|cipher| cipher.kind().keeps_order())
    }

    /// Returns the SQL of `other`, to compare with this term. A count is never compared with a
    /// literal, which would have to be written in the clear.
    fn operand(&self, other: &Expr, terms: &Terms) -> Option<String> {
        match (other, &self.cipher) {
            (Expr::Literal(value, _), _) if value.is_null() => Some("NULL".to_owned()),
            (Expr::Literal(value, _), cipher) => literal(value, cipher.as_ref()?),
            (other, own) => terms.exact(other).and_then(|other| match (own, &other.cipher) {
                (Some(own), Some(theirs)) if own.meets(theirs) => Some(other.name),
                (None, None) => Some(other.name),
                _ => None,
            }),
        }
    }
}

impl Terms {
    pub fn get(&self, expr: &Expr) -> Option<Term> {
        match expr {
            Expr::Column(column) => self.0.get(column).cloned(),
            Expr::Alias(alias) => self.get(&alias.expr),
            Expr::Cast(cast) => self.get(&cast.expr).filter(|term| {
                let from = term.cipher.as_ref().map_or(&DataType::Int64, |of| of.data_type());
                loses_nothing(from, cast.field.data_type())
            }),
            Expr::ScalarFunction(call)
                if call.func.inner().is::<Kernel>() && call.name() == "float_key" =>
            {
                Some(Term { is_loose: false, ..self.get(call.args.first()?)? })
            }
            _ => None,
        }
    }

    /// Returns the term for `expr`, unless it is only a float's comparison key.
    pub fn exact(&self, expr: &Expr) -> Option<Term> {
        self.get(expr).filter(|term| !term.is_loose)
    }

    /// Returns the SQL of a condition. A ciphertext is NULL where its value is, so the SQL is
    /// unknown wherever `test` is.
    pub fn test(&self, test: &Expr) -> Option<String> {
        let is = |inner: &Expr, what: &str| Some(format!("({} IS {what})", self.test(inner)?));
        let is_null = |inner: &Expr, what: &str| match self.get(inner) {
            Some(term) => Some(format!("({} IS {what})", term.name)),
            None => is(inner, what),
        };
        match test {
            Expr::Alias(alias) => self.test(&alias.expr),
            Expr::BinaryExpr(BinaryExpr {
                left,
                op: op @ (Operator::And | Operator::Or),
                right,
            }) => Some(format!("({} {op} {})", self.test(left)?, self.test(right)?)),
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
                self.compare(left, *op, right).or_else(|| self.compare(right, op.swap()?, left))
            }
            Expr::InList(InList { expr, list, negated }) if !list.is_empty() => {
                let (term, not) = (self.exact(expr)?, if *negated { "NOT " } else { "" });
                let list: Option<Vec<_>> =
                    list.iter().map(|item| term.operand(item, self)).collect();
                Some(format!("({} {not}IN ({}))", term.name, list?.join(", ")))
            }
            Expr::Not(inner) => Some(format!("(NOT {})", self.test(inner)?)),
            Expr::IsNull(inner) | Expr::IsUnknown(inner) => is_null(inner, "NULL"),
            Expr::IsNotNull(inner) | Expr::IsNotUnknown(inner) => is_null(inner, "NOT NULL"),
            Expr::IsTrue(inner) => is(inner, "TRUE"),
            Expr::IsFalse(inner) => is(inner, "FALSE"),
            Expr::IsNotTrue(inner) => is(inner, "NOT TRUE"),
            Expr::IsNotFalse(inner) => is(inner, "NOT FALSE"),
            Expr::Literal(ScalarValue::Boolean(None), _) => {
                Some("CAST(NULL AS BOOLEAN)".to_owned())
            }
            Expr::Column(_) => self.compare(test, Operator::Eq, &Expr::Literal(true.into(), None)),
            _ => None,
        }
    }

    pub fn compare(&self, left: &Expr, operator: Operator, right: &Expr) -> Option<String> {
        use Operator::*;
        let term = self.exact(left)?;
        let is_possible = match operator {
            Eq | NotEq | IsDistinctFrom | IsNotDistinctFrom => true,
            Lt | LtEq | Gt | GtEq => term.is_ordered(),
            _ => false,
        };
        is_possible.then_some(())?;
        Some(format!("({} {operator} {})", term.name, term.operand(right, self)?))
    }

    /// Returns the SQL of an aggregate, and the cipher of its result.
    pub fn aggregate(&self, value: &Expr) -> Option<(String, Option<Arc<Cipher>>)> {
        let AggregateFunction { func, params } = built_in(value)?;
        let (name, [argument]) = (func.name(), &params.args[..]) else { return None };
        let (argument, cipher) = match (name, argument) {
            ("count", Expr::Literal(value, _)) if !value.is_null() && !params.distinct => {
                ("*".to_owned(), None)
            }
            ("count", _) if params.distinct => {
                (format!("DISTINCT {}", self.exact(argument)?.name), None)
            }
            ("count", _) => (self.get(argument)?.name, None),
            ("min" | "max", _) => self
                .exact(argument)
                .filter(Term::is_ordered)
                .map(|term| (term.name, term.cipher))?,
            _ => return None,
        };
        let filter = match &params.filter {
            Some(test) => format!(" FILTER (WHERE {})", self.test(test)?),
            None => String::new(),
        };
        Some((format!("{name}({argument}){filter}"), cipher))
    }

    pub fn order(&self, keys: &[SortExpr]) -> Option<String> {
        let key = |key: &SortExpr| {
            let name = self.exact(&key.expr).filter(Term::is_ordered)?.name;
            let direction = if key.asc { "ASC" } else { "DESC" };
            Some(format!(
                "{name} {direction} NULLS {}",
                if key.nulls_first { "FIRST" } else { "LAST" }
            ))
        };
        Some(format!(" ORDER BY {}", keys.iter().map(key).collect::<Option<Vec<_>>>()?.join(", ")))
    }
}

/// Returns the call of a built-in aggregate. A user's aggregate gives `None`, whatever its name.
pub fn built_in(value: &Expr) -> Option<&AggregateFunction> {
    match value {
        Expr::Alias(alias) => built_in(&alias.expr),
        Expr::AggregateFunction(call) if !crate::inspect::is_user_code(value) => Some(call),
        _ => None,
    }
}

/// Encrypts a constant as an SQL literal. Returns `None` if the column's type has no such value, as
/// an `INT` has no 2.5.
fn literal(value: &ScalarValue, cipher: &Cipher) -> Option<String> {
    let (given, own) = (value.data_type(), cipher.data_type());
    let value = match given == *own {
        true => value.clone(),
        false => {
            digits(&given).and(digits(own))?;
            value
                .cast_to(own)
                .ok()
                .filter(|cast| cast.cast_to(&given).is_ok_and(|b| b == *value))?
        }
    };
    let Ok(Ok(ciphertexts)) = value.to_array().map(|array| cipher.encrypt(&array)) else {
        tracing::info!("Spark is not given a test, since its constant could not be encrypted");
        return None;
    };
    Some(format!("X'{}'", hex::encode(ciphertexts.values().as_binary::<i64>().value(0))))
}

/// Returns whether a cast between exact numeric types keeps every value.
fn loses_nothing(from: &DataType, to: &DataType) -> bool {
    digits(from).zip(digits(to)).is_some_and(|((p, s), (q, t))| {
        s <= t
            && p.saturating_sub(s) <= q.saturating_sub(t)
            && (from.is_integer() || !to.is_integer())
    })
}

fn digits(of: &DataType) -> Option<(u8, u8)> {
    Type::from_arrow(of)?.digits()
}
