//! Reads what a child prints, in bounded memory, whatever it prints.

use std::io;

use bytes::{Buf, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio_util::codec::{AnyDelimiterCodec, Decoder};

/// One line can hold a file or an image twice over, in JSON.
pub const MAX_LINE_LEN: usize = 64 << 20;

/// A screenful: enough for an error and its stack.
const LAST_WORDS_LEN: usize = 2 << 10;

#[derive(Debug, PartialEq)]
pub enum Line {
    Whole(String),
    /// It is skipped, and the lines after it are read as usual.
    TooLong,
}

/// Splits at line feeds only. Unlike the codec it wraps, it lets neither a long line nor bad UTF-8 end the stream.
pub struct Lines(AnyDelimiterCodec);

impl Lines {
    fn with_limit(max_len: usize) -> Self {
        Self(AnyDelimiterCodec::new_with_max_length(b"\n".to_vec(), Vec::new(), max_len))
    }
}

impl Default for Lines {
    fn default() -> Self {
        Self::with_limit(MAX_LINE_LEN)
    }
}

fn line<E>(decoded: Result<Option<bytes::Bytes>, E>) -> Option<Line> {
    decoded.map_or(Some(Line::TooLong), |line| {
        line.map(|line| Line::Whole(String::from_utf8_lossy(&line).into_owned()))
    })
}

impl Decoder for Lines {
    type Item = Line;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Line>> {
        Ok(line(self.0.decode(buffer)))
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Line>> {
        Ok(line(self.0.decode_eof(buffer)))
    }
}

/// Drains a stream, so that its writer never blocks, and returns the end of it.
pub async fn last_words(mut stream: impl AsyncRead + Unpin) -> String {
    let (mut tail, mut was_cut) = (BytesMut::with_capacity(4 * LAST_WORDS_LEN), false);
    while stream.read_buf(&mut tail).await.is_ok_and(|read| read > 0) {
        was_cut |= tail.len() > LAST_WORDS_LEN;
        tail.advance(tail.len().saturating_sub(LAST_WORDS_LEN));
        tail.reserve(2 * LAST_WORDS_LEN);
    }
    let text = String::from_utf8_lossy(&tail);
    match text.split_once(char::is_whitespace) {
        // The first word may be the end of a credential, which could no longer be recognised.
        Some((_, rest)) if was_cut => format!("… {rest}"),
        _ => text.into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use futures_util::StreamExt;
    use tokio_util::codec::FramedRead;

    use super::*;

    #[tokio::test]
    async fn no_line_ends_the_stream() {
        let printed = ["a\u{2028}b\n".as_bytes(), b"far too long a line\n", b"\xff\n", b"no feed"].concat();
        let lines = FramedRead::new(printed.as_slice(), Lines::with_limit(8)).map(Result::unwrap);
        let whole = |line: &str| Line::Whole(line.into());
        let expected = [whole("a\u{2028}b"), Line::TooLong, whole("\u{fffd}"), whole("no feed")];
        assert_eq!(lines.collect::<Vec<_>>().await, expected);
    }

    #[tokio::test]
    async fn a_flood_leaves_its_end_and_says_that_it_was_cut() {
        let said = last_words(format!("{}the end", "noise ".repeat(100_000)).as_bytes()).await;
        assert!(said.starts_with("… noise") && said.ends_with("the end") && said.len() < LAST_WORDS_LEN + 4);
    }

    #[tokio::test]
    async fn a_line_may_be_exactly_as_long_as_the_limit() {
        assert_eq!(Lines::default().0.max_length(), 64 << 20);
        let lines = FramedRead::new(&b"1234\n12345\n"[..], Lines::with_limit(4)).map(Result::unwrap);
        assert_eq!(lines.collect::<Vec<_>>().await, [Line::Whole("1234".into()), Line::TooLong]);
    }

    #[tokio::test]
    async fn last_words_are_whole_up_to_two_kibibytes() {
        let most = "a ".repeat(1024);
        assert_eq!(last_words(most.as_bytes()).await, most);
        assert_eq!(last_words(format!("{most}b").as_bytes()).await, format!("… {}b", "a ".repeat(1023)));
    }
}
