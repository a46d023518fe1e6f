//! A source file with its signatures and without its functions' bodies.

use std::{ops::ControlFlow, path::Path};

use pleat_protocol::context::history::estimate;
use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser};

use crate::{reads, view::View};

/// Larger than any agent lets a read be.
const MAX_SOURCE_LEN: usize = 1 << 20;

/// The parser reports after every hundred steps. Real code takes under one step for each byte, and this allows twenty.
const BYTES_PER_REPORT: usize = 5;

const FUNCTIONS: [&str; 10] = [
    "arrow_function",
    "func_literal",
    "function_declaration",
    "function_definition",
    "function_expression",
    "function_item",
    "generator_function",
    "generator_function_declaration",
    "method_declaration",
    "method_definition",
];

pub enum Skeleton {
    /// It is no read of one source file in a language that is known.
    NotCode,
    /// It would save too little.
    TooLarge,
    Text(String),
}

/// Of a result, if that comes to at most `percent` of its size.
pub fn of_result(view: &View, at: usize, percent: u64) -> Skeleton {
    let Some((language, path)) =
        reads::read_by(view, at).and_then(|read| Some((language(&read.path)?, read.path)))
    else {
        return Skeleton::NotCode;
    };
    let block = &view.blocks[at];
    let text = outline(&language, &without_line_numbers(without_heading(&block.text)));
    let text = text.map(|text| format!("Outline of {path}, without the bodies of its functions:\n{text}"));
    let is_small = |text: &String| u64::from(estimate(text)) * 100 <= u64::from(block.tokens) * percent;
    text.filter(is_small).map_or(Skeleton::TooLarge, Skeleton::Text)
}

fn language(path: &str) -> Option<Language> {
    Some(Language::new(match Path::new(path).extension()?.to_str()? {
        "rs" => tree_sitter_rust::LANGUAGE,
        "ts" | "mts" | "cts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        "tsx" => tree_sitter_typescript::LANGUAGE_TSX,
        "js" | "mjs" | "cjs" | "jsx" => tree_sitter_javascript::LANGUAGE,
        "py" | "pyi" => tree_sitter_python::LANGUAGE,
        "go" => tree_sitter_go::LANGUAGE,
        _ => return None,
    }))
}

/// Some agents put a few lines about a command before its output.
fn without_heading(text: &str) -> &str {
    let heading = text.split_inclusive('\n').take(8).position(|line| line.starts_with("Output:"));
    let output = heading.and_then(|lines| text.splitn(lines + 1, '\n').last()?.strip_prefix("Output:"));
    output.map_or(text, str::trim_start)
}

/// Some agents number the lines that they read.
fn without_line_numbers(text: &str) -> String {
    fn unnumbered(line: &str) -> Option<&str> {
        let line = line.trim_start();
        let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
        rest.strip_prefix(['\t', '→']).or(rest.is_empty().then_some("")).filter(|_| rest.len() < line.len())
    }
    if text.lines().filter_map(unnumbered).count() * 2 <= text.lines().count() {
        return text.into();
    }
    text.lines().filter_map(unnumbered).flat_map(|line| [line, "\n"]).collect()
}

fn outline(language: &Language, source: &str) -> Option<String> {
    let mut parser = Some(Parser::new()).filter(|_| source.len() <= MAX_SOURCE_LEN)?;
    parser.set_language(language).ok()?;
    let mut reports = 0..source.len() / BYTES_PER_REPORT;
    let mut go_on =
        |_: &ParseState| reports.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()));
    let mut read = |offset: usize, _| source.as_bytes().get(offset..).unwrap_or_default();
    let tree = parser.parse_with_options(
        &mut read,
        None,
        Some(ParseOptions::new().progress_callback(&mut go_on)),
    )?;

    let (mut cursor, mut outline, mut copied) = (tree.walk(), String::new(), 0);
    loop {
        if let Some(body) = long_body(cursor.node()) {
            outline += source.get(copied..body.start_byte())?;
            outline += if source.get(body.byte_range())?.starts_with('{') { "{ … }" } else { "…" };
            copied = body.end_byte();
        } else if cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return Some(outline + source.get(copied..)?);
            }
        }
    }
}

fn long_body(node: Node<'_>) -> Option<Node<'_>> {
    let body = Some(node).filter(|node| FUNCTIONS.contains(&node.kind()))?.child_by_field_name("body")?;
    (body.end_position().row > node.start_position().row).then_some(body)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn outline_of(path: &str, source: &str) -> String {
        outline(&language(path).unwrap(), &without_line_numbers(without_heading(source))).unwrap()
    }

    #[test]
    fn each_language_keeps_its_signatures_and_loses_its_bodies() {
        let cases = [
            (
                "a.rs",
                "/// Why.\nstruct A(u8);\nimpl A {\n    pub fn b(&self) -> u8 {\n        self.0\n    }\n}\n",
                "/// Why.\nstruct A(u8);\nimpl A {\n    pub fn b(&self) -> u8 { … }\n}\n",
            ),
            (
                "a.ts",
                "interface A { b: 1 }\nexport class C {\n  d(e: A): void {\n    f();\n  }\n}\n",
                "interface A { b: 1 }\nexport class C {\n  d(e: A): void { … }\n}\n",
            ),
            ("a.tsx", "const A = (b: B) => {\n  return <p>日本</p>;\n};\n", "const A = (b: B) => { … };\n"),
            (
                "a.js",
                "function* a(b) {\r\n  yield b;\r\n}\r\nconst c = () => 1;",
                "function* a(b) { … }\r\nconst c = () => 1;",
            ),
            (
                "a.py",
                "class A:\n    def b(self, c=1):\n        d()\n        e()\n",
                "class A:\n    def b(self, c=1):\n        …\n",
            ),
            (
                "a.go",
                "package a\nfunc (a *A) B() error {\n\treturn nil\n}\n",
                "package a\nfunc (a *A) B() error { … }\n",
            ),
            (
                "a.rs",
                "     1→fn a() {\n     2→    b();\n     3→}\n4\t// End.\nA reminder.",
                "fn a() { … }\n// End.\n",
            ),
            ("a.py", "Exit code: 0\nOutput:\ndef a():\n    b()\n    c()\n", "def a():\n    …\n"),
        ];
        for (path, source, expected) in cases {
            assert_eq!(outline_of(path, source), expected);
        }
        assert!(language("notes.md").is_none());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(10), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn no_text_makes_it_panic(
            path in prop::sample::select(vec!["a.rs", "a.tsx", "a.js", "a.py", "a.go"]),
            source in "(fn a|def a|func a|function|=>|[(){}:\n\"`é語 ]|    ){0,80}",
        ) {
            let outline = outline(&language(path).unwrap(), &source);
            prop_assert!(outline.is_none_or(|outline| outline.lines().count() <= source.lines().count()));
        }
    }
}
