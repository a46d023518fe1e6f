//! From pi's first answer to `Ready`: checks the bridge and the conversation, branches off, and lists the menu.

use super::{
    Pi, Sent,
    bridge::{self, Standing},
    failures,
    wire::{Command, Response},
};
use crate::agents::{
    adapter::Output,
    event::{Ending, Event, Resume, Trouble},
};

pub struct Startup {
    resume: Option<Resume>,
    /// The bridge's latest. It is kept back, because before a branch it is about the original.
    pub standing: Option<Standing>,
    pub is_bookmark_lost: bool,
}

impl Startup {
    pub fn new(resume: Option<Resume>) -> Self {
        Self { resume, standing: None, is_bookmark_lost: false }
    }
}

impl Pi {
    pub(super) fn continue_startup(&mut self, answered: Sent, response: Response, out: &mut Output) {
        let Some(startup) = &mut self.startup else { return };
        let fail = |trouble| Event::TurnEnded(Ending::Failed(trouble));
        // Without the bridge nothing would ask, whatever the mode said.
        let Some(standing) = &mut startup.standing else {
            return out.emit(fail(Trouble::new(
                "pi did not load Pleat's extension. Update pi and Pleat, then send the prompt again.",
            )));
        };
        let resumed = startup.resume.as_ref().map(|resume| &resume.conversation);
        let branch_at = startup.resume.as_ref().and_then(|resume| resume.branch_at.as_ref());
        match (answered, branch_at) {
            _ if startup.is_bookmark_lost || resumed.is_some() && standing.conversation.is_none() => {
                out.emit(Event::ConversationLost)
            }
            (Sent::Greeting, Some(bookmark)) => {
                let command = Command::prompt(format!("/{} {bookmark}", bridge::BRANCH), Vec::new());
                self.send(Sent::Branch, command, out);
            }
            (Sent::Branch, _) if standing.conversation.as_ref() == resumed => out.emit(fail(Trouble::new(
                "One of pi's extensions refused to fork the conversation. Let it, then send the prompt again.",
            ))),
            (Sent::Greeting | Sent::Branch, _) => self.send(Sent::Models, Command::GetAvailableModels, out),
            (Sent::Models, _) => {
                self.settings.handle_models(&response.data);
                self.send(Sent::Commands, Command::GetCommands, out);
            }
            _ => {
                let standing = std::mem::take(standing);
                let has_model = standing.model.is_some();
                self.startup = None;
                self.settings.handle_standing(standing, out);
                self.settings.handle_commands(&response.data, out);
                if !has_model {
                    return out.emit(fail(failures::signed_out()));
                }
                self.permissions.announce(out);
                out.emit(Event::Ready);
                if let Some(ticket) = self.terminal_ticket.clone() {
                    Command::Attached { ticket }.write("", out);
                }
            }
        }
    }
}
