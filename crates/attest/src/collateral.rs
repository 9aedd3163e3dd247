//! What a vendor publishes about its chips. It is all signed, so it may come from anywhere.

pub use dcap_qvl::QuoteCollateralV3 as IntelCollateral;

use crate::{Platform, Product, Refusal, SigningKey, Tcb, amd, intel};

#[derive(Debug, Clone)]
pub enum Collateral {
    /// A simulated enclave has none.
    None,
    Intel(Box<IntelCollateral>),
    Amd(AmdCollateral),
}

#[derive(Debug, Clone, Default)]
pub struct AmdCollateral {
    /// In DER and in any order: the VCEK or VLEK, the ASK or ASVK, and the ARK.
    pub certificates: Vec<Vec<u8>>,
    /// The ARK's revocation list, in DER. No key is released without it.
    pub revocations: Option<Vec<u8>>,
}

/// Which collateral to ask for. Evidence that is not yet verified decides this, so it holds only
/// numbers and fixed words: nothing in it can name a host or a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Need {
    Intel {
        platform: Platform,
        /// The family, model, stepping and platform type.
        fmspc: [u8; 6],
        /// `processor` or `platform`.
        authority: &'static str,
    },
    Amd {
        product: Product,
        key: SigningKey,
        chip: Vec<u8>,
        tcb: Tcb,
        /// The chip's certificate, if it came with the evidence.
        offered: Option<Vec<u8>>,
    },
}

impl Need {
    /// The alternatives to try, in order: an old SEV-SNP report does not name its processor.
    pub fn of(platform: Platform, quote: &[u8], offered: &[Vec<u8>]) -> Result<Vec<Self>, Refusal> {
        match platform {
            Platform::Simulated => Ok(Vec::new()),
            Platform::Sgx | Platform::Tdx => Ok(vec![intel::need(platform, quote)?]),
            Platform::Snp => amd::needs(quote, offered),
        }
    }
}

impl AmdCollateral {
    /// The certificates in a host's table: entries of a GUID, an offset and a length, up to one of
    /// zeros. The GUIDs are not needed, as each certificate says what it is.
    pub fn in_table(table: &[u8]) -> Vec<Vec<u8>> {
        let entries = table.as_chunks::<24>().0.iter().take_while(|entry| **entry != [0; 24]);
        let certificate = |entry: &[u8; 24]| {
            let number = |at: usize| u32::from_le_bytes(entry.as_chunks().0[at]) as usize;
            table.get(number(4)..)?.get(..number(5))
        };
        entries.take(MAX_OFFERED).filter_map(certificate).flat_map(crate::to_der).collect()
    }
}

const MAX_OFFERED: usize = 8;
