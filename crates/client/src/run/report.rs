//! What a job did. Its counts come from the enclaves' sealed receipts.

use std::collections::BTreeMap;

use davy_attest::VerifiedEnclave;
use davy_sealed::receipt::Receipt;
use davy_wire::Outline;
use serde::Serialize;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Report {
    pub platform: String,
    pub measurement: String,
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

impl Report {
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only strings as keys")
    }

    /// Adds the next of the jobs that answer one query. Its stages are numbered on from the last.
    pub(crate) fn chain(&mut self, next: Self) {
        let first = self.stages.len() as u32;
        self.stages.extend(next.stages.into_iter().map(|stage| StageReport {
            stage: first + stage.stage,
            inputs: stage.inputs.iter().map(|input| first + input).collect(),
            ..stage
        }));
        (self.platform, self.measurement) = (next.platform, next.measurement);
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

    pub(super) fn finish(
        mut self,
        enclave: Option<&VerifiedEnclave>,
        tables: BTreeMap<String, u64>,
    ) -> Self {
        if let Some(enclave) = enclave {
            (self.platform, self.measurement) =
                (enclave.platform().to_string(), enclave.measurement().to_string());
        }
        Self { tables, ..self }
    }
}
