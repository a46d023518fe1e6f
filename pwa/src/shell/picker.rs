//! Picks the model, the effort and the permission mode, from the agent's own lists.

use std::rc::Rc;

use pleat_output::{
    sentences,
    view::{live_text, redraw, select},
};
use pleat_protocol::{
    document::{Chosen, Setting},
    menu::{LOCAL_MODEL_PREFIX, Menu, MenuOption, Model},
};
use sycamore::{
    prelude::*,
    web::{
        document,
        events::keydown,
        tags::{div, p},
    },
};
use wasm_bindgen::JsCast;
use web_sys::{HtmlElement, HtmlTextAreaElement, KeyboardEvent};

use super::{
    dialog::modal,
    keys,
    listbox::{Item, Listbox},
    menu::{Offered, Place},
    shortcuts::key_with_alt,
    widgets::push_button,
};

/// Each with its name, and the key that opens it together with Alt.
const SETTINGS: [(Setting, &str, char); 3] =
    [(Setting::Model, "Model", 'M'), (Setting::Effort, "Effort", 'E'), (Setting::Mode, "Mode", 'P')];

const IN_USE: &str = "in use";

#[derive(Clone, Copy)]
pub struct Picker {
    pub place: Place,
    pub chosen: ReadSignal<Chosen>,
    /// What the agent says that it runs with, in its own names.
    pub in_use: ReadSignal<Chosen>,
}

pub type Choose = Rc<dyn Fn(Setting, String)>;

impl Picker {
    /// A button for each setting, which shows its value and opens the dialog.
    pub fn view(self, choose: Choose) -> View {
        let app = self.place.app;
        keys::on_shortcut(Box::new(move |event| {
            if let Some(setting) = shortcut(event).filter(|_| !begins_an_accent(event)) {
                event.prevent_default();
                app.pick(setting);
            }
        }));
        let offered = self.place.menu(*app.is_picking);
        let button = move |&(setting, name, key): &(Setting, &'static str, char)| -> View {
            push_button("choice", move || app.pick(setting))
                .attr("data-setting", name)
                .attr("title", format!("{name} (Alt+{key})"))
                .attr("aria-label", move || format!("{name}: {}", self.words(setting)))
                .attr("aria-haspopup", "dialog")
                .children(live_text(move || self.words(setting)))
                .into()
        };
        let has_effort = move || {
            self.value(Setting::Effort).is_some()
                || self.place.agent.with(|agent| app.abilities(&agent.id).effort)
        };
        let buttons = redraw(has_effort, move |has_effort| {
            let settings = SETTINGS.iter().filter(|(setting, ..)| has_effort || *setting != Setting::Effort);
            settings.map(button).collect::<Vec<_>>()
        });
        let dialog = modal(app.is_picking, "Model, effort and mode", move || {
            let choose = choose.clone();
            app.later.view(move |parts| (parts.picker)(self, offered, choose.clone()))
        });
        div().class("choices").children((buttons, dialog)).into()
    }

    fn value(self, setting: Setting) -> Option<String> {
        self.in_use.get_clone().of(setting).take().or_else(|| self.chosen.get_clone().of(setting).take())
    }

    fn words(self, setting: Setting) -> String {
        match (setting, self.value(setting)) {
            (Setting::Model, Some(model)) => model,
            (Setting::Effort, Some(effort)) => format!("{effort} effort"),
            (Setting::Mode, Some(mode)) => format!("{mode} mode"),
            (Setting::Model, None) => "model".into(),
            (Setting::Effort, None) => "effort".into(),
            (Setting::Mode, None) => "mode".into(),
        }
    }

    /// Several entries can stand for one model, so the user's own choice comes first.
    fn model(self, menu: &Menu) -> Option<&Model> {
        let named = |name: Option<String>| {
            let name = name?;
            let mut models = menu.models.iter();
            models
                .clone()
                .find(|model| model.option.id == name)
                .or_else(|| models.find(|model| model.runs_as == name))
        };
        named(self.chosen.get_clone().model).or_else(|| named(self.value(Setting::Model)))
    }

    fn items(self, setting: Setting, menu: &Menu) -> Vec<Item> {
        let model = self.model(menu);
        let current = match setting {
            Setting::Model => model.map(|model| model.option.id.clone()),
            _ => self.value(setting),
        };
        let item = |id: &String, name: &String, about: &str| Item {
            value: id.clone(),
            name: name.clone(),
            about: about.to_owned(),
            tag: if current.as_ref() == Some(id) { IN_USE } else { "" },
            ..Item::default()
        };
        let described = |option: &MenuOption| item(&option.id, &option.name, &option.description);
        match setting {
            Setting::Model => menu.models.iter().map(|model| described(&model.option)).collect(),
            Setting::Mode => menu.modes.iter().map(described).collect(),
            Setting::Effort => {
                let efforts = model.or(menu.models.first()).map_or(&[][..], |model| &model.efforts);
                efforts.iter().map(|effort| item(effort, effort, "")).collect()
            }
        }
    }

    pub fn body(self, offered: ReadSignal<Offered>, choose: Choose) -> View {
        let app = self.place.app;
        let items = select(move || match offered.get_clone() {
            Some(Ok(menu)) => self.items(app.setting.get(), &menu),
            _ => Vec::new(),
        });
        let list = Listbox { id: "picker", items, active: create_signal(0) };
        create_effect(move || {
            list.active
                .set(items.with(|items| items.iter().position(|item| item.tag == IN_USE)).unwrap_or(0));
        });
        let pick: Rc<dyn Fn(Item)> = Rc::new(move |item| {
            choose(app.setting.get(), item.value);
            app.is_picking.set(false);
        });
        let note = live_text(move || {
            let agent = self.place.agent_name();
            match (offered.get_clone(), items.with(Vec::is_empty), app.setting.get()) {
                (None, ..) => self.place.waiting_words(),
                (Some(Err(_)), ..) => String::new(),
                (_, true, Setting::Effort) => "This model has no effort to set.".into(),
                (_, true, _) => format!("{agent} offers no choice here."),
                (_, false, _)
                    if items.get_clone().iter().any(|item| item.value.starts_with(LOCAL_MODEL_PREFIX)) =>
                {
                    format!("As {agent} and your model servers list them")
                }
                (_, false, _) => format!("As {agent} lists them"),
            }
        });
        let failure = redraw(
            move || offered.get_clone().and_then(Result::err),
            |failure| failure.map(|failure| View::from(p().class("bad").children(sentences(&failure)))),
        );
        let tab = |&(setting, name, _): &(Setting, &'static str, char)| -> View {
            let show = move || {
                app.setting.set(setting);
                _ = document()
                    .get_element_by_id(list.id)
                    .map(|list| list.unchecked_into::<HtmlElement>().focus());
            };
            push_button("picker-tab", show)
                .attr("aria-pressed", move || if app.setting.get() == setting { "true" } else { "false" })
                .children(name)
                .into()
        };
        let tabs = div().class("picker-tabs").children(SETTINGS.iter().map(tab).collect::<Vec<_>>());
        let options = list
            .view("Options".into(), pick.clone())
            .attr("autofocus", "")
            .attr("aria-activedescendant", move || list.active_id())
            .on(keydown, move |event: KeyboardEvent| self.handle_key(&event, list, &*pick));
        let note = p().class("hint").attr("role", "status").children(note);
        div().class("picker").children((tabs, note, failure, options)).into()
    }

    fn handle_key(self, event: &KeyboardEvent, list: Listbox, pick: &dyn Fn(Item)) {
        let shown = self.place.app.setting;
        let turn = |step| {
            let mut following = SETTINGS.iter().cycle().skip_while(|(setting, ..)| *setting != shown.get());
            following.nth(step).map(|(setting, ..)| *setting)
        };
        match event.key().as_str() {
            // The Enter that opened this may still be held down.
            "Enter" | " " => _ = list.active_item().filter(|_| !event.repeat()).map(pick),
            key if list.handle_key(key) => {}
            key => {
                let other = match key {
                    "ArrowRight" => turn(1),
                    "ArrowLeft" => turn(SETTINGS.len() - 1),
                    _ => shortcut(event),
                };
                let Some(other) = other else { return };
                shown.set(other);
            }
        }
        event.prevent_default();
    }
}

fn shortcut(event: &KeyboardEvent) -> Option<Setting> {
    let pressed = key_with_alt(event)?;
    SETTINGS.iter().find(|(.., key)| key.eq_ignore_ascii_case(&pressed)).map(|(setting, ..)| *setting)
}

/// On a Mac, Alt+E is also how an acute accent is typed. That wins in a prompt that has been begun.
fn begins_an_accent(event: &KeyboardEvent) -> bool {
    let field = event.target().and_then(|target| target.dyn_into::<HtmlTextAreaElement>().ok());
    event.key() == "Dead" && field.is_some_and(|field| !field.value().is_empty())
}
