//! Chooses the mode that a query runs in. No other code reads the settings that ask for a mode.

use std::path::PathBuf;

use davy_error::{Error, Result, refuse, unsupported};
use davy_planner::Placement;
use davy_reuse::ReuseSettings;
use davy_tables::{Snapshot, oblivious};

use crate::settings::Settings;

#[derive(Debug, Clone)]
pub enum Mode {
    /// Enclaves run the plan. The host sees sizes, timing and which blocks are read.
    Default,
    /// Nothing that the host sees depends on the rows.
    Oblivious {
        /// The most rows that a join without a unique key may give.
        bound: Option<u64>,
    },
    /// Spark works on the ciphertexts of exposed columns, and nothing vouches for its rows.
    Exposed {
        /// The mode to run in if Spark would get no part of the query.
        otherwise: Box<Mode>,
    },
    /// Results are looked up before they are computed, and kept afterwards.
    Reuse(ReuseSettings),
    /// Several owners grant one job.
    Joint,
}

/// What the rows are wanted for.
#[derive(Debug, Clone, Copy)]
pub enum Purpose {
    /// They go to the caller.
    Result,
    /// They name the columns of a pivot, which may be saved, so they must be checked.
    ColumnNames,
    /// They are written to a table.
    Table { is_oblivious: bool },
    /// They pass through a stage of an RDD.
    Rdd,
    /// They are the result of a job of several owners.
    Joint,
}

#[derive(Debug, Clone)]
pub struct Choice {
    pub mode: Mode,
    pub placement: Placement,
    /// Why the mode is not the one that a setting asks for, if it is not.
    pub remark: Option<&'static str>,
    /// The oblivious table that chose the mode, if no setting did.
    chosen_by: Option<String>,
}

impl Mode {
    /// The first of joint, oblivious, exposed and reuse that applies is the mode.
    pub fn choose(settings: &Settings, purpose: Purpose, snapshot: &Snapshot) -> Result<Choice> {
        let placement = if settings.no_enclave { Placement::Client } else { Placement::Enclaves };
        let choice = |mode, remark| Choice { mode, placement, remark, chosen_by: None };

        if let Purpose::Joint = purpose {
            if Self::seals_obliviously(settings) {
                unsupported!("a job of several owners in oblivious mode");
            }
            if settings.no_enclave || trusts_host(settings) {
                unsupported!("a job of several owners with --no-enclave or --trust-host");
            }
            return Ok(choice(Self::Joint, None));
        }

        let is_asked_for = Self::seals_obliviously(settings)
            || matches!(purpose, Purpose::Table { is_oblivious: true });
        let chosen_by = oblivious_table(snapshot).filter(|_| settings.oblivious.is_none());
        if is_asked_for || chosen_by.is_some() {
            let remark = (settings.trust_host || settings.reuse)
                .then_some("oblivious mode neither trusts the host nor reuses results");
            let choice = Choice {
                chosen_by: chosen_by.filter(|_| !is_asked_for),
                ..choice(Self::Oblivious { bound: settings.bound }, remark)
            };
            match purpose {
                Purpose::Rdd => choice.refuse_if_oblivious("RDDs, which run your own code")?,
                // The values would shape a second job, which the host sees.
                Purpose::ColumnNames => {
                    choice.refuse_if_oblivious("crosstab, and pivot without a list of values")?
                }
                _ => {}
            }
            if settings.no_enclave {
                choice.refuse_if_oblivious("--no-enclave")?;
            }
            return Ok(choice);
        }

        let verified = match settings.reuse {
            true => Self::Reuse(ReuseSettings {
                limit: settings.reuse_limit,
                policy: settings.reuse_policy.as_ref().map(PathBuf::from),
            }),
            false => Self::Default,
        };
        Ok(match purpose {
            _ if !settings.trust_host => choice(verified, None),
            _ if !settings.on_spark() => {
                choice(verified, Some("--trust-host needs a Spark runner"))
            }
            Purpose::Result => choice(Self::Exposed { otherwise: verified.into() }, None),
            _ => choice(verified, Some("--trust-host is only for a query's result")),
        })
    }

    /// Returns the mode's name in `explain` and in the report.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::Oblivious { .. } => "oblivious",
            Self::Exposed { .. } => "exposed",
            Self::Reuse(_) => "reuse",
            Self::Joint => "joint",
        }
    }

    /// Refuses settings under which no query could run.
    pub(crate) fn check(settings: &Settings) -> Result<()> {
        if Self::seals_obliviously(settings) && (trusts_host(settings) || settings.no_enclave) {
            refuse!("--oblivious cannot be combined with --trust-host or --no-enclave");
        }
        Ok(())
    }

    /// Returns whether every table that the session writes is to be oblivious.
    pub(crate) fn seals_obliviously(settings: &Settings) -> bool {
        settings.oblivious == Some(true)
    }
}

impl Choice {
    pub fn is_oblivious(&self) -> bool {
        matches!(self.mode, Mode::Oblivious { .. })
    }

    pub(crate) fn refuse_if_oblivious(&self, what: &str) -> Result<()> {
        if self.is_oblivious() { Err(self.advise(oblivious::refusal(what))) } else { Ok(()) }
    }

    /// Adds the way out to a refusal of oblivious mode, if the user did not ask for that mode.
    pub(crate) fn advise(&self, error: Error) -> Error {
        match &self.chosen_by {
            Some(table) if oblivious::is_refusal(&error) => error.with_remedy(format_args!(
                "The query is oblivious because it reads {table}. To run it in the ordinary way, \
                 which shows the host sizes and access patterns, give --no-oblivious \
                 (davy.oblivious=false in Python)"
            )),
            _ => error,
        }
    }
}

fn trusts_host(settings: &Settings) -> bool {
    settings.trust_host && settings.on_spark()
}

/// Describes the first oblivious table that the query reads.
fn oblivious_table(snapshot: &Snapshot) -> Option<String> {
    let table = snapshot.tables().find(|table| table.is_oblivious())?;
    Some(match table.is_temporary() {
        true => "rows that were kept obliviously".to_owned(),
        false => format!("the oblivious table {}", table.manifest.name),
    })
}
