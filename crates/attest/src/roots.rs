//! The trust anchors: the pinned keys in which every certificate chain must end.

use ring::digest::{SHA256, digest};
use x509_parser::certificate::X509Certificate;

use crate::refusal::expect;
use crate::{Product, Refusal};

/// Each root is the SHA-256 of its SubjectPublicKeyInfo, in hexadecimal.
///
/// No file, variable or option can set these: only Rust code can name roots other than the
/// vendors'.
#[derive(Debug, Clone)]
pub struct Roots {
    pub intel: String,
    pub milan: String,
    pub genoa: String,
    pub turin: String,
}

impl Roots {
    /// Returns the Intel SGX Root CA, ARK-Milan, ARK-Genoa and ARK-Turin.
    pub fn vendors() -> Self {
        Self {
            intel: "a0af031289f5d5d4132f9186068a7fc13628633ba235777472e29b6b6c67a49e".to_owned(),
            milan: "9f056bee44377e29308cb5ffa895bdfb62d18881fa6bed8d6f075b0204089cb9".to_owned(),
            genoa: "429a69c9422aa258ee4d8db5fcda9c6470ef15f8cd5a9cebd6cbc7d90b863831".to_owned(),
            turin: "4f125410563a2ab9a50356f9243f6fe0b6f73de98603f53f90339c70e9d7ad08".to_owned(),
        }
    }

    pub(crate) fn check_intel(&self, root: &X509Certificate<'_>) -> Result<(), Refusal> {
        check(root, &self.intel)
    }

    pub(crate) fn check_amd(
        &self,
        product: Product,
        root: &X509Certificate<'_>,
    ) -> Result<(), Refusal> {
        let pinned = match product {
            Product::Milan => &self.milan,
            Product::Genoa => &self.genoa,
            Product::Turin => &self.turin,
        };
        check(root, pinned)
    }
}

fn check(root: &X509Certificate<'_>, pinned: &str) -> Result<(), Refusal> {
    expect("root key", hex::encode(digest(&SHA256, root.public_key().raw)).as_str(), pinned)
}
