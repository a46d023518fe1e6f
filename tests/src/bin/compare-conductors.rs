//! Replays generated sessions through every conductor and through none, and prints a table for each shape.

use pleat_conductors::{
    BUILT_IN, BuiltIn, NONE, Options,
    generated::{SHAPES, Shape},
    replay::{Replay, Report, Settings},
};

const SEEDS: u64 = 3;
const REQUESTS: usize = 300;

const SETTINGS: Settings = Settings {
    budget: 100_000,
    tail: 20_000,
    cache_read_percent: 10,
    cache_write_percent: 125,
    summary_tokens: 2_000,
};

type Figure = fn(&Report) -> u64;

/// Each with its unit.
const COLUMNS: [(&str, u64, Figure); 8] = [
    ("over budget", 1, |it| it.requests_over_budget),
    ("sent, k", 1000, |it| it.tokens_sent),
    ("cost, k", 1000, |it| it.cost),
    ("of it summaries", 1000, |it| it.summary_cost),
    ("reasoning lost, k", 1000, |it| it.reasoning_lost),
    ("misses for good", 1, |it| it.misses_unrecoverable),
    ("recallable", 1, |it| it.misses_recoverable),
    ("their cost, k", 1000, |it| it.recall_cost),
];

fn main() {
    let Settings { budget, tail, cache_read_percent, cache_write_percent, summary_tokens } = SETTINGS;
    println!(
        "Conductors on GENERATED sessions: {SEEDS} seeds of {REQUESTS} requests; budget {budget}, tail {tail}."
    );
    println!(
        "Costs are in plain input tokens, with cache reads at {cache_read_percent}% and writes at {cache_write_percent}%."
    );
    println!(
        "Summaries are placeholders of {summary_tokens} tokens. Nothing here measures whether a task succeeds."
    );
    for shape in &SHAPES {
        println!("\n{:24}{}", shape.name, COLUMNS.map(|(name, ..)| format!("  {name:>9}")).concat());
        let all = [None].into_iter().chain(BUILT_IN.iter().map(Some));
        let rows: Vec<_> = all.map(|it| (it.map_or(NONE, |it| it.id), replays(shape, it))).collect();
        let sum = |id: &str, figure: Figure| -> u64 {
            rows.iter().filter(|(row, _)| *row == id).flat_map(|(_, reports)| reports).map(figure).sum()
        };
        for (id, _) in &rows {
            let cell = |(name, unit, figure): (&str, u64, Figure)| {
                format!("  {:1$}", sum(id, figure) / unit, name.len().max(9))
            };
            println!("  {id:22}{}", COLUMNS.map(cell).concat());
        }
        let is_met = sum("frugal", |it| {
            it.requests_over_budget - it.requests_that_cannot_fit + it.misses_unrecoverable
        }) == 0
            && sum("frugal", |it| it.cost) < sum("compaction-naive", |it| it.cost);
        println!("  frugal's target is {}", if is_met { "met" } else { "MISSED" });
    }
}

fn replays(shape: &'static Shape, conductor: Option<&BuiltIn>) -> Vec<Report> {
    let replay = |seed| {
        let mut replay = Replay::of(conductor.map(|it| (it.make)(&Options::default())), SETTINGS);
        shape.session(seed).take(REQUESTS).for_each(|request| replay.play(request));
        replay.report
    };
    (0..SEEDS).map(replay).collect()
}
