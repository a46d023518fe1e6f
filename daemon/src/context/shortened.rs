//! Keeps a result as the model first read it, for an agent that later cuts it down under the same id.

use std::{collections::HashMap, sync::Arc};

use pleat_protocol::context::history::{History, Kind, Part, Text};

use super::Handle;

/// Has `recall` give each result that is shorter than it once was as `first_seen` says it was.
pub fn note_first_seen(history: &mut History, first_seen: impl Fn(&str) -> Option<Text>) {
    let result_id = |part: &Part| part.id.clone().filter(|_| part.kind == Kind::ToolResult);
    let mut counts = HashMap::<Text, u32>::new();
    let ids = history.messages.iter().flat_map(|message| &message.parts).filter_map(result_id);
    ids.for_each(|id| *counts.entry(id).or_default() += 1);
    for message in &mut history.messages {
        for at in 0..message.parts.len() {
            let part = &message.parts[at];
            // An id that a model server has used again does not tell which result is meant.
            let first = result_id(part).filter(|id| counts[id] == 1).and_then(|id| first_seen(&id));
            if let Some(first) = first.filter(|first| first.len() > part.text.len()) {
                Arc::make_mut(message).parts[at].first_seen = Some(first);
            }
        }
    }
}

impl Handle {
    /// For a request that is about to depart, which then reports any failure.
    pub async fn remember_first_seen(&self, history: &mut History) {
        let Ok(context) = self.lock().await else { return };
        let engine = &context.engine;
        note_first_seen(history, |id| {
            Some(engine.blocks()[engine.index_of(id)?].original().recalled().clone())
        });
    }
}
