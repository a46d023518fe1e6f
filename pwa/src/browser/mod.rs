//! The browser's services, as the rest of the app needs them. Nothing here draws.

pub mod device;
pub mod drafts;
pub mod driver;
pub mod history;
pub mod jottings;
pub mod journal;
pub mod local;
mod lookout;
pub mod platform;
pub mod read_marks;
mod socket;
pub mod storage;

use gloo_events::EventListener;
use pleat_protocol::Millis;
use sycamore::{prelude::*, web::document};
use wasm_bindgen::prelude::wasm_bindgen;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = performance, js_name = now)]
    fn performance_now() -> f64;
}

/// Ends in a slash. It can be a path under a proxy.
pub fn app_address() -> String {
    document().base_uri().ok().flatten().unwrap_or_default()
}

/// The address of a file of this version of the app.
pub fn asset(name: &str) -> String {
    let sheet = document().query_selector("link[href$='/app.css']").ok().flatten();
    app_address()
        + &sheet.and_then(|sheet| sheet.get_attribute("href")).unwrap_or_default().replace("app.css", name)
}

/// Whether the page is in view, for as long as the current scope lives.
pub fn watch_visibility() -> ReadSignal<bool> {
    let is_visible = create_signal(!document().hidden());
    let listener =
        EventListener::new(&document(), "visibilitychange", move |_| is_visible.set(!document().hidden()));
    on_cleanup(move || drop(listener));
    *is_visible
}

/// For timers: it never jumps.
pub fn steady_now() -> Millis {
    performance_now() as Millis
}

/// This device's idea of the time, which may be wrong.
pub fn wall_now() -> Millis {
    js_sys::Date::now() as Millis
}
