//! Intel SGX. The measurement is MRENCLAVE, and `dcap` authenticates the quote.

use dcap_qvl::QuoteClaims;
use serde_json::json;

use super::Rules;
use super::dcap::{self, IntelRules};
use crate::claims::Vendor;
use crate::refusal::expect;
use crate::rule_fields::{Digest, Url};
use crate::vendors::intel::{IntelClaims, SgxFeatures};
use crate::{Claims, Measurement, Platform, Refusal};

pub(super) type SgxRules = IntelRules<Digest<32>>;

/// Returns the claims of a verified quote, or `None` if the quote is not SGX's.
pub(super) fn claims(verified: &QuoteClaims) -> Option<Claims> {
    let enclave = verified.report.as_sgx()?;
    let features = SgxFeatures {
        miscselect: enclave.misc_select,
        xfrm: (u128::from_le_bytes(enclave.attributes) >> 64) as u64,
    };
    Some(Claims {
        platform: Platform::Sgx,
        measurement: Measurement(enclave.mr_enclave.to_vec()),
        report_data: enclave.report_data,
        vendor: dcap::vendor(verified, Some(features)),
        details: json!({
            "mrenclave": hex::encode(enclave.mr_enclave),
            "mrsigner": hex::encode(enclave.mr_signer),
            "fmspc": hex::encode_upper(verified.platform.pck.fmspc),
            "version": verified.header.version,
        }),
    })
}

impl Rules for SgxRules {
    fn measurements(&self) -> Vec<Measurement> {
        self.measurements.iter().map(Into::into).collect()
    }

    fn accepts_any_chip(&self) -> bool {
        self.chips.is_none()
    }

    fn collateral_cache(&self) -> Option<&Url> {
        self.collateral.as_ref()
    }

    fn check_machine(&self, claims: &Claims) -> Result<(), Refusal> {
        self.judge(claims)
    }

    /// Requires the features that an image's manifest asks for.
    fn check_for_grant(&self, claims: &Claims) -> Result<(), Refusal> {
        let Vendor::Intel(IntelClaims { features: Some(features), .. }) = claims.vendor else {
            return Err(Refusal::Malformed);
        };
        // Without EXINFO, the enclave would have to trust the host for the address of a page fault.
        expect("EXINFO flag (bit 0 of miscselect)", features.miscselect & 1 != 0, true)?;
        expect("AVX flag (bit 2 of xfrm)", features.xfrm & 1 << 2 != 0, true)
    }
}
