//! A session's limits, each at the number that `docs/limits.md` gives and just beyond it.

use pleat_protocol::{
    document::{Media, Todo, TodoStatus, Tool},
    id::TabId,
    message::encode,
    shell::Run,
};

use super::*;
use crate::agents::event::{File, TodoChange};

fn text(len: usize) -> String {
    "x".repeat(len)
}

fn tool_that_ends_with(result: CallResult) -> Tool {
    let mut story = Story::in_a_turn();
    story.agent([call("Run", ToolClass::Run, None), Event::ToolEnded { tool: "Run".into(), result }]);
    let Kind::Tool(tool) = story.entries().remove(1).kind else { panic!("no call") };
    tool
}

#[test]
fn a_prompt_and_the_queue_hold_one_mebibyte() {
    assert_eq!([1 << 20, (1 << 20) + 1].map(|len| check_prompt(&text(len), 0).is_ok()), [true, false]);
    let mut story = Story::in_a_turn();
    let outcomes = [(1 << 20) - 1, 1, 1].map(|len| story.prompt(&text(len)));
    assert_eq!(outcomes, [None, None, Some(FailureCode::TooMuch)]);
}

#[test]
fn fifty_prompts_steer_a_turn_and_the_next_is_queued() {
    let mut story = Story::in_a_turn();
    for count in 1..=51 {
        story.user(Action::Prompt { text: "more".into(), uploads: Vec::new(), now: true });
        assert_eq!(story.session.state().queue.len(), usize::from(count > 50));
    }
}

#[test]
fn an_answer_holds_64_kibibytes() {
    let mut story = Story::in_a_turn();
    story.agent([ask("Run")]);
    let denial = |len: usize| Answer { reason: Some(text(len)), ..answer("deny") };
    let (id, room) = (story.session.state().asks[0].id, (64 << 10) - encode(&denial(0)).len());
    let outcomes = [room + 1, room].map(|len| story.user(Action::Answer { ask: id, answer: denial(len) }));
    assert_eq!(outcomes, [Some(FailureCode::TooMuch), None]);
}

#[test]
fn an_ask_over_64_kibibytes_is_denied() {
    let mut story = Story::in_a_turn();
    let asked = |key: &str, len: usize| {
        Event::Asked(Box::new(Asked { target: Some(text(len)), ..Asked::new(key.into(), "asks") }))
    };
    story.agent([asked("empty", 0)]);
    let room = (64 << 10) - encode(&story.session.state().asks[0]).len();
    story.agent([asked("full", room), asked("over", room + 1)]);
    assert_eq!(story.effects(), [answered("over", "deny")]);
}

#[test]
fn a_command_holds_64_kibibytes() {
    let mut story = Story::new();
    let outcomes = [64 << 10, (64 << 10) + 1].map(|len| {
        let (command, tab) = (text(len), TabId::random());
        let run = Run { command, is_private: false, typed_at: story.now, tab, size: (80, 24) };
        story.user(Action::Run(run))
    });
    assert_eq!(outcomes, [None, Some(FailureCode::Invalid)]);
}

#[test]
fn an_entry_holds_one_mebibyte_and_a_remark_four_kibibytes() {
    for (len, last) in [(1 << 20, 2), ((1 << 20) + 1, 3)] {
        let mut story = Story::in_a_turn();
        story.session.handle_event(story.now, delta(&text(len)));
        assert_eq!(story.session.ledger.last_entry(), EntryId(last));
    }
    assert_eq!([4096, 4097].map(|len| remark(text(len)).ends_with('…')), [false, true]);
}

#[test]
fn three_kibibytes_of_output_travel_with_a_call() {
    let has_blob = |len: usize| {
        let result = CallResult::new(ToolStatus::Done, Some(Text::new(Format::Plain, text(len))));
        tool_that_ends_with(result).output.unwrap().blob.is_some()
    };
    assert_eq!([3072, 3073].map(has_blob), [false, true]);
}

#[test]
fn a_hundred_todos_tasks_and_images_are_kept() {
    let image = File { name: "a".into(), media: Media::Png, size: 0, pixels: None, data: String::new() };
    let todo = |n: usize| Todo { id: n.to_string(), text: "a".into(), status: TodoStatus::Pending };
    for count in [100, 101] {
        let mut story = Story::in_a_turn();
        story.agent([Event::Todos(TodoChange::Replace((0..count).map(todo).collect())), background(count)]);
        let images = vec![image.clone(); count];
        let tool = tool_that_ends_with(CallResult { images, ..CallResult::new(ToolStatus::Done, None) });
        let state = story.session.state();
        assert_eq!([state.todos.len(), state.tasks.len(), tool.images.len()], [100; 3]);
    }
}

#[test]
fn the_oldest_of_257_calls_in_progress_is_ended() {
    let mut story = Story::in_a_turn();
    for n in 0..256 {
        story.session.handle_event(story.now, call(&n.to_string(), ToolClass::Run, None));
    }
    story.step();
    assert_eq!(story.transcript()[1], "0 Running");
    story.agent([call("256", ToolClass::Run, None)]);
    assert_eq!(story.transcript()[1..3], ["0 Stopped", "1 Running"]);
}

#[test]
fn each_wait_ends_at_its_limit_and_no_sooner() {
    let mut starting = Story::new();
    starting.prompt("first");
    starting.effects.clear();
    let mut idle = Story::in_a_turn();
    idle.agent([COMPLETED]);
    let mut asking = Story::in_a_turn();
    asking.session.set_patience(Patience { idle: IDLE_LIMIT, ask: Some(60_000) });
    asking.agent([ask("Run")]);
    for (mut story, limit, effect) in [
        (starting, 120_000, Effect::Terminate),
        (idle, IDLE_LIMIT, Effect::Terminate),
        (asking, 60_000, answered("Run", "deny")),
    ] {
        story.wait(limit - 1);
        assert_eq!(story.effects(), []);
        story.wait(1);
        assert_eq!(story.effects(), [effect]);
    }
}
