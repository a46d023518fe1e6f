//! Values that the invariants leave open.

use expect_test::expect;

use super::{sessions::COLLIDING, *};
use crate::context::{digest, history::Obstacle, map::Price};

/// Each turn is a prompt, a reply with signed reasoning and a call, its result of 1,004 tokens, and a last word.
fn session(turns: usize) -> Engine {
    let turn = |n| {
        let thought =
            Part { fixed: Some(Obstacle::Signed), ..said(&format!("k{n}"), Kind::Thinking, "Hmm.") };
        [
            message(Role::User, [said(&format!("u{n}"), Kind::User, &format!("Do {n}"))]),
            message(Role::Assistant, [thought, Part::call(&format!("call_{n}"), "Bash", "{}")]),
            message(Role::User, [Part::result(&format!("call_{n}"), "abc\n".repeat(1000), false)]),
            message(Role::Assistant, [said(&format!("t{n}"), Kind::Text, "Done.")]),
        ]
    };
    let mut engine = Engine::default();
    engine.sync(&history(&(1..=turns).flat_map(turn).collect::<Vec<_>>()));
    for change in [Change::Steering(true), Change::Tail(1), Change::Departed] {
        engine.change(change).unwrap();
    }
    engine
}

fn run(engine: &mut Engine, actor: Actor, op: Op) -> Option<Clamp> {
    engine.transact(actor, None, vec![op]).clamps[0]
}

fn fold(id: &str, digest: Option<&str>) -> Op {
    Op::Fold { id: id.into(), digest: digest.map(Into::into) }
}

fn group(first: &str, last: &str, summary: Option<&str>) -> Op {
    Op::Group { first: first.into(), last: last.into(), summary: summary.map(Into::into) }
}

fn told(engine: &Engine) -> String {
    let line = |message: Arc<Message>| {
        let parts: Vec<_> = message.parts.iter().map(|part| digest::excerpt(&part.text, 110)).collect();
        format!("{:?}: {}\n", message.role, parts.join(" | "))
    };
    engine.plan().wire(engine.messages()).into_iter().map(line).collect()
}

#[test]
fn folds_groups_stragglers_and_stubs_read_like_this() {
    let mut engine = session(5);
    let ops = [
        fold("r:call_1", None),
        fold("t1", Some("")),
        group("u2", "t2", None),
        // Its result is outside, so the call stays.
        group("u3", "c:call_3", Some("{#abc123 FOLDED} I asked.")),
        fold("r:call_3", Some("It passed.")),
        group("k4", "t4", Some("")),
        fold("r:call_5", None),
    ];
    assert_eq!(engine.transact(Actor::Human, None, ops.into()).clamps, [None; 7]);
    expect![[r#"
        User: Do 1
        Assistant: Hmm. | {}
        User: {#0sjusx FOLDED} Bash: 1000 lines, ~1004 tokens. abc
        Assistant: {empty}
        User: {#5d6r8z FOLDED} 5 blocks, turn 2, ~1026 tokens: 1 request, 1 text, 1 thought, 1 call, 1 result. Asked: Do 2
        User: I asked.
        Assistant: Hmm. | {}
        User: It passed.
        Assistant: Done.
        User: Do 4
        Assistant: {#axc3y3 FOLDED} 3 messages left out.
        User: Do 5
        Assistant: Hmm. | {}
        User: {#1wi9kt FOLDED} Bash: 1000 lines, ~1004 tokens. abc
        Assistant: Done.
    "#]].assert_eq(&told(&engine));
}

#[test]
fn the_price_counts_the_cache_and_the_reasoning_after_the_first_edit_once() {
    assert_eq!([5_000, 40_000].map(|removed| Rules::USUAL.pays_back(80_000, removed)), [Some(172), Some(11)]);
    assert_eq!(Rules { cache_read: 2, cache_write: 100, ..Rules::USUAL }.pays_back(80_000, 40_000), Some(48));

    let mut engine = session(3);
    run(&mut engine, Actor::Human, fold("r:call_2", None));
    let price = Price {
        saved: 1004 - 17,
        cache_lost: 1004 + 6 + 5 + 5 + 6 + 1004 + 6,
        reasoning_lost: 5,
        pays_back: Some(12),
    };
    assert_eq!(engine.price(), Some(price));
    engine.change(Change::Departed).unwrap();
    assert_eq!(engine.price(), None);
    run(&mut engine, Actor::Human, Op::Unfold { id: "r:call_2".into() });
    assert_eq!(engine.price().map(|it| (it.saved, it.reasoning_lost, it.pays_back)), Some((-987, 0, None)));
}

#[test]
fn calibration_holds_only_for_what_the_request_contained() {
    let mut engine = session(2);
    let estimated = engine.totals().live;
    let first_turn = 7 + 5 + 5 + 6 + 1004 + 6;
    engine.change(Change::Counted(Usage { messages: 4, tokens: 100 })).unwrap();
    assert!(!engine.totals().is_calibrated, "no tokeniser is that far off");
    engine.change(Change::Counted(Usage { messages: 4, tokens: 50 + 2 * first_turn })).unwrap();
    assert_eq!((engine.totals().live, engine.totals().tools), (estimated + first_turn, 50));
    engine.sync(&history(&engine.messages()[4..]));
    assert!(!engine.totals().is_calibrated);
}

#[test]
fn a_result_that_the_agent_has_taken_whole_is_past_its_birth_fold() {
    let mut engine = session(1);
    let calls = message(Role::Assistant, ["a", "b"].map(|id| Part::call(id, "Bash", "{}")));
    let results = message(Role::User, ["a", "b"].map(|id| Part::result(id, "abc\n".repeat(100), false)));
    engine.sync(&history(&[engine.messages(), &[calls, results]].concat()));
    engine.change(Change::Tail(10_000)).unwrap();
    engine.change(Change::Admitted("r:a".into())).unwrap();
    assert_eq!(run(&mut engine, Actor::Conductor, fold("r:a", None)), Some(Clamp::Protected));
    assert_eq!(run(&mut engine, Actor::Conductor, fold("r:b", None)), None);
    engine.change(Change::Admitted("r:b".into())).unwrap();
    assert_eq!((engine.plan().edits.len(), engine.price()), (1, None));
}

#[test]
fn the_budget_follows_the_window_down_and_not_up() {
    let mut engine = Engine::default();
    let mut after = |change| engine.change(change).map(|_| (engine.budget(), engine.cap())).unwrap();
    assert_eq!(after(Change::Departed), (70_000, 70_000));
    assert_eq!(after(Change::Window(200_000)), (200_000, 200_000));
    assert_eq!(after(Change::Window(32_000)), (32_000, 32_000));
    assert_eq!(after(Change::Window(200_000)), (32_000, 32_000));
    assert_eq!(after(Change::Budget(500_000)), (500_000, 200_000));
    assert_eq!(after(Change::Budget(0)), (1_000, 1_000));
}

#[test]
fn a_birth_fold_outlasts_its_conductor_and_the_next_until_somebody_opens_it() {
    let mut engine = session(1);
    engine.change(Change::Tail(5_000)).unwrap();
    let more = [
        message(Role::Assistant, [Part::call("new", "Bash", "{}")]),
        message(Role::User, [Part::result("new", "big", false)]),
    ];
    engine.sync(&history(&[engine.messages(), &more].concat()));
    assert_eq!(run(&mut engine, Actor::Human, fold("r:new", None)), Some(Clamp::Protected));
    assert_eq!(run(&mut engine, Actor::Conductor, fold("r:call_1", None)), Some(Clamp::Protected));
    assert_eq!(run(&mut engine, Actor::Conductor, fold("r:new", None)), None);
    let plan = engine.plan();
    let exclusive =
        Claim { conductor: "next".into(), locks: Locks { human_steering: true, ..Locks::default() } };
    for change in [Change::Departed, Change::Detach, Change::Attach(exclusive)] {
        engine.change(change).unwrap();
    }
    assert_eq!(engine.plan(), plan);
    assert_eq!(run(&mut engine, Actor::Agent, Op::Unfold { id: "r:new".into() }), None);
    assert_eq!(engine.plan().edits, []);
}

#[test]
fn a_code_that_two_blocks_share_reaches_both() {
    assert_eq!(digest::code(COLLIDING[0]), digest::code(COLLIDING[1]));
    let mut engine = Engine::default();
    engine.sync(&history(&COLLIDING.map(|id| message(Role::Assistant, [said(id, Kind::Text, id)]))));
    engine.change(Change::Tail(0)).unwrap();
    engine.transact(Actor::Human, None, COLLIDING.map(|id| fold(id, None)).into());
    assert_eq!(engine.resolve(&digest::code(COLLIDING[0])), [Reach::Block(0), Reach::Block(1)]);
}

#[test]
fn a_reused_call_id_pairs_each_result_with_the_call_before_it() {
    let round = [
        message(Role::Assistant, [Part::call("1", "Bash", "{}")]),
        message(Role::User, [Part::result("1", "ok", false)]),
    ];
    let mut engine = Engine::default();
    engine.sync(&history(&[round.clone(), round].concat()));
    engine.change(Change::Tail(0)).unwrap();
    assert_eq!(run(&mut engine, Actor::Human, group("r:1", "c:1~2", None)), Some(Clamp::InvalidGroup));
    assert_eq!(run(&mut engine, Actor::Human, group("c:1~2", "r:1~2", None)), None);
}

#[test]
fn when_a_blocks_text_changes_a_conductors_words_go_and_a_humans_stay() {
    let mut engine = session(3);
    run(&mut engine, Actor::Conductor, fold("r:call_1", Some("theirs")));
    run(&mut engine, Actor::Human, fold("r:call_2", Some("mine")));
    let mut messages = engine.messages().to_vec();
    for at in [2, 6] {
        Arc::make_mut(&mut messages[at]).parts[0].text = "cut".into();
    }
    engine.sync(&history(&messages));
    let digests: Vec<_> = engine.blocks().iter().filter_map(|block| Some(&**block.digest()?)).collect();
    assert_eq!(digests, ["{#0sjusx FOLDED} Bash: 1 line, ~5 tokens. cut", "mine"]);
}

#[test]
fn a_rebuild_keeps_the_ratio_for_what_is_left_so_that_the_tail_opens_no_fold() {
    let mut engine = session(4);
    let usage = Usage { messages: 16, tokens: 50 + 2 * (engine.totals().live - 50) };
    for change in [Change::Counted(usage), Change::Tail(4_000)] {
        engine.change(change).unwrap();
    }
    assert_eq!(run(&mut engine, Actor::Human, fold("r:call_2", Some("mine"))), None);
    engine.sync(&history(&engine.messages()[4..]));
    assert_eq!((engine.calibration(), engine.plan().edits.len()), (Some((2_000, 15)), 1));
}

#[test]
fn a_reset_can_be_told_to_break_signed_reasoning_that_cannot_be_dropped() {
    let mut engine = session(2);
    run(&mut engine, Actor::Human, fold("r:call_1", None));
    for change in [Change::Departed, Change::Rules(Rules { reasoning: Reasoning::Rejected, ..Rules::USUAL })]
    {
        engine.change(change).unwrap();
    }
    assert!(!engine.would_be_rejected());
    run(&mut engine, Actor::Human, Op::ResetAll);
    assert!(engine.would_be_rejected());
}

#[test]
fn a_digest_or_a_summary_may_be_256_kib() {
    for (len, clamp) in [(256 << 10, None), ((256 << 10) + 1, Some(Clamp::TooLong))] {
        let words = "a".repeat(len);
        for op in [fold("r:call_1", Some(&words)), group("u1", "t1", Some(&words))] {
            assert_eq!(run(&mut session(2), Actor::Human, op), clamp, "{len}");
        }
    }
}
