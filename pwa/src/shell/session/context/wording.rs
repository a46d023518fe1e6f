//! How the map words blocks, sizes and prices, and how it draws a square.

use pleat_output::{format::count, reveal};
use pleat_protocol::context::{
    history::Kind,
    map::{Card, Form, Price, Standing},
};

use super::picture::{Picture, Spot, members};
use crate::shell::words::{dotted, tokens};

/// The most tokens that one to five pips stand for.
const PIP_LIMITS: [u64; 5] = [100, 500, 1_500, 5_000, 15_000];

/// All that a square shows. The names are those of the style sheet.
#[derive(Clone, Default, PartialEq)]
pub struct Look {
    pub kind: &'static str,
    pub form: &'static str,
    /// Empty if the model gets it as it is shown.
    pub standing: &'static str,
    pub is_member: bool,
    pub is_error: bool,
    pub turn: usize,
    pub tokens: u64,
    pub live: u64,
    /// Of a group.
    pub blocks: u64,
}

impl Look {
    pub fn of(picture: &Picture, spot: Spot) -> Self {
        let (group, turn) = (picture.group_at(spot.at), picture.turn(spot.at));
        match (picture.tile(spot.at), group) {
            (_, Some(group)) if !spot.is_block => Self {
                kind: "group",
                form: match (group.is_folded, group.is_dropped) {
                    (false, _) => "open",
                    (true, false) => "folded",
                    (true, true) => "dropped",
                },
                standing: standing_name(group.standing),
                is_member: !group.is_folded,
                is_error: false,
                turn,
                tokens: group.tokens,
                live: if group.is_folded { group.live } else { picture.sizes(members(group)).1 },
                blocks: group.count.into(),
            },
            (Some(tile), _) => Self {
                kind: tile.kind.word(),
                form: match tile.form {
                    _ if group.is_some_and(|group| group.is_folded) && tile.live == 0 => "in a folded group",
                    Form::Folded => "folded",
                    Form::KeptOpen => "kept open",
                    Form::Whole | Form::Unfolded => "",
                },
                standing: standing_name(tile.standing),
                is_member: group.is_some(),
                is_error: tile.is_error,
                turn,
                tokens: tile.tokens.into(),
                live: tile.live.into(),
                blocks: 0,
            },
            (None, _) => Self::default(),
        }
    }

    pub fn pips(&self) -> usize {
        1 + PIP_LIMITS.partition_point(|&limit| limit < self.tokens)
    }

    /// "Bash result". Only a card knows the tool.
    pub fn title(&self, card: Option<&Card>) -> String {
        let tool = card.and_then(|card| card.tool.as_deref()).map_or("Tool".into(), reveal);
        match Kind::ALL.into_iter().find(|kind| kind.word() == self.kind) {
            Some(Kind::System) => "System prompt".into(),
            Some(Kind::User) => "Your prompt".into(),
            Some(Kind::Text) => "Reply".into(),
            Some(Kind::Thinking) => "Thinking".into(),
            Some(Kind::ToolCall) => format!("{tool} call"),
            Some(Kind::ToolResult) => format!("{tool} {}", if self.is_error { "error" } else { "result" }),
            None => format!("Group of {}", count(self.blocks, "block", "blocks")),
        }
    }

    /// "turn 4 · 9,120 → 31 tokens".
    pub fn facts(&self) -> String {
        dotted(&[(self.turn > 0).then(|| format!("turn {}", self.turn)), Some(sizes(self.tokens, self.live))])
    }

    /// "folded · pending".
    pub fn state(&self) -> String {
        dotted(&[Some(self.form.into()), Some(self.standing.into())])
    }

    /// For a screen reader.
    pub fn name(&self) -> String {
        let parts = dotted(&[Some(self.title(None)), Some(self.facts()), Some(self.state())]);
        parts.replace(" · ", ", ").replace('→', "to")
    }
}

fn standing_name(standing: Standing) -> &'static str {
    match standing {
        Standing::Sent | Standing::Fresh => "",
        Standing::Batched => "pending",
        Standing::Due => "not sent yet",
        Standing::Preview => "preview",
    }
}

/// `applies` is when a change reaches the model.
pub fn standing(standing: Standing, applies: &str) -> String {
    match standing {
        Standing::Sent => "Sent to the model like this.".into(),
        Standing::Fresh => "New: no request has held it yet.".into(),
        Standing::Batched => "Pending: nothing changes until you apply it.".into(),
        Standing::Due => format!("Not sent yet: the model gets this {applies}."),
        Standing::Preview => "Preview: steering is off, so the model gets it whole.".into(),
    }
}

/// With commas between thousands.
pub fn number(count: u64) -> String {
    match count {
        ..1_000 => count.to_string(),
        _ => format!("{},{:03}", number(count / 1_000), count % 1_000),
    }
}

pub fn sizes(full: u64, live: u64) -> String {
    if full == live {
        format!("{} tokens", number(full))
    } else {
        format!("{} → {} tokens", number(full), number(live))
    }
}

/// Whole sentences.
pub fn price(price: Price) -> String {
    let change = tokens(price.saved.unsigned_abs());
    let lost = match (price.cache_lost, price.reasoning_lost) {
        (0, 0) => "No cache is lost.".into(),
        (cache, 0) => format!("Loses {} of cache, once.", tokens(cache)),
        (cache, reasoning) => {
            format!("Loses {} of cache, once, and {} of reasoning.", tokens(cache), tokens(reasoning))
        }
    };
    match (price.saved, price.pays_back) {
        (..0, _) => format!("Adds {change} tokens a request. {lost}"),
        (0, _) => format!("Saves nothing. {lost}"),
        (_, None) => format!("Saves {change} tokens a request. {lost}"),
        (_, Some(0)) => format!("Saves {change} tokens a request. {lost} Pays back at once."),
        (_, Some(requests)) => {
            let requests = number(requests) + if requests == 1 { " request" } else { " requests" };
            format!("Saves {change} tokens a request. {lost} Pays back in {requests} at best.")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pips_and_commas_change_at_their_edges() {
        let pips = |tokens| Look { tokens, ..Look::default() }.pips();
        assert_eq!([0, 100, 101, 1_500, 1_501, 15_000, 15_001].map(pips), [1, 1, 2, 3, 4, 5, 6]);
        assert_eq!([999, 1_000, 1_002_030].map(number), ["999", "1,000", "1,002,030"]);
    }

    #[test]
    fn a_price_names_all_that_is_lost() {
        let fold = Price { saved: 24_000, cache_lost: 80_000, reasoning_lost: 1_200, pays_back: Some(9) };
        assert_eq!(
            price(fold),
            "Saves 24k tokens a request. Loses 80k of cache, once, and 1.2k of reasoning. Pays back in 9 requests at best."
        );
        assert_eq!(
            price(Price { saved: -900, ..Price::default() }),
            "Adds 900 tokens a request. No cache is lost."
        );
    }
}
