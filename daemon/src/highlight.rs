//! Colours code, so that no grammar has to be in the app's download.

use std::{
    sync::LazyLock,
    time::{Duration, Instant},
};

use pleat_protocol::{
    limits::MAX_HIGHLIGHT_LEN,
    syntax::{Span, Token},
};
use syntect::{
    easy::ScopeRegionIterator,
    parsing::{ParseState, Scope, ScopeStack, SyntaxSet},
    util::LinesWithEndings,
};
use tokio::sync::Semaphore;

/// After this long the rest is left plain.
const TIME_LIMIT: Duration = Duration::from_secs(2);

/// A longer line is minified or data, and some grammars take for ever on one. It is left plain.
const MAX_LINE_LEN: usize = 2_000;

/// Loaded at the first request, so that a daemon which never highlights never pays for them.
static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The first that matches a scope wins.
static TOKENS: LazyLock<Vec<(Scope, Token)>> = LazyLock::new(|| {
    let named = [
        ("comment", Token::Comment),
        ("meta.mapping.key", Token::Property),
        ("string", Token::String),
        ("constant", Token::Constant),
        ("keyword.operator", Token::Plain),
        ("keyword", Token::Keyword),
        ("storage", Token::Keyword),
        ("variable.language", Token::Keyword),
        ("markup.heading", Token::Keyword),
        ("entity.name.function", Token::Function),
        ("support.function", Token::Function),
        ("support.macro", Token::Function),
        ("variable.function", Token::Function),
        ("entity.name.tag", Token::Property),
        ("entity.other.attribute-name", Token::Property),
        ("variable.parameter.option", Token::Property),
        ("entity.name", Token::Type),
        ("support.type", Token::Type),
        ("support.class", Token::Type),
        ("markup.inserted", Token::Added),
        ("markup.deleted", Token::Removed),
    ];
    named.into_iter().filter_map(|(name, token)| Some((Scope::new(name).ok()?, token))).collect()
});

pub async fn spans(language: String, code: String) -> Vec<Span> {
    // So that a page full of code leaves a core to the agents.
    static ONE_AT_A_TIME: Semaphore = Semaphore::const_new(1);
    let _turn = ONE_AT_A_TIME.acquire().await;
    let work = move || {
        let deadline = Instant::now() + TIME_LIMIT;
        highlight(&language, &code, || Instant::now() < deadline)
    };
    tokio::task::spawn_blocking(work).await.unwrap_or_default()
}

fn highlight(language: &str, code: &str, has_time: impl Fn() -> bool) -> Vec<Span> {
    let language = match language {
        "shell" | "console" | "sh-session" => "sh",
        "jsonc" | "jsonl" => "json",
        "jsx" => "tsx",
        "golang" => "go",
        "csharp" => "cs",
        other => other,
    };
    let mut spans = Vec::<Span>::new();
    let grammar =
        (code.len() <= MAX_HIGHLIGHT_LEN).then(|| GRAMMARS.find_syntax_by_token(language)).flatten();
    let Some(grammar) = grammar else { return spans };
    let (mut parser, mut scopes) = (ParseState::new(grammar), ScopeStack::new());
    for line in LinesWithEndings::from(code).take_while(|_| has_time()) {
        let changes =
            if line.len() > MAX_LINE_LEN { Ok(Vec::new()) } else { parser.parse_line(line, &GRAMMARS) };
        let Ok(changes) = changes else { break };
        for (text, change) in ScopeRegionIterator::new(&changes, line) {
            scopes.apply(change).ok();
            match (token(&scopes), spans.last_mut()) {
                _ if text.is_empty() => {}
                (token, Some(Span(len, last))) if *last == token => *len += text.len(),
                (token, _) => spans.push(Span(text.len(), token)),
            }
        }
    }
    spans
}

fn token(scopes: &ScopeStack) -> Token {
    let of = |scope: &Scope| {
        TOKENS.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope)).map(|&(_, token)| token)
    };
    let mut inside_out = scopes.as_slice().iter().rev().filter_map(of);
    match (inside_out.next(), inside_out.next()) {
        (Some(Token::String), Some(Token::Property)) => Token::Property,
        (innermost, _) => innermost.unwrap_or(Token::Plain),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn coloured<'a>(language: &str, mut code: &'a str) -> Vec<(Token, &'a str)> {
        let parts = highlight(language, code, || true).into_iter().map(|Span(len, token)| {
            let part;
            (part, code) = code.split_at(len);
            (token, part.trim())
        });
        parts.filter(|(token, _)| *token != Token::Plain).collect()
    }

    #[test]
    fn spans_fall_between_characters() {
        let expected = [(Token::Keyword, "const"), (Token::String, "\"語\""), (Token::Comment, "// 😀")];
        assert_eq!(coloured("ts", "const 名 = \"語\"; // 😀\r\n"), expected);
    }

    #[test]
    fn the_languages_that_agents_write_are_known() {
        for language in
            ["rust", "Python", "js", "jsx", "tsx", "go", "toml", "yaml", "json", "bash", "shell", "sql"]
        {
            assert!(!highlight(language, "x = 1", || true).is_empty(), "{language}");
        }
        assert_eq!(coloured("no such language", "1"), []);
    }

    #[test]
    fn a_long_line_is_left_plain_and_the_next_is_not() {
        let code = format!("{}\nreturn", "1+".repeat(MAX_LINE_LEN));
        assert_eq!(coloured("js", &code), [(Token::Keyword, "return")]);
        assert_eq!(highlight("js", "return", || false), []);
    }

    #[test]
    fn the_longest_line_and_code_are_read_and_longer_ones_are_not() {
        let comment = |len: usize| format!("//{}", "x".repeat(len - 2));
        assert_eq!([2_000, 2_001].map(|len| coloured("js", &comment(len)).is_empty()), [false, true]);
        let has_spans = |len: usize| !highlight("js", &comment(len), || true).is_empty();
        assert!(has_spans(256 << 10) && !has_spans((256 << 10) + 1));
    }
}
