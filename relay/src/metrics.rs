//! Counts what the relay does, and serves the counts to Prometheus. None says anything of one user.

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use axum::{Router, http::header::CONTENT_TYPE, routing::get, serve::Listener};
use tokio::net::TcpListener;

use crate::{Shared, http};

#[derive(Default)]
pub struct Metrics {
    pub quic_daemons: Population,
    pub fallback_daemons: Population,
    pub viewers: Population,
    frames: AtomicU64,
    bytes: AtomicU64,
    refusals: [AtomicU64; REFUSALS.len()],
}

#[derive(Clone, Copy)]
pub enum Refusal {
    Address,
    Full,
    Proof,
    Slow,
    Token,
    Viewers,
}

/// The label of each [`Refusal`], in order.
const REFUSALS: [&str; 6] = ["address", "full", "proof", "slow", "token", "viewers"];

#[derive(Default)]
pub struct Population {
    now: AtomicU64,
    ever: AtomicU64,
}

/// Counted until it is dropped.
pub struct Member<'a>(&'a Population);

impl Population {
    pub fn enter(&self) -> Member<'_> {
        self.now.fetch_add(1, Relaxed);
        self.ever.fetch_add(1, Relaxed);
        Member(self)
    }
}

impl Drop for Member<'_> {
    fn drop(&mut self) {
        self.0.now.fetch_sub(1, Relaxed);
    }
}

impl Metrics {
    pub fn count_frame(&self, len: usize) {
        self.frames.fetch_add(1, Relaxed);
        self.bytes.fetch_add(len as u64, Relaxed);
    }

    pub fn count_refusal(&self, why: Refusal) {
        self.refusals[why as usize].fetch_add(1, Relaxed);
    }

    /// Counts one. It returns nothing, for the caller to pass on.
    pub fn refuse<T>(&self, why: Refusal) -> Option<T> {
        self.count_refusal(why);
        None
    }

    fn report(&self) -> String {
        let (quic, fallback) = (r#"{transport="quic"}"#, r#"{transport="websocket"}"#);
        let reasons = REFUSALS.map(|reason| format!(r#"{{reason="{reason}"}}"#));
        let refusals: Vec<_> = reasons.iter().map(String::as_str).zip(&self.refusals).collect();
        [
            family(
                "daemons",
                "Daemons connected.",
                &[(quic, &self.quic_daemons.now), (fallback, &self.fallback_daemons.now)],
            ),
            family(
                "daemons_admitted_total",
                "Daemons admitted.",
                &[(quic, &self.quic_daemons.ever), (fallback, &self.fallback_daemons.ever)],
            ),
            family("viewers", "Viewers connected.", &[("", &self.viewers.now)]),
            family("viewers_admitted_total", "Viewers admitted.", &[("", &self.viewers.ever)]),
            family("frames_total", "Frames passed on.", &[("", &self.frames)]),
            family("bytes_total", "Bytes in those frames.", &[("", &self.bytes)]),
            family("refusals_total", "Connections refused or cut off.", &refusals),
        ]
        .concat()
    }
}

fn family(name: &str, help: &str, samples: &[(&str, &AtomicU64)]) -> String {
    let (name, kind) =
        (format!("pleat_relay_{name}"), if name.ends_with("_total") { "counter" } else { "gauge" });
    let lines: Vec<_> =
        samples.iter().map(|(labels, value)| format!("{name}{labels} {}\n", value.load(Relaxed))).collect();
    format!("# HELP {name} {help}\n# TYPE {name} {kind}\n{}", lines.concat())
}

pub async fn serve(mut listener: TcpListener, shared: Arc<Shared>) -> Infallible {
    let limits = shared.limits;
    let report = async move || ([(CONTENT_TYPE, "text/plain; version=0.0.4")], shared.metrics.report());
    let router = Router::new().route("/metrics", get(report));
    loop {
        let (socket, _) = Listener::accept(&mut listener).await;
        tokio::spawn(http::serve_connection(socket, router.clone(), None, limits));
    }
}
