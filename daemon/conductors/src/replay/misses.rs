//! Finds the replies that used a path or an identifier which their request no longer showed.

use std::{collections::HashMap, sync::Arc};

use pleat_protocol::context::{
    Engine, Reach, digest,
    history::{Kind, Message, estimate},
};

use super::Report;

/// Shorter words are too common to tell anything.
const LEAST_LEN: usize = 6;

#[derive(Default)]
pub struct Misses {
    /// The blocks that hold each name.
    holders: HashMap<String, Vec<usize>>,
    indexed: usize,
    rebuilt_at: u64,
}

impl Misses {
    /// A reply counts once, and as unrecoverable if any of its names is.
    pub fn count(&mut self, engine: &Engine, wire: &[Arc<Message>], reply: &Message, report: &mut Report) {
        self.index(engine);
        let texts = || wire.iter().flat_map(|message| &message.parts).map(|part| &part.text);
        let (mut recalls, mut is_lost) = (Vec::new(), false);
        for name in
            reply.parts.iter().filter(|part| part.kind == Kind::ToolCall).flat_map(|part| names(&part.text))
        {
            let Some(holders) = self.holders.get(name) else { continue };
            let is_whole = |&at: &usize| !engine.is_removed(at) && engine.blocks()[at].digest().is_none();
            if holders.iter().rev().any(is_whole)
                || texts().chain(&engine.preamble().system).any(|it| it.contains(name))
            {
                continue;
            }
            let is_on_wire =
                |code: &str| texts().filter_map(|text| digest::split_tag(text)).any(|(sent, _)| sent == code);
            let way_back = holders.iter().rev().find_map(|&at| {
                let code = digest::code(
                    engine
                        .group_at(at)
                        .filter(|it| it.is_folded)
                        .map_or(&engine.blocks()[at].id, |it| &it.id),
                );
                engine.resolve(&code).pop().filter(|_| is_on_wire(&code))
            });
            is_lost |= way_back.is_none();
            recalls.extend(way_back.filter(|reach: &Reach| !recalls.contains(reach)));
        }
        if is_lost {
            report.misses_unrecoverable += 1;
        } else if !recalls.is_empty() {
            let recalled: u64 =
                recalls.into_iter().map(|reach| u64::from(estimate(&engine.recall(reach)))).sum();
            let rules = engine.rules();
            report.misses_recoverable += 1;
            report.recall_cost += (engine.totals().live * u64::from(rules.cache_read)
                + recalled * u64::from(rules.cache_write))
                / 100;
        }
    }

    fn index(&mut self, engine: &Engine) {
        if self.rebuilt_at != engine.rebuilt_at() {
            *self = Self { rebuilt_at: engine.rebuilt_at(), ..Self::default() };
        }
        for (at, block) in engine.blocks().iter().enumerate().skip(self.indexed) {
            for name in names(&block.original().text) {
                let holders = self.holders.entry(name.into()).or_default();
                holders.extend((holders.last() != Some(&at)).then_some(at));
            }
        }
        self.indexed = engine.blocks().len();
    }
}

/// Paths, and words with an underscore or a capital within: what a model cannot guess, but must have read.
fn names(text: &str) -> impl Iterator<Item = &str> {
    let is_name = |word: &&str| {
        let has_hump = word
            .as_bytes()
            .windows(2)
            .any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
        word.len() >= LEAST_LEN && (has_hump || word.contains(['/', '_']))
    };
    // In a call's JSON, the letter of an escape would join the word after it, and a key is no name.
    let pieces =
        text.split("\\n").flat_map(|line| line.split("\\t")).flat_map(|it| it.split_inclusive("\":"));
    let values = pieces.map(|piece| {
        piece.strip_suffix("\":").and_then(|it| it.rsplit_once('"')).map_or(piece, |(before, _)| before)
    });
    let words = values.flat_map(|value| value.split(|c: char| !c.is_alphanumeric() && !"_/.-".contains(c)));
    words
        .flat_map(|word| word.split(move |c| matches!(c, '.' | '-') && !word.contains('/')))
        .map(|word| word.trim_matches('.'))
        .filter(is_name)
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_are_paths_and_identifiers_and_never_keys() {
        let call = r#"{"file_path":"src/a-b/mod.rs","new_string":"let a = self.parseHeader(max_len);\nplain words_here."}"#;
        assert_eq!(
            super::names(call).collect::<Vec<_>>(),
            ["src/a-b/mod.rs", "parseHeader", "max_len", "words_here"]
        );
    }
}
