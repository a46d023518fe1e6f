//! The small files that an agent's start depends on: the user's settings, and what Pleat has it load. All of this blocks.

use std::{
    fs,
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::Path,
};

/// Far above any settings file that a person keeps.
const MAX_SETTINGS_LEN: u64 = 1 << 20;

/// Without a byte-order mark. Absent for anything but a small plain file, since a FIFO could block for ever.
pub fn read_settings(path: &Path) -> Option<String> {
    fs::metadata(path).ok().filter(|file| file.is_file() && file.len() <= MAX_SETTINGS_LEN)?;
    let bytes = fs::read(path).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

/// Replaces the file in one step, since another session's agent may be reading it.
pub fn replace(path: &Path, content: &str) -> io::Result<()> {
    if !fs::read(path).is_ok_and(|found| found == content.as_bytes()) {
        let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(content.as_bytes())?;
        file.persist(path)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_read_up_to_a_mebibyte() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for (len, is_read) in [(1 << 20, true), ((1 << 20) + 1, false)] {
            file.as_file().set_len(len).unwrap();
            assert_eq!(read_settings(file.path()).is_some(), is_read);
        }
    }

    #[test]
    fn whoever_is_reading_a_replaced_file_gets_all_of_the_old_one() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("rules/policy.toml");
        replace(&path, "old").unwrap();
        let reading = fs::File::open(&path).unwrap();
        replace(&path, "new").unwrap();
        assert_eq!(
            [io::read_to_string(reading).unwrap(), fs::read_to_string(&path).unwrap()],
            ["old", "new"]
        );
    }
}
