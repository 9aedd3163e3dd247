//! Writes the offer of one of this home's tables, and finds that table again.

mod rules;
mod stand_in;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Int64Type;
use davy_analyzer::{Relation, Scope, UserFunctions};
use davy_catalog::{Catalog, Destination, Epsilon};
use davy_error::{Error, Result, refuse, unsupported};
use davy_functions::{NamedZone, Type};
use davy_planner::scan::Source;
use davy_sealed::manifest::FileEntry;
use davy_sealed::offer::{Kind, Offer, OfferedFile, Signed};
use davy_sealed::random_id;
use davy_syntax::Statement;
use davy_tables::{Table, new_name, schema};

use self::rules::DEFAULT_BUDGET;
pub use self::rules::Rules;
pub use self::stand_in::{MAX_QUERY_LEN, stand_in};
use crate::document;
use crate::rules::SHORT_VALUE_LEN;

/// The most rows of one unit and the longest value of a column are facts about one unit. So an offer
/// rounds them up, by these factors.
const ROUND_ROWS: u64 = 8;
const ROUND_BYTES: u64 = 16;

/// An offer that is not yet signed or in its table's log.
pub struct Draft {
    offer: Offer,
    rules: Rules,
    table: Arc<Table>,
    to: Destination,
}

impl Draft {
    /// Starts an offer of the table `name`, which queries are to know as `alias`.
    pub async fn new(
        catalog: &Catalog,
        name: &str,
        alias: Option<&str>,
        rules: Rules,
        to: &Path,
    ) -> Result<Self> {
        let table = catalog.table(name).await?;
        let (name, version) = (&table.manifest.name, table.manifest.version);
        if !catalog.owns(&table)? {
            refuse!("only its owner can offer the table {name}");
        }
        if table.manifest.layout.is_some() {
            unsupported!("offering {name}, an oblivious table; seal an ordinary copy");
        }
        if table.manifest.exposure.is_some() {
            unsupported!(
                "offering {name}, whose exposed columns the other owners could \
                     study in the store; overwrite it without --expose"
            );
        }
        let (columns, kind) = rules.terms(name, &schema::members(&table.schema)?)?;
        let offer = Offer {
            name: new_name(alias.unwrap_or(name))?,
            table: name.clone(),
            version,
            columns,
            files: files(&table)?,
            id: vec![],
            kind: Some(kind),
        };
        // Unlike the current version, a numbered one stays the same while it is surveyed.
        let table = offered(catalog, &offer).await?;
        Ok(Self { offer, rules, table, to: catalog.places.file(to)? })
    }

    /// Returns the query whose answer a private offer needs: the most rows that one unit has, and
    /// for each offered column the length of its longest text.
    pub fn survey(&self) -> Result<Option<Relation>> {
        let Some(terms) = self.offer.private() else { return Ok(None) };
        let members = schema::members(&self.table.schema)?;
        let names = Vec::from_iter((0..members.len()).map(|at| format!("c{at}")));
        let (mut unit, mut inner, mut outer) = ("", String::new(), String::new());
        for (member, name) in members.iter().zip(&names) {
            let at = self.offer.columns.iter().position(|column| column.name == member.name);
            if at == Some(terms.guard.unit as usize) {
                unit = name;
            }
            if at.is_some() && matches!(member.ty, Type::String | Type::Binary) {
                inner += &format!(", max(octet_length({name})) AS length_{name}");
                outer += &format!(", bigint(max(length_{name}))");
            } else if at.is_some() {
                outer += ", bigint(NULL)";
            }
        }
        let sql = format!(
            "SELECT max(n){outer} FROM \
             (SELECT count(*) AS n{inner} FROM t WHERE {unit} IS NOT NULL GROUP BY {unit})"
        );
        let Statement::Query(query) = Statement::parse(&sql)? else {
            return Err(Error::bug("a survey is not a query"));
        };
        let table = |_: &str| Source::relation(self.table.clone())?.renamed(&names);
        let (parameters, functions, zone) =
            (HashMap::new(), UserFunctions::new(), NamedZone::default());
        Scope::new(&table, &parameters, &functions, &zone).relation(&query).map(Some)
    }

    /// Makes this the table's only valid offer, and writes it. `surveyed` is the survey's row.
    pub async fn finish(mut self, catalog: &Catalog, surveyed: Option<&RecordBatch>) -> Result<()> {
        let (id, secret, given) = (random_id(), catalog.home.secret(), self.rules.budget()?);
        self.offer.id = id.0.to_vec();
        if let Some(surveyed) = surveyed {
            self.declare(surveyed)?;
        }
        if let Some(Kind::Private(terms)) = &mut self.offer.kind {
            terms.noise = secret.noise_secret(id).commitment().to_vec();
        }
        // An offer that cannot be used must not replace one that can.
        stand_in(&self.offer)?;
        document::check_len(&self.offer.sign(secret))?;
        let default = self.offer.private().map(|_| DEFAULT_BUDGET);
        let budget = |so_far: Option<u64>| given.or(so_far).or(default);
        let ledger = catalog.record_offer(&self.offer.table, id, budget).await?;
        if let Some(Kind::Private(terms)) = &mut self.offer.kind {
            (terms.budget, terms.left) = (ledger.budget.unwrap_or(0), Epsilon::left_in(&ledger).0);
        }
        self.to.write(&self.offer.sign(secret))
    }

    /// Puts what the survey found in the offer, and refuses default caps that would drop rows.
    fn declare(&mut self, surveyed: &RecordBatch) -> Result<()> {
        let Offer { table, columns, kind: Some(Kind::Private(terms)), .. } = &mut self.offer else {
            return Ok(());
        };
        let mut found = surveyed.columns().iter().map(|found| {
            found.as_primitive::<Int64Type>().iter().next().flatten().map(|found| found as u64)
        });
        let rows = found.next().flatten().unwrap_or(0);
        terms.most_rows = rounded(rows, 1, ROUND_ROWS);
        for (column, longest) in columns.iter_mut().zip(found) {
            // Text that is all NULL must look like any other short text.
            column.longest = rounded(longest.unwrap_or(0), SHORT_VALUE_LEN, ROUND_BYTES);
        }
        let Rules { max_groups, max_rows, min_group, .. } = self.rules;
        if rows > 1 && max_groups.and(max_rows).is_none() {
            // An owner who asks for groups of so many people may mean each to count once. That
            // still gives an average, but no count or sum of the rows.
            terms.only_averages = min_group.is_some();
            let unit = &columns[terms.guard.unit as usize].name;
            if !terms.only_averages {
                refuse!(
                    "one {unit} has up to {rows} rows in {table}, so the offer must say how many \
                     count: give both --max-groups and --max-rows. Rows past those caps are scaled \
                     down or left out, and the noise grows with both"
                );
            }
        }
        Ok(())
    }
}

/// Returns the table that one of this home's own offers describes, if its files are still the same.
pub async fn offered(catalog: &Catalog, offer: &Offer) -> Result<Arc<Table>> {
    let Offer { table: name, version, .. } = offer;
    let table = catalog.table(&format!("{name}@v{version}")).await?;
    if files(&table)? != offer.files {
        refuse!("the table {name} was replaced or re-encrypted after its offer; offer it again");
    }
    Ok(table)
}

/// Returns the first of `start`, `start * factor` and so on that is at least `value`.
fn rounded(value: u64, mut start: u64, factor: u64) -> u64 {
    while start < value {
        start = start.saturating_mul(factor);
    }
    start
}

fn files(table: &Table) -> Result<Vec<OfferedFile>> {
    let offered = |entry: &FileEntry| {
        let commitment = entry.key()?.commitment().to_vec();
        Ok(OfferedFile { file: (&entry.file()?).into(), rows: entry.rows, commitment })
    };
    table.manifest.files.iter().map(offered).collect()
}
