//! The loopback address at which one run of one session's agent reaches its context.
//!
//! Invariant: only a caller who knows the token gets any further, and the address dies with the run.

use std::{
    io,
    net::Ipv4Addr,
    sync::{Arc, OnceLock},
};

use axum::{
    Router,
    extract::Request,
    http::{StatusCode, header},
    middleware::{Next, from_fn},
    response::{IntoResponse, Response},
};
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Handle;
use crate::{
    lock,
    net::loopback::{self, Admits},
};

pub(super) const HIDDEN_PATH: &str = "/…";

pub struct Door {
    /// With the token as its path, and no slash at its end. It is a secret.
    pub url: String,
    pub context: Handle,
    routes: Arc<OnceLock<(Router, Admits)>>,
    path: String,
    _closes: DropGuard,
}

impl Door {
    pub async fn open(context: Handle) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        // Hex, since some agents expand what follows a dollar sign.
        let path = format!("/{}", uuid::Uuid::new_v4().simple());
        lock(&context.slot.traces).door_path = Some(path.clone());
        let url = format!("http://{}{path}", listener.local_addr()?);
        let (routes, closed) = (Arc::new(OnceLock::<(Router, Admits)>::new()), CancellationToken::new());
        let served = routes.clone();
        let serving =
            loopback::serve(listener, closed.clone(), move || served.get().cloned().unwrap_or_default());
        tokio::spawn(closed.clone().run_until_cancelled_owned(serving));
        Ok(Self { url, context, routes, path, _closes: closed.drop_guard() })
    }

    /// For the adapter to call once, before its agent starts. The routes' paths are without the token.
    pub fn serve(&self, routes: Router) {
        self.admit(routes, Admits::ThisUser);
    }

    /// The same without a look at whose each connection is, for an address that is on no command line and in no file.
    pub fn serve_by_token_alone(&self, routes: Router) {
        self.admit(routes, Admits::Anyone);
    }

    fn admit(&self, routes: Router, admits: Admits) {
        self.routes
            .set((Router::new().nest_service(&self.path, routes).layer(from_fn(refuse_pages)), admits))
            .ok();
    }

    /// For what the agent says, since it may name the address in an error.
    pub fn without_token(&self, text: &str) -> String {
        text.replace(&self.path, HIDDEN_PATH)
    }
}

/// A browser names the page that it acts for, and no agent does.
async fn refuse_pages(request: Request, next: Next) -> Response {
    if request.headers().contains_key(header::ORIGIN) {
        return StatusCode::FORBIDDEN.into_response();
    }
    next.run(request).await
}
