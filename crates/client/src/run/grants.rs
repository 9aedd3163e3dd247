//! Answers evidence with a grant, if the evidence satisfies the policy.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use davy_attest::{
    AmdCollateral, Channel, CodeDigest, Evidence, Measurement, Need, Policy, VerifiedEnclave,
};
use davy_sealed::grant::Grant;
use davy_sealed::keys::RootSecret;

use crate::attest::{Shelf, read_policy};
use crate::{Error, Home, Result, Settings};

/// The digest of the enclave that is installed with this client, which the default policy accepts.
#[derive(Clone)]
pub struct Expectation {
    enclave: PathBuf,
    digest: Arc<OnceLock<Result<CodeDigest>>>,
}

/// One job's grant, ready for any enclave that proves itself.
pub struct Grants<'a> {
    owner: &'a RootSecret,
    pub grant: Grant,
    expectation: &'a Expectation,
    policy: Option<Policy>,
    allow_simulated: bool,
    shelf: Shelf<'a>,
    first: OnceLock<VerifiedEnclave>,
}

impl Expectation {
    pub fn new(enclave: &Path) -> Self {
        Self { enclave: enclave.to_owned(), digest: Arc::default() }
    }

    /// Hashes the binary while the enclave starts, which takes about as long.
    fn prepare(&self) {
        if self.digest.get().is_none() {
            let this = self.clone();
            std::thread::spawn(move || this.digest().ok());
        }
    }

    fn digest(&self) -> Result<CodeDigest> {
        let hash = || {
            CodeDigest::of_file(&self.enclave)
                .map_err(|cause| Error::unreadable(&self.enclave, cause))
        };
        self.digest.get_or_init(hash).clone()
    }
}

impl<'a> Grants<'a> {
    pub fn new(
        home: &'a Home,
        grant: Grant,
        expectation: &'a Expectation,
        settings: &'a Settings,
    ) -> Result<Self> {
        let policy = settings.policy.as_deref().map(read_policy).transpose()?;
        if policy.is_none() {
            expectation.prepare();
        }
        Ok(Self {
            owner: home.secret(),
            grant,
            expectation,
            policy,
            allow_simulated: settings.allow_simulated,
            shelf: Shelf::new(home.folder(), &settings.roots, None),
            first: OnceLock::new(),
        })
    }

    pub async fn answer(&self, evidence: &[u8], channel: Channel) -> Result<Vec<u8>> {
        let (evidence, policy) = (Evidence::from_bytes(evidence)?, self.policy()?);
        let (platform, quote) = (evidence.platform()?, evidence.quote());
        // Only a policy that lists the platform lets evidence cause a request.
        policy.check_platform(platform)?;
        let needs = Need::of(platform, quote, &AmdCollateral::in_table(evidence.certificates()))?;
        let cache = policy.collateral_cache(platform);
        let collateral = self.shelf.collateral(quote, &needs, cache).await?;

        let job = &self.grant.job.id.0;
        let enclave =
            self.shelf.verifier().verify(&evidence, &collateral, job, channel, &policy)?;
        let sealed = self.grant.seal(self.owner, &enclave)?;
        self.first.get_or_init(|| enclave);
        Ok(sealed)
    }

    /// The first enclave that was granted the job.
    pub fn enclave(&self) -> Option<&VerifiedEnclave> {
        self.first.get()
    }

    fn policy(&self) -> Result<Policy> {
        let mut policy = self.policy.clone().unwrap_or_default();
        if self.policy.is_none() {
            policy
                .simulated
                .push(Measurement::simulated(self.expectation.digest()?, [self.owner.owner().0]));
        }
        policy.allow_remote_simulated = self.allow_simulated;
        Ok(policy)
    }
}
