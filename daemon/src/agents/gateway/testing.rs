//! What must hold for any wire format, and the means to test one.

use pleat_protocol::context::{
    Change, Edit, Engine,
    history::{History, Kind, Message, Obstacle},
    op::{Actor, Op},
};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use serde_json::Value;

use super::{Api, Purpose, request::Request};
use crate::agents::testing::replace_nth;

/// A prompt, the text and number of calls of each step towards its answer, and whether a note precedes it.
pub type Turn = (String, Vec<(String, usize)>, bool);

/// Two blocks, and which op to try on them.
pub type Attempt = (Index, Index, u8);

pub fn seeded() -> ProptestConfig {
    ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

pub fn turns() -> impl Strategy<Value = Vec<Turn>> {
    let words = || r#"[ab]([é"\\\n😀 ]{0,3}c)?"#;
    let steps = prop::collection::vec((words(), 1..3_usize), 0..3);
    prop::collection::vec((words(), steps, prop::bool::weighted(0.2)), 1..5)
}

pub fn attempts() -> impl Strategy<Value = Vec<Attempt>> {
    prop::collection::vec((any::<Index>(), any::<Index>(), 0..4_u8), 1..6)
}

fn read(api: &dyn Api, body: &str, earlier: Option<&Request>) -> Option<Request> {
    Request::read(api, Purpose::Turn, body.to_owned().into(), earlier).ok().flatten()
}

pub fn history(api: &dyn Api, body: &str) -> History {
    read(api, body, None).unwrap().history()
}

/// The body after a person's ops, with the engine that planned it.
pub fn steered(api: &dyn Api, body: &str, ops: impl FnOnce(&Engine) -> Vec<Op>) -> (String, Engine) {
    let (request, mut engine) = (read(api, body, None).unwrap(), Engine::default());
    engine.sync(&request.history());
    [Change::Steering(true), Change::Tail(0)].into_iter().for_each(|change| _ = engine.change(change));
    let ops = ops(&engine);
    engine.transact(Actor::Human, None, ops);
    (request.edited(api, &engine.plan()).unwrap(), engine)
}

pub fn fold(id: &str, digest: &str) -> Op {
    Op::Fold { id: id.into(), digest: Some(digest.into()) }
}

/// Checks that the edited body says what the engine planned, and keeps all that must be kept. It returns that body.
pub fn check_edits(api: &dyn Api, body: &str, attempts: &[Attempt]) -> String {
    assert_eq!(steered(api, body, |_| Vec::new()).0, body);
    let (edited, engine) = steered(api, body, |engine| {
        let id = |index: &Index| index.get(engine.blocks()).id.to_string();
        let op = |(one, other, kind): &Attempt| match kind {
            0 | 1 => Op::Fold { id: id(one), digest: None },
            _ => Op::Group { first: id(one), last: id(other), summary: (*kind == 3).then(String::new) },
        };
        attempts.iter().map(op).collect()
    });
    let (was, is) = (history(api, body), history(api, &edited));
    let said = |messages: &[std::sync::Arc<Message>]| {
        let parts = messages.iter().flat_map(|message| message.parts.iter().map(|part| (message.role, part)));
        parts
            .map(|(role, it)| (role, it.call.clone(), it.is_error, it.text.trim().to_owned()))
            .collect::<Vec<_>>()
    };
    assert_eq!(said(&is.messages), said(&engine.plan().wire(&was.messages)));
    // A note that a drop brings to the front then reads as a part of the preamble.
    assert!(is.preamble.system.as_deref().unwrap().starts_with(was.preamble.system.as_deref().unwrap()));
    assert_eq!(edited.matches("_context>").count(), body.matches("_context>").count());
    let signed = |history: &History| {
        let parts = history.messages.iter().flat_map(|message| message.parts.clone());
        parts.filter(|part| part.fixed == Some(Obstacle::Signed)).collect::<Vec<_>>()
    };
    assert!(signed(&is).iter().all(|part| signed(&was).contains(part)));
    assert_eq!(read(api, &edited, read(api, body, None).as_ref()).unwrap().history(), is);
    // Nothing that is kept from earlier requests may show in a later one.
    let earlier = read(api, body, read(api, &edited, None).as_ref()).unwrap();
    let mut other = engine.plan();
    for edit in &mut other.edits {
        if let Edit::Fold { text, .. } = edit {
            *text = "another digest".into();
        }
    }
    earlier.edited(api, &other).unwrap();
    assert_eq!(read(api, body, Some(&earlier)).unwrap().edited(api, &engine.plan()).unwrap(), edited);
    edited
}

/// Whatever stands in the place of one of its values, a body is either refused or can be edited.
pub fn check_damage(api: &dyn Api, mut body: Value, mut n: usize, with: &Value) {
    replace_nth(&mut body, &mut n, with);
    let body = body.to_string();
    let Some(request) = read(api, &body, None) else { return };
    let mut engine = Engine::default();
    engine.sync(&request.history());
    engine.change(Change::Tail(0)).unwrap();
    let ops = engine.blocks().iter().map(|block| fold(&block.id, "folded")).collect();
    engine.transact(Actor::Human, None, ops);
    if let Some(edited) = request.edited(api, &engine.preview()) {
        serde_json::from_str::<Value>(&edited).unwrap();
    }
}

/// A line for each message.
pub fn outline(history: &History) -> String {
    let line = |message: &std::sync::Arc<Message>| {
        let parts = message.parts.iter().map(|part| match (&part.id, part.kind) {
            (Some(id), Kind::ToolCall | Kind::ToolResult) => format!(" [{id} {}]", part.text),
            _ => format!(" [{} {}]", part.kind.word(), part.text),
        });
        let stays = if message.stays.is_some() { ", stays" } else { "" };
        format!("{:?}{stays}:{}\n", message.role, parts.collect::<String>())
    };
    format!("{:?}\n{}", history.preamble.system, history.messages.iter().map(line).collect::<String>())
}
