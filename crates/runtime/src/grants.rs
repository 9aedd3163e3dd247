//! Answers evidence with a grant, if the evidence satisfies the policy.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use davy_attest::{AmdCollateral, Channel, CodeDigest, Evidence, Measurement, Need, Policy};
use davy_catalog::{Catalog, Usage};
use davy_error::{Error, Result};
use davy_sealed::grant::Grant;
use davy_sealed::random_id;
use davy_wire::ObjectName;

use crate::attest::CollateralCache;
use crate::options::Options;
use crate::owners::JointOwners;
use crate::report::Enclaves;

/// The digest of the enclave that is installed with this client, which the default policy accepts.
#[derive(Clone)]
pub struct InstalledEnclave {
    enclave: PathBuf,
    digest: Arc<OnceLock<Result<CodeDigest>>>,
}

/// One job's keys, which are sealed to each enclave whose evidence satisfies the policy.
pub struct Grants<'a> {
    catalog: &'a Catalog,
    pub grant: Grant,
    usages: &'a [Usage],
    /// The measurements for which `usages` have been committed.
    recorded: tokio::sync::Mutex<Vec<Measurement>>,
    /// The job's owners, or `None` if the job is this owner's alone.
    pub owners: Option<&'a JointOwners>,
    installed: &'a InstalledEnclave,
    policy: Option<Policy>,
    allow_simulated: bool,
    has_image: bool,
    collateral: CollateralCache<'a>,
    granted: Mutex<Enclaves>,
}

impl InstalledEnclave {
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
            CodeDigest::from_file(&self.enclave)
                .map_err(|cause| Error::unreadable(&self.enclave, cause))
        };
        self.digest.get_or_init(hash).clone()
    }
}

impl<'a> Grants<'a> {
    pub fn new(
        catalog: &'a Catalog,
        grant: Grant,
        usages: &'a [Usage],
        owners: Option<&'a JointOwners>,
        installed: &'a InstalledEnclave,
        options: &'a Options,
    ) -> Result<Self> {
        let policy = options.policy()?;
        if policy.is_none() {
            installed.prepare();
        }
        Ok(Self {
            catalog,
            grant,
            usages,
            recorded: Default::default(),
            owners,
            installed,
            policy,
            allow_simulated: options.allow_simulated,
            has_image: options.image.is_some(),
            collateral: CollateralCache::new(catalog.home.folder(), &options.roots, None),
            granted: Mutex::default(),
        })
    }

    /// Returns every owner's grant, in order, for an enclave whose host is this client's child.
    pub async fn for_own_child(&self, evidence: &[u8]) -> Result<Vec<Vec<u8>>> {
        let Some(owners) = self.owners else {
            return Ok(vec![self.answer(evidence, self.local_channel()).await?]);
        };
        // In a joint job a simulated enclave needs `--allow-simulated` from this owner too.
        let own = self.answer(evidence, Channel::Store).await?;
        let (job, request) = (self.grant.job.id, random_id());
        owners.store.put(&ObjectName::evidence(job).child(request), evidence.to_vec()).await?;
        let mut grants = owners.grants(job, request).await?;
        grants.insert(owners.own_index, own);
        Ok(grants)
    }

    /// Verifies an enclave's evidence, and returns this owner's grant sealed to that enclave.
    pub async fn answer(&self, evidence: &[u8], channel: Channel) -> Result<Vec<u8>> {
        let (evidence, policy) = (Evidence::from_bytes(evidence)?, self.policy()?);
        let (platform, quote) = (evidence.platform()?, evidence.quote());
        // Only a policy that lists the platform lets evidence cause a request.
        policy.check_platform(platform)?;
        let needs =
            Need::candidates(platform, quote, &AmdCollateral::in_table(evidence.certificates()))?;
        let cache = policy.collateral_cache(platform);
        let collateral = self.collateral.collateral(quote, &needs, cache).await?;

        let job = &self.grant.job.id.0;
        let enclave =
            self.collateral.verifier().verify(&evidence, &collateral, job, channel, &policy)?;
        self.record(enclave.measurement()).await?;
        let sealed = self.grant.seal(self.catalog.home.secret(), &enclave)?;
        self.granted
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .add(&Enclaves::from_verified(&enclave));
        Ok(sealed)
    }

    /// Returns the enclaves that have been granted the job.
    pub fn enclaves(&self) -> Enclaves {
        self.granted.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Commits the job's use of this owner's tables, once for each measurement in the run. It fails
    /// if an offer has been replaced since the approval, or if a budget is spent.
    async fn record(&self, measurement: &Measurement) -> Result<()> {
        let mut recorded = self.recorded.lock().await;
        if !recorded.contains(measurement) {
            for usage in self.usages {
                self.catalog.record_grant(usage, &measurement.0).await?;
            }
            recorded.push(measurement.clone());
        }
        Ok(())
    }

    /// Returns how far to trust a child's evidence. A user who names an image expects hardware,
    /// unless their own policy lists none.
    fn local_channel(&self) -> Channel {
        let expects_hardware =
            self.has_image && self.policy.as_ref().is_none_or(Policy::accepts_hardware);
        if expects_hardware { Channel::Image } else { Channel::OwnChild }
    }

    /// Returns the user's policy, or else one that accepts only the installed enclave, simulated.
    fn policy(&self) -> Result<Policy> {
        let mut policy = self.policy.clone().unwrap_or_default();
        if self.policy.is_none() {
            let alone = [self.catalog.home.secret().owner()];
            let owners = self.owners.map_or(&alone[..], |owners| &owners.all);
            let owners = owners.iter().map(|owner| owner.0);
            policy.simulated.push(Measurement::simulated(self.installed.digest()?, owners));
        }
        policy.allow_remote_simulated = self.allow_simulated;
        Ok(policy)
    }
}
