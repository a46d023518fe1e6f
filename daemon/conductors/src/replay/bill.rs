//! What a provider with a prefix cache charges for each request.

use std::sync::Arc;

use pleat_protocol::{
    Millis,
    context::{
        Engine,
        history::{Message, Part, Preamble},
    },
};

use crate::host::CACHE_LIFETIME;

/// The request before.
#[derive(Default)]
pub struct Bill {
    preamble: Preamble,
    /// Each message with its size.
    wire: Vec<(Arc<Message>, u64)>,
}

impl Bill {
    /// In tokens of plain input. Whole messages are read from the cache for as long as they are the same.
    pub fn charge(&mut self, engine: &Engine, wire: Vec<Arc<Message>>, idle: Option<Millis>) -> u64 {
        let is_warm = self.preamble == *engine.preamble() && idle.is_none_or(|idle| idle <= CACHE_LIFETIME);
        let pairs = self.wire.iter().zip(&wire);
        let same = pairs.take_while(|((was, _), is)| Arc::ptr_eq(was, is) || was == *is).count();
        self.wire.truncate(same);
        let totals = engine.totals();
        let cached =
            engine.system_size() + totals.tools + self.wire.iter().map(|(_, tokens)| tokens).sum::<u64>();
        let cached = if is_warm { cached.min(totals.live) } else { 0 };
        self.wire.extend(wire.into_iter().skip(same).map(|message| (message.clone(), tokens(&message))));
        self.preamble = engine.preamble().clone();
        let rules = engine.rules();
        (cached * u64::from(rules.cache_read) + (totals.live - cached) * u64::from(rules.cache_write)) / 100
    }
}

pub fn tokens(message: &Message) -> u64 {
    let parts = message.parts.iter().filter(|part| part.is_block()).map(Part::tokens);
    parts.chain([message.other_tokens]).map(u64::from).sum()
}
