//! Joins each viewer's WebSocket to one stream of its daemon's connection, and serves the app.
//!
//! Invariant: payloads are opaque here. The relay holds no session keys, writes nothing about its users to disk, and
//! logs neither routes, addresses nor payloads. [`pleat_protocol::envelope`] describes what it says to each side.

mod addresses;
mod admission;
mod daemon;
mod fallback;
mod frames;
mod http;
mod limits;
mod metrics;
mod quic;
pub mod routes;
mod sockets;
mod tls;
pub mod tokens;
mod viewer;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context;
use axum::http::HeaderName;
use futures_util::future::{OptionFuture, join};
use pleat_protocol::envelope::RelayInfo;
use tokio::{net::TcpListener, sync::Semaphore};
use tokio_rustls::TlsAcceptor;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::{
    addresses::Addresses,
    fallback::Calls,
    metrics::Metrics,
    routes::{Goodbye, Routes},
    sockets::Sockets,
    tls::Certificate,
    tokens::TokenKey,
};
pub use self::{limits::Limits, tls::Source};

/// Time to tell every peer that we are leaving, well inside the five seconds that some hosts allow.
const GOODBYE_DEADLINE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Options {
    /// For QUIC, if that is not the address for TCP.
    pub quic_address: Option<SocketAddr>,
    pub metrics_address: Option<SocketAddr>,
    /// Without one it speaks plain HTTP, and its QUIC certificate is self-signed.
    pub certificate: Option<Source>,
    /// Without one it admits any daemon.
    pub token_key: Option<TokenKey>,
    /// The host that daemons dial, if the operator has said.
    pub host: Option<String>,
    /// Where a proxy in front puts the client's address.
    pub address_header: Option<HeaderName>,
    pub limits: Limits,
}

/// A relay that holds its ports.
pub struct Relay {
    address: SocketAddr,
    listener: TcpListener,
    metrics_listener: Option<TcpListener>,
    endpoint: quinn::Endpoint,
    certificate: Option<Certificate>,
    tls: Option<TlsAcceptor>,
    shared: Arc<Shared>,
}

/// What the daemons' side and the viewers' side both need.
struct Shared {
    info: RelayInfo,
    limits: Limits,
    token_key: Option<TokenKey>,
    host: Option<String>,
    address_header: Option<HeaderName>,
    routes: Routes,
    calls: Calls,
    addresses: Arc<Addresses>,
    metrics: Metrics,
    /// One permit for each viewer that the whole relay may still take.
    seats: Arc<Semaphore>,
    /// The same for daemons, and for those that have yet to prove a route.
    places: Arc<Semaphore>,
    handshakes: Arc<Semaphore>,
    stopping: CancellationToken,
    /// WebSockets, which are told when the relay stops.
    sockets: TaskTracker,
}

impl Relay {
    /// Takes `address` for both TCP and UDP. Port 0 picks one that is free for both.
    pub async fn bind(address: SocketAddr, options: Options) -> anyhow::Result<Self> {
        let Options { quic_address, metrics_address, certificate, token_key, host, address_header, limits } =
            options;
        let Sockets { address, tcp, udp } = Sockets::bind(address, quic_address).await?;
        let metrics_listener = OptionFuture::from(metrics_address.map(TcpListener::bind)).await.transpose();
        let metrics_listener = metrics_listener.context("Cannot listen on the address of --metrics")?;
        let certificate = certificate.map(Certificate::new).transpose()?;
        let resolver = certificate.as_ref().map(|certificate| certificate.resolver.clone());
        let tls = resolver.clone().map(tls::acceptor).transpose()?;
        let quic_port = udp.local_addr()?.port();
        let (endpoint, fingerprint) = quic::listen(udp, resolver).context("Cannot set up QUIC")?;
        let shared = Arc::new(Shared {
            info: RelayInfo { quic_port, fingerprint, needs_token: token_key.is_some() },
            limits,
            token_key,
            host,
            address_header,
            routes: Routes::default(),
            calls: Calls::default(),
            addresses: Arc::new(Addresses::new(&limits)),
            metrics: Metrics::default(),
            seats: Arc::new(Semaphore::new(limits.viewers)),
            places: Arc::new(Semaphore::new(limits.daemons)),
            handshakes: Arc::new(Semaphore::new(limits.pending_handshakes)),
            stopping: CancellationToken::new(),
            sockets: TaskTracker::new(),
        });
        Ok(Self { address, listener: tcp, metrics_listener, endpoint, certificate, tls, shared })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `shutdown`, and then tells its peers, so that they dial again without waiting to time out.
    pub async fn serve(self, shutdown: impl Future<Output = ()>) -> anyhow::Result<()> {
        let shared = &self.shared;
        let reporting = self.metrics_listener.map(|listener| metrics::serve(listener, shared.clone()));
        let renewing = self.certificate.map(|certificate| certificate.upkeep);
        let outcome = tokio::select! {
            never = http::accept_all(self.listener, self.tls, shared) => match never {},
            never = shared.addresses.forget_the_quiet() => match never {},
            Some(never) = OptionFuture::from(reporting) => match never {},
            Some(()) = OptionFuture::from(renewing) => Err(anyhow::anyhow!("The certificate can no longer be renewed")),
            () = daemon::accept_all(&self.endpoint, shared) => Err(anyhow::anyhow!("The UDP socket failed")),
            () = shutdown => Ok(()),
        };
        shared.stopping.cancel();
        shared.sockets.close();
        self.endpoint.close(Goodbye::ShuttingDown.code(), Goodbye::ShuttingDown.reason().as_bytes());
        _ = tokio::time::timeout(GOODBYE_DEADLINE, join(self.endpoint.wait_idle(), shared.sockets.wait()))
            .await;
        outcome
    }
}

/// Locks a mutex that is only ever held for a few plain statements, which leave it valid even if one panics.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
