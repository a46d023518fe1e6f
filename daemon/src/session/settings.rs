//! The user's choice of model, effort and mode, which holds for every run of the agent.

use pleat_protocol::{
    command::{Failure, FailureCode},
    document::{Field, Setting},
    limits::label,
    menu::LOCAL_MODEL_PREFIX,
};

use super::{Agent, Effect, Session, attachment::is_attached};
use crate::agents::event::Instruction;

impl Session {
    pub(super) fn choose(&mut self, setting: Setting, value: String) -> Result<(), Failure> {
        if value.is_empty() || value != label(&value) {
            return Err(FailureCode::Invalid
                .because("That is not one of the agent's options. Pick one from its list."));
        }
        let is_local = |model: &String| model.starts_with(LOCAL_MODEL_PREFIX);
        if setting == Setting::Model && is_local(&value) && self.memory.is_attached() {
            return Err(is_attached());
        }
        let was = self.state().chosen.model.as_ref();
        // The server is fixed when an agent starts.
        if setting == Setting::Model && was != Some(&value) && was.into_iter().chain([&value]).any(is_local) {
            self.is_outdated = true;
        }
        // Another model can mean another payer, whom the user has just picked. A new process on the agent's own
        // models gets no such credit, since its login may differ for other reasons.
        if setting == Setting::Model {
            self.memory.login.take_if(|_| self.is_outdated);
            self.has_picked_payer = matches!(self.agent, Agent::Ready { .. });
        }
        self.remember_choice(setting, Some(value.clone()));
        // Shown at once. A running agent then says what it makes of it.
        self.show_setting(setting, Some(value.clone()));
        let instruction = Instruction::Choose { setting, value };
        match self.agent {
            _ if self.is_outdated && setting == Setting::Model => {}
            Agent::Ready { .. } => self.effects.push(Effect::Instruct(instruction)),
            Agent::Starting { .. } => {
                self.chosen_while_starting.retain(|(earlier, _)| *earlier != setting);
                self.chosen_while_starting.push((setting, instruction));
            }
            Agent::Absent | Agent::Exiting => {}
        }
        Ok(())
    }

    pub(super) fn pass_on_late_choices(&mut self) {
        self.effects.extend(self.chosen_while_starting.drain(..).map(|(_, choice)| Effect::Instruct(choice)));
    }

    pub(super) fn remember_choice(&mut self, setting: Setting, value: Option<String>) {
        let mut chosen = self.state().chosen.clone();
        *chosen.of(setting) = value.as_deref().map(label);
        self.ledger.set(Field::Chosen { chosen });
    }

    pub(super) fn show_setting(&mut self, setting: Setting, value: Option<String>) {
        let value = value.as_deref().map(label);
        self.ledger.set(match setting {
            Setting::Model => Field::Model { model: value },
            Setting::Effort => Field::Effort { effort: value },
            Setting::Mode => Field::Mode { mode: value },
        });
    }
}
