//! What an edit costs with the model that pi is using.

use pleat_protocol::context::{Reasoning, Rules};
use serde::Deserialize;

/// Of the fifth generation, these alone do not bind their reasoning to what came before it.
const UNBOUND_MODELS: [&str; 2] = ["claude-sonnet-5", "claude-fable-5"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Traits {
    api: String,
    id: String,
    cost: Prices,
    thinks: bool,
    /// With it, pi asks Anthropic to drop reasoning that no longer fits.
    has_managed_effort: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Prices {
    input: f64,
    cache_read: f64,
    cache_write: f64,
}

impl Traits {
    pub fn rules(&self) -> Rules {
        let Prices { input, cache_read, cache_write } = self.cost;
        // Without a price of its own, that is billed as plain input.
        let percent = |price: f64| if price > 0.0 { (price / input * 100.0).round() as u32 } else { 100 };
        let (cache_read, cache_write) = match input > 0.0 {
            true => (percent(cache_read), percent(cache_write)),
            false => (Rules::USUAL.cache_read, 100),
        };
        Rules { reasoning: self.reasoning(), cache_read, cache_write }
    }

    fn reasoning(&self) -> Reasoning {
        let asks_to_drop = self.thinks && (self.has_managed_effort || self.api == "bedrock-converse-stream");
        match self.has_managed_effort || self.is_binding_claude() {
            true if asks_to_drop => Reasoning::Dropped,
            true => Reasoning::Rejected,
            // OpenAI drops it unasked.
            false if self.api.ends_with("responses") => Reasoning::Dropped,
            false => Reasoning::Kept,
        }
    }

    fn is_binding_claude(&self) -> bool {
        let id = self.id.to_lowercase();
        let Some((_, name)) = id.rsplit_once("claude") else { return false };
        let generation = name.split(|c: char| !c.is_ascii_digit()).find_map(|it| it.parse::<u64>().ok());
        generation.is_none_or(|it| it >= 5) && !UNBOUND_MODELS.iter().any(|model| id.ends_with(model))
    }
}
