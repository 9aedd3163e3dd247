//! Intel's collateral, and what its SGX and TDX quotes say about a machine.

pub use dcap_qvl::QuoteCollateralV3 as IntelCollateral;
use dcap_qvl::TcbStatus;

/// The length of each of TDX's measurement registers.
pub(crate) const TDX_REGISTER_LEN: usize = 48;

#[derive(Debug, Clone)]
pub(crate) struct IntelClaims {
    pub status: TcbStatus,
    pub advisories: Vec<String>,
    /// The TCB evaluation data number: which of Intel's successive ratings gave the status.
    pub evaluation: u32,
    pub ppid: Vec<u8>,
    /// The platform instance id, which only a multi-socket platform has.
    pub instance: Option<Vec<u8>>,
    /// `None` on TDX.
    pub features: Option<SgxFeatures>,
}

/// CPU features that MRENCLAVE does not cover. They are in the enclave's SIGSTRUCT, which a host
/// can replace.
#[derive(Debug, Clone, Copy)]
pub(crate) struct SgxFeatures {
    pub miscselect: u32,
    pub xfrm: u64,
}
