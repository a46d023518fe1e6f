//! The parts of the app that are fetched only for the page that shows them, or after the first view.
//!
//! The build moves all code that only [`Output`], [`Control`], [`Parts`], [`Views`], [`Phone`], [`ContextMap`] or
//! [`Decoder`] leads to into files of their own. So to take a view out of the first download, list it there and call it
//! from nowhere else. A session's page waits for [`Output`], and the others for [`Control`]. Whatever it takes to
//! start a session, send a prompt or answer an ask stays out of the rest.

// The attribute that marks the split declares foreign functions.
#![allow(unsafe_code)]

use std::{hint::black_box, pin::Pin};

use gloo_timers::callback::Timeout;
use js_sys::Promise;
use pleat_output::view::redraw;
use sycamore::{
    prelude::*,
    web::{
        document,
        tags::{div, p},
        window,
    },
};
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use wasm_split_helpers::{SplitLoaderError, wasm_split};
use web_sys::HtmlElement;

use super::{
    app::App,
    control::{self, Control},
    dialog,
    menu::Offered,
    new_session,
    phone::{self, Phone},
    picker::{Choose, Picker},
    session::{self, ContextMap, Output, Views},
    settings, shortcuts, terminal_sessions,
    widgets::push_button,
};
use crate::browser::{asset, platform};

/// How long after connecting it is fetched unasked, so that it is there if the link later drops.
const HEAD_START_MILLIS: u32 = 1_000;

pub struct Parts {
    pub earlier: fn(new_session::Earlier) -> View,
    pub picker: fn(Picker, ReadSignal<Offered>, Choose) -> View,
    pub session: session::Parts,
    pub settings: fn(&'static App, shortcuts::Cards) -> View,
    pub shortcuts: fn() -> View,
    pub terminal_sessions: fn(&'static App) -> View,
}

const PARTS: Parts = Parts {
    earlier: new_session::Earlier::view,
    picker: Picker::body,
    session: session::PARTS,
    settings: settings::body,
    shortcuts: shortcuts::list,
    terminal_sessions: terminal_sessions::everywhere,
};

/// Finds a QR code in a picture, given as RGBA and its width.
pub struct Decoder(pub fn(&[u8], usize) -> Option<String>);

/// Makes a part bring all of the first three with it.
///
/// The build makes one file for each set of parts that share some code. Left apart they make dozens, each with a
/// request of its own and too small to compress.
fn after_parts() {
    black_box((&session::OUTPUT, &control::CONTROL, &PARTS));
}

#[wasm_split(output, fallible)]
fn output() -> Result<&'static Output, SplitLoaderError> {
    Ok(&session::OUTPUT)
}

#[wasm_split(control, fallible)]
fn control() -> Result<&'static Control, SplitLoaderError> {
    Ok(&control::CONTROL)
}

#[wasm_split(later, fallible)]
fn parts() -> Result<&'static Parts, SplitLoaderError> {
    after_parts();
    Ok(&PARTS)
}

/// Apart from those, since it is five times the size and no dialog needs it.
#[wasm_split(views, fallible)]
fn views() -> Result<&'static Views, SplitLoaderError> {
    after_parts();
    Ok(&session::VIEWS)
}

#[wasm_split(context, fallible)]
fn context_map() -> Result<&'static ContextMap, SplitLoaderError> {
    after_parts();
    black_box(&session::VIEWS);
    Ok(&session::CONTEXT_MAP)
}

#[wasm_split(phone, fallible)]
fn phone() -> Result<&'static Phone, SplitLoaderError> {
    after_parts();
    Ok(&phone::PHONE)
}

#[wasm_split(decoder, fallible)]
fn decoder() -> Result<&'static Decoder, SplitLoaderError> {
    after_parts();
    black_box(&phone::PHONE);
    Ok(&Decoder(phone::decode))
}

/// Loads what the first page waits for, beside whatever else the start takes.
pub fn begin_page(is_session: bool) -> Promise {
    wasm_bindgen_futures::future_to_promise(async move {
        Ok(if is_session { output().await.is_ok() } else { styled_control().await.is_some() }.into())
    })
}

async fn styled_control() -> Option<&'static Control> {
    let styles = begin_styles("control.css");
    with_styles(styles, control().await.ok()).await
}

/// Resolves once the style sheet applies, so that nothing is seen without it.
async fn add_styles(name: &str) -> Option<()> {
    let sheet_of = |name| document().query_selector(&format!("link[href$='/{name}']")).ok()?;
    if sheet_of(name).is_some() {
        return Some(());
    }
    let first = sheet_of("app.css")?;
    let sheet: HtmlElement = first.clone_node().ok()?.unchecked_into();
    sheet.set_attribute("href", &asset(name)).ok()?;
    let loaded = Promise::new(&mut |resolve, reject| {
        sheet.set_onload(Some(&resolve));
        sheet.set_onerror(Some(&reject));
    });
    first.after_with_node_1(&sheet).ok()?;
    JsFuture::from(loaded).await.map(drop).inspect_err(|_| sheet.remove()).ok()
}

/// The same, beside the code. It resolves to whether the style sheet applies.
fn begin_styles(name: &'static str) -> Promise {
    wasm_bindgen_futures::future_to_promise(async move { Ok(add_styles(name).await.is_some().into()) })
}

/// Waits for them even if the code failed, so that the next try finds the sheet loaded or gone.
async fn with_styles<P>(styles: Promise, code: Option<P>) -> Option<P> {
    JsFuture::from(styles).await.ok()?.is_truthy().then_some(code?)
}

type Loading<P> = Pin<Box<dyn Future<Output = Option<&'static P>>>>;

impl Later<Output> {
    pub fn output() -> Self {
        Self::new(|| Box::pin(async { output().await.ok() }))
    }
}

impl Later<Parts> {
    pub fn parts() -> Self {
        Self::new(|| Box::pin(async { parts().await.ok() }))
    }
}

impl Later<Views> {
    pub fn views() -> Self {
        Self::new(|| {
            Box::pin(async {
                let loaded = views().await.ok()?;
                add_styles("views.css").await.map(|()| loaded)
            })
        })
    }
}

impl Later<Control> {
    pub fn control() -> Self {
        Self::new(|| Box::pin(styled_control()))
    }
}

impl Later<Phone> {
    pub fn phone() -> Self {
        Self::new(|| {
            Box::pin(async {
                let loaded = phone().await.ok()?;
                platform::load().await?;
                add_styles("phone.css").await.map(|()| loaded)
            })
        })
    }
}

impl Later<ContextMap> {
    pub fn context_map() -> Self {
        Self::new(|| {
            Box::pin(async {
                let styles = begin_styles("context.css");
                with_styles(styles, context_map().await.ok()).await
            })
        })
    }
}

impl Later<Decoder> {
    pub fn decoder() -> Self {
        Self::new(|| Box::pin(async { decoder().await.ok() }))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Unasked,
    Loading,
    Failed,
    Loaded,
}

pub struct Later<P: 'static> {
    progress: Signal<Progress>,
    parts: Signal<Option<&'static P>>,
    fetch: fn() -> Loading<P>,
}

impl<P> Clone for Later<P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P> Copy for Later<P> {}

impl<P> Later<P> {
    fn new(fetch: fn() -> Loading<P>) -> Self {
        Self { progress: create_signal(Progress::Unasked), parts: create_signal(None), fetch }
    }

    /// Call it on each connection, which also makes up for a load that failed.
    pub fn load_soon(self) {
        Timeout::new(HEAD_START_MILLIS, move || self.load()).forget();
    }

    pub fn is_loaded(self) -> bool {
        self.progress.get() == Progress::Loaded
    }

    /// Draws at once if the code is here, and otherwise says why not until it is.
    pub fn view(self, draw: impl Fn(&'static P) -> View + 'static) -> View {
        self.boxed_view(Box::new(draw))
    }

    /// For what can go unseen meanwhile, and so does not hurry the load.
    pub fn once_loaded(self, draw: Box<dyn Fn(&'static P) -> View>) -> View {
        redraw(move || self.progress.get(), move |_| self.parts.get().map(&draw))
    }

    fn boxed_view(self, draw: Box<dyn Fn(&'static P) -> View>) -> View {
        self.load();
        redraw(
            move || self.progress.get(),
            move |progress| match self.parts.get() {
                Some(parts) => draw(parts),
                None if progress == Progress::Failed => self.failure(),
                None => p().class("waiting").children("Loading").into(),
            },
        )
    }

    pub fn load(self) {
        if matches!(self.progress.get_untracked(), Progress::Unasked | Progress::Failed) {
            self.progress.set(Progress::Loading);
            spawn_local(async move {
                let parts = (self.fetch)().await;
                if self.parts.is_alive() {
                    self.parts.set(parts);
                    self.progress.set(if parts.is_some() { Progress::Loaded } else { Progress::Failed });
                    dialog::focus_late_body();
                }
            });
        }
    }

    fn failure(self) -> View {
        let words =
            "This part of Pleat could not be loaded. Check your connection, or reload if Pleat was updated.";
        let parts = (
            p().attr("role", "alert").children(words),
            push_button("button", move || self.load()).children("Try again"),
            push_button("text-button", || _ = window().location().reload()).children("Reload"),
        );
        div().class("blank").children(parts).into()
    }
}
