//! Replays generated sessions through every conductor and through none, and prints a table for each shape.

use pleat_conductors::{
    BUILT_IN, Options,
    generated::SHAPES,
    replay::{Replay, Report, Settings},
};

const SEEDS: u64 = 3;
const REQUESTS: usize = 300;

fn main() {
    let budget = std::env::args().nth(1).and_then(|budget| budget.parse().ok()).unwrap_or(100_000);
    let settings = Settings { budget, tail: 20_000, cache_read_percent: 10, cache_write_percent: 125, summary_tokens: 2_000 };
    println!("Generated sessions: {SEEDS} seeds of {REQUESTS} requests for each shape, with a budget of {budget} tokens.");
    println!("Costs are in thousands of plain input tokens. Summaries are placeholders of 2,000 tokens, or 200 if short.");
    for shape in &SHAPES {
        println!("\n{:24} over   cost  summaries  recalls  edits  reasoning lost  misses: recoverable  not", shape.name);
        for conductor in [None].into_iter().chain(BUILT_IN.iter().map(Some)) {
            let replay = |seed| {
                let mut replay = Replay::of(conductor.map(|it| (it.make)(&Options::default())), settings);
                shape.session(seed).take(REQUESTS).for_each(|request| replay.play(request));
                replay.report
            };
            let reports: Vec<_> = (0..SEEDS).map(replay).collect();
            let sum = |figure: fn(&Report) -> u64| reports.iter().map(figure).sum::<u64>();
            println!(
                "  {:22} {:4} {:6} {:10} {:8} {:6} {:15} {:20} {:4}",
                conductor.map_or("none", |it| it.id),
                sum(|it| it.requests_over_budget),
                sum(|it| it.cost) / 1000,
                sum(|it| it.summary_cost) / 1000,
                sum(|it| it.recall_cost) / 1000,
                sum(|it| it.edits),
                sum(|it| it.reasoning_lost) / 1000,
                sum(|it| it.misses_recoverable),
                sum(|it| it.misses_unrecoverable),
            );
        }
    }
}
