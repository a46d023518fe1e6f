//! Each check is worked out from the wire or the public state, and not in the way that the engine does.

use std::collections::{BTreeSet, HashSet};

use proptest::{prelude::*, test_runner::RngSeed};

use super::{
    sessions::{Agent, Step, op, steps},
    *,
};
use crate::context::{Edit, digest, history::estimate};

type Wire = Vec<Arc<Message>>;

fn wire(engine: &Engine) -> Wire {
    engine.preview().wire(engine.messages())
}

fn through_json<T: Serialize + serde::de::DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

fn overlays(engine: &Engine) -> Vec<(Text, Overlay)> {
    engine.blocks().iter().map(|block| (block.id.clone(), block.overlay().clone())).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), cases: 128, ..ProptestConfig::default() })]

    #[test]
    fn every_invariant_holds_after_every_step(steps in steps()) {
        let (mut engine, mut agent, mut past) = (Engine::default(), Agent::default(), Vec::new());
        let mut copy = Engine::restore(through_json(&engine.snapshot()));
        for step in steps {
            let before = engine.clone();
            let events = take(&mut engine, &mut agent, &past, &step);
            assert_eq!(engine.rev(), before.rev() + events.len() as u64);
            assert!(!events.is_empty() || engine == before, "what has no event changes nothing");
            the_events_tell_all(&mut copy, &events, &engine);
            the_log_is_the_agents(&engine, &agent);
            it_survives_a_restart(&engine);
            without_steering_or_an_overlay_the_wire_is_the_input(&engine);
            the_wire_is_a_valid_conversation(&engine);
            the_totals_are_those_of_the_wire(&engine);
            groups_and_folds_keep_out_of_the_tail(&engine, &before);
            the_tail_has_its_size(&engine);
            the_system_block_is_bolted(&engine);
            codes_reach_exactly_what_is_tagged(&engine);
            detaching_changes_no_byte(&engine);
            past.push(before);
        }
    }
}

fn take(engine: &mut Engine, agent: &mut Agent, past: &[Engine], step: &Step) -> Vec<Event> {
    let before = engine.clone();
    match step {
        Step::Append(sketches) => {
            sketches.iter().for_each(|sketch| agent.append(sketch));
            let events = engine.sync(&history(&agent.messages));
            an_append_keeps_the_earlier_wire(&before, engine);
            events
        }
        Step::Rebuild(at, how) => {
            agent.rebuild(at, *how);
            engine.sync(&history(&agent.messages))
        }
        Step::Ops { actor, age, ops } => {
            let ops: Vec<_> = ops.iter().map(|sketch| op(engine, sketch)).collect();
            let base = age.map(|age| engine.rev().saturating_sub(age));
            only_a_changed_target_is_stale(engine, past, *actor, &ops[0]);
            the_first_reason_is_given(engine, *actor, &ops[0]);
            let Transaction { clamps, event } = engine.transact(*actor, base, ops);
            assert_eq!(event.is_some(), clamps.contains(&None));
            assert_eq!(engine.tail_from(), before.tail_from(), "folding never moves the tail");
            each_actor_keeps_to_its_own(&before, engine, *actor);
            event.into_iter().collect()
        }
        Step::Change(change) => {
            let changed = engine.change(change.clone());
            assert_eq!(changed.is_err(), matches!(change, Change::Tail(_)) && before.locks().tail.is_some());
            changed.ok().flatten().into_iter().collect()
        }
        Step::Count(tokens) => {
            let usage = Usage { messages: agent.messages.len() / 2, tokens: *tokens };
            engine.change(Change::Counted(usage)).unwrap().into_iter().collect()
        }
    }
}

fn the_events_tell_all(copy: &mut Engine, events: &[Event], engine: &Engine) {
    for event in events {
        assert_eq!(copy.change(through_json(&event.change)), Ok(Some(event.clone())));
    }
    assert!(copy == engine);
}

fn the_log_is_the_agents(engine: &Engine, agent: &Agent) {
    let parts = agent.messages.iter().flat_map(|message| &message.parts).filter(|part| part.is_block());
    assert!(engine.blocks().iter().map(Block::original).eq(parts));
    let ids: HashSet<_> = engine.blocks().iter().map(|block| &block.id).collect();
    assert_eq!(ids.len(), engine.blocks().len());

    let mut again = engine.clone();
    if engine.system().is_some() {
        assert_eq!(again.sync(&through_json(&history(&agent.messages))), []);
    }
    // A message before all the others forces a rebuild, in which every lasting id survives.
    if engine
        .groups()
        .iter()
        .any(|group| engine.blocks()[group.blocks.clone()].iter().any(|it| !it.is_durable()))
    {
        return;
    }
    let shifted = [&[message(Role::System, [])], &agent.messages[..]].concat();
    again.dials.calibration = Calibration::default();
    again.change(Change::Budget(u64::MAX)).unwrap();
    let (wire_before, groups) = (wire(&again), again.groups().len());
    again.sync(&history(&shifted));
    assert_eq!((&wire(&again)[1..], again.groups().len()), (&wire_before[..], groups));
}

fn it_survives_a_restart(engine: &Engine) {
    let restored = Engine::restore(through_json(&engine.snapshot()));
    assert!(restored == *engine);
    assert_eq!(restored.plan(), engine.plan());
}

fn without_steering_or_an_overlay_the_wire_is_the_input(engine: &Engine) {
    let (mut off, mut reset) = (engine.clone(), engine.clone());
    off.change(Change::Steering(false)).unwrap();
    assert_eq!(off.plan().wire(engine.messages()), engine.messages());
    let clamp = reset.transact(Actor::Human, None, vec![Op::ResetAll]).clamps[0];
    assert_eq!(clamp == Some(Clamp::Locked), engine.locks().human_steering);
    assert!(engine.locks().human_steering || wire(&reset) == engine.messages());
}

fn the_wire_is_a_valid_conversation(engine: &Engine) {
    let (input, wire) = (engine.messages(), wire(engine));
    let calls = |messages: &[Arc<Message>], kind| -> BTreeSet<_> {
        let parts = messages.iter().flat_map(|message| &message.parts);
        parts.filter(|part| part.kind == kind).map(|part| part.call.clone()).collect()
    };
    let unpaired =
        |messages: &[Arc<Message>]| &calls(messages, Kind::ToolCall) ^ &calls(messages, Kind::ToolResult);
    assert_eq!(unpaired(&wire), unpaired(input));

    let spoken = |message: &&Arc<Message>| message.role != Role::System;
    if input.iter().find(spoken).is_some_and(|first| first.role == Role::User) {
        assert_eq!(wire.iter().find(spoken).map(|first| first.role), Some(Role::User));
    }
    // Each message's role, or none where a run vanishes.
    let mut roles: Vec<_> = input.iter().map(|message| Some(message.role)).collect();
    for edit in engine.preview().edits {
        match edit {
            Edit::Run { messages, summary } => {
                assert!(summary.as_ref().is_none_or(|(_, text)| !text.trim().is_empty()));
                assert!(input[messages.clone()].iter().all(|message| message.stays.is_none()));
                assert!(
                    input[messages.clone()]
                        .iter()
                        .flat_map(|it| &it.parts)
                        .all(|it| it.id.is_some() || !it.is_block())
                );
                roles[messages].fill(summary.map(|(role, _)| role));
            }
            Edit::Fold { message, part, text } => {
                let part = &input[message].parts[part];
                assert!(!text.trim().is_empty() && part.kind.can_fold_alone());
                assert!(part.fixed.is_none() && part.id.is_some(), "signed reasoning is never rewritten");
            }
        }
    }
    roles.retain(|role| *role != Some(Role::System));
    roles.dedup_by(|next, one| one.is_none() && next.is_none());
    assert!(roles.windows(3).all(|three| three[1].is_some() || three[0] != three[2]));

    let id = |part: &Part| part.id.clone();
    let mut all = input.iter().flat_map(|message| &message.parts).filter_map(id);
    assert!(
        wire.iter().flat_map(|message| &message.parts).filter_map(id).all(|sent| all.any(|id| id == sent))
    );
}

fn the_totals_are_those_of_the_wire(engine: &Engine) {
    let size = |messages: &[Arc<Message>]| -> u64 {
        let parts = messages.iter().flat_map(|it| &it.parts).filter(|part| part.is_block()).map(Part::tokens);
        let preamble = [engine.system().map_or(0, |(_, text)| estimate(text)), engine.preamble().tool_tokens];
        parts.chain(messages.iter().map(|it| it.other_tokens)).chain(preamble).map(u64::from).sum()
    };
    let totals = engine.totals();
    if !totals.is_calibrated {
        assert_eq!((totals.live, totals.full), (size(&wire(engine)), size(engine.messages())));
    }
}

fn groups_and_folds_keep_out_of_the_tail(engine: &Engine, before: &Engine) {
    let (blocks, mut free_from) = (engine.blocks(), 0);
    for Group { blocks: members, .. } in engine.groups() {
        assert!(
            free_from <= members.start && members.start < members.end && members.end <= engine.tail_from()
        );
        let is_edge =
            |at: usize| at == 0 || blocks.get(at).is_none_or(|block| block.message != blocks[at - 1].message);
        assert!(is_edge(members.start) && is_edge(members.end));
        free_from = members.end;
    }
    let is_birth = |block: &Block| matches!(block.overlay(), Overlay::Folded { is_birth: true, .. });
    for block in blocks[engine.tail_from()..].iter().filter(|block| block.digest().is_some()) {
        let was = &before.blocks()[before.index_of(&block.id).unwrap()];
        assert!(is_birth(block) && (is_birth(was) || was.is_fresh()));
    }
}

fn the_tail_has_its_size(engine: &Engine) {
    let (target, from, len) = (engine.tail_target(), engine.tail_from(), engine.blocks().len());
    let size = |from: usize| (from..len).map(|at| engine.full_size(at)).sum::<u64>();
    assert_eq!(from == len, target == 0 || len == 0);
    assert!(size(from) * 4 <= target * 5 || from + 1 == len);
    assert!(from == 0 || size(from) >= target || size(from - 1) * 4 > target * 5);
    assert!(from == len || size(from + 1) < target);
}

fn the_system_block_is_bolted(engine: &Engine) {
    let (Some((id, _)), Some(last)) = (engine.system(), engine.blocks().last()) else { return };
    let (id, last) = (|| id.to_owned(), last.id.to_string());
    let ops = vec![
        Op::Fold { id: id(), digest: None },
        Op::Replace { id: id(), text: "x".into(), is_recoverable: true },
        Op::Unfold { id: id() },
        Op::Pin { id: id() },
        Op::Group { first: id(), last, summary: None },
        Op::Ungroup { id: id() },
    ];
    for actor in [Actor::Human, Actor::Agent, Actor::Conductor] {
        assert_eq!(engine.clone().transact(actor, Some(0), ops.clone()).clamps, [Some(Clamp::Bolted); 6]);
    }
    assert!(engine.totals().by_kind[Kind::System as usize] > 0);
}

fn codes_reach_exactly_what_is_tagged(engine: &Engine) {
    let has_own_tag = |id: &str, text: &str| text.starts_with(&format!("{{#{} FOLDED}}", digest::code(id)));
    for (at, block) in engine.blocks().iter().enumerate() {
        let is_tagged = block.digest().is_some_and(|text| has_own_tag(&block.id, text));
        let is_reached = engine.resolve(&digest::code(&block.id)).contains(&Reach::Block(at));
        assert_eq!(is_reached, is_tagged && !engine.is_in_folded_group(at));
        assert!(!is_reached || engine.recall(Reach::Block(at)) == *block.original().text);
        if block.is_authored() {
            assert!(digest::split_tag(block.digest().unwrap()).is_none());
            let sent = wire(engine).iter().flat_map(|it| &it.parts).any(|part| part == block.original());
            assert!(!sent || block.original().text.is_empty(), "what a human hid is not sent");
        }
    }
    for (at, group) in engine.groups().iter().enumerate() {
        let is_tagged = group.text.as_ref().is_none_or(|text| has_own_tag(&group.id, text));
        assert_eq!(
            engine.resolve(&digest::code(&group.id)).contains(&Reach::Group(at)),
            is_tagged && group.is_folded
        );
        let recalled = engine.recall(Reach::Group(at));
        for member in
            engine.blocks()[group.blocks.clone()].iter().filter(|it| it.original().text.starts_with('<'))
        {
            assert_eq!(recalled.contains(&*member.original().text), !member.is_authored());
        }
    }
}

fn detaching_changes_no_byte(engine: &Engine) {
    let mut frozen = engine.clone();
    frozen.change(Change::Detach).unwrap();
    assert_eq!((wire(&frozen), frozen.locks()), (wire(engine), Locks::default()));
    let owners = frozen.blocks().iter().filter_map(|block| block.overlay().by());
    assert!(owners.chain(frozen.groups().iter().map(|group| group.by)).all(|by| by != Actor::Conductor));
    assert_eq!(frozen.change(Change::Detach), Ok(None));
    assert!(engine.clone().change(Change::Budget(1_234_567)).is_ok_and(|event| event.is_some()));
}

fn an_append_keeps_the_earlier_wire(before: &Engine, after: &Engine) {
    // A run at the very end takes its role from what follows it.
    let mut last = before.messages().iter().rposition(|message| message.role != Role::System).into_iter();
    let runs = before.preview().edits;
    let ends_in_run = last
        .any(|last| runs.iter().any(|it| matches!(it, Edit::Run { messages, .. } if messages.end > last)));
    if !ends_in_run && overlays(after).starts_with(&overlays(before)) && after.groups() == before.groups() {
        assert!(wire(after).starts_with(&wire(before)));
    }
}

fn each_actor_keeps_to_its_own(before: &Engine, after: &Engine, actor: Actor) {
    let pairs = || before.blocks().iter().zip(after.blocks()).enumerate();
    match actor {
        Actor::Human => assert!(!before.locks().human_steering || after == before),
        Actor::Conductor => {
            for (at, (was, is)) in pairs().filter(|(_, (was, _))| was.is_held()) {
                assert!(
                    was.overlay() == is.overlay()
                        && (before.is_in_folded_group(at) || !after.is_in_folded_group(at))
                );
            }
            let mut others = before.groups().iter().filter(|group| group.by != Actor::Conductor);
            assert!(others.all(|group| after.groups().contains(group)));
        }
        Actor::Agent => {
            assert!(!before.locks().agent_unfold || after == before);
            for (at, (was, is)) in pairs() {
                let is_opened = was.is_tagged() && *is.overlay() == Overlay::Unfolded(Actor::Agent);
                assert!(was.overlay() == is.overlay() || is_opened);
                assert!(before.is_in_folded_group(at) || !after.is_in_folded_group(at));
            }
        }
    }
}

/// Against the state of one step earlier, in which the target either was as it is or was not.
fn only_a_changed_target_is_stale(engine: &Engine, past: &[Engine], actor: Actor, op: &Op) {
    let (Some(earlier), Op::Fold { id, .. } | Op::Pin { id }) = (past.last(), op) else { return };
    let look = |engine: &Engine| {
        let at = engine.index_of(id)?;
        let group =
            engine.group_at(at).map(|group| (group.id.clone(), group.is_folded, group.summary.clone()));
        Some((engine.blocks()[at].overlay().clone(), engine.blocks()[at].original().clone(), group))
    };
    let (Some(was), Some(is)) = (look(earlier), look(engine)) else { return };
    let clamp = engine.clone().transact(actor, Some(earlier.rev()), vec![op.clone()]).clamps[0];
    // Freezing changes only who owns a fold, and ops can undo each other within a transaction.
    let is_untouched =
        was == is && engine.blocks()[engine.index_of(id).unwrap()].marks.changed_at <= earlier.rev();
    match clamp {
        Some(Clamp::Locked) => {}
        clamp if was != is => assert_eq!(clamp, Some(Clamp::Stale)),
        clamp if is_untouched => assert_ne!(clamp, Some(Clamp::Stale)),
        _ => {}
    }
}

fn the_first_reason_is_given(engine: &Engine, actor: Actor, op: &Op) {
    let Op::Fold { id, .. } = op else { return };
    let clamp =
        engine.clone().transact(actor, None, vec![op.clone()]).clamps[0].filter(|it| *it != Clamp::Noop);
    let Some(at) = engine.index_of(id) else {
        let is_system = engine.system().is_some_and(|(system, _)| system == id);
        return assert_eq!(clamp, Some(if is_system { Clamp::Bolted } else { Clamp::UnknownId }));
    };
    let (block, by_conductor) = (&engine.blocks()[at], actor == Actor::Conductor);
    let is_birth =
        matches!(block.overlay(), Overlay::Folded { is_birth: true, .. }) || by_conductor && block.is_fresh();
    let binds = engine.rules().reasoning == Reasoning::Rejected
        && engine.blocks()[at + 1..].iter().any(Block::is_signed);
    let reasons = [
        (actor == Actor::Agent || actor == Actor::Human && engine.locks().human_steering, Clamp::Locked),
        (engine.is_in_folded_group(at), Clamp::Grouped),
        (matches!(block.kind, Kind::User | Kind::ToolCall), Clamp::NotFoldable),
        (block.id.starts_with("p:"), Clamp::NonDurable),
        (block.is_signed(), Clamp::Irreversible(crate::context::history::Obstacle::Signed)),
        (binds, Clamp::Irreversible(crate::context::history::Obstacle::SignedLater)),
        (*block.overlay() == Overlay::Pinned || by_conductor && block.is_held(), Clamp::HumanOverride),
        (at >= engine.tail_from() && !is_birth, Clamp::Protected),
    ];
    assert_eq!(clamp, reasons.into_iter().find(|(applies, _)| *applies).map(|(_, reason)| reason));
}
