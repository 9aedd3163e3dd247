//! Reuses the parts of a query, which are its lowest aggregates with few groups.
//!
//! There much input becomes little output, so keeping a part adds little to a first run. Parts are
//! also what different queries, and successive versions of a table, have in common.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::common::tree_node::Transformed;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Aggregate, LogicalPlan};
use davy_error::Result;
use davy_optimizer::Estimate;
use davy_planner::scan;

use super::Chain;
use crate::entries::{Address, EntryKind};
use crate::fingerprint::{Fingerprint, Unrepeatable};
use crate::{merge, rows};

const MAX_EXPECTED_GROUPS: f64 = 32_768.0;
/// A part that turns out to have more groups than this is not used, and its job is wasted.
const MAX_GROUPS: usize = 1 << 18;

struct Part {
    aggregate: Aggregate,
    fingerprint: Fingerprint,
    address: Address,
}

impl<D: super::Driver> Chain<'_, D> {
    /// Replaces each part of the plan by its rows, which are found or computed.
    pub(super) async fn with_parts(
        &mut self,
        state: &SessionState,
        plan: LogicalPlan,
    ) -> Result<LogicalPlan> {
        let mut parts = Vec::new();
        // This first walk only collects the parts. An aggregate above a part is not one itself: it
        // reads rows that are in no file, and so has no fingerprint.
        self.replace_parts(plan.clone(), |part| {
            parts.push(part);
            Some(Vec::new())
        })?;
        let mut found = Vec::new();
        for part in parts {
            // If a part stays in the plan, the second walk may meet other parts than these, so
            // stop.
            let (work, tables) = (part.fingerprint.work, part.fingerprint.tables.clone());
            let Some(rows) = self.part(state, part).await? else { break };
            found.push((work, tables, rows));
        }
        // Parts are matched by fingerprint and not by order, since the walk skips a part whose
        // table has been dropped meanwhile.
        self.replace_parts(plan, |Part { fingerprint, .. }| {
            let at = found.iter().position(|(work, tables, _)| {
                *work == fingerprint.work
                    && tables.iter().zip(&fingerprint.tables).all(|(a, b)| Arc::ptr_eq(a, b))
            })?;
            Some(found.remove(at).2)
        })
    }

    fn replace_parts(
        &self,
        plan: LogicalPlan,
        mut rows_of: impl FnMut(Part) -> Option<Vec<RecordBatch>>,
    ) -> Result<LogicalPlan> {
        let step = |node: LogicalPlan| {
            let LogicalPlan::Aggregate(original) = &node else { return Ok(Transformed::no(node)) };
            let (aggregate, values) = merge::without_means(original)?;
            let schema = aggregate.schema.clone();
            let part = self.as_part(aggregate).inspect_err(|cause| cause.log("an aggregate"));
            let Some(found) = part.ok().and_then(&mut rows_of) else {
                return Ok(Transformed::no(node));
            };
            let found = rows::carrying(found, &schema)?;
            Ok(Transformed::yes(rows::named(found, values, node.schema())?))
        };
        Ok(plan.transform_up_with_subqueries(step)?.data)
    }

    fn as_part(&self, aggregate: Aggregate) -> Result<Part, Unrepeatable> {
        let plan = LogicalPlan::Aggregate(aggregate.clone());
        if Estimate::from_plan(&plan).rows > MAX_EXPECTED_GROUPS {
            return Err(Unrepeatable("it is expected to have too many groups"));
        }
        let fingerprint = Fingerprint::from_plan(&plan)?;
        let address = self.entries.address(EntryKind::Part, &fingerprint)?;
        Ok(Part { aggregate, fingerprint, address })
    }

    async fn part(&mut self, state: &SessionState, part: Part) -> Result<Option<Vec<RecordBatch>>> {
        self.is_rewritten = true;
        let schema = rows::numbered(&part.aggregate.schema);
        if let Some(found) = self.interrupt.or(self.entries.get(&part.address, &schema)).await? {
            self.reused.parts += 1;
            self.report.enclaves.add(&found.enclaves);
            return Ok(Some(found.rows));
        }
        let plan = match self.interrupt.or(self.increment(&part)).await? {
            Some(merged) => {
                self.reused.parts += 1;
                merged
            }
            None => LogicalPlan::Aggregate(part.aggregate),
        };
        let plan = self.with_functions(state, plan).await?;
        let Some(computed) = self.step(state, plan, MAX_GROUPS).await? else {
            Unrepeatable("it has too many groups").log("an aggregate");
            return Ok(None);
        };
        let computed = rows::shaped(&computed, &schema)?;
        self.keep(&part.address, &computed).await?;
        Ok(Some(computed))
    }

    /// Returns a plan that reads only the files which a table has gained since the part was last
    /// kept, or `None` if no earlier result is found.
    async fn increment(&mut self, part: &Part) -> Result<Option<LogicalPlan>> {
        let Part { aggregate, fingerprint, address } = part;
        let mut candidates = Vec::new();
        for table in merge::growing(aggregate) {
            let scans = fingerprint.tables.iter().enumerate();
            let scans: Vec<_> = scans.filter(|(_, read)| Arc::ptr_eq(read, &table)).collect();
            // If the table is scanned twice, new rows also join with old ones, so it cannot be
            // merged.
            if let [(scan, table)] = scans[..] {
                let earlier = self.entries.earlier(address, fingerprint, scan).into_iter().rev();
                candidates.extend(earlier.map(|(files, address)| (table, files, address)));
            }
        }
        if candidates.is_empty() {
            return Ok(None);
        }
        let (listing, schema) =
            (self.entries.listing(address).await, rows::numbered(&aggregate.schema));
        for (table, files, address) in candidates {
            if self.entries.is_listed(&address, &listing)
                && let Some(old) = self.entries.get(&address, &schema).await?
            {
                let new = scan::after(LogicalPlan::Aggregate(aggregate.clone()), table, files)?;
                self.report.enclaves.add(&old.enclaves);
                return merge::merged(old.rows, new, aggregate).map(Some);
            }
        }
        Ok(None)
    }
}
