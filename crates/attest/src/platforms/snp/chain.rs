//! AMD's certificates: the root (ARK) signs the ASK and the ASVK, which sign VCEKs and VLEKs.

use x509_parser::asn1_rs::{FromDer, Ia5String, Oid};
use x509_parser::certificate::X509Certificate;

use crate::x509::{self, check_issued, common_name};
use crate::{AmdCollateral, Product, Refusal, Roots, SigningKey, Tcb};

/// The certificate of the key that signs reports.
pub(super) struct Leaf<'a> {
    pub der: &'a [u8],
    pub product: Product,
    certificate: X509Certificate<'a>,
}

impl<'a> Leaf<'a> {
    /// Finds the VCEK or VLEK among `certificates`, without verifying it.
    pub fn find(certificates: &'a [Vec<u8>], key: SigningKey) -> Option<Self> {
        let (der, certificate) = named(certificates, &format!("SEV-{key}"))?;
        let issuer = common_name(certificate.issuer());
        let product = Product::ALL.into_iter().find(|each| issuer == issuer_name(key, *each))?;
        Some(Self { der, product, certificate })
    }

    /// Checks the chain up to the pinned ARK, and the revocation list if the collateral has one.
    pub fn verify(
        &self,
        collateral: &AmdCollateral,
        roots: &Roots,
        now: i64,
    ) -> Result<(), Refusal> {
        let find = |what, name: &str| {
            Ok(named(&collateral.certificates, name).ok_or(Refusal::Collateral(what))?.1)
        };
        let (middle, top) = ("ASK or ASVK certificate", "ARK certificate");
        let issuer = find(middle, common_name(self.certificate.issuer()))?;
        let root = find(top, &format!("ARK-{}", self.product))?;
        roots.check_amd(self.product, &root)?;
        check_issued(top, &root, &root, now)?;
        check_issued(middle, &issuer, &root, now)?;
        check_issued("VCEK or VLEK certificate", &self.certificate, &issuer, now)?;

        // Only the issuer can be revoked. Every leaf has the serial number 0, and is superseded by
        // a new patch level instead.
        let Some(list) = &collateral.revocations else { return Ok(()) };
        let what = "revocation list";
        let list = x509::revocations(what, list, now)?;
        list.verify_signature(root.public_key()).map_err(|_| Refusal::Signature(what))?;
        match list.iter_revoked_certificates().any(|entry| *entry.serial() == issuer.serial) {
            true => Err(Refusal::Revoked(middle)),
            false => Ok(()),
        }
    }

    pub fn public_key(&self) -> &[u8] {
        &self.certificate.public_key().subject_public_key.data
    }

    pub fn tcb(&self) -> Option<Tcb> {
        let level = |part| Some(u8::from_der(self.extension(&[3, part])?).ok()?.1);
        let fmc = if self.product == Product::Turin { Some(level(9)?) } else { None };
        Some(Tcb {
            fmc,
            bootloader: level(1)?,
            tee: level(2)?,
            snp: level(3)?,
            microcode: level(8)?,
        })
    }

    /// Returns the chip id, which AMD has encoded both bare and as an OCTET STRING.
    pub fn chip(&self) -> Option<&[u8]> {
        let (value, len) = (self.extension(&[4])?, self.product.chip_len());
        if value.len() == len { Some(value) } else { value.strip_prefix(&[4, len as u8]) }
    }

    pub fn provider(&self) -> Option<String> {
        Some(Ia5String::from_der(self.extension(&[5])?).ok()?.1.string())
    }

    fn extension(&self, under_amd: &[u64]) -> Option<&[u8]> {
        let oid = Oid::from(&[&[1, 3, 6, 1, 4, 1, 3704, 1], under_amd].concat()).ok()?;
        Some(self.certificate.get_extension_unique(&oid).ok()??.value)
    }
}

fn issuer_name(key: SigningKey, product: Product) -> String {
    match key {
        SigningKey::Vcek => format!("SEV-{product}"),
        SigningKey::Vlek => format!("SEV-VLEK-{product}"),
    }
}

fn named<'a>(certificates: &'a [Vec<u8>], name: &str) -> Option<(&'a [u8], X509Certificate<'a>)> {
    let mut parsed =
        certificates.iter().filter_map(|der| Some((&der[..], x509::certificate(der)?)));
    parsed.find(|(_, certificate)| common_name(certificate.subject()) == name)
}
