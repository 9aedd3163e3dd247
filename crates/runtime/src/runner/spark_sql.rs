//! Has a Spark runner run queries on ciphertext. Nothing vouches for the rows that come back.
//!
//! The runner is sent `ask REQUEST` and an empty line. It answers with chunks, each the line
//! `rows QUERY ROWS LENGTH` and then that many bytes, and ends as it ends a wave.

use std::collections::BTreeSet;

use arrow::array::RecordBatch;
use davy_error::{Error, Kind, Result, refuse};
use davy_wire::Malformed;
use davy_wire::order::printable;
use serde_json::json;

use super::child::{Child, Which};
use crate::options::Options;

/// The limit on all the replies to one statement, which the client holds in memory.
const MAX_BYTES: usize = 1 << 30;
/// The least that a chunk counts towards that limit, so that empty ones cannot go on for ever.
const MIN_CHUNK_BYTES: usize = 4 << 10;
const PARTITION_ROWS: u64 = 2 << 20;

/// A query for Spark, with all that is needed to bound and decode its reply.
pub struct SparkRequest<'a> {
    pub sql: &'a str,
    /// The statements that make the views which `sql` reads.
    pub views: Vec<&'a str>,
    /// The rows of the largest of those views.
    pub input_rows: u64,
    /// The columns of the decoded reply.
    pub columns: usize,
    pub decode: Box<Decode<'a>>,
}

/// Decodes a chunk, given its number of rows and the number of rows before it.
type Decode<'a> = dyn Fn(&[u8], usize, usize) -> Result<RecordBatch> + 'a;

#[derive(Default, Clone)]
pub struct SparkRows {
    pub batches: Vec<RecordBatch>,
    pub rows: usize,
}

/// Returns Spark's rows for each query. A failure is tried once more, since the runner replaces a
/// Spark session that has expired.
pub async fn ask(
    runner: &mut Child,
    queries: &[SparkRequest<'_>],
    options: &Options,
) -> Result<Vec<SparkRows>> {
    let rows = queries.iter().map(|query| query.input_rows).max().unwrap_or(0);
    let request = json!({
        "views": queries.iter().flat_map(|query| &query.views).collect::<BTreeSet<_>>(),
        "queries": queries.iter().map(|query| &query.sql).collect::<Vec<_>>(),
        "partitions": options.partitions.unwrap_or(
            (rows.div_ceil(PARTITION_ROWS) as usize).max(2 * options.enclaves.max(2))
        ),
    });
    let request = format!("ask {}\n", hex::encode(request.to_string()));
    match attempt(runner, &request, queries).await {
        Err(error) if error.is(Kind::Environment) => {
            runner.stop(Which::Busy).await;
            attempt(runner, &request, queries).await
        }
        outcome => outcome,
    }
}

async fn attempt(
    runner: &mut Child,
    request: &str,
    queries: &[SparkRequest<'_>],
) -> Result<Vec<SparkRows>> {
    let died = || Error::environment("the runner died while Spark ran the query".to_owned());
    let (mut replies, mut room) = (vec![SparkRows::default(); queries.len()], MAX_BYTES);
    runner.send(request).await?;
    loop {
        let line = runner.receive().await?.ok_or_else(died)?;
        let numbers = match line.split_once(' ') {
            _ if line.is_empty() => break,
            Some(("rows", numbers)) => numbers.split(' ').map(|number| number.parse().ok()),
            Some(("error" | "fatal", cause)) => {
                runner.busy = runner.receive().await?.is_some_and(|end| !end.is_empty());
                return Err(Error::environment(printable(cause)));
            }
            _ => return Err(Malformed("line").into()),
        };
        let [Some(number), Some(rows), Some(len)] = numbers.collect::<Vec<Option<usize>>>()[..]
        else {
            return Err(Malformed("line").into());
        };
        let (query, reply) =
            queries.get(number).zip(replies.get_mut(number)).ok_or(Malformed("line"))?;
        // A NULL takes 4 bytes to send, and more to hold.
        let held = rows.min(len).saturating_mul(16 * query.columns);
        let Some(left) = room.checked_sub(len.max(held).max(MIN_CHUNK_BYTES)) else {
            refuse!(
                "Spark's rows exceed the limit of {} GiB; narrow the query, or run it without \
                 --trust-host",
                MAX_BYTES >> 30
            );
        };
        room = left;
        let chunk = runner.receive_bytes(len).await.ok_or_else(died)?;
        reply.batches.push((query.decode)(&chunk, rows, reply.rows)?);
        reply.rows = reply.rows.saturating_add(rows);
    }
    runner.busy = false;
    Ok(replies)
}
