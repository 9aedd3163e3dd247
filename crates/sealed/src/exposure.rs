//! What a manifest says of exposed columns. This is a stored format, and holds no key.

use prost::Message;

use crate::manifest::EncodedFileRef;

#[derive(Clone, PartialEq, Message)]
pub struct Exposure {
    /// In the order of the columns of a copy.
    #[prost(message, repeated, tag = "1")]
    pub columns: Vec<ExposedColumn>,
    /// Random. With it the keys of all columns outside a group change.
    #[prost(bytes, tag = "2")]
    pub salt: Vec<u8>,
    /// Which of the owner's root secrets the keys derive from, counting from the oldest as 0.
    #[prost(uint32, tag = "3")]
    pub secret: u32,
}

#[derive(Clone, PartialEq, Message)]
pub struct ExposedColumn {
    /// Its place in the schema.
    #[prost(uint32, tag = "1")]
    pub column: u32,
    #[prost(string, tag = "2")]
    pub scheme: String,
    /// The name under which it shares a key with other columns, or nothing.
    #[prost(string, tag = "3")]
    pub group: String,
}

/// The exposed columns of one sealed file, as plain Parquet.
#[derive(Clone, PartialEq, Message)]
pub struct ExposedCopy {
    #[prost(message, required, tag = "1")]
    pub file: EncodedFileRef,
    /// The id of its first row, which is the number of rows in the table's earlier files.
    #[prost(uint64, tag = "2")]
    pub first_row: u64,
    /// That of the exposure under which it was made.
    #[prost(bytes, tag = "3")]
    pub salt: Vec<u8>,
    /// For each column, its different values. Counting stops once there are more than a few.
    #[prost(uint32, repeated, tag = "4")]
    pub distinct: Vec<u32>,
}
