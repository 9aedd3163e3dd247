//! `ReadOptions`, `WriteOptions` and `Declared`: how to read and write files, and what table to make of them.

use std::path::PathBuf;

use davy_catalog::SaveMode;
use davy_tables::exposed::Expose;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::error::to_python;

#[pyclass(frozen, module = "davy._native")]
pub struct ReadOptions(pub davy_files::read::ReadOptions);

#[pymethods]
impl ReadOptions {
    #[new]
    #[pyo3(signature = (
        *, format=None, schema=None, header=None, separator=None, quotes=None, null=None,
        encoding=None, decimal_comma=None, dates=None, skip=None, keep_totals=None, sheet=None,
        records=None, rejects=None,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn new(
        format: Option<&str>,
        schema: Option<String>,
        header: Option<bool>,
        separator: Option<String>,
        quotes: Option<&str>,
        null: Option<String>,
        encoding: Option<String>,
        decimal_comma: Option<bool>,
        dates: Option<&str>,
        skip: Option<usize>,
        keep_totals: Option<bool>,
        sheet: Option<String>,
        records: Option<String>,
        rejects: Option<PathBuf>,
    ) -> PyResult<Self> {
        Ok(Self(davy_files::read::ReadOptions {
            format: format.map(str::parse).transpose().map_err(to_python)?,
            quoting: quotes.map(str::parse).transpose().map_err(to_python)?,
            dates: dates.map(str::parse).transpose().map_err(to_python)?,
            schema,
            header,
            separator,
            null,
            encoding,
            decimal_comma,
            skip,
            keep_totals,
            sheet,
            records,
            rejects,
            ..Default::default()
        }))
    }

    fn take_notices(&self) -> Vec<String> {
        self.0.notices.take()
    }
}

#[pyclass(frozen, module = "davy._native")]
pub struct WriteOptions(pub davy_files::write::WriteOptions);

#[pymethods]
impl WriteOptions {
    #[new]
    fn new(format: &str, options: Vec<(String, String)>, columns: &str) -> PyResult<Self> {
        let (options, columns) =
            (options.into_iter().collect(), davy_syntax::parse_schema(columns).map_err(to_python)?);
        davy_files::write::WriteOptions::of_spark(format, options, &columns)
            .map(Self)
            .map_err(to_python)
    }
}

#[pyclass(frozen, module = "davy._native")]
pub struct Declared(davy_tables::Declared);

#[pymethods]
impl Declared {
    #[new]
    #[pyo3(signature = (oblivious, widths, distinct, unique, *, table, exposed, exposed_file))]
    fn new(
        oblivious: bool,
        widths: Vec<String>,
        distinct: Vec<String>,
        unique: Vec<String>,
        table: &str,
        exposed: Vec<String>,
        exposed_file: Option<PathBuf>,
    ) -> PyResult<Self> {
        let parsed = davy_tables::Declared::parse(oblivious, &widths, &distinct, &unique, &exposed);
        let mut declared = parsed.map_err(to_python)?;
        if let Some(file) = exposed_file {
            declared.exposed.extend(Expose::read(&file, table).map_err(to_python)?);
        }
        Ok(Self(declared))
    }
}

pub fn declared(given: Option<&Declared>) -> davy_tables::Declared {
    given.map(|given| given.0.clone()).unwrap_or_default()
}

pub fn parse_mode(mode: &str) -> PyResult<SaveMode> {
    match mode {
        "error" => Ok(SaveMode::Error),
        "append" => Ok(SaveMode::Append),
        "overwrite" => Ok(SaveMode::Overwrite),
        "ignore" => Ok(SaveMode::Ignore),
        _ => Err(PyValueError::new_err(format!("unknown mode {mode}"))),
    }
}
