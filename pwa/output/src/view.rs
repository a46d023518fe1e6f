//! Small building blocks for views, which the shell uses too.
//!
//! Sycamore keeps its whole graph borrowed while a signal's `with` runs. So inside one, read only plain signals:
//! creating or setting a signal there panics, and so can reading a selector.

use sycamore::{prelude::*, web::tags};
use web_sys::{
    Element, ResizeObserver,
    wasm_bindgen::{JsCast, closure::Closure},
};

use crate::near::Lookout;

/// Draws `value`, and draws it afresh only when it changes. Signals that `draw` reads do not cause a redraw.
pub fn redraw<T: Clone + PartialEq + 'static, V: Into<View>>(
    value: impl FnMut() -> T + 'static,
    draw: impl Fn(T) -> V + 'static,
) -> View {
    let value = select(value);
    dynamic(Box::new(move || value.track()), Box::new(move || draw(value.get_clone()).into()))
}

/// Draws something for as long as `condition` holds.
pub fn when<V: Into<View>>(
    condition: impl FnMut() -> bool + 'static,
    draw: impl Fn() -> V + 'static,
) -> View {
    redraw(condition, move |holds| holds.then(|| draw().into()))
}

/// A text node that follows `text`.
pub fn live_text(text: impl FnMut() -> String + 'static) -> View {
    View::from(select(text))
}

/// A value that wakes its readers only when it changes.
pub fn select<T: PartialEq + 'static>(value: impl FnMut() -> T + 'static) -> ReadSignal<T> {
    // Boxed, so that the download holds Sycamore's machinery once for each type, not once for each closure.
    create_selector(Box::new(value) as Box<dyn FnMut() -> T>)
}

fn dynamic(track: Box<dyn Fn()>, draw: Box<dyn Fn() -> View>) -> View {
    View::from_dynamic(move || {
        track();
        untrack(&draw)
    })
}

/// Sets a signal, without waking its readers if it holds that value already.
pub fn set_if_changed<T: PartialEq>(signal: Signal<T>, value: T) {
    if signal.with_untracked(|held| *held != value) {
        signal.set(value);
    }
}

/// Calls `resized` once `elements` are laid out and whenever a size changes, for as long as the current scope lives.
pub fn on_resize(elements: &[&Element], resized: Box<dyn Fn()>) {
    let resized = Closure::<dyn Fn()>::new(resized);
    let Ok(observer) = ResizeObserver::new(resized.as_ref().unchecked_ref()) else { return };
    for element in elements {
        observer.observe(element);
    }
    on_cleanup(move || {
        observer.disconnect();
        drop(resized);
    });
}

/// Calls `is_near` once `node` nears the screen, unless the current scope has ended by then.
pub fn on_near(node: NodeRef, is_near: Box<dyn Fn()>) {
    let lookout = Lookout::new(vec![node.get().unchecked_into()], Box::new(move |_| is_near()));
    on_cleanup(move || drop(lookout));
}

/// A decoration, from the outline of a path on a 24 by 24 grid.
pub fn icon(class: &'static str, outline: &'static str) -> View {
    tags::svg()
        .attr("class", format!("icon {class}"))
        .attr("viewBox", "0 0 24 24")
        .attr("aria-hidden", "true")
        .children(tags::path().attr("d", outline))
        .into()
}

/// Text in a `span` of a class.
pub fn styled(class: &'static str, text: impl Into<View>) -> View {
    tags::span().class(class).children(text.into()).into()
}

/// The asterisk that turns while something is going on.
pub fn spinner() -> View {
    icon("spinner", "M12 4v16M4 12h16M6.3 6.3l11.4 11.4M17.7 6.3 6.3 17.7")
}
