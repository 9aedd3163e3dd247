//! Describes an oblivious job's public values, which are all that its host can learn.

use davy_oblivious::program::{Action, Map, ProgramStep, Route};

use super::{Job, layout};
use crate::scan::JobTables;

pub fn explain(job: &Job, tables: &JobTables) -> String {
    let mut lines =
        vec!["Oblivious. What the host sees follows from these public values alone:".to_owned()];
    lines.push("  the query, its constants included".to_owned());
    for table in tables.tables() {
        let (manifest, files) = (&table.manifest, table.manifest.files.len());
        let name = if manifest.name.is_empty() {
            "a temporary table".to_owned()
        } else {
            format!("table {}, version {}", manifest.name, manifest.version)
        };
        let facts = [
            vec![
                format!("{} rows in {files} file{}", manifest.rows(), plural(files)),
                "its columns' types".to_owned(),
            ],
            layout::facts(table),
        ];
        lines.push(format!("  {name}: {}", facts.concat().join("; ")));
    }
    lines.extend(
        job.bound.map(|rows| format!("  the bound on each join without a unique key: {rows} rows")),
    );
    let last = job.stages.iter().flat_map(|stage| &stage.program.steps);
    lines.extend(last.filter_map(|step| match step.action {
        Action::Reveal(1) => Some("  the number of rows that are written, and whether there was an error".to_owned()),
        Action::Reveal(unit) => {
            Some(format!("  the number of rows in the result, rounded up to a multiple of {unit}; none after an error"))
        }
        _ => None,
    }));
    for (number, stage) in job.stages.iter().enumerate() {
        lines.push(format!("Stage {number}: {} task{}", stage.tasks, plural(stage.tasks)));
        for (step, rows) in stage.program.steps.iter().zip(&stage.rows) {
            lines.push(format!(
                "  {}: {rows} row{} of {} bytes",
                name(step, stage),
                plural(*rows),
                8 * step.width
            ));
        }
    }
    lines.join("\n")
}

fn name(step: &ProgramStep, stage: &davy_circuits::Stage) -> String {
    match &step.action {
        Action::Receive(input) => {
            let how = match stage.inputs[*input].route {
                Route::All => "all",
                Route::Own => "one task's",
                Route::Later => "earlier tasks'",
                Route::Deal => "dealt",
                Route::Windows => "a window of",
            };
            return format!("receive {how} rows from stage {}", stage.inputs[*input].stage);
        }
        Action::Map(Map { scan, circuit, reduce }) => {
            let from = scan
                .as_ref()
                .map_or(String::new(), |scan| format!("scan {} rows and ", scan.rows()));
            let into = reduce.as_ref().map_or(String::new(), |reduce| {
                format!(" into {} group{}", reduce.slots, plural(reduce.slots))
            });
            return format!("{from}apply {} gates{into}", circuit.gates.len());
        }
        Action::Fill(_) => "make",
        Action::Concat => "concatenate",
        Action::Product => "pair",
        Action::Sort(_) => "sort",
        Action::Smallest { .. } => "find the smallest",
        Action::Trim | Action::Keep { .. } | Action::Last => "keep",
        Action::Compact => "compact",
        Action::Expand(_) => "expand",
        Action::Reveal(_) => "keep the live ones of",
    }
    .to_owned()
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}
