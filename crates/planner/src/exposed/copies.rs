//! One version of a table, as Spark is to see it.

use std::sync::Arc;

use davy_error::Result;
use davy_exposed::Cipher;
use davy_sealed::chunks::FileRef;
use davy_tables::Table;
use davy_tables::exposed::{ROW_ID, copied_name};

/// What it takes to query the copies of exposed columns.
pub struct ColumnKeys<'a> {
    /// The URL of the store that holds the copies.
    pub store: &'a str,
    /// Returns the ciphers of a table's exposed columns, or `None` if this home cannot use them.
    pub ciphers: &'a dyn Fn(&Table) -> Result<Option<Ciphers>>,
}

type Ciphers = Vec<Arc<Cipher>>;

/// The copies of one table's exposed columns, as a temporary view in Spark.
#[derive(Debug)]
pub struct Copies {
    /// The view's name. It is a hash of the files' paths, so a Spark session can reuse the view
    /// safely.
    pub view: String,
    /// The statement that makes the view.
    pub definition: String,
    pub files: Vec<FileRef>,
    /// Where the sealed files start in the job's list, and the rows in each.
    pub first_file: usize,
    pub file_rows: Vec<u64>,
    /// For each column of a copy, its index in the table and its cipher.
    columns: Vec<(usize, Arc<Cipher>)>,
}

impl Copies {
    /// Returns `None` unless the table has exposed rows, and `keys` has their ciphers.
    pub fn new(keys: &ColumnKeys, table: &Table, first_file: usize) -> Result<Option<Self>> {
        let manifest = &table.manifest;
        let copies: Option<Vec<_>> = manifest.files.iter().map(|file| file.copy.as_ref()).collect();
        let (Some(exposure), Some(copies @ [_, ..])) = (&manifest.exposure, copies.as_deref())
        else {
            return Ok(None);
        };
        let Some(ciphers) = (keys.ciphers)(table)? else {
            tracing::info!("Spark is not given a table, since this home cannot use its ciphers");
            return Ok(None);
        };
        let files = copies.iter().map(|copy| copy.file.parse()).collect::<Result<Vec<_>, _>>()?;
        let path = glob(keys.store, &files);
        let view = format!("t{:.16}", blake3::hash(path.as_bytes()).to_hex().as_str());
        // The columns are declared, so that Spark runs no job to infer them.
        let columns: String =
            (0..ciphers.len()).map(|at| format!(", {} BINARY", copied_name(at))).collect();
        let definition = format!(
            "CREATE OR REPLACE TEMPORARY VIEW {view} ({ROW_ID} BIGINT{columns}) \
             USING parquet OPTIONS (path '{}')",
            escaped(&path, r"\'")
        );
        Ok(Some(Self {
            view,
            definition,
            files,
            first_file,
            file_rows: manifest.files.iter().map(|file| file.rows).collect(),
            columns: exposure.columns.iter().map(|of| of.column as usize).zip(ciphers).collect(),
        }))
    }

    /// Returns a column's name in the view and its cipher, or `None` if it is not exposed.
    pub fn column(&self, column: usize) -> Option<(String, Arc<Cipher>)> {
        let at = self.columns.iter().position(|(own, _)| *own == column)?;
        Some((copied_name(at), self.columns[at].1.clone()))
    }

    pub fn rows(&self) -> u64 {
        self.file_rows.iter().copied().fold(0, u64::saturating_add)
    }
}

/// Returns a Hadoop glob for exactly these files. Their folders also hold sealed files and old
/// copies.
fn glob(store: &str, files: &[FileRef]) -> String {
    let root = match store.split_once("://") {
        Some(("s3", rest)) => format!("s3a://{rest}"),
        Some(_) => store.to_owned(),
        None => format!("file:{store}"),
    };
    let names: Vec<_> = files.iter().map(|file| file.data().to_string()).collect();
    format!("{}/{{{}}}", escaped(root.trim_end_matches('/'), r"\{}[]*?"), names.join(","))
}

fn escaped(text: &str, special: &str) -> String {
    text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
}
