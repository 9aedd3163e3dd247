//! Runners, which decide where tasks run. A runner is not trusted: it is told numbers, and answers
//! with states.

mod child;
mod cluster;
mod local;
mod spark_sql;

use davy_catalog::Catalog;
use davy_error::{Result, refuse};
use davy_sealed::keys::OwnerId;
use davy_wire::TaskId;
use davy_wire::order::{Order, State};

pub use self::child::Which;
use self::cluster::Cluster;
use self::local::Local;
pub use self::spark_sql::{SparkRequest, SparkRows};
use crate::grants::Grants;
use crate::options::{Binaries, Options};

pub enum Runner {
    Local(Local),
    Cluster(Box<Cluster>),
}

/// Takes each task's state as it comes. An error stops the wave.
type OnEnd<'a> = dyn FnMut(TaskId, State) -> Result<()> + 'a;

impl Runner {
    pub fn new(
        catalog: &Catalog,
        binaries: &Binaries,
        options: &Options,
        owners: &[OwnerId],
    ) -> Self {
        let owners: Vec<_> =
            owners.iter().flat_map(|owner| ["--owner".to_owned(), owner.to_string()]).collect();
        match &options.runner {
            Some(command) => Self::Cluster(Box::new(Cluster::new(
                &[&command[..], &owners].concat(),
                &catalog.store,
            ))),
            None => Self::Local(Local::new(binaries, &catalog.store, &owners, options)),
        }
    }

    /// Gives each order one attempt. An order for which no state comes was not run.
    pub async fn run(
        &mut self,
        orders: &[Order],
        grants: &Grants<'_>,
        on_end: &mut OnEnd<'_>,
    ) -> Result<()> {
        match self {
            Self::Local(local) => local.run(orders, grants, on_end).await,
            Self::Cluster(cluster) => cluster.run(orders, grants, on_end).await,
        }
    }

    /// Has Spark run queries on the ciphertexts of exposed columns.
    pub async fn ask(
        &mut self,
        queries: &[SparkRequest<'_>],
        options: &Options,
    ) -> Result<Vec<SparkRows>> {
        let Self::Cluster(cluster) = self else {
            refuse!("only a Spark runner can work on exposed columns");
        };
        spark_sql::ask(&mut cluster.runner, queries, options).await
    }

    pub async fn stop(&mut self, which: Which) {
        match self {
            Self::Local(local) => local.stop(which).await,
            Self::Cluster(cluster) => cluster.stop(which).await,
        }
    }
}
