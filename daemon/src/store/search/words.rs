//! How text is compared: without case, and with any blank as a space.

use pleat_protocol::limits::is_direction_control;

/// The index finds no run of fewer characters.
const GRAM: usize = 3;

/// Any more are not looked for.
const MAX_WORDS: usize = 16;

/// What stands around a match, in characters.
const BEFORE: usize = 40;
const AFTER: usize = 120;

/// A query. Text matches if it holds every word, anywhere and in any order.
pub struct Words(Vec<String>);

impl Words {
    /// Absent if there are none.
    pub fn of(query: &str) -> Option<Self> {
        let folded = fold(query);
        let mut words: Vec<_> = folded.split_whitespace().take(MAX_WORDS).map(str::to_owned).collect();
        // Short words are in nearly everything. Together they are a phrase, which the index can find.
        if !words.iter().any(|word| is_indexed(word)) {
            words = vec![words.join(" ")];
        }
        words.first().is_some_and(|first| !first.is_empty()).then_some(Self(words))
    }

    /// In the syntax of FTS5, each word in quotes. Absent if all are too short for the index.
    pub fn for_index(&self) -> Option<String> {
        let long = self.0.iter().filter(|word| is_indexed(word));
        let quoted: Vec<_> = long.map(|word| format!("\"{}\"", padded(word).replace('"', "\"\""))).collect();
        (!quoted.is_empty()).then(|| quoted.join(" "))
    }

    /// The best match, and what stands before and after it, each on one line.
    pub fn locate(&self, text: &str) -> Option<[String; 3]> {
        let folded = fold(text);
        let phrase = self.0.join(" ");
        let longest = self.0.iter().rev().max_by_key(|word| word.len())?;
        let (start, found) = match folded.find(&phrase) {
            Some(start) => (start, &phrase),
            None if self.0.iter().all(|word| folded.contains(word)) => (folded.find(longest)?, longest),
            None => return None,
        };
        // Folding keeps the number of characters, though not of bytes.
        let (start, len) = (folded[..start].chars().count(), found.chars().count());
        let mut around = text.chars().skip(start.saturating_sub(BEFORE)).map(blanked);
        let mut take = |count| squeezed(around.by_ref().take(count));
        let [mut before, matched, mut after] = [take(start.min(BEFORE)), take(len), take(AFTER)];
        if start > BEFORE {
            before.insert(0, '…');
        }
        after.extend(around.next().map(|_| '…'));
        Some([before.trim_start().into(), matched, after.trim_end().into()])
    }
}

/// What the index is given. A change to this needs a migration that indexes everything again.
pub fn indexed(text: &str) -> String {
    padded(&fold(text))
}

fn fold(text: &str) -> String {
    // Greek has a second small sigma for the end of a word, and only one capital.
    let small = |c| if c == 'ς' { 'σ' } else { blanked(c).to_lowercase().next().unwrap_or(c) };
    text.chars().map(small).collect()
}

fn blanked(c: char) -> char {
    if c.is_whitespace() || c.is_control() || is_direction_control(c) { ' ' } else { c }
}

fn squeezed(characters: impl Iterator<Item = char>) -> String {
    let mut characters: Vec<_> = characters.collect();
    characters.dedup_by(|a, b| (*a, *b) == (' ', ' '));
    characters.into_iter().collect()
}

/// In Chinese, Japanese and Korean one or two characters make a word. So each is made as long as the index needs.
fn padded(folded: &str) -> String {
    let mut padded = String::with_capacity(folded.len());
    for c in folded.chars() {
        padded.push(c);
        if c >= '\u{2E80}' {
            padded.push_str("\t\t");
        }
    }
    padded
}

fn is_indexed(word: &str) -> bool {
    padded(word).chars().count() >= GRAM
}
