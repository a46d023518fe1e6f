//! What every page shares: the machine on show, the state of its connection, the outbox and the clock.
//!
//! Each other paired computer gets an [`App`] of its own once mission control needs it, beside the first.

mod outbox;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use gloo_events::EventListener;
use gloo_timers::callback::Interval;
use litemap::LiteMap;
use pleat_client::{Event, Machine, Pairing, Pending, Status};
use pleat_output::view::set_if_changed;
use pleat_protocol::{
    Millis,
    access::News,
    deferred::Deferred,
    document::Setting,
    id::{AskId, EntryId},
    keys::PublicKey,
    link::{BrokenLink, Landing, PairingLink},
    menu::Abilities,
    message::{Reply, Request},
};
use sycamore::{
    prelude::*,
    web::{queue_microtask, window},
};
use wasm_bindgen_futures::spawn_local;

use super::{
    computers,
    control::Control,
    later::{Later, Parts},
    phone::Phone,
    route::{Route, Wanted},
    session::{Output, Views},
};
use crate::browser::{
    app_address,
    drafts::{Draft, Drafts},
    driver::{Audience, Driver},
    history, local, storage, wall_now,
};

const NOT_STORED: &str = "This browser could not save its data, so a reload may lose unsent prompts or the pairing. Free some space.";

/// A smaller difference from the daemon's clock is more likely the time that its welcome took to arrive.
const CLOCK_TOLERANCE: Millis = 3_000;

/// Of those that wait for the part of the app that shows them.
const MAX_NEWS: usize = 64;

type Listener = Rc<dyn Fn(&Event)>;

pub struct App {
    pub daemon: PublicKey,
    pub route: Signal<Route>,
    pub status: Signal<Status>,
    pub pairing: Signal<Pairing>,
    pub output: Later<Output>,
    pub later: Later<Parts>,
    pub views: Later<Views>,
    pub phone: Later<Phone>,
    pub control: Later<Control>,
    pub news: Signal<Vec<Deferred<News>>>,
    /// Whether this tab has just been paired by a link.
    pub was_paired: Signal<bool>,
    /// The one whose notification was tapped, to be shown ahead of older ones.
    pub wanted_ask: Signal<Option<AskId>>,
    /// One that a search found, and the words in it.
    pub wanted_entry: Signal<Option<(EntryId, String)>>,
    /// The daemon's clock, which ticks once a second.
    pub now: Signal<Millis>,
    /// The latest thing that went wrong, until the user moves on.
    pub problem: Signal<Option<String>>,
    /// Commands that are stored, and not yet acknowledged.
    pub outbox: Signal<Vec<Pending>>,
    pub drafts: &'static Drafts,
    /// Whether the picker is open, and which setting it shows.
    pub is_picking: Signal<bool>,
    pub setting: Signal<Setting>,
    /// Set each time that this tab changes one of the daemon's settings.
    pub settings_changed: Signal<()>,
    /// Commands on their way into storage, and from there into the outbox.
    storing: Signal<Vec<Pending>>,
    /// Whether a link was followed, and its pairing is not stored yet.
    is_pairing: Cell<bool>,
    /// How far the daemon's clock is ahead of this device's, modulo 2^64.
    clock_offset: Cell<Millis>,
    /// Absent until they are first needed.
    others: Signal<Option<Vec<&'static App>>>,
    list_watchers: Cell<usize>,
    driver: &'static Driver,
    pub scope: NodeHandle,
    listeners: RefCell<LiteMap<u64, Listener>>,
    last_listener: Cell<u64>,
}

impl App {
    /// It lives as long as the page.
    pub fn start(
        driver: &'static Driver,
        pairing: Pairing,
        outbox: Vec<Pending>,
        link: Option<Result<PairingLink, BrokenLink>>,
    ) -> &'static Self {
        let app: &'static Self = Box::leak(Box::new(Self::new(driver, pairing.clone(), None)));
        driver.report_to(Audience {
            remember: Box::new(|pairing| {
                app.of(pairing.daemon).into_iter().for_each(|it| it.remember(pairing.clone()))
            }),
            tell: Box::new(|daemon, event| {
                _ = app.of(daemon).inspect(|it| it.scope.run_in(|| it.handle(&event)))
            }),
        });
        if !matches!(link, Some(Ok(_))) {
            driver.act(|client, now| _ = client.connect(now, pairing, None));
            // A dial can hang for a while, in which there is the last visit to show.
            app.phone.load_soon();
        }
        if let Some(link) = link {
            app.follow(link);
        }
        // The socket opens while the page is first drawn.
        driver.hurry();
        EventListener::new(&window(), "popstate", |_| app.show(Route::current())).forget();
        app.run(outbox);
        app
    }

    /// Beside `first`, it shares what belongs to the page, and stays on the list.
    fn new(driver: &'static Driver, pairing: Pairing, first: Option<&Self>) -> Self {
        Self {
            daemon: pairing.daemon,
            route: create_signal(first.map_or_else(Route::current, |_| Route::List)),
            status: create_signal(Status::Connecting),
            pairing: create_signal(pairing),
            now: create_signal(wall_now()),
            problem: first.map_or_else(|| create_signal(None), |first| first.problem),
            outbox: create_signal(Vec::new()),
            drafts: first.map_or_else(Drafts::start, |first| first.drafts),
            output: first.map_or_else(Later::output, |first| first.output),
            later: first.map_or_else(Later::parts, |first| first.later),
            views: first.map_or_else(Later::views, |first| first.views),
            phone: first.map_or_else(Later::phone, |first| first.phone),
            control: first.map_or_else(Later::control, |first| first.control),
            news: create_signal(Vec::new()),
            was_paired: create_signal(false),
            wanted_ask: create_signal(None),
            wanted_entry: create_signal(None),
            is_picking: create_signal(false),
            setting: create_signal(Setting::Model),
            settings_changed: create_signal(()),
            storing: create_signal(Vec::new()),
            is_pairing: Cell::new(false),
            clock_offset: Cell::new(0),
            others: create_signal(None),
            list_watchers: Cell::new(0),
            driver,
            scope: use_current_scope(),
            listeners: RefCell::default(),
            last_listener: Cell::new(0),
        }
    }

    fn run(&'static self, outbox: Vec<Pending>) {
        self.take_up(outbox);
        Interval::new(1000, || self.tick()).forget();
    }

    /// Dials the other paired computers, which then stay connected for as long as the page lives.
    pub fn connect_others(&'static self) {
        if self.others.with_untracked(Option::is_some) {
            return;
        }
        self.others.set_silent(Some(Vec::new()));
        spawn_local(async move {
            let mut others = Vec::new();
            for pairing in computers::all_but(self.daemon).await {
                let outbox = storage::outbox(pairing.daemon).await.unwrap_or_default();
                let other = self.scope.run_in(|| Self::new(self.driver, pairing, Some(self)));
                others.push((&*Box::leak(Box::new(other)), outbox));
            }
            let machines = others.iter().map(|(other, _)| *other).collect();
            for (other, outbox) in others {
                self.driver.act(|client, now| _ = client.connect(now, other.pairing.get_clone(), None));
                other.run(outbox);
            }
            self.others.set(Some(machines));
        });
    }

    /// This one, and then the others that are being dialled.
    pub fn machines(&'static self) -> Vec<&'static Self> {
        self.others.with(|others| [self].into_iter().chain(others.iter().flatten().copied()).collect())
    }

    fn of(&'static self, daemon: PublicKey) -> Option<&'static Self> {
        self.scope.run_in(|| untrack(|| self.machines())).into_iter().find(|machine| machine.daemon == daemon)
    }

    /// Keeps the list of sessions up to date for as long as the current scope lives.
    pub fn watch_list(&'static self) {
        self.list_watchers.update(|count| count + 1);
        self.act(Machine::watch_list);
        on_cleanup(move || {
            self.list_watchers.update(|count| count - 1);
            // The next page may want it too, and a list is costly to send again.
            queue_microtask(|| _ = (self.list_watchers.get() == 0).then(|| self.act(Machine::unwatch_list)));
        });
    }

    pub fn seek(&self, wanted: Wanted) {
        self.wanted_ask.set(wanted.ask);
        self.wanted_entry.set(wanted.entry.map(|entry| (entry, String::new())));
    }

    /// Pairs by a link to this machine, and goes where it leads.
    pub fn follow(&'static self, link: Result<PairingLink, BrokenLink>) {
        let link = match link {
            Ok(link) => link,
            Err(broken) => return self.problem.set(Some(broken.to_string())),
        };
        self.is_pairing.set(true);
        let pairing = Pairing::from_link(&link, &app_address());
        self.driver.act(|client, now| _ = client.connect(now, pairing, Some(link.secret)));
        let Landing { session, folder, agent } = link.landing;
        let route = session.map_or(if folder.is_some() { Route::New } else { Route::List }, Route::Session);
        for (draft, value) in [(Draft::Folder, folder), (Draft::Agent, agent)] {
            if let Some(value) = value {
                self.drafts.get(&draft).set(value);
            }
        }
        route.replace();
        self.show(route);
    }

    pub fn go(&self, route: Route) {
        route.push();
        self.show(route);
    }

    pub fn pick(&self, setting: Setting) {
        self.setting.set(setting);
        set_if_changed(self.is_picking, true);
    }

    pub fn redial(&self) {
        self.driver.wake();
    }

    pub fn is_connected(&self) -> bool {
        self.status.get() == Status::Connected
    }

    pub fn read<T>(&self, read: impl FnOnce(&Machine) -> Option<T>) -> Option<T> {
        self.driver.read(|client| read(client.machine(&self.daemon)?))
    }

    pub fn act(&self, act: impl FnOnce(&mut Machine)) {
        self.driver.act(|client, _| {
            if let Some(machine) = client.machine_mut(&self.daemon) {
                act(machine);
            }
        });
    }

    /// Calls `listener` with each event, for as long as the current scope lives.
    pub fn listen(&'static self, listener: impl Fn(&Event) + 'static) {
        let (id, scope) = (self.last_listener.get() + 1, use_current_scope());
        self.last_listener.set(id);
        self.listeners.borrow_mut().insert(id, Rc::new(move |event| scope.run_in(|| listener(event))));
        on_cleanup(move || _ = self.listeners.borrow_mut().remove(&id));
    }

    /// Puts a request, and calls `answered` with its reply unless the current scope has ended by then.
    pub fn query(&'static self, request: Request, answered: impl Fn(&Reply) + 'static) {
        let mut asked = None;
        self.act(|machine| asked = Some(machine.query(request)));
        let Some(asked) = asked else { return };
        self.listen(move |event| match event {
            Event::Answered { query, reply } if *query == asked => answered(reply),
            _ => {}
        });
        on_cleanup(move || self.act(|machine| machine.drop_query(asked)));
    }

    /// None of them, until the daemon has first been reached.
    pub fn abilities(&self, agent: &str) -> Abilities {
        self.status.track();
        self.read(|machine| machine.welcome()?.abilities.get(agent).copied()).unwrap_or_default()
    }

    fn show(&self, route: Route) {
        set_if_changed(self.problem, None);
        set_if_changed(self.is_picking, false);
        set_if_changed(self.wanted_entry, None);
        set_if_changed(self.route, route);
    }

    fn tick(&self) {
        self.now.set(wall_now().wrapping_add(self.clock_offset.get()));
    }

    fn remember(&'static self, pairing: Pairing) {
        if let Some(daemon_now) = self.read(|machine| Some(machine.welcome()?.now)) {
            let is_wrong = daemon_now.abs_diff(wall_now()) > CLOCK_TOLERANCE;
            self.clock_offset.set(if is_wrong { daemon_now.wrapping_sub(wall_now()) } else { 0 });
            self.tick();
        }
        set_if_changed(self.pairing, pairing.clone());
        self.adopt_stored();
        self.output.load_soon();
        self.later.load_soon();
        self.views.load_soon();
        self.phone.load_soon();
        self.control.load_soon();
        spawn_local(async move {
            if storage::remember(pairing, self.is_pairing.get()).await.is_err() {
                self.problem.set(Some(NOT_STORED.into()));
            }
            if self.is_pairing.take() {
                self.was_paired.set(true);
                // It ends pairing through a relay, so it is wanted at once.
                self.pairing.with(|pairing| pairing.route).inspect(|_| self.phone.load());
            }
            self.refresh_status();
        });
    }

    /// "Connected" waits for a new pairing to be stored, since a reload before that would lose it.
    fn refresh_status(&self) {
        let status = self.read(|machine| Some(machine.status()));
        let status = status.filter(|status| *status != Status::Connected || !self.is_pairing.get());
        set_if_changed(self.status, status.unwrap_or(Status::Connecting));
        if matches!(status, Some(Status::Offline(_) | Status::Refused(_))) {
            self.phone.load();
        }
    }

    fn handle(&'static self, event: &Event) {
        match event {
            Event::Status => self.refresh_status(),
            Event::Deleted(session) => {
                self.drafts.discard(&Draft::Prompt(session.clone()));
                history::forget(session);
                for key in local::keys().iter().filter(|key| key.contains(&format!("/{session}"))) {
                    local::set(key, "");
                }
            }
            Event::News(news) => self.news.update(|all| {
                all.drain(..all.len().saturating_sub(MAX_NEWS - 1));
                all.push(news.clone());
            }),
            Event::Settled { pending, outcome } => self.settle(pending, outcome),
            Event::ListFailed(failure) | Event::PageFailed { failure, .. } => {
                set_if_changed(self.problem, Some(failure.message.clone()));
            }
            _ => {}
        }
        // A listener can end the scopes of others, so each is looked up when its turn comes.
        let ids: Vec<_> = self.listeners.borrow().keys().copied().collect();
        for id in ids {
            let listener = self.listeners.borrow().get(&id).cloned();
            listener.inspect(|listener| listener(event));
        }
    }
}
