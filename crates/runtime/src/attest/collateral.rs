//! Fetches collateral (the vendors' certificates and revocation lists), and keeps it in the home.
//!
//! Kept collateral is verified at each use, like fetched. It is kept only once it has vouched
//! for a real quote, so forged evidence cannot fill the folder.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use davy_attest::{Collateral, Need, Refusal, Roots, Verifier};
use davy_error::{Error, Kind, Result};
use davy_store::web::{self, WebError};
use futures::future::try_join_all;
use tempfile::NamedTempFile;
use tokio::sync::Mutex;

use super::services::{Reply, assemble, urls};

/// How long a fetch may take: well within the time for which an enclave waits for its grant.
const FETCH_TIMEOUT: Duration = Duration::from_secs(30);

pub struct CollateralCache<'a> {
    folder: PathBuf,
    roots: &'a Roots,
    /// The time to verify at. `None` reads the clock after each fetch, because AMD dates a
    /// certificate when it is asked for.
    at: Option<i64>,
    /// Makes enclaves that ask at once take turns, so that the same collateral is fetched once.
    turn: Mutex<()>,
}

impl<'a> CollateralCache<'a> {
    pub fn new(home: &Path, roots: &'a Roots, at: Option<i64>) -> Self {
        Self { folder: home.join("collateral"), roots, at, turn: Mutex::default() }
    }

    pub fn verifier(&self) -> Verifier<'a> {
        Verifier { roots: self.roots, now: self.at.unwrap_or_else(super::now) }
    }

    /// Returns collateral under which `quote` is authentic, trying each of `needs` in turn.
    pub async fn collateral(
        &self,
        quote: &[u8],
        needs: &[Need],
        cache: Option<&str>,
    ) -> Result<Collateral> {
        let _turn = self.turn.lock().await;
        let mut needs: Vec<_> = needs.iter().map(|need| (need, urls(need, cache))).collect();
        needs.sort_by_key(|(_, urls)| !urls.iter().all(|url| self.path(url).exists()));
        let mut outcome = Ok(Collateral::None);
        for (need, urls) in &needs {
            let attempt = self.kept_or_fresh(quote, need, urls).await;
            match (&outcome, attempt) {
                (_, Ok(collateral)) => return Ok(collateral),
                (Err(_), Err(error)) if matches!(error.caused_by(), Some(Refusal::Unknown(_))) => {}
                (_, failed) => outcome = failed,
            }
        }
        outcome
    }

    async fn kept_or_fresh(
        &self,
        quote: &[u8],
        need: &Need,
        urls: &[String],
    ) -> Result<Collateral> {
        let kept: Vec<_> = urls.iter().map(|url| self.kept(url)).collect();
        let any_kept = kept.iter().any(Option::is_some);
        let refusal = match self.complete(quote, need, urls, kept).await {
            Err(refusal) if any_kept && refusal.is(Kind::Attestation) => refusal,
            outcome => return outcome,
        };
        // What was kept may have expired, been damaged, or be older than the chip's patches.
        match self.complete(quote, need, urls, vec![None; urls.len()]).await {
            Err(error)
                if error.is(Kind::Environment)
                    && !matches!(refusal.caused_by(), Some(Refusal::Dates { .. })) =>
            {
                Err(refusal)
            }
            outcome => outcome,
        }
    }

    /// Fetches the replies that `kept` lacks, checks `quote` against them all, and keeps the new ones.
    async fn complete(
        &self,
        quote: &[u8],
        need: &Need,
        urls: &[String],
        kept: Vec<Option<Reply>>,
    ) -> Result<Collateral> {
        let replies = urls.iter().zip(&kept).map(|(url, kept)| kept_or_fetched(url, kept.clone()));
        let replies = try_join_all(replies).await?;
        let collateral = assemble(need, &replies)?;
        self.verifier().authenticate(quote, &collateral)?;
        for ((url, reply), _) in urls.iter().zip(&replies).zip(&kept).filter(|(_, k)| k.is_none()) {
            if let Err(cause) = self.keep(url, reply) {
                tracing::warn!(cause = %cause.kind(), "collateral is not kept, and will be fetched again");
            }
        }
        Ok(collateral)
    }

    fn kept(&self, url: &str) -> Option<Reply> {
        serde_json::from_slice(&fs::read(self.path(url)).ok()?).ok()
    }

    fn keep(&self, url: &str, reply: &Reply) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let mut file = NamedTempFile::new_in(&self.folder)?;
        file.write_all(&serde_json::to_vec(reply)?)?;
        Ok(file.persist(self.path(url)).map(drop)?)
    }

    fn path(&self, url: &str) -> PathBuf {
        self.folder.join(blake3::hash(url.as_bytes()).to_hex().as_str())
    }
}

async fn kept_or_fetched(url: &str, kept: Option<Reply>) -> Result<Reply> {
    if let Some(reply) = kept {
        return Ok(reply);
    }
    web::get(url, FETCH_TIMEOUT).await.map(Reply::from).map_err(|error| match error {
        WebError::Unknown(status) => Refusal::Unknown(format!("{url} answered {status}")).into(),
        WebError::Failed(cause) => Error::environment(format!(
            "cannot fetch collateral from {url}: {cause}. No key is released without it: check the \
             network, or name a cache as `collateral` in the policy"
        )),
    })
}
