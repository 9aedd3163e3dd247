//! Writes rows as Spark's `part-` files, in folders such as `year=2020` if they are partitioned.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::take_record_batch;
use davy_functions::scalar::{self, Value};
use davy_functions::{Member, Style};

use super::rows::{Batches, Rows};
use super::{ResultRows, WriteOptions, write_rows};
use crate::format::NULL_FOLDER;

/// Once the rows that wait for their folders take this many bytes, each folder gets a file.
const MAX_WAITING_LEN: usize = 512 << 20;

/// Writes files into a folder that exists, and lists them.
struct Parts<'a> {
    result: &'a ResultRows,
    options: &'a WriteOptions,
    columns: &'a [Member],
    root: &'a Path,
    job: &'a str,
    written: Vec<PathBuf>,
}

impl ResultRows {
    /// Writes files that only their user can read into the folder `root`, and returns their paths
    /// within it. The last `keys` columns go in the names of folders. `job` is in each file's name.
    pub fn write_parts(
        &self,
        options: &WriteOptions,
        keys: usize,
        root: &Path,
        job: &str,
    ) -> io::Result<Vec<PathBuf>> {
        let (columns, keys) = self.columns.split_at(self.columns.len().saturating_sub(keys));
        let mut parts = Parts { result: self, options, columns, root, job, written: Vec::new() };
        if keys.is_empty() {
            parts.write("", 0, &|| self.all_batches())?;
            return Ok(parts.written);
        }
        let (mut waiting, mut len, mut round) = (BTreeMap::<_, Vec<_>>::new(), 0, 0);
        let mut batches = self.batches.batches().peekable();
        while let Some(batch) = batches.next().transpose()? {
            for (folder, rows) in self.split(&batch, keys)? {
                let rows = take_record_batch(&batch, &UInt32Array::from(rows))
                    .map_err(io::Error::other)?;
                len += rows
                    .columns()
                    .iter()
                    .filter_map(|column| column.to_data().get_slice_memory_size().ok())
                    .map(|len| len + 256)
                    .sum::<usize>();
                waiting.entry(folder).or_default().push(rows);
            }
            if len > MAX_WAITING_LEN || batches.peek().is_none() {
                for (folder, batches) in std::mem::take(&mut waiting) {
                    parts
                        .write(&folder, round, &|| Box::new(batches.clone().into_iter().map(Ok)))?;
                }
                (len, round) = (0, round + 1);
            }
        }
        Ok(parts.written)
    }

    /// Returns the rows of a batch that go in each folder.
    fn split(
        &self,
        batch: &RecordBatch,
        keys: &[Member],
    ) -> io::Result<BTreeMap<String, Vec<u32>>> {
        let readers = batch.columns()[batch.num_columns() - keys.len()..]
            .iter()
            .filter_map(|column| Value::reader(column));
        let (readers, mut folders) = (readers.collect::<Vec<_>>(), BTreeMap::<_, Vec<_>>::new());
        for row in 0..batch.num_rows() {
            let step = |(key, value): (&Member, Value)| {
                let text = value
                    .present()
                    .map(|value| scalar::write(&value, &key.ty, Style::Cast, self.zone.zone()));
                let value = text
                    .filter(|text| !text.is_empty())
                    .map_or(NULL_FOLDER.to_owned(), |text| escaped(&text));
                format!("{}={value}/", escaped(&key.name))
            };
            folders
                .entry(
                    keys.iter()
                        .zip(readers.iter().map(|read| read(row)))
                        .map(step)
                        .collect::<String>(),
                )
                .or_default()
                .push(row as u32);
        }
        Ok(folders)
    }
}

impl<'a> Parts<'a> {
    fn write<'b>(
        &mut self,
        folder: &str,
        number: usize,
        batches: &'b dyn Fn() -> Batches<'b>,
    ) -> io::Result<()>
    where
        'a: 'b,
    {
        // The names of folders hold values, so they are private too.
        DirBuilder::new().recursive(true).mode(0o700).create(self.root.join(folder))?;
        let path = Path::new(folder).join(format!(
            "part-{number:05}-{}{}",
            self.job,
            self.options.suffix()
        ));
        let mut file =
            File::options().write(true).create_new(true).mode(0o600).open(self.root.join(&path))?;
        let rows = Rows {
            columns: self.columns,
            batches,
            spelling: self.result.spelling(Some(self.options)),
        };
        write_rows(&rows, self.options, self.options.packing, &mut file, false)?;
        self.written.push(path);
        Ok(())
    }
}

/// Escapes a name as Spark does. Whatever it is, it becomes part of one step of a path.
fn escaped(text: &str) -> String {
    let is_reserved = |c: char| c.is_ascii_control() || "\"#%'*/:=?\\{[]^".contains(c);
    text.chars()
        .map(|c| if is_reserved(c) { format!("%{:02X}", u32::from(c)) } else { c.into() })
        .collect()
}
