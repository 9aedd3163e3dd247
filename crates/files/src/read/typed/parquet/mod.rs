//! Reads a Parquet file, a row group at a time. Pages that have a checksum are checked.

mod checks;
mod pages;
mod thrift;

use std::sync::{Arc, Mutex};

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Fields, Schema};
use davy_error::{Error, Result, refuse};
use davy_functions::{Member, Type, Zone};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
};
use parquet::arrow::{FieldLevels, ProjectionMask, parquet_to_arrow_field_levels};
use parquet::basic::LogicalType;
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

const SPARK_VERSION: &str = "org.apache.spark.version";

pub struct File<'a> {
    contents: Contents,
    footer: Arc<ParquetMetaData>,
    levels: FieldLevels,
    columns: Vec<Member>,
    leaves: Vec<Leaf>,
    options: &'a ReadOptions,
    allowance: Arc<Mutex<Allowance>>,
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
        let stored = footer.file_metadata().schema_descr();
        let mut columns = stored.columns().iter();
        let fields: Fields =
            found.schema().fields().iter().map(|field| preferred(field, &mut columns)).collect();
        let has_int96 = stored.columns().iter().any(|column| column.physical_type() == INT96);
        if has_int96 && note(footer.file_metadata(), SPARK_VERSION).is_none() {
            options.notices.add(
                "INT96 times were read to the microsecond, so any nanoseconds were cut".to_owned(),
            );
        }
        let leaves = leaves(footer.file_metadata(), options);
        Ok(Self {
            levels: parquet_to_arrow_field_levels(stored, ProjectionMask::all(), Some(&fields))?,
            columns: leaves::columns(&Schema::new(fields), &leaves)?,
            // The footer's total of rows is not used, as some writers leave it at 0.
            groups: 0..footer.num_row_groups(),
            allowance: Mutex::new(contents.allowance()).into(),
            current: None,
            contents,
            footer,
            leaves,
            options,
        })
    }

    fn start(&mut self, index: usize) -> Result<(ParquetRecordBatchReader, i64)> {
        if self.contents.is_remote() {
            // Pages are read out of order, and each would be a request.
            self.contents = Contents::spool(self.contents.from(0)).map_err(Error::query)?;
        }
        let group = self.footer.row_group(index);
        let sizes = group
            .columns()
            .iter()
            .map(|column| column.num_values())
            .chain([group.total_byte_size()]);
        let size = sizes.fold(0, |size: u64, more| size.saturating_add(more.unsigned_abs()));
        let rows = BATCH_SIZE / (size / group.num_rows().unsigned_abs().max(1)).max(1);
        let pages = pages::Group {
            contents: &self.contents,
            file: &self.footer,
            group,
            allowance: &self.allowance,
        };
        let rows = (rows as usize).clamp(1, BATCH_ROWS);
        Ok((
            ParquetRecordBatchReader::try_new_with_row_groups(&self.levels, &pages, rows, None)?,
            group.num_rows(),
        ))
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

fn footer(contents: &Contents) -> Result<ParquetMetaData> {
    let len = match contents.tail(8, 0).unwrap_or_default()[..] {
        [a, b, c, d, b'P', b'A', b'R', b'1'] => u32::from_le_bytes([a, b, c, d]),
        [.., b'P', b'A', b'R', b'E'] => refuse!("it is encrypted Parquet, which is not supported"),
        _ => refuse!("it is not Parquet, or is cut short"),
    };
    let footer =
        contents.tail(len.into(), 8).and_then(|footer| checks::footer(&footer).map(|()| footer));
    Ok(ParquetMetaDataReader::decode_metadata(&footer.map_err(Error::query)?)?)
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
        DataType::Binary | DataType::LargeBinary => DataType::BinaryView,
        other => other.clone(),
    };
    field.clone().with_data_type(ty)
}

/// Reads what Spark has noted in the footer: which integers are intervals, and its calendar.
fn leaves(file: &FileMetaData, options: &ReadOptions) -> Vec<Leaf> {
    let note = |key: &str| note(file, key);
    let zone =
        note("org.apache.spark.timeZone").and_then(Zone::find).unwrap_or(options.clocks.machine());
    let asked = options.spark.as_ref().map(|spark| spark.calendars).unwrap_or_default();
    let calendar = |mark: &str, since: &str, asked: Option<Rebase>| match note(SPARK_VERSION) {
        Some(version) if version < since || note(mark).is_some() => Some((Rebase::Legacy, zone)),
        Some(_) => None,
        None => asked.filter(|rebase| *rebase != Rebase::Corrected).map(|rebase| (rebase, zone)),
    };
    let of_times = calendar("org.apache.spark.legacyDateTime", "3.0.0", asked[0]);
    let of_int96 = calendar("org.apache.spark.legacyINT96", "3.1.0", asked[1]);

    let stored = file.schema_descr().columns();
    let noted = note(spark_schema::KEY)
        .and_then(spark_schema::leaves)
        .filter(|all| all.len() == stored.len());
    let leaf = |(at, column): (usize, &ColumnDescPtr)| {
        let ty = match (noted.as_ref().map(|all| &all[at]), column.physical_type()) {
            (Some(Some(ty @ Type::Months(..))), INT32)
            | (Some(Some(ty @ Type::Duration(..))), INT64) => Some(ty.clone()),
            // Spark takes another program's column of NULLs for one of integers.
            (None, INT32)
                if options.spark.is_some()
                    && column.logical_type_ref() == Some(&LogicalType::Unknown) =>
            {
                Some(Type::Int)
            }
            _ => None,
        };
        Leaf { ty, calendar: if column.physical_type() == INT96 { of_int96 } else { of_times } }
    };
    stored.iter().enumerate().map(leaf).collect()
}

fn note<'f>(file: &'f FileMetaData, key: &str) -> Option<&'f str> {
    let found = file.key_value_metadata()?.iter().find(|note| note.key == key)?;
    Some(found.value.as_deref().unwrap_or_default())
}
