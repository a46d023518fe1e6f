//! Every message that a release sent is still understood, with all of its fields.

#![allow(clippy::unwrap_used, reason = "helpers here fail a test by panicking, as the tests do")]

use std::fs;

use pleat_protocol::{
    deferred::Deferred,
    envelope::{FromRelay, ToRelay},
    link::PairingLink,
    message::{Reply, Request, ToClient, ToDaemon},
    token::Token,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

/// The lines of that file, in every release.
fn frozen(name: &str) -> Vec<String> {
    let releases = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/formats")).unwrap();
    let files = releases.map(|release| fs::read_to_string(release.unwrap().path().join(name)).unwrap());
    let lines: Vec<_> = files.collect::<String>().lines().map(String::from).collect();
    assert!(!lines.is_empty(), "{name}");
    lines
}

/// Whether `now` has all that `then` had. JSON within a string is looked into, since it may gain fields too.
fn keeps(now: &Value, then: &Value) -> bool {
    let inner = |text: &str| serde_json::from_str::<Value>(text).ok();
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(name, then)| now.get(name).is_some_and(|now| keeps(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| keeps(now, then))
        }
        (Value::String(now), Value::String(then)) if now != then => {
            inner(now).zip(inner(then)).is_some_and(|(now, then)| keeps(&now, &then))
        }
        _ => now == then,
    }
}

fn check<T: Serialize>(name: &str, read: impl Fn(&[u8]) -> T) {
    for line in frozen(name) {
        let now = serde_json::to_value(read(line.as_bytes())).unwrap();
        assert!(keeps(&now, &serde_json::from_str(&line).unwrap()), "{line}\nis now\n{now}");
    }
}

fn reread<T: Serialize + DeserializeOwned>(deferred: &mut Deferred<T>) {
    *deferred = Deferred::new(&deferred.read().unwrap());
}

#[test]
fn a_lost_field_or_kind_is_noticed() {
    let then = serde_json::json!({"type": "a", "list": [{"inner": r#"{"x":1}"#}]});
    let now = |kind, inner| serde_json::json!({"type": kind, "list": [{"inner": inner, "new": 1}]});
    let nows = [now("a", r#"{"x":1,"y":2}"#), now("a", r#"{"y":2}"#), now("unknown", r#"{"x":1}"#)];
    assert_eq!(nows.map(|now| keeps(&now, &then)), [true, false, false]);
}

#[test]
fn what_an_app_sent() {
    check("to-daemon.jsonl", |json| {
        let mut message = ToDaemon::decode(json);
        match &mut message {
            ToDaemon::Input { input, .. } => reread(input),
            ToDaemon::Request { request: Request::Workspace { query, .. }, .. } => reread(query),
            ToDaemon::Request { request: Request::Context { query, .. }, .. } => reread(query),
            ToDaemon::Request { request: Request::Access { query }, .. } => reread(query),
            ToDaemon::Request { request: Request::Manage { query }, .. } => reread(query),
            _ => {}
        }
        message
    });
}

#[test]
fn what_a_daemon_sent() {
    check("to-app.jsonl", |json| {
        let mut message = ToClient::decode(json);
        match &mut message {
            ToClient::News { news } => reread(news),
            ToClient::Reply { reply, .. } => match reply {
                Reply::Settings { groups } => reread(groups),
                Reply::ModelServers { servers } => reread(servers),
                Reply::Workspace { answer } => reread(answer),
                Reply::Context { answer } => reread(answer),
                Reply::Access { answer } => reread(answer),
                Reply::Manage { answer } => reread(answer),
                Reply::TerminalSessions { list } => reread(list),
                Reply::Status { status } => reread(status),
                _ => {}
            },
            _ => {}
        }
        message
    });
}

#[test]
fn what_a_relay_and_a_daemon_said_and_printed() {
    check("from-relay.jsonl", FromRelay::decode);
    check("to-relay.jsonl", ToRelay::decode);
    for line in frozen("links.txt") {
        let as_link =
            || Some(PairingLink::from_fragment(&line)?.ok()?.to_url("").split_once('#')?.1.to_owned());
        assert_eq!(line.parse::<Token>().ok().map(String::from).or_else(as_link), Some(line.clone()));
    }
}
