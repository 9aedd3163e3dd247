//! Compiles expressions to circuits. Every branch is computed for every row, and masks say in which
//! rows an error counts.

use arrow::array::{Array, AsArray};
use arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int32Type, Int64Type};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::expr::{InList, ScalarFunction};
use datafusion::logical_expr::{
    Between, BinaryExpr, Case, Expr, ExprSchemable, Operator, Subquery,
};
use davy_circuits::{Data, Int, Real, Text, Value, Word};
use davy_error::Result;
use davy_functions::{Call, MAX_DIGITS, Type};
use davy_operators::code::UserScalar;
use davy_operators::functions::Kernel;

use super::calls::KernelCall;
use super::relation::CompiledRows;
use super::{Compiler, cannot};

impl Compiler<'_> {
    pub(super) fn each_value<'e>(
        &mut self,
        rows: &mut CompiledRows,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<Vec<Value>> {
        exprs.into_iter().map(|expr| self.value(rows, expr, Word::TRUE)).collect()
    }

    /// Compiles an expression. An error counts only in the live rows for which `counts` holds.
    pub(super) fn value(
        &mut self,
        rows: &mut CompiledRows,
        expr: &Expr,
        counts: Word,
    ) -> Result<Value> {
        let mut compile = |expr: &Expr| self.value(rows, expr, counts);
        Ok(match expr {
            Expr::Alias(alias) => compile(&alias.expr)?,
            Expr::Column(name) => rows.table.columns[rows.place(name)?].clone(),
            Expr::Literal(value, _) => literal(value)?,
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
                binary(&compile(left)?, *op, &compile(right)?)?
            }
            Expr::Not(test) => not(&compile(test)?),
            Expr::IsNull(value) | Expr::IsUnknown(value) => Value::bool(!compile(value)?.present),
            Expr::IsNotNull(value) | Expr::IsNotUnknown(value) => {
                Value::bool(compile(value)?.present)
            }
            Expr::IsTrue(test) => Value::bool(compile(test)?.is(true)),
            Expr::IsFalse(test) => Value::bool(compile(test)?.is(false)),
            Expr::IsNotTrue(test) => Value::bool(!compile(test)?.is(true)),
            Expr::IsNotFalse(test) => Value::bool(!compile(test)?.is(false)),
            Expr::Between(Between { expr, negated, low, high }) => {
                let within = compile(
                    &expr.clone().gt_eq(*low.clone()).and(expr.clone().lt_eq(*high.clone())),
                )?;
                if *negated { not(&within) } else { within }
            }
            Expr::InList(InList { expr, list, negated }) => {
                let (value, mut any) = (compile(expr)?, Value::bool(Word::FALSE));
                for item in list {
                    any = binary(
                        &any,
                        Operator::Or,
                        &binary(&value, Operator::Eq, &compile(item)?)?,
                    )?;
                }
                if *negated { not(&any) } else { any }
            }
            Expr::Case(case) => self.case(rows, case, counts)?,
            Expr::Cast(cast) => {
                let value = compile(&cast.expr)?;
                let [from, to] =
                    [&cast.expr.get_type(rows)?, cast.field.data_type()].map(exact_type);
                match (from?, to?) {
                    // This casts a minimum or maximum of floats back from double, which changes no
                    // value.
                    (Type::Double, Type::Float) => value,
                    (from, returns) => {
                        let call = Call::new("cast", vec![from], returns);
                        KernelCall {
                            call: &call,
                            args: &[value],
                            written: &[],
                            table: &mut rows.table,
                            counts,
                        }
                        .value()?
                    }
                }
            }
            Expr::ScalarFunction(ScalarFunction { func, args }) => {
                let Some(kernel) = func.inner().downcast_ref::<Kernel>() else {
                    let whose =
                        if func.inner().is::<UserScalar>() { "your own code, as in " } else { "" };
                    cannot!("{whose}the function {}", func.name())
                };
                let values = args.iter().map(compile).collect::<Result<Vec<_>>>()?;
                KernelCall {
                    call: kernel.call(),
                    args: &values,
                    written: args,
                    table: &mut rows.table,
                    counts,
                }
                .value()?
            }
            Expr::ScalarSubquery(subquery) => self.subquery(subquery)?,
            Expr::HigherOrderFunction(_) => cannot!("functions of arrays and maps"),
            other => cannot!("{}", other.variant_name()),
        })
    }

    fn case(
        &mut self,
        rows: &mut CompiledRows,
        Case { expr, when_then_expr, else_expr }: &Case,
        counts: Word,
    ) -> Result<Value> {
        let (mut is_open, mut result) = (Word::TRUE, Value::NULL);
        let mut branches = Vec::new();
        for (when, then) in when_then_expr {
            let test = expr
                .as_ref()
                .map_or(*when.clone(), |subject| Expr::eq(*subject.clone(), *when.clone()));
            let holds = self.value(rows, &test, counts & is_open)?.is(true);
            branches.push((holds, self.value(rows, then, counts & is_open & holds)?));
            is_open = is_open.and_not(holds);
        }
        if let Some(otherwise) = else_expr {
            result = self.value(rows, otherwise, counts & is_open)?;
        }
        Ok(branches
            .into_iter()
            .rfold(result, |rest, (holds, value)| Value::choose(holds, &value, &rest)))
    }

    fn subquery(&mut self, subquery: &Subquery) -> Result<Value> {
        if let Some((_, value)) = self.subqueries.iter().find(|(known, _)| known == subquery) {
            return Ok(value.clone());
        }
        let rows = self.relation(
            &subquery.subquery,
            &subquery.subquery.schema().columns().into_iter().collect(),
        )?;
        let value = self.flow.scalar(rows.table);
        self.subqueries.push((subquery.clone(), value.clone()));
        Ok(value)
    }
}

fn exact_type(of: &DataType) -> Result<Type> {
    match (of, Type::from_arrow(of)) {
        (DataType::Decimal256(_, scale), _) => Ok(Type::Decimal(MAX_DIGITS, *scale as u8)),
        (_, Some(of)) => Ok(of),
        _ => cannot!("the type {of}"),
    }
}

fn literal(value: &ScalarValue) -> Result<Value> {
    let (array, of) = (value.to_array()?, exact_type(&value.data_type())?);
    let cast = |to: DataType| arrow::compute::cast(&array, &to);
    Ok(Value::new(match of {
        _ if of.is_nested() => cannot!("arrays, maps and structs"),
        _ if array.logical_null_count() > 0 => return Ok(Value::NULL),
        Type::Boolean => Data::Bool(Word::mask(array.as_boolean().value(0))),
        Type::Float | Type::Double => Data::Real(Real::constant(
            cast(DataType::Float64)?.as_primitive::<Float64Type>().value(0),
        )),
        Type::String | Type::Binary => {
            Data::Text(Text::constant(cast(DataType::Binary)?.as_binary::<i32>().value(0)))
        }
        Type::Decimal(..) => {
            Data::Int(Int::constant(cast(of.arrow())?.as_primitive::<Decimal128Type>().value(0)))
        }
        Type::Months(..) if let ScalarValue::IntervalYearMonth(Some(months)) = value => {
            Data::Int(Int::constant(*months))
        }
        Type::Date => {
            Data::Int(Int::constant(cast(DataType::Int32)?.as_primitive::<Int32Type>().value(0)))
        }
        _ => Data::Int(Int::constant(cast(DataType::Int64)?.as_primitive::<Int64Type>().value(0))),
    }))
}

fn not(test: &Value) -> Value {
    Value::bool(test.is(false)).only_if(test.present)
}

pub fn binary(a: &Value, operator: Operator, b: &Value) -> Result<Value> {
    let both = a.present & b.present;
    let is_same = || both & a.equals(b) | !(a.present | b.present);
    Ok(match operator {
        Operator::And => {
            Value::bool(a.is(true) & b.is(true)).only_if(both | a.is(false) | b.is(false))
        }
        Operator::Or => {
            Value::bool(a.is(true) | b.is(true)).only_if(both | a.is(true) | b.is(true))
        }
        Operator::Eq => Value::bool(a.equals(b)).only_if(both),
        Operator::NotEq => Value::bool(!a.equals(b)).only_if(both),
        Operator::Lt => Value::bool(a.less(b)).only_if(both),
        Operator::Gt => Value::bool(b.less(a)).only_if(both),
        Operator::LtEq => Value::bool(!b.less(a)).only_if(both),
        Operator::GtEq => Value::bool(!a.less(b)).only_if(both),
        Operator::IsNotDistinctFrom => Value::bool(is_same()),
        Operator::IsDistinctFrom => Value::bool(!is_same()),
        other => cannot!("the operator {other}"),
    })
}
