//! Converts, checks and describes the schemas of tables.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef};
use davy_error::{Result, refuse, unsupported};
use davy_functions::{Member, Type};

/// The maximum number of columns. A struct counts as one column for each value in it.
pub const MAX_COLUMNS: usize = 10_000;
/// The maximum depth of arrays and structs in one column. A map counts as two levels.
pub const MAX_NESTING: usize = 24;

/// The key in a field's metadata for its type as DDL, where the Arrow type alone does not tell it.
pub const TYPE_KEY: &str = "davy.type";

/// Returns the name and Spark's type of each field.
pub fn members(schema: &Schema) -> Result<Vec<Member>> {
    let member = |field: &Arc<Field>| {
        let ty = match (field.metadata().get(TYPE_KEY), Type::from_arrow(field.data_type())) {
            (Some(ddl), _) => davy_syntax::parse_type(ddl)?,
            (None, Some(ty)) => ty,
            (None, None) => {
                unsupported!("the type of the column {}, {}", field.name(), field.data_type())
            }
        };
        Ok(Member::new(field.name(), ty))
    };
    schema.fields().iter().map(member).collect()
}

/// Returns the columns in the Arrow types that callers are given. An interval's units, which
/// Arrow's types lack, go in the field's metadata.
pub fn from_members(columns: &[Member]) -> Schema {
    let field = |Member { name, ty }: &Member| {
        let is_lost =
            ty.holds(&Type::is_interval) && Type::from_arrow(&ty.arrow()).as_ref() != Some(ty);
        let note = is_lost.then(|| (TYPE_KEY.to_owned(), davy_syntax::ddl(ty)));
        Field::new(name, ty.exported(), true).with_metadata(HashMap::<_, _>::from_iter(note))
    };
    Schema::new(columns.iter().map(field).collect::<Fields>())
}

/// Returns the Arrow type of Spark's `TIMESTAMP`.
pub fn timestamp() -> DataType {
    Type::Timestamp.arrow()
}

/// Returns the schema under which rows of `schema` are stored and scanned, or refuses one that no
/// table may have. Every column may hold NULL.
pub fn stored(schema: &Schema) -> Result<SchemaRef> {
    let mut names = HashSet::new();
    let (mut fields, mut columns) = (Vec::new(), 0);
    for field in schema.fields() {
        let name = field.name();
        if !names.insert(name.to_lowercase()) {
            refuse!("two columns are named {name}; rename one");
        }
        let Some(ty) = Type::from_arrow(field.data_type()) else {
            refuse!("the type of the column {name}, {}, is not supported", field.data_type())
        };
        let (width, depth) = extent(&ty);
        columns += width;
        if depth > MAX_NESTING {
            refuse!("the column {name} is nested deeper than the limit of {MAX_NESTING} levels");
        }
        if columns > MAX_COLUMNS {
            refuse!("there are more columns than the limit of {MAX_COLUMNS}");
        }
        fields.push(retyped(field, ty.arrow()));
    }
    if fields.is_empty() {
        refuse!("a table needs at least one column");
    }
    Ok(Arc::new(Schema::new(fields)))
}

/// Returns `schema` with the Arrow types that PySpark gives its callers.
pub fn exported(schema: &Schema) -> SchemaRef {
    let field = |field: &Arc<Field>| {
        let arrow = field.data_type();
        retyped(field, Type::from_arrow(arrow).map_or(arrow.clone(), |ty| ty.exported()))
    };
    Arc::new(Schema::new(schema.fields().iter().map(field).collect::<Fields>()))
}

/// Returns each column's name, and its type as Spark spells it.
pub fn describe(schema: &Schema) -> Vec<(String, String)> {
    let spelled = |field: &Field| {
        let noted =
            field.metadata().get(TYPE_KEY).and_then(|ddl| davy_syntax::parse_type(ddl).ok());
        noted.map_or_else(|| name(field.data_type()), |ty| ty.to_string())
    };
    schema.fields().iter().map(|field| (field.name().clone(), spelled(field))).collect()
}

/// Spells a type as Spark does, or as Arrow does if Spark has no such type.
pub fn name(data_type: &DataType) -> String {
    Type::from_arrow(data_type).map_or_else(|| data_type.to_string(), |ty| ty.to_string())
}

/// Parses `id INT, cost DECIMAL(10,2)`.
pub fn parse_schema(ddl: &str) -> Result<Schema> {
    let columns = davy_syntax::parse_schema(ddl)
        .map_err(|error| error.with_remedy("Write a schema like `id INT, name STRING`"))?;
    Ok(from_members(&columns))
}

/// Returns how many leaf columns store a type, and how deeply it is nested.
fn extent(ty: &Type) -> (usize, usize) {
    let (inner, levels) = match ty {
        Type::Array(element) => (vec![&**element], 1),
        Type::Map(key, value) => (vec![&**key, &**value], 2),
        Type::Struct(members) => (members.iter().map(|member| &member.ty).collect(), 1),
        _ => return (1, 0),
    };
    let add =
        |(width, depth): (usize, usize), (more, below)| (width + more, depth.max(below + levels));
    inner.into_iter().map(extent).fold((0, levels), add)
}

/// Returns a nullable field with `field`'s name and the type `ty`. The only metadata that it keeps
/// is an interval's units.
fn retyped(field: &Field, ty: DataType) -> Field {
    let is_interval = Type::from_arrow(&ty).is_some_and(|ty| ty.holds(&Type::is_interval));
    let units = field.metadata().get(TYPE_KEY).filter(|_| is_interval);
    let units = units.map(|units| (TYPE_KEY.to_owned(), units.clone()));
    Field::new(field.name(), ty, true).with_metadata(HashMap::<_, _>::from_iter(units))
}
