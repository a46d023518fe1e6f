//! Completes the names of a project's files, as the user types after `@`.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use nucleo_matcher::{
    Config, Matcher,
    pattern::{AtomKind, CaseMatching, Normalization, Pattern},
};
use pleat_protocol::limits::{is_direction_control, label};
use tokio::sync::Mutex;

const MAX_MATCHES: usize = 30;

/// A walk stops at either, so that a home folder answers too. The Linux kernel has about 90,000 files.
const MAX_PATHS: usize = 200_000;
const WALK_LIMIT: Duration = Duration::from_secs(2);

/// One walk serves the typing of one name.
const FRESH_FOR: Duration = Duration::from_secs(5);

/// Remembers the latest walk.
#[derive(Default)]
pub struct FileNames(Mutex<Option<Walk>>);

struct Walk {
    folder: String,
    ended_at: Instant,
    paths: Vec<String>,
}

impl FileNames {
    pub async fn complete(&self, folder: String, query: String) -> Vec<String> {
        let mut latest = self.0.lock().await;
        let fresh = latest.take().filter(|walk| walk.folder == folder && walk.ended_at.elapsed() < FRESH_FOR);
        let work = move || {
            let walk = fresh.unwrap_or_else(|| Walk {
                paths: walk(Path::new(&folder)),
                ended_at: Instant::now(),
                folder,
            });
            (best(&walk.paths, &label(&query)), Some(walk))
        };
        let matches;
        (matches, *latest) = tokio::task::spawn_blocking(work).await.unwrap_or_default();
        matches
    }
}

/// Shallowest first. What git ignores is left out.
fn walk(folder: &Path) -> Vec<String> {
    let started = Instant::now();
    let mut walker = ignore::WalkBuilder::new(folder);
    let entries =
        walker.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git").build();
    let paths = entries.flatten().take_while(|_| started.elapsed() < WALK_LIMIT).filter_map(|entry| {
        let path = entry.path().strip_prefix(folder).ok()?.to_str()?;
        let is_plain =
            !path.is_empty() && !path.contains(|c: char| c.is_control() || is_direction_control(c));
        is_plain.then(|| if entry.path().is_dir() { format!("{path}/") } else { path.to_owned() })
    });
    let mut paths: Vec<_> = paths.take(MAX_PATHS).collect();
    paths.sort_by_cached_key(|path| {
        (path.trim_end_matches('/').matches('/').count(), path.starts_with('.'), path.clone())
    });
    paths
}

fn best(paths: &[String], query: &str) -> Vec<String> {
    let pattern = Pattern::new(query, CaseMatching::Smart, Normalization::Smart, AtomKind::Fuzzy);
    let matches = pattern.match_list(paths, &mut Matcher::new(Config::DEFAULT.match_paths()));
    matches.into_iter().take(MAX_MATCHES).map(|(path, _)| path.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_letters_find_a_file_unless_git_ignores_it() {
        let folder = tempfile::tempdir().unwrap();
        for (path, content) in
            [(".gitignore", "target\r\n"), ("src/日本 語.rs", ""), ("src/main.rs", ""), ("target/main.o", "")]
        {
            let path = folder.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, content).unwrap();
        }
        let paths = walk(folder.path());
        assert_eq!(best(&paths, ""), ["src/", ".gitignore", "src/main.rs", "src/日本 語.rs"]);
        assert_eq!(best(&paths, "smain"), ["src/main.rs"]);
        assert_eq!(best(&paths, "語"), ["src/日本 語.rs"]);
    }

    #[test]
    fn thirty_matches_are_offered() {
        let offered = |count: usize| best(&vec!["main.rs".to_owned(); count], "main").len();
        assert_eq!([29, 30, 31].map(offered), [29, 30, 30]);
    }
}
