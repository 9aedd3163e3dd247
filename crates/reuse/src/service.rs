//! The client of the result service.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::Duration;

use davy_attest::{AmdCollateral, Evidence, Need, Roots, VerifiedEnclave};
use davy_catalog::Catalog;
use davy_error::{Error, Result};
use davy_runtime::attest::CollateralCache;
use davy_sealed::keys::OwnerId;
use davy_sealed::random_id;
use davy_sealed::service::{
    Ask, Channel, Entry, Get, MAX_ENTRIES, MAX_MESSAGE, MAX_RESULT, Put, Reply, Request,
};
use davy_wire::Id;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::ledger;
use crate::policy::ReusePolicy;

/// The time allowed to connect, and for each exchange.
const TIMEOUT: Duration = Duration::from_secs(10);
/// The mark of values that come from no named table.
pub(super) const NO_TABLE: u32 = 0;

pub struct Service {
    link: Link,
    channel: Channel,
}

/// The connection to the service's host. A message is its length (4 bytes) and its bytes.
struct Link {
    address: String,
    stream: TcpStream,
}

impl Service {
    /// Connects and attests. Nothing but a random id is sent until the enclave has satisfied the
    /// policy.
    pub async fn connect(
        catalog: &Catalog,
        address: &str,
        policy: &ReusePolicy,
        allow_simulated: bool,
        roots: &Roots,
    ) -> Result<Self> {
        let (mut link, id) = (Link::open(address).await?, random_id());
        let evidence = Evidence::from_bytes(&link.exchange(&id.0).await?)?;
        let enclave = verify(catalog, &evidence, id, policy, allow_simulated, roots).await?;
        let (mut channel, greeting) = Channel::offer(catalog.home.secret(), &enclave)?;
        let welcome = link.exchange(&greeting).await.map_err(|cause| {
            Error::environment(format!("{cause}; it may not admit this home's public key"))
        })?;
        channel.open::<Reply>(welcome)?;
        Ok(Self { link, channel })
    }

    /// Gives each entry that one of `writers` has to `take`, and returns how many were damaged.
    pub async fn get(
        &mut self,
        mut tags: &[[u8; 32]],
        writers: &[OwnerId],
        mut take: impl FnMut(Entry) -> Result<()>,
    ) -> Result<u64> {
        let mut damaged = 0_u64;
        while !tags.is_empty() {
            let get = Get {
                tags: tags.iter().take(MAX_ENTRIES).flatten().copied().collect(),
                writers: writers.iter().flat_map(|writer| writer.0).collect(),
            };
            let reply = self.ask(Ask::Get(get)).await?;
            reply.entries.into_iter().try_for_each(&mut take)?;
            damaged = damaged.saturating_add(reply.damaged.into());
            tags = tags.get(reply.answered.max(1) as usize..).unwrap_or_default();
        }
        Ok(damaged)
    }

    /// Sends entries to the service. `origins` are the marks of the tables that the inputs came
    /// from.
    pub async fn put(&mut self, entries: Vec<Entry>, origins: &[u32]) -> Result<()> {
        let (entries, too_large): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|entry| entry.sealed.len() <= MAX_RESULT);
        if !too_large.is_empty() {
            tracing::info!("some results are too large to share");
        }
        let mut entries = entries.into_iter().peekable();
        while entries.peek().is_some() {
            let put = Put::filled(&mut entries, origins);
            if self.ask(Ask::Put(put)).await?.over_quota {
                return Err(Error::environment("they exceed this home's whole quota".to_owned()));
            }
        }
        Ok(())
    }

    async fn ask(&mut self, ask: Ask) -> Result<Reply> {
        let request = self.channel.seal(&Request { ask: Some(ask) });
        Ok(self.channel.open(self.link.exchange(&request).await?)?)
    }
}

/// Records in the home that a service is about to get values from these tables, and returns their
/// origins. A later `DELETE` then finds the service, whatever its own settings are.
pub fn remember(catalog: &Catalog, policy: &ReusePolicy, marks: &[u32]) -> Result<Vec<u32>> {
    let origins = if marks.is_empty() { vec![NO_TABLE] } else { marks.to_vec() };
    for origin in &origins {
        let name = format!("{origin:x}.{}", blake3::hash(policy.text.as_bytes()));
        let path = services_folder(catalog).join(name);
        ledger::write(&path, &policy.text).map_err(|cause| Error::unwritable(&path, cause))?;
    }
    Ok(origins)
}

/// Asks each recorded service to remove this home's entries of one origin, or of all.
pub async fn withdraw(catalog: &Catalog, only: Option<u32>) -> Result<()> {
    // The home has written to each of them, so it has already accepted their platforms.
    let (allow_simulated, roots) = (true, Roots::vendors());
    let mut outcome = Ok(());
    let folder = services_folder(catalog);
    for path in ledger::files_in(&folder).map_err(|cause| Error::unreadable(&folder, cause))? {
        let origin = path.file_stem().and_then(|stem| u32::from_str_radix(stem.to_str()?, 16).ok());
        let Some(origin) =
            origin.filter(|origin| only.is_none_or(|only| [only, NO_TABLE].contains(origin)))
        else {
            continue;
        };
        let withdrawn = async {
            let policy = ReusePolicy::read(&path)?;
            if let Some(address) = &policy.service {
                let mut service =
                    Service::connect(catalog, address, &policy, allow_simulated, &roots).await?;
                service.ask(Ask::Withdraw(origin)).await?;
            }
            fs::remove_file(&path).map_err(|cause| Error::unwritable(&path, cause))
        };
        outcome = outcome.and(withdrawn.await.map_err(|cause| {
            Error::environment(format!(
                "{cause}. If it is gone for good, delete {}",
                path.display()
            ))
        }));
    }
    outcome
}

impl Link {
    async fn open(address: &str) -> Result<Self> {
        let connect = async {
            let stream = TcpStream::connect(address).await?;
            stream.set_nodelay(true).map(|()| stream)
        };
        Ok(Self { address: address.to_owned(), stream: with_timeout(address, connect).await? })
    }

    async fn exchange(&mut self, message: &[u8]) -> Result<Vec<u8>> {
        let Self { address, stream } = self;
        let exchange = async {
            stream.write_all(&[&(message.len() as u32).to_le_bytes(), message].concat()).await?;
            let len = stream.read_u32_le().await? as usize;
            if len > MAX_MESSAGE {
                return Err(io::Error::other("its reply is too long"));
            }
            let mut reply = vec![0; len];
            stream.read_exact(&mut reply).await.map(|_| reply)
        };
        with_timeout(address, exchange).await
    }
}

async fn with_timeout<T>(address: &str, work: impl Future<Output = io::Result<T>>) -> Result<T> {
    let outcome = tokio::time::timeout(TIMEOUT, work).await;
    outcome.unwrap_or(Err(ErrorKind::TimedOut.into())).map_err(|cause| {
        Error::environment(match cause.kind() {
            ErrorKind::UnexpectedEof => format!("the service at {address} closed the connection"),
            _ => format!("the service at {address} failed: {cause}"),
        })
    })
}

async fn verify(
    catalog: &Catalog,
    evidence: &Evidence,
    id: Id,
    policy: &ReusePolicy,
    allow_simulated: bool,
    roots: &Roots,
) -> Result<VerifiedEnclave> {
    let mut policy = policy.attestation.clone();
    policy.allow_remote_simulated = allow_simulated;
    if let Some(warning) = policy.warning() {
        catalog.warnings.add(format!("for the result service, {warning}"));
    }
    let (platform, quote) = (evidence.platform()?, evidence.quote());
    policy.check_platform(platform)?;
    let needs =
        Need::candidates(platform, quote, &AmdCollateral::in_table(evidence.certificates()))?;
    let cache = CollateralCache::new(catalog.home.folder(), roots, None);
    let collateral = cache.collateral(quote, &needs, policy.collateral_cache(platform)).await?;
    // Anyone may answer on the network, so its evidence is trusted no more than the store's.
    let open = davy_attest::Channel::Store;
    Ok(cache.verifier().verify(evidence, &collateral, &id.0, open, &policy)?)
}

fn services_folder(catalog: &Catalog) -> PathBuf {
    ledger::folder(catalog).join("services")
}
