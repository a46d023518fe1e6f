//! Times the context engine on a generated history of so many blocks, and prints the medians in milliseconds.

use std::{hint::black_box, sync::Arc, time::Instant};

use anyhow::{Context, ensure};
use pleat_protocol::context::{
    Change, Engine,
    history::{History, Kind, Message, Part, Role},
    op::{Actor, Op},
};

const BLOCKS_PER_TURN: usize = 5;
const TURNS_PER_GROUP: usize = 4;
const SAMPLES: usize = 101;

fn main() -> anyhow::Result<()> {
    let blocks: usize = std::env::args().nth(1).context("Give a number of blocks")?.parse()?;
    let turns = blocks / BLOCKS_PER_TURN;
    let messages: Vec<_> = (0..turns).flat_map(turn).map(Arc::new).collect();
    let mut engine = Engine::default();
    engine.sync(&History { messages: messages.clone(), ..History::default() });
    engine.change(Change::Steering(true)).ok();

    let mut folded = 0;
    let fold = median(|n| {
        let op = Op::Fold { id: format!("r:call{}", turns / 2 + n), digest: None };
        folded += usize::from(engine.transact(Actor::Human, None, vec![op]).event.is_some());
        black_box(engine.totals());
    });
    let group = |first| {
        let last = format!("t{}", first + TURNS_PER_GROUP - 1);
        Op::Group { first: format!("u{first}"), last, summary: None }
    };
    let groups = (0..turns / 2).step_by(TURNS_PER_GROUP).map(group).collect();
    let clamps = engine.transact(Actor::Human, None, groups).clamps;
    ensure!(folded == SAMPLES && clamps.iter().all(Option::is_none), "an op was refused");

    // The engine keeps what the groups remove between changes, so a dial is turned to have that worked out again.
    let plan = median(|n| {
        engine.change(Change::Budget(1_000_000 + n as u64)).ok();
        black_box(engine.plan().wire(&messages));
    });
    let floor = median(|_| drop(black_box(messages.clone())));
    println!("{}", serde_json::json!({"fold": fold, "plan": plan, "floor": floor}));
    Ok(())
}

/// About 700 tokens.
fn turn(n: usize) -> [Message; 4] {
    let said = |kind, name, words: &str| Part::new(Some(format!("{name}{n}").into()), kind, words.repeat(8));
    let call = format!("call{n}");
    let asked = Part::call(&call, "Bash", r#"{"command":"cargo test"}"#);
    [
        Message::new(Role::User, vec![said(Kind::User, "u", "Run the tests. ")]),
        Message::new(Role::Assistant, vec![said(Kind::Thinking, "k", "They may fail. "), asked]),
        Message::new(Role::User, vec![Part::result(&call, "test a::b ... ok\n".repeat(140), false)]),
        Message::new(Role::Assistant, vec![said(Kind::Text, "t", "They pass. ")]),
    ]
}

fn median(mut work: impl FnMut(usize)) -> f64 {
    let timed = |n| {
        let began = Instant::now();
        work(n);
        began.elapsed()
    };
    let mut samples: Vec<_> = (0..SAMPLES).map(timed).collect();
    samples.sort();
    samples[SAMPLES / 2].as_secs_f64() * 1000.0
}
