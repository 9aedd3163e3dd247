//! Comparisons and conditions.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator, binary_expr, lit};
use davy_error::{Result, invalid, unsupported};
use davy_functions::{Member, Type};
use davy_syntax::{Call, Node, each};

use super::arithmetic::mismatch;
use super::calls::kernel;
use super::coerce::{Widening, wider};
use super::value::texts;
use super::{Form, Scope, Value, constant};
use crate::logical::{self, case};
use crate::resolve::draws;

/// Normalizes a value so that Arrow orders and hashes it as Spark does: -0.0 equals 0.0, and all
/// NaNs are equal.
pub fn comparable(value: &Value) -> Result<Expr> {
    if value.ty.holds(&|ty| matches!(ty, Type::Map(..))) {
        invalid!(
            class = "DATATYPE_MISMATCH",
            "{} holds a map, and maps cannot be compared or sorted.",
            value.text
        );
    }
    if !value.ty.holds(&Type::is_floating) {
        return Ok(value.expr.clone());
    }
    let key = kernel("float_key", [value.clone()], value.ty.clone(), false).expr;
    Ok(constant(&key).and_then(Result::ok).map_or(key, lit))
}

impl Scope<'_> {
    /// Compares by `operator`, which is one of `= != < <= > >= <=>`.
    pub(crate) fn compare(&self, operator: &str, a: Value, b: Value) -> Result<Value> {
        if operator == "!=" {
            return self.not(self.compare("=", a, b)?);
        }
        let (a, b) = match (&a.ty, &b.ty) {
            (Type::Decimal(..), ty) | (ty, Type::Decimal(..)) if ty.is_integral() => {
                let is_less = operator.starts_with('<');
                let bounds =
                    (whole_bound(operator, &a, !is_less), whole_bound(operator, &b, is_less));
                match bounds {
                    (Some(Ok(bound)), _) => (bound, b),
                    (_, Some(Ok(bound))) => (a, bound),
                    (Some(Err(always)), _) | (_, Some(Err(always))) => {
                        return Value::literal(always.into(), Type::Boolean);
                    }
                    _ => (self.as_decimal(a)?, self.as_decimal(b)?),
                }
            }
            (Type::Void, Type::String) => (a.written("NULL"), b),
            (Type::String, Type::Void) => (a, b.written("NULL")),
            _ => (a, b),
        };
        let how = if a.ty.is_nested() { Widening::Lossless } else { Widening::Strings };
        let Some(ty) = wider(&a.ty, &renamed(&b.ty, &a.ty), how) else {
            return mismatch(operator, &a, &b);
        };
        let ty = if ty == Type::Void { Type::Boolean } else { ty };
        let text = format!("({} {operator} {})", a.text, b.text);
        let operator = match operator {
            "=" => Operator::Eq,
            "<" => Operator::Lt,
            "<=" => Operator::LtEq,
            ">" => Operator::Gt,
            ">=" => Operator::GtEq,
            _ => Operator::IsNotDistinctFrom,
        };
        let [a, b] = [comparable(&self.cast(a, &ty)?)?, comparable(&self.cast(b, &ty)?)?];
        let test = if operator == Operator::Eq && b == lit(false) {
            negated(a)
        } else {
            binary_expr(a, operator, b)
        };
        Ok(Value::boolean(test).written(text))
    }

    pub(crate) fn is_in(&self, value: Value, mut list: Vec<Value>) -> Result<Value> {
        let text = format!("({} IN ({}))", value.text, texts(&list));
        for item in &mut list {
            *item = self.cast(item.clone(), &renamed(&item.ty, &value.ty))?;
        }
        list.push(value);
        let (all, ty) = self.unify(list, "IN")?;
        let mut list = each(&all, comparable)?;
        let value = list.pop().expect("the value was added");
        let test = match ty {
            _ if list.is_empty() => lit(false),
            Type::Void => lit(ScalarValue::Boolean(None)),
            _ if ty.is_nested() => {
                let tests = list.into_iter().map(|item| value.clone().eq(item));
                logical::chain(Operator::Or, tests).unwrap_or_default()
            }
            _ => value.in_list(list, false),
        };
        Ok(Value::boolean(test).written(text))
    }

    pub(crate) fn between(&self, value: Value, low: Value, high: Value) -> Result<Value> {
        let above = self.compare(">=", value.clone(), low)?.expr;
        Ok(Value::boolean(above.and(self.compare("<=", value, high)?.expr)))
    }

    /// Resolves a chain of `and`, or of `or`, without recursion, however long it is.
    pub(crate) fn connect_all(&self, call: &Call) -> Result<Value> {
        let word = call.name.to_uppercase();
        let (mut text, mut operands, between) = ("(".to_owned(), Vec::new(), format!(" {word} "));
        // What is still to be written, last first: an operand, or the text around one.
        let mut rest = vec![Err(")"), Ok(&call.args[1]), Err(&*between), Ok(&call.args[0])];
        while let Some(next) = rest.pop() {
            match next {
                Err(mark) => text += mark,
                Ok(Node::Call(inner))
                    if inner.name == call.name && inner.is_plain() && inner.args.len() == 2 =>
                {
                    rest.extend([
                        Err(")"),
                        Ok(&inner.args[1]),
                        Err(&*between),
                        Ok(&inner.args[0]),
                        Err("("),
                    ]);
                }
                Ok(operand) => {
                    let value = self.coerce(self.resolve(operand)?, &Type::Boolean, &word)?;
                    text += &value.text;
                    operands.push(value.expr);
                }
            }
        }
        let operator = if word == "AND" { Operator::And } else { Operator::Or };
        Ok(Value::boolean(logical::chain(operator, operands).unwrap_or_default()).written(text))
    }

    pub(crate) fn not(&self, value: Value) -> Result<Value> {
        let text = format!("(NOT {})", value.text);
        Ok(Value::boolean(negated(self.coerce(value, &Type::Boolean, "NOT")?.expr)).written(text))
    }

    /// Checks that a value is a condition. Not even a string is cast to one.
    pub(crate) fn condition(&self, value: Value, place: &str) -> Result<Expr> {
        if !matches!(value.ty, Type::Boolean | Type::Void) {
            invalid!(
                class = "DATATYPE_MISMATCH",
                "{place} needs a boolean, but {} is {}.",
                value.text,
                value.ty
            );
        }
        Ok(self.cast(value, &Type::Boolean)?.expr)
    }

    pub(crate) fn case(
        &self,
        branches: &[(Node, Node)],
        otherwise: Option<&Node>,
    ) -> Result<Value> {
        let tests = each(branches, |(when, _)| self.resolve(when))?;
        let results = each(branches.iter().map(|(_, then)| then).chain(otherwise), |node| {
            self.resolve(node)
        })?;
        let parts = results.iter().enumerate().map(|(at, result)| match tests.get(at) {
            Some(test) => format!("WHEN {} THEN {} ", test.text, result.text),
            None => format!("ELSE {} ", result.text),
        });
        let text = format!("CASE {}END", parts.collect::<String>());
        Ok(self.choose(tests, results, "CASE")?.written(text))
    }

    /// Builds a `CASE` that gives the result of the first true test. An extra last entry in
    /// `results` is the `ELSE`.
    pub(crate) fn choose(
        &self,
        tests: Vec<Value>,
        results: Vec<Value>,
        what: &str,
    ) -> Result<Value> {
        let tests = each(tests, |test| self.condition(test, what))?;
        let (results, ty) = self.unify(results, what)?;
        let mut results = results.into_iter().map(|result| result.expr);
        let branches: Vec<_> = tests.into_iter().zip(&mut results).collect();
        Ok(Value::new(case(branches, results.next()), ty))
    }

    pub(crate) fn coalesce(&self, values: Vec<Value>) -> Result<Value> {
        let (mut values, ty) = self.unify(values, "coalesce")?;
        let Some(last) = values.pop() else {
            invalid!(class = "WRONG_NUM_ARGS", "coalesce needs an argument.")
        };
        if values.is_empty() {
            return Ok(last);
        }
        if values.iter().any(|value| draws::is_unrepeatable(&value.expr)) {
            unsupported!("coalesce of a function that is not deterministic; select it first");
        }
        let branches =
            values.into_iter().map(|value| (value.expr.clone().is_not_null(), value.expr));
        Ok(Value::new(case(branches, Some(last.expr)), ty))
    }
}

/// Negates a test. NOT is pushed down to any `IN (subquery)`, since only `NOT IN` looks for NULL
/// among its rows.
fn negated(test: Expr) -> Expr {
    match test {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::And, right }) => {
            negated(*left).or(negated(*right))
        }
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) => {
            negated(*left).and(negated(*right))
        }
        other => !other,
    }
}

/// Returns `ty` with the field names that `like` has, since structs are compared by position.
fn renamed(ty: &Type, like: &Type) -> Type {
    match (ty, like) {
        (Type::Array(ty), Type::Array(like)) => Type::array(renamed(ty, like)),
        (Type::Struct(ty), Type::Struct(like)) if ty.len() == like.len() => {
            let member =
                |(ty, like): (&Member, &Member)| Member::new(&like.name, renamed(&ty.ty, &like.ty));
            Type::Struct(ty.iter().zip(like).map(member).collect())
        }
        _ => ty.clone(),
    }
}

/// Rounds a decimal literal that an integer is compared with: `x > 2.5` is `x > 2`. `is_upper` says
/// that the integer must be below `bound`. If no bigint reaches the bound, `Err` holds the
/// comparison's answer, which Spark gives even for NULL.
fn whole_bound(operator: &str, bound: &Value, is_upper: bool) -> Option<Result<Value, bool>> {
    let (Form::Literal, Expr::Literal(ScalarValue::Decimal128(Some(unscaled), _, scale), _)) =
        (&bound.form, &bound.expr)
    else {
        return None;
    };
    let is_strict = match operator {
        "<" | ">" => true,
        "<=" | ">=" => false,
        _ => return None,
    };
    let one = 10_i128.pow(*scale as u32);
    Some(match [unscaled.div_euclid(one), -(-unscaled).div_euclid(one)].map(i64::try_from) {
        [Ok(floor), Ok(ceiling)] => {
            Ok(Value::long(if is_strict == is_upper { ceiling } else { floor }))
        }
        _ => Err(is_upper == (*unscaled > 0)),
    })
}
