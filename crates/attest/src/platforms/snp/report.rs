//! The attestation report of AMD's SEV-SNP firmware ABI. Fields are read from the received bytes,
//! which are also what the signature is checked over.

use ring::signature::{ECDSA_P384_SHA384_FIXED, UnparsedPublicKey};

use crate::refusal::expect;
use crate::{Product, Refusal, SigningKey, Tcb};

const LEN: usize = 0x4a0;
const SIGNED_LEN: usize = 0x2a0;
const ECDSA_P384: u32 = 1;

pub(super) struct Report<'a>(&'a [u8; LEN]);

impl<'a> Report<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Refusal> {
        let whole = bytes.split_first_chunk().filter(|(_, padding)| is_zero(padding));
        let report = Self(whole.ok_or(Refusal::Malformed)?.0);
        // A later version is accepted, because it only gives meanings to reserved bytes.
        if report.version() < 2 {
            return Err(Refusal::claim("report version", report.version(), "2 or later"));
        }
        expect("signature algorithm", u32::from_le_bytes(report.at(0x34)), ECDSA_P384)?;
        Ok(report)
    }

    pub fn version(&self) -> u32 {
        u32::from_le_bytes(self.at(0))
    }

    pub fn guest_policy(&self) -> u64 {
        u64::from_le_bytes(self.at(0x08))
    }

    pub fn allows_migration_agent(&self) -> bool {
        self.guest_policy() & 1 << 18 != 0
    }

    pub fn is_debug(&self) -> bool {
        self.guest_policy() & 1 << 19 != 0
    }

    pub fn vmpl(&self) -> u32 {
        u32::from_le_bytes(self.at(0x30))
    }

    /// Returns whether the firmware has checked that no two addresses reach the same memory.
    pub fn has_checked_aliases(&self) -> bool {
        u64::from_le_bytes(self.at(0x40)) & 1 << 5 != 0
    }

    pub fn signing_key(&self) -> Result<SigningKey, Refusal> {
        match self.0[0x48] >> 2 & 7 {
            0 => Ok(SigningKey::Vcek),
            1 => Ok(SigningKey::Vlek),
            other => Err(Refusal::claim("signing key", other, "0 (VCEK) or 1 (VLEK)")),
        }
    }

    pub fn report_data(&self) -> [u8; 64] {
        self.at(0x50)
    }

    pub fn measurement(&self) -> [u8; 48] {
        self.at(0x90)
    }

    /// Returns the patch levels from which the signing key is derived.
    pub fn reported_tcb(&self, product: Product) -> Tcb {
        Tcb::decode(product, self.at(0x180))
    }

    pub fn launch_tcb(&self, product: Product) -> Tcb {
        Tcb::decode(product, self.at(0x1f0))
    }

    /// Returns the processor line, or `None` if the report does not name it, as before version 3.
    pub fn product(&self) -> Result<Option<Product>, Refusal> {
        let [family, model] = self.at(0x188);
        if self.version() < 3 || family == 0 {
            return Ok(None);
        }
        let found = format_args!("family {family:#x}, model {model:#x}");
        Product::from_cpu(family, model)
            .map(Some)
            .ok_or_else(|| Refusal::claim("processor", found, "Milan or Genoa or Turin"))
    }

    /// Returns the chip id, or `None` if the host has had it masked.
    pub fn chip(&self, product: Product) -> Option<&[u8]> {
        Some(&self.0[0x1a0..][..product.chip_len()]).filter(|id| !is_zero(id))
    }

    /// Verifies the ECDSA P-384 signature. R and S are little-endian in 72 bytes each, and all the
    /// padding must be zero.
    pub fn is_signed_by(&self, key: &[u8]) -> bool {
        let (signed, signature) = self.0.split_at(SIGNED_LEN);
        let ((r, after_r), (s, after_s)) =
            (signature[..72].split_at(48), signature[72..].split_at(48));
        let big_endian: Vec<_> = r.iter().rev().chain(s.iter().rev()).copied().collect();
        let key = UnparsedPublicKey::new(&ECDSA_P384_SHA384_FIXED, key);
        is_zero(after_r) && is_zero(after_s) && key.verify(signed, &big_endian).is_ok()
    }

    fn at<const N: usize>(&self, offset: usize) -> [u8; N] {
        std::array::from_fn(|index| self.0[offset + index])
    }
}

fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| *byte == 0)
}
