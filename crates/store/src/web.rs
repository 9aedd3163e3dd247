//! Fetches a page from a server that is trusted to be neither brief nor prompt.

use std::error::Error;
use std::time::Duration;

use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Client, StatusCode, redirect};

const MAX_BODY: usize = 1 << 20;
const TRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(250);

pub struct Page {
    headers: HeaderMap,
    pub body: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
pub enum WebError {
    /// The server answered 400 or 404: it does not have what was asked for.
    #[error("it answered {0}")]
    Unknown(StatusCode),
    #[error("{0}")]
    Failed(String),
}

/// Fetches `url`, and retries while the server is busy, all within `timeout`. Follows no redirect.
pub async fn get(url: &str, timeout: Duration) -> Result<Page, WebError> {
    let late = |_| WebError::Failed(format!("no whole answer came within {timeout:?}"));
    tokio::time::timeout(timeout, get_with_retries(url)).await.map_err(late)?
}

impl Page {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

pub(crate) fn install_tls_provider() {
    // Rustls deprecates this provider for lacking post-quantum key exchange. All that Davy sends
    // through it is sealed or public anyway.
    #[allow(deprecated)]
    let provider = rustls::crypto::ring::default_provider();
    if provider.install_default().is_err() {
        tracing::debug!("a TLS provider is installed already");
    }
}

async fn get_with_retries(url: &str) -> Result<Page, WebError> {
    install_tls_provider();
    let client = Client::builder().redirect(redirect::Policy::none()).build()?;
    let mut tries = 1;
    loop {
        let response = client.get(url).send().await?;
        let status = response.status();
        let is_busy = status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error();
        match status {
            StatusCode::OK => return read(response).await,
            StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND => {
                return Err(WebError::Unknown(status));
            }
            _ if is_busy && tries < TRIES => {
                let asked = response.headers().get(RETRY_AFTER);
                let asked = asked.and_then(|seconds| seconds.to_str().ok()?.parse().ok());
                tokio::time::sleep(asked.map_or(FIRST_PAUSE * tries, Duration::from_secs)).await;
            }
            _ => return Err(WebError::Failed(format!("it answered {status}"))),
        }
        tries += 1;
    }
}

async fn read(mut response: reqwest::Response) -> Result<Page, WebError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > MAX_BODY {
            return Err(WebError::Failed(format!("its answer is longer than {MAX_BODY} bytes")));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Page { headers: response.headers().clone(), body })
}

impl From<reqwest::Error> for WebError {
    fn from(error: reqwest::Error) -> Self {
        let first: &dyn Error = &error;
        let root = std::iter::successors(Some(first), |&cause| cause.source()).last();
        Self::Failed(davy_wire::order::printable(&root.unwrap_or(first).to_string()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_silent_server_is_given_up_on() {
        let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", silent.local_addr().unwrap());
        let error = get(&url, Duration::from_millis(200)).await.err().unwrap();
        assert_eq!(error.to_string(), "no whole answer came within 200ms");
    }
}
