//! What a job did. Its counts come from the enclaves' sealed receipts.

use std::collections::{BTreeMap, BTreeSet};

use davy_attest::{Platform, VerifiedEnclave};
use davy_sealed::receipt::Receipt;
use davy_wire::Outline;
use serde::Serialize;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub enclaves: Enclaves,
    /// False if some of the work was left to Spark, for which nothing vouches.
    pub verified: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub spark: Vec<SparkReport>,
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
    pub reuse: Option<crate::reuse::Reused>,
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

/// Between enclaves and their hosts.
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

    pub(super) fn none() -> Self {
        Self { platform: Self::NONE.to_owned(), measurement: String::new() }
    }

    pub(super) fn of(enclave: &VerifiedEnclave) -> Self {
        let (platform, measurement) = (enclave.platform(), enclave.measurement());
        Self { platform: platform.to_string(), measurement: measurement.to_string() }
    }

    pub(crate) fn add(&mut self, others: &Self) {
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

/// The different words of two lists with commas, in order.
fn union<'a>(one: &'a str, other: &'a str) -> Vec<&'a str> {
    let words = one.split(',').chain(other.split(',')).filter(|word| !word.is_empty());
    BTreeSet::from_iter(words).into_iter().collect()
}

impl Report {
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only strings as keys")
    }

    /// From the JSON of each statement's report: the last, with the enclaves of all.
    pub fn of_script(reports: &[String]) -> serde_json::Result<String> {
        let (mut last, mut enclaves) = (serde_json::Value::Null, Enclaves::default());
        for report in reports {
            last = serde_json::from_str(report)?;
            let text = |key| last[key].as_str().unwrap_or_default().to_owned();
            enclaves
                .add(&Enclaves { platform: text("platform"), measurement: text("measurement") });
        }
        if !enclaves.platform.is_empty() {
            last["platform"] = enclaves.platform.into();
            last["measurement"] = enclaves.measurement.into();
        }
        serde_json::to_string_pretty(&last)
    }

    /// Adds the next of the jobs that answer one query. Its stages are numbered on from the last.
    pub(crate) fn chain(&mut self, next: Self) {
        let first = self.stages.len() as u32;
        self.stages.extend(next.stages.into_iter().map(|stage| StageReport {
            stage: first + stage.stage,
            inputs: stage.inputs.iter().map(|input| first + input).collect(),
            ..stage
        }));
        self.enclaves.add(&next.enclaves);
        self.verified &= next.verified;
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
        Self { stages: stages.collect(), verified: true, ..Self::default() }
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
