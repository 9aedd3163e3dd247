//! Types and schemas in DDL.

use davy_functions::{Member, Type};
use davy_syntax::{ddl, parse_schema, parse_type, parse_widths};

use crate::failure;

#[test]
fn a_type_has_one_spelling_once_parsed() {
    for (text, ty) in [
        ("INTEGER", "int"),
        ("DECIMAL", "decimal(10,0)"),
        ("VARCHAR(3)", "string"),
        ("map<string,array<long>>", "map<string,array<bigint>>"),
        ("INTERVAL HOUR TO SECOND", "interval hour to second"),
    ] {
        assert_eq!(parse_type(text).unwrap().to_string(), ty);
    }
}

#[test]
fn ddl_keeps_any_field_name() {
    let ty = Type::array(Type::Struct(vec![Member::new("a `b`, c>", Type::MONTHS)]));
    assert_eq!(parse_type(&ddl(&ty)).unwrap(), ty);
}

#[test]
fn a_schema_gives_columns_and_widths() {
    let schema = "id INT, code: VARCHAR(3)";
    let columns = [Member::new("id", Type::Int), Member::new("code", Type::String)];
    assert_eq!(parse_schema(schema).unwrap(), columns);
    assert_eq!(parse_widths(schema).unwrap(), [("code".to_owned(), 3)]);
}

#[test]
fn a_type_that_davy_lacks_is_refused() {
    assert_eq!(failure(parse_type("variant")), "unsupported");
    assert_eq!(failure(parse_type("array<")), "PARSE_SYNTAX_ERROR");
    assert_eq!(failure(parse_type("decimal(39,0)")), "no class");
}
