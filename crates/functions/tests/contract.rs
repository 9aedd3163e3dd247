//! What `Call::run` promises about arrays, which SQL cannot set up. The answers themselves are
//! tested by the recorded cases.

use std::sync::Arc;

use arrow::array::{ArrayRef, Decimal128Array, Int32Array, StringArray};
use davy_error::Result;
use davy_functions::{Call, Style, Type, Zone, text};

fn run(name: &str, args: &[ArrayRef], returns: Type, lenient: bool) -> Result<String> {
    let types = args.iter().map(|arg| Type::from_arrow(arg.data_type()).unwrap()).collect();
    let rows = args.iter().map(|arg| arg.len()).max().unwrap();
    let call = Call { lenient, ..Call::new(name, types, returns) };
    let answer = call.run(args, rows)?;
    assert_eq!((answer.len(), answer.data_type()), (rows, &call.returns.arrow()));
    let cell =
        |row| text(&answer, &call.returns, row, Style::Cast, Zone::UTC).unwrap_or("NULL".into());
    Ok((0..rows).map(cell).collect::<Vec<_>>().join(" "))
}

fn ints(values: &[i32]) -> ArrayRef {
    Arc::new(Int32Array::from(values.to_vec()))
}

fn decimals(values: &[i128], precision: u8, scale: i8) -> ArrayRef {
    let values = Decimal128Array::from(values.to_vec());
    Arc::new(values.with_precision_and_scale(precision, scale).unwrap())
}

#[test]
fn what_lies_under_a_null_is_ignored() {
    let hidden = Int32Array::new(vec![1, i32::MAX].into(), Some(vec![true, false].into()));
    assert_eq!(run("add", &[Arc::new(hidden), ints(&[1])], Type::Int, false).unwrap(), "2 NULL");
}

#[test]
fn a_lenient_call_loses_only_the_rows_that_fail() {
    let args = [ints(&[1]), ints(&[0, 1, i32::MAX]).slice(1, 2)];
    assert_eq!(run("add", &args, Type::Int, true).unwrap(), "2 NULL");
    let error = run("add", &args, Type::Int, false).unwrap_err();
    assert_eq!(error.class(), Some("ARITHMETIC_OVERFLOW"));
}

#[test]
fn one_long_decimal_leaves_the_others_exact() {
    let args = [decimals(&[-15, 10_i128.pow(25)], 32, 1), decimals(&[25], 16, 1)];
    let products = run("multiply", &args, Type::Decimal(38, 2), false).unwrap();
    assert_eq!(products, "-3.75 2500000000000000000000000.00");
}

#[test]
fn a_huge_result_is_an_error_even_if_the_call_is_lenient() {
    let args = [Arc::new(StringArray::from(vec!["ab"])), ints(&[i32::MAX])];
    let error = run("repeat", &args, Type::String, true).unwrap_err();
    assert_eq!(error.class(), Some("EXCEED_LIMIT_LENGTH"));
}

#[test]
fn a_total_call_loses_only_the_rows_that_fail_in_any_way() {
    let args: [ArrayRef; 2] = [Arc::new(StringArray::from(vec!["ab"])), ints(&[1, i32::MAX, 2])];
    let call = Call::new("repeat", vec![Type::String, Type::Int], Type::String);
    let answer = Call { lenient: true, is_total: true, ..call }.run(&args, 3).unwrap();
    let cells = [0, 1, 2].map(|row| text(&answer, &Type::String, row, Style::Cast, Zone::UTC));
    assert_eq!(cells, [Some("ab".into()), None, Some("abab".into())]);
}
