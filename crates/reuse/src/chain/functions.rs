//! Reuses the results of marked functions, for each input value.
//!
//! One job names the calls that the query would make. The client looks those up, in this home's
//! entries and then in the result service, and a second job makes the calls that are left. In the
//! query itself a table of results then replaces the function, so no code is shipped if every call
//! was found.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, new_empty_array};
use arrow::compute::{concat, filter};
use arrow::datatypes::{DataType, Field, Schema};
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use davy_error::{Error, Kind, Result};
use davy_sandbox::batch;
use davy_sealed::service::{Call, Entry};

use super::Chain;
use crate::entries::EntryFolder;
use crate::rows;
use crate::service::{self, Service};
use crate::sites::{self, CallSite};

/// The limits for one call site. Every task of the next job is sent all of the site's results.
const MAX_CALLS: usize = 1 << 20;
const MAX_BYTES: usize = 128 << 20;

/// The results that a site needs, as they are found.
#[derive(Default)]
struct Results {
    missing: HashSet<Call>,
    calls: Vec<Call>,
    values: Vec<ArrayRef>,
    bytes: usize,
}

impl<D: super::Driver> Chain<'_, D> {
    pub(super) async fn with_functions(
        &mut self,
        state: &SessionState,
        plan: LogicalPlan,
    ) -> Result<LogicalPlan> {
        if self.planning.placement == davy_planner::Placement::Client {
            return Ok(plan);
        }
        let (plan, sites) = sites::replace(plan, self.entries.engine)?;
        for site in sites {
            let Results { calls, values, .. } = self.results(state, &site).await?;
            let none = new_empty_array(&site.returns.arrow());
            let values: Vec<_> = values.iter().chain([&none]).map(AsRef::as_ref).collect();
            site.recall.fill(calls, concat(&values)?);
        }
        Ok(plan)
    }

    async fn results(&mut self, state: &SessionState, site: &CallSite) -> Result<Results> {
        let named = self.step(state, site.naming()?, MAX_CALLS).await?.ok_or_else(too_many)?;
        let mut results =
            Results { missing: named.iter().flat_map(calls).collect(), ..Results::default() };
        let folder = self.folder.clone();
        let address = self.entries.for_values(&site.code, &folder);
        let fields = [("c0", DataType::Binary), ("c1", site.returns.arrow())];
        let schema =
            Arc::new(Schema::new(fields.map(|(name, ty)| Field::new(name, ty, true)).to_vec()));

        let kept = self.entries.each_of_values(&address, &schema, |rows| {
            let wants_more = !results.missing.is_empty();
            Ok(Some(results.add(rows)? > 0).filter(|_| wants_more))
        });
        self.report.enclaves.add(&self.interrupt.or(kept).await?);
        let kept = results.calls.len();
        let is_served = self.interrupt.or(self.fetch(site, &mut results)).await?;
        self.reused.values_kept += kept as u64;
        self.reused.values_shared += (results.calls.len() - kept) as u64;
        if results.missing.is_empty() {
            return Ok(results);
        }

        let computed = self.step(state, site.calling(&results.missing)?, MAX_CALLS).await?;
        let computed = rows::shaped(&computed.ok_or_else(too_many)?, &schema)?;
        self.reused.values_computed += results.add(&computed)? as u64;
        self.keep(&address, &computed).await?;
        if is_served && self.accumulator_updates.is_empty() {
            match self.interrupt.or(self.publish(&computed, &folder)).await {
                Err(error) if error.is(Kind::Interrupted) => return Err(error),
                Err(cause) => self.catalog.warn("results were not shared", &cause),
                Ok(()) => {}
            }
        }
        Ok(results)
    }

    /// Looks the missing calls up in the result service, and returns whether the service answered.
    async fn fetch(&self, site: &CallSite, results: &mut Results) -> Result<bool> {
        if results.missing.is_empty() || self.entries.policy.service.is_none() {
            return Ok(false);
        }
        let mut by_tag: HashMap<_, _> =
            results.missing.iter().map(|call| (call.tag(), *call)).collect();
        let tags: Vec<_> = by_tag.keys().copied().collect();
        let writers =
            [&[self.catalog.home.secret().owner()][..], &self.entries.policy.writers].concat();
        let (ty, mut unopened) = (site.returns.arrow(), 0);
        let take = |entry: Entry| {
            let call = entry.tag[..].try_into().ok().and_then(|tag: &[u8; 32]| by_tag.remove(tag));
            let opened = |call: Call| batch::decode_column(&call.unlock(&entry).ok()?, 1, &ty).ok();
            match call.and_then(|call| Some((call, opened(call)?))) {
                Some((call, value)) => results.push(vec![call], value)?,
                None => unopened += 1,
            }
            Ok(())
        };
        let lookup = async {
            match self.service().await? {
                Some(mut service) => service.get(&tags, &writers, take).await.map(Some),
                None => Ok(None),
            }
        };
        let damaged = match lookup.await {
            Ok(Some(damaged)) => damaged,
            Ok(None) => return Ok(false),
            Err(cause) => {
                self.catalog.warn("results are computed without the result service", &cause);
                return Ok(false);
            }
        };
        for (count, fault) in [(damaged, "lost or changed by its host"), (unopened, "unusable")] {
            if count > 0 {
                let cause = Error::environment(format!("{count} from the service, {fault}"));
                self.catalog.warn("some results are computed again", &cause);
            }
        }
        Ok(true)
    }

    async fn publish(&self, computed: &[RecordBatch], folder: &EntryFolder) -> Result<()> {
        let Some(mut service) = self.service().await? else { return Ok(()) };
        let origins = service::remember(self.catalog, &self.entries.policy, &folder.marks)?;
        let (mut entries, mut encoded) = (Vec::new(), Vec::new());
        for rows in computed {
            for (at, call) in calls(rows).enumerate() {
                batch::encode(&[rows.column(1).slice(at, 1)], 1, &mut encoded)
                    .map_err(|error| Error::query(error.to_string()))?;
                entries.push(call.lock(&encoded));
            }
        }
        service.put(entries, &origins).await
    }

    async fn service(&self) -> Result<Option<Service>> {
        let (policy, settings) = (&self.entries.policy, self.running);
        let Some(address) = &policy.service else { return Ok(None) };
        Service::connect(self.catalog, address, policy, settings.allow_simulated, &settings.roots)
            .await
            .map(Some)
    }
}

impl Results {
    /// Takes the missing results from rows of calls and results, and returns how many it took.
    fn add(&mut self, batches: &[RecordBatch]) -> Result<usize> {
        let before = self.calls.len();
        for rows in batches {
            let mut taken = Vec::new();
            let take = |call| self.missing.take(&call).map(|call| taken.push(call)).is_some();
            let is_taken = BooleanArray::from(calls(rows).map(take).collect::<Vec<_>>());
            self.push(taken, filter(rows.column(1), &is_taken)?)?;
        }
        Ok(self.calls.len() - before)
    }

    fn push(&mut self, calls: Vec<Call>, values: ArrayRef) -> Result<()> {
        if calls.is_empty() {
            return Ok(());
        }
        self.bytes += values.to_data().get_slice_memory_size()?;
        for call in calls {
            self.missing.remove(&call);
            self.calls.push(call);
        }
        self.values.push(values);
        if self.bytes > MAX_BYTES { Err(too_many()) } else { Ok(()) }
    }
}

/// Returns the calls in the first column, which an enclave has filled with their hashes.
fn calls(rows: &RecordBatch) -> impl Iterator<Item = Call> {
    let call = |bytes: Option<&[u8]>| bytes.and_then(|bytes| bytes.try_into().ok());
    rows.column(0).as_binary::<i32>().iter().map(move |bytes| Call(call(bytes).unwrap_or_default()))
}

fn too_many() -> Error {
    Error::query("a marked function has more distinct inputs or results than a job can carry")
}
