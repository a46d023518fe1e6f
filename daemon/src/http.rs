//! The one HTTP client, and fetching a small document with it.

use std::time::Duration;

use reqwest::{Client, ClientBuilder, Response, StatusCode, redirect::Policy};
use rustls::crypto::CryptoProvider;
use url::{Host, Url};

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error("it answered {0}")]
    Status(StatusCode),
    #[error("the answer is too long")]
    TooLong,
    #[error(transparent)]
    Unreachable(reqwest::Error),
}

#[expect(deprecated, reason = "ring is the provider that Pleat is built with")]
pub fn tls_provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Without the URL, which may be a secret.
impl From<reqwest::Error> for FetchError {
    fn from(error: reqwest::Error) -> Self {
        Self::Unreachable(error.without_url())
    }
}

/// It honours `HTTPS_PROXY` and `NO_PROXY`. It follows no redirect, which could lead off HTTPS or take a key elsewhere.
pub fn client_for(url: &Url) -> Result<Client, FetchError> {
    Ok(builder_for(url).build()?)
}

pub fn builder_for(url: &Url) -> ClientBuilder {
    tls_provider().install_default().ok();
    let mut client = Client::builder().redirect(Policy::none());
    if is_loopback(url) {
        client = client.no_proxy();
    }
    if url.scheme() == "http" {
        // Reading the system's roots takes longer than the rest of start-up, and fails where there are none.
        client = client.tls_certs_only([]);
    }
    client
}

pub async fn get(
    url: &Url,
    key: Option<&str>,
    limit: Duration,
    max_len: usize,
) -> Result<Vec<u8>, FetchError> {
    let mut request = client_for(url)?.get(url.clone()).timeout(limit);
    if let Some(key) = key {
        request = request.bearer_auth(key);
    }
    body_of(request.send().await?, max_len).await
}

pub async fn body_of(mut response: Response, max_len: usize) -> Result<Vec<u8>, FetchError> {
    if !response.status().is_success() {
        return Err(FetchError::Status(response.status()));
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend(chunk);
        if body.len() > max_len {
            return Err(FetchError::TooLong);
        }
    }
    Ok(body)
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
