//! The contract between the themes and every other style sheet.

#![allow(clippy::unwrap_used, reason = "helpers here fail a test by panicking, as the tests do")]

use std::{collections::BTreeMap, fs, path::Path};

/// WCAG 2.1 AA: for text, and for the outline of a control.
const TEXT_CONTRAST: f64 = 4.5;
const OUTLINE_CONTRAST: f64 = 3.0;

const SURFACES: &[&str] =
    &["page", "surface", "raised", "hover", "accent-wash", "attention-wash", "danger-wash"];
const CODE_SURFACES: &[&str] = &["code", "code-added", "code-removed"];

type Tokens = BTreeMap<String, String>;

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)).unwrap()
}

/// The text of each style sheet in `folder`, by its name.
fn sheets(folder: &str) -> BTreeMap<String, String> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder)).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names
        .filter_map(|name| Some((name.strip_suffix(".css")?.to_owned(), read(&format!("{folder}/{name}")))))
        .collect()
}

fn tokens(sheet: &str) -> Tokens {
    let pairs =
        sheet.lines().filter_map(|line| line.trim().strip_prefix("--")?.strip_suffix(';')?.split_once(": "));
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

fn luminance(colour: &str) -> f64 {
    assert_eq!(colour.len(), 7, "{colour} must be opaque");
    let channel =
        |start: usize| match f64::from(u8::from_str_radix(&colour[start..start + 2], 16).unwrap()) / 255.0 {
            value if value <= 0.04045 => value / 12.92,
            value => ((value + 0.055) / 1.055).powf(2.4),
        };
    0.2126 * channel(1) + 0.7152 * channel(3) + 0.0722 * channel(5)
}

fn contrast(one: &str, other: &str) -> f64 {
    let ratio = (luminance(one) + 0.05) / (luminance(other) + 0.05);
    ratio.max(1.0 / ratio)
}

/// What a token is drawn on, and the contrast that it needs there.
fn backgrounds(token: &str) -> (&'static [&'static str], f64) {
    match token {
        "text" | "text-dim" | "link" | "accent" | "attention" | "danger" => (SURFACES, TEXT_CONTRAST),
        "on-accent" => (&["accent", "accent-hover"], TEXT_CONTRAST),
        "line-strong" => (&["page", "surface", "attention-wash"], OUTLINE_CONTRAST),
        "code-text" => (&["code", "code-added", "code-removed", "added-word", "removed-word"], TEXT_CONTRAST),
        _ if token == "code-dim" || token.starts_with("syntax-") => (CODE_SURFACES, TEXT_CONTRAST),
        _ if token.starts_with("kind-") => (&["page", "surface"], OUTLINE_CONTRAST),
        _ if token.starts_with("ansi-") => (&["code"], TEXT_CONTRAST),
        _ => (&[], 0.0),
    }
}

#[test]
fn every_theme_defines_every_token_and_is_offered() {
    let themes = sheets("style/themes");
    let contract: Vec<_> = tokens(&themes["pleat"]).into_keys().collect();
    let offered = read("src/shell/theme.rs");
    assert_eq!(themes.len(), 7);
    for (name, sheet) in &themes {
        assert_eq!(tokens(sheet).into_keys().collect::<Vec<_>>(), contract, "{name}");
        assert!(sheet.contains(&format!("[data-theme=\"{name}\"] {{\n  color-scheme: ")), "{name}");
        assert!(offered.contains(&format!("(\"{name}\", ")), "{name} is not offered");
    }
}

#[test]
fn every_pair_has_enough_contrast() {
    assert!((contrast("#767676", "#ffffff") - 4.54).abs() < 0.01);
    for (name, sheet) in sheets("style/themes") {
        let tokens = tokens(&sheet);
        assert!(luminance(&tokens["code"]) < 0.03, "{name}: code surfaces stay dark");
        for (token, colour) in &tokens {
            let (backgrounds, needed) = backgrounds(token);
            for &background in backgrounds {
                let found = contrast(colour, &tokens[background]);
                assert!(found >= needed, "{name}: --{token} on --{background} has {found:.2}");
            }
        }
    }
}

#[test]
fn only_themes_name_colours() {
    for (name, sheet) in ["style", "style/views", "style/context"].into_iter().flat_map(sheets) {
        for value in sheet.lines().filter_map(|line| Some(line.strip_suffix(';')?.split_once(": ")?.1)) {
            assert!(!["#", "rgb(", "hsl("].iter().any(|start| value.contains(start)), "{name}.css: {value}");
        }
    }
}
