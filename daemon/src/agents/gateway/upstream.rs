//! The provider that the agent would have spoken to, and the way there.

use std::{error::Error, path::PathBuf, time::Duration};

use axum::{
    body::Body,
    http::{self, HeaderMap, header, request::Parts},
    response::Response,
};
use bytes::Bytes;
use reqwest::{Certificate, Client, NoProxy, Proxy};
use tokio::{sync::OnceCell, task::spawn_blocking};
use url::Url;

use super::network::{first_of, hosts_without_proxy};
use crate::{
    http::{builder_for, is_loopback},
    process::Environment,
};

/// A reply has no limit here. The agent has its own, and hangs up.
const CONNECT_LIMIT: Duration = Duration::from_secs(10);

/// They name files of certificates to trust, as behind a company's proxy.
const CERTIFICATE_VARIABLES: [&str; 3] = ["CODEX_CA_CERTIFICATE", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"];

/// These are about one connection, and not about the message.
const HOP_HEADERS: [&str; 6] =
    ["connection", "keep-alive", "proxy-connection", "te", "trailer", "transfer-encoding"];

/// It has no `Debug`, since a URL may hold a password.
pub struct Upstream {
    base: Url,
    proxy: Option<Proxy>,
    certificates: Vec<PathBuf>,
    client: OnceCell<Client>,
}

impl Upstream {
    /// The first of `proxy_variables` that is set names the proxy. The error says why it cannot be chained to.
    pub fn new(base: &str, environment: &Environment, proxy_variables: &[&str]) -> Result<Self, String> {
        let is_web = |url: &Url| matches!(url.scheme(), "http" | "https");
        let base =
            Url::parse(base).ok().filter(|url| is_web(url) && url.query().or(url.fragment()).is_none());
        let base = base.ok_or(
            "Pleat's gateway needs the provider's base URL to be an http or https address with no query.",
        )?;
        let proxy = first_of(environment, proxy_variables).filter(|_| !is_loopback(&base)).map(|named| {
            let named = if named.contains("://") { named.to_owned() } else { format!("http://{named}") };
            let proxy = Url::parse(&named).ok().filter(is_web).and_then(|url| Proxy::all(url).ok());
            let proxy = proxy.ok_or("Pleat's gateway can go through an http or https proxy only.")?;
            Ok::<_, String>(proxy.no_proxy(hosts_without_proxy(environment).and_then(NoProxy::from_string)))
        });
        let certificates =
            CERTIFICATE_VARIABLES.iter().filter_map(|name| environment.get(name)).map(Into::into).collect();
        Ok(Self { base, proxy: proxy.transpose()?, certificates, client: OnceCell::new() })
    }

    /// The reply streams, and dropping it hangs up. The error is for the user.
    pub(super) async fn forward(&self, head: Parts, body: Bytes) -> Result<Response, String> {
        let client = self.client.get_or_try_init(|| self.new_client()).await?;
        let rest = head.uri.path_and_query().map_or("/", |rest| rest.as_str());
        let url = format!("{}{rest}", self.base.as_str().trim_end_matches('/'));
        let mut headers = head.headers;
        drop_hop_headers(&mut headers);
        headers.remove(header::HOST);
        headers.remove(header::CONTENT_LENGTH);
        let sent = client.request(head.method, url).headers(headers).body(body).send().await;
        let mut response = http::Response::from(sent.map_err(|error| self.explain(&error.without_url()))?);
        drop_hop_headers(response.headers_mut());
        Ok(response.map(Body::new))
    }

    async fn new_client(&self) -> Result<Client, String> {
        let (base, proxy, files) = (self.base.clone(), self.proxy.clone(), self.certificates.clone());
        let build = move || {
            // The daemon's own proxy need not be the session's.
            let builder = builder_for(&base).no_proxy().connect_timeout(CONNECT_LIMIT);
            let bundles = files.iter().filter(|file| file.is_file()).flat_map(std::fs::read);
            let certificates = bundles.flat_map(|bundle| Certificate::from_pem_bundle(&bundle)).flatten();
            proxy
                .into_iter()
                .fold(builder, reqwest::ClientBuilder::proxy)
                .tls_certs_merge(certificates)
                .build()
        };
        spawn_blocking(build)
            .await
            .map_err(|error| self.explain(&error))?
            .map_err(|error| self.explain(&error))
    }

    fn explain(&self, error: &(dyn Error + 'static)) -> String {
        let cause = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
        format!(
            "Pleat's gateway cannot reach the model's provider at {}: {cause}. Check that it is up, and your network \
             and proxy settings.",
            self.base.origin().ascii_serialization()
        )
    }
}

fn drop_hop_headers(headers: &mut HeaderMap) {
    HOP_HEADERS.into_iter().for_each(|name| _ = headers.remove(name));
}
