//! Lists folders, for picking the one that a session works in.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use pleat_protocol::{limits::is_direction_control, setup::Folders};

use crate::home::{abbreviate, expand_tilde};

/// More than this are found sooner by typing a letter.
const MAX_LISTED: usize = 200;

/// Of one folder. Reading them takes a few dozen milliseconds on a local disk.
const MAX_READ: usize = 50_000;

/// A network mount can hang for minutes.
const READ_LIMIT: Duration = Duration::from_secs(3);

pub async fn list(typed: String) -> Folders {
    let listed = tokio::time::timeout(READ_LIMIT, tokio::task::spawn_blocking(move || read(&typed))).await;
    let slow = || Folders { note: "This folder is slow to answer. Try again.".into(), ..Folders::default() };
    listed.ok().and_then(Result::ok).unwrap_or_else(slow)
}

fn read(typed: &str) -> Folders {
    // A bare name is most likely one in the home folder.
    let typed = match typed {
        "~" => "~/".to_owned(),
        _ if typed.starts_with('/') || typed.starts_with("~/") => typed.to_owned(),
        _ => format!("~/{typed}"),
    };
    let (folder, begun) = typed.rsplit_once('/').unwrap_or_default();
    let (folder, whole) = (expand_tilde(Path::new(&format!("{folder}/"))), expand_tilde(Path::new(&typed)));
    let (names, note) = matches(&folder, begun).unwrap_or_else(|error| {
        let note = match error.kind() {
            io::ErrorKind::NotFound => "There is no such folder.".into(),
            io::ErrorKind::PermissionDenied => "You may not look inside this folder.".into(),
            io::ErrorKind::NotADirectory => "This is a file.".into(),
            _ => format!("This folder cannot be read: {error}."),
        };
        (Vec::new(), note)
    });
    Folders {
        here: (!begun.ends_with('.') && whole.join(".").is_dir()).then(|| shown(&whole)),
        parent: folder.parent().map(shown),
        children: names.iter().map(|name| shown(&folder.join(name))).collect(),
        note,
    }
}

/// Names that begin so come first, then those that hold it anywhere. Hidden ones need their dot typed.
fn matches(folder: &Path, begun: &str) -> io::Result<(Vec<String>, String)> {
    let (mut entries, wanted) = (fs::read_dir(folder)?, begun.to_lowercase());
    let ranked = entries.by_ref().take(MAX_READ).flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let is_plain = !name.contains(|c: char| c.is_control() || is_direction_control(c));
        let folded = name.to_lowercase();
        let at = folded
            .find(&wanted)
            .filter(|_| is_plain && (begun.starts_with('.') || !name.starts_with('.')))?;
        let kind = entry.file_type().ok()?;
        (kind.is_dir() || kind.is_symlink() && entry.path().is_dir()).then_some((at > 0, folded, name))
    });
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort();
    let note = match ranked.len() {
        _ if entries.next().is_some() => "This folder is too large to list whole. Type the full name.".into(),
        0 if begun.is_empty() => "There are no folders inside.".into(),
        0 => "No folder matches.".into(),
        count if count > MAX_LISTED => {
            format!("The first {MAX_LISTED} of {count}. Type a name to find another.")
        }
        _ => String::new(),
    };
    Ok((ranked.into_iter().take(MAX_LISTED).map(|(.., name)| name).collect(), note))
}

fn shown(folder: &Path) -> String {
    let tidy: PathBuf = abbreviate(folder).components().collect();
    format!("{}/", tidy.to_string_lossy().trim_end_matches('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is listed for `typed` among `names`, with paths relative to the folder that holds them.
    fn listed(names: &[&str], typed: &str) -> Folders {
        let root = tempfile::tempdir().unwrap();
        names.iter().for_each(|name| fs::create_dir_all(root.path().join(name)).unwrap());
        fs::write(root.path().join("a file"), "").unwrap();
        std::os::unix::fs::symlink("nowhere", root.path().join("a broken link")).unwrap();
        let found = read(&format!("{}/{typed}", root.path().display()));
        let relative = |path: String| path.replace(&shown(root.path()), "");
        Folders {
            here: found.here.map(relative),
            parent: found.parent.map(relative),
            children: found.children.into_iter().map(relative).collect(),
            ..found
        }
    }

    #[test]
    fn a_half_typed_name_is_completed_whatever_its_case() {
        let names = ["my app", "Apples", "app/src", ".apps", "日本 語", "line\nfeed"];
        assert_eq!(listed(&names, "").children, ["app/", "Apples/", "my app/", "日本 語/"]);
        assert_eq!(listed(&names, "aP").children, ["app/", "Apples/", "my app/"]);
        assert_eq!(listed(&names, ".").children, [".apps/"]);
        assert_eq!(listed(&names, "語").children, ["日本 語/"]);
        let inside = listed(&names, "app/src/");
        assert_eq!((inside.here.unwrap(), inside.parent.unwrap()), ("app/src/".into(), "app/".into()));
    }

    #[test]
    fn a_dead_end_is_explained_and_has_a_way_back() {
        let Folders { here, parent, note, .. } = listed(&[], "gone/");
        assert_eq!((here, parent, note.as_str()), (None, Some(String::new()), "There is no such folder."));
        assert_eq!(listed(&[], "a file/").note, "This is a file.");
        assert!(listed(&[], "nul\0/").note.contains("cannot be read"));
    }

    #[test]
    fn a_long_list_says_that_it_was_cut_and_typing_reaches_the_rest() {
        let names: Vec<_> = (0..=MAX_LISTED).map(|number| format!("{number:03}")).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let all = listed(&names, "");
        assert_eq!(all.children.len(), MAX_LISTED);
        assert!(all.note.starts_with("The first 200 of 201"));
        assert_eq!(listed(&names, "200").children, ["200/"]);
        assert_eq!(listed(&names[..200], "").note, "");
    }
}
