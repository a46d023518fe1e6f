//! Runs a session's requests through a conductor, offline, and reports what that would have cost and hidden.
//!
//! The replies are the recorded ones, whatever was hidden from them, so this says nothing about whether the task would
//! have succeeded. Sizes are estimates, and every request can carry every edit.

mod bill;
mod misses;

use std::sync::Arc;

use pleat_protocol::{
    Millis,
    context::{
        Change, Claim, Engine, Rules,
        history::{History, Kind, Message, estimate},
        op::Actor,
    },
};
use serde::Serialize;

use self::{bill::Bill, misses::Misses};
use crate::{
    host::{Demand, Host},
    seat::{Conductor, Seat},
    wire::{Completion, FromConductor, Reach, ToConductor},
};

/// In percent of the price of plain input.
const OUTPUT_PRICE: u32 = 500;

/// One request of a session, and what the model answered.
#[derive(Clone)]
pub struct Request {
    pub history: History,
    pub reply: Arc<Message>,
    pub at: Option<Millis>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Settings {
    pub budget: u64,
    pub tail: u64,
    /// In percent of the price of plain input.
    pub cache_read_percent: u32,
    pub cache_write_percent: u32,
    /// Of the placeholder for a summary of a whole history. One that is asked to be short gets a tenth of this.
    pub summary_tokens: u32,
}

/// Costs are in tokens of plain input. Fields may only be added, since this is what `pleat replay --json` prints.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Report {
    pub requests: u64,
    pub requests_over_budget: u64,
    /// Of those, the ones whose system prompt, tools and newest message alone were over it.
    pub requests_that_cannot_fit: u64,
    pub largest_request: u64,
    pub tokens_sent: u64,
    /// Requests that changed what an earlier one had sent.
    pub edits: u64,
    /// Of the requests and the summaries. The model's replies cost the same under any conductor, and are left out.
    pub cost: u64,
    pub summaries: u64,
    pub summary_cost: u64,
    pub reasoning_lost: u64,
    /// Replies that used a path or an identifier which by then was only in hidden text.
    pub misses_recoverable: u64,
    pub misses_unrecoverable: u64,
    /// Not in `cost`: what one more request and one `recall` for each recoverable miss would add, at least.
    pub recall_cost: u64,
    /// The conductor's last.
    pub status: String,
}

/// Whatever takes a host's messages and answers them.
pub trait Player {
    fn hello(&mut self) -> FromConductor;
    fn exchange(&mut self, messages: Vec<ToConductor>) -> Vec<FromConductor>;
}

impl Player for Seat {
    fn hello(&mut self) -> FromConductor {
        Seat::hello(self)
    }

    fn exchange(&mut self, messages: Vec<ToConductor>) -> Vec<FromConductor> {
        messages.into_iter().flat_map(|message| self.handle(message)).collect()
    }
}

pub struct Replay {
    pub engine: Engine,
    settings: Settings,
    conducted: Option<(Host, Box<dyn Player>)>,
    /// Each is answered before the request after the one that it was asked beside.
    asked: Vec<(u64, Completion)>,
    last_at: Option<Millis>,
    bill: Bill,
    misses: Misses,
    pub report: Report,
}

impl Replay {
    pub fn of(conductor: Option<Box<dyn Conductor>>, settings: Settings) -> Self {
        Self::new(conductor.map(|conductor| Box::new(Seat::new(conductor)) as Box<dyn Player>), settings)
    }

    pub fn new(player: Option<Box<dyn Player>>, settings: Settings) -> Self {
        let (mut engine, Settings { cache_read_percent: cache_read, cache_write_percent: cache_write, .. }) =
            (Engine::default(), settings);
        let rules = Rules { cache_read, cache_write, ..Rules::USUAL };
        for change in [
            Change::Steering(true),
            Change::Budget(settings.budget),
            Change::Tail(settings.tail),
            Change::Rules(rules),
        ] {
            engine.change(change).ok();
        }
        let conducted = player.and_then(|mut player| {
            let FromConductor::Hello(declared) = player.hello() else { return None };
            engine.change(Change::Attach(Claim { conductor: declared.label, locks: declared.locks })).ok();
            Some((Host::new(&engine, declared.hold_ms), player))
        });
        let (asked, last_at, bill, misses, report) = Default::default();
        Self { engine, settings, conducted, asked, last_at, bill, misses, report }
    }

    pub fn play(&mut self, Request { history, reply, at }: Request) {
        let idle = at.zip(self.last_at).map(|(at, last)| at.saturating_sub(last));
        self.last_at = at.or(self.last_at);
        self.answer_completions();
        // The recorded counts are of requests that nobody had folded.
        self.engine.sync(&History { usage: None, ..history });
        if let Some((host, _)) = &mut self.conducted {
            host.begin_hold(0, &self.engine, idle, Reach::All);
        }
        self.converse();

        let (totals, price, plan) = (self.engine.totals(), self.engine.price(), self.engine.plan());
        let (report, wire) = (&mut self.report, plan.wire(self.engine.messages()));
        let newest = least_of_newest_message(&self.engine);
        let is_over = totals.live > self.engine.cap();
        report.requests += 1;
        report.requests_over_budget += u64::from(is_over);
        report.requests_that_cannot_fit +=
            u64::from(is_over && self.engine.system_size() + totals.tools + newest > self.engine.cap());
        (report.largest_request, report.tokens_sent) =
            (report.largest_request.max(totals.live), report.tokens_sent + totals.live);
        report.edits += u64::from(price.is_some_and(|price| price.cache_lost > 0));
        report.reasoning_lost += price.map_or(0, |price| price.reasoning_lost);
        self.misses.count(&self.engine, &wire, &reply, report);
        report.cost += self.bill.charge(&self.engine, wire, idle);
        self.engine.change(Change::Departed).ok();
    }

    fn answer_completions(&mut self) {
        for (id, request) in std::mem::take(&mut self.asked) {
            let is_short = request.max_tokens <= 2_000;
            let tokens = (self.settings.summary_tokens / if is_short { 10 } else { 1 })
                .clamp(1, request.max_tokens.max(1));
            let cost = u64::from(
                estimate(&request.system) + estimate(&request.prompt) + tokens * OUTPUT_PRICE / 100,
            );
            (self.report.summaries, self.report.summary_cost) =
                (self.report.summaries + 1, self.report.summary_cost + cost);
            self.report.cost += cost;
            self.conducted
                .iter_mut()
                .for_each(|(host, _)| host.handle_completion(id, Ok("--- ".repeat(tokens as usize))));
        }
        self.converse();
    }

    /// Until the conductor has no more to say.
    fn converse(&mut self) {
        let Some((host, player)) = &mut self.conducted else { return };
        loop {
            let said = player.exchange(host.poll_messages());
            if said.is_empty() {
                host.handle_timeout(Millis::MAX);
                return self.report.status.clone_from(&host.status);
            }
            for message in said {
                match host.handle_message(0, &self.engine, message) {
                    Some(Demand::Propose { id, base_rev, ops }) => {
                        let clamps = self.engine.transact(Actor::Conductor, Some(base_rev), ops).clamps;
                        host.handle_verdict(&self.engine, id, clamps);
                    }
                    Some(Demand::Complete { id, request }) => self.asked.push((id, request)),
                    Some(Demand::Cancel { id }) => {
                        // It had been sent, so it is paid for.
                        for (_, request) in self.asked.extract_if(.., |(asked, _)| *asked == id) {
                            let cost = u64::from(estimate(&request.prompt));
                            (self.report.summary_cost, self.report.cost) =
                                (self.report.summary_cost + cost, self.report.cost + cost);
                        }
                    }
                    None => {}
                }
            }
        }
    }
}

/// With each of its results birth-folded.
fn least_of_newest_message(engine: &Engine) -> u64 {
    let newest =
        engine.blocks().iter().rev().take_while(|block| block.message + 1 == engine.messages().len());
    let results = newest.filter(|block| block.kind == Kind::ToolResult);
    let savings =
        results.map(|block| block.original().tokens().saturating_sub(estimate(&block.engine_digest())));
    let whole = engine.messages().last().map_or(0, |message| bill::tokens(message));
    whole.saturating_sub(savings.map(u64::from).sum())
}
