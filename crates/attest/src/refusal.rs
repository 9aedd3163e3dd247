//! Why evidence was not accepted.

use std::fmt::Display;

use chrono::{DateTime, SecondsFormat};

/// The reason for refusing an enclave. It is safe to print: whatever it quotes from the evidence is
/// short, and free of terminal controls.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("its evidence is malformed")]
    Malformed,
    #[error(
        "it is simulated and not on this machine, so it protects nothing from the cluster's \
         administrators; to accept that, pass --allow-simulated (davy.allow_simulated in Python)"
    )]
    RemoteSimulation,
    #[error(
        "with no --policy it would be simulated, and the administrator of its host, who may be \
         another owner, could then read all your rows; to accept that, pass --allow-simulated \
         (davy.allow_simulated in Python)"
    )]
    JointSimulation,
    #[error(
        "the launch script of the image has started a simulated enclave, which protects nothing \
         from whoever can change that script; pass a --policy for the image's hardware, or to \
         accept simulation pass --allow-simulated (davy.allow_simulated in Python)"
    )]
    ImageSimulation,
    #[error(
        "its rtmr2 is zero, so nothing has measured its initramfs and any program would pass; \
         build the image with Linux 6.9 or later, and give the VM no TPM"
    )]
    UnmeasuredInitramfs,
    #[error(
        "its alias_check is false, so a doctored memory module could expose its memory \
         (AMD-SB-3015); update that machine's firmware, or to accept the risk put \
         `waive_alias_check = true` in the policy's [snp]"
    )]
    NoAliasCheck,
    #[error(
        "its measurement {found} is not in the policy: it runs other code, or runs for another \
         owner; expected {expected}"
    )]
    Measurement { found: String, expected: String },
    #[error(
        "its evidence was made for another job or another key: its report_data is {found}; \
         expected {expected}"
    )]
    ReportData { found: String, expected: String },
    #[error("its {claim} is {found}; expected {expected}")]
    Claim { claim: &'static str, found: String, expected: String },
    #[error("its {what} is valid from {from} until {until}, and the time is {now}")]
    Dates { what: &'static str, from: String, until: String, now: String },
    #[error("the signature on its {0} is not valid")]
    Signature(&'static str),
    #[error("its {0} has been revoked")]
    Revoked(&'static str),
    #[error("its collateral has no usable {0}")]
    Collateral(&'static str),
    #[error("its quote does not pass Intel's checks: {0}")]
    Intel(String),
    #[error("its vendor knows no such chip at that patch level: {0}")]
    Unknown(String),
}

impl Refusal {
    pub(crate) fn claim(claim: &'static str, found: impl Display, expected: impl Display) -> Self {
        Self::Claim { claim, found: printable(found), expected: expected.to_string() }
    }

    pub(crate) fn intel(cause: impl Display) -> Self {
        Self::Intel(printable(format_args!("{cause:#}")))
    }
}

/// Checks that a claim has the expected value.
pub(crate) fn expect<T: Display + PartialEq>(
    claim: &'static str,
    found: T,
    expected: T,
) -> Result<(), Refusal> {
    if found == expected { Ok(()) } else { Err(Refusal::claim(claim, found, expected)) }
}

/// Checks that `now` lies in a period of validity. All times are in seconds since 1970.
pub(crate) fn within(what: &'static str, from: i64, until: i64, now: i64) -> Result<(), Refusal> {
    if (from..=until).contains(&now) {
        return Ok(());
    }
    Err(Refusal::Dates { what, from: date(from), until: date(until), now: date(now) })
}

pub(crate) fn one_of(choices: impl IntoIterator<Item = impl Display>) -> String {
    let choices: Vec<_> = choices.into_iter().map(|choice| choice.to_string()).collect();
    if choices.is_empty() { "none, as none is listed".to_owned() } else { choices.join(" or ") }
}

fn date(seconds: i64) -> String {
    DateTime::from_timestamp(seconds, 0)
        .map_or_else(|| seconds.to_string(), |time| time.to_rfc3339_opts(SecondsFormat::Secs, true))
}

fn printable(text: impl Display) -> String {
    let clean = |c: char| if c.is_ascii_graphic() { c } else { ' ' };
    text.to_string().chars().take(400).map(clean).collect()
}

impl From<Refusal> for davy_error::Error {
    fn from(refusal: Refusal) -> Self {
        Self::new(davy_error::Kind::Attestation, &refusal).with_source(refusal)
    }
}
