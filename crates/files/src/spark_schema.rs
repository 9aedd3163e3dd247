//! Spark's own schema in a Parquet footer. Only that says which integers are intervals, and which
//! columns are `void`.

use davy_functions::{Member, Type};
use serde_json::{Value, json};

pub const KEY: &str = "org.apache.spark.sql.parquet.row.metadata";

/// Returns, for each leaf column in the file's order, its type if that is an interval.
pub fn leaves(schema: &str) -> Option<Vec<Option<Type>>> {
    let mut leaves = Vec::new();
    add_leaves(&serde_json::from_str(schema).ok()?, &mut leaves)?;
    Some(leaves)
}

pub fn write(columns: &[Member]) -> String {
    describe(&Type::Struct(columns.to_vec())).to_string()
}

fn add_leaves(ty: &Value, leaves: &mut Vec<Option<Type>>) -> Option<()> {
    if let Some(name) = ty.as_str() {
        let interval = name.starts_with("interval ").then(|| davy_syntax::parse_type(name).ok());
        leaves.push(interval.flatten());
        return Some(());
    }
    let parts = match ty["type"].as_str()? {
        "struct" => ty["fields"].as_array()?.iter().map(|field| &field["type"]).collect(),
        "array" => vec![&ty["elementType"]],
        "map" => vec![&ty["keyType"], &ty["valueType"]],
        _ => vec![&ty["sqlType"]],
    };
    parts.into_iter().try_for_each(|part| add_leaves(part, leaves))
}

fn describe(ty: &Type) -> Value {
    match ty {
        Type::Byte => json!("byte"),
        Type::Short => json!("short"),
        Type::Int => json!("integer"),
        Type::Long => json!("long"),
        Type::Array(element) => {
            json!({"type": "array", "elementType": describe(element), "containsNull": true})
        }
        Type::Map(key, value) => {
            let (key, value) = (describe(key), describe(value));
            json!({"type": "map", "keyType": key, "valueType": value, "valueContainsNull": true})
        }
        Type::Struct(members) => {
            let field = |Member { name, ty }: &Member| json!({"name": name, "type": describe(ty), "nullable": true, "metadata": {}});
            json!({"type": "struct", "fields": members.iter().map(field).collect::<Vec<_>>()})
        }
        other => json!(other.to_string()),
    }
}
