//! The app, built and embedded, for the daemon and the relay to serve.
//!
//! Invariant: whoever serves it, every response carries a strict policy.

use axum::{
    Router,
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::{AppendHeaders, IntoResponse, Response},
    routing::get,
};

/// The two pages come first.
pub static ASSETS: &[Asset] = include!(concat!(env!("OUT_DIR"), "/assets.rs"));

/// The app's routes, and the page for each.
pub static PAGES: [(&str, &Asset); 3] = [("", &ASSETS[0]), ("new", &ASSETS[0]), ("s/{id}", &ASSETS[1])];

/// The page runs only its own code, loads nothing from elsewhere, and reaches only its origin and relays.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; \
    img-src 'self' data: blob:; connect-src 'self' wss: ws://127.0.0.1:* ws://localhost:*; base-uri 'self'; \
    manifest-src 'self'; form-action 'none'; frame-src 'self'; frame-ancestors 'none'";

/// For the outer frame of an artifact. The inner one inherits it, and `frame-src` keeps that from going anywhere.
const SANDBOX_POLICY: &str = "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline'; \
    style-src 'unsafe-inline'; img-src data: blob:; font-src data:; media-src data: blob:; frame-src 'none'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'self'";

/// Serves the app's files, and its page for every route that the app has. Merge it into a server's own routes;
/// it brings the fallback, which answers 404.
pub fn router() -> Router {
    let routes = PAGES.into_iter().chain(ASSETS.iter().map(|asset| (asset.path, asset)));
    let router = routes.fold(Router::new(), |router, (path, asset)| {
        router.route(&format!("/{path}"), get(async move |request: HeaderMap| asset.respond(&request)))
    });
    router.fallback(async || (StatusCode::NOT_FOUND, policy(CONTENT_POLICY), "Pleat has no such page.\n"))
}

fn policy(content: &'static str) -> [(&'static str, &'static str); 3] {
    [
        ("content-security-policy", content),
        ("x-content-type-options", "nosniff"),
        ("referrer-policy", "no-referrer"),
    ]
}

pub struct Asset {
    /// Relative to the app. One under `assets/` holds a hash of the content, so it may be cached for ever.
    pub path: &'static str,
    pub plain: &'static [u8],
    content_type: &'static str,
    /// Only a release build takes the time to compress.
    brotli: Option<&'static [u8]>,
}

impl Asset {
    /// What any host must send with it.
    pub fn headers(&self) -> Vec<(&'static str, &'static str)> {
        let is_sandbox = self.path.ends_with("/sandbox.html");
        let caching =
            if self.path.starts_with("assets/") { "public, max-age=31536000, immutable" } else { "no-cache" };
        let mut headers = vec![("content-type", self.content_type), ("cache-control", caching)];
        headers.extend(policy(if is_sandbox { SANDBOX_POLICY } else { CONTENT_POLICY }));
        headers.extend(is_sandbox.then_some(("x-dns-prefetch-control", "off")));
        headers
    }

    fn respond(&self, request: &HeaderMap) -> Response {
        let packed = self.brotli.filter(|_| accepts_brotli(request));
        let encoding =
            [("vary", "accept-encoding")].into_iter().chain(packed.map(|_| ("content-encoding", "br")));
        let body = Response::new(axum::body::Body::from(packed.unwrap_or(self.plain)));
        (AppendHeaders(self.headers().into_iter().chain(encoding)), body).into_response()
    }
}

fn accepts_brotli(request: &HeaderMap) -> bool {
    let offers = request.get_all(header::ACCEPT_ENCODING).iter().flat_map(HeaderValue::to_str);
    offers.flat_map(|offers| offers.split(',')).any(|offer| {
        let (name, weight) = offer.split_once(';').unwrap_or((offer, "q=1"));
        name.trim() == "br" && weight.trim().trim_start_matches("q=").parse().is_ok_and(|q: f32| q > 0.0)
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use axum::{body::Body, http::Request};
    use tower::ServiceExt;

    use super::*;

    async fn fetch(path: &str) -> Response {
        router().oneshot(Request::get(path).body(Body::empty()).unwrap()).await.unwrap()
    }

    #[tokio::test]
    async fn every_response_carries_the_policy() {
        for (path, status) in
            [("/", 200), ("/new", 200), ("/s/abc", 200), ("/sw.js", 200), ("/s", 404), ("/assets/x", 404)]
        {
            let response = fetch(path).await;
            assert_eq!(response.status(), status, "{path}");
            for (name, value) in policy(CONTENT_POLICY) {
                assert_eq!(response.headers()[name], value, "{path}");
            }
        }
    }

    #[tokio::test]
    async fn the_page_is_always_checked_and_what_it_names_is_kept_for_ever() {
        assert_eq!(fetch("/").await.headers()[header::CACHE_CONTROL], "no-cache");
        let page = str::from_utf8(ASSETS[0].plain).unwrap();
        let named: BTreeSet<_> = page.split('"').filter(|part| part.starts_with("assets/")).collect();
        assert!(named.iter().any(|path| path.ends_with("/app.wasm")));
        for path in named {
            assert!(
                fetch(&format!("/{path}")).await.headers()[header::CACHE_CONTROL]
                    .to_str()
                    .unwrap()
                    .contains("immutable")
            );
        }
    }

    #[test]
    fn brotli_goes_only_to_those_who_take_it() {
        let asset = Asset { path: "/a", content_type: "text/css", plain: b"plain", brotli: Some(b"packed") };
        for (offer, packed) in [("gzip, br", true), ("br;q=0.5", true), ("br; q=0", false), ("gzip", false)] {
            let request = HeaderMap::from_iter([(header::ACCEPT_ENCODING, HeaderValue::from_static(offer))]);
            assert_eq!(
                asset.respond(&request).headers().contains_key(header::CONTENT_ENCODING),
                packed,
                "{offer}"
            );
        }
    }
}
