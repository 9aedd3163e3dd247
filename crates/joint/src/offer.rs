//! Writes the offer of a table, and turns any owner's offer into a table to plan over.

use std::path::Path;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema};
use davy_analyzer::Relation;
use davy_catalog::Catalog;
use davy_error::{Result, refuse, unsupported};
use davy_functions::Member;
use davy_planner::scan::Source;
use davy_sealed::manifest::{FileEntry, Manifest};
use davy_sealed::offer::{Offer, OfferedColumn, OfferedFile, Signed};
use davy_sealed::statistics::ColumnStats;
use davy_syntax::{ddl, parse_type};
use davy_tables::{Table, new_name, schema};
use davy_wire::Id;

use crate::rules::{Allowed, Offered};

/// The column that numbers the rows of a table with a minimum group size.
const ROW: &str = "davy: row";
/// The limit on a file's bytes and rows. It is far above any real file, and low enough that the sum
/// over an offer's files cannot overflow.
const MAX_COUNT: u64 = 1 << 40;

/// The uses that an owner allows. If no column is named, all may be shown. Otherwise the columns
/// that are not named are left out of the offer.
#[derive(Debug, Clone, Default)]
pub struct Rules {
    pub show: Vec<String>,
    pub join: Vec<String>,
    pub aggregate: Vec<String>,
    pub min_group: Option<u64>,
}

/// Writes an offer of the table `name`, which queries are to know as `alias`.
pub async fn offer(
    catalog: &Catalog,
    name: &str,
    alias: Option<&str>,
    rules: &Rules,
    to: &Path,
) -> Result<()> {
    let table = catalog.table(name).await?;
    let name = &table.manifest.name;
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
    if rules.min_group.is_some_and(|rows| !(1..MAX_COUNT).contains(&rows)) {
        refuse!("a minimum group size is a number of rows from 1 to {}", MAX_COUNT - 1);
    }
    let offer = Offer {
        name: new_name(alias.unwrap_or(name))?,
        table: name.clone(),
        version: table.manifest.version,
        columns: rules.columns(&table)?,
        files: files(&table)?,
        min_group: rules.min_group.unwrap_or(0),
    };
    stand_in(&offer)?;
    crate::document::write(&catalog.places, to, &offer.sign(catalog.home.secret()))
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

impl Rules {
    fn columns(&self, table: &Table) -> Result<Vec<OfferedColumn>> {
        let members = davy_tables::schema::members(&table.schema)?;
        let is =
            |given: &String, member: &Member| given.to_lowercase() == member.name.to_lowercase();
        let named: Vec<_> =
            [&self.show, &self.join, &self.aggregate].into_iter().flatten().collect();
        if let Some(unknown) = named.iter().find(|given| !members.iter().any(|m| is(given, m))) {
            let table = &table.manifest.name;
            refuse!(
                "the table {table} has no column {unknown}; `davy describe {table}` lists them"
            );
        }
        let column = |member: &Member| {
            let [show, join, aggregate] = [&self.show, &self.join, &self.aggregate]
                .map(|names| names.iter().any(|given| is(given, member)));
            let (name, show) = (member.name.clone(), show || named.is_empty());
            (show || join || aggregate).then(|| OfferedColumn {
                name,
                ty: ddl(&member.ty),
                show,
                join,
                aggregate,
            })
        };
        Ok(members.iter().filter_map(column).collect())
    }
}

/// Checks an offer, and makes a table from its facts alone, with no keys or statistics. The offer's
/// owner plans over this table too, so that all owners arrive at the same job.
pub fn stand_in(offer: &Offer) -> Result<Offered> {
    let Offer { name, .. } = offer;
    let is_sound = |file: &OfferedFile| {
        file.rows < MAX_COUNT
            && file.file.parse().is_ok_and(|file| (1..MAX_COUNT).contains(&file.size))
    };
    if new_name(name)? != *name
        || offer.min_group >= MAX_COUNT
        || !offer.files.iter().all(is_sound)
        || offer.files.len().saturating_mul(offer.columns.len()) > 1 << 22
    {
        refuse!("the offer of {name} is malformed or too large; ask its owner for another");
    }
    let member = |column: &OfferedColumn| Ok(Member::new(&column.name, parse_type(&column.ty)?));
    let members = offer.columns.iter().map(member).collect::<Result<Vec<_>>>()?;
    let mut fields = Relation::empty(&members)?.schema().fields().to_vec();
    let min_group = Some(offer.min_group).filter(|rows| *rows > 0);
    fields.extend(min_group.map(|_| Field::new(ROW, DataType::Int64, true).into()));
    let schema = schema::stored(&Schema::new(fields))?;

    let entry = |offered: &OfferedFile| {
        let (file, rows) = (offered.file.parse()?, offered.rows.max(1));
        // Each column gets an equal share of the file, in whole bytes for each row, so that
        // estimates made from it are exact on any machine.
        let stored_bytes = (file.size / members.len().max(1) as u64).div_ceil(rows) * rows;
        let stats = ColumnStats { stored_bytes, ..ColumnStats::default() };
        Ok(FileEntry::without_key(&file, offered.rows, vec![stats; schema.fields().len()]))
    };
    let files = offer.files.iter().map(entry).collect::<Result<_>>()?;
    let manifest =
        Manifest { name: name.clone(), version: offer.version, files, ..Manifest::default() };
    let is_numbered = min_group.is_some();
    let table =
        Table { schema, manifest, id: Id::default(), follows: false, faults: 0, is_numbered };
    let allowed =
        |&OfferedColumn { show, join, aggregate, .. }: &_| Allowed { show, join, aggregate };
    Ok(Offered {
        name: name.clone(),
        source: Source::unbound(Arc::new(table)),
        columns: offer.columns.iter().map(allowed).collect(),
        min_group,
    })
}

fn files(table: &Table) -> Result<Vec<OfferedFile>> {
    let offered = |entry: &FileEntry| {
        let commitment = entry.key()?.commitment().to_vec();
        Ok(OfferedFile { file: (&entry.file()?).into(), rows: entry.rows, commitment })
    };
    table.manifest.files.iter().map(offered).collect()
}
