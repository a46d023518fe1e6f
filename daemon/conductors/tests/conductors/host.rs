use pleat_conductors::{
    generated::SHAPES,
    host::{Demand, Host},
    seat::Seat,
    view::{Gap, View},
    wire::{Completion, FromConductor, Reach, ToConductor},
};
use pleat_protocol::context::{
    Change, Claim, Engine,
    history::{History, Usage},
    op::{Actor, Op},
};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use super::conductor;

fn through_json<T: serde::Serialize + serde::de::DeserializeOwned>(value: &T) -> T {
    serde_json::to_string(value).and_then(|json| serde_json::from_str(&json)).expect("it survives JSON")
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(26), cases: 48, ..ProptestConfig::default() })]

    #[test]
    fn a_hold_ends_by_its_deadline_or_its_own_release_and_by_nothing_else(
        hold_ms in 0..3_000_u64,
        steps in prop::collection::vec((0..400_u64, 0..5_u8, 0..4_u64), 0..30),
    ) {
        let engine = Engine::default();
        let (mut host, mut now) = (Host::new(&engine, hold_ms), 0);
        let (mut expected, mut timeouts, mut holds) = (None, 0, 0);
        for (wait, what, id) in steps {
            now += wait;
            host.handle_timeout(now);
            timeouts += u64::from(expected.take_if(|deadline| now >= *deadline).is_some());
            let message = match what {
                0 if expected.is_none() => {
                    host.begin_hold(now, &engine, None, Reach::All);
                    (holds, expected) = (holds + 1, (hold_ms > 0).then_some(now + hold_ms.min(2_000)));
                    FromConductor::Unknown
                }
                1 => {
                    expected.take_if(|_| id == holds);
                    FromConductor::Release { hold: id }
                }
                2 => FromConductor::Propose { id: holds, base_rev: 0, ops: vec![Op::ResetAll] },
                _ => FromConductor::Resync,
            };
            if let Some(Demand::Propose { id, .. }) = host.handle_message(now, &engine, message) {
                host.handle_verdict(&engine, id, vec![None]);
            }
            prop_assert_eq!((host.deadline(), host.holds.timeouts), (expected, timeouts));
        }
    }

    #[test]
    fn updates_reproduce_the_whole_view_at_every_rev_and_a_gap_is_noticed(
        seed in any::<u64>(),
        steps in prop::collection::vec((0..12_u8, any::<Index>(), any::<Index>()), 1..30),
    ) {
        let (mut engine, mut session) = (Engine::default(), SHAPES[3].session(seed));
        engine.sync(&session.nth(3).expect("it never ends").history);
        let (mut host, mut replica) = (Host::new(&engine, 0), View::default());
        for (what, one, other) in steps {
            let id = |at: &Index| engine.blocks()[at.index(engine.blocks().len())].id.to_string();
            let (first, last, before) = (id(&one), id(&other), replica.clone());
            let actor = [Actor::Human, Actor::Conductor][one.index(2)];
            let change = match what {
                0 | 1 => Change::Ops { actor, ops: vec![Op::Fold { id: first, digest: None }] },
                2 | 3 => Change::Ops { actor, ops: vec![Op::Group { first, last, summary: None }] },
                4 => Change::Ops { actor, ops: vec![Op::Pin { id: first }, Op::UnfoldGroup { id: last }] },
                5 => Change::Tail(one.index(3) as u64 * 400),
                6 => Change::Departed,
                7 => Change::Counted(Usage { messages: 2, tokens: 12_000 }),
                8 => [Change::Attach(Claim::default()), Change::Detach][one.index(2)].clone(),
                _ => {
                    let history = session.next().expect("it never ends").history;
                    let messages = history.messages[if what == 9 { 3 } else { 0 }..].to_vec();
                    engine.sync(&History { messages, ..history });
                    Change::Steering(true)
                }
            };
            engine.change(change).ok();
            host.follow(&engine);
            for message in host.poll_messages() {
                if let ToConductor::Update(update) = through_json(&message) {
                    prop_assert_eq!(replica.apply((*update).clone()), Ok(()));
                    prop_assert!(update.after.is_none() || replica.clone().apply(*update) == Err(Gap));
                }
            }
            prop_assert!(replica == View::of(&engine) && replica.head.rev >= before.head.rev);
        }
    }
}

#[test]
fn a_conductor_that_misses_an_update_asks_for_the_whole_view_once_and_proposes_nothing_meanwhile() {
    let (mut engine, mut session) = (Engine::default(), SHAPES[1].session(1));
    let (mut host, mut seat) = (Host::new(&engine, 100), Seat::new(conductor("frugal")));
    host.poll_messages().into_iter().for_each(|message| drop(seat.handle(message)));
    engine.change(Change::Budget(1_000)).ok();
    host.follow(&engine);
    host.poll_messages();
    let mut said = Vec::new();
    for request in session.by_ref().take(2) {
        engine.sync(&request.history);
        host.begin_hold(0, &engine, None, Reach::All);
        said.extend(host.poll_messages().into_iter().flat_map(|message| seat.handle(message)));
    }
    assert_eq!(
        said,
        [FromConductor::Resync, FromConductor::Release { hold: 1 }, FromConductor::Release { hold: 2 }]
    );
}

#[test]
fn four_completions_run_at_once_and_each_is_answered_once() {
    let engine = Engine::default();
    let mut host = Host::new(&engine, 0);
    host.poll_messages();
    let request = Completion { system: String::new(), prompt: "?".into(), max_tokens: 1 };
    let ask = |id| {
        host.handle_message(0, &engine, FromConductor::Complete { id, request: request.clone() }).is_some()
    };
    assert_eq!([1, 1, 2, 3, 4, 5].map(ask), [true, false, true, true, true, false]);
    host.poll_messages();
    assert_eq!(
        host.handle_message(0, &engine, FromConductor::Cancel { id: 2 }),
        Some(Demand::Cancel { id: 2 })
    );
    host.handle_completion(2, Ok("Late.".into()));
    host.handle_completion(3, Ok("Yes.".into()));
    let answers = [(2, None, Some("It was cancelled.")), (3, Some("Yes."), None)];
    let answers = answers.map(|(id, text, error)| ToConductor::Completion {
        id,
        text: text.map(Into::into),
        error: error.map(Into::into),
    });
    assert_eq!(host.poll_messages(), answers);
}

#[test]
fn a_proposal_has_up_to_ten_thousand_ops_and_four_mebibytes() {
    let engine = Engine::default();
    let is_taken = |count, len| {
        let ops = vec![Op::Fold { id: "a".into(), digest: Some("x".repeat(len)) }; count];
        Host::new(&engine, 0)
            .handle_message(0, &engine, FromConductor::Propose { id: 1, base_rev: 0, ops })
            .is_some()
    };
    assert_eq!([is_taken(10_000, 1), is_taken(10_001, 1)], [true, false]);
    assert_eq!([is_taken(1, (4 << 20) - 100), is_taken(1, 4 << 20)], [true, false]);
}
