//! Seals the formats whose values are text: CSV, JSON, sheets and lines.
//!
//! One thread cuts the files into [`chunk`]s. Others split each into a [`block`] of cells, and
//! [`build`] columns from those by a [`plan`], which comes from a [`survey`] of the first rows. If a
//! later row shows that the plan may be wrong, all the rows are surveyed, and sealed again.

mod bad_rows;
mod block;
mod build;
mod chunk;
mod csv;
mod json;
mod lines;
mod parser;
mod plan;
mod reader;
mod rejects;
mod rules;
mod sheet;
mod survey;
mod table;

use std::sync::Arc;

use davy_catalog::{Sealer, Written};
use davy_error::{Error, Result};
use davy_functions::{Member, Type};
use davy_sealed_io::table::RowGroupSource;
use futures::{Stream, StreamExt, TryStreamExt, stream};

use self::bad_rows::Policy;
use self::chunk::Chunk;
use self::parser::Parser;
pub use self::rejects::Rejects;
use self::rules::{Rules, SparkRules};
pub use self::rules::{SealRules, big_decimal, java_double};
use self::survey::Survey;
use super::Reading;
use super::spark_options::SparkOptions;
use crate::format::Format;

/// How many rows the first plan is made from.
const SAMPLE_ROWS: usize = 10_000;

pub async fn seal(
    sealer: &Sealer<'_>,
    reading: &Arc<Reading>,
    rejects: &mut Option<Rejects>,
) -> Result<Written> {
    match &reading.options.spark {
        Some(spark) => {
            seal_by(
                sealer,
                reading,
                SparkRules::new(&reading.options, spark, Policy::of(reading) != Policy::Refuse),
                rejects,
            )
            .await
        }
        None => seal_by(sealer, reading, SealRules::new(reading), rejects).await,
    }
}

async fn seal_by<R: Rules>(
    sealer: &Sealer<'_>,
    reading: &Arc<Reading>,
    rules: R,
    rejects: &mut Option<Rejects>,
) -> Result<Written> {
    let known = known_columns(reading).map(|(columns, _)| columns);
    let infers = reading.options.spark.as_ref().is_none_or(|spark| spark.infers);
    let empty = Survey::new(rules.clone(), known.as_deref(), infers);

    let (mut groups, mut sample) = (chunk::groups(reading), empty.clone());
    let first = sealer.interrupt.or(groups.try_next()).await?;
    if known.is_none() || reading.options.spark.is_none() {
        sample.observe(reading, first.as_deref().unwrap_or_default(), SAMPLE_ROWS)?;
    }
    // A doubt that the sample leaves may be settled by later rows.
    if let Ok(Some(guess)) = Parser::new(reading, &rules, &sample, true) {
        let (guess, groups) = (Arc::new(guess), stream::iter(first.map(Ok)).chain(groups));
        let outcome = write(sealer, reading, &guess, groups, rejects).await;
        if !guess.is_outdated() {
            return outcome;
        }
        sealer.store.remove_folder(&sealer.draft.folder).await?;
        rejects.iter_mut().for_each(Rejects::restart);
    } else {
        drop((first, groups));
    }

    let survey = sealer.interrupt.or(survey_all(reading, empty)).await?;
    let parser = Parser::new(reading, &rules, &survey, false)?
        .ok_or_else(|| no_columns(reading, &survey))?;
    write(sealer, reading, &Arc::new(parser), chunk::groups(reading), rejects).await
}

async fn survey_all<R: Rules>(reading: &Arc<Reading>, empty: Survey<R>) -> Result<Survey<R>> {
    let of_group = |chunks: Result<Vec<Chunk>>| {
        let (reading, mut survey) = (reading.clone(), empty.clone());
        davy_sealed_io::spawn(async move {
            survey.observe(&reading, &chunks?, usize::MAX).map(|()| survey)
        })
    };
    let surveys = chunk::groups(reading).map(of_group).buffered(davy_machine::cores());
    surveys.try_fold(empty.clone(), async |mut all, later| all.merge(later).map(|()| all)).await
}

async fn write<R: Rules>(
    sealer: &Sealer<'_>,
    reading: &Reading,
    parser: &Arc<Parser<R>>,
    groups: impl Stream<Item = Result<Vec<Chunk>>>,
    rejects: &Option<Rejects>,
) -> Result<Written> {
    let row_group = |(number, chunks): (usize, Result<Vec<Chunk>>)| {
        let (parser, chunks, rejects) = (parser.clone(), chunks?, rejects.clone());
        Ok(RowGroupSource::streamed(move |sink| {
            let rejected = parser.parse(chunks, sink)?;
            rejects.map_or(Ok(()), |rejects| rejects.add(number, rejected))
        }))
    };
    let written =
        sealer.row_groups(parser.output.schema.clone(), groups.enumerate().map(row_group)).await?;
    parser.plan.notices.iter().for_each(|notice| reading.options.notices.add(notice.clone()));
    Ok(written)
}

fn no_columns<R: Rules>(reading: &Reading, survey: &Survey<R>) -> Error {
    let cause = match &survey.broken_record {
        Some(cause) => return cause.clone(),
        None if reading.options.spark.is_some() => "it is empty, and shows no schema; give one",
        None => "it is empty",
    };
    reading.files.first().map_or_else(|| Error::query(cause), |file| file.source.error(cause))
}

/// Returns the columns to read from the files, if they are known, and the place among them of the
/// one that holds malformed records.
fn known_columns(reading: &Reading) -> Option<(Vec<Member>, Option<usize>)> {
    let only_text =
        || (reading.format == Format::Text).then(|| vec![Member::new("value", Type::String)]);
    let mut columns = reading.known_data().or_else(only_text)?;
    let name = reading.options.spark.as_deref().map(corrupt_name);
    let corrupt =
        columns.iter().position(|column| Some(&*column.name) == name && column.ty == Type::String);
    corrupt.inspect(|at| drop(columns.remove(*at)));
    Some((columns, corrupt))
}

fn corrupt_name(spark: &SparkOptions) -> &str {
    spark.corrupt_column.as_deref().unwrap_or("_corrupt_record")
}
