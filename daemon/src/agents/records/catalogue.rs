//! Knows which conversation each record holds, from its first lines alone.

use std::{
    cmp::Reverse,
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Mutex,
};

use pleat_protocol::{Millis, limits::label};

use super::{
    Records, Shelf,
    file::{RecordFile, Stamp},
    format::About,
};
use crate::lock;

/// For each agent, the newest: years of daily use, and a few seconds' reading the first time.
const MAX_FILES: usize = 5_000;

/// Those of every agent, and about 10 MB. Beyond it the catalogue starts afresh.
const MAX_REMEMBERED: usize = 25_000;

/// No line that begins beyond this is read for a list. An agent's preamble takes a tenth of it.
const MAX_START_LEN: u64 = 1 << 20;

/// The longest path that Linux takes.
const MAX_FOLDER_LEN: usize = 4096;

#[derive(Clone, Debug)]
pub struct Found {
    pub path: PathBuf,
    pub about: About,
    pub config_folder: Option<String>,
    pub modified_at: Millis,
}

/// By agent and file. A file that holds no conversation is remembered too.
#[derive(Default)]
pub struct Catalogue(Mutex<HashMap<(&'static str, PathBuf), Card>>);

struct Card {
    stamp: Stamp,
    found: Option<Found>,
}

impl Catalogue {
    /// Most recently changed first. A file is read only once the iterator reaches it, and again only if it changes.
    pub fn newest<'a>(&'a self, shelf: &'a Shelf) -> impl Iterator<Item = Found> + 'a {
        let stamped = |path: PathBuf| Some((Stamp::of(&path.metadata().ok()?)?, path));
        let mut files: Vec<_> =
            (shelf.records.files)(&shelf.environment).into_iter().filter_map(stamped).collect();
        files.sort_by_key(|(stamp, _)| Reverse(stamp.modified));
        files.into_iter().take(MAX_FILES).filter_map(|(stamp, path)| self.look_up(shelf, stamp, path))
    }

    /// An agent may move a conversation to a new file, so the newest counts.
    pub fn find(&self, shelf: &Shelf, conversation: &str) -> Option<Found> {
        self.newest(shelf).find(|found| found.about.conversation == conversation)
    }

    /// As it was last seen, on any shelf.
    pub fn recall(&self, agent: &str, conversation: &str) -> Option<Found> {
        let cards = lock(&self.0);
        let all =
            cards.iter().filter(|((of, _), _)| *of == agent).filter_map(|(_, card)| card.found.as_ref());
        all.filter(|found| found.about.conversation == conversation)
            .max_by_key(|found| found.modified_at)
            .cloned()
    }

    fn look_up(&self, shelf: &Shelf, stamp: Stamp, path: PathBuf) -> Option<Found> {
        let key = (shelf.profile.id, path.clone());
        if let Some(card) = lock(&self.0).get(&key).filter(|card| card.stamp == stamp) {
            return card.found.clone();
        }
        let found = read_start(shelf.records, &path).and_then(checked).map(|about| Found {
            path,
            about,
            config_folder: shelf.config_folder(),
            modified_at: stamp.modified_at(),
        });
        let mut cards = lock(&self.0);
        if cards.len() >= MAX_REMEMBERED {
            cards.clear();
        }
        cards.insert(key, Card { stamp, found: found.clone() });
        found
    }
}

fn read_start(records: &Records, path: &Path) -> Option<About> {
    RecordFile::open(path).ok()?.about((records.index)(path), MAX_START_LEN)
}

/// The id ends up on a command line, and trust is given to a folder's one true path.
fn checked(About { conversation, folder, title }: About) -> Option<About> {
    let is_id =
        !conversation.is_empty() && !conversation.starts_with('-') && conversation == label(&conversation);
    (is_id && folder.starts_with('/') && folder.len() <= MAX_FOLDER_LEN).then(|| {
        let true_path =
            std::fs::canonicalize(&folder).ok().and_then(|path| path.into_os_string().into_string().ok());
        About { conversation, folder: true_path.unwrap_or(folder), title: label(&title) }
    })
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;
    use crate::agents::records::toy::{self, LINES_INDEXED};

    #[test]
    fn a_list_reads_the_start_of_the_files_that_it_shows_and_only_once() {
        let home = tempfile::tempdir().unwrap();
        let write = |name: &str, id: &str, second: u64| {
            let path = home.path().join(name);
            std::fs::write(&path, toy::header(id) + &toy::turn(1, name).repeat(50)).unwrap();
            std::fs::File::open(path)
                .unwrap()
                .set_modified(UNIX_EPOCH + Duration::from_secs(second))
                .unwrap();
        };
        (0..200).for_each(|n| write(&format!("file {n}"), &format!("id-{n}"), n));
        write("a flag for an id", "--yolo", 300);
        std::fs::create_dir(home.path().join("a folder")).unwrap();
        assert!(
            std::process::Command::new("mkfifo").arg(home.path().join("a pipe")).status().unwrap().success()
        );

        let (catalogue, shelf) = (Catalogue::default(), toy::shelf(home.path()));
        let titles = || catalogue.newest(&shelf).take(2).map(|found| found.about.title).collect::<Vec<_>>();
        assert_eq!((titles(), LINES_INDEXED.take()), (vec!["file 199".into(), "file 198".into()], 6));
        assert_eq!((titles().len(), LINES_INDEXED.take()), (2, 0));
        write("file 7", "id-199", 400);
        assert_eq!(catalogue.find(&shelf, "id-199").unwrap().about.title, "file 7");
        assert_eq!(LINES_INDEXED.take(), 2);
        assert!(RecordFile::open(&home.path().join("a pipe")).is_err());
    }

    #[test]
    fn only_the_newest_five_thousand_files_are_looked_at() {
        let home = tempfile::tempdir().unwrap();
        let oldest = home.path().join("oldest");
        std::fs::write(&oldest, toy::header("c") + &toy::turn(1, "go")).unwrap();
        std::fs::File::open(oldest).unwrap().set_modified(UNIX_EPOCH).unwrap();
        let add = |n: usize| std::fs::write(home.path().join(n.to_string()), "").unwrap();
        let (catalogue, shelf) = (Catalogue::default(), toy::shelf(home.path()));
        for n in 1..5_000 {
            add(n);
        }
        assert!(catalogue.find(&shelf, "c").is_some());
        add(5_000);
        assert!(catalogue.find(&shelf, "c").is_none());
    }

    #[test]
    fn the_first_prompt_must_begin_within_a_mebibyte() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let (header, records) = (toy::header("c"), toy::shelf(file.path()).records);
        for (prompt_at, is_listed) in [((1 << 20) - 1, true), (1 << 20, false)] {
            let filler = "x".repeat(prompt_at - header.len() - 1);
            std::fs::write(&file, format!("{header}{filler}\n{}", toy::turn(1, "go"))).unwrap();
            assert_eq!(read_start(records, file.path()).is_some(), is_listed);
        }
    }
}
