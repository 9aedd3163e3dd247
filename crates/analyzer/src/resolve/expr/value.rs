//! A resolved expression.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::Schema;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::execution_props::ExecutionProps;
use datafusion::logical_expr::{Expr, lit};
use datafusion::physical_expr::create_physical_expr;
use davy_error::{Result, invalid};
use davy_functions::{Style, Type, Zone, text};
use davy_syntax::{Handle, Literal, Node, listed};

use crate::Attribute;

#[derive(Debug, Clone)]
pub struct Value {
    /// The expression, whose Arrow type is exactly `ty.arrow()`.
    pub(crate) expr: Expr,
    pub(crate) ty: Type,
    /// How Spark writes the value within a column's name.
    pub(crate) text: String,
    pub(crate) form: Form,
}

/// How a value was written, where that matters to Spark.
#[derive(Debug, Clone)]
pub enum Form {
    Computed,
    Literal,
    Column(Box<Attribute>),
    Named(String),
    Field(String),
    /// A value whose column gets this name, instead of its `text`, when it is a whole select item.
    Titled(String),
}

impl Value {
    pub(crate) fn new(expr: Expr, ty: Type) -> Self {
        Self { expr, ty, text: String::new(), form: Form::Computed }
    }

    pub(crate) fn literal(value: ScalarValue, ty: Type) -> Result<Self> {
        Self::literal_in(value, ty, Zone::UTC)
    }

    pub(crate) fn from_literal(literal: &Literal, zone: Zone) -> Result<Self> {
        let value = ScalarValue::try_from_array(literal.array(), 0)?;
        Self::literal_in(value, literal.ty().clone(), zone)
    }

    /// Makes a literal whose text shows timestamps in `zone`.
    fn literal_in(value: ScalarValue, ty: Type, zone: Zone) -> Result<Self> {
        let plain = text(&value.to_array()?, &ty, 0, Style::Cast, zone);
        let text = match (plain, &value) {
            (None, _) => "NULL".to_owned(),
            (_, ScalarValue::Binary(Some(bytes))) => format!("X'{}'", hex::encode_upper(bytes)),
            (Some(plain), _) if ty.is_datetime() => format!("{} '{plain}'", ty.sql()),
            (Some(plain), ScalarValue::Decimal128(Some(unscaled), _, scale)) => {
                scientific(*unscaled, *scale).unwrap_or(plain)
            }
            (Some(plain), _) => plain,
        };
        Ok(Self { expr: lit(value), ty, text, form: Form::Literal })
    }

    pub(crate) fn null(ty: Type) -> Result<Self> {
        Self::literal(ty.arrow().try_into()?, ty)
    }

    pub(crate) fn string(text: &str) -> Self {
        Self::new(lit(ScalarValue::Utf8View(Some(text.to_owned()))), Type::String).written(text)
    }

    pub(crate) fn int(value: i32) -> Self {
        Self::new(lit(value), Type::Int).written(value.to_string())
    }

    pub(crate) fn long(value: i64) -> Self {
        Self::new(lit(value), Type::Long).written(value.to_string())
    }

    pub(crate) fn boolean(expr: Expr) -> Self {
        Self::new(expr, Type::Boolean)
    }

    /// Sets the text that stands for the value in a column's name.
    pub(crate) fn written(self, text: impl Into<String>) -> Self {
        Self { text: text.into(), form: Form::Computed, ..self }
    }

    pub(crate) fn alias(self, name: &str) -> Self {
        Self {
            text: format!("{} AS {name}", self.text),
            form: Form::Named(name.to_owned()),
            ..self
        }
    }

    /// Returns the value's own name, which a struct uses for its field.
    pub(crate) fn name(&self) -> Option<&str> {
        match &self.form {
            Form::Column(column) => Some(&column.name),
            Form::Named(name) | Form::Field(name) => Some(name),
            _ => None,
        }
    }

    /// Returns the name of a column that selects the value.
    pub(crate) fn title(&self) -> &str {
        if let Form::Titled(title) = &self.form { title } else { self.name().unwrap_or(&self.text) }
    }

    /// Evaluates a value that must be a constant. `what` names it in the error.
    pub(crate) fn constant(&self, what: &str) -> Result<ScalarValue> {
        match constant(&self.expr) {
            Some(value) => value,
            None => {
                invalid!(
                    class = "NON_FOLDABLE_INPUT",
                    "{what} must be a constant, and {} is not.",
                    self.text
                )
            }
        }
    }

    pub(crate) fn constant_string(&self, what: &str) -> Result<String> {
        match self.constant(what)? {
            ScalarValue::Utf8View(Some(text)) => Ok(text),
            _ => invalid!(
                class = "DATATYPE_MISMATCH",
                "{what} must be a string, and {} is not.",
                self.text
            ),
        }
    }

    pub(crate) fn constant_integer(&self, what: &str) -> Result<i64> {
        match self.constant(what)?.cast_to(&Type::Long.arrow()) {
            Ok(ScalarValue::Int64(Some(value))) if self.ty.is_integral() => Ok(value),
            _ => invalid!(
                class = "DATATYPE_MISMATCH",
                "{what} must be an integer, and {} is not.",
                self.text
            ),
        }
    }
}

impl From<Value> for Node {
    fn from(value: Value) -> Self {
        Self::Resolved { text: value.text.as_str().into(), value: Handle::new(value.into()) }
    }
}

/// Evaluates an expression. Returns `None` if it depends on a row or on the time.
pub fn constant(expr: &Expr) -> Option<Result<ScalarValue>> {
    if let Expr::Literal(value, _) = expr {
        return Some(Ok(value.clone()));
    }
    let varies = expr.exists(|part| {
        Ok(match part {
            Expr::ScalarFunction(call) => {
                call.func.signature().volatility != datafusion::logical_expr::Volatility::Immutable
            }
            Expr::Column(_) | Expr::OuterReferenceColumn(..) | Expr::LambdaVariable(_) => true,
            Expr::AggregateFunction(_) | Expr::WindowFunction(_) => true,
            Expr::ScalarSubquery(_) | Expr::Exists(_) | Expr::InSubquery(_) => true,
            _ => false,
        })
    });
    let evaluate = || {
        let one = RecordBatchOptions::new().with_row_count(Some(1));
        let row = RecordBatch::try_new_with_options(Arc::new(Schema::empty()), vec![], &one)?;
        let expr = create_physical_expr(
            expr,
            &DFSchema::empty(),
            &ExecutionProps::new(),
            &Default::default(),
        )?;
        Ok(ScalarValue::try_from_array(&expr.evaluate(&row)?.into_array(1)?, 0)?)
    };
    (!varies.ok()?).then(evaluate)
}

/// Writes values as the arguments in a column's name.
pub fn texts(values: &[Value]) -> String {
    listed(values.iter().map(|value| &value.text))
}

/// Writes a decimal below a millionth with an exponent, as Java does. Returns `None` for any other.
fn scientific(unscaled: i128, scale: i8) -> Option<String> {
    let digits = unscaled.unsigned_abs().to_string();
    let exponent = digits.len() as i8 - 1 - scale;
    let (sign, point) =
        (if unscaled < 0 { "-" } else { "" }, if digits.len() > 1 { "." } else { "" });
    (exponent < -6).then(|| format!("{sign}{}{point}{}E{exponent}", &digits[..1], &digits[1..]))
}
