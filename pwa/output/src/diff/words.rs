//! Finds the words that differ between a removed line and the one added in its place.

use crate::{
    reveal,
    tree::{Node, element},
};

/// Comparing costs the product of two lines' words, so longer lines are only tinted.
const MAX_WORDS: usize = 120;
const MAX_LINE_LEN: usize = 1_000;

/// Both lines with their changes marked. Absent if they have too little in common for marks to help.
pub fn marked(old: &str, new: &str) -> Option<[Vec<Node>; 2]> {
    let (old, new) = (words(old)?, words(new)?);
    // The length of the longest common subsequence of each two tails.
    let mut common = vec![[0_u8; MAX_WORDS + 1]; old.len() + 1];
    for (i, before) in old.iter().enumerate().rev() {
        for (j, after) in new.iter().enumerate().rev() {
            common[i][j] = if before == after {
                common[i + 1][j + 1] + 1
            } else {
                common[i + 1][j].max(common[i][j + 1])
            };
        }
    }
    let (mut old_kept, mut new_kept) = (vec![false; old.len()], vec![false; new.len()]);
    let (mut i, mut j, mut kept_len) = (0, 0, 0);
    while i < old.len() && j < new.len() {
        if old[i] == new[j] {
            (old_kept[i], new_kept[j], kept_len) = (true, true, kept_len + old[i].trim().len());
            (i, j) = (i + 1, j + 1);
        } else if common[i + 1][j] >= common[i][j + 1] {
            i += 1;
        } else {
            j += 1;
        }
    }
    let len = |words: &[&str]| words.iter().map(|word| word.trim().len()).sum::<usize>();
    (kept_len * 3 >= len(&old).min(len(&new))).then(|| [nodes(&old, &old_kept), nodes(&new, &new_kept)])
}

/// Runs of letters, runs of spaces, and single signs.
fn words(line: &str) -> Option<Vec<&str>> {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    let (mut words, mut rest) = (Vec::new(), Some(line).filter(|line| line.len() <= MAX_LINE_LEN)?);
    while let Some(first) = rest.chars().next() {
        let goes_on = |c: char| (is_letter(first) && is_letter(c)) || (first == ' ' && c == ' ');
        let (word, after) =
            rest.split_at(rest.find(|c| !goes_on(c)).unwrap_or(rest.len()).max(first.len_utf8()));
        words.push(word);
        rest = after;
    }
    (words.len() <= MAX_WORDS).then_some(words)
}

fn nodes(words: &[&str], kept: &[bool]) -> Vec<Node> {
    let mut start = 0;
    let runs = kept.chunk_by(PartialEq::eq).map(|run| {
        let text = Node::Text(reveal(&words[start..start + run.len()].concat()));
        start += run.len();
        if run[0] { text } else { element("mark").holding(vec![text]).into() }
    });
    runs.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::outline;

    #[test]
    fn only_the_words_that_changed_are_marked() {
        let lines =
            marked("let 語 = add(a, b);", "let sum = add(a, b, c);").unwrap().map(|line| outline(&line));
        assert_eq!(lines[0], r#""let " mark("語") " = add(a, b);""#);
        assert_eq!(lines[1], r#""let " mark("sum") " = add(a, b" mark(", c") ");""#);
    }

    #[test]
    fn unrelated_or_long_lines_are_not_marked() {
        assert_eq!(marked("one two three", "four five six"), None);
        assert_eq!(marked(&"a ".repeat(100), &"a ".repeat(101)), None);
    }

    #[test]
    fn a_line_is_marked_up_to_120_words_and_1_000_bytes() {
        let is_marked =
            |(part, count): (&str, usize)| marked(&part.repeat(count), &part.repeat(count)).is_some();
        let lines = [("+", 120), ("+", 121), ("a", 1_000), ("a", 1_001)];
        assert_eq!(lines.map(is_marked), [true, false, true, false]);
    }
}
