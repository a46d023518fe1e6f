//! The browser tests have the real program rewrite its conversation. These are for sizes and faults beyond them.

use std::{path::Path, sync::Arc};

use pleat_protocol::context::{
    Edit, Plan,
    history::{History, Obstacle, Part, Role, Usage},
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{ANNOUNCEMENT, Facts, KEPT_ORIGINAL, refusal, rewrite::words, window::Transcript};
use crate::agents::route::{Held, Piece, Rewriter, Window};

const RECORDED: &str = include_str!("../records/transcript.jsonl");

fn read(lines: &[impl AsRef<str>]) -> Transcript {
    let mut transcript = Transcript::new(Path::new("/nowhere/the-id.jsonl"));
    lines.iter().for_each(|line| transcript.handle_line(line.as_ref()));
    transcript
}

fn outline(history: &History) -> String {
    let spoken = history.messages.iter().flat_map(|message| &message.parts);
    let label = |text: &str| text.lines().next().unwrap_or_default().chars().take(12).collect::<String>();
    spoken.map(|part| label(&part.text)).collect::<Vec<_>>().join("|")
}

/// Writes rows as Claude Code does, each with its number as its id.
#[derive(Default)]
struct Writer(Vec<Value>);

impl Writer {
    fn add(&mut self, mut row: Value) {
        (row["uuid"], row["parentUuid"]) =
            (self.0.len().to_string().into(), self.0.last().map_or(Value::Null, |it| it["uuid"].clone()));
        self.0.push(row);
    }

    /// Five rows: a prompt, thinking, a call, its result and a reply.
    fn turn(&mut self, result: Value) {
        let (n, usage) = (self.0.len(), json!({"input_tokens": 7, "cache_read_input_tokens": 70}));
        let reply = |id, block| json!({"type": "assistant", "message": {"id": format!("{id}{n}"), "usage": usage, "content": [block]}});
        let result = json!({"type": "tool_result", "tool_use_id": format!("c{n}"), "content": result});
        self.add(json!({"type": "user", "message": {"content": "Go"}}));
        self.add(reply("a", json!({"type": "thinking", "thinking": "Hm", "signature": "s"})));
        self.add(reply("a", json!({"type": "tool_use", "id": format!("c{n}"), "name": "Bash", "input": {}})));
        self.add(json!({"type": "user", "message": {"content": [result]}}));
        self.add(reply("b", json!({"type": "text", "text": "Done"})));
    }

    /// What a hook's answer leaves: these rows of the first turn again, with a digest for its result.
    fn fold(&mut self, is_ours: bool) {
        self.add(json!({"type": "system", "pluginRow": {"name": if is_ours { ANNOUNCEMENT } else { "other.row" }}}));
        self.add(json!({"type": "system", "subtype": "compact_boundary"}));
        for n in 0..5 {
            let mut row = self.0[n].clone();
            if n == 3 {
                (row["rowSource"], row["message"]["content"][0]["content"]) =
                    ("hook".into(), "digest".into());
            } else {
                row["copyOf"] = n.to_string().into();
            }
            self.add(row);
        }
    }

    fn lines(&self) -> Vec<String> {
        self.0.iter().map(Value::to_string).collect()
    }
}

fn folding(message: usize) -> Plan {
    Plan { edits: vec![Edit::Fold { message, part: 0, text: "digest".into() }] }
}

fn held(ids: impl IntoIterator<Item = usize>) -> Vec<Held> {
    ids.into_iter().map(|id| Held { id: id.to_string(), is_reasoning: id % 5 == 1 }).collect()
}

fn show(pieces: Option<Vec<Piece>>) -> String {
    let show = |piece| match piece {
        Piece::Kept(at) => at.to_string(),
        Piece::Made(message) if message.parts[0].call.is_some() => message.parts[0].text.to_string(),
        Piece::Made(message) => words(&message),
    };
    pieces.into_iter().flatten().map(show).collect::<Vec<_>>().join(" ")
}

#[test]
fn only_the_live_branch_since_the_last_compaction_is_in_the_window() {
    let lines: Vec<_> = RECORDED.lines().collect();
    let boundary = lines.iter().position(|line| line.contains("compact_boundary")).unwrap();
    let earlier = outline(&read(&lines[..boundary]).history(None));
    assert!(earlier.starts_with("Run two|Two at once.|Looking.|"), "{earlier}");
    assert!(earlier.contains("|one|two|And be brief|Both ran.|Live prompt|Live reply."), "{earlier}");
    let later = outline(&read(&lines).history(None));
    assert!(later.contains("|Nap|") && !later.contains("Run two") && !later.contains("API Error"), "{later}");
}

#[test]
fn a_long_history_shares_what_has_not_changed_and_stops_at_a_bookmark() {
    let mut writer = Writer::default();
    (0..2_001).for_each(|_| writer.turn("output".into()));
    let lines = writer.lines();
    let mut transcript = read(&lines[..10_000]);
    let before = transcript.history(None);
    lines[10_000..].iter().for_each(|line| transcript.handle_line(line));
    let after = transcript.history(None);
    assert_eq!((before.messages.len(), after.usage), (8_000, Some(Usage { messages: 8_003, tokens: 77 })));
    assert!(before.messages.iter().zip(&after.messages).all(|(was, is)| Arc::ptr_eq(was, is)));
    assert_eq!(outline(&transcript.history(Some("4"))), "Go|Hm|{}|output|Done");
}

#[test]
fn a_fold_costs_later_reasoning_and_keeps_what_the_transcript_lacks() {
    let mut writer = Writer::default();
    writer.turn("output".into());
    writer.turn(json!([{"type": "image", "source": {}}]));
    let mut transcript = read(&writer.lines());
    let pictured = &transcript.history(None).messages[6];
    assert_eq!([pictured.stays, pictured.parts[0].fixed], [Some(Obstacle::Media); 2]);

    assert_eq!(show(transcript.rewrite(&folding(2), &held(0..13)).unwrap()), "0 1 2 digest 4 5 7 8 9 10 12");
    let grouping =
        Plan { edits: vec![Edit::Run { messages: 0..4, summary: Some((Role::User, "sum".into())) }] };
    assert_eq!(show(transcript.rewrite(&grouping, &held(0..10)).unwrap()), "sum 5 7 8 9");
    assert!(transcript.rewrite(&Plan::default(), &held(0..10)).unwrap().is_none());
    assert!(transcript.rewrite(&folding(2), &held(100..110)).is_err());
}

#[test]
fn our_rewrite_is_seen_through_and_another_plugins_is_not() {
    for (is_ours, result) in [(true, "output"), (false, "digest")] {
        let mut writer = Writer::default();
        writer.turn("output".into());
        writer.fold(is_ours);
        let mut transcript = read(&writer.lines());
        let history = transcript.history(None);
        assert_eq!(outline(&history), format!("Go|Hm|{{}}|{result}|Done"));
        assert_eq!(history.messages[0].parts[0].id.as_deref(), Some("u:0"));
        assert_eq!(
            (transcript.differs(&Plan::default()), transcript.differs(&folding(2))),
            (is_ours, !is_ours)
        );
    }
}

#[test]
fn a_rewrite_that_is_half_written_is_waited_for() {
    let mut writer = Writer::default();
    writer.turn("output".into());
    writer.fold(true);
    let mut transcript = read(&writer.lines()[..9]);
    assert_eq!(outline(&transcript.history(None)), "Go|Hm|{}|output|Done");
    assert!(transcript.rewrite(&folding(2), &held(7..12)).is_err());
}

#[test]
fn a_result_that_is_folded_at_birth_is_whole_in_the_history_throughout() {
    let mut writer = Writer::default();
    writer.turn("digest".into());
    writer.0.pop();
    writer.add(
        json!({"type": "attachment", "attachment": {"type": "file"}, "rendered": [{"content": "rider"}]}),
    );
    writer.add(json!({"type": "system", "pluginRow": {"name": KEPT_ORIGINAL, "data": {"row": "3", "text": "output"}}}));
    let lines = writer.lines();
    let mut live = read(&lines[..3]);
    live.expect("3", Part::result("c0", "output", false));
    for line in &lines[3..] {
        assert_eq!(outline(&live.history(None)), "Go|Hm|{}|output");
        live.handle_line(line);
    }
    let mut reread = read(&lines);
    assert_eq!(reread.history(None), live.history(None));
    assert!(!reread.differs(&folding(2)));
    let pieces = reread.rewrite(&Plan::default(), &held(0..4)).unwrap().unwrap();
    let [.., Piece::Made(restored)] = &pieces[..] else { panic!("the result is not made anew") };
    assert_eq!((&*restored.parts[0].text, &*words(restored)), ("output", "rider"));
}

#[test]
fn an_original_is_found_64_forks_back() {
    let boundary =
        |n: usize| json!({"type": "system", "subtype": "compact_boundary", "uuid": format!("b{n}")});
    // A fork begins with the boundary of its source's latest rewrite, and what that left.
    let opening = |n: usize| {
        let (id, content) = (format!("r{n}"), if n == 0 { "original" } else { "digest" });
        let mut reply = json!({"type": "assistant", "uuid": id, "message": {"content": content}});
        if n == 0 {
            return vec![reply];
        }
        (reply["parentUuid"], reply["rowSource"]) = (format!("b{n}").into(), "hook".into());
        vec![boundary(n), reply]
    };
    let folder = tempfile::tempdir().unwrap();
    for n in 0..=64 {
        let announcement = json!({"type": "system", "uuid": format!("a{n}"), "parentUuid": format!("r{n}"), "pluginRow": {"name": ANNOUNCEMENT}});
        let rows = opening(n).into_iter().chain([announcement, boundary(n + 1)]);
        let lines: String = rows.map(|row| row.to_string() + "\n").collect();
        std::fs::write(folder.path().join(format!("{n}.jsonl")), lines).unwrap();
    }
    for (forks, expected) in [(64, "original"), (65, "digest")] {
        let mut transcript = Transcript::new(&folder.path().join("fork.jsonl"));
        opening(forks).iter().for_each(|row| transcript.handle_line(&row.to_string()));
        assert_eq!(outline(&transcript.history(None)), expected);
    }
}

#[test]
fn an_older_program_is_not_steered() {
    let refuses = |version| refusal(&Facts { login: None, version }).is_some();
    assert_eq!(
        [Some("2.1.99"), Some("2.1.358"), Some("3.0.0"), None].map(refuses),
        [true, false, false, false]
    );
}

fn any_lines() -> Vec<String> {
    let mut writer = Writer::default();
    writer.turn("output".into());
    writer.fold(true);
    writer.turn("more".into());
    writer.lines().into_iter().chain(RECORDED.lines().map(Into::into)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 128, ..Default::default() })]

    #[test]
    fn lines_in_any_order_never_have_an_entry_kept_twice(
        lines in prop::sample::subsequence(any_lines(), 0..60).prop_shuffle(),
        message in 0..8usize,
    ) {
        let mut transcript = read(&lines);
        transcript.history(None);
        let entries = transcript.present.iter().filter(|&&node| transcript.entry(node).is_some());
        let ids = lines.iter().filter_map(|line| Some(serde_json::from_str::<Value>(line).ok()?["uuid"].as_str()?.to_owned()));
        let ids: Vec<_> = ids.collect();
        let id_of = |&node: &usize| ids.iter().find(|id| transcript.chain.find(id) == Some(node)).cloned();
        let held: Vec<_> = entries.filter_map(id_of).map(|id| Held { id, is_reasoning: false }).collect();
        let pieces = transcript.rewrite(&folding(message), &held).ok().flatten().unwrap_or_default();
        let mut kept: Vec<_> = pieces.iter().filter_map(|it| if let Piece::Kept(at) = it { Some(*at) } else { None }).collect();
        kept.sort_unstable();
        prop_assert!(kept.is_sorted_by(|one, next| one < next) && kept.last().is_none_or(|&last| last < held.len()));
    }
}
