//! The variables that decide how an agent reaches the network.

use std::path::Path;

use crate::{agents::launch::files::read_settings, process::Environment};

/// Those for HTTPS, for HTTP, for either, and for the hosts that need none.
pub const PROXY_VARIABLES: [[&str; 2]; 4] =
    [["HTTPS_PROXY", "https_proxy"], ["HTTP_PROXY", "http_proxy"], ["ALL_PROXY", "all_proxy"], NO_PROXY];

const NO_PROXY: [&str; 2] = ["NO_PROXY", "no_proxy"];

pub(super) fn first_of<'a>(environment: &'a Environment, names: &[&str]) -> Option<&'a str> {
    names.iter().filter_map(|name| environment.get(name)?.to_str()).map(str::trim).find(|it| !it.is_empty())
}

pub(super) fn hosts_without_proxy(environment: &Environment) -> Option<&str> {
    first_of(environment, &NO_PROXY)
}

/// Keeps an agent from sending its requests for the gateway to a proxy. `seen` is its environment as it will see it.
pub fn direct_to_loopback(environment: &Environment, seen: &Environment) -> Environment {
    let seen = seen.reaching_loopback_directly();
    NO_PROXY
        .iter()
        .fold(environment.clone(), |environment, name| environment.with(name, first_of(&seen, &[name])))
}

/// What a `.env` file sets these variables to, in its order. Any key in it is passed over. This blocks.
pub fn variables_in<'a>(file: &Path, names: &[&'a str]) -> Vec<(&'a str, String)> {
    let read = |line: &str| {
        let line = line.trim();
        let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once(['=', ':'])?;
        let (name, value) = (names.iter().find(|known| **known == name.trim())?, value.trim());
        let quoted = |quote| Some(value.strip_prefix(quote)?.split_once(quote)?.0);
        let value = ['"', '\'', '`'].into_iter().find_map(quoted).or(value.split('#').next())?;
        Some((*name, value.trim().to_owned()))
    };
    read_settings(file).unwrap_or_default().lines().filter_map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_variables_are_taken_from_a_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = "KEY=made-up\n# A=no\nexport A = 'http://a/#b' # c\r\nB=http://b:1 # c\nAB=no\nC: \"c\"";
        std::fs::write(&file, text).unwrap();
        let expected =
            [("A", "http://a/#b"), ("B", "http://b:1"), ("C", "c")].map(|(name, it)| (name, it.into()));
        assert_eq!(variables_in(file.path(), &["A", "B", "C"]), expected);
    }
}
