//! Caches: temporary tables that stand in for queries, and are made again once they are stale.
//!
//! As in Spark, a cache is emptied by this session's writes to a table that it reads, and does not
//! see the rows that another process adds. It is also emptied once such a table has lost rows.

use std::collections::BTreeSet;
use std::sync::{Arc, Weak};

use datafusion::logical_expr::LogicalPlan;
use davy_analyzer::Relation;
use davy_error::Result;
use davy_planner::scan::{self, Source, table_of};
use davy_tables::{Table, unqualified};
use davy_wire::ObjectName;

use super::Session;
use crate::mode::Purpose;

#[derive(Default)]
pub(super) struct Caches {
    /// Oldest first, so a cache's query reads only those before it.
    all: Vec<Cache>,
    /// The tables and views that the user has asked to have cached.
    names: BTreeSet<String>,
}

struct Cache {
    /// The table that plans scan in place of the cached query. Each run swaps in the contents.
    stand_in: Weak<Table>,
    query: Relation,
    contents: Option<Contents>,
}

struct Contents {
    table: Arc<Table>,
    folder: ObjectName,
    /// The versions of the named tables that the rows were made from.
    sources: Vec<Arc<Table>>,
}

impl Session {
    /// Has the enclaves write a query's rows as a temporary table, which later writes do not
    /// change. In oblivious mode it is padded, to a length of `rows` if that is declared.
    pub async fn checkpoint(&mut self, query: &Relation, rows: Option<usize>) -> Result<Relation> {
        self.fill_caches(query).await?;
        let contents = self.keep(&query.for_storage(), rows).await?;
        Ok(query.stored_in(&Source::relation(contents.table)?))
    }

    /// Stores a query's rows as a checkpoint does, but computes them again at their first use after
    /// the query's tables have changed.
    pub async fn cache(&mut self, query: &Relation) -> Result<Relation> {
        self.fill_caches(query).await?;
        let stored = query.for_storage();
        let contents = self.keep(&stored, None).await?;
        let stand_in = Arc::new(Table::clone(&contents.table));
        self.caches.all.push(Cache {
            stand_in: Arc::downgrade(&stand_in),
            query: stored,
            contents: Some(contents),
        });
        Ok(query.stored_in(&Source::relation(stand_in)?))
    }

    /// Removes the rows of what [`cache`](Self::cache) gave. A later use computes them again.
    pub async fn uncache(&mut self, cached: &Relation) -> Result<()> {
        for at in self.caches.read_by(cached.plan())? {
            self.empty_cache(at).await;
        }
        Ok(())
    }

    pub async fn clear_caches(&mut self) {
        self.caches.names.clear();
        for at in 0..self.caches.all.len() {
            self.empty_cache(at).await;
        }
    }

    /// Empties the caches of a table, or of the tables under a view.
    pub async fn refresh(&mut self, name: &str) -> Result<()> {
        for table in self.pin(&self.table(name)?).await?.sources {
            self.empty_caches_of(&table.manifest.name).await;
        }
        Ok(())
    }

    /// Records that the user asked to cache a table. Nothing is copied: its rows are in the store.
    pub fn set_cached(&mut self, name: &str, is_cached: bool) {
        match is_cached {
            true => self.caches.names.insert(unqualified(name)),
            false => self.caches.names.remove(&unqualified(name)),
        };
    }

    pub fn is_cached(&self, name: &str) -> bool {
        self.caches.names.contains(&unqualified(name))
    }

    /// Removes from the store every cache that was made from a table.
    pub(super) async fn empty_caches_of(&mut self, table: &str) {
        let name = unqualified(table);
        for at in 0..self.caches.all.len() {
            let mut sources = self.caches.all[at].contents.iter().flat_map(|kept| &kept.sources);
            if sources.any(|source| source.manifest.name == name) {
                self.empty_cache(at).await;
            }
        }
        // An empty cache that no plan refers to can never be used again.
        self.caches
            .all
            .retain(|cache| cache.contents.is_some() || cache.stand_in.strong_count() > 0);
    }

    /// Computes the stale caches that a query needs. It does not recurse, since a program's loop can
    /// make a very long chain of caches.
    pub(super) async fn fill_caches(&mut self, query: &Relation) -> Result<()> {
        let (mut needed, mut stale) = (self.caches.read_by(query.plan())?, Vec::new());
        while let Some(at) = needed.pop_last() {
            if !self.is_fresh(&self.caches.all[at]).await? {
                self.empty_cache(at).await;
                needed.extend(self.caches.read_by(self.caches.all[at].query.plan())?);
                stale.push(at);
            }
        }
        for at in stale.into_iter().rev() {
            let query = self.caches.all[at].query.clone();
            self.caches.all[at].contents = Some(self.keep(&query, None).await?);
        }
        Ok(())
    }

    async fn is_fresh(&self, cache: &Cache) -> Result<bool> {
        let Some(contents) = &cache.contents else { return Ok(false) };
        for source in contents.sources.iter().filter(|source| source.follows) {
            let now = self.interrupt.or(self.catalog.table_if_any(&source.manifest.name)).await?;
            let Some(now) = now else { return Ok(false) };
            if now.id != source.id || !file_names(&now)?.starts_with(&file_names(source)?) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn empty_cache(&mut self, at: usize) {
        if let Some(contents) = self.caches.all[at].contents.take() {
            self.remove_temporary(&contents.folder).await;
        }
    }

    /// Writes a query's rows as a temporary table. The caches that it reads must be filled.
    async fn keep(&mut self, query: &Relation, rows: Option<usize>) -> Result<Contents> {
        let request = self.request(query, Purpose::Table { is_oblivious: false }).await?;
        let mut sources = request.sources.clone();
        let mut draft = self.begin_temporary()?;
        let written = self.write(request, &mut draft, rows).await;
        let version = |table: &Arc<Table>| (table.id, table.manifest.version, table.follows);
        sources.sort_by_key(version);
        sources.dedup_by_key(|table| version(table));
        let folder = draft.folder.clone();
        Ok(Contents { table: self.catalog.commit(draft, written).await?, folder, sources })
    }
}

impl Caches {
    /// Returns the plan with each cache's present contents in it, and the tables that those came from.
    pub fn substitute(&self, plan: &LogicalPlan) -> Result<(LogicalPlan, Vec<Arc<Table>>)> {
        let mut sources = Vec::new();
        let plan = scan::rebound(plan.clone(), |scan| {
            let contents = self.all[self.find(&table_of(scan)?)?].contents.as_ref()?;
            sources.extend(contents.sources.iter().cloned());
            Some(contents.table.clone())
        })?;
        Ok((plan, sources))
    }

    fn read_by(&self, plan: &LogicalPlan) -> Result<BTreeSet<usize>> {
        Ok(scan::tables(plan)?.iter().filter_map(|table| self.find(table)).collect())
    }

    fn find(&self, table: &Arc<Table>) -> Option<usize> {
        self.all.iter().position(|cache| cache.stand_in.as_ptr() == Arc::as_ptr(table))
    }
}

fn file_names(table: &Table) -> Result<Vec<ObjectName>> {
    table.manifest.files.iter().map(|entry| Ok(entry.file()?.name)).collect()
}
