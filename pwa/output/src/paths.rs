//! Tells the words that name a file. The shell opens whatever has `data-path`.

use crate::tree::Element;

const MAX_LEN: usize = 300;

/// Without a slash only these make a name a file's, since `self.store` looks like one too.
const ENDINGS: &str = "c cc cpp cs css go h html java js json jsx kt lock md mjs php png jpg py rb rs sh sql svg swift \
    toml ts tsx txt xml yaml yml";

/// It may end in `:line` or `:line:column`.
pub fn is_path(text: &str) -> bool {
    let path = text.split([':', '#']).next().unwrap_or_default();
    let is_plain = text.len() <= MAX_LEN
        && !text.contains("//")
        && path.chars().all(|c| c.is_alphanumeric() || "._-/@+".contains(c));
    let ending = path.rsplit('/').next().and_then(|name| name.rsplit_once('.')).map(|(_, ending)| ending);
    is_plain
        && ending.is_some_and(|it| {
            path.contains('/') && it.starts_with(char::is_alphabetic)
                || ENDINGS.split(' ').any(|known| known == it)
        })
}

pub fn opening(element: Element, path: &str) -> Element {
    element.with("data-path", path).with("role", "link").with("tabindex", "0")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_that_only_looks_like_a_path_is_none() {
        assert_eq!(["main.rs", "src/語.zig:42:7", "./a/b.c#L3", "/srv/a.conf"].map(is_path), [true; 4]);
        assert_eq!(
            ["self.store", "a/b", "1/2.5", "cat a.rs", "https://a.io/b.js", "x.rs()"].map(is_path),
            [false; 6]
        );
    }

    #[test]
    fn a_path_has_up_to_300_bytes() {
        assert_eq!([300_usize, 301].map(|len| is_path(&format!("{:a>len$}", ".rs"))), [true, false]);
    }
}
