//! The edits that turn an agent's messages into those that its model is sent.

use std::{ops::Range, sync::Arc};

use serde::{Deserialize, Serialize};

use super::history::{Kind, Message, Part, Role, Text};

/// Messages and parts are counted as in the history that it was made for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// In the order of the messages. No two are about the same part.
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Edit {
    /// The part keeps its place, call id and error flag, and has this as all its content.
    Fold { message: usize, part: usize, text: Text },
    /// These messages become one of plain text, or none. It may stand beside a message of its own role.
    Run { messages: Range<usize>, summary: Option<(Role, Text)> },
}

impl Plan {
    /// Edits messages in any form. `fold` is given a message, a part's index and its text.
    pub fn apply<M>(
        &self,
        messages: impl IntoIterator<Item = M>,
        mut fold: impl FnMut(&mut M, usize, &Text),
        mut summarise: impl FnMut(Role, &Text) -> M,
    ) -> Vec<M> {
        let (mut edits, mut wire, mut removed) = (self.edits.iter().peekable(), Vec::new(), 0..0);
        for (at, mut message) in messages.into_iter().enumerate() {
            while let Some(edit) = edits.next_if(|edit| edit.first_message() == at) {
                match edit {
                    Edit::Fold { part, text, .. } => fold(&mut message, *part, text),
                    Edit::Run { messages, summary } => {
                        removed = messages.clone();
                        wire.extend(summary.as_ref().map(|(role, text)| summarise(*role, text)));
                    }
                }
            }
            wire.extend((!removed.contains(&at)).then_some(message));
        }
        wire
    }

    pub fn wire(&self, messages: &[Arc<Message>]) -> Vec<Arc<Message>> {
        let fold = |message: &mut Arc<Message>, part: usize, text: &Text| {
            if let Some(part) = Arc::make_mut(message).parts.get_mut(part) {
                (part.text, part.other_tokens) = (text.clone(), 0);
            }
        };
        self.apply(messages.iter().cloned(), fold, |role, text| {
            let kind = if role == Role::Assistant { Kind::Text } else { Kind::User };
            Arc::new(Message::new(role, vec![Part::new(None, kind, text.clone())]))
        })
    }
}

impl Edit {
    pub fn first_message(&self) -> usize {
        match self {
            Self::Fold { message, .. } => *message,
            Self::Run { messages, .. } => messages.start,
        }
    }
}
