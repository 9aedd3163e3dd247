//! A manifest's description of exposed columns. This is a stored format, and holds no key.

use prost::Message;

use crate::chunks::EncodedFileRef;

#[derive(Clone, PartialEq, Message)]
pub struct Exposure {
    /// The exposed columns, in the order in which a copy stores them.
    #[prost(message, repeated, tag = "1")]
    pub columns: Vec<ExposedColumn>,
    /// A random input to key derivation. A new salt changes the key of every column outside a
    /// group.
    #[prost(bytes, tag = "2")]
    pub salt: Vec<u8>,
    /// Which of the owner's root secrets the keys derive from, counting from the oldest as 0.
    #[prost(uint32, tag = "3")]
    pub secret: u32,
}

#[derive(Clone, PartialEq, Message)]
pub struct ExposedColumn {
    /// The column's index in the schema.
    #[prost(uint32, tag = "1")]
    pub column: u32,
    #[prost(string, tag = "2")]
    pub scheme: String,
    /// The name under which the column shares a key with others. Empty if it shares none.
    #[prost(string, tag = "3")]
    pub group: String,
}

/// The exposed columns of one sealed file, as plain Parquet.
#[derive(Clone, PartialEq, Message)]
pub struct ExposedCopy {
    #[prost(message, required, tag = "1")]
    pub file: EncodedFileRef,
    /// The id of the copy's first row, which is the number of rows in the table's earlier files.
    #[prost(uint64, tag = "2")]
    pub first_row: u64,
    /// The [`Exposure::salt`] under which the copy was encrypted.
    #[prost(bytes, tag = "3")]
    pub salt: Vec<u8>,
    /// For each column, the number of distinct values. Counting stops once there are more than a
    /// few.
    #[prost(uint32, repeated, tag = "4")]
    pub distinct: Vec<u32>,
}
