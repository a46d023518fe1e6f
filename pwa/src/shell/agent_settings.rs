//! The part of the settings card that the daemon keeps, in its configuration file.

use pleat_output::{
    sentences,
    view::{icon, redraw, select},
};
use pleat_protocol::{
    document::AgentLabel,
    menu::MenuOption,
    message::{Reply, Request},
    setup::{SettingField, SettingGroup},
};
use sycamore::{
    prelude::*,
    web::{
        events::{change, click},
        tags::{self, details, div, h3, label, option, p, section, summary},
    },
};
use wasm_bindgen::JsCast;
use web_sys::{Event, HtmlInputElement};

use super::{
    app::App,
    icons,
    menu::{Place, failure_in},
    widgets::text_field,
};

const NOT_YET: &str = "Not saved yet. Keep this card open until your computer answers.";

pub fn view(app: &'static App) -> View {
    let (settings, servers) = (create_signal(None), create_signal(Vec::new()));
    // Put after the settings, which make the daemon read its file again.
    let find_servers = move || {
        app.query(Request::ModelServers, move |reply| {
            if let Reply::ModelServers { servers: found } = reply
                && let Some(found) = found.read()
            {
                servers
                    .set(found.iter().map(|server| format!("{}: {}", server.name, server.words)).collect());
            }
        })
    };
    app.query(Request::Settings, move |reply| {
        settings.set(Some(groups_in(reply)));
        find_servers();
    });
    let groups = redraw(
        move || settings.get_clone(),
        move |settings| match settings {
            None => p().class("hint").children("These show once your computer answers.").into(),
            Some(Err(why)) => p().class("hint bad").attr("role", "alert").children(sentences(&why)).into(),
            Some(Ok(groups)) => {
                View::from(groups.into_iter().map(|each| group(app, each)).collect::<Vec<_>>())
            }
        },
    );
    let server = |words: String| View::from(p().class("hint").children(sentences(&words)));
    let servers = redraw(
        move || servers.get_clone(),
        move |servers: Vec<String>| {
            let heading = (!servers.is_empty()).then(|| h3().class("label").children("Model servers").into());
            heading.into_iter().chain(servers.into_iter().map(server)).collect::<Vec<View>>()
        },
    );
    section()
        .class("agent-settings")
        .children((h3().class("label").children("Agents"), groups, servers))
        .into()
}

fn groups_in(reply: &Reply) -> Result<Vec<SettingGroup>, String> {
    match reply {
        Reply::Settings { groups } => groups.read().ok_or_else(|| failure_in(reply)),
        other => Err(failure_in(other)),
    }
}

fn group(app: &'static App, SettingGroup { agent, fields }: SettingGroup) -> View {
    let name = agent.as_ref().map(|agent| agent.name.clone());
    let agent: AgentLabel = agent.unwrap_or_default();
    let was_opened = create_signal(false);
    let offered =
        Place { app, agent: select(move || agent.clone()), folder: select(|| "~".into()) }.menu(*was_opened);
    let models = select(move || match offered.get_clone() {
        Some(Ok(menu)) => menu.models.iter().map(|model| model.option.clone()).collect(),
        _ => Vec::new(),
    });
    let rows: Vec<_> = fields.into_iter().map(|field| row(app, field, models)).collect();
    let Some(name) = name else { return rows.into() };
    let heading = summary().on(click, move |_| was_opened.set(true)).children((icon("", icons::MORE), name));
    details().class("disclosure").children((heading, rows)).into()
}

/// It saves as soon as it is changed.
fn row(app: &'static App, field: SettingField, models: ReadSignal<Vec<MenuOption>>) -> View {
    let SettingField { key, name, value, options, takes_models, is_locked, hint } = field;
    let (id, note_id) = (format!("setting-{key}"), format!("note-{key}"));
    let (saved, shown) = (create_signal(value.clone()), create_signal(value));
    let (note, has_failed, is_typed) = (create_signal(hint), create_signal(false), options.is_empty());
    let scope = use_current_scope();
    let save = move |event: Event| {
        // A select has the same property.
        let value = event
            .target()
            .map(|field| field.unchecked_into::<HtmlInputElement>().value())
            .unwrap_or_default();
        shown.set(value.clone());
        note.set(if app.is_connected() { "Saving" } else { NOT_YET }.into());
        let request = Request::ChangeSetting { key: key.clone(), value: value.clone() };
        let answered = move |reply: &Reply| {
            let failure = groups_in(reply).err();
            has_failed.set(failure.is_some());
            if failure.is_none() {
                saved.set(value.clone());
                app.settings_changed.set(());
            } else if !is_typed {
                shown.set(saved.get_clone());
            }
            note.set(failure.unwrap_or("Saved.".into()));
        };
        scope.run_in(|| app.query(request, answered));
    };
    let control: View = if is_typed {
        let field =
            text_field(shown).id(id.clone()).attr("spellcheck", "false").attr("autocapitalize", "off");
        field
            .attr("aria-describedby", note_id.clone())
            .bool_attr("readonly", is_locked)
            .on(change, save)
            .into()
    } else {
        let all = move || {
            let (mut all, models) =
                (options.clone(), if takes_models { models.get_clone() } else { Vec::new() });
            all.retain(|own| models.iter().all(|model| model.id != own.id));
            all.extend(models);
            all
        };
        let draw = move |MenuOption { id, name, .. }| {
            let is_selected = {
                let id = id.clone();
                move || wasm_bindgen::JsValue::from(shown.get_clone() == id)
            };
            View::from(option().attr("value", id).prop("selected", is_selected).children(name))
        };
        let options = redraw(all, move |all| all.into_iter().map(draw).collect::<Vec<_>>());
        tags::select()
            .id(id.clone())
            .attr("aria-describedby", note_id.clone())
            .on(change, save)
            .children(options)
            .into()
    };
    let words = redraw(move || note.get_clone(), |note| sentences(&note));
    let class = move || if has_failed.get() { "hint bad" } else { "hint" };
    let note = p().id(note_id).attr("class", class).attr("role", "status").children(words);
    div().class("setting").children((label().attr("for", id).children(name), control, note)).into()
}
