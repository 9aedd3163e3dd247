//! Intel's DCAP quotes: SGX version 3, and TDX versions 4 and 5.
//!
//! `dcap-qvl` checks the signatures, the revocation lists and the quoting enclave, and finds the
//! patch status. It does not judge that status: the policy does.

use chrono::DateTime;
use dcap_qvl::intel::{parse_pck_extension, pck_ca};
use dcap_qvl::quote::{AuthData, AuthDataV4, Quote, Report};
use dcap_qvl::verify::QuoteVerifier;
use dcap_qvl::{QuoteClaims, QuotePolicy, TcbStatus};
use serde::Deserialize;

use crate::claims::Vendor;
use crate::refusal::{expect, one_of, within};
use crate::rule_fields::{Hex, Url};
use crate::vendors::intel::{IntelClaims, SgxFeatures};
use crate::{Claims, IntelCollateral, Need, Platform, Refusal, Roots, to_der, x509};

/// The types of certification data.
const PCK_CHAIN: u16 = 5;
const QUOTING_ENCLAVE_REPORT: u16 = 6;

const SIGNATURE_AND_KEY_LEN: usize = 64 + 64;
const CERTIFICATION_HEAD_LEN: usize = 2 + 4;
/// The quoting enclave's report, its signature, and the headers of the two parts that follow.
const QE_CERTIFICATION_LEN: usize = 384 + 64 + 2 + CERTIFICATION_HEAD_LEN;

/// Verifies a quote up to Intel's pinned root, and refuses a debug enclave's.
pub(super) fn authenticate(
    bytes: &[u8],
    collateral: &IntelCollateral,
    roots: &Roots,
    now: i64,
) -> Result<QuoteClaims, Refusal> {
    let quote = parse(bytes)?;
    expect("debug flag", is_debug(&quote.report), false)?;
    // The CPU mode is not measured, and in 32-bit mode the same bytes are other instructions.
    let is_64_bit = quote.report.as_sgx().is_none_or(|enclave| enclave.attributes[0] & 4 != 0);
    expect("64-bit flag", is_64_bit, true)?;

    // The library would prefer a chain in the collateral, and leave the quote's own unchecked.
    let mut collateral = collateral.clone();
    collateral.pck_certificate_chain.take_if(|_| quote.inner_cert_type() == PCK_CHAIN);
    let mut chain = match &collateral.pck_certificate_chain {
        Some(chain) => to_der(chain.as_bytes()),
        None => own_chain(&quote)?,
    };
    let root_der = chain.pop().ok_or(Refusal::Malformed)?;
    let root = x509::certificate(&root_der).ok_or(Refusal::Malformed)?;
    roots.check_intel(&root)?;
    x509::check_issued("root certificate", &root, &root, now)?;
    check_dates(&collateral, now)?;

    let now = now.try_into().map_err(Refusal::intel)?;
    QuoteVerifier::new(root_der.clone())
        .verify_with_policy(bytes, collateral, now, &QuotePolicy::claims_only(now))
        .map_err(Refusal::intel)
}

/// Returns what a verified quote says about its machine.
pub(super) fn vendor(verified: &QuoteClaims, features: Option<SgxFeatures>) -> Vendor {
    Vendor::Intel(IntelClaims {
        status: verified.tcb.status,
        advisories: verified.tcb.advisory_ids.clone(),
        evaluation: verified.tcb.eval_data_number,
        ppid: verified.platform.pck.ppid.clone(),
        instance: verified.platform.pck.platform_instance_id.map(Vec::from),
        features,
    })
}

/// Returns the collateral that an unverified quote needs.
pub(super) fn need(platform: Platform, quote: &[u8]) -> Result<Need, Refusal> {
    let chain = own_chain(&parse(quote)?)?;
    let leaf = chain.first().ok_or(Refusal::Malformed)?;
    let fmspc = parse_pck_extension(leaf).map_err(Refusal::intel)?.fmspc;
    let authority = pck_ca(leaf).map_err(Refusal::intel)?.as_id_str();
    Ok(Need::Intel { platform, fmspc, authority })
}

/// Parses a quote strictly. Bytes after it are ignored, because drivers return a longer buffer.
fn parse(bytes: &[u8]) -> Result<Quote, Refusal> {
    let quote = Quote::parse(bytes).map_err(|_| Refusal::Malformed)?;
    // The type and length fields are not signed, and the library lets a part be longer than its
    // contents. Requiring the exact values leaves those fields no room to vary.
    let inner = quote.auth_data.clone().into_v3();
    let mut len =
        QE_CERTIFICATION_LEN + inner.qe_auth_data.data.len() + quote.inner_cert_data().len();
    if let AuthData::V4(AuthDataV4 { certification_data: outer, .. }) = &quote.auth_data {
        expect("kind of certification", outer.cert_type, QUOTING_ENCLAVE_REPORT)?;
        if outer.body.data.len() != len {
            return Err(Refusal::Malformed);
        }
        len += CERTIFICATION_HEAD_LEN;
    }
    let declared = bytes.get(quote.signed_length()..).and_then(<[u8]>::first_chunk);
    match declared.map(|declared| u32::from_le_bytes(*declared) as usize) {
        Some(declared) if declared == SIGNATURE_AND_KEY_LEN + len => Ok(quote),
        _ => Err(Refusal::Malformed),
    }
}

fn own_chain(quote: &Quote) -> Result<Vec<Vec<u8>>, Refusal> {
    expect("kind of certification", quote.inner_cert_type(), PCK_CHAIN)?;
    Ok(to_der(quote.inner_cert_data()))
}

fn is_debug(report: &Report) -> bool {
    report.as_sgx().is_some_and(|enclave| enclave.attributes[0] & 2 != 0)
        || report.as_td10().is_some_and(|domain| domain.td_attributes[0] & 1 != 0)
}

/// Checks that the collateral is current. The library checks most of these dates too, but its
/// errors do not quote them.
fn check_dates(collateral: &IntelCollateral, now: i64) -> Result<(), Refusal> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Dated {
        issue_date: String,
        next_update: String,
    }

    for (what, text) in
        [("TCB info", &collateral.tcb_info), ("QE identity", &collateral.qe_identity)]
    {
        let seconds = |date| Some(DateTime::parse_from_rfc3339(date).ok()?.timestamp());
        let dated = serde_json::from_str::<Dated>(text).map_err(|_| Refusal::Collateral(what))?;
        let dates = seconds(&dated.issue_date).zip(seconds(&dated.next_update));
        let (from, until) = dates.ok_or(Refusal::Collateral(what))?;
        within(what, from, until, now)?;
    }
    x509::revocations("root revocation list", &collateral.root_ca_crl, now)?;
    x509::revocations("PCK revocation list", &collateral.pck_crl, now).map(drop)
}

/// The rules that SGX and TDX share. `M` is the platform's form of a measurement.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct IntelRules<M> {
    pub measurements: Vec<M>,
    pub tcb_statuses: Option<Vec<TcbStatus>>,
    #[serde(default)]
    pub min_tcb_evaluation: u32,
    pub chips: Option<Vec<Hex>>,
    pub collateral: Option<Url>,
}

impl<M> IntelRules<M> {
    /// Checks the TCB status, the age of Intel's rating, and the chip.
    pub fn judge(&self, claims: &Claims) -> Result<(), Refusal> {
        let Vendor::Intel(claims) = &claims.vendor else { return Err(Refusal::Malformed) };
        let statuses = self.tcb_statuses.as_deref().unwrap_or(&[TcbStatus::UpToDate]);
        if !statuses.contains(&claims.status) {
            let found = format!("{} [{}]", claims.status, claims.advisories.join(", "));
            return Err(Refusal::claim(
                "tcb_status",
                found.trim_end_matches(" []"),
                one_of(statuses),
            ));
        }
        if claims.evaluation < self.min_tcb_evaluation {
            let expected = format_args!("at least {}", self.min_tcb_evaluation);
            return Err(Refusal::claim("tcb_evaluation", claims.evaluation, expected));
        }
        let is_own = |id: &Hex| id.0 == claims.ppid || Some(&id.0) == claims.instance.as_ref();
        match &self.chips {
            Some(chips) if !chips.iter().any(is_own) => {
                Err(Refusal::claim("chip", hex::encode(&claims.ppid), one_of(chips)))
            }
            _ => Ok(()),
        }
    }
}
