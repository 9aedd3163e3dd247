//! Converts between a table's schema and the definition that its manifest stores.

use std::collections::{HashMap, HashSet};

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use davy_error::{Error, Result, unsupported};
use davy_sealed::manifest::{Definition, StoredSchema};

use crate::schema;

/// Returns the definition of a version whose rows all have `schema`, given those of the one before.
/// A column keeps its id if it keeps its name and its type.
pub fn define(schema: &Schema, earlier: Option<(&Schema, &Definition)>) -> Result<Definition> {
    let (mut known, mut last_column_id, mut number) = (HashMap::new(), 0, 0);
    if let Some((old_schema, old)) = earlier {
        if old_schema == schema {
            return Ok(old.clone());
        }
        let (fields, ids) = (old_schema.fields(), &old.schema.column_ids);
        known.extend(
            fields.iter().zip(1..).map(|(field, place)| {
                (field, ids.get(place as usize - 1).copied().unwrap_or(place))
            }),
        );
        last_column_id = old.last_column_id.max(fields.len() as u32);
        number = next(old.schema.number)?;
    }
    let mut column_ids = Vec::new();
    for field in schema.fields() {
        if !known.contains_key(field) {
            last_column_id = next(last_column_id)?;
        }
        column_ids.push(known.get(field).copied().unwrap_or(last_column_id));
    }
    let arrow = StreamWriter::try_new(Vec::new(), &schema::exported(schema))?.into_inner()?;
    let schema = StoredSchema { number, arrow, column_ids };
    Ok(Definition { schema, last_column_id, ..Definition::default() })
}

/// Returns the first column of `new`, or field of a struct in it, that `old` has none named like.
pub fn first_added(old: &Schema, new: &Schema) -> Option<String> {
    let [old, new] = [old, new].map(|schema| {
        let mut paths = Vec::new();
        schema.fields().iter().for_each(|field| add_paths(&[], field, &mut paths));
        paths
    });
    let old: HashSet<_> = old.into_iter().collect();
    new.into_iter().find(|path| !old.contains(path)).map(|path| path.join("."))
}

/// Returns the schema of the table `name`, or refuses a definition that this release would ignore
/// a part of.
pub fn schema(name: &str, definition: &Definition) -> Result<SchemaRef> {
    if let Some(rule) = definition.rules.first() {
        unsupported!(
            "the table {name}, which has a rule of the kind {:?}; upgrade Davy",
            rule.kind
        );
    }
    if !definition.earlier_schemas.is_empty() {
        unsupported!("the table {name}, whose files have several schemas; upgrade Davy");
    }
    schema::stored(&StreamReader::try_new(&definition.schema.arrow[..], None)?.schema())
}

fn next(count: u32) -> Result<u32> {
    count.checked_add(1).ok_or(Error::query("the table's columns have changed too many times"))
}

fn add_paths(parent: &[String], field: &Field, paths: &mut Vec<Vec<String>>) {
    let path = [parent, &[field.name().to_lowercase()]].concat();
    match field.data_type() {
        DataType::Struct(fields) => fields.iter().for_each(|inner| add_paths(&path, inner, paths)),
        DataType::List(inner) | DataType::Map(inner, _) => add_paths(&path, inner, paths),
        _ => paths.push(path),
    }
}

#[cfg(test)]
mod tests {
    use davy_sealed::manifest::Rule;

    use super::*;

    fn columns(ddl: &str) -> SchemaRef {
        let ty = davy_syntax::parse_type(&format!("STRUCT<{ddl}>")).unwrap();
        let DataType::Struct(fields) = ty.arrow() else { unreachable!() };
        schema::stored(&Schema::new(fields)).unwrap()
    }

    #[test]
    fn no_id_goes_to_a_second_column() {
        let mut earlier = None::<(SchemaRef, Definition)>;
        for (ddl, ids) in
            [("a INT, b INT", [1, 2]), ("c INT, a INT", [3, 1]), ("a DATE, b INT", [4, 5])]
        {
            let old = earlier.as_ref().map(|(schema, definition)| (&**schema, definition));
            let definition = define(&columns(ddl), old).unwrap();
            assert_eq!(definition.schema.column_ids, ids);
            earlier = Some((schema("t", &definition).unwrap(), definition));
        }
    }

    #[test]
    fn a_definition_that_would_be_partly_ignored_is_refused() {
        let plain = define(&columns("a INT"), None).unwrap();
        let rules = vec![Rule { kind: "check".to_owned(), ..Rule::default() }];
        let error = schema("t", &Definition { rules, ..plain.clone() }).unwrap_err();
        assert!(error.message().contains("check"));
        assert!(
            schema("t", &Definition { earlier_schemas: vec![plain.schema.clone()], ..plain })
                .is_err()
        );
    }

    #[test]
    fn a_field_inside_a_column_counts_as_added() {
        let old = columns("a INT, s ARRAY<STRUCT<x: INT>>");
        let added = |ddl| first_added(&old, &columns(ddl));
        assert_eq!(added("A STRING"), None);
        assert_eq!(added("a INT, b INT").as_deref(), Some("b"));
        assert!(added("s ARRAY<STRUCT<x: INT, y: INT>>").unwrap().ends_with(".y"));
        assert_eq!(added("a STRUCT<z: INT>").as_deref(), Some("a.z"));
    }
}
