//! One field that finds commands, sessions, and words in any session's history.

use std::rc::Rc;

use gloo_timers::callback::Timeout;
use pleat_output::{
    reveal,
    view::{icon, live_text, select, set_if_changed},
};
use pleat_protocol::{
    document::{Setting, Status, Summary},
    id::{EntryId, SessionId},
    manage::{Answer, Found, Hit, Query},
};
use sycamore::{
    prelude::*,
    web::{
        events::{change, keydown},
        queue_microtask,
        tags::{div, input, label, p},
    },
};
use wasm_bindgen::JsCast;
use web_sys::{HtmlElement, KeyboardEvent};

use super::{
    ask,
    fleet::{Fleet, Key},
};
use crate::shell::{
    app::App,
    icons, keys,
    listbox::{Item, Listbox},
    route::Route,
    shortcuts::Cards,
    theme,
    widgets::text_field,
    words,
};

/// A pause in typing, after which history is searched.
const TYPING_PAUSE_MILLIS: u32 = 120;

/// With nothing typed, and with something. More would bury what comes after them.
const MAX_SESSIONS: (usize, usize) = (30, 8);

#[derive(Clone, PartialEq)]
enum Target {
    Go(Route),
    Pick(Setting),
    Open(Signal<bool>),
    FlipTheme,
    Session(Key, Option<(EntryId, String)>),
}

/// What each computer has answered to the latest search.
type Answers = Vec<Option<Result<Found, String>>>;

#[derive(Clone, Copy)]
struct Palette {
    fleet: Fleet,
    cards: Cards,
    typed: Signal<String>,
    /// The session on show.
    here: Signal<Option<SessionId>>,
    is_narrowed: Signal<bool>,
    answers: Signal<Answers>,
}

pub fn view(app: &'static App, is_open: Signal<bool>) -> View {
    let here = if let Route::Session(id) = app.route.get_clone() { Some(id) } else { None };
    let palette = Palette {
        fleet: Fleet::watch(app),
        cards: use_context(),
        typed: create_signal(String::new()),
        here: create_signal(here),
        is_narrowed: create_signal(false),
        answers: create_signal(Vec::new()),
    };
    palette.search_as_typed();
    // Taken when a list comes, and not as sessions change, so that nothing moves while the user picks.
    let sessions = select(move || {
        palette.fleet.listed.track();
        palette.fleet.live.track();
        untrack(|| palette.sessions())
    });
    let offers = select(move || palette.offers(sessions.get_clone()));
    let items = select(move || offers.with(|offers| offers.iter().map(|(item, _)| item.clone()).collect()));
    let list = Listbox { id: "palette", items, active: create_signal(0) };
    create_effect(move || {
        palette.typed.track();
        palette.is_narrowed.track();
        list.active.set(0);
    });
    let pick: Rc<dyn Fn(Item)> = Rc::new(move |item| {
        let target =
            offers.with(|offers| offers.iter().find(|offer| offer.0 == item).map(|offer| offer.1.clone()));
        let (Some(target), fleet) = (target, palette.fleet) else { return };
        let go = plan(fleet, target);
        queue_microtask(move || {
            is_open.set(false);
            app.scope.run_in(go);
        });
    });
    let on_key = {
        let pick = pick.clone();
        move |event: KeyboardEvent| match keys::name(&event).as_str() {
            "Enter" => {
                // Else it would press whatever has the focus once the palette has gone.
                event.prevent_default();
                list.active_item().into_iter().for_each(&*pick);
            }
            key => _ = list.handle_key(key).then(|| event.prevent_default()),
        }
    };
    let node = create_node_ref();
    let field = text_field(palette.typed)
        .r#ref(node)
        .bool_attr("autofocus", true)
        .attr("role", "combobox")
        .attr("aria-label", "Search")
        .attr("aria-controls", list.id)
        .attr("aria-expanded", "true")
        .attr("aria-activedescendant", move || list.active_id())
        .attr("placeholder", "Sessions, commands or words")
        .attr("autocapitalize", "off")
        .attr("spellcheck", "false")
        .attr("maxlength", "200")
        .on(keydown, on_key);
    let narrowing = palette.here.with(Option::is_some).then(|| {
        let tick = input().attr("type", "checkbox").on(change, move |_| {
            palette.is_narrowed.set(!palette.is_narrowed.get());
            _ = node.get().unchecked_into::<HtmlElement>().focus();
        });
        View::from(label().class("tick").children((tick, "Only in this session")))
    });
    let note = live_text(move || palette.note(items.with(Vec::is_empty)));
    let parts = (
        div().class("field").children((icon("", icons::SEARCH), field)),
        narrowing,
        list.view("Results".into(), pick).bool_attr("hidden", move || items.with(Vec::is_empty)),
        p().class("hint").attr("role", "status").children(note),
    );
    div().class("palette").children(parts).into()
}

/// What to do once the palette and its signals have gone.
fn plan(fleet: Fleet, target: Target) -> impl FnOnce() {
    let app = fleet.app;
    move || match target {
        Target::Go(route) => app.go(route),
        Target::Pick(setting) => app.pick(setting),
        Target::Open(card) => card.set(true),
        Target::FlipTheme => theme::flip(),
        Target::Session(key, place) => fleet.open(&key, place),
    }
}

impl Palette {
    fn search_as_typed(self) {
        let settled = create_signal(String::new());
        create_effect(move || {
            let text = self.typed.get_clone().trim().to_owned();
            let pause = Timeout::new(TYPING_PAUSE_MILLIS, move || set_if_changed(settled, text));
            on_cleanup(move || drop(pause));
        });
        let is_settled = select(move || self.typed.get_clone().trim() == settled.get_clone());
        create_effect(move || {
            let (text, session) =
                (settled.get_clone(), self.here.get_clone().filter(|_| self.is_narrowed.get()));
            let mut machines = self.fleet.machines();
            machines.truncate(if text.is_empty() {
                0
            } else if session.is_some() {
                1
            } else {
                usize::MAX
            });
            self.answers.set(vec![None; machines.len()]);
            // Hits for what was typed before must not be picked by an Enter that is meant for the new text.
            for (place, machine) in machines.into_iter().enumerate().filter(|_| is_settled.get()) {
                let query = Query::Search { text: text.clone(), session: session.clone() };
                ask(machine, &query, move |answer| {
                    let found =
                        answer.map(|it| if let Answer::Found(found) = it { found } else { Found::default() });
                    self.answers.update(|answers| answers[place] = Some(found));
                });
            }
        });
    }

    /// Those that need the user first, then the unread. The one on show is last, as nobody switches to it.
    fn sessions(self) -> Vec<(Item, Target)> {
        let here = self.here.get_clone();
        let offer = |(key, summary): (Key, Summary)| {
            let (rank, tag) = match summary.status {
                _ if here.as_ref() == Some(&summary.id) => (4, "on show"),
                Status::Waiting => (0, "needs you"),
                _ if self.fleet.is_unread(&summary) => (1, "unread"),
                _ if summary.archived => (3, "archived"),
                Status::Working => (2, "working"),
                _ => (2, ""),
            };
            let (name, about) = (words::title(&summary.title), self.fleet.whereabouts(&key, &summary));
            (rank, Item { value: summary.id.to_string(), name, about, tag, ..Item::default() }, key)
        };
        let mut all: Vec<_> = self.fleet.collect(|it| Some(it.clone())).into_iter().map(offer).collect();
        all.sort_by_key(|(rank, ..)| *rank);
        all.into_iter().map(|(_, item, key)| (item, Target::Session(key, None))).collect()
    }

    fn commands(self) -> Vec<(Item, Target)> {
        let cards = self.cards;
        let mut commands = vec![
            ("New session", Target::Go(Route::New)),
            ("All sessions", Target::Go(Route::List)),
            ("Pair a phone, or manage devices", Target::Open(cards.devices)),
            ("Settings", Target::Open(cards.settings)),
            ("Flip between light and dark", Target::FlipTheme),
            ("Keyboard shortcuts", Target::Open(cards.shortcuts)),
        ];
        if self.here.with(Option::is_some) {
            commands.extend([
                ("Rename, archive, export, end or delete this session", Target::Open(cards.sheet)),
                ("Show the context map", Target::Open(cards.context)),
                ("Choose the model", Target::Pick(Setting::Model)),
                ("Choose the permission mode", Target::Pick(Setting::Mode)),
            ]);
        }
        let item = |name: &str| Item { name: name.into(), tag: "command", ..Item::default() };
        commands.into_iter().map(|(name, target)| (item(name), target)).collect()
    }

    fn offers(self, sessions: Vec<(Item, Target)>) -> Vec<(Item, Target)> {
        // Not `to_lowercase`, whose tables would add to every download.
        let lower = |text: &str| String::from(js_sys::JsString::from(text).to_lower_case());
        let typed = lower(&self.typed.get_clone());
        let matches = |(item, _): &(Item, Target)| {
            let text = lower(&format!("{} {}", item.name, item.about));
            typed.split_whitespace().all(|word| text.contains(word))
        };
        let mut offers = Vec::new();
        if !self.is_narrowed.get() {
            let most = if typed.is_empty() { MAX_SESSIONS.0 } else { MAX_SESSIONS.1 };
            offers.extend(sessions.into_iter().filter(matches).take(most));
            offers.extend(self.commands().into_iter().filter(matches));
        }
        for (place, answer) in self.answers.get_clone().into_iter().enumerate() {
            let hits = answer.and_then(Result::ok).unwrap_or_default().hits;
            offers.extend(hits.into_iter().map(|hit| self.offer(place, hit)));
        }
        offers
    }

    fn offer(self, place: usize, hit: Hit) -> (Item, Target) {
        let key = Key(place, hit.session.clone());
        let machine = self.fleet.machine(&key);
        let computer = (place > 0).then(|| machine.pairing.with(|pairing| pairing.name.clone()));
        let [before, matched, after] = [&hit.before, &hit.matched, &hit.after].map(|part| reveal(part));
        let item = Item {
            value: format!("{} {}", hit.session, hit.entry.0),
            name: words::title(&hit.title),
            hint: words::dotted(&[
                Some(hit.speaker),
                computer,
                Some(words::ago(hit.at, machine.now.get_untracked())),
            ]),
            stressed: before.len()..before.len() + matched.len(),
            about: before + &matched + &after,
            tag: "",
        };
        (item, Target::Session(key, Some((hit.entry, hit.matched))))
    }

    fn note(self, is_empty: bool) -> String {
        let (answers, machines) = (self.answers.get_clone(), self.fleet.machines());
        let word = |(answer, machine): (Option<Result<Found, String>>, &App)| match answer {
            None if machine.is_connected() => "Searching".to_owned(),
            None => format!("The history on {} is out of reach.", machine.pairing.with(|it| it.name.clone())),
            Some(answer) => answer.map_or_else(|why| why, |found| found.note),
        };
        let has_searched = !answers.is_empty();
        let mut notes: Vec<_> =
            answers.into_iter().zip(machines).map(word).filter(|it| !it.is_empty()).collect();
        notes.dedup();
        if notes.is_empty() && is_empty && has_searched { "Nothing found.".into() } else { notes.join(" ") }
    }
}
