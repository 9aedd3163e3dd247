//! Starts all partitions of a hash join together.
//!
//! A partition of DataFusion's join waits, before it probes, until every other has been asked for
//! rows, so that they can narrow the scan below. But an operator above may never ask one: a join
//! with nothing to match in that partition, say. The rest would then wait for ever.

use datafusion_common::Result;
use futures::channel::oneshot;
use futures::future::{Either, select};
use futures::{StreamExt, TryStreamExt, stream};

use crate::Batches;

/// A signal that a partition has started to read its probe side.
pub struct Probing(oneshot::Receiver<()>);

/// Wraps a probe stream so that its first poll raises the signal and yields, without reading a row.
pub fn watch(probe: Batches) -> (Batches, Probing) {
    let (tell, told) = oneshot::channel();
    let pause = async move {
        let _ = tell.send(());
        tokio::task::yield_now().await;
        probe
    };
    (stream::once(pause).flatten().boxed(), Probing(told))
}

/// Runs a partition of the join until it no longer holds up the others.
pub async fn start(joined: Batches, probing: Probing) -> Result<Batches> {
    let mut joined = joined.fuse();
    let first = match select(joined.try_next(), probing.0).await {
        Either::Left((first, _)) => first?,
        Either::Right(_) => None,
    };
    Ok(stream::iter(first).map(Ok).chain(joined).boxed())
}
