//! What kind of device this is.

use sycamore::web::{document, window};

/// Browsers name the ones they descend from too, so the first match wins.
const BROWSERS: [(&str, &str); 6] = [
    ("Edg", "Edge"),
    ("Firefox", "Firefox"),
    ("FxiOS", "Firefox"),
    ("CriOS", "Chrome"),
    ("Chrome", "Chrome"),
    ("Safari", "Safari"),
];

const SYSTEMS: [(&str, &str); 7] = [
    ("iPhone", "iPhone"),
    ("iPad", "iPad"),
    ("Android", "Android"),
    ("CrOS", "ChromeOS"),
    ("Mac", "Mac"),
    ("Windows", "Windows"),
    ("Linux", "Linux"),
];

/// Such as "Safari on iPhone".
pub fn name() -> String {
    name_in(&window().navigator().user_agent().unwrap_or_default())
}

/// Whether typing means an on-screen keyboard, which has no Shift+Enter and covers half the page.
pub fn is_touch() -> bool {
    matches_media("(pointer: coarse)")
}

/// There an installed app shares no storage with the browser, and only it gets notifications.
pub fn is_ios_tab() -> bool {
    let name = name();
    // An iPad says that it is a Mac.
    let is_ios = name.ends_with("iPhone") || name.ends_with("iPad") || name.ends_with("Mac") && is_touch();
    is_ios && !matches_media("(display-mode: standalone)")
}

/// In pixels.
pub fn window_height() -> f64 {
    window().inner_height().ok().and_then(|height| height.as_f64()).unwrap_or_default()
}

/// A phone on its side, or above its keyboard. `boot.js` decides.
pub fn is_short() -> bool {
    document().document_element().is_some_and(|root| root.has_attribute("data-short"))
}

/// Unlike asking for a width, this causes no layout.
pub fn matches_media(query: &str) -> bool {
    window().match_media(query).ok().flatten().is_some_and(|query| query.matches())
}

fn name_in(user_agent: &str) -> String {
    let find = |table: &[(&str, &'static str)]| {
        table.iter().find(|(mark, _)| user_agent.contains(mark)).map(|(_, name)| *name)
    };
    let browser = find(&BROWSERS).unwrap_or("Browser");
    find(&SYSTEMS).map_or(browser.to_owned(), |system| format!("{browser} on {system}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_is_named_for_its_own_browser_and_system() {
        assert_eq!(name_in("(iPhone; CPU iPhone OS 18_0 like Mac OS X) Safari/604.1"), "Safari on iPhone");
        assert_eq!(name_in("(Linux; Android 10; K) Chrome/140 Mobile Safari/537.36"), "Chrome on Android");
        assert_eq!(name_in(""), "Browser");
    }
}
