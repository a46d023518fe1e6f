//! The context of the demo, which has neither a model nor a record: its transcript stands in.

use std::sync::Arc;

use pleat_protocol::{
    context::history::{History, Kind, Message, Part, Preamble, Role},
    document::{self, Content, Entry, ToolStatus},
    id::{EntryId, SessionId},
};

use crate::{
    agents::COMPACTED,
    store::{self, Store},
};

const SYSTEM: &str = "You are the demo agent. You follow a script, and no model reads this.";

pub fn history(store: &Store, session: &SessionId) -> store::Result<History> {
    let whole = |content: Option<Content>| match content {
        Some(Content { blob: Some(blob), .. }) => store.blob(session, blob),
        content => Ok(content.map(|content| content.preview).unwrap_or_default()),
    };
    let (mut messages, mut after) = (Vec::<Message>::new(), EntryId(0));
    loop {
        let entries = store.entries_after(session, after)?;
        let Some(last) = entries.last() else { break };
        after = last.id;
        let has_ended = |entry: &Entry| entry.parent.is_none() && entry.ended_at.is_some();
        for Entry { id, kind, text, .. } in entries.into_iter().filter(has_ended) {
            let is_compaction = matches!(kind, document::Kind::Notice(_)) && text == COMPACTED;
            let said = |kind| Part::new(Some(format!("e:{id}").into()), kind, text);
            if is_compaction {
                messages.clear();
            }
            let mut add = |role, part| match messages.last_mut() {
                Some(last) if role == Role::Assistant && last.role == role => last.parts.push(part),
                _ => messages.push(Message::new(role, vec![part])),
            };
            match kind {
                _ if is_compaction => add(Role::User, said(Kind::User)),
                document::Kind::Prompt(_) => add(Role::User, said(Kind::User)),
                document::Kind::Text => add(Role::Assistant, said(Kind::Text)),
                document::Kind::Thinking => add(Role::Assistant, said(Kind::Thinking)),
                document::Kind::Tool(tool) => {
                    let call = super::links::own_key(id);
                    add(Role::Assistant, Part::call(&call, &tool.name, tool.summary));
                    add(
                        Role::User,
                        Part::result(&call, whole(tool.output)?, tool.status == ToolStatus::Failed),
                    );
                }
                _ => {}
            }
        }
    }
    let preamble = Preamble { system: Some(SYSTEM.into()), tool_tokens: 0 };
    Ok(History { preamble, messages: messages.into_iter().map(Arc::new).collect(), usage: None })
}
