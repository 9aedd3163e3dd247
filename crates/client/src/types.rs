//! Spark's types, as Arrow holds them.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::datatypes::{
    DataType, Field, FieldRef, Fields, IntervalUnit, Schema, SchemaRef, TimeUnit,
};
use datafusion::sql::sqlparser::ast::{self, ArrayElemTypeDef, ExactNumberInfo, TimezoneInfo};
use datafusion::sql::sqlparser::dialect::SparkSqlDialect;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::Token;

use crate::error::refuse;
use crate::{Error, Result};

pub fn timestamp() -> DataType {
    DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
}

/// The schema under which rows of `schema` are stored and scanned. Every column may hold NULL.
pub fn stored(schema: &Schema) -> Result<SchemaRef> {
    let mut names = HashSet::new();
    let mut fields = Vec::new();
    for field in schema.fields() {
        let name = field.name();
        if !names.insert(name.to_lowercase()) {
            refuse!("two columns are named {name}; rename one");
        }
        let data_type = match canonical(field.data_type()) {
            Some(DataType::Utf8) => DataType::Utf8View,
            Some(other) => other,
            None => {
                refuse!("the type of the column {name}, {}, is not supported", field.data_type())
            }
        };
        fields.push(Field::new(name, data_type, true));
    }
    if fields.is_empty() {
        refuse!("a table needs at least one column");
    }
    Ok(Arc::new(Schema::new(fields)))
}

/// The schema under which rows of `schema` are given to callers: the types that PySpark gives.
pub fn exported(schema: &Schema) -> SchemaRef {
    let field = |field: &FieldRef| {
        Field::new(
            field.name(),
            canonical(field.data_type()).unwrap_or(field.data_type().clone()),
            true,
        )
    };
    Arc::new(Schema::new(schema.fields().iter().map(field).collect::<Fields>()))
}

/// Each column's name, and its type as Spark spells it.
pub fn describe(schema: &Schema) -> Vec<(String, String)> {
    exported(schema)
        .fields()
        .iter()
        .map(|field| (field.name().clone(), name(field.data_type())))
        .collect()
}

pub fn name(data_type: &DataType) -> String {
    use DataType::*;
    match data_type {
        Null => "void".into(),
        Boolean => "boolean".into(),
        Int8 => "tinyint".into(),
        Int16 => "smallint".into(),
        Int32 => "int".into(),
        Int64 => "bigint".into(),
        Float32 => "float".into(),
        Float64 => "double".into(),
        Decimal128(precision, scale) => format!("decimal({precision},{scale})"),
        Utf8 | Utf8View => "string".into(),
        Binary => "binary".into(),
        Date32 => "date".into(),
        Time64(_) => "time(6)".into(),
        Timestamp(_, Some(_)) => "timestamp".into(),
        Timestamp(_, None) => "timestamp_ntz".into(),
        Duration(_) => "interval day to second".into(),
        Interval(IntervalUnit::YearMonth) => "interval year to month".into(),
        Interval(_) => "interval".into(),
        List(element) => format!("array<{}>", name(element.data_type())),
        Map(entries, _) => match entries.data_type() {
            Struct(pair) => {
                format!("map<{},{}>", name(pair[0].data_type()), name(pair[1].data_type()))
            }
            other => other.to_string(),
        },
        Struct(fields) => {
            let fields: Vec<_> =
                fields.iter().map(|f| format!("{}:{}", f.name(), name(f.data_type()))).collect();
            format!("struct<{}>", fields.join(","))
        }
        other => other.to_string(),
    }
}

/// Parses `id INT, cost DECIMAL(10,2)`.
pub fn parse_schema(ddl: &str) -> Result<Schema> {
    let column = |parser: &mut Parser| {
        let name = parser.parse_identifier()?.value;
        let _ = parser.consume_token(&Token::Colon);
        Ok((name, parser.parse_data_type()?))
    };
    let parse = || {
        let mut parser = Parser::new(&SparkSqlDialect {}).try_with_sql(ddl)?;
        let columns = parser.parse_comma_separated(column)?;
        parser.expect_token(&Token::EOF).map(|_| columns)
    };
    let invalid = |error: ParserError| {
        Error::Query(format!("the schema is not like `id INT, name STRING`: {error}"))
    };
    let field = |(name, of): &(String, _)| Ok(Field::new(name, from_sql(of)?, true));
    Ok(Schema::new(parse().map_err(invalid)?.iter().map(field).collect::<Result<Fields>>()?))
}

fn from_sql(data_type: &ast::DataType) -> Result<DataType> {
    use ast::DataType as Sql;
    Ok(match data_type {
        Sql::Decimal(digits) | Sql::Numeric(digits) | Sql::Dec(digits) => match *digits {
            ExactNumberInfo::None => DataType::Decimal128(10, 0),
            ExactNumberInfo::Precision(precision @ 1..=38) => {
                DataType::Decimal128(precision as u8, 0)
            }
            ExactNumberInfo::PrecisionAndScale(precision @ 1..=38, scale)
                if (0..=precision as i64).contains(&scale) =>
            {
                DataType::Decimal128(precision as u8, scale as i8)
            }
            _ => refuse!("{data_type} is out of range: a decimal has 1 to 38 digits"),
        },
        Sql::Varchar(_) | Sql::Char(_) => DataType::Utf8,
        Sql::Timestamp(None, TimezoneInfo::None) => timestamp(),
        Sql::Array(ArrayElemTypeDef::AngleBracket(element)) => {
            DataType::new_list(from_sql(element)?, true)
        }
        Sql::Map(key, value, ..) => map(from_sql(key)?, from_sql(value)?),
        Sql::Struct(fields, _) => {
            let field = |field: &ast::StructField| {
                let name = field.field_name.as_ref().map_or("", |name| &name.value);
                Ok(Field::new(name, from_sql(&field.field_type)?, true))
            };
            DataType::Struct(fields.iter().map(field).collect::<Result<_>>()?)
        }
        other => match other.to_string().to_lowercase().as_str() {
            "void" => DataType::Null,
            "boolean" => DataType::Boolean,
            "tinyint" | "byte" => DataType::Int8,
            "smallint" | "short" => DataType::Int16,
            "int" | "integer" => DataType::Int32,
            "bigint" | "long" => DataType::Int64,
            "float" | "real" => DataType::Float32,
            "double" => DataType::Float64,
            "string" => DataType::Utf8,
            "binary" => DataType::Binary,
            "date" => DataType::Date32,
            "timestamp_ltz" => timestamp(),
            "timestamp_ntz" => DataType::Timestamp(TimeUnit::Microsecond, None),
            _ => refuse!("the type {other} is not supported"),
        },
    })
}

/// The one Arrow type that stands for the Spark type which holds `data_type`'s values.
fn canonical(data_type: &DataType) -> Option<DataType> {
    use DataType::*;
    Some(match data_type {
        Null | Boolean | Int8 | Int16 | Int32 | Int64 | Float32 | Float64 => data_type.clone(),
        UInt8 => Int16,
        UInt16 => Int32,
        UInt32 => Int64,
        UInt64 => Decimal128(20, 0),
        Float16 => Float32,
        Decimal32(p, s) | Decimal64(p, s) | Decimal128(p, s) | Decimal256(p @ ..=38, s)
            if *s >= 0 =>
        {
            Decimal128(*p, *s)
        }
        Utf8 | LargeUtf8 | Utf8View => Utf8,
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Binary,
        Date32 | Date64 => Date32,
        Time32(_) | Time64(_) => Time64(TimeUnit::Microsecond),
        Timestamp(_, Some(_)) => timestamp(),
        Timestamp(_, None) => Timestamp(TimeUnit::Microsecond, None),
        Duration(_) => Duration(TimeUnit::Microsecond),
        Dictionary(_, values) => canonical(values)?,
        List(element) | LargeList(element) | FixedSizeList(element, _) => {
            DataType::new_list(canonical(element.data_type())?, true)
        }
        Struct(fields) => {
            let field = |field: &FieldRef| {
                Some(Field::new(field.name(), canonical(field.data_type())?, true))
            };
            Struct(fields.iter().map(field).collect::<Option<_>>()?)
        }
        Map(entries, _) => match canonical(entries.data_type())? {
            Struct(pair) => map(pair[0].data_type().clone(), pair[1].data_type().clone()),
            _ => return None,
        },
        _ => return None,
    })
}

fn map(key: DataType, value: DataType) -> DataType {
    let pair = vec![Field::new("key", key, false), Field::new("value", value, true)];
    DataType::Map(Arc::new(Field::new_struct("entries", pair, false)), false)
}
