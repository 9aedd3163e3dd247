//! AMD SEV-SNP reports from Milan, Genoa and Turin, signed with a VCEK or a VLEK.

mod chain;
mod report;
mod rules;

use serde_json::json;

use self::chain::Leaf;
use self::report::Report;
pub(super) use self::rules::SnpRules;
use crate::claims::Vendor;
use crate::refusal::expect;
use crate::vendors::amd::AmdClaims;
use crate::{
    AmdCollateral, Claims, Measurement, Need, Platform, Product, Refusal, Roots, SigningKey,
};

/// Verifies the report's certificate chain and signature, and returns its claims.
pub(super) fn authenticate(
    report: &[u8],
    collateral: &AmdCollateral,
    roots: &Roots,
    now: i64,
) -> Result<Claims, Refusal> {
    let report = Report::parse(report)?;
    let key = report.signing_key()?;
    let leaf = Leaf::find(&collateral.certificates, key).ok_or(no_certificate(key))?;
    leaf.verify(collateral, roots, now)?;
    if !report.is_signed_by(leaf.public_key()) {
        return Err(Refusal::Signature("report"));
    }
    expect("debug flag", report.is_debug(), false)?;

    // Compromised firmware can sign any report, but only with the key of its own chip and patch
    // level. So the chip and the level are trusted only as far as the certificate states them.
    let product = leaf.product;
    let reported_tcb = report.reported_tcb(product);
    expect("processor", report.product()?.unwrap_or(product), product)?;
    expect("reported_tcb", reported_tcb, leaf.tcb().ok_or(no_certificate(key))?)?;
    let (chip, provider) = match key {
        SigningKey::Vcek => (Some(leaf.chip().ok_or(no_certificate(key))?), None),
        SigningKey::Vlek => (None, Some(leaf.provider().ok_or(no_certificate(key))?)),
    };
    if let Some((reported, certified)) = report.chip(product).zip(chip) {
        expect("chip", hex::encode(reported), hex::encode(certified))?;
    }

    Ok(Claims {
        platform: Platform::Snp,
        measurement: Measurement(report.measurement().to_vec()),
        report_data: report.report_data(),
        vendor: Vendor::Amd(AmdClaims {
            product,
            reported_tcb,
            launch_tcb: report.launch_tcb(product),
            vmpl: report.vmpl(),
            migration_agent: report.allows_migration_agent(),
            alias_check: report.has_checked_aliases(),
            chip: chip.map(Vec::from),
            provider,
            revocation_checked: collateral.revocations.is_some(),
        }),
        details: json!({
            "signing_key": key.to_string(),
            "guest_policy": format!("{:#x}", report.guest_policy()),
            "version": report.version(),
        }),
    })
}

/// Returns the collateral to try for an unverified report, given the host's `offered` certificates.
pub(super) fn needs(report: &[u8], offered: &[Vec<u8>]) -> Result<Vec<Need>, Refusal> {
    let report = Report::parse(report)?;
    let key = report.signing_key()?;
    // A host may still offer the VCEK from before its last patch. Then the right one is fetched.
    let is_stale = |leaf: &Leaf<'_>| leaf.tcb() != Some(report.reported_tcb(leaf.product));
    let leaf = Leaf::find(offered, key).filter(|leaf| key == SigningKey::Vlek || !is_stale(leaf));
    let products = match leaf.as_ref().map(|leaf| leaf.product).or(report.product()?) {
        Some(product) => vec![product],
        None => vec![Product::Milan, Product::Genoa],
    };
    let need = |product| {
        let chip = report.chip(product).unwrap_or_default().to_vec();
        // AMD gives a VLEK only to its provider, and looks up a VCEK only by its chip id.
        if leaf.is_none() && (key == SigningKey::Vlek || chip.is_empty()) {
            return Err(no_certificate(key));
        }
        let offered = leaf.as_ref().map(|leaf| leaf.der.to_vec());
        Ok(Need::Amd { product, key, chip, tcb: report.reported_tcb(product), offered })
    };
    products.into_iter().map(need).collect()
}

fn no_certificate(key: SigningKey) -> Refusal {
    Refusal::Collateral(match key {
        SigningKey::Vcek => "VCEK certificate",
        SigningKey::Vlek => "VLEK certificate",
    })
}
