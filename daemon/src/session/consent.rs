//! What Pleat itself asks or says before an agent is given a prompt.

use pleat_protocol::{
    Millis,
    document::{Ask, AskKind, Field, Format, Level},
    id::AskId,
};

use super::{
    Session,
    asks::Asker,
    limits::{ASK_PREVIEW_LEN, MAX_CAVEATS, remark},
};
use crate::agents::event::{Terms, Text, allow, deny};

/// What the user is asked to agree to.
#[derive(Clone, PartialEq)]
pub enum Consent {
    Trust,
    /// With the new kind of login.
    Login(String),
    /// With their id.
    Terms(String),
}

impl Session {
    pub(super) fn ask_for_trust(&mut self, now: Millis) {
        let (name, folder) = (self.state().agent.name.clone(), self.state().folder.clone());
        let why = format!(
            "{name} will be able to read the files here, and will run the hooks and tool servers that this folder \
             sets up. Text in those files can mislead it. Trust the folder only if you know where it came from."
        );
        let ask = self.own_ask(now, format!("Let {name} start in this folder?"), why, "Trust this folder");
        self.show_ask(Ask { target: Some(folder), ..ask }, Asker::Pleat(Consent::Trust), None);
    }

    /// After a restart a session can find itself with another terminal's login, and someone else would pay.
    pub(super) fn check_login(&mut self, now: Millis, kind: String) {
        let needs_consent = self.memory.conversation.is_some() && !self.has_picked_payer;
        match self.memory.login.clone().filter(|was| *was != kind && needs_consent) {
            None => self.grant(Consent::Login(kind)),
            Some(was) => {
                let why = format!(
                    "This session has run on {was}, and would now run on {kind}. To keep the first, choose Not now, \
                     run `pleat` in this folder from a terminal that has it, and press Resend."
                );
                let title = format!("Let {} change how this session is paid for?", self.state().agent.name);
                let ask = self.own_ask(now, title, why, "Change the login");
                self.show_ask(ask, Asker::Pleat(Consent::Login(kind)), None);
            }
        }
    }

    pub(super) fn ask_about_terms(&mut self, now: Millis, Terms { id, title, text, link }: Terms) {
        let ask = self.own_ask(now, title, text, "I understand");
        self.show_ask(Ask { link: Some(link), ..ask }, Asker::Pleat(Consent::Terms(id)), None);
    }

    pub(super) fn grant(&mut self, consent: Consent) {
        match consent {
            Consent::Trust => self.trusted_folder = Some(self.state().folder.clone()),
            Consent::Terms(id) => self.accepted_terms = Some(id),
            Consent::Login(kind) => {
                self.memory.login = Some(kind.clone());
                self.ledger.set(Field::Login { login: Some(kind) });
            }
        }
    }

    /// Once only, so that resuming the agent goes unnoticed.
    pub(super) fn show_caveat(&mut self, now: Millis, text: String) {
        let text = remark(text);
        if !self.memory.caveats.contains(&text) {
            self.memory.caveats.extend((self.memory.caveats.len() < MAX_CAVEATS).then(|| text.clone()));
            self.tell_user(now, Level::Warning, text);
        }
    }

    fn own_ask(&mut self, now: Millis, title: String, why: String, yes: &str) -> Ask {
        Ask {
            id: AskId(self.next_number(now)),
            at: now,
            kind: AskKind::Trust,
            title,
            target: None,
            link: None,
            detail: Some(self.ledger.content(Text::new(Format::Plain, why), ASK_PREVIEW_LEN)),
            agent_said: None,
            questions: Vec::new(),
            choices: vec![allow(yes), deny("Not now")],
        }
    }
}
