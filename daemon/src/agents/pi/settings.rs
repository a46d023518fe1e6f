//! Models, thinking levels and commands: what is on offer, and what is in use.

use pleat_protocol::{
    document::{Chosen, Level, Setting},
    menu::{Menu, MenuOption, Model, SlashCommand},
};
use serde_json::Value;

use super::{
    bridge::{ASIDE, BRANCH, LOCAL_PROVIDER, Standing},
    permissions,
    wire::{OfferedCommand, OfferedModel},
};
use crate::agents::{
    adapter::Output,
    event::{Event, Login},
    json::readable,
};

pub const EFFORTS: &[&str] = &["off", "minimal", "low", "medium", "high", "xhigh", "max"];

/// A model has these only if it names them.
const RARE_EFFORTS: &[&str] = &["xhigh", "max"];

/// pi lists none of its own commands, and over RPC would hand them to the model as text.
const TERMINAL_COMMANDS: &[(&str, &str)] = &[
    ("bug", "Report a bug in pi"),
    ("changelog", "Show what has changed in pi"),
    ("clone", "Copy the conversation"),
    ("copy", "Copy the last reply"),
    ("export", "Export the conversation"),
    ("fork", "Fork at an earlier prompt"),
    ("hotkeys", "Show the terminal's shortcuts"),
    ("import", "Import a conversation"),
    ("login", "Sign in to a provider"),
    ("logout", "Sign out of a provider"),
    ("model", "Pick a model"),
    ("name", "Name the conversation"),
    ("new", "Start a new conversation"),
    ("quit", "Quit"),
    ("reload", "Load changed extensions, skills and templates"),
    ("resume", "Resume another conversation"),
    ("scoped-models", "Choose the models to cycle through"),
    ("session", "Show the conversation's figures"),
    ("settings", "Change pi's settings"),
    ("share", "Share the conversation"),
    ("thinking", "Pick a thinking level"),
    ("tree", "Move between branches"),
    ("trust", "Trust this project from now on"),
];

#[derive(Default)]
pub struct Settings {
    menu: Menu,
    /// What pi last said it uses.
    in_use: Chosen,
    login: Option<Login>,
    pub conversation: Option<String>,
}

impl Settings {
    pub fn handle_models(&mut self, answer: &Value) {
        let model = |model: OfferedModel| Model {
            runs_as: id(&model),
            efforts: efforts(&model),
            option: MenuOption {
                id: id(&model),
                name: model.name.unwrap_or(model.id),
                description: model.provider,
            },
        };
        self.menu.models = readable(&answer["models"]).map(model).collect();
    }

    /// Those of extensions, prompt templates and skills.
    pub fn handle_commands(&mut self, answer: &Value, out: &mut Output) {
        let command = |name: &str, description: &str, terminal_only| SlashCommand {
            name: name.into(),
            description: description.into(),
            hint: String::new(),
            terminal_only,
        };
        let compact = command("compact", "Replace older messages with a summary", false);
        let mut commands = vec![SlashCommand { hint: "[instructions]".into(), ..compact }];
        for OfferedCommand { name, description } in readable(&answer["commands"]) {
            if ![ASIDE, BRANCH, "compact"].contains(&&*name) {
                commands.push(command(&name, &description.unwrap_or_default(), false));
            }
        }
        for (name, description) in TERMINAL_COMMANDS {
            if commands.iter().all(|listed| listed.name != *name) {
                commands.push(command(name, description, true));
            }
        }
        (self.menu.commands, self.menu.modes) = (commands, permissions::modes());
        out.emit(Event::Menu(self.menu.clone()));
    }

    pub fn needs_a_terminal(&self, command: &str) -> bool {
        self.menu.commands.iter().any(|known| known.terminal_only && known.name == command)
    }

    pub fn handle_standing(&mut self, standing: Standing, out: &mut Output) {
        let Standing { version, conversation, bookmark, model, effort, payer, traits } = standing;
        out.events.extend(traits.map(|traits| Event::Rules(traits.rules())));
        out.events.extend(version.map(|version| Event::Version { version }));
        let login = payer.map(|payer| payer.login());
        // A session that has picked a model waits to hear who pays for it.
        let is_new_model = model.as_ref().map(id) != self.in_use.model;
        if std::mem::replace(&mut self.login, login.clone()) != login || is_new_model {
            out.events.extend(login.map(Event::Login));
        }
        out.events.extend(conversation.clone().map(|id| Event::Conversation { id }));
        out.emit(Event::Bookmark { at: bookmark });
        self.conversation = conversation;

        let Some(model) = model else { return };
        out.events.extend(model.context_window.map(|tokens| Event::ContextWindow { tokens }));
        let now = Chosen { model: Some(id(&model)), effort, mode: None };
        let was = std::mem::replace(&mut self.in_use, now.clone());
        // An extension can change these too, and that must outlast this process. A new model's level is nobody's choice.
        if was.model.is_some() && was.model != now.model {
            out.emit(Event::Chose { setting: Setting::Model, value: now.model.clone() });
        } else if was.model.is_some() && was.effort != now.effort {
            out.emit(Event::Chose { setting: Setting::Effort, value: now.effort.clone() });
        }
        if was != now {
            out.emit(Event::Uses { setting: Setting::Model, value: now.model });
            out.emit(Event::Uses { setting: Setting::Effort, value: now.effort });
        }
    }

    /// pi may have refused the choice, or put the nearest level in its place.
    pub fn handle_choice(&mut self, setting: Setting, error: Option<String>, out: &mut Output) {
        let value = self.in_use.of(setting).clone();
        if let Some(error) = error {
            out.quote(Level::Warning, error);
            out.emit(Event::Chose { setting, value: value.clone() });
        }
        out.emit(Event::Uses { setting, value });
    }
}

fn id(OfferedModel { provider, id, .. }: &OfferedModel) -> String {
    if provider == LOCAL_PROVIDER { id.clone() } else { format!("{provider}/{id}") }
}

fn efforts(model: &OfferedModel) -> Vec<String> {
    let is_offered = |level: &&&str| match model.thinking_level_map.as_ref().and_then(|map| map.get(**level))
    {
        _ if model.reasoning != Some(true) => false,
        Some(mapped) => !mapped.is_null(),
        None => !RARE_EFFORTS.contains(level),
    };
    EFFORTS.iter().filter(is_offered).map(|&level| level.into()).collect()
}
