//! What a job did. Its counts come from the enclaves' sealed receipts.

use std::collections::{BTreeMap, BTreeSet};

use davy_attest::{Platform, VerifiedEnclave};
use davy_sealed::receipt::Receipt;
use davy_wire::Outline;
use serde::Serialize;
use serde_json::json;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub enclaves: Enclaves,
    /// The mode that the query ran in.
    pub mode: &'static str,
    #[serde(flatten)]
    pub assurance: Assurance,
    /// Why a job was one task, if it was meant to be several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub one_task: Option<String>,
    /// The version of each table that was read.
    pub tables: BTreeMap<String, u64>,
    pub stages: Vec<StageReport>,
    pub times: Times,
    /// Tasks that enclaves ran to their end, those that had to run again included.
    pub tasks: u64,
    #[serde(flatten)]
    pub traffic: Traffic,
    pub peak_enclave_bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reuse: Option<Reused>,
}

/// What vouches for a result. A report is `verified` if and only if this is [`Checked`](Self::Checked).
#[derive(Debug, Clone, Default)]
pub enum Assurance {
    /// Every row passed the guard, or was computed by the client from checked files.
    #[default]
    Checked,
    /// These queries were left to Spark, and nothing vouches for their rows.
    TrustsSpark(Vec<SparkReport>),
}

impl Assurance {
    /// Adds what vouches for another part of the same result. The weaker of the two counts.
    fn add(&mut self, other: Self) {
        match (self, other) {
            (_, Self::Checked) => {}
            (Self::TrustsSpark(queries), Self::TrustsSpark(more)) => queries.extend(more),
            (checked, other) => *checked = other,
        }
    }
}

impl Serialize for Assurance {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Checked => json!({"verified": true}),
            Self::TrustsSpark(queries) => json!({"verified": false, "spark": queries}),
        }
        .serialize(serializer)
    }
}

/// What a query did not have to compute.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Reused {
    /// The sum of `queries`, `parts`, `values_kept` and `values_shared`.
    pub hits: u64,
    /// 1 if the whole result was found.
    pub queries: u64,
    /// Aggregates that were found, for all of their files or for the earlier ones.
    pub parts: u64,
    /// Results of functions that this home had kept.
    pub values_kept: u64,
    /// Results of functions that came from the result service.
    pub values_shared: u64,
    pub values_computed: u64,
    /// Why nothing of this query could be reused.
    pub not_reused: Option<&'static str>,
}

/// Every enclave that was given keys, or computed a kept result that was used.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Enclaves {
    /// `simulated` if any of them is, and otherwise all their platforms, with commas between.
    pub platform: String,
    /// All their measurements, with commas between.
    pub measurement: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct StageReport {
    pub stage: u32,
    pub tasks: u32,
    pub inputs: Vec<u32>,
    #[serde(flatten)]
    pub traffic: Traffic,
}

/// A query on exposed columns, as Spark saw it.
#[derive(Debug, Clone, Serialize)]
pub struct SparkReport {
    pub sql: String,
    pub rows: usize,
}

/// The bytes and requests that passed between enclaves and their hosts.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Traffic {
    pub bytes_read: u64,
    pub bytes_written: u64,
    pub requests: u64,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Times {
    pub plan_seconds: f64,
    pub run_seconds: f64,
}

impl Enclaves {
    /// The platform of work that the client does itself.
    const NONE: &str = "none";

    pub fn none() -> Self {
        Self { platform: Self::NONE.to_owned(), measurement: String::new() }
    }

    pub(super) fn from_verified(enclave: &VerifiedEnclave) -> Self {
        let (platform, measurement) = (enclave.platform(), enclave.measurement());
        Self { platform: platform.to_string(), measurement: measurement.to_string() }
    }

    pub fn add(&mut self, others: &Self) {
        let mut platforms = union(&self.platform, &others.platform);
        let simulated = Platform::Simulated.to_string();
        // One simulated enclave shows its host all that the job reads.
        if platforms.contains(&simulated.as_str()) {
            platforms = vec![&simulated];
        } else if platforms.len() > 1 {
            platforms.retain(|platform| *platform != Self::NONE);
        }
        self.platform = platforms.join(",");
        self.measurement = union(&self.measurement, &others.measurement).join(",");
    }
}

/// Returns the distinct words of two comma-separated lists, sorted.
fn union<'a>(one: &'a str, other: &'a str) -> Vec<&'a str> {
    let words = one.split(',').chain(other.split(',')).filter(|word| !word.is_empty());
    BTreeSet::from_iter(words).into_iter().collect()
}

impl Report {
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only strings as keys")
    }

    /// Returns a script's report, given each statement's as JSON: the last, with the enclaves of all.
    /// It is `verified` only if every statement was.
    pub fn for_script(reports: &[String]) -> serde_json::Result<String> {
        let (mut last, mut enclaves) = (serde_json::Value::Null, Enclaves::default());
        let mut left_to_spark = Vec::new();
        for report in reports {
            last = serde_json::from_str(report)?;
            let text = |key| last[key].as_str().unwrap_or_default().to_owned();
            enclaves
                .add(&Enclaves { platform: text("platform"), measurement: text("measurement") });
            left_to_spark.extend(last["spark"].as_array().into_iter().flatten().cloned());
        }
        if !left_to_spark.is_empty() {
            (last["verified"], last["spark"]) = (false.into(), left_to_spark.into());
        }
        if !enclaves.platform.is_empty() {
            last["platform"] = enclaves.platform.into();
            last["measurement"] = enclaves.measurement.into();
        }
        serde_json::to_string_pretty(&last)
    }

    /// Adds the next of the jobs that answer one query. Its stages are numbered on from the last.
    pub fn chain(&mut self, next: Self) {
        let first = self.stages.len() as u32;
        self.stages.extend(next.stages.into_iter().map(|stage| StageReport {
            stage: first + stage.stage,
            inputs: stage.inputs.iter().map(|input| first + input).collect(),
            ..stage
        }));
        self.enclaves.add(&next.enclaves);
        self.assurance.add(next.assurance);
        self.one_task = self.one_task.take().or(next.one_task);
        self.tasks += next.tasks;
        self.traffic.bytes_read += next.traffic.bytes_read;
        self.traffic.bytes_written += next.traffic.bytes_written;
        self.traffic.requests += next.traffic.requests;
        self.peak_enclave_bytes = self.peak_enclave_bytes.max(next.peak_enclave_bytes);
    }

    pub(super) fn new(outline: &Outline) -> Self {
        let stages = (0..).zip(&outline.stages).map(|(stage, outline)| StageReport {
            stage,
            tasks: outline.tasks,
            inputs: outline.inputs.clone(),
            traffic: Traffic::default(),
        });
        Self { stages: stages.collect(), ..Self::default() }
    }

    pub(super) fn add(&mut self, stage: u32, receipt: &Receipt) {
        self.tasks += 1;
        self.peak_enclave_bytes = self.peak_enclave_bytes.max(receipt.peak_bytes);
        for traffic in [&mut self.traffic, &mut self.stages[stage as usize].traffic] {
            traffic.bytes_read += receipt.bytes_read;
            traffic.bytes_written += receipt.bytes_written;
            traffic.requests += receipt.requests;
        }
    }

    pub(super) fn finish(self, enclaves: Enclaves, tables: BTreeMap<String, u64>) -> Self {
        Self { enclaves, tables, ..self }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn one_unverified_part_makes_a_chain_or_a_script_unverified() {
        let report = |is_left_to_spark| {
            let queries = vec![SparkReport { sql: "SELECT 1".to_owned(), rows: 1 }];
            let assurance =
                if is_left_to_spark { Assurance::TrustsSpark(queries) } else { Assurance::Checked };
            Report { assurance, ..Report::default() }
        };
        for parts in [[false, false], [true, false], [false, true], [true, true]] {
            let [mut chain, next] = parts.map(report);
            let script = Report::for_script(&[chain.to_json(), next.to_json()]).unwrap();
            chain.chain(next);
            let unverified = parts.iter().filter(|part| **part).count();
            for whole in [script, chain.to_json()] {
                let whole: Value = serde_json::from_str(&whole).unwrap();
                assert_eq!(whole["verified"], unverified == 0);
                assert_eq!(whole["spark"].as_array().map_or(0, Vec::len), unverified);
            }
        }
    }
}
