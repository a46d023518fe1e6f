//! `pleat replay` and `pleat conductor`, which run a conductor with no daemon.

use std::path::PathBuf;

use anyhow::{Context, bail};
use pleat_conductors::{
    BUILT_IN, NONE, Options as Making,
    host::CACHE_LIFETIME,
    program,
    replay::{Replay, Report, Settings},
    seat::Seat,
};
use pleat_protocol::context::{DEFAULT_TAIL, MIN_BUDGET, Rules};
use serde::Serialize;

use super::print::{print, print_json, say};
use crate::agents::records::requests::{self, Source};

#[derive(clap::Args)]
pub struct Options {
    /// A session that Claude Code, Codex, Gemini CLI or pi has saved
    file: PathBuf,
    /// frugal, doorman, thermocline, triptych, compaction-naive, handoff or none
    #[arg(long, value_name = "NAME")]
    conductor: String,
    /// The most tokens that a request should have
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(MIN_BUDGET..=100_000_000))]
    budget: u64,
    /// The protected tail, in tokens
    #[arg(long, value_name = "N", default_value_t = DEFAULT_TAIL)]
    tail: u64,
    /// The price of reading from the cache, in percent of plain input
    #[arg(long, value_name = "N", default_value_t = Rules::USUAL.cache_read, value_parser = clap::value_parser!(u32).range(..=1_000))]
    cache_read: u32,
    /// The price of writing to it
    #[arg(long, value_name = "N", default_value_t = Rules::USUAL.cache_write, value_parser = clap::value_parser!(u32).range(..=1_000))]
    cache_write: u32,
    /// The size of the placeholder that stands for a summary
    #[arg(long, value_name = "N", default_value_t = 2_000, value_parser = clap::value_parser!(u32).range(10..=8_000))]
    summary_tokens: u32,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Printed<'a> {
    agent: &'a str,
    conductor: &'a str,
    #[serde(flatten)]
    settings: Settings,
    #[serde(flatten)]
    report: &'a Report,
    note: String,
}

pub fn run(options: Options) -> anyhow::Result<()> {
    let Options { file, conductor, budget, tail, cache_read, cache_write, summary_tokens, json } = options;
    let built_in = BUILT_IN.iter().find(|built_in| built_in.id == conductor);
    if built_in.is_none() && conductor != NONE {
        let known: Vec<_> = BUILT_IN.iter().map(|built_in| built_in.id).chain([NONE]).collect();
        bail!("A replay runs one of these conductors: {}.", known.join(", "));
    }
    let settings = Settings {
        budget,
        tail,
        cache_read_percent: cache_read,
        cache_write_percent: cache_write,
        summary_tokens,
    };
    let mut replay = Replay::of(built_in.map(|built_in| (built_in.make)(&Making::default())), settings);
    let source = requests::read(&file, |request| replay.play(request));
    let Source { agent, skipped_lines } =
        source.with_context(|| format!("Cannot replay {}", file.display()))?;
    if skipped_lines > 0 {
        say(&format!(
            "Lines that are damaged or too long were left out: {skipped_lines}. The figures lack them."
        ));
    }
    let note = format!(
        "Sizes are estimates, and the replies are the recorded ones, so this says nothing about whether the task would \
         have succeeded. No model was called: each summary is a placeholder of {summary_tokens} tokens, or a tenth of \
         that if short, and holds no path or name that a real one might keep. Costs are in tokens of plain input, with \
         cache reads at {cache_read}%, cache writes at {cache_write}%, summaries' output at 500%, and a cache that lasts \
         {} minutes.",
        CACHE_LIFETIME / 60_000
    );
    if json {
        return print_json(&Printed {
            agent: agent.id,
            conductor: &conductor,
            settings,
            report: &replay.report,
            note,
        });
    }
    let report = replay.report;
    let rows = [
        ("Requests", report.requests),
        ("  over budget", report.requests_over_budget),
        ("  that no folding could fit", report.requests_that_cannot_fit),
        ("  that changed what was cached", report.edits),
        ("Tokens sent", report.tokens_sent),
        ("  in the largest request", report.largest_request),
        ("Cost", report.cost),
        ("  of which summaries", report.summary_cost),
        ("Reasoning lost, in tokens", report.reasoning_lost),
        ("Misses that recall could recover", report.misses_recoverable),
        ("  cost of those recalls", report.recall_cost),
        ("Misses that it could not", report.misses_unrecoverable),
    ];
    let rows: String = rows.iter().map(|(name, figure)| format!("{name:34}{figure:>12}\n")).collect();
    print(&format!(
        "{} session, conductor {conductor}, budget {budget}, tail {tail}\n\n{rows}\n{note}",
        agent.name
    ))
}

/// `pleat conductor`.
pub fn conduct(name: &str, scorer: Vec<String>) -> anyhow::Result<()> {
    let known = || BUILT_IN.map(|built_in| built_in.id).join(", ");
    let built_in = BUILT_IN.iter().find(|built_in| built_in.id == name);
    let conductor =
        (built_in.with_context(|| format!("Name one of: {}.", known()))?.make)(&Making { scorer });
    Ok(program::run(Seat::new(conductor), std::io::stdin().lock(), std::io::stdout().lock())?)
}
