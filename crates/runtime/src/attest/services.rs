//! Where Intel's and AMD's services keep collateral, and the form in which they give it.

use std::collections::HashMap;

use davy_attest::{
    AmdCollateral, Collateral, IntelCollateral, Need, Platform, Refusal, Tcb, to_der,
};
use davy_store::web::Page;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

const INTEL: &str = "https://api.trustedservices.intel.com";
/// A cache serves this list beside the rest, but Intel does not.
const INTEL_ROOT_LIST: &str = "https://certificates.trustedservices.intel.com/IntelSGXRootCA.der";
const AMD: &str = "https://kdsintf.amd.com";

const CHAIN_HEADERS: [&str; 4] = [
    "TCB-Info-Issuer-Chain",
    "SGX-TCB-Info-Issuer-Chain",
    "SGX-Enclave-Identity-Issuer-Chain",
    "SGX-PCK-CRL-Issuer-Chain",
];

/// The parts of a service's reply that verification needs.
#[derive(Clone, Serialize, Deserialize)]
pub struct Reply {
    body: Vec<u8>,
    /// The signer's certificates in PEM, which Intel sends in a header.
    chain: String,
}

/// Returns the URLs to ask, at `cache` or else at the vendor's. No URL comes from a certificate or
/// a reply, so evidence cannot choose where the client connects.
pub fn urls(need: &Need, cache: Option<&str>) -> Vec<String> {
    match need {
        Need::Intel { platform, fmspc, authority } => {
            let at = |platform| format!("{}/{platform}/certification/v4", cache.unwrap_or(INTEL));
            let (own, sgx) = (at(*platform), at(Platform::Sgx));
            vec![
                format!("{own}/tcb?fmspc={}", hex::encode_upper(fmspc)),
                format!("{own}/qe/identity"),
                format!("{sgx}/pckcrl?ca={authority}&encoding=der"),
                cache.map_or(INTEL_ROOT_LIST.to_owned(), |_| format!("{sgx}/rootcacrl")),
            ]
        }
        Need::Amd { product, key, chip, tcb, offered } => {
            let key = key.to_string().to_lowercase();
            let at = format!("{}/{key}/v1/{product}", cache.unwrap_or(AMD));
            let mut urls = vec![format!("{at}/crl"), format!("{at}/cert_chain")];
            if offered.is_none() {
                urls.push(format!("{at}/{}?{}", hex::encode(chip), levels(tcb)));
            }
            urls
        }
    }
}

/// Makes collateral of `replies`, which are in the order of [`urls`].
pub fn assemble(need: &Need, replies: &[Reply]) -> Result<Collateral, Refusal> {
    match (need, replies) {
        (Need::Intel { .. }, [tcb, identity, pck_list, root_list]) => {
            let (tcb_info, tcb_info_signature) =
                tcb.signed("tcbInfo").ok_or(Refusal::Collateral("TCB info"))?;
            let (qe_identity, qe_identity_signature) =
                identity.signed("enclaveIdentity").ok_or(Refusal::Collateral("QE identity"))?;
            Ok(Collateral::Intel(Box::new(IntelCollateral {
                tcb_info,
                tcb_info_signature,
                tcb_info_issuer_chain: tcb.chain.clone(),
                qe_identity,
                qe_identity_signature,
                qe_identity_issuer_chain: identity.chain.clone(),
                pck_crl: pck_list.list(),
                pck_crl_issuer_chain: pck_list.chain.clone(),
                root_ca_crl: root_list.list(),
                pck_certificate_chain: None,
            })))
        }
        (Need::Amd { offered, .. }, [list, certificates @ ..]) => {
            let fetched = certificates.iter().flat_map(|reply| to_der(&reply.body));
            let certificates = fetched.chain(offered.clone()).collect();
            Ok(Collateral::Amd(AmdCollateral { certificates, revocations: Some(list.list()) }))
        }
        _ => Err(Refusal::Collateral("reply")),
    }
}

impl Reply {
    /// Returns a member of a JSON reply, in the very bytes that were signed, and its signature.
    fn signed(&self, member: &str) -> Option<(String, Vec<u8>)> {
        let members: HashMap<String, &RawValue> = serde_json::from_slice(&self.body).ok()?;
        let signature = hex::decode(members.get("signature")?.get().trim_matches('"')).ok()?;
        Some((members.get(member)?.get().to_owned(), signature))
    }

    fn list(&self) -> Vec<u8> {
        to_der(&self.body).pop().unwrap_or_default()
    }
}

impl From<Page> for Reply {
    fn from(page: Page) -> Self {
        let header = CHAIN_HEADERS.iter().find_map(|name| page.header(name)).unwrap_or_default();
        let chain = percent_decode_str(header).decode_utf8_lossy().into_owned();
        Self { chain, body: page.body }
    }
}

fn levels(Tcb { fmc, bootloader, tee, snp, microcode }: &Tcb) -> String {
    let fmc = fmc.map(|level| format!("fmcSPL={level}&")).unwrap_or_default();
    format!("{fmc}blSPL={bootloader}&teeSPL={tee}&snpSPL={snp}&ucodeSPL={microcode}")
}

#[cfg(test)]
mod tests {
    use davy_attest::{Product, SigningKey};

    use super::*;

    #[test]
    fn without_a_cache_the_urls_are_the_vendors() {
        let intel =
            Need::Intel { platform: Platform::Tdx, fmspc: [0xab; 6], authority: "platform" };
        let [tcb, .., root_list] = &urls(&intel, None)[..] else { panic!() };
        assert_eq!(*tcb, format!("{INTEL}/tdx/certification/v4/tcb?fmspc=ABABABABABAB"));
        assert_eq!(root_list, INTEL_ROOT_LIST);

        let tcb = Tcb { fmc: Some(1), bootloader: 2, tee: 3, snp: 4, microcode: 5 };
        let (product, key) = (Product::Turin, SigningKey::Vcek);
        let amd = Need::Amd { product, key, chip: b"../?#".to_vec(), tcb, offered: None };
        let levels = "fmcSPL=1&blSPL=2&teeSPL=3&snpSPL=4&ucodeSPL=5";
        assert_eq!(urls(&amd, None)[2], format!("{AMD}/vcek/v1/Turin/2e2e2f3f23?{levels}"));
    }
}
