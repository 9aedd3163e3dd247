//! Temporary views, and what a table's name stands for in a query.

use std::cell::RefCell;
use std::collections::BTreeSet;

use davy_analyzer::{Relation, Scope};
use davy_error::{Result, invalid, unsupported};
use davy_functions::{Member, NamedZone};
use davy_planner::scan::Source;
use davy_syntax::Plan;
use davy_syntax::statement::CreateView;
use tokio::runtime::Handle;

use super::Session;
use super::statements::Parameters;

/// How deep views may nest, as in Spark.
const MAX_DEPTH: usize = 100;

pub(super) enum View {
    Rows(Box<Relation>),
    /// As in Spark, a view made in SQL is analysed at each use, and so follows the views it reads.
    Sql(SqlView),
}

pub(super) struct SqlView {
    query: Box<Plan>,
    parameters: Parameters,
    /// The names in the query that were views when this view was made. The others stay tables.
    views: BTreeSet<String>,
    /// The session's time zone when the view was made, which Spark keeps too.
    zone: NamedZone,
    selected: Vec<Member>,
    renamed: Vec<String>,
}

/// Finds the tables and views that one query names.
struct Names<'a> {
    session: &'a Session,
    /// The views that the query is inside, outermost first.
    inside: Vec<String>,
    /// The view that the query defines, if any.
    view: Option<&'a SqlView>,
    views_found: RefCell<BTreeSet<String>>,
}

impl Session {
    /// Returns the view of this name, or else the table.
    pub fn table(&self, name: &str) -> Result<Relation> {
        Names::new(self, vec![], None).find(name)
    }

    pub fn views(&self) -> Vec<String> {
        self.views.keys().cloned().collect()
    }

    pub fn create_view(&mut self, name: &str, rows: Relation, replace: bool) -> Result<()> {
        self.add_view(name, View::Rows(rows.into()), replace)
    }

    pub fn drop_view(&mut self, name: &str) -> bool {
        let existed = self.views.remove(&name.to_lowercase()).is_some();
        if existed {
            self.set_cached(name, false);
        }
        existed
    }

    pub(super) fn add_view(&mut self, name: &str, view: View, replace: bool) -> Result<()> {
        if !replace && self.views.contains_key(&name.to_lowercase()) {
            invalid!(
                class = "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS",
                "the view {name} already exists; replace it or choose another name"
            );
        }
        self.set_cached(name, false);
        self.views.insert(name.to_lowercase(), view);
        Ok(())
    }

    /// Checks a view's query, and notes what its later uses must agree with.
    pub(super) fn define_view(&self, view: &CreateView, parameters: &Parameters) -> Result<View> {
        let names = Names::new(self, vec![view.name.to_lowercase()], None);
        let rows = names.analyse(parameters, |scope| scope.relation(&view.query))?;
        Ok(View::Sql(SqlView {
            query: view.query.clone().into(),
            parameters: parameters.clone(),
            views: names.views_found.into_inner(),
            zone: self.time_zone()?,
            selected: rows.members(),
            renamed: rows.renamed(&view.columns)?.names(),
        }))
    }

    pub(super) fn analyse_with<T>(
        &self,
        parameters: &Parameters,
        step: impl FnOnce(&Scope) -> Result<T>,
    ) -> Result<T> {
        Names::new(self, vec![], None).analyse(parameters, step)
    }
}

impl<'a> Names<'a> {
    fn new(session: &'a Session, inside: Vec<String>, view: Option<&'a SqlView>) -> Self {
        Self { session, inside, view, views_found: RefCell::default() }
    }

    fn analyse<T>(
        &self,
        parameters: &Parameters,
        step: impl FnOnce(&Scope) -> Result<T>,
    ) -> Result<T> {
        let tables = |name: &str| self.find(name);
        let zone =
            self.view.map_or_else(|| self.session.time_zone(), |view| Ok(view.zone.clone()))?;
        let files = |format: &str, path: &str| self.read_files(format, path);
        let scope =
            Scope::new(&tables, parameters, &self.session.functions, &zone).with_files(&files);
        let interrupt = self.session.interrupt.clone();
        davy_analyzer::while_wanted(move || !interrupt.is_raised(), || step(&scope))
    }

    fn find(&self, name: &str) -> Result<Relation> {
        let Session { views, catalog, interrupt, .. } = self.session;
        let key = name.to_lowercase();
        if !self.view.map_or_else(|| views.contains_key(&key), |view| view.views.contains(&key)) {
            let table = || Handle::current().block_on(interrupt.or(catalog.table(name)));
            let table = tokio::task::block_in_place(table)?;
            return Ok(Source::relation(table.clone())?.of_table(&table.manifest.name));
        }
        if self.inside.contains(&key) {
            invalid!(
                class = "RECURSIVE_VIEW",
                "The view {name} would read itself. Choose another name."
            );
        }
        self.views_found.borrow_mut().insert(key.clone());
        match views.get(&key) {
            Some(View::Rows(rows)) => Ok(rows.alias(name)),
            Some(View::Sql(view)) => Ok(self.expand(key, view)?.alias(name)),
            None => invalid!(
                class = "TABLE_OR_VIEW_NOT_FOUND",
                "The view {name} has been dropped, and the view {} reads it. Create it again.",
                self.inside.last().unwrap_or(&key)
            ),
        }
    }

    /// Seals the files that a query names, with Spark's default options.
    fn read_files(&self, format: &str, path: &str) -> Result<Relation> {
        let paths = [path.into()];
        let read =
            || Handle::current().block_on(self.session.read_files(&paths, format, None, vec![]));
        tokio::task::block_in_place(read)
    }

    fn expand(&self, name: String, view: &SqlView) -> Result<Relation> {
        if self.inside.len() > MAX_DEPTH {
            invalid!(
                class = "VIEW_EXCEED_MAX_NESTED_DEPTH",
                "Views are nested more than {MAX_DEPTH} deep. Save one of them as a table."
            );
        }
        let inside = self.inside.iter().chain([&name]).cloned().collect();
        let names = Names::new(self.session, inside, Some(view));
        let rows = names.analyse(&view.parameters, |scope| scope.relation(&view.query))?;
        if rows.members() != view.selected {
            unsupported!(
                "the view {name}, whose query gives other columns than when it was \
                 made; create it again"
            );
        }
        rows.renamed(&view.renamed)
    }
}
