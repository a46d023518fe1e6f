use std::sync::Arc;

use pleat_conductors::{
    BUILT_IN,
    generated::SHAPES,
    host::{Demand, Host},
    replay::{Player, Replay, Request},
    seat::Seat,
    view::View,
    wire::{FromConductor, ToConductor},
};
use pleat_protocol::context::{
    Change, Engine, Group,
    history::{History, Kind, Message, Part, Role},
    op::Clamp,
};
use proptest::{prelude::*, test_runner::RngSeed};

use super::{conductor, replay, settings};

/// A session written a step at a time.
struct Script {
    replay: Replay,
    history: History,
}

impl Script {
    fn new(replay: Replay) -> Self {
        let prompt = Message::new(Role::User, vec![Part::new(Some("u".into()), Kind::User, "Go on.")]);
        Self { replay, history: History { messages: vec![prompt.into()], ..History::default() } }
    }

    /// Sends the request that follows a call and its result, after a wait. Gives the result's id.
    fn step(&mut self, tool: &str, arguments: &str, output: &str, minutes: u64) -> String {
        let call = self.history.messages.len().to_string();
        let reply = Arc::new(Message::new(Role::Assistant, vec![Part::call(&call, tool, arguments)]));
        let result = Part::result(&call, output, output.starts_with("Error"));
        self.history.messages.extend([reply, Message::new(Role::User, vec![result]).into()]);
        let (reply, at) = (Message::new(Role::Assistant, Vec::new()).into(), Some(minutes * 60_000));
        self.replay.play(Request { history: self.history.clone(), reply, at });
        format!("r:{call}")
    }

    fn digest(&self, id: &str) -> Option<&str> {
        let engine = &self.replay.engine;
        engine.blocks()[engine.index_of(id)?].digest().map(|digest| &digest[17..])
    }
}

fn log(lines: usize) -> String {
    (0..lines)
        .map(
            |n| if n == 200 { "case 200 FAILED\n".into() } else { format!("case {n} passed in good time\n") },
        )
        .collect()
}

fn code(functions: usize, body_lines: usize) -> String {
    (0..functions)
        .map(|n| format!("fn f{n}() {{\n{}}}\n", "    let a = some_call(1, 2, 3);\n".repeat(body_lines)))
        .collect()
}

fn played(id: &str, shape: usize, requests: usize) -> Replay {
    let mut replay = replay(id, 30_000, 5_000);
    SHAPES[shape].session(7).take(requests).for_each(|request| replay.play(request));
    replay
}

fn sent_summaries(engine: &Engine) -> Vec<&str> {
    engine.groups().iter().filter_map(|group| group.text.as_deref()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(28), cases: 10, ..ProptestConfig::default() })]

    #[test]
    fn one_that_keeps_a_budget_ends_under_the_cap_or_reports_overflow(
        seed in any::<u64>(),
        shape in 0..SHAPES.len(),
        budget in prop_oneof![1_000..12_000_u64, 12_000..40_000_u64],
        tail in 0..25_000_u64,
    ) {
        for id in ["frugal", "thermocline"] {
            let mut replay = replay(id, budget, tail);
            for request in SHAPES[shape].session(seed).take(40) {
                let over = replay.report.requests_over_budget;
                replay.play(request);
                let is_over = replay.report.requests_over_budget > over;
                prop_assert_eq!(is_over, replay.report.status.starts_with("Over budget"), "{}", id);
                // Nothing that could go is left.
                let engine = &replay.engine;
                let kept: u64 = View::of(engine).steps(engine.tail_from()).into_iter().flatten().map(|at| engine.live_size(at)).sum();
                prop_assert!(!is_over || kept < 200 * engine.groups().len().max(1) as u64, "{} keeps {}", id, kept);
                prop_assert!(!is_over || id != "frugal" || engine.groups().len() as u64 <= 1 + engine.totals().full / 50_000);
            }
            prop_assert!(id != "frugal" || replay.report.misses_unrecoverable + replay.report.summaries == 0);
        }
    }
}

struct ThroughJson(Seat);

impl Player for ThroughJson {
    fn hello(&mut self) -> FromConductor {
        self.0.hello()
    }

    fn exchange(&mut self, messages: Vec<ToConductor>) -> Vec<FromConductor> {
        fn copy<T: serde::Serialize + serde::de::DeserializeOwned>(value: T) -> T {
            serde_json::to_string(&value)
                .and_then(|json| serde_json::from_str(&json))
                .expect("it survives JSON")
        }
        copy(self.0.exchange(copy(messages)))
    }
}

#[test]
fn each_does_the_same_through_the_public_protocol_as_in_process() {
    for id in BUILT_IN.map(|it| it.id) {
        let mut outside =
            Replay::new(Some(Box::new(ThroughJson(Seat::new(conductor(id))))), settings(30_000, 5_000));
        SHAPES[0].session(7).take(50).for_each(|request| outside.play(request));
        let inside = played(id, 0, 50);
        assert!(outside.engine == inside.engine && outside.report == inside.report, "{id}");
        assert!(!inside.engine.plan().edits.is_empty(), "{id} does something");
    }
}

#[test]
fn doorman_outlines_code_digests_other_bulk_and_passes_errors_recalls_and_dense_code() {
    let mut script = Script::new(replay("doorman", 1_000, 20_000));
    let outlined = script.step("Read", r#"{"file_path":"src/a.rs"}"#, &code(2, 120), 0);
    let by_shell =
        script.step("exec", r#"text(await tools.run({cmd:"cat b.rs", login: false}))"#, &code(1, 300), 0);
    let digested = script.step("Bash", r#"{"command":"make"}"#, &log(400), 0);
    let passed = [
        script.step("Bash", "{}", &log(100), 0),
        script.step("Bash", "{}", &format!("Error\n{}", log(400)), 0),
        script.step("mcp__pleatui__recall", "{}", &log(400), 0),
        script.step("read", r#"{"path":"c.rs"}"#, &"const A: u8 = 1;\n".repeat(500), 0),
    ];
    let outline = "Outline of src/a.rs, without the bodies of its functions:\nfn f0() { … }\nfn f1() { … }";
    assert_eq!(script.digest(&outlined), Some(outline));
    assert!(script.digest(&by_shell).is_some_and(|digest| digest.starts_with("Outline of b.rs")));
    assert!(script.digest(&digested).is_some_and(|digest| digest.starts_with("Bash: 400 lines")));
    assert_eq!(passed.map(|id| script.digest(&id).is_some()), [false; 4]);
    assert_eq!(script.replay.report.edits, 0, "it never costs any cache");
}

#[test]
fn frugal_keeps_the_ends_of_bulk_and_waits_for_a_cold_cache_to_fold_a_superseded_read() {
    let mut script = Script::new(replay("frugal", 200_000, 100));
    let bulk = script.step("Bash", r#"{"command":"make"}"#, &log(400), 0);
    let ends = script.digest(&bulk).unwrap_or_default();
    assert!(
        ["case 0 ", "lines left out", "case 200 FAILED", "case 399 "].iter().all(|kept| ends.contains(kept))
    );
    let reads = [1, 2].map(|minute| script.step("Read", r#"{"file_path":"a.rs"}"#, &code(9, 60), minute));
    script.step("Bash", "{}", &log(20), 3);
    assert_eq!((script.digest(&reads[0]), script.replay.report.edits), (None, 0));
    script.step("Bash", "{}", &log(20), 30);
    assert_eq!(
        reads.map(|id| script.digest(&id).map(String::from)),
        [Some("An earlier read of a.rs, which was read again later.".into()), None]
    );
}

#[test]
fn frugal_is_cheaper_than_naive_compaction_whose_losses_cannot_be_recalled() {
    let [frugal, naive] = ["frugal", "compaction-naive"].map(|id| played(id, 1, 70).report);
    assert_eq!((frugal.requests_over_budget, frugal.misses_unrecoverable), (0, 0));
    assert!(frugal.cost < naive.cost && naive.summary_cost > 0 && naive.misses_unrecoverable > 0);
    assert_eq!(naive.misses_recoverable, 0);
}

#[test]
fn frugal_with_no_room_to_spare_merges_its_groups_only_so_far() {
    let mut script = Script::new(replay("frugal", 1_000, 0));
    script.history.preamble.system = Some("a".repeat(2_800).into());
    (0..30).for_each(|_| drop(script.step("Bash", "{}", &log(1_400), 0)));
    let engine = &script.replay.engine;
    let size =
        |group: &Group| engine.blocks()[group.blocks.clone()].iter().map(|it| it.original().tokens()).sum();
    let largest: Option<u32> = engine.groups().iter().map(size).max();
    assert!(largest.is_some_and(|largest| (50_000..=100_000).contains(&largest)), "{largest:?}");
}

#[test]
fn a_summary_that_is_refused_is_not_asked_for_again_at_once() {
    let (mut engine, mut seat) = (Engine::default(), Seat::new(conductor("handoff")));
    engine.sync(&SHAPES[0].session(1).nth(20).expect("it never ends").history);
    for change in [Change::Steering(true), Change::Tail(0), Change::Budget(engine.totals().live)] {
        engine.change(change).ok();
    }
    let (mut host, mut asked) = (Host::new(&engine, 0), 0);
    for _ in 0..10 {
        for message in seat.exchange(host.poll_messages()) {
            match host.handle_message(0, &engine, message) {
                Some(Demand::Complete { id, .. }) => {
                    asked += 1;
                    host.handle_completion(id, Ok("Notes.".into()));
                }
                Some(Demand::Propose { id, ops, .. }) => {
                    host.handle_verdict(&engine, id, vec![Some(Clamp::Stale); ops.len()])
                }
                _ => {}
            }
        }
    }
    assert_eq!((asked, host.status.as_str()), (1, "The summary could not be put in place."));
}

#[test]
fn the_rewriters_leave_one_untagged_summary_and_only_handoff_takes_the_tail() {
    for (id, tail) in [("compaction-naive", 5_000), ("handoff", 0), ("triptych", 5_000)] {
        let Replay { engine, report, .. } = played(id, 0, 70);
        assert!(report.summaries >= 2, "{id}");
        assert!(
            matches!(sent_summaries(&engine)[..], [one] if one.starts_with("Notes on the session")),
            "{id}"
        );
        assert_eq!((engine.groups()[0].blocks.start, engine.tail_target()), (0, tail));
        let is_outline = |block: &_| {
            pleat_protocol::context::Block::digest(block).is_some_and(|it| it.contains("Outline of"))
        };
        assert_eq!(engine.blocks().iter().any(is_outline), id == "triptych");
    }
}

#[test]
fn thermocline_names_its_scorer_steps_down_and_keeps_everything_tagged() {
    let Replay { engine, report, .. } = played("thermocline", 1, 90);
    assert!(report.status.ends_with("Scorer: lexical relevance."), "{}", report.status);
    assert_eq!((report.requests_over_budget, report.misses_unrecoverable), (0, 0));
    let digests = || engine.blocks().iter().filter_map(|block| block.digest());
    assert!(digests().any(|it| it.contains("lines left out")) && report.summaries > 0);
    assert!(digests().map(|it| &**it).chain(sent_summaries(&engine)).all(|it| it.starts_with("{#")));
}

#[test]
fn the_bill_and_the_misses_of_a_small_session_add_up() {
    let mut script = Script::new(Replay::of(None, settings(1_000, 0)));
    script.step("Bash", "{}", &"a".repeat(4_000), 0);
    script.step("Bash", "{}", "ok", 1);
    script.step("Bash", "{}", "ok", 10);
    let (first, more) = (6 + 6 + 1_004, 6 + 5);
    let costs = [first * 125 / 100, (first * 10 + more * 125) / 100, (first + 2 * more) * 125 / 100];
    let report = &script.replay.report;
    assert_eq!((report.cost, report.tokens_sent), (costs.iter().sum(), 3 * first + 3 * more));
    assert_eq!((report.requests_over_budget, report.requests_that_cannot_fit), (3, 0));
    let prompt = Part::new(Some("long".into()), Kind::User, "a".repeat(4_000));
    script.history.messages.push(Message::new(Role::User, vec![prompt]).into());
    let reply = Message::new(Role::Assistant, Vec::new()).into();
    script.replay.play(Request { history: script.history.clone(), reply, at: None });
    assert_eq!(script.replay.report.requests_that_cannot_fit, 1);

    let mut script = Script::new(replay("doorman", 100_000, 0));
    script.step("Bash", "{}", &format!("shown_name\n{}hidden_name", log(400)), 0);
    for (name, misses) in [("shown_name", 0), ("never_seen", 0), ("hidden_name", 1)] {
        let reply = Message::new(
            Role::Assistant,
            vec![Part::call("x", "Grep", format!(r#"{{"pattern":"{name}"}}"#))],
        );
        script.replay.play(Request { history: script.history.clone(), reply: reply.into(), at: None });
        assert_eq!(
            (script.replay.report.misses_recoverable, script.replay.report.misses_unrecoverable),
            (misses, 0)
        );
    }
}
