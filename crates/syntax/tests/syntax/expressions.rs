//! Expressions, literals and column names.

use davy_syntax::{Node, parse_expression};

use crate::failure;

fn assert_parsed(cases: &[(&str, &str)]) {
    for (text, tree) in cases {
        assert_eq!(parse_expression(text).unwrap().to_string(), *tree, "{text}");
    }
}

#[test]
fn operators_bind_as_in_spark() {
    assert_parsed(&[
        ("a + b * c", "+(a, *(b, c))"),
        ("a || b + c", "+(concat(a, b), c)"),
        ("a << 1 + b", "<<(a, +(1, b))"),
        ("a & b >>> 2", "&(a, >>>(b, 2))"),
        ("~a + b", "+(~(a), b)"),
        ("a OR NOT b AND c", "or(a, and(not(b), c))"),
    ]);
}

#[test]
fn special_forms_become_calls() {
    assert_parsed(&[
        ("a NOT BETWEEN 1 AND 2", "not(between(a, 1, 2))"),
        ("a IS DISTINCT FROM b", "not(<=>(a, b))"),
        ("a IN (1, 2)", "in(a, 1, 2)"),
        ("CASE a WHEN 1 THEN b END", "CASE WHEN =(a, 1) THEN b END"),
        ("TRIM(LEADING 'x' FROM a)", "ltrim(x, a)"),
        ("EXTRACT(YEAR FROM a) AS y", "extract(YEAR, a) AS y"),
        ("dateadd(DAY, 1, a)", "timestampadd(DAY, 1, a)"),
    ]);
}

#[test]
fn strings_are_unescaped_and_joined() {
    assert_parsed(&[(r"'a\tb' 'c'", "a\tbc"), (r"r'a\tb'", r"a\tb"), (r"'\u00e9\%'", r"é\%")]);
}

#[test]
fn a_literal_has_sparks_type() {
    for (text, ty) in [
        ("1Y", "tinyint"),
        ("-2147483648", "int"),
        ("2147483648", "bigint"),
        ("9223372036854775808", "decimal(19,0)"),
        ("0.050", "decimal(3,3)"),
        ("1e2", "double"),
        ("1e2BD", "decimal(3,0)"),
        ("X'ABC'", "binary"),
        ("DATE '2020-01-02'", "date"),
        ("INTERVAL 1 DAY 2 HOURS", "interval day to hour"),
        ("NULL", "void"),
    ] {
        let Node::Literal(literal) = &parse_expression(text).unwrap() else { panic!("{text}") };
        assert_eq!(literal.ty().to_string(), ty, "{text}");
        assert_eq!(literal.array().data_type(), &literal.ty().arrow(), "{text}");
    }
}

#[test]
fn a_bad_expression_has_a_class() {
    for (text, class) in [
        ("1 +", "PARSE_SYNTAX_ERROR"),
        ("128Y", "INVALID_NUMERIC_LITERAL_RANGE"),
        ("1e400", "INVALID_NUMERIC_LITERAL_RANGE"),
        ("DATE '2020-13-01'", "INVALID_TYPED_LITERAL"),
        ("INTERVAL 9000000000 YEARS", "INTERVAL_ARITHMETIC_OVERFLOW"),
        ("INTERVAL 1 MONTH 1 DAY", "unsupported"),
    ] {
        assert_eq!(failure(parse_expression(text)), class, "{text}");
    }
}

#[test]
fn dots_separate_a_name_except_between_backticks() {
    let Node::Name(parts) = &Node::column("t.`a.``b`").unwrap() else { panic!() };
    assert_eq!(parts, &["t", "a.`b"]);
    let Node::Star { qualifier, .. } = &Node::column("t.*").unwrap() else { panic!() };
    assert_eq!(qualifier, &["t"]);
    assert_eq!(failure(Node::column("`a")), "INVALID_ATTRIBUTE_NAME_SYNTAX");
}

#[test]
fn a_chain_of_operators_that_could_overflow_the_stack_is_refused() {
    assert_eq!(failure(parse_expression(&format!("1{}", "+1".repeat(20_001)))), "unsupported");
}

#[test]
fn a_deep_node_is_dropped_without_recursion() {
    let leaf = Node::Name(vec!["a".to_owned()]);
    let deep = (0..200_000).fold(leaf, |node, _| Node::call("not", [node]));
    let small_stack = std::thread::Builder::new().stack_size(64 << 10);
    assert!(small_stack.spawn(|| drop(deep)).unwrap().join().is_ok());
}
