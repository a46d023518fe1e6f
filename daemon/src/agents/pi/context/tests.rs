//! `session.jsonl` was written by the real program. The browser tests run the bridge itself.

use expect_test::expect;
use pleat_protocol::context::{
    Edit, Plan,
    history::{History, Role},
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{window::Tree, *};
use crate::agents::{
    adapter::Output,
    pi::wire::UiRequest,
    route::Window,
    testing::{odd_values, replace_nth},
};

const SESSION: &str = include_str!("../records/session.jsonl");

fn read(lines: impl IntoIterator<Item = impl ToString>, bookmark: Option<&str>) -> History {
    let mut tree = Tree::default();
    lines.into_iter().for_each(|line| tree.handle_line(&line.to_string()));
    tree.history(bookmark)
}

fn show(history: &History) -> String {
    let parts = history.messages.iter().flat_map(|message| &message.parts);
    parts.map(|part| format!("{} {:?}\n", part.kind.word(), part.text.lines().next().unwrap_or(""))).collect()
}

fn ask(hook: &mut Hook, question: impl ToString) -> Vec<String> {
    let mut out = Output::default();
    let request = UiRequest { placeholder: Some(question.to_string()), ..UiRequest::default() };
    hook.handle_request(request, &mut out);
    answers(out)
}

fn answers(out: Output) -> Vec<String> {
    let value =
        |line: &String| serde_json::from_str::<Value>(line).unwrap()["value"].as_str().unwrap().into();
    out.lines.iter().map(value).collect()
}

#[test]
fn the_window_follows_compactions_branches_and_the_bookmark() {
    expect![[r#"
        you "Summary."
        you "Ran `echo mine; exit 3`"
        you "Nap"
        call "{\"command\":\"echo go; sleep 100\"}"
        result "go"
        you "Fail"
    "#]]
    .assert_eq(&show(&read(SESSION.lines(), None)));
    let (left, live) = (read(SESSION.lines(), Some("b2ed3211")), read(SESSION.lines(), Some("ba03aaa9")));
    assert!(show(&left).ends_with("reply \"Both ran.\"\nyou \"Dead prompt\"\nreply \"Dead reply.\"\n"));
    assert!(show(&live).starts_with("you \"Run two\"\nthinking") && !show(&live).contains("Dead"));
    assert_eq!(live.usage.map(|usage| (usage.messages, usage.tokens)), Some((6, 100)));
}

#[test]
fn the_window_replays_changes_to_the_system_prompt_and_edits_by_extensions() {
    let message = |id, parent: Option<&str>, message| json!({"type": "message", "id": id, "parentId": parent, "message": message});
    let (read_tool, bash) = (json!({"name": "read"}), json!({"name": "bash", "description": "Runs it"}));
    let sections = json!({"z": "First", "gone": "Gone", "a": "Last"});
    let lines = [
        message("1", None, json!({"role": "system", "sections": sections, "toolsAdded": [read_tool, bash]})),
        message("2", Some("1"), json!({"role": "user", "content": "Secret"})),
        message("3", Some("2"), json!({"role": "user", "content": "Dropped"})),
        message(
            "4",
            Some("3"),
            json!({"role": "system", "sections": {"gone": null, "z": "New"}, "toolsRemoved": [read_tool]}),
        ),
        json!({"type": "context_edit", "id": "5", "parentId": "4", "targetId": "2", "replacement": {"content": "Hi"}}),
        json!({"type": "context_edit", "id": "6", "parentId": "5", "targetId": "3", "replacement": null}),
    ];
    let history = read(lines, None);
    assert_eq!(
        (show(&history).as_str(), history.preamble.system.as_deref()),
        ("you \"Hi\"\n", Some("New\n\nLast"))
    );
    assert_eq!(history.preamble.tool_tokens, said::tool_tokens(&bash));
}

#[test]
fn the_hook_takes_only_news_and_counts_edits_as_pi_does() {
    let (mut hook, said) = (Hook::default(), |role, text| json!({"role": role, "content": text}));
    let aborted = json!({"role": "assistant", "content": "Half", "stopReason": "aborted"});
    let first = json!({"kept": 0, "messages": [said("user", "One"), aborted, said("user", "Old")]});
    assert_eq!(ask(&mut hook, &first), ["off"]);
    assert!(hook.poll_departure().is_none());

    hook.set_steering(true);
    assert_eq!([ask(&mut hook, ""), ask(&mut hook, json!({"kept": 1, "messages": []}))], [["all"]; 2]);
    assert!(ask(&mut hook, first).is_empty());
    ask(&mut hook, json!({"kept": 2, "messages": [said("user", "Two"), said("assistant", "Three")]}));
    assert_eq!(show(&hook.poll_departure().unwrap().history), "you \"One\"\nyou \"Two\"\nreply \"Three\"\n");
    let edits = vec![
        Edit::Run { messages: 0..2, summary: Some((Role::User, "Both".into())) },
        Edit::Fold { message: 2, part: 0, text: "3".into() },
    ];
    let mut out = Output::default();
    hook.handle_plan(Plan { edits }, &mut out);
    let edits = r#"{"folds":[{"message":3,"part":0,"text":"3"}],"runs":[{"from":0,"to":3,"summary":["user","Both"]}]}"#;
    assert_eq!(answers(out), [edits]);
}

#[test]
fn the_rules_follow_the_model() {
    let rules = |api, id, thinks, is_managed| {
        let cost = json!({"input": 4, "cacheRead": 0.2, "cacheWrite": 0});
        let traits =
            json!({"api": api, "id": id, "cost": cost, "thinks": thinks, "hasManagedEffort": is_managed});
        serde_json::from_value::<Traits>(traits).unwrap().rules()
    };
    for (api, id, thinks, is_managed, reasoning) in [
        ("anthropic-messages", "claude-opus-5-5", true, true, Reasoning::Dropped),
        ("anthropic-messages", "claude-opus-5-5", false, true, Reasoning::Rejected),
        ("anthropic-messages", "~anthropic/claude-fable-latest", true, false, Reasoning::Rejected),
        ("anthropic-messages", "claude-sonnet-5", true, false, Reasoning::Kept),
        ("anthropic-messages", "claude-haiku-4-5-20251001", true, false, Reasoning::Kept),
        ("bedrock-converse-stream", "us.anthropic.claude-opus-5-5", true, false, Reasoning::Dropped),
        ("openai-codex-responses", "gpt-6.2", true, false, Reasoning::Dropped),
        ("openai-completions", "qwen3", true, false, Reasoning::Kept),
    ] {
        assert_eq!(
            rules(api, id, thinks, is_managed),
            Rules { reasoning, cache_read: 5, cache_write: 100 },
            "{id}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..Default::default() })]

    #[test]
    fn odd_lines_in_any_order_give_no_message_twice(
        lines in prop::collection::vec(prop::sample::select(SESSION.lines().collect::<Vec<_>>()), 0..40),
        mut nth in 0..300usize,
        odd in odd_values(),
    ) {
        let mut lines: Value = lines.iter().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
        replace_nth(&mut lines, &mut nth, &odd);
        let lines = lines.as_array().cloned().unwrap_or_default();
        prop_assert!(read(&lines, None).messages.len() <= lines.len());
    }
}
