//! Gives the library the pages of one row group.
//!
//! It unpacks most codecs itself. Those that it would unpack without a limit, and Hadoop's LZ4, of
//! which it reads only small pages, are unpacked here.

use std::io::{self, Read};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use parquet::arrow::arrow_reader::RowGroups;
use parquet::basic::Compression;
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::Result;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

use super::checks;
use crate::input::Contents;
use crate::limits::Allowance;
use crate::packing::{BlockCodec, Packing};

pub struct Group<'a> {
    pub contents: &'a Contents,
    pub file: &'a ParquetMetaData,
    pub group: &'a RowGroupMetaData,
    pub allowance: &'a Arc<Mutex<Allowance>>,
}

type Unpack = fn(io::Cursor<Bytes>) -> io::Result<Box<dyn Read>>;

struct Pages {
    pages: SerializedPageReader<Contents>,
    column: ColumnDescPtr,
    /// `None` if the library has unpacked them.
    unpack: Option<Unpack>,
    allowance: Arc<Mutex<Allowance>>,
}

struct OneColumn(Option<Pages>);

impl RowGroups for Group<'_> {
    fn num_rows(&self) -> usize {
        self.group.num_rows() as usize
    }

    fn column_chunks(&self, index: usize) -> Result<Box<dyn PageIterator>> {
        let mut column = self.group.column(index).clone();
        let is_from_java = self
            .file
            .file_metadata()
            .created_by()
            .is_some_and(|name| name.starts_with("parquet-mr"));
        let unpack: Option<Unpack> = match column.compression() {
            Compression::GZIP(_) => Some(|packed| Packing::Gzip.unpack(packed)),
            Compression::BROTLI(_) => {
                Some(|packed| Ok(Box::new(brotli::Decompressor::new(packed, 1 << 16))))
            }
            Compression::LZ4 if is_from_java => {
                Some(|packed| Packing::Hadoop(BlockCodec::Lz4).unpack(packed))
            }
            _ => None,
        };
        let allowance = &mut self.allowance.lock().unwrap_or_else(PoisonError::into_inner);
        checks::pages(self.contents, &column, unpack.is_none(), allowance)?;
        if unpack.is_some() {
            column = column.into_builder().set_compression(Compression::UNCOMPRESSED).build()?;
        }
        let pages = SerializedPageReader::new(
            self.contents.clone().into(),
            &column,
            self.num_rows(),
            None,
        )?;
        Ok(Box::new(OneColumn(Some(Pages {
            pages,
            column: column.column_descr_ptr(),
            unpack,
            allowance: self.allowance.clone(),
        }))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new([self.group].into_iter())
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.file
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let Some(mut page) = self.pages.get_next_page()? else { return Ok(None) };
        let allowance = &mut self.allowance.lock().unwrap_or_else(PoisonError::into_inner);
        // A page of the second version starts with levels that are never packed.
        let (bytes, levels) = match &mut page {
            Page::DataPageV2 { buf, is_compressed: false, .. } => (buf, usize::MAX),
            Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
                (buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)
            }
            Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0),
        };
        if let Some(unpack) = self.unpack.filter(|_| levels < bytes.len()) {
            let (mut unpacked, packed) =
                (bytes[..levels].to_vec(), io::Cursor::new(bytes.slice(levels..)));
            allowance.unpack(unpack(packed)?, &mut unpacked)?;
            *bytes = unpacked.into();
        }
        checks::counts(&page, &self.column, allowance)?;
        Ok(Some(page))
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.pages.at_record_boundary()
    }
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl Iterator for OneColumn {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(Ok(Box::new(self.0.take()?)))
    }
}

impl PageIterator for OneColumn {}
