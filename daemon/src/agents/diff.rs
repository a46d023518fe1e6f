//! Shows a change to a file as a diff.

use std::{fs, io, time::Duration};

use pleat_protocol::document::Format;
use similar::TextDiff;

use super::event::{Edit, Text};

/// Above any source file. An edit to a larger one is shown without its surroundings.
const MAX_FILE_LEN: u64 = 8 << 20;

/// After this long the diff is finished coarsely. It is still complete.
pub const TIME_LIMIT: Duration = Duration::from_millis(250);

impl Edit {
    /// The change on its own, for when the file cannot be read.
    pub fn bare_diff(&self) -> Text {
        let (old, new) = match self {
            Self::Write { content, .. } => ("", content),
            Self::Replace { old, new, .. } => (old.as_str(), new),
        };
        let (old, new) = (whole_lines(old), whole_lines(new));
        let diff = TextDiff::configure().timeout(TIME_LIMIT).diff_lines(&old, &new);
        Text::new(
            Format::Diff,
            diff.iter_all_changes().map(|line| format!("{}{line}", line.tag())).collect::<String>(),
        )
    }

    /// What the user must see before allowing it. This blocks.
    pub fn whole_diff(&self) -> Text {
        self.diff_against_file().unwrap_or_else(|| {
            let caveat = match self {
                Self::Write { .. } => "This replaces all that the file holds now, which is not shown.",
                Self::Replace { everywhere: true, .. } => {
                    "This change is made at every place in the file that matches."
                }
                Self::Replace { .. } => "The place of this change in the file is not shown.",
            };
            Text::new(Format::Diff, format!("{caveat}\n{}", self.bare_diff().text))
        })
    }

    /// The change as it would fall in the file now.
    fn diff_against_file(&self) -> Option<Text> {
        let (Self::Write { path, .. } | Self::Replace { path, .. }) = self;
        let before = content_of(path)?;
        let (before, after) = match self {
            Self::Write { content, .. } => (before, content.clone()),
            Self::Replace { old, new, everywhere, .. } => {
                // Agents match text whatever the file's line ends are, and keep them.
                let before = before.replace("\r\n", "\n");
                let count = before.matches(old.as_str()).count();
                let count = if *everywhere { count } else { count.min(1) };
                if old.is_empty() || count == 0 || count.saturating_mul(new.len()) as u64 > MAX_FILE_LEN {
                    return None;
                }
                let after = before.replacen(old.as_str(), new, count);
                (before, after)
            }
        };
        between(&before, &after)
    }
}

/// Empty if there is no such file yet. Absent if it is too large, or cannot be read.
fn content_of(path: &str) -> Option<String> {
    match fs::metadata(path) {
        // Anything but a plain file could block for ever, as a FIFO does.
        Ok(file) if file.is_file() && file.len() <= MAX_FILE_LEN => {
            Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Some(String::new()),
        _ => None,
    }
}

/// Absent if they are the same.
pub fn between(before: &str, after: &str) -> Option<Text> {
    let diff = TextDiff::configure().timeout(TIME_LIMIT).diff_lines(before, after);
    let hunks = diff.unified_diff().missing_newline_hint(false).to_string();
    (!hunks.is_empty()).then(|| Text::new(Format::Diff, hunks))
}

/// The hunks of a patch that begins each file with `Index: <path>`. That line is kept if there are several.
pub fn from_patch(patch: &str) -> Option<Text> {
    let begins_file = |line: &str| line.starts_with("Index: ");
    let has_several = patch.lines().filter(|line| begins_file(line)).count() > 1;
    let mut is_in_hunk = false;
    let kept = patch.split_inclusive('\n').filter(|line| {
        is_in_hunk = line.starts_with("@@") || is_in_hunk && !begins_file(line);
        is_in_hunk || has_several && begins_file(line)
    });
    Some(Text::new(Format::Diff, kept.collect::<String>())).filter(|diff| !diff.text.is_empty())
}

fn whole_lines(text: &str) -> String {
    text.lines().flat_map(|line| [line, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_file(content: impl AsRef<[u8]>, edit: impl FnOnce(String) -> Edit) -> Option<String> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("日本 語.txt");
        fs::write(&path, content).unwrap();
        edit(path.to_str().unwrap().into()).diff_against_file().map(|diff| diff.text)
    }

    fn replace(old: &str, everywhere: bool) -> impl FnOnce(String) -> Edit {
        move |path| Edit::Replace { path, old: old.into(), new: "x".into(), everywhere }
    }

    #[test]
    fn an_edit_is_shown_in_its_place_whatever_the_line_ends() {
        for content in ["a\nb\nc\nd\n", "a\r\nb\r\nc\r\nd\r\n"] {
            assert_eq!(
                in_file(content, replace("b\nc", false)).unwrap(),
                "@@ -1,4 +1,3 @@\n a\n-b\n-c\n+x\n d\n"
            );
        }
    }

    #[test]
    fn replacing_everywhere_shows_every_place() {
        assert_eq!(
            in_file("a\nb\na\n", replace("a", true)).unwrap(),
            "@@ -1,3 +1,3 @@\n-a\n+x\n b\n-a\n+x\n"
        );
    }

    #[test]
    fn overwriting_a_file_shows_what_is_lost() {
        let write = |path| Edit::Write { path, content: "new\n".into() };
        assert_eq!(in_file(b"caf\xe9\n", write).unwrap(), "@@ -1 +1 @@\n-caf\u{fffd}\n+new\n");
    }

    #[test]
    fn an_edit_that_does_not_fit_its_file_falls_back_to_its_own_lines() {
        assert_eq!(in_file("a\n", replace("z", false)), None);
        assert_eq!(replace("z", false)("/dev/zero".into()).diff_against_file(), None);
        let everywhere = replace("z", true)("/dev/zero".into()).whole_diff().text;
        assert_eq!(everywhere, "This change is made at every place in the file that matches.\n-z\n+x\n");
    }

    #[test]
    fn a_file_is_read_up_to_eight_mebibytes() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for (len, is_read) in [(8 << 20, true), ((8 << 20) + 1, false)] {
            file.as_file().set_len(len).unwrap();
            assert_eq!(content_of(file.path().to_str().unwrap()).is_some(), is_read);
        }
    }
}
