//! Types and schemas in DDL.

use davy_error::{Result, invalid, unsupported};
use davy_functions::{MAX_DIGITS, Member, Type, Unit};
use sqlparser::ast::{ArrayElemTypeDef, DataType, ExactNumberInfo, StructField};
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::{Parsed, parse};
use crate::{each, listed};

/// Parses `array<int>`.
pub fn parse_type(ddl: &str) -> Result<Type> {
    data_type(&parse(ddl, |parser| Ok(parser.parse_data_type()?))?)
}

/// Parses `id INT, cost DECIMAL(10,2)`.
pub fn parse_schema(ddl: &str) -> Result<Vec<Member>> {
    parse(ddl, |parser| Ok(members(written_columns(parser)?)?))
}

/// Returns text that [`parse_type`] reads as this very type, whatever its fields are called.
pub fn ddl(of: &Type) -> String {
    match of {
        Type::Array(element) => format!("array<{}>", ddl(element)),
        Type::Map(key, value) => format!("map<{},{}>", ddl(key), ddl(value)),
        Type::Struct(members) => {
            let member = |m: &Member| format!("`{}`:{}", m.name.replace('`', "``"), ddl(&m.ty));
            format!("struct<{}>", listed(members.iter().map(member)))
        }
        simple => simple.to_string(),
    }
}

/// Returns the columns of a schema that are `VARCHAR(n)` or `CHAR(n)`, each with its `n`.
pub fn parse_widths(ddl: &str) -> Result<Vec<(String, u32)>> {
    let width = |(name, of, _)| match of {
        DataType::Varchar(Some(length))
        | DataType::Char(Some(length))
        | DataType::Character(Some(length)) => Some((name, length.to_string().parse().ok()?)),
        _ => None,
    };
    Ok(parse(ddl, written_columns)?.into_iter().filter_map(width).collect())
}

/// Parses each column's name, its type, and whether it is `NOT NULL`.
fn written_columns(parser: &mut Parser) -> Parsed<Vec<(String, DataType, bool)>> {
    let columns = parser.parse_comma_separated(|parser| {
        let name = parser.parse_identifier()?.value;
        let _ = parser.consume_token(&Token::Colon);
        Ok((name, parser.parse_data_type()?, parser.parse_keywords(&[Keyword::NOT, Keyword::NULL])))
    })?;
    refuse_comment(parser)?;
    Ok(columns)
}

fn refuse_comment(parser: &Parser) -> Result<()> {
    match parser.peek_keyword(Keyword::COMMENT) {
        true => unsupported!("a column's COMMENT; leave it out"),
        false => Ok(()),
    }
}

/// Parses the columns of `CREATE TABLE`.
pub fn table_columns(parser: &mut Parser) -> Parsed<Vec<Member>> {
    let columns = written_columns(parser)?;
    each(&columns, |(name, of, _)| match has_char(of) {
        true => unsupported!("CHAR(n), which pads its values, in the column {name}; use STRING"),
        false => Ok(()),
    })?;
    Ok(members(columns)?)
}

fn members(columns: Vec<(String, DataType, bool)>) -> Result<Vec<Member>> {
    each(columns, |(name, of, required)| match required {
        true => unsupported!("NOT NULL, on the column {name}"),
        false => Ok(Member::new(name, data_type(&of)?)),
    })
}

fn has_char(of: &DataType) -> bool {
    match of {
        DataType::Char(_) | DataType::Character(_) => true,
        DataType::Array(ArrayElemTypeDef::AngleBracket(element)) => has_char(element),
        DataType::Map(key, value, ..) => has_char(key) || has_char(value),
        DataType::Struct(fields, _) => fields.iter().any(|field| has_char(&field.field_type)),
        _ => false,
    }
}

pub fn data_type(written: &DataType) -> Result<Type> {
    Ok(match written {
        DataType::Decimal(digits) | DataType::Numeric(digits) | DataType::Dec(digits) => {
            let (precision, scale) = match *digits {
                ExactNumberInfo::None => (10, 0),
                ExactNumberInfo::Precision(precision) => (precision, 0),
                ExactNumberInfo::PrecisionAndScale(precision, scale) => (precision, scale as u64),
            };
            if !(1..=MAX_DIGITS.into()).contains(&precision) || scale > precision {
                invalid!("{written} is out of range: a decimal has 1 to {MAX_DIGITS} digits");
            }
            Type::Decimal(precision as u8, scale as u8)
        }
        DataType::Varchar(Some(_)) | DataType::Char(Some(_)) | DataType::Character(Some(_)) => {
            Type::String
        }
        DataType::Array(ArrayElemTypeDef::AngleBracket(element)) => {
            Type::array(data_type(element)?)
        }
        DataType::Map(key, value, ..) => Type::map(data_type(key)?, data_type(value)?),
        DataType::Struct(fields, _) => Type::Struct(each(fields, member)?),
        simple => match named(&simple.to_string().to_lowercase()) {
            Some(of) => of,
            None => unsupported!("the type {simple}"),
        },
    })
}

fn member(field: &StructField) -> Result<Member> {
    let Some(name) = &field.field_name else {
        invalid!(
            class = "PARSE_SYNTAX_ERROR",
            "The struct's field of type {} needs a name.",
            field.field_type
        );
    };
    Ok(Member::new(&name.value, data_type(&field.field_type)?))
}

fn named(name: &str) -> Option<Type> {
    use Unit::*;
    Some(match name {
        "void" => Type::Void,
        "boolean" => Type::Boolean,
        "tinyint" | "byte" => Type::Byte,
        "smallint" | "short" => Type::Short,
        "int" | "integer" => Type::Int,
        "bigint" | "long" => Type::Long,
        "float" | "real" => Type::Float,
        "double" => Type::Double,
        "string" => Type::String,
        "binary" => Type::Binary,
        "date" => Type::Date,
        "timestamp" | "timestamp_ltz" => Type::Timestamp,
        "timestamp_ntz" => Type::TimestampNtz,
        _ => {
            let units = [Year, Month, Day, Hour, Minute, Second];
            let spans = units.iter().flat_map(|&from| units.map(|to| (from, to)));
            let intervals = spans.filter(|(from, to)| from <= to).filter_map(|span| match span {
                (from, to @ (Year | Month)) => Some(Type::Months(from, to)),
                (Year | Month, _) => None,
                (from, to) => Some(Type::Duration(from, to)),
            });
            return intervals.into_iter().find(|interval| interval.to_string() == name);
        }
    })
}
