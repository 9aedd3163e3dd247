//! Certificates and revocation lists, as both vendors use them.

use x509_parser::pem::Pem;
use x509_parser::prelude::{CertificateRevocationList, FromDer, X509Certificate, X509Name};

use crate::Refusal;
use crate::refusal::within;

/// Returns the DER objects in a file or a reply, which may be DER, DER in hexadecimal, or PEM.
pub fn to_der(bytes: &[u8]) -> Vec<Vec<u8>> {
    let blocks = Pem::iter_from_buffer(bytes).map_while(Result::ok).map(|block| block.contents);
    match (bytes.first(), hex::decode(bytes.trim_ascii())) {
        (_, Ok(der)) => vec![der],
        (Some(0x30), _) => vec![bytes.to_vec()],
        _ => blocks.collect(),
    }
}

pub(crate) fn certificate(der: &[u8]) -> Option<X509Certificate<'_>> {
    let (rest, certificate) = X509Certificate::from_der(der).ok()?;
    rest.is_empty().then_some(certificate)
}

/// Parses a revocation list and checks that it is current. The caller must check its signature.
pub(crate) fn revocations<'a>(
    what: &'static str,
    der: &'a [u8],
    now: i64,
) -> Result<CertificateRevocationList<'a>, Refusal> {
    let unusable = Refusal::Collateral(what);
    let Ok(([], list)) = CertificateRevocationList::from_der(der) else { return Err(unusable) };
    let until = list.next_update().ok_or(unusable)?;
    within(what, list.last_update().timestamp(), until.timestamp(), now)?;
    Ok(list)
}

/// Checks that `issuer` signed `certificate`, and that `certificate` is valid at `now`.
pub(crate) fn check_issued(
    what: &'static str,
    certificate: &X509Certificate<'_>,
    issuer: &X509Certificate<'_>,
    now: i64,
) -> Result<(), Refusal> {
    // Only the inner copy of the algorithm identifier is signed, so the outer one must equal it.
    let signed = certificate.signature_algorithm == certificate.signature
        && certificate.signature_value.unused_bits == 0
        && certificate.verify_signature(Some(issuer.public_key())).is_ok();
    if !signed {
        return Err(Refusal::Signature(what));
    }
    let validity = certificate.validity();
    within(what, validity.not_before.timestamp(), validity.not_after.timestamp(), now)
}

pub(crate) fn common_name<'a>(name: &'a X509Name<'_>) -> &'a str {
    name.iter_common_name().next().and_then(|name| name.as_str().ok()).unwrap_or_default()
}
