//! Prompts, streaming, asks, Stop, crashes and limits.

use super::*;

#[test]
fn the_first_delta_goes_at_once_and_a_burst_is_merged() {
    let mut story = Story::in_a_turn();
    story.agent([delta("a"), delta("b"), delta("c"), delta("d")]);
    assert_eq!(story.transcript()[1], "ab");
    assert_eq!(story.session.deadline(), Some(story.now + TEXT_PACE));
    let before = story.entries()[1].seq;
    story.wait(TEXT_PACE);
    assert_eq!((story.transcript()[1].as_str(), story.entries()[1].seq), ("abcd", before.next()));
    story.wait(TEXT_PACE);
    story.agent([delta("e")]);
    assert_eq!(story.transcript()[1], "abcde");
}

#[test]
fn text_too_fast_to_read_is_merged_for_up_to_100_ms() {
    for (len, wait) in [(32, 16), (100, 50), (5_000, 100)] {
        let mut story = Story::in_a_turn();
        story.agent([delta("a"), delta(&"b".repeat(len)), delta("c")]);
        assert_eq!(story.session.deadline(), Some(story.now + wait));
    }
}

#[test]
fn a_finished_block_overrules_its_deltas_and_an_abandoned_one_goes() {
    let mut story = Story::in_a_turn();
    story.agent([delta("wrong"), block("right"), delta("void"), Event::Abandoned { block: "block".into() }]);
    story.agent([delta("ha"), block("half"), block("whole"), COMPLETED]);
    assert_eq!(story.transcript(), ["first Received", "right", "half", "whole", "Completed"]);
}

#[test]
fn a_reply_longer_than_an_entry_goes_on_in_the_next() {
    let (mut story, third) = (Story::in_a_turn(), "語".repeat(MAX_ENTRY_TEXT_LEN / 4));
    story.agent([delta(&third), delta(&third), block(&third.repeat(3))]);
    let parts = story.transcript().split_off(1);
    assert!(parts.len() == 3 && parts.iter().all(|part| part.len() <= MAX_ENTRY_TEXT_LEN));
    assert!(parts.concat() == third.repeat(3));
}

#[test]
fn long_output_keeps_its_true_size_and_can_be_read_whole() {
    let (mut story, whole) = (Story::in_a_turn(), "語".repeat(200_000));
    let output = Some(Text::new(Format::Plain, whole.clone()));
    story.agent([call("Run", ToolClass::Run, None)]);
    story.agent([Event::ToolEnded { tool: "Run".into(), result: CallResult::new(ToolStatus::Done, output) }]);
    let Kind::Tool(tool) = story.entries().remove(1).kind else { panic!() };
    let content = tool.output.unwrap();
    assert!(content.preview.len() <= TOOL_PREVIEW_LEN && content.size == whole.len());
    let mut read = content.preview;
    while read.len() < content.size {
        let part = story.store.blob_part(&story.session.id, content.blob.unwrap(), read.len()).unwrap();
        let Reply::Blob { text, .. } = part else { panic!() };
        read += &text;
    }
    assert!(read == whole);
}

#[test]
fn a_crash_says_how_far_the_prompt_got() {
    for (events, delivery) in [(0, "NotSent"), (1, "InDoubt"), (2, "Received")] {
        let mut story = Story::new();
        story.prompt("first");
        story.agent([Event::Ready, received(1)].into_iter().take(events));
        story.crash();
        assert_eq!(story.transcript(), [&format!("first {delivery}"), "Interrupted"]);
        assert!(story.effects().is_empty() && story.store.unfinished_sessions().unwrap().is_empty());
    }
}

#[test]
fn after_a_crash_asks_are_gone_and_the_queue_waits_for_a_tap() {
    let mut story = Story::in_a_turn();
    story.agent([Event::Conversation { id: "kept".into() }, call("Run", ToolClass::Run, None), ask("Run")]);
    story.prompt("second");
    let stale = Action::Answer { ask: story.session.state().asks[0].id, answer: answer("allow") };
    story.crash();
    assert_eq!(story.transcript(), ["first Received", "Run Stopped", "Interrupted"]);
    assert_eq!(story.user(stale), Some(FailureCode::Stale));
    assert_eq!(story.effects(), []);

    story.user(Action::Release);
    story.agent([Event::Ready]);
    assert_eq!(story.effects(), [resume("kept", None), prompted(4, "second")]);
}

#[test]
fn a_prompt_is_resent_once() {
    let mut story = Story::new();
    story.prompt("first");
    story.exit();
    let resend = Action::Resend { entry: story.entries()[0].id };
    assert_eq!([story.user(resend.clone()), story.user(resend)], [None, Some(FailureCode::Stale)]);
    assert_eq!(story.transcript(), ["first Resent", "Failed", "first Waiting"]);
}

#[test]
fn the_first_valid_answer_wins() {
    let mut story = Story::in_a_turn();
    story.agent([ask("Run")]);
    let id = story.session.state().asks[0].id;
    let outcomes = ["maybe", "deny", "allow"]
        .map(|choice| story.user(Action::Answer { ask: id, answer: answer(choice) }));
    assert_eq!(outcomes, [Some(FailureCode::Invalid), None, Some(FailureCode::Stale)]);
    assert_eq!(story.effects(), [answered("Run", "deny")]);
}

#[test]
fn stop_denies_asks_and_an_agent_that_ignores_it_is_gone_before_the_next_starts() {
    let mut story = Story::in_a_turn();
    let first_turn = story.session.state().turn.as_ref().unwrap().id;
    story.agent([ask("Run")]);
    story.prompt("second");
    story.stop();
    assert_eq!(story.effects(), [Effect::Instruct(Instruction::Interrupt), answered("Run", "deny")]);
    story.wait(STOP_LIMIT - 1);
    assert_eq!(story.effects(), []);
    story.wait(1);
    assert_eq!(story.effects(), [Effect::Terminate]);

    story.exit();
    assert_eq!(story.effects(), [LAUNCH]);
    assert_eq!(story.transcript(), ["first Received", "Stopped", "second Waiting"]);
    assert_eq!(story.user(Action::Stop { turn: first_turn }), Some(FailureCode::Stale));
}

#[test]
fn an_idle_agent_is_stopped_unless_it_works_in_the_background() {
    let mut story = Story::in_a_turn();
    story.agent([background(1), COMPLETED]);
    story.wait(IDLE_LIMIT);
    assert_eq!(story.effects(), []);
    story.agent([background(0)]);
    story.wait(IDLE_LIMIT);
    story.prompt("second");
    assert_eq!(story.effects(), [Effect::Terminate]);

    story.agent([COMPLETED]);
    story.exit();
    story.agent([Event::Ready]);
    assert_eq!(story.effects(), [LAUNCH, prompted(3, "second")]);
}

#[test]
fn a_background_subagent_outlives_its_turn() {
    let mut story = Story::in_a_turn();
    let ended =
        |key: &str| Event::ToolEnded { tool: key.into(), result: CallResult::new(ToolStatus::Done, None) };
    story.agent([call("Agent", ToolClass::Agent, None), background(1), ended("Agent")]);
    story.agent([call("Run", ToolClass::Run, Some("Agent")), ask("Run"), COMPLETED]);
    assert_eq!(story.transcript()[2..], ["Run Waiting", "Completed"]);
    assert_eq!(story.entries()[2].parent, Some(story.entries()[1].id));
    assert_eq!(
        story.user(Action::Answer { ask: story.session.state().asks[0].id, answer: answer("allow") }),
        None
    );
}

#[test]
fn an_agent_that_never_starts_fails_the_turn() {
    let mut story = Story::new();
    story.prompt("first");
    story.wait(START_LIMIT);
    assert_eq!(story.effects(), [LAUNCH, Effect::Terminate]);
    assert_eq!(story.transcript(), ["first NotSent", "Failed"]);
}

#[test]
fn a_lost_conversation_is_given_up_only_on_resend() {
    let mut story = Story::in_a_turn();
    story.agent([Event::Conversation { id: "lost".into() }, COMPLETED]);
    story.crash();
    for text in ["second", "third"] {
        story.prompt(text);
        story.agent([Event::ConversationLost]);
        story.exit();
        assert_eq!(story.effects(), [resume("lost", None), Effect::Terminate]);
    }
    story.user(Action::Resend { entry: EntryId(5) });
    story.agent([Event::ConversationLost]);
    story.exit();
    story.agent([Event::Ready]);
    assert_eq!(story.effects(), [resume("lost", None), Effect::Terminate, LAUNCH, prompted(7, "third")]);
    assert!(story.transcript().pop().unwrap().contains("starts afresh"));
}

#[test]
fn another_kind_of_login_gets_no_prompt_until_the_user_agrees() {
    let login = |kind: &str| Event::Login(Login::new(LoginKind::ApiKey, kind));
    let mut story = Story::in_a_turn();
    story.agent([login("a subscription"), Event::Conversation { id: "paid".into() }, COMPLETED]);
    story.user(Action::Choose { setting: pleat_protocol::document::Setting::Model, value: "another".into() });
    story.crash();
    for (choice, effects) in
        [("deny", vec![Effect::LoginFailed, Effect::Terminate]), ("allow", vec![prompted(5, "again")])]
    {
        story.prompt("again");
        story.agent([login("a key"), Event::Ready]);
        assert_eq!(story.effects(), [resume("paid", None)]);
        story.user(Action::Answer { ask: story.session.state().asks[0].id, answer: answer(choice) });
        assert_eq!(story.effects(), effects);
        story.exit();
    }
}

#[test]
fn the_list_shows_a_replys_first_words_without_their_markdown() {
    let mut story = Story::in_a_turn();
    story.agent([block("```\n## **All** `three` pass\nMore."), COMPLETED]);
    assert_eq!(story.store.summaries().unwrap()[0].activity, "All three pass");
}

#[test]
fn a_failure_before_any_output_offers_the_prompt_again() {
    let mut story = Story::in_a_turn();
    story.agent([Event::TurnEnded(Ending::Failed(Trouble { login: true, ..Trouble::new("Bad key.") }))]);
    assert_eq!(story.effects(), [Effect::LoginFailed, Effect::Terminate]);
    let kinds: Vec<_> = story.entries().into_iter().map(|entry| entry.kind).collect();
    assert!(matches!(
        kinds[..],
        [
            Kind::Prompt(Prompt { delivery: Delivery::Unanswered, .. }),
            Kind::TurnEnd { outcome: TurnOutcome::Failed, .. }
        ]
    ));
}

#[test]
fn prompts_and_the_queue_have_limits() {
    let mut story = Story::in_a_turn();
    assert_eq!(story.prompt(" \n"), Some(FailureCode::Invalid));
    assert_eq!(story.prompt(&"x".repeat(MAX_PROMPT_LEN + 1)), Some(FailureCode::TooMuch));
    (0..MAX_QUEUED).for_each(|_| assert_eq!(story.prompt("more"), None));
    assert_eq!(story.prompt("more"), Some(FailureCode::TooMuch));
}

#[test]
fn what_an_agent_supplies_has_limits() {
    let (mut story, flood) = (Story::in_a_turn(), "x".repeat(100_000));
    story.agent([
        Event::Uses { setting: Setting::Model, value: Some(flood.clone()) },
        Event::Activity { text: flood.clone() },
    ]);
    story.agent([Event::Notice {
        topic: None,
        notice: Notice { level: Level::Info, from_agent: true, resets_at: None },
        text: flood,
    }]);
    let state = story.session.state();
    assert_eq!(state.model.as_ref().unwrap().chars().count(), MAX_LABEL_CHARS);
    assert_eq!(state.turn.as_ref().unwrap().activity.chars().count(), MAX_LABEL_CHARS);
    assert_eq!(story.transcript()[1].len(), MAX_REMARK_LEN + '…'.len_utf8());

    story.agent((0..=MAX_OPEN_ASKS).map(|n| ask(&n.to_string())));
    assert_eq!(story.effects(), [answered(&MAX_OPEN_ASKS.to_string(), "deny")]);
    story.agent((0..MAX_OPEN_ENTRIES + 9).map(|n| call(&n.to_string(), ToolClass::Run, None)));
    assert_eq!(story.session.ledger.document().entries.len(), MAX_OPEN_ENTRIES);
}

#[test]
fn a_queued_prompt_can_be_edited_and_then_steer_the_turn() {
    let mut story = Story::in_a_turn();
    for text in ["second", "thrid"] {
        story.prompt(text);
    }
    let queued = story.session.state().queue[1].id.clone();
    story.user(Action::Edit { queued: queued.clone(), text: "third".into() });
    assert_eq!(story.user(Action::SendNow { queued: queued.clone() }), None);
    assert_eq!(story.user(Action::SendNow { queued }), Some(FailureCode::Stale));
    assert_eq!(story.effects(), [prompted(2, "third")]);

    story.agent([delta("Not about that.")]);
    assert_eq!(story.transcript()[1], "third Sent");
    story.stop();
    story.agent([Event::PromptDropped { prompt: EntryId(2) }, Event::TurnEnded(Ending::Stopped)]);
    assert_eq!(story.transcript()[1..], ["third NotSent", "Not about that.", "Stopped", "second Sent"]);
}

#[test]
fn a_choice_made_while_the_agent_starts_reaches_it_before_the_prompt_and_outlives_a_crash() {
    let mut story = Story::new();
    story.prompt("first");
    for value in ["plan", "careful"] {
        story.user(Action::Choose { setting: Setting::Mode, value: value.into() });
    }
    story.agent([Event::Ready]);
    let choice = Effect::Instruct(Instruction::Choose { setting: Setting::Mode, value: "careful".into() });
    assert_eq!(story.effects(), [LAUNCH, choice, prompted(1, "first")]);
    story.crash();
    assert_eq!(story.session.state().chosen.mode.as_deref(), Some("careful"));
}

#[test]
fn background_tasks_do_not_outlive_a_crash() {
    let mut story = Story::in_a_turn();
    story.agent([background(1), COMPLETED]);
    assert_eq!(story.store.unfinished_sessions().unwrap().len(), 1);
    story.crash();
    assert_eq!(story.user(Action::StopTask { task: "0".into() }), Some(FailureCode::Stale));
}

#[test]
fn a_prompt_that_just_misses_the_turn_it_was_to_steer_can_still_be_stopped() {
    let mut story = Story::in_a_turn();
    story.user(Action::Prompt { text: "late".into(), uploads: Vec::new(), now: true });
    story.agent([COMPLETED, received(2)]);
    story.stop();
    assert_eq!(story.effects().pop(), Some(Effect::Instruct(Instruction::Interrupt)));
}
