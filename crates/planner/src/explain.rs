//! Describes a job's stages for its owner, each with what the host will see of it.

use datafusion::common::tree_node::TreeNode;
use datafusion::datasource::source::DataSourceExec;
use datafusion::physical_plan::displayable;
use davy_operators::shuffle::Method;
use davy_operators::table::WriteExec;

use crate::physical::{Edge, StagePlan};
use crate::planned::{Planned, Work};

pub fn explain(planned: &Planned) -> String {
    let stages = match &planned.work {
        Work::Stages(stages) => &stages[..],
        Work::Local(_) => &[],
        Work::Oblivious(job) => return crate::oblivious::explain(job, &planned.tables),
    };
    let mut lines = Vec::new();
    for (name, version) in planned.tables.versions() {
        lines.push(format!("Table {name}, version {version}"));
        let table = planned.tables.tables().find(|table| table.manifest.name == name);
        for (table, read) in planned.tables.pruned().filter(|(of, _)| of.manifest.name == name) {
            let all = table.manifest.files.len();
            lines.push(format!("  Files read: {read} of {all}. The filters rule out the rest."));
        }
        lines.extend(
            table
                .iter()
                .flat_map(|table| davy_tables::exposed::facts(table))
                .map(|fact| format!("  {fact}")),
        );
    }
    lines.extend(
        planned.one_task.iter().map(|reason| format!("The query is one task, since {reason}.")),
    );
    if let Work::Local(plan) = &planned.work {
        lines.push("On this machine, with no enclave:".to_owned());
        let operators = displayable(plan.as_ref()).indent(false).to_string();
        lines.extend(operators.lines().map(|line| format!("    {line}")));
        lines.push("  The store sees: which ranges of which sealed files are read.".to_owned());
    }
    for (number, stage) in stages.iter().enumerate() {
        let plural = if stage.tasks == 1 { "" } else { "s" };
        lines.push(format!("Stage {number}: {} task{plural}", stage.tasks));
        lines.extend(
            stage
                .inputs
                .iter()
                .enumerate()
                .map(|(input, edge)| format!("  Input {input}: {}", describe(edge))),
        );
        lines.push("  Sealed, for the enclave alone:".to_owned());
        let operators = displayable(stage.plan.as_ref()).indent(false).to_string();
        lines.extend(operators.lines().map(|line| format!("    {line}")));
        lines.push(format!(
            "  The host sees: {}.",
            visible(stage, number + 1 == stages.len()).join("; ")
        ));
    }
    lines.push("The host sees no value, no table or column name, and no SQL.".to_owned());
    lines.join("\n")
}

fn describe(edge: &Edge) -> String {
    let how = match edge.routing.method() {
        Method::All => "all rows",
        Method::Forward => "the rows of one task",
        Method::Hash => "rows by a secret hash of their key",
        Method::Range => "rows by range of their key",
        Method::Numbered => "rows by their partition of the RDD",
        Method::Sample => "a sample of the keys",
    };
    format!("{how}, from stage {}", edge.stage)
}

fn visible(stage: &StagePlan, is_last: bool) -> Vec<&'static str> {
    let has = |test: fn(&davy_operators::Plan) -> bool| {
        stage.plan.exists(|node| Ok(test(node))).unwrap_or(true)
    };
    let facts = [
        (true, "when each task runs and whether it fails"),
        (has(|node| node.is::<DataSourceExec>()), "which ranges of which sealed files are read"),
        (!stage.inputs.is_empty(), "which earlier stages are read"),
        (has(|node| node.is::<WriteExec>()), "the size of each file written"),
        (!is_last, "the size of the stream to each later task"),
        (is_last, "the size of the result"),
    ];
    facts.into_iter().filter_map(|(holds, fact)| holds.then_some(fact)).collect()
}
