//! Intel's DCAP quotes: SGX version 3, and TDX versions 4 and 5.
//!
//! `dcap-qvl` checks the signatures, the revocation lists and the quoting enclave, and finds the
//! patch status. It does not judge that status: the policy does.

use chrono::DateTime;
use dcap_qvl::QuotePolicy;
use dcap_qvl::intel::{parse_pck_extension, pck_ca};
use dcap_qvl::quote::{AuthData, AuthDataV4, Quote, Report};
use dcap_qvl::verify::QuoteVerifier;
use serde::Deserialize;
use serde_json::json;

use crate::claims::{IntelClaims, SgxFeatures, Vendor};
use crate::refusal::{expect, within};
use crate::{Claims, IntelCollateral, Measurement, Need, Platform, Refusal, Roots, to_der, x509};

/// The kinds of certification data.
const PCK_CHAIN: u16 = 5;
const QUOTING_ENCLAVE_REPORT: u16 = 6;

const SIGNATURE_AND_KEY_LEN: usize = 64 + 64;
const CERTIFICATION_HEAD_LEN: usize = 2 + 4;
/// The quoting enclave's report, its signature, and the heads of the two parts that follow.
const VOUCHING_LEN: usize = 384 + 64 + 2 + CERTIFICATION_HEAD_LEN;

pub(crate) fn authenticate(
    bytes: &[u8],
    collateral: &IntelCollateral,
    roots: &Roots,
    now: i64,
) -> Result<Claims, Refusal> {
    let quote = parse(bytes)?;
    expect("debug flag", is_debug(&quote.report), false)?;
    // The mode is not measured, and in the other one the same bytes are other instructions.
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
    let checked = QuoteVerifier::new(root_der.clone())
        .verify_with_policy(bytes, collateral, now, &QuotePolicy::claims_only(now))
        .map_err(Refusal::intel)?;
    claims(checked)
}

pub(crate) fn need(platform: Platform, quote: &[u8]) -> Result<Need, Refusal> {
    let chain = own_chain(&parse(quote)?)?;
    let leaf = chain.first().ok_or(Refusal::Malformed)?;
    let fmspc = parse_pck_extension(leaf).map_err(Refusal::intel)?.fmspc;
    let authority = pck_ca(leaf).map_err(Refusal::intel)?.as_id_str();
    Ok(Need::Intel { platform, fmspc, authority })
}

/// Drivers return a buffer that is longer than the quote, so what follows the quote is ignored.
fn parse(bytes: &[u8]) -> Result<Quote, Refusal> {
    let quote = Quote::parse(bytes).map_err(|_| Refusal::Malformed)?;
    // The kinds and lengths are not signed, and the library lets a part be longer than its contents.
    let inner = quote.auth_data.clone().into_v3();
    let mut len = VOUCHING_LEN + inner.qe_auth_data.data.len() + quote.inner_cert_data().len();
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

/// The library checks most of these too, but does not say what they are.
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

fn claims(checked: dcap_qvl::QuoteClaims) -> Result<Claims, Refusal> {
    let pck = checked.platform.pck;
    let (version, fmspc) = (checked.header.version, hex::encode_upper(pck.fmspc));
    let vendor = Vendor::Intel(IntelClaims {
        status: checked.tcb.status,
        advisories: checked.tcb.advisory_ids,
        evaluation: checked.tcb.eval_data_number,
        ppid: pck.ppid,
        instance: pck.platform_instance_id.map(Vec::from),
        features: checked.report.as_sgx().map(|enclave| SgxFeatures {
            miscselect: enclave.misc_select,
            xfrm: (u128::from_le_bytes(enclave.attributes) >> 64) as u64,
        }),
    });
    if let Some(enclave) = checked.report.as_sgx() {
        return Ok(Claims {
            platform: Platform::Sgx,
            measurement: Measurement(enclave.mr_enclave.to_vec()),
            report_data: enclave.report_data,
            vendor,
            details: json!({
                "mrenclave": hex::encode(enclave.mr_enclave),
                "mrsigner": hex::encode(enclave.mr_signer),
                "fmspc": fmspc,
                "version": version,
            }),
        });
    }
    let domain = checked.report.as_td10().ok_or(Refusal::Malformed)?;
    let registers = [domain.mr_td, domain.rt_mr0, domain.rt_mr1, domain.rt_mr2];
    Ok(Claims {
        platform: Platform::Tdx,
        measurement: Measurement(registers.concat()),
        report_data: domain.report_data,
        vendor,
        details: json!({
            "mrtd": hex::encode(domain.mr_td),
            "rtmr0": hex::encode(domain.rt_mr0),
            "rtmr1": hex::encode(domain.rt_mr1),
            "rtmr2": hex::encode(domain.rt_mr2),
            "rtmr3": hex::encode(domain.rt_mr3),
            "td_attributes": hex::encode(domain.td_attributes),
            "fmspc": fmspc,
            "version": version,
        }),
    })
}
