//! Reads JSON as JavaScript writes it.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde::de::DeserializeOwned;

/// A program that cuts a string in the middle of an emoji writes half a surrogate pair, which Rust text cannot
/// hold. That half becomes U+FFFD, so the rest of the line is not lost with it.
pub fn parse<T: DeserializeOwned>(line: &str) -> Option<T> {
    static ESCAPE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(?i)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})|\\\\").ok()
    });
    serde_json::from_str(line).ok().or_else(|| {
        let mend = |escape: &Captures<'_>| escape.get(1).map_or(&escape[0], |_| r"\ufffd").to_owned();
        serde_json::from_str(&ESCAPE.as_ref()?.replace_all(line, mend)).ok()
    })
}

/// For a settings file, which may have comments, commas before a closing bracket, and a byte-order mark.
pub fn parse_settings<T: DeserializeOwned>(text: &str) -> Option<T> {
    // Strings are matched too, and put back, so that nothing within one is taken for a comment.
    let without = |pattern: &str, text: &str| {
        let pattern = Regex::new(&format!(r#"("(?:[^"\\]|\\.)*")|{pattern}"#)).ok()?;
        Some(pattern.replace_all(text, "${1}${2}").into_owned())
    };
    let bare = without(r"//.*|(?s:/\*.*?\*/)", text.trim_start_matches('\u{feff}'))?;
    parse(&without(r",(\s*[}\]])", &bare)?)
}

/// The items of a list, of which an odd one costs only itself.
pub fn readable<T: DeserializeOwned>(list: &serde_json::Value) -> impl Iterator<Item = T> {
    list.as_array().into_iter().flatten().filter_map(|item| T::deserialize(item).ok())
}

/// The first of a call's arguments that is text. It sums up a call to a tool that we know nothing about.
pub fn first_text(arguments: &serde_json::Value) -> &str {
    let mut values = arguments.as_object().into_iter().flat_map(|fields| fields.values());
    values.find_map(serde_json::Value::as_str).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    #[test]
    fn settings_are_read_as_people_write_them() {
        let text = "\u{feff}{ // \"why\r\n \"a\": \"http://b/*,]\\\"\", /* c\n */ \"d\": [1, ], // e\n}";
        assert_eq!(super::parse_settings(text), Some(serde_json::json!({"a": "http://b/*,]\"", "d": [1]})));
    }

    #[test]
    fn half_a_surrogate_pair_costs_one_character() {
        let line = r#""\ude00 \ud83d\ude00 \\ud83d cut\ud83d""#;
        assert_eq!(super::parse::<String>(line).unwrap(), "\u{fffd} 😀 \\ud83d cut\u{fffd}");
    }
}
