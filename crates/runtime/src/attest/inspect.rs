//! Checks evidence that has been saved in a folder. No key depends on the outcome.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use davy_attest::{
    AmdCollateral, Claims, Collateral, Need, Platform, Refusal, Roots, Verifier, to_der,
};
use davy_error::{Error, Result, refuse};

use super::{CollateralCache, now, read_policy};

const MAX_FILE_LEN: u64 = 1 << 20;
const AMD_CERTIFICATES: [&str; 6] = ["vcek", "vlek", "ask", "asvk", "ark", "cert_chain"];

pub struct Inspection<'a> {
    pub folder: &'a Path,
    /// The time to verify at, in seconds since 1970. `None` is now.
    pub at: Option<i64>,
    /// The policy's file. `None` accepts any enclave that the vendor vouches for, unless it is a
    /// debug enclave.
    pub policy: Option<&'a Path>,
    /// The home in which to keep fetched collateral. With `None`, it must be in the folder.
    pub fetch_into: Option<&'a Path>,
    pub roots: &'a Roots,
}

impl Inspection<'_> {
    pub async fn run(&self) -> Result<Claims> {
        let policy = self.policy.map(read_policy).transpose()?;
        let (platform, quote) = self.quote()?;
        let collateral = match self.fetch_into {
            Some(home) => {
                policy.iter().try_for_each(|policy| policy.check_platform(platform))?;
                let needs = Need::candidates(platform, &quote, &self.objects(&AMD_CERTIFICATES)?)?;
                let cache = policy.as_ref().and_then(|policy| policy.collateral_cache(platform));
                CollateralCache::new(home, self.roots, self.at)
                    .collateral(&quote, &needs, cache)
                    .await?
            }
            None if platform == Platform::Snp => Collateral::Amd(AmdCollateral {
                certificates: self.objects(&AMD_CERTIFICATES)?,
                revocations: self.objects(&["crl"])?.pop(),
            }),
            None => self.intel_collateral()?,
        };
        let verifier = Verifier { roots: self.roots, now: self.at.unwrap_or_else(now) };
        let claims = verifier.authenticate(&quote, &collateral)?;
        policy.iter().try_for_each(|policy| policy.judge(&claims))?;
        Ok(claims)
    }

    fn quote(&self) -> Result<(Platform, Vec<u8>)> {
        let folder = self.folder.display();
        match (self.read("quote.bin")?, self.read("report.bin")?) {
            (Some(quote), None) => Ok((Platform::from_intel_quote(&quote), quote)),
            (None, Some(report)) => Ok((Platform::Snp, report)),
            _ => refuse!(
                "{folder} must be a folder with either quote.bin (SGX or TDX) or report.bin (SEV-SNP)"
            ),
        }
    }

    fn intel_collateral(&self) -> Result<Collateral> {
        let Some(json) = self.read("collateral.json")? else {
            refuse!("{} has no collateral.json; add it, or pass --fetch", self.folder.display());
        };
        let unusable = |_| Refusal::Collateral("collateral.json");
        Ok(Collateral::Intel(serde_json::from_slice(&json).map_err(unusable)?))
    }

    /// Returns the certificates or revocation lists in the `.der` and `.pem` files with these stems.
    fn objects(&self, stems: &[&str]) -> Result<Vec<Vec<u8>>> {
        let mut objects = Vec::new();
        for name in stems.iter().flat_map(|stem| ["der", "pem"].map(|end| format!("{stem}.{end}")))
        {
            match self.read(&name)?.as_deref().map(to_der) {
                Some(found) if found.is_empty() => {
                    return Err(Refusal::Collateral("DER or PEM in one of its files").into());
                }
                found => objects.extend(found.unwrap_or_default()),
            }
        }
        Ok(objects)
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let (path, mut bytes) = (self.folder.join(name), Vec::new());
        match File::open(&path).and_then(|file| file.take(MAX_FILE_LEN + 1).read_to_end(&mut bytes))
        {
            Ok(len) if len as u64 > MAX_FILE_LEN => Err(Refusal::Malformed.into()),
            Ok(_) => Ok(Some(bytes)),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(Error::unreadable(&path, cause)),
        }
    }
}
