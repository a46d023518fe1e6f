//! How much each old block matters to the recent work, from 0 to 1.

use std::{
    collections::{HashMap, HashSet},
    io::{Read, Write},
    path::Path,
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError, TryRecvError},
    thread,
    time::Duration,
};

use pleat_protocol::context::history::Text;
use serde::{Deserialize, Serialize};

/// A small model on a laptop's graphics card takes about twenty.
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// Forty bytes for each of the most blocks that a context can have.
const MAX_ANSWER_LEN: u64 = 4 << 20;

/// Of a block, in bytes. Its start says what it is about.
const SCORED_LEN: usize = 16 << 10;

/// What an outside scorer reads from its standard input.
#[derive(Serialize)]
pub struct Question {
    pub tail: String,
    pub blocks: Vec<Scored>,
}

#[derive(Serialize)]
pub struct Scored {
    pub id: Text,
    pub text: Text,
}

#[derive(Deserialize)]
struct Answer {
    scores: Vec<f32>,
}

pub type Scores = Result<Vec<(Text, f32)>, String>;

pub struct Scorer {
    /// Empty for the built-in one.
    command: Vec<String>,
    running: Option<Receiver<Scores>>,
}

impl Scorer {
    pub fn new(command: &[String]) -> Self {
        Self { command: command.to_vec(), running: None }
    }

    pub fn name(&self) -> String {
        let program = self.command.last().map(|last| Path::new(last).file_name().unwrap_or(last.as_ref()));
        program.map_or("lexical relevance".into(), |name| name.to_string_lossy().into())
    }

    /// Absent while an outside scorer is at work, which it is set to if it was not.
    pub fn poll(&mut self, question: impl FnOnce() -> Question) -> Option<Scores> {
        if self.command.is_empty() {
            return Some(Ok(lexical(&question())));
        }
        let running = self.running.get_or_insert_with(|| {
            let (command, question, (done, running)) = (self.command.clone(), question(), mpsc::channel());
            thread::spawn(move || done.send(ask(&command, question)));
            running
        });
        let scores = match running.try_recv() {
            Err(TryRecvError::Empty) => return None,
            scores => scores.unwrap_or_else(|_| Err("it stopped".into())),
        };
        self.running = None;
        Some(scores)
    }

    /// Its answer would be about blocks as they once were.
    pub fn give_up(&mut self) {
        self.running = None;
    }
}

fn ask(command: &[String], question: Question) -> Scores {
    let (program, arguments) = command.split_first().ok_or("it has no command")?;
    let child = Command::new(program).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = child.map_err(|error| format!("it could not be started: {error}"))?;
    let printed = exchange(&mut child, serde_json::to_vec(&question).unwrap_or_default());
    child.kill().and_then(|()| child.wait()).ok();
    let printed =
        printed.map_err(|_| format!("it did not answer within {} seconds", TIME_LIMIT.as_secs()))?;
    let fits = |answer: &Answer| {
        answer.scores.len() == question.blocks.len()
            && answer.scores.iter().all(|score| (0.0..=1.0).contains(score))
    };
    let answer = serde_json::from_slice(&printed)
        .ok()
        .filter(fits)
        .ok_or("it did not give one score for each block")?;
    Ok(question.blocks.into_iter().map(|block| block.id).zip(answer.scores).collect())
}

fn exchange(child: &mut Child, question: Vec<u8>) -> Result<Vec<u8>, RecvTimeoutError> {
    let (stdin, stdout, (done, printed)) = (child.stdin.take(), child.stdout.take(), mpsc::channel());
    thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(&question)));
    thread::spawn(move || {
        let mut printed = Vec::new();
        stdout.map(|stdout| stdout.take(MAX_ANSWER_LEN).read_to_end(&mut printed));
        done.send(printed)
    });
    printed.recv_timeout(TIME_LIMIT)
}

/// The cosine between a block's words and the tail's, each weighted by its rarity, as a share of the best block's.
fn lexical(Question { tail, blocks }: &Question) -> Vec<(Text, f32)> {
    fn words(text: &str) -> Vec<&str> {
        let mut words: Vec<_> =
            text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| it.len() > 2).collect();
        words.sort_unstable();
        words.dedup();
        words
    }
    let recent: HashSet<_> = words(tail).into_iter().collect();
    let all: Vec<_> =
        blocks.iter().map(|block| words(&block.text[..block.text.floor_char_boundary(SCORED_LEN)])).collect();
    let mut holders: HashMap<&str, u32> = HashMap::new();
    all.iter().flatten().for_each(|word| *holders.entry(word).or_default() += 1);
    let weight = |word: &&str| ((all.len() + 1) as f32 / holders[word] as f32).ln().powi(2);
    let cosine = |words: &Vec<&str>| {
        let shared: f32 = words.iter().filter(|word| recent.contains(*word)).map(weight).sum();
        shared / words.iter().map(weight).sum::<f32>().sqrt().max(f32::EPSILON)
    };
    let cosines: Vec<_> = all.iter().map(cosine).collect();
    let best = cosines.iter().copied().fold(f32::EPSILON, f32::max);
    blocks.iter().zip(cosines).map(|(block, cosine)| (block.id.clone(), cosine / best)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn question() -> Question {
        let texts = ["the parse_header copies its buffer", "the weather has its moods", "the", ""];
        let blocks =
            texts.iter().enumerate().map(|(n, &text)| Scored { id: n.to_string().into(), text: text.into() });
        Question { tail: "Now fix parse_header, and the buffer.".into(), blocks: blocks.collect() }
    }

    fn by_script(script: &str) -> Result<Vec<f32>, String> {
        let scores = ask(&["sh", "-c", script].map(Into::into), question())?;
        Ok(scores.into_iter().map(|(_, score)| score).collect())
    }

    #[test]
    fn a_block_that_shares_rare_words_with_the_tail_is_warm() {
        let is_warm: Vec<_> = lexical(&question()).into_iter().map(|(_, score)| score >= 0.35).collect();
        assert_eq!(is_warm, [true, false, false, false]);
    }

    #[test]
    fn an_outside_scorer_is_asked_in_json_and_must_score_every_block() {
        let asked = r#"grep -q '^{"tail":"Now fix.*"blocks":\[{"id":"0","text":"the parse_header'"#;
        assert_eq!(
            by_script(&format!(r#"{asked} && echo '{{"scores":[1,0.5,0,0]}}'"#)),
            Ok(vec![1.0, 0.5, 0.0, 0.0])
        );
        for nonsense in [r#"echo '{"scores":[1]}'"#, r#"echo '{"scores":[1,2,3,4]}'"#, "exit 1", "yes"] {
            assert_eq!(by_script(nonsense), Err("it did not give one score for each block".into()));
        }
        assert!(
            ask(&["/no/such/scorer".into()], question()).unwrap_err().starts_with("it could not be started")
        );
    }
}
