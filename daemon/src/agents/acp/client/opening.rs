//! From the handshake to an open session, new or taken up.

use pleat_protocol::document::Level;
use serde_json::{Value, json};

use super::{Client, Sent, Stage};
use crate::agents::{
    acp::{failures, wire},
    adapter::Output,
    event::{Event, Trouble},
    rpc::RpcError,
};
use crate::components::{SERVER_NAME, desk::ServerCommand};

const PROTOCOL_VERSION: u64 = 1;

impl Client {
    pub(super) fn initialize(&mut self, out: &mut Output) {
        // Offered nothing, an agent reads files and runs commands itself, as it does in a terminal.
        let params = json!({
            "protocolVersion": PROTOCOL_VERSION,
            "clientCapabilities": {},
            "clientInfo": {"name": "pleat", "version": env!("CARGO_PKG_VERSION")},
        });
        self.peer.request(Sent::Initialize, "initialize", params, out);
    }

    pub(super) fn handle_initialized(&mut self, result: Result<Value, RpcError>, out: &mut Output) {
        let name = self.dialect.name();
        let agent = match result {
            Ok(agent) => agent,
            Err(error) => return self.fail(failures::explain(self.dialect.as_ref(), &error, "start"), out),
        };
        if let Some(version) = agent["protocolVersion"].as_u64().filter(|&it| it != PROTOCOL_VERSION) {
            let message = format!(
                "{name} speaks version {version} of the Agent Client Protocol, and Pleat speaks version \
                 {PROTOCOL_VERSION}. Update whichever is older."
            );
            return self.fail(Trouble::new(message), out);
        }
        out.events
            .extend(agent["agentInfo"]["version"].as_str().map(|it| Event::Version { version: it.into() }));
        let can = &agent["agentCapabilities"];
        self.takes_images = can["promptCapabilities"]["image"] == true;

        // The first of these spares the replay.
        let resume = can["sessionCapabilities"]["resume"].is_object().then_some("session/resume");
        let take_up = resume.or((can["loadSession"] == true).then_some("session/load"));
        let server = |ServerCommand { command, args, .. }| json!({"name": SERVER_NAME, "command": command, "args": args, "env": []});
        let params = json!({"cwd": self.folder, "mcpServers": Vec::from_iter(self.tools.take().map(server))});
        match (take_up, self.conversation.is_some()) {
            (Some(method), true) => return self.request_in_session(Sent::TakeUpSession, method, params, out),
            (Some(_), false) => {}
            (None, false) => out.emit(Event::Caveat {
                text: format!(
                    "{name} cannot take up a conversation again. Once it has been stopped, as it is when idle, the \
                     model no longer sees what came before."
                ),
            }),
            (None, true) => {
                let text = format!("{name} has started afresh. The model does not see what is above.");
                out.notice(None, Level::Warning, text);
            }
        }
        self.peer.request(Sent::NewSession, "session/new", params, out);
    }

    pub(super) fn handle_opened(
        &mut self,
        result: Result<Value, RpcError>,
        is_taken_up: bool,
        out: &mut Output,
    ) {
        let session = match result {
            Ok(session) => session,
            Err(error) => {
                let trouble = failures::explain(self.dialect.as_ref(), &error, "open a session");
                if !is_taken_up || trouble.login {
                    return self.fail(trouble, out);
                }
                // No code tells a missing record from another fault, so the agent's words are shown too.
                self.stage = Stage::Failed;
                out.quote(Level::Warning, failures::words(&error));
                return out.emit(Event::ConversationLost);
            }
        };
        if !is_taken_up {
            self.conversation = session["sessionId"].as_str().map(Into::into);
        }
        if self.conversation.is_none() {
            let message =
                format!("{} opened a session without an id. Updating it may help.", self.dialect.name());
            return self.fail(Trouble::new(message), out);
        }
        match wire::read(session.clone()) {
            Some(offer) => self.settings.take_offer(offer),
            None if session.is_null() => {}
            None => out.unreadable(self.dialect.name()),
        }
        if self.stage == Stage::Opening {
            self.stage = Stage::Settling;
        }
    }
}
