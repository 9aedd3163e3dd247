//! Reads a Parquet file, a row group at a time. Pages that have a checksum are checked.

mod checks;
mod thrift;

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Fields, Schema};
use davy_error::{Error, Result, refuse};
use davy_functions::{Member, Type, Zone};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type::{INT32, INT64, INT96};
use parquet::file::metadata::{FileMetaData, ParquetMetaData, ParquetMetaDataReader};
use parquet::schema::types::ColumnDescPtr;

use super::leaves::{self, Leaf};
use super::{BATCH_ROWS, Opened};
use crate::input::Contents;
use crate::limits::Allowance;
use crate::read::ReadOptions;
use crate::read::spark_options::Rebase;
use crate::spark_schema;

/// About how many bytes and values a batch has at most, going by its row group's average row.
const BATCH_SIZE: u64 = 32 << 20;

pub struct File<'a> {
    contents: Contents,
    metadata: ArrowReaderMetadata,
    columns: Vec<Member>,
    leaves: Vec<Leaf>,
    options: &'a ReadOptions,
    allowance: Allowance,
    groups: std::ops::Range<usize>,
    /// The reader of the current row group, and how many rows that still owes.
    current: Option<(ParquetRecordBatchReader, i64)>,
}

impl<'a> File<'a> {
    pub fn open(contents: Contents, options: &'a ReadOptions) -> Result<Self> {
        let footer = Arc::new(footer(&contents)?);
        // Spark ignores the Arrow schema in a file, and so reads a duration as a number.
        let stated = ArrowReaderOptions::new().with_skip_arrow_metadata(options.spark.is_some());
        let found = ArrowReaderMetadata::try_new(footer.clone(), stated)?;
        let mut stored = footer.file_metadata().schema_descr().columns().iter();
        let fields: Fields =
            found.schema().fields().iter().map(|field| preferred(field, &mut stored)).collect();
        let (schema, leaves) =
            (Arc::new(Schema::new(fields)), leaves(footer.file_metadata(), options));
        Ok(Self {
            columns: leaves::columns(&schema, &leaves)?,
            groups: 0..footer.num_row_groups(),
            metadata: ArrowReaderMetadata::try_new(
                footer,
                ArrowReaderOptions::new().with_schema(schema),
            )?,
            allowance: Allowance::new(contents.size()),
            current: None,
            contents,
            leaves,
            options,
        })
    }

    fn start(&mut self, index: usize) -> Result<(ParquetRecordBatchReader, i64)> {
        if self.contents.is_remote() {
            // Pages are read out of order, and each would be a request.
            self.contents = Contents::spool(self.contents.from(0)).map_err(Error::query)?;
        }
        let group = self.metadata.metadata().row_group(index);
        let mut size = group.total_byte_size().unsigned_abs();
        for column in group.columns() {
            checks::pages(&self.contents, column, &mut self.allowance).map_err(Error::query)?;
            size = size.saturating_add(column.num_values().unsigned_abs());
        }
        let rows = BATCH_SIZE / (size / group.num_rows().unsigned_abs().max(1)).max(1);
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(
            self.contents.clone(),
            self.metadata.clone(),
        );
        let reader = reader
            .with_row_groups(vec![index])
            .with_batch_size((rows as usize).clamp(1, BATCH_ROWS));
        Ok((reader.build()?, group.num_rows()))
    }
}

impl Opened for File<'_> {
    fn columns(&self) -> &[Member] {
        &self.columns
    }

    fn next(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            if let Some((reader, owed)) = &mut self.current {
                let batch = reader.next().transpose()?;
                *owed -= batch.as_ref().map_or(0, |batch| batch.num_rows() as i64);
                match batch {
                    Some(batch) if *owed >= 0 => {
                        return leaves::map(&batch, |at, values| {
                            self.leaves[at].adjust(values, self.options)
                        })
                        .map(Some);
                    }
                    _ if *owed != 0 => {
                        refuse!("a row group has not as many rows as its footer says")
                    }
                    _ => {}
                }
            }
            let Some(index) = self.groups.next() else { return Ok(None) };
            self.current = Some(self.start(index)?);
        }
    }
}

/// Reads the footer. Some writers leave its total of rows at 0, so that is counted from the groups.
fn footer(contents: &Contents) -> Result<ParquetMetaData> {
    let len = match contents.tail(8, 0).unwrap_or_default()[..] {
        [a, b, c, d, b'P', b'A', b'R', b'1'] => u32::from_le_bytes([a, b, c, d]),
        [.., b'P', b'A', b'R', b'E'] => refuse!("it is encrypted Parquet, which is not supported"),
        _ => refuse!("it is not Parquet, or is cut short"),
    };
    let footer =
        contents.tail(len.into(), 8).and_then(|footer| checks::footer(&footer).map(|()| footer));
    let found = ParquetMetaDataReader::decode_metadata(&footer.map_err(Error::query)?)?;
    let (file, groups) = (found.file_metadata(), found.row_groups());
    let rows = groups.iter().fold(0_i64, |rows, group| rows.saturating_add(group.num_rows()));
    let (creator, notes) =
        (file.created_by().map(str::to_owned), file.key_value_metadata().cloned());
    let file =
        FileMetaData::new(file.version(), rows, creator, notes, file.schema_descr_ptr(), None);
    Ok(ParquetMetaData::new(file, groups.to_vec()))
}

/// Chooses the Arrow types: views for strings, which saves a copy, and Spark's timestamps for INT96.
fn preferred<'s>(field: &Field, stored: &mut impl Iterator<Item = &'s ColumnDescPtr>) -> Field {
    let ty = match field.data_type() {
        DataType::Struct(members) => {
            DataType::Struct(members.iter().map(|member| preferred(member, stored)).collect())
        }
        DataType::List(inner) => DataType::List(preferred(inner, stored).into()),
        DataType::LargeList(inner) => DataType::LargeList(preferred(inner, stored).into()),
        DataType::FixedSizeList(inner, len) => {
            DataType::FixedSizeList(preferred(inner, stored).into(), *len)
        }
        DataType::Map(inner, sorted) => DataType::Map(preferred(inner, stored).into(), *sorted),
        _ if stored.next().is_some_and(|column| column.physical_type() == INT96) => {
            Type::Timestamp.arrow()
        }
        DataType::Dictionary(_, values) if values.is_string() => DataType::Utf8View,
        DataType::Utf8 | DataType::LargeUtf8 => DataType::Utf8View,
        other => other.clone(),
    };
    field.clone().with_data_type(ty)
}

/// Reads what Spark has noted in the footer: which integers are intervals, and its calendar.
fn leaves(file: &FileMetaData, options: &ReadOptions) -> Vec<Leaf> {
    let note = |key: &str| {
        let found = file.key_value_metadata()?.iter().find(|note| note.key == key)?;
        Some(found.value.as_deref().unwrap_or_default())
    };
    let zone =
        note("org.apache.spark.timeZone").and_then(Zone::find).unwrap_or(options.clocks.machine());
    let asked = options.spark.as_ref().map(|spark| spark.calendars).unwrap_or_default();
    let calendar =
        |mark: &str, since: &str, asked: Option<Rebase>| match note("org.apache.spark.version") {
            Some(version) if version < since || note(mark).is_some() => {
                Some((Rebase::Legacy, zone))
            }
            Some(_) => None,
            None => {
                asked.filter(|rebase| *rebase != Rebase::Corrected).map(|rebase| (rebase, zone))
            }
        };
    let of_times = calendar("org.apache.spark.legacyDateTime", "3.0.0", asked[0]);
    let of_int96 = calendar("org.apache.spark.legacyINT96", "3.1.0", asked[1]);

    let stored = file.schema_descr().columns();
    let intervals = note(spark_schema::KEY)
        .and_then(spark_schema::intervals)
        .filter(|all| all.len() == stored.len());
    let leaf = |(at, column): (usize, &ColumnDescPtr)| {
        let ty = intervals.as_ref().and_then(|all| all[at].clone());
        let ty = ty.filter(|ty| {
            matches!(
                (ty, column.physical_type()),
                (Type::Months(..), INT32) | (Type::Duration(..), INT64)
            )
        });
        Leaf { ty, calendar: if column.physical_type() == INT96 { of_int96 } else { of_times } }
    };
    stored.iter().enumerate().map(leaf).collect()
}
