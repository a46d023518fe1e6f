//! Finds the file that a link, a tool call or a piece of code names.

/// The path within `folder`, and the line or zero. `named` is as an agent would write it: perhaps in full, perhaps with
/// a line or a heading. A link in a file starts from that file, `beside`.
pub fn place(named: &str, folder: &str, beside: Option<&str>) -> (String, u32) {
    let is_lines = |rest: &str| {
        rest.starts_with(|c: char| c.is_ascii_digit())
            && rest.chars().all(|c| c.is_ascii_digit() || ":-,LC".contains(c))
    };
    let mut cuts = named.match_indices("#L").chain(named.match_indices(':'));
    let lines = cuts.find_map(|(at, mark)| {
        Some((&named[..at], Some(&named[at + mark.len()..]).filter(|it| is_lines(it))?))
    });
    let without_heading = || named.find(".md#").map_or(named, |at| &named[..at + ".md".len()]);
    let (path, lines) = lines.unwrap_or_else(|| (without_heading(), ""));
    let line = lines.split(|c: char| !c.is_ascii_digit()).next().and_then(|digits| digits.parse().ok());

    let path = match path.strip_prefix(folder).and_then(|rest| rest.strip_prefix('/')) {
        Some(within) => within.into(),
        None if path.starts_with('/') => path.into(),
        None => resolve(beside.and_then(|file| file.rsplit_once('/')).map(|(from, _)| from), path),
    };
    (path, line.unwrap_or(0))
}

/// What leads out of the folder is left for the daemon to refuse.
fn resolve(from: Option<&str>, path: &str) -> String {
    let mut steps: Vec<_> = from.into_iter().flat_map(|from| from.split('/')).collect();
    for step in path.split('/').filter(|step| *step != ".") {
        if step != ".." || steps.pop_if(|last| *last != "..").is_none() {
            steps.push(step);
        }
    }
    steps.join("/")
}

#[cfg(test)]
mod tests {
    use super::place;

    #[test]
    fn lines_headings_and_folders_are_told_from_names() {
        for (named, beside, path, line) in [
            ("/code/src/a.rs:12:5", None, "src/a.rs", 12),
            ("./a.rs#L3-L9", None, "a.rs", 3),
            ("log 12:30.txt", None, "log 12:30.txt", 0),
            ("log 12:30.txt:7-9", None, "log 12:30.txt", 7),
            ("docs/b.md#Limits", None, "docs/b.md", 0),
            ("b.md#usage", Some("docs/a.md"), "docs/b.md", 0),
            ("../README.md", Some("docs/a.md"), "README.md", 0),
            ("../../../x", Some("docs/a.md"), "../../x", 0),
            ("/codex/a.rs", Some("docs/a.md"), "/codex/a.rs", 0),
        ] {
            assert_eq!(place(named, "/code", beside), (path.into(), line), "{named}");
        }
    }
}
