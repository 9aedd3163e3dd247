//! Tables that exist only as manifests, and the way from SQL text to a plan over them.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::catalog::streaming::StreamingTable;
use datafusion::datasource::provider_as_source;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::streaming::PartitionStream;
use datafusion::physical_plan::{EmptyRecordBatchStream, SendableRecordBatchStream};
use davy_analyzer::{Relation, Scope, UserFunctions};
use davy_error::Result;
use davy_functions::NamedZone;
use davy_planner::scan::{self, Source};
use davy_planner::{Options, Placement, Planned, Planner};
use davy_sealed::chunks::FileRef;
use davy_sealed::manifest::{FileEntry, Layout, Manifest, UniqueKey};
use davy_sealed::statistics::ColumnStats;
use davy_syntax::Statement;
use davy_tables::{Snapshot, Table, no_such_table, schema};
use davy_wire::Id;

pub const MB: u64 = 1 << 20;

/// The tables that queries can name. `stream` is one more, whose scan the cutter does not know.
pub struct Tables(Vec<Arc<Table>>);

impl Tables {
    /// Makes a large table `sales`, most of which is its column `note`, and a small one, `shops`.
    pub fn shop() -> Self {
        Self::new([
            table("sales", "shop INT, cost INT, note STRING", 1_000_000, &[MB, MB, 30 * MB]),
            table("shops", "id INT, size INT", 100, &[400, 400]),
        ])
    }

    pub fn new(tables: impl IntoIterator<Item = Table>) -> Self {
        Self(tables.into_iter().map(Arc::new).collect())
    }

    pub fn plan(&self, sql: &str, options: &Options) -> Planned {
        let query = self.query(sql);
        block_on(Planner::default().plan((&query).into(), None, options)).unwrap()
    }

    pub fn plan_obliviously(&self, sql: &str, bound: Option<u64>) -> Result<Planned> {
        block_on(Planner::default().plan_obliviously(&self.query(sql), None, bound, &enclaves(1)))
    }

    /// Resolves a query, and pins each table to a snapshot, as a session does.
    pub fn query(&self, sql: &str) -> Relation {
        let mut snapshot = Snapshot::default();
        self.0.iter().for_each(|table| snapshot.insert(table.clone(), table.clone()));
        let query = self.unpinned(sql);
        query.computed_by(scan::pinned(query.finish().unwrap(), &snapshot).unwrap())
    }

    pub fn unpinned(&self, sql: &str) -> Relation {
        let find = |name: &str| match self.0.iter().find(|table| table.manifest.name == name) {
            Some(table) => Source::relation(table.clone()),
            None if name == "stream" => stream(),
            None => Err(no_such_table(name)),
        };
        resolve(sql, &find).unwrap()
    }
}

/// Makes version 1 of a table of one file. `bytes` gives the stored size of each column.
pub fn table(name: &str, columns: &str, rows: u64, bytes: &[u64]) -> Table {
    let schema = schema::stored(&schema::parse_schema(columns).unwrap()).unwrap();
    let stats = |&stored_bytes: &u64| ColumnStats { stored_bytes, ..ColumnStats::default() };
    let file =
        FileRef { name: name.parse().unwrap(), size: bytes.iter().sum(), root: blake3::hash(b"") };
    let files = vec![FileEntry::without_key(&file, rows, bytes.iter().map(stats).collect())].into();
    let manifest = Manifest { name: name.to_owned(), version: 1, files, ..Manifest::default() };
    Table { schema, manifest, id: Id::default(), follows: true, faults: 0 }
}

/// Gives a table of numbers the oblivious layout, with these columns declared unique.
pub fn oblivious(mut table: Table, unique: &[u32]) -> Table {
    let width = table.schema.fields().len();
    table.manifest.layout = Some(Layout {
        widths: vec![0; width],
        distinct: vec![0; width],
        unique: unique.iter().map(|column| UniqueKey { columns: vec![*column] }).collect(),
        padded: false,
    });
    table
}

pub fn enclaves(enclaves: usize) -> Options {
    Options {
        placement: Placement::Enclaves,
        on_cluster: false,
        enclaves,
        threads: 2,
        partitions: None,
        memory: None,
        default_memory: 4 << 30,
        optimizer: true,
        force_spill: false,
    }
}

pub fn partitions(count: usize) -> Options {
    Options { partitions: Some(count), ..enclaves(1) }
}

/// Returns the number of tasks in each stage, as enclaves would be told it.
pub fn tasks(planned: &Planned) -> Vec<u32> {
    planned.encode().unwrap().0.iter().map(|stage| stage.tasks).collect()
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(work)
}

fn resolve(sql: &str, find: &dyn Fn(&str) -> Result<Relation>) -> Result<Relation> {
    let Statement::Query(query) = Statement::parse(sql)? else { panic!("not a query: {sql}") };
    let zone = NamedZone::new("UTC").unwrap();
    Scope::new(find, &HashMap::new(), &UserFunctions::new(), &zone).relation(&query)
}

fn stream() -> Result<Relation> {
    let schema = Arc::new(schema::parse_schema("n INT")?);
    let table = StreamingTable::try_new(schema.clone(), vec![Arc::new(NoRows(schema))])?;
    Relation::scan("stream", provider_as_source(Arc::new(table)))
}

#[derive(Debug)]
struct NoRows(SchemaRef);

impl PartitionStream for NoRows {
    fn schema(&self) -> &SchemaRef {
        &self.0
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        Box::pin(EmptyRecordBatchStream::new(self.0.clone()))
    }
}
