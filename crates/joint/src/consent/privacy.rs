//! The lines that say how a table's rows are hidden, what a job costs, and how noisy it will be.

use davy_catalog::Epsilon;
use davy_sealed::ledger::Ledger;

use crate::summary::{AggregateSummary, NoiseSummary, PrivacySummary, Summary, TableSummary};

/// Delta times a table's rows is worth a warning from here up.
const MUCH_DELTA: f64 = 0.01;

/// Describes one of this owner's budgets.
pub fn describe_budget(table: &str, ledger: &Ledger) -> String {
    let (left, total) = (Epsilon::left_in(ledger), Epsilon(ledger.budget.unwrap_or(0)));
    format!(
        "Privacy budget of {table}: {left} left of {total} (spent: epsilon {}, delta {})",
        Epsilon(ledger.spent),
        small(ledger.spent_delta)
    )
}

/// Describes the terms of a table whose rows are hidden.
pub fn terms(table: &TableSummary) -> Vec<String> {
    let Some(unit) = &table.unit else { return vec![] };
    let mut lines = match &table.privacy {
        Some(privacy) => private_terms(table, unit, privacy),
        None => {
            vec!["Its answers are exact, so only your reading of a query protects its rows.".into()]
        }
    };
    lines.extend(table.allows_partitions.then(|| {
        "It allows partitions: the sizes of shuffles, spills and reads can tell of a single row.".into()
    }));
    lines.iter().map(|line| format!("  {line}")).collect()
}

/// Describes a job's cost and its noise, if it has any.
pub fn noise(job: &Summary) -> Vec<String> {
    let Some(NoiseSummary { epsilon, delta, max_groups, max_rows, threshold, aggregates }) =
        &job.noise
    else {
        return vec![];
    };
    let mut lines = vec![
        String::new(),
        format!("The noise is for epsilon {epsilon} and delta {}.", small(*delta)),
        "Expected noise, 19 times in 20:".into(),
    ];
    lines.extend(aggregates.iter().map(expected));
    let rows = counted(*max_rows, "row");
    lines.push(match threshold {
        Some(_) if *max_groups == 1 => format!("Each unit counts for at most {rows}, in 1 group."),
        Some(_) => format!(
            "Each unit counts for at most {rows} in each of {}.",
            counted(*max_groups, "group")
        ),
        None => format!("Each unit counts for at most {rows}."),
    });
    lines.extend(threshold.map(|units| {
        format!("A group with fewer than about {} units is left out.", number(units as f64))
    }));
    lines.push("The intervals cover the noise, not what those caps and the bounds remove.".into());
    lines
}

/// Warns of what differs from an earlier exact job.
pub fn changes(job: &Summary) -> Vec<String> {
    let warnings = job.tables.iter().flat_map(|table| {
        table.changes.iter().map(|changed| {
            format!(
                "Warning: {changed} has changed since you approved an exact job over {}. The \
                 difference of the two answers can show a single row.",
                table.name
            )
        })
    });
    warnings.flat_map(|warning| [String::new(), warning]).collect()
}

/// Writes a count with commas, or a fraction to three digits.
pub fn number(value: f64) -> String {
    match value {
        ..100.0 => format!("{value:.2e}").parse().unwrap_or(value).to_string(),
        ..999.5 => format!("{value:.0}"),
        ..1e15 => {
            let whole = value.round() as u64;
            format!("{},{:03}", number((whole / 1000) as f64), whole % 1000)
        }
        _ => small(value),
    }
}

fn private_terms(table: &TableSummary, unit: &str, privacy: &PrivacySummary) -> Vec<String> {
    let PrivacySummary { epsilon, delta, max_groups, max_rows, budget, left, .. } = privacy;
    let mut lines = vec![
        format!(
            "It is private for each {unit}, at epsilon {epsilon} and delta {} a job.",
            small(*delta)
        ),
        format!(
            "Its caps are {} and {}.",
            counted(*max_groups, "group"),
            counted(*max_rows, "row")
        ),
        match privacy.is_paid {
            Some(true) => {
                format!("Its budget has {left} left of {budget}, and has paid for this job.")
            }
            Some(false) => {
                format!("This job costs it {epsilon}, and its budget has {left} left of {budget}.")
            }
            None => format!(
                "A job costs it {epsilon}, and its budget had {left} left of {budget} when offered."
            ),
        },
    ];
    lines.extend((left < epsilon && privacy.is_paid.is_none()).then(|| {
        "That is too little for a job at this epsilon. A new offer can raise --budget.".into()
    }));
    lines.extend((table.min_group > 0).then(|| {
        let least = number(table.min_group as f64);
        format!(
            "GROUP BY shows groups of about {least} or more. A filter may keep fewer, with noise."
        )
    }));
    let shown = table.rows as f64 * delta;
    lines.extend((shown >= MUCH_DELTA).then(|| {
        format!("At this delta, a job could show up to {} single rows on average.", number(shown))
    }));
    lines.extend(privacy.only_averages.then(|| {
        format!(
            "It allows only averages, as one {unit} has several rows. For counts and sums, \
                 offer it with --max-groups and --max-rows."
        )
    }));
    lines
}

fn expected(AggregateSummary { column, kind, bounds, margin }: &AggregateSummary) -> String {
    let name = column.as_deref().unwrap_or("(not shown)");
    let values = bounds.map(|(low, high)| format!(" of values from {low} to {high}"));
    let within = match kind.as_str() {
        "average" => format!("{} in a group of 1,000 rows", number(margin / 1000.0)),
        _ => number(*margin),
    };
    format!("  {name}: {kind}{}, within {within}", values.unwrap_or_default())
}

fn counted(count: u32, noun: &str) -> String {
    format!("{} {noun}{}", number(count.into()), if count == 1 { "" } else { "s" })
}

/// Writes a number to three digits, with an exponent.
fn small(value: f64) -> String {
    match format!("{value:.2e}").parse().unwrap_or(value) {
        0.0 => "0".into(),
        rounded => format!("{rounded:e}"),
    }
}
