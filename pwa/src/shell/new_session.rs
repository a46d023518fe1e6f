//! Starts a session: an agent, a folder and the first prompt.

use std::rc::Rc;

use pleat_output::view::{live_text, select};
use pleat_protocol::{
    command::{Command, NewSession},
    document::Chosen,
};
use sycamore::{
    prelude::*,
    web::{
        events::change,
        tags::{div, h1, input, label, p},
    },
};
use wasm_bindgen::JsValue;

use super::{
    agent_choice::AgentChoice,
    app::App,
    folder_picker::FolderPicker,
    frame,
    list::Summaries,
    menu::Place,
    picker::Picker,
    prompt_box::{PromptBox, Written},
    terminal_sessions,
    widgets::{problem, set_page_title},
    words,
};
use crate::browser::drafts::Draft;

#[derive(Clone, Copy)]
struct Form {
    app: &'static App,
    folder: Signal<String>,
    agents: AgentChoice,
}

pub fn view(app: &'static App) -> View {
    set_page_title("New session");
    let typed = app.drafts.get(&Draft::Folder);
    let folders = FolderPicker { app, typed, settled: create_signal(typed.get_clone()) };
    let settled = select(move || or_home(&folders.settled.get_clone()));
    let form = Form { app, folder: typed, agents: AgentChoice::watch(app, settled) };
    let summaries = Summaries::watch(app);
    let earlier = Earlier { form, summaries, settled };
    let heading = move || match app.machines().len() {
        1 => "New session".into(),
        _ => app.pairing.with(|pairing| format!("New session on {}", pairing.name)),
    };
    let parts = vec![
        h1().children(live_text(heading)).into(),
        form.agents.view(),
        folders.view(summaries),
        form.worktree(),
        form.prompt(),
        app.later.once_loaded(Box::new(move |parts| (parts.earlier)(earlier))),
    ];
    frame::plain_page(app, View::new(), div().class("new-session").children(parts).into())
}

/// The sessions that the chosen folder already has, in Pleat and in the agents' own terminals.
#[derive(Clone, Copy)]
pub struct Earlier {
    form: Form,
    summaries: Summaries,
    settled: ReadSignal<String>,
}

impl Earlier {
    pub fn view(self) -> View {
        let Self { form, summaries, settled } = self;
        let in_pleat = summaries.group("Earlier in this folder", move |summary| {
            form.shortened(&summary.folder) == form.shortened(form.folder_or_home().trim_end_matches('/'))
        });
        (in_pleat, terminal_sessions::in_folder(form.app, settled)).into()
    }
}

fn or_home(folder: &str) -> String {
    if folder.trim().is_empty() { "~" } else { folder.trim() }.to_owned()
}

impl Form {
    fn folder_or_home(self) -> String {
        self.folder.with(|folder| or_home(folder))
    }

    fn shortened(self, path: &str) -> String {
        self.app.pairing.with(|pairing| words::folder(path, &pairing.home))
    }

    fn wants_worktree(self) -> bool {
        self.app.drafts.get(&Draft::Worktree).with(|wanted| !wanted.is_empty())
    }

    fn worktree(self) -> View {
        let wanted = self.app.drafts.get(&Draft::Worktree);
        let tick = input()
            .attr("type", "checkbox")
            .prop("checked", move || JsValue::from(self.wants_worktree()))
            .on(change, move |_| wanted.set(if self.wants_worktree() { "" } else { "yes" }.into()));
        label().class("tick").children((tick, "Give it a git worktree and a branch of its own")).into()
    }

    fn prompt(self) -> View {
        let app = self.app;
        let is_starting =
            select(move || app.awaits(&|pending| matches!(pending.command, Command::NewSession(_))));
        let agent = select(move || self.agents.chosen().agent);
        let model = select(move || self.agents.chosen().model);
        let place = Place { app, agent, folder: select(move || self.folder_or_home()) };
        // One agent's options mean nothing to another, so their draft begins with whose they are. Each is a line.
        let owner =
            select(move || format!("{} {}\n", agent.get_clone().id, model.get_clone().unwrap_or_default()));
        let choices = app.drafts.get(&Draft::Choices);
        let chosen = select(move || {
            let (choices, owner) = (choices.get_clone(), owner.get_clone());
            let mut lines = choices.strip_prefix(&owner).unwrap_or_default().split('\n');
            let mut next = || lines.next().filter(|line| !line.is_empty()).map(str::to_owned);
            Chosen { model: next().or(model.get_clone()), effort: next(), mode: next() }
        });
        let choose = move |setting, value| {
            let mut new = chosen.get_clone();
            *new.of(setting) = Some(value);
            let lines = [new.model, new.effort, new.mode].map(Option::unwrap_or_default);
            choices.set(owner.get_clone() + &lines.join("\n"));
        };
        let picker = Picker { place, chosen, in_use: select(Chosen::default) }.view(Rc::new(choose));
        let prompt_box = PromptBox {
            place,
            draft: Draft::FirstPrompt,
            earlier: Box::new(Vec::new),
            lead: View::new(),
            placeholder: select(move || {
                if agent.get_clone().demo { "Try: show me around" } else { "What should it do?" }.to_owned()
            }),
            can_send: select(move || !agent.get_clone().id.is_empty() && !is_starting.get()),
            // The draft stays until the session exists, so a refusal loses nothing.
            send: Box::new(move |Written { text, uploads, .. }| {
                let run = super::shell_command::of(&text, app.now.get());
                app.submit(Command::NewSession(NewSession {
                    agent: agent.get_clone().id,
                    folder: self.folder_or_home(),
                    trust: false,
                    prompt: run.is_none().then_some(text),
                    uploads: if run.is_none() { uploads } else { Vec::new() },
                    run,
                    chosen: chosen.get_clone(),
                    worktree: self.wants_worktree(),
                }));
            }),
        };
        let progress = live_text(move || {
            match (is_starting.get(), app.is_connected()) {
                (false, _) => "",
                (true, true) => "Starting the session",
                (true, false) => "The session will start once your computer answers.",
            }
            .to_owned()
        });
        let progress = p().class("hint").attr("role", "status").children(progress);
        let caption = p().class("label").children("First prompt");
        div().children((caption, prompt_box.view(), picker, problem(app), progress)).into()
    }
}
