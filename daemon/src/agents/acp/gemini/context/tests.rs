use expect_test::expect;
use pleat_protocol::document::Chosen;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{SUBSCRIPTION, contents::Contents, prepare, window::Record};
use crate::{
    agents::{
        acp::gemini::user_settings::UserSettings,
        adapter::Start,
        gateway::{Api, Purpose, testing::*},
        route::Window,
        testing::odd_values,
    },
    process::Environment,
};

fn result(id: &str, key: &str, text: &str) -> Value {
    json!({"functionResponse": {"id": id, "name": "run", "response": {key: text}}})
}

/// Each is a role and its parts. The record puts a `prefix` before the ids of calls.
fn messages(turns: &[Turn], prefix: &str) -> Vec<(&'static str, Vec<Value>)> {
    let mut messages = Vec::new();
    for (turn, (prompt, steps, has_note)) in turns.iter().enumerate() {
        let notes = [(turn == 0).then_some("<session_context>"), has_note.then_some("<hook_context>")];
        let texts = notes.into_iter().flatten().chain([prompt.as_str()]);
        messages.push(("user", texts.map(|text| json!({"text": text})).collect()));
        for (step, (words, calls)) in steps.iter().enumerate() {
            let ids =
                (0..*calls).map(|call| (format!("{prefix}{turn}.{step}.{call}"), ["output", "error"][call]));
            let call = |(id, _)| json!({"functionCall": {"id": id, "name": "run", "args": {}}, "thoughtSignature": "c2ln"});
            messages
                .push(("model", [json!({"text": words})].into_iter().chain(ids.clone().map(call)).collect()));
            messages.push(("user", ids.map(|(id, key)| result(&id, key, words)).collect()));
        }
        messages.push(("model", vec![json!({"text": prompt})]));
    }
    messages.push(("user", vec![json!({"text": "Go on"})]));
    messages
}

fn body(turns: &[Turn]) -> Value {
    let contents = messages(turns, "").into_iter().map(|(role, parts)| json!({"parts": parts, "role": role}));
    json!({"contents": contents.collect::<Value>(), "generationConfig": {}})
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_edited_request_says_what_was_planned_in_alternating_roles(turns in turns(), attempts in attempts()) {
        let edited: Value = serde_json::from_str(&check_edits(&Contents, &body(&turns).to_string(), &attempts)).unwrap();
        let contents = edited["contents"].as_array().unwrap();
        assert!(contents.iter().zip(["user", "model"].iter().cycle()).all(|(content, role)| content["role"] == *role));
        let parts = contents.iter().flat_map(|content| content["parts"].as_array().unwrap());
        assert!(parts.filter(|part| part["functionCall"].is_object()).all(|part| part["thoughtSignature"] == "c2ln"));
    }

    #[test]
    fn the_record_and_a_request_agree(turns in turns()) {
        let mut record = Record::default();
        for (id, (role, parts)) in messages(&turns, "run__").into_iter().enumerate() {
            let calls: Vec<_> = parts.iter().filter_map(|part| part.get("functionCall")).collect();
            let line = match role {
                "user" => json!({"id": id.to_string(), "type": "user", "content": parts}),
                _ => json!({"id": id.to_string(), "type": "gemini", "content": parts[0]["text"], "toolCalls": calls}),
            };
            record.handle_line(&line.to_string());
        }
        assert_eq!(record.history(None), history(&Contents, &body(&turns).to_string()));
    }

    #[test]
    fn no_value_out_of_place_does_harm(turns in turns(), n in 1..120_usize, with in odd_values()) {
        check_damage(&Contents, body(&turns), n, &with);
    }
}

#[test]
fn a_fold_changes_no_other_byte() {
    let body = r#"{"contents": [{"role":"model", "parts":[{"text": "cut \ud83d", "thoughtSignature":"\u0041"}], "new":1.50},
        {"parts":[{"functionResponse":{"id":"1","response":{"error":"no"},"parts":[{"inlineData":{}}],"new":1e3}}]}] }"#;
    let body = body.replace("\n        ", "");
    let (edited, _) =
        steered(&Contents, &body, |engine| engine.blocks().iter().map(|it| fold(&it.id, "less")).collect());
    let expected = body
        .replace(r"cut \ud83d", "less")
        .replace(r#""no""#, r#""less""#)
        .replace(r#"{"inlineData":{}}"#, "");
    assert_eq!(edited, expected);
}

#[test]
fn subagents_and_routing_are_left_alone() {
    let is_ours = |purpose, prompt: &str, tool: &str| {
        let (prompt, tools) =
            (json!({"parts": [{"text": prompt}]}), json!([{"functionDeclarations": [{"name": tool}]}]));
        let body = json!({"contents": [], "systemInstruction": prompt, "tools": tools}).to_string();
        Contents.outline(purpose, &body).unwrap().is_some()
    };
    assert!(is_ours(Purpose::Turn, "Help.", "glob") && !is_ours(Purpose::Turn, "Help.", "complete_task"));
    assert!(
        is_ours(Purpose::Compaction, "Write a <state_snapshot>.", "")
            && !is_ours(Purpose::Compaction, "Route.", "")
    );
}

#[test]
fn the_record_follows_what_is_revised_removed_and_rewound() {
    let user = |id: &str, part: Value| json!({"id": id, "type": "user", "content": [part]});
    let calls = json!([{"id": "1", "name": "run"}, {"id": "2", "name": "run", "result": [result("2", "output", "old")]}]);
    let lines = [
        user("gone", json!({"text": "Summed up"})),
        json!({"id": "calls", "type": "gemini", "content": "", "thoughts": [{}], "toolCalls": calls}),
        user("result", result("1", "output", "long at first")),
        json!({"id": "info", "type": "info", "content": "Not for the model"}),
        user("summary", json!({"text": "<state_snapshot></state_snapshot>"})),
        json!({"$patch": {"removeIds": ["gone"], "orderIds": ["summary", "calls", "result"]}}),
        json!({"$patch": {"updates": [{"id": "result", "content": [result("1", "output", "short")]}]}}),
        user("undone", json!({"text": "Undone"})),
        json!({"$rewindTo": "undone"}),
    ];
    let mut record = Record::default();
    lines.iter().for_each(|line| record.handle_line(&line.to_string()));
    let history = record.history(None);
    expect![[r#"
        None
        User, stays: [reply <state_snapshot></state_snapshot>]
        Assistant: [c:1 null] [c:2 null]
        User: [r:2 old] [r:1 short]
    "#]]
    .assert_eq(&outline(&history));
    assert_eq!(&**history.messages[2].parts[1].recalled(), "long at first");
}

#[test]
fn what_cannot_be_chained_to_is_refused() {
    let obstacle = |method: &str, variables: &str| {
        let home = tempfile::tempdir().unwrap();
        let (folder, own) = (home.path().to_str().unwrap(), home.path().join(".gemini"));
        std::fs::create_dir(&own).unwrap();
        std::fs::write(
            own.join("settings.json"),
            json!({"security": {"auth": {"selectedType": method}}}).to_string(),
        )
        .unwrap();
        std::fs::write(own.join(".env"), variables).unwrap();
        let environment = &Environment::of(&[("HOME", folder)]);
        let (chosen, own_files, (resume, local_model, tools, door)) =
            (&Chosen::default(), home.path(), Default::default());
        let start = Start {
            folder,
            is_trusted: true,
            resume,
            chosen,
            local_model,
            for_menu: false,
            aside: None,
            environment,
            own_files,
            tools,
            door,
        };
        prepare(&start, &UserSettings::read(environment, folder), environment).err().unwrap_or_default()
    };
    assert_eq!(obstacle("gemini-api-key", "HTTPS_PROXY=proxy.invalid:8080"), "");
    assert_eq!(obstacle("oauth-personal", ""), SUBSCRIPTION);
    assert!(obstacle("vertex-ai", "").contains("API keys only"));
    assert!(obstacle("gateway", "GOOGLE_GEMINI_BASE_URL=ftp://own.invalid").contains("base URL"));
    assert!(obstacle("gemini-api-key", "all_proxy=socks5://proxy.invalid").contains("proxy only"));
}
