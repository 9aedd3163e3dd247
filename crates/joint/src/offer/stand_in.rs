//! Checks any owner's offer, and turns it into a table to plan over.

use std::sync::Arc;

use davy_analyzer::Relation;
use davy_error::{Result, refuse};
use davy_functions::Member;
use davy_planner::scan::Source;
use davy_privacy::Limits;
use davy_sealed::manifest::{FileEntry, Manifest};
use davy_sealed::offer::{Guard, Offer, OfferedColumn, OfferedFile, Private};
use davy_sealed::statistics::ColumnStats;
use davy_syntax::{each, parse_type};
use davy_tables::{Table, new_name, schema};
use davy_wire::Id;

use super::rules::can_be_unit;
use crate::rules::Offered;

/// The limit on a file's bytes and rows. It is far above any real file, and low enough that the sum
/// over an offer's files cannot overflow.
const MAX_COUNT: u64 = 1 << 40;
/// The most queries that an exact offer lists.
const MAX_QUERIES: usize = 100;
/// The most bytes in the query of a joint job.
pub const MAX_QUERY_LEN: usize = 32 << 10;

/// Makes a table from an offer's facts alone, with no keys or statistics. The offer's owner plans
/// over this table too, so that all owners arrive at the same job.
pub fn stand_in(offer: &Offer) -> Result<Offered> {
    let Offer { name, .. } = offer;
    let members =
        each(&offer.columns, |column| Ok(Member::new(&column.name, parse_type(&column.ty)?)))?;
    if new_name(name)? != *name || !is_sound(offer, &members) {
        refuse!("the offer of {name} is malformed or too large; ask its owner for another");
    }
    let queries = offer.exact().map_or(&[][..], |terms| &terms.queries);
    if queries.len() > MAX_QUERIES || queries.iter().any(|query| query.len() > MAX_QUERY_LEN) {
        refuse!("an offer lists at most {MAX_QUERIES} queries, of at most 32 kB each");
    }
    let schema = schema::stored(&Relation::empty(&members)?.schema())?;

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
    let table = Table { schema, manifest, id: Id::default(), follows: false, faults: 0 };
    Ok(Offered {
        offer: Offer { files: vec![], ..offer.clone() },
        rows: offer.files.iter().map(|file| file.rows).sum(),
        source: Source::unbound(Arc::new(table)),
    })
}

fn is_sound(offer: &Offer, members: &[Member]) -> bool {
    let is_file = |file: &OfferedFile| {
        file.rows < MAX_COUNT
            && file.file.parse().is_ok_and(|file| (1..MAX_COUNT).contains(&file.size))
    };
    let is_column = |(column, member): (&OfferedColumn, &Member)| {
        column.bounds.is_none_or(|bounds| {
            member.ty.is_numeric()
                && (bounds.high - bounds.low).is_finite()
                && bounds.low <= bounds.high
        })
    };
    let is_guard = |Guard { unit, min_group, .. }: &Guard| {
        *min_group < MAX_COUNT
            && members.get(*unit as usize).is_some_and(|unit| can_be_unit(&unit.ty))
    };
    let is_private = |&Private { epsilon, delta, max_groups, max_rows, .. }: &Private| {
        Limits { epsilon, delta, max_groups, max_rows, min_group: 0 }.are_sound()
    };
    offer.kind.is_some()
        && offer.files.len().saturating_mul(offer.columns.len()) <= 1 << 22
        && offer.files.iter().all(is_file)
        && offer.columns.iter().zip(members).all(is_column)
        && offer.guard().is_none_or(is_guard)
        && offer.private().is_none_or(|terms| is_private(terms) && terms.most_rows > 0)
}
