//! Picks the calls to Pleat's own tools out of an agent's events. They need no approval, and those that draw get no row.

use std::collections::VecDeque;

use pleat_protocol::{
    component::Tool,
    document::{Answer, ToolClass},
};

use crate::{
    agents::{
        adapter::{Adapter, Output},
        event::{Ending, Event, Instruction, Key, allow},
    },
    components::desk::Ticket,
    context,
};

/// Far more than are under way at once.
const MAX_REMEMBERED: usize = 256;

const NOT_CONNECTED: &str = "The agent did not start Pleat's tool server, so it cannot draw components here. If its \
    settings list the tool servers that it may use, add `pleatui` to them.";

pub struct OwnCalls {
    /// Absent if the agent is offered no tools.
    pub ticket: Option<Ticket>,
    keys: VecDeque<Key>,
}

impl OwnCalls {
    pub fn new(ticket: Option<Ticket>) -> Self {
        Self { ticket, keys: VecDeque::new() }
    }

    pub fn sift(&mut self, adapter: &mut dyn Adapter, out: &mut Output) {
        let Some(ticket) = &self.ticket else { return };
        let prefix = adapter.own_tool_prefix();
        let own_tool = |name: &str| Some(Tool::named(name.strip_prefix(prefix?)?)?.name);
        let context_tool = |name: &str| {
            let name = name.strip_prefix(prefix?)?;
            context::tools::NAMES.into_iter().find(|own| *own == name)
        };
        for event in std::mem::take(&mut out.events) {
            match event {
                Event::Tool { tool, parent, call }
                    if call.class == ToolClass::Other
                        && let Some(name) = own_tool(&call.name) =>
                {
                    self.keys.truncate(MAX_REMEMBERED);
                    self.keys.push_front(tool.clone());
                    out.emit(Event::Drawing { tool, parent, name: name.into() });
                }
                Event::Tool { tool, parent, mut call }
                    if call.class == ToolClass::Other
                        && let Some(name) = context_tool(&call.name) =>
                {
                    self.keys.truncate(MAX_REMEMBERED);
                    self.keys.push_front(tool.clone());
                    call.name = name.into();
                    out.emit(Event::Tool { tool, parent, call });
                }
                Event::Asked(asked) if asked.tool.as_ref().is_some_and(|tool| self.keys.contains(tool)) => {
                    let answer = Answer { choice: allow("").id, ..Answer::default() };
                    adapter.handle_instruction(Instruction::Answer { ask: asked.ask, answer }, out);
                }
                // A model server may use an id again, for a call that must be asked about.
                Event::Tool { ref tool, .. } | Event::ToolEnded { ref tool, .. } => {
                    self.keys.retain(|key| key != tool);
                    out.emit(event);
                }
                Event::TurnEnded(Ending::Completed) if ticket.command.offer.draws && !ticket.was_used() => {
                    out.events.extend([Event::Caveat { text: NOT_CONNECTED.into() }, event]);
                }
                event => out.emit(event),
            }
        }
    }
}
