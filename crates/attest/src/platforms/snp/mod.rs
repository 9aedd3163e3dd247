//! AMD SEV-SNP reports from Milan, Genoa and Turin, signed with a VCEK or a VLEK.

mod chain;
mod report;
mod tcb;

use serde_json::json;

use self::chain::Leaf;
use self::report::Report;
pub use self::report::SigningKey;
pub use self::tcb::{Product, Tcb};
use crate::claims::{AmdClaims, Vendor};
use crate::refusal::expect;
use crate::{AmdCollateral, Claims, Measurement, Need, Platform, Refusal, Roots};

pub(crate) fn authenticate(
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

    // Firmware that an attacker has broken can sign anything, but only with the key of its own
    // chip and level. So those are believed of the certificate alone.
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

pub(crate) fn needs(report: &[u8], offered: &[Vec<u8>]) -> Result<Vec<Need>, Refusal> {
    let report = Report::parse(report)?;
    let key = report.signing_key()?;
    // A host may still offer the VCEK from before its last patch, and AMD has the right one.
    let is_stale = |leaf: &Leaf<'_>| leaf.tcb() != Some(report.reported_tcb(leaf.product));
    let leaf = Leaf::find(offered, key).filter(|leaf| key == SigningKey::Vlek || !is_stale(leaf));
    let products = match leaf.as_ref().map(|leaf| leaf.product).or(report.product()?) {
        Some(product) => vec![product],
        None => vec![Product::Milan, Product::Genoa],
    };
    let need = |product| {
        let chip = report.chip(product).unwrap_or_default().to_vec();
        // AMD hands a VLEK only to its provider, and finds a VCEK only by its chip.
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
