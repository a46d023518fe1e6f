//! A scripted stand-in, so that a newcomer can see Pleat work without an account. It touches none of the user's files.
//!
//! It is `pleat` run again, under a keeper like any agent, and speaks [`Instruction`] and [`Event`] as JSON lines.

pub mod gallery;
mod program;
mod script;
mod showcase;

use pleat_protocol::{
    context::Rules,
    document::{Chosen, Setting},
    menu::{Abilities, Menu, MenuOption, Model, SlashCommand},
};

pub use self::program::run;
use super::{
    Profile,
    adapter::{Adapter, Launch, Output},
    event::{Event, Instruction},
    json,
    route::Route,
};

pub const SUBCOMMAND: &str = "demo-agent";

pub const PROFILE: Profile = Profile {
    id: "demo",
    name: "Demo agent",
    abilities: Abilities {
        steer: true,
        rewind: true,
        attachments: true,
        pdf: true,
        deny_reason: true,
        ..Abilities::NONE
    },
    program: None,
    start: |start| {
        Ok(Launch {
            arguments: [SUBCOMMAND.to_owned()]
                .into_iter()
                .chain(start.tools.into_iter().flat_map(|tools| tools.args.clone()).skip(1).take(2))
                .collect(),
            environment: start.environment.clone(),
            adapter: Box::new(Demo { chosen: start.chosen.clone() }),
        })
    },
    records: None,
    route: Some(Route {
        window: None,
        name: "demo",
        explanation: &[
            "The demo has no model. Its transcript stands in for one's context, so that you can try the map.",
        ],
        applies: "with its next reply",
        needs_door: false,
        rewrites: false,
        asides: None,
        recall_len: 20_000,
        rules: Rules::USUAL,
        refusal: |_| None,
    }),
};

struct Demo {
    chosen: Chosen,
}

impl Adapter for Demo {
    fn begin(&mut self, out: &mut Output) {
        out.events.extend([Event::Menu(menu()), Event::ContextWindow { tokens: 200_000 }]);
        for (setting, default) in
            [(Setting::Model, "script"), (Setting::Effort, "medium"), (Setting::Mode, "default")]
        {
            let value = self.chosen.of(setting).take().unwrap_or(default.into());
            self.handle_instruction(Instruction::Choose { setting, value }, out);
        }
        out.emit(Event::Ready);
    }

    fn handle_line(&mut self, line: &str, out: &mut Output) {
        out.events.extend(json::parse::<Event>(line));
    }

    fn handle_instruction(&mut self, instruction: Instruction, out: &mut Output) {
        if let Instruction::Choose { setting, value } = &instruction {
            out.emit(Event::Uses { setting: *setting, value: Some(value.clone()) });
        }
        out.write(&instruction);
    }
}

fn menu() -> Menu {
    let option = |id: &str, name: &str, description: &str| MenuOption {
        id: id.into(),
        name: name.into(),
        description: description.into(),
    };
    let model = |option: MenuOption| Model {
        runs_as: option.id.clone(),
        option,
        efforts: ["low", "medium", "high"].map(Into::into).into(),
    };
    let commands = script::SCENES.iter().map(|scene| SlashCommand {
        name: scene.name.into(),
        description: scene.description.into(),
        hint: scene.hint.into(),
        terminal_only: false,
    });
    let for_terminals = SlashCommand {
        name: "terminal".into(),
        description: "An example of a command that needs a terminal".into(),
        hint: String::new(),
        terminal_only: true,
    };
    Menu {
        models: vec![
            model(option(
                "script",
                "Script",
                "Writes at a model's pace, and thinks for longer with more effort",
            )),
            model(option("quick-script", "Quick script", "Writes everything at once")),
        ],
        modes: vec![
            option("default", "Default", "Asks before its make-believe edits"),
            option("accept-edits", "Accept edits", "Makes them without asking"),
        ],
        commands: commands.chain([for_terminals]).collect(),
    }
}
