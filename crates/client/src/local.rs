//! Runs a job of one task in the client itself, with no enclave.
//!
//! The sealed files are checked as an enclave checks them, and nothing is spilled.

use std::sync::Arc;

use datafusion::execution::TaskContext;
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::object_store::memory::InMemory;
use datafusion::physical_plan::execute_stream;
use davy_catalog::{Catalog, ClientStorage, verdict};
use davy_control::Interrupt;
use davy_error::{Error, Result};
use davy_operators::Plan;
use davy_operators::table::STORE_URL;
use davy_planner::scan::JobTables;
use davy_runtime::{Enclaves, Outcome, Report};
use davy_sealed::random_id;
use davy_sealed_io::io::Io;
use davy_sealed_io::spool::Spool;
use davy_sealed_io::table::SealedFiles;
use davy_wire::ObjectName;
use futures::TryStreamExt;

pub async fn run(
    catalog: &Catalog,
    plan: &Plan,
    scanned: &JobTables,
    interrupt: &Interrupt,
) -> Result<Outcome> {
    let claim = catalog.claim(&ObjectName::scratch(random_id()), &scanned.ids())?;
    let (direct, io) = ClientStorage::new(&catalog.store);
    let rows = interrupt.or(async { verdict(&io, rows(plan, scanned, &io).await) }).await;
    direct.uploads.abandon().await;
    claim.release();
    let tables = scanned.versions();
    let report = Report { enclaves: Enclaves::none(), tables, ..Report::default() };
    Ok(Outcome { rows: rows?, accumulator_updates: vec![], report })
}

async fn rows(plan: &Plan, scanned: &JobTables, io: &Io) -> Result<Spool> {
    let files = scanned.files.iter().map(|entry| Ok((entry.file()?, entry.key()?)));
    let files = SealedFiles::new(io, files.collect::<Result<Vec<_>>>()?);
    // DataFusion's own spills would be files in the clear.
    let no_spills = DiskManagerBuilder::default().with_mode(DiskManagerMode::Disabled);
    let runtime = RuntimeEnvBuilder::new().with_disk_manager_builder(no_spills).build_arc()?;
    runtime.register_object_store(
        ObjectStoreUrl::parse(STORE_URL)?.as_ref(),
        Arc::new(InMemory::new()),
    );
    let config = davy_operators::config().with_extension(Arc::new(io.clone()));
    let context = TaskContext::default().with_session_config(config).with_runtime(runtime);

    let mut batches =
        execute_stream(davy_operators::table::bind(plan.clone(), files)?, Arc::new(context))?;
    let mut rows = Spool::default();
    while let Some(batch) = batches.try_next().await? {
        rows.push(batch).map_err(|cause| Error::unwritable(&std::env::temp_dir(), cause))?;
    }
    Ok(rows)
}
