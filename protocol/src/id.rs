//! The names of things, each with a type of its own so that one cannot be passed for another.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::keys::random_bytes;

/// Text that was meant to be an id, and is not.
#[derive(Debug, thiserror::Error)]
#[error("an id is 1 to 64 letters, digits, hyphens or underscores")]
pub struct InvalidId;

fn check(text: &str) -> Result<(), InvalidId> {
    let plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'));
    if plain && (1..=64).contains(&text.len()) { Ok(()) } else { Err(InvalidId) }
}

macro_rules! text_ids {
    ($($(#[$doc:meta])* $name:ident $(, random $bytes:literal)?;)*) => {$(
        $(#[$doc])*
        ///
        /// It is safe in a path, an address or a log as it stands.
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            $(pub fn random() -> Self {
                Self(data_encoding::BASE32_DNSSEC.encode(&random_bytes::<$bytes>()))
            })?

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = InvalidId;

            fn try_from(text: String) -> Result<Self, InvalidId> {
                check(&text).map(|()| Self(text))
            }
        }

        impl FromStr for $name {
            type Err = InvalidId;

            fn from_str(text: &str) -> Result<Self, InvalidId> {
                text.to_owned().try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    )*};
}

text_ids! {
    /// Names a session. Random, so that one address means the same session among several machines.
    SessionId, random 7;
    /// Chosen by the client, so that a command sent twice runs once.
    CommandId, random 15;
    /// One tab of a browser. Only the daemon is told it.
    TabId, random 15;
    /// Names a paired browser.
    DeviceId, random 5;
    /// Names one run of a daemon on one database, so that a copy made from a lost future is noticed.
    Epoch, random 10;
}

macro_rules! number_ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u64);

        impl $name {
            #[must_use]
            pub fn next(self) -> Self {
                Self(self.0.saturating_add(1))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

number_ids! {
    /// Counts a session's patches, from 1.
    Seq;
    /// Names an entry and is its fixed position: ids rise from 1 and are never used twice.
    EntryId;
    /// Names a large piece of content within its session.
    BlobId;
    /// Names a turn within its session.
    TurnId;
    /// Names an ask within its session.
    AskId;
    /// Pairs a reply with its request, on one connection.
    RequestId;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_1_to_64_plain_characters() {
        assert_eq!([0, 1, 64, 65].map(|len| check(&"a".repeat(len)).is_ok()), [false, true, true, false]);
        assert!(check("../a").is_err());
    }
}
