//! Hands one message to a browser's push service: encrypted for the device (RFC 8291), and signed (RFC 8292).

use std::{
    collections::HashMap,
    sync::Mutex,
    time::{Duration, SystemTime},
};

use anyhow::{Context, anyhow};
use data_encoding::BASE64URL_NOPAD;
use pleat_protocol::{Millis, access::Subscription, keys::Bytes, message::encode};
use reqwest::{Response, header};
use ring::{
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair},
};
use serde::Serialize;
use sha2::{Digest, Sha256};
use url::{Position, Url};

use crate::{clock, http, lock};

/// Those of Chrome, Safari, Firefox and Edge. Each takes its subdomains too.
const KNOWN_HOSTS: [&str; 4] =
    ["fcm.googleapis.com", "push.apple.com", "push.services.mozilla.com", "notify.windows.com"];

pub const MAX_ENDPOINT_LEN: usize = 2048;
const ANSWER_LIMIT: Duration = Duration::from_secs(15);

/// How long the service keeps a message for a device that is off.
pub const TIME_TO_LIVE: Duration = Duration::from_secs(24 * 3600);

/// A token may last a day, and Apple asks for a new one at most hourly. It is renewed halfway.
const TOKEN_LIFETIME: Millis = 12 * 3600 * 1000;

#[derive(Debug, PartialEq)]
pub enum Delivery {
    Accepted,
    Gone,
    /// Worth another try, no sooner than the service says.
    Later {
        why: String,
        after: Option<Duration>,
    },
    Failed {
        why: String,
    },
}

#[derive(Default)]
pub struct Sender {
    /// Each with when it was made, by the sender's key and the service's origin.
    tokens: Mutex<HashMap<(Bytes<65>, String), (Millis, String)>>,
}

#[derive(Serialize)]
struct Claims<'a> {
    aud: &'a str,
    exp: u64,
    sub: &'a str,
}

/// The endpoint comes from a device, so it may lead only to a push service. Plain HTTP is for a listed one on loopback.
pub fn endpoint(subscription: &Subscription, listed: &[String]) -> Option<Url> {
    let url = Url::parse(&subscription.endpoint).ok().filter(|url| url.as_str().len() <= MAX_ENDPOINT_LEN)?;
    let authority = &url[Position::BeforeUsername..Position::AfterPort];
    let is_known = url.username().is_empty()
        && url.password().is_none()
        && KNOWN_HOSTS.iter().any(|known| format!(".{authority}").ends_with(&format!(".{known}")));
    let is_listed = listed.iter().any(|host| host.eq_ignore_ascii_case(authority));
    let is_safe = url.scheme() == "https" || url.scheme() == "http" && http::is_loopback(&url);
    (is_safe && (is_known || is_listed)).then_some(url)
}

impl Sender {
    pub async fn send(
        &self,
        endpoint: Url,
        subscription: &Subscription,
        tag: &str,
        json: Vec<u8>,
    ) -> Delivery {
        let request = match self.request(endpoint, subscription, tag, json) {
            Ok(request) => request,
            Err(error) => {
                return Delivery::Failed { why: format!("{error:#}. Turn notifications off and on again.") };
            }
        };
        match request.send().await {
            Ok(response) => judge(&response),
            Err(_) => {
                Delivery::Later { why: "The computer cannot reach the push service.".into(), after: None }
            }
        }
    }

    fn request(
        &self,
        endpoint: Url,
        subscription: &Subscription,
        tag: &str,
        json: Vec<u8>,
    ) -> anyhow::Result<reqwest::RequestBuilder> {
        let device = web_push_native::p256::PublicKey::from_sec1_bytes(&subscription.p256dh.0).ok();
        let body = device
            .and_then(|device| web_push_native::encrypt(json, &device, &subscription.auth.0.into()).ok());
        let token = self.token(subscription, endpoint.origin().ascii_serialization())?;
        // The service reads this header, so it must not tell which session.
        let topic = Sha256::new().chain_update(subscription.auth.0).chain_update(tag).finalize();
        Ok(http::client_for(&endpoint)?
            .post(endpoint)
            .timeout(ANSWER_LIMIT)
            .header(header::AUTHORIZATION, format!("vapid t={token}, k={}", subscription.sender_public))
            .header(header::CONTENT_ENCODING, "aes128gcm")
            .header(header::CONTENT_TYPE, "application/octet-stream")
            .header("ttl", TIME_TO_LIVE.as_secs())
            .header("urgency", "high")
            .header("topic", BASE64URL_NOPAD.encode(&topic[..24]))
            .body(body.context("The device's key cannot be used")?))
    }

    fn token(&self, subscription: &Subscription, origin: String) -> anyhow::Result<String> {
        let (mut tokens, now, key) = (lock(&self.tokens), clock::now(), (subscription.sender_public, origin));
        tokens.retain(|_, (made_at, _)| now.abs_diff(*made_at) < TOKEN_LIFETIME / 2);
        if let Some((_, token)) = tokens.get(&key) {
            return Ok(token.clone());
        }
        // Apple refuses a subject that is not a real address.
        let app = subscription.app.as_str();
        let sub = if app.starts_with("https:") { app } else { "mailto:pleat@example.com" };
        let claims = encode(&Claims { aud: &key.1, exp: (now + TOKEN_LIFETIME) / 1000, sub });
        let signed = [br#"{"typ":"JWT","alg":"ES256"}"#, &claims[..]]
            .map(|part| BASE64URL_NOPAD.encode(part))
            .join(".");
        let (secret, public, random) =
            (subscription.sender_secret.0, subscription.sender_public.0, SystemRandom::new());
        let pair = EcdsaKeyPair::from_private_key_and_public_key(
            &ECDSA_P256_SHA256_FIXED_SIGNING,
            &secret,
            &public,
            &random,
        );
        let signature = pair.ok().and_then(|pair| pair.sign(&random, signed.as_bytes()).ok());
        let signature = signature.ok_or_else(|| anyhow!("The device's signing key cannot be used"))?;
        let token = format!("{signed}.{}", BASE64URL_NOPAD.encode(signature.as_ref()));
        tokens.insert(key, (now, token.clone()));
        Ok(token)
    }
}

fn judge(response: &Response) -> Delivery {
    let status = response.status().as_u16();
    match status {
        200..300 => Delivery::Accepted,
        404 | 410 => Delivery::Gone,
        401 | 403 => Delivery::Failed {
            why: format!(
                "The push service refused our key ({status}). Check the computer's clock, or turn notifications off \
                 and on again."
            ),
        },
        429 | 500.. => {
            let asked = response.headers().get(header::RETRY_AFTER).and_then(|value| value.to_str().ok());
            Delivery::Later {
                why: format!("The push service is busy ({status})."),
                after: asked.and_then(wait),
            }
        }
        _ => Delivery::Failed {
            why: format!("The push service refused the message ({status}). Update Pleat."),
        },
    }
}

/// `Retry-After` is in seconds, or a date.
fn wait(asked: &str) -> Option<Duration> {
    let until = || httpdate::parse_http_date(asked).ok()?.duration_since(SystemTime::now()).ok();
    asked.parse().ok().map(Duration::from_secs).or_else(until)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_push_service_is_ever_written_to() {
        let allows = |url: &str| {
            let (point, app) = (Bytes([0; 65]), String::new());
            let (auth, sender_secret) = (Bytes([0; 16]), Bytes([0; 32]));
            let subscription = Subscription {
                endpoint: url.into(),
                p256dh: point,
                auth,
                sender_public: point,
                sender_secret,
                app,
            };
            endpoint(&subscription, &["127.0.0.1:9".into(), "push.example".into()]).is_some()
        };
        for good in [
            "https://web.push.apple.com/a",
            "https://fcm.googleapis.com:443/a",
            "http://127.0.0.1:9/a",
            "https://push.example",
        ] {
            assert!(allows(good), "{good}");
        }
        for bad in [
            "http://fcm.googleapis.com/a",
            "https://fcm.googleapis.com:8443/a",
            "https://fcm.googleapis.com.example/a",
            "https://notpush.apple.com/a",
            "https://fcm.googleapis.com@other.example/a",
            "http://127.0.0.1:10/a",
            "http://push.example/a",
        ] {
            assert!(!allows(bad), "{bad}");
        }
        let of_len = |len: usize| format!("{:a<len$}", "https://push.example/");
        assert!(allows(&of_len(2048)) && !allows(&of_len(2049)));
    }

    #[test]
    fn a_wait_may_be_given_as_a_date() {
        let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
        assert!((3000..=3600).contains(&wait(&in_an_hour).unwrap().as_secs()));
        assert_eq!((wait("7"), wait("soon")), (Some(Duration::from_secs(7)), None));
    }
}
