//! What a table's owner has said of its columns.

use prost::Message;

#[derive(Clone, PartialEq, Message)]
pub struct Definition {
    /// The table's schema.
    #[prost(message, required, tag = "1")]
    pub schema: StoredSchema,
    /// The earlier schemas in which some of the version's files were written.
    #[prost(message, repeated, tag = "2")]
    pub earlier_schemas: Vec<StoredSchema>,
    /// The highest id that a column of this table has ever had. No id is given twice.
    #[prost(uint32, tag = "3")]
    pub last_column_id: u32,
    #[prost(message, repeated, tag = "4")]
    pub rules: Vec<Rule>,
}

#[derive(Clone, PartialEq, Message)]
pub struct StoredSchema {
    /// The number by which a file says that it has this schema.
    #[prost(uint32, tag = "1")]
    pub number: u32,
    /// An Arrow IPC stream with a schema and no batches: names, types, nullability and metadata.
    #[prost(bytes, tag = "2")]
    pub arrow: Vec<u8>,
    /// Each column's id, which outlasts a change of its name or place. If there are none, as in
    /// format 1, they count from 1.
    #[prost(uint32, repeated, tag = "3")]
    pub column_ids: Vec<u32>,
}

/// Something that every write must honour, such as a default, a constraint or a partitioning.
#[derive(Clone, PartialEq, Message)]
pub struct Rule {
    #[prost(string, tag = "1")]
    pub kind: String,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(uint32, repeated, tag = "3")]
    pub column_ids: Vec<u32>,
    /// An expression in SQL, if the kind has one.
    #[prost(string, tag = "4")]
    pub expression: String,
}

/// The cell widths of an oblivious table, and the other facts about it that are public.
#[derive(Clone, PartialEq, Message)]
pub struct Layout {
    /// For each column, the most bytes in a string. Zero for other types.
    #[prost(uint32, repeated, tag = "1")]
    pub widths: Vec<u32>,
    /// For each column, a bound on its distinct values, or zero if there is none.
    #[prost(uint64, repeated, tag = "2")]
    pub distinct: Vec<u64>,
    #[prost(message, repeated, tag = "3")]
    pub unique: Vec<UniqueKey>,
    /// Whether some rows are padding, as in a temporary table.
    #[prost(bool, tag = "4")]
    pub padded: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct UniqueKey {
    #[prost(uint32, repeated, tag = "1")]
    pub columns: Vec<u32>,
}

impl Definition {
    /// Defines a table by its Arrow schema alone.
    pub fn unnumbered(arrow: Vec<u8>) -> Self {
        Self { schema: StoredSchema { arrow, ..StoredSchema::default() }, ..Self::default() }
    }
}
