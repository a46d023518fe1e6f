//! `pleat context`.

use anyhow::{Context, bail, ensure};
use pleat_conductors::NONE;
use pleat_protocol::{
    context::{
        Locks, MIN_BUDGET,
        map::{Answer, BlockReport, Deed, Query, Report, Standing},
        op::{Clamp, Op},
    },
    deferred::Deferred,
    id::SessionId,
    limits::label,
    message::{Reply, Request},
};

use super::{
    connection::{Connection, unexpected},
    print::{print, print_json, say},
};
use crate::home::Home;

#[derive(clap::Subcommand)]
pub enum Change {
    /// Fold blocks or groups, and return once the next request will carry that
    Fold {
        /// Their ids, as the map prints them
        #[arg(required = true)]
        ids: Vec<String>,
        /// Your own words to send in their place. The agent cannot get back what these stand for
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        digest: Option<String>,
    },
    /// Unfold blocks or groups
    Unfold {
        /// Their ids
        #[arg(required = true)]
        ids: Vec<String>,
    },
    /// Send a stretch of whole messages as one summary
    Group {
        /// The id of its first block
        first: String,
        /// The id of its last
        last: String,
        /// Your own words for it. An empty text drops it
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        summary: Option<String>,
    },
    /// Undo every fold and group
    Reset,
    /// Turn steering on or off, or set a dial
    Set {
        /// What to set
        key: Key,
        /// `on` or `off` for steering, a number of tokens for a dial, or a conductor's name or `none`
        value: String,
        /// Attach a conductor even if its locks clear folds that you have
        #[arg(long)]
        yes: bool,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Key {
    Steering,
    Budget,
    Tail,
    Conductor,
}

struct Asking {
    connection: Connection,
    session: SessionId,
}

pub async fn run(home: &Home, session: SessionId, change: Option<Change>, json: bool) -> anyhow::Result<()> {
    let mut asking = Asking { connection: Connection::open(home).await?, session };
    let Some(change) = change else {
        let report = asking.report().await?;
        return if json { print_json(&report) } else { show(&report) };
    };
    let is_group = |id: &str| id.starts_with("g:");
    let ops = match change {
        Change::Fold { ids, digest } => {
            let fold = |id: String| match digest.clone() {
                None if is_group(&id) => Op::FoldGroup { id },
                summary if is_group(&id) => Op::Summarise { id, summary },
                digest => Op::Fold { id, digest },
            };
            ids.into_iter().map(fold).collect()
        }
        Change::Unfold { ids } => ids
            .into_iter()
            .map(|id| if is_group(&id) { Op::UnfoldGroup { id } } else { Op::Unfold { id } })
            .collect(),
        Change::Group { first, last, summary } => vec![Op::Group { first, last, summary }],
        Change::Reset => vec![Op::ResetAll],
        Change::Set { key, value, yes } => return asking.set(key, &value, yes).await,
    };
    asking.change(ops).await
}

impl Asking {
    async fn ask(&mut self, query: &Query) -> anyhow::Result<Answer> {
        let request = Request::Context { session: self.session.clone(), query: Deferred::new(query) };
        let Reply::Context { answer } = self.connection.request(request).await? else {
            return Err(unexpected());
        };
        answer.read().ok_or_else(unexpected)
    }

    async fn report(&mut self) -> anyhow::Result<Report> {
        let Answer::Report(report) = self.ask(&Query::Report).await? else { return Err(unexpected()) };
        Ok(*report)
    }

    async fn change(&mut self, ops: Vec<Op>) -> anyhow::Result<()> {
        let Answer::Steered(clamps) = self.ask(&Query::Order(Deed::Ops(ops.clone()))).await? else {
            return Err(unexpected());
        };
        let refusal = |(op, clamp): (&Op, Option<Clamp>)| {
            let why = clamp.filter(|clamp| *clamp != Clamp::Noop)?.why();
            Some(op.target().map_or(why.into(), |id| format!("{}: {why}", label(id))))
        };
        let refusals: Vec<_> = ops.iter().zip(clamps).filter_map(refusal).collect();
        if refusals.len() < ops.len() {
            self.say_if_preview().await?;
        }
        if !refusals.is_empty() {
            bail!(refusals.join("\n"));
        }
        Ok(())
    }

    /// Naming a conductor is consent to its locks, but not to losing folds.
    async fn conduct(&mut self, conductor: Option<String>, yes: bool) -> anyhow::Result<()> {
        let query = |agreed| Query::Conduct { surface: None, conductor: conductor.clone(), agreed };
        if let Answer::Consent(Some(consent)) = self.ask(&query(Locks::default())).await? {
            let terms = format!("While it is attached:\n  {}", consent.terms().join("\n  "));
            ensure!(yes || consent.clears == 0, "{terms}\nNothing was changed. Add --yes to agree.");
            let answer = self.ask(&query(consent.locks)).await?;
            ensure!(answer == Answer::Consent(None), "The conductor changed its locks. Try again.");
            say(&terms);
        }
        if conductor.is_some() {
            self.say_if_preview().await?;
        }
        Ok(())
    }

    async fn say_if_preview(&mut self) -> anyhow::Result<()> {
        if !self.report().await?.steering {
            say(&format!(
                "Steering is off, so this is only a preview. Turn it on with `pleat context {} set steering on`.",
                self.session
            ));
        }
        Ok(())
    }

    async fn set(&mut self, key: Key, value: &str, yes: bool) -> anyhow::Result<()> {
        let tokens = || value.parse::<u64>().ok().context("Give a number of tokens, such as 20000.");
        let deed = match (key, value) {
            (Key::Steering, "on" | "off") => Deed::Steering(value == "on"),
            (Key::Steering, _) => bail!("Steering is `on` or `off`."),
            (Key::Budget, _) if tokens()? < MIN_BUDGET => {
                bail!("The budget is at least {MIN_BUDGET} tokens.")
            }
            (Key::Budget, _) => Deed::Budget(tokens()?),
            (Key::Tail, _) => Deed::Tail(tokens()?),
            (Key::Conductor, _) => {
                return self.conduct(Some(value.into()).filter(|name| name != NONE), yes).await;
            }
        };
        self.ask(&Query::Order(deed.clone())).await?;
        if deed == Deed::Steering(true)
            && let Answer::Map(map) = self.ask(&Query::Map { seen: 0 }).await?
        {
            say(&map.head.steering.explanation.join("\n\n"));
        }
        Ok(())
    }
}

fn show(report: &Report) -> anyhow::Result<()> {
    let Report { tokens, full_tokens, budget, tail, .. } = report;
    let about = if report.calibrated { "" } else { "about " };
    let steering = if report.steering { "on" } else { "off" };
    let mut lines = vec![format!(
        "{about}{tokens} of {budget} tokens, {full_tokens} unfolded; tail {tail}; steering {steering}"
    )];
    lines.extend(report.conductor.iter().map(|it| format!("conductor {}: {}", it.id, it.status)));
    let width = report.blocks.iter().map(|block| label(&block.id).chars().count()).max().unwrap_or(0);
    lines.extend(report.blocks.iter().map(|block| {
        let BlockReport { id, kind, turn, live_tokens, .. } = block;
        let words = label(block.digest.as_ref().unwrap_or(&block.preview));
        format!(
            "{:width$}  {turn:>3}  {:8} {live_tokens:>7}  {:16}  {words}",
            label(id),
            kind.word(),
            state(block)
        )
    }));
    lines.extend(report.groups.iter().map(|group| {
        let (id, summary) = (label(&group.id), label(group.summary.as_deref().unwrap_or("dropped")));
        format!("{id}  {} blocks, {}: {summary}", group.blocks, if group.folded { "folded" } else { "open" })
    }));
    print(&lines.join("\n"))?;
    report.read_only.iter().chain(&report.remark).for_each(|remark| say(remark));
    Ok(())
}

fn state(block: &BlockReport) -> String {
    let form = match () {
        () if block.folded && block.group.is_some() => "grouped",
        () if block.folded => "folded",
        () if block.kept_open => "kept open",
        () if block.protected => "tail",
        () => "whole",
    };
    match block.standing {
        Standing::Due | Standing::Batched => format!("{form}, pending"),
        Standing::Preview => format!("{form}, preview"),
        Standing::Sent | Standing::Fresh => form.into(),
    }
}
