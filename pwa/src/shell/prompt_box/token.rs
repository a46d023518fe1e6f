//! Finds the `/command` or `@file` that the caret is in.

use pleat_protocol::limits::MAX_LABEL_CHARS;

#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    pub is_command: bool,
    /// Where its slash or at sign is, in bytes.
    pub start: usize,
    /// What is typed of the name, up to the caret.
    pub query: String,
}

impl Token {
    /// `before` is the text up to the caret.
    pub fn ending(before: &str) -> Option<Self> {
        let token = |is_command, start, query: &str| {
            query.chars().nth(MAX_LABEL_CHARS).is_none().then(|| Self {
                is_command,
                start,
                query: query.to_owned(),
            })
        };
        // A second slash makes it a path.
        if let Some(name) = before.strip_prefix('/').filter(|name| !name.contains([' ', '\n', '\t', '/'])) {
            return token(true, 0, name);
        }
        let begins_word =
            |start: &usize| before[..*start].chars().next_back().is_none_or(char::is_whitespace);
        let start = before.rmatch_indices('@').map(|(start, _)| start).find(begins_word)?;
        match before[start + 1..].strip_prefix('"') {
            Some(quoted) if !quoted.contains(['"', '\n']) => token(false, start, quoted),
            None if !before[start..].contains(char::is_whitespace) => {
                token(false, start, &before[start + 1..])
            }
            _ => None,
        }
    }

    /// The text on either side of the caret, once `name` has taken this token's place.
    pub fn completed(&self, name: &str, before: &str, after: &str) -> (String, String) {
        let quote = if !self.is_command && name.contains(char::is_whitespace) { "\"" } else { "" };
        let lead =
            format!("{}{}{quote}{name}", &before[..self.start], if self.is_command { '/' } else { '@' });
        let rest = after.trim_start_matches(|c: char| !c.is_whitespace());
        // The caret stays within a folder's name, so that its files are offered next.
        if name.ends_with('/') {
            (lead, format!("{quote}{rest}"))
        } else {
            (format!("{lead}{quote} "), rest.strip_prefix(' ').unwrap_or(rest).to_owned())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `|` is the caret.
    fn complete(text: &str, name: &str) -> Option<String> {
        let (before, after) = text.split_once('|')?;
        let (before, after) = Token::ending(before)?.completed(name, before, after);
        Some(format!("{before}|{after}"))
    }

    #[test]
    fn only_a_leading_slash_or_an_at_sign_that_begins_a_word_is_completed() {
        for text in ["see /us|", "/usr/bin|", "/compact now|", "me@example|", "@a.rs and|", "@\"a b\"|"] {
            assert_eq!(complete(text, "x"), None, "{text}");
        }
    }

    #[test]
    fn a_name_replaces_the_whole_word_and_is_quoted_if_it_must_be() {
        for (text, name, expected) in [
            ("/co|", "compact", "/compact |"),
            ("語 @ma|in please", "src/main.rs", "語 @src/main.rs |please"),
            ("/review @types/@n|", "types/@node.ts", "/review @types/@node.ts |"),
            ("@my|", "my notes/", "@\"my notes/|\""),
            ("@\"my notes/a|\"", "my notes/a.md", "@\"my notes/a.md\" |"),
        ] {
            assert_eq!(complete(text, name).as_deref(), Some(expected));
        }
    }

    #[test]
    fn up_to_200_characters_are_completed() {
        let is_token = |len| Token::ending(&format!("@{}", "語".repeat(len))).is_some();
        assert_eq!([200, 201].map(is_token), [true, false]);
    }
}
