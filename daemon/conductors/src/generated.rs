//! Seeded sessions that no model wrote, for tests and for comparing conductors. Their shapes are guesses at real work.

use std::sync::Arc;

use fastrand::Rng;
use pleat_protocol::{
    Millis,
    context::history::{History, Kind, Message, Obstacle, Part, Preamble, Role},
};
use serde_json::json;

use crate::replay::Request;

const FILES: usize = 40;
const SYSTEM_TOKENS: usize = 3_000;
const TOOL_TOKENS: u32 = 5_000;

const WORDS: [&str; 12] =
    ["the", "value", "is", "checked", "before", "each", "frame", "so", "that", "nothing", "gets", "lost"];

pub struct Shape {
    pub name: &'static str,
    /// How likely a step is to read a file, run a command or search, in percent. The rest are edits.
    mix: [u32; 3],
    /// Up to so many: lines of a command's output, words of a thought, and steps of a turn.
    output_lines: usize,
    thought_words: usize,
    steps: usize,
    /// How likely the user is to let the cache expire before a prompt, in percent.
    pauses: u32,
}

pub const SHAPES: [Shape; 5] = [
    Shape {
        name: "reading code",
        mix: [55, 10, 15],
        output_lines: 60,
        thought_words: 120,
        steps: 14,
        pauses: 5,
    },
    Shape {
        name: "long test logs",
        mix: [15, 55, 5],
        output_lines: 900,
        thought_words: 120,
        steps: 14,
        pauses: 5,
    },
    Shape {
        name: "long reasoning",
        mix: [15, 25, 10],
        output_lines: 80,
        thought_words: 1_400,
        steps: 14,
        pauses: 5,
    },
    Shape {
        name: "short turns with pauses",
        mix: [35, 25, 10],
        output_lines: 150,
        thought_words: 200,
        steps: 4,
        pauses: 50,
    },
    Shape {
        name: "one long turn",
        mix: [30, 30, 10],
        output_lines: 300,
        thought_words: 300,
        steps: 100_000,
        pauses: 0,
    },
];

pub struct Session {
    shape: &'static Shape,
    rng: Rng,
    history: History,
    now: Millis,
    steps_left: usize,
    /// The files that have been read, in order. Later steps use names from them, and mostly from recent ones.
    read: Vec<usize>,
}

impl Shape {
    /// It never ends.
    pub fn session(&'static self, seed: u64) -> Session {
        let mut rng = Rng::with_seed(seed);
        let preamble = Preamble {
            system: Some(prose(&mut rng, SYSTEM_TOKENS * 4 / 6).into()),
            tool_tokens: TOOL_TOKENS,
        };
        Session {
            shape: self,
            rng,
            history: History { preamble, ..History::default() },
            now: 0,
            steps_left: 0,
            read: Vec::new(),
        }
    }
}

impl Iterator for Session {
    type Item = Request;

    fn next(&mut self) -> Option<Request> {
        let n = self.history.messages.len();
        let said = |kind, name: &str, text: String| Part::new(Some(format!("{name}{n}").into()), kind, text);
        self.now += self.rng.u64(3_000..20_000);
        if self.steps_left == 0 {
            self.steps_left = self.rng.usize(self.shape.steps.div_ceil(2)..=self.shape.steps) + 1;
            self.now += if self.rng.u32(..100) < self.shape.pauses { 20 * 60_000 } else { 30_000 };
            let words = format!("Look at {}: {}", path(self.rng.usize(..FILES)), prose(&mut self.rng, 40));
            self.history
                .messages
                .push(Arc::new(Message::new(Role::User, vec![said(Kind::User, "u", words)])));
        }
        self.steps_left -= 1;
        let words = self.rng.usize(1..=self.shape.thought_words);
        let thought =
            Part { fixed: Some(Obstacle::Signed), ..said(Kind::Thinking, "k", prose(&mut self.rng, words)) };
        let (last, result) = match self.steps_left {
            0 => (said(Kind::Text, "t", prose(&mut self.rng, 150)), None),
            _ => {
                let ((tool, arguments, output), call) = (self.step(), format!("call{n}"));
                (Part::call(&call, tool, arguments.to_string()), Some(Part::result(&call, output, false)))
            }
        };
        let reply = Arc::new(Message::new(Role::Assistant, vec![thought, last]));
        let request = Request { history: self.history.clone(), reply: reply.clone(), at: Some(self.now) };
        self.history.messages.push(reply);
        self.history.messages.extend(result.map(|result| Arc::new(Message::new(Role::User, vec![result]))));
        Some(request)
    }
}

impl Session {
    fn step(&mut self) -> (&'static str, serde_json::Value, String) {
        let ([reads, runs, searches], roll) = (self.shape.mix, self.rng.u32(..100));
        let back = if self.rng.u32(..100) < 85 { 3 } else { self.read.len() };
        let known = self.rng.choice(&self.read[self.read.len().saturating_sub(back)..]).copied();
        let (file, item) = (self.rng.usize(..FILES), self.rng.usize(..4));
        match known {
            Some(known) if roll >= reads + runs + searches => {
                let new = format!("{}({})", function(known, item), prose(&mut self.rng, 120));
                (
                    "Edit",
                    json!({"file_path": path(known), "old_string": function(known, item), "new_string": new}),
                    "Edited.".into(),
                )
            }
            Some(known) if roll >= reads + runs => {
                let hits = (0..self.rng.usize(1..30))
                    .map(|n| format!("{}:{n}: {}\n", path((file + n) % FILES), function(known, item)));
                ("Grep", json!({"pattern": function(known, item)}), hits.collect())
            }
            _ if (reads..reads + runs).contains(&roll) => {
                let lines = (0..self.rng.usize(1..=self.shape.output_lines))
                    .map(|n| format!("test suite {file} case {n} ... ok, in 0.0{n} s\n"));
                (
                    "Bash",
                    json!({"command": format!("cargo test suite{file}")}),
                    lines.collect::<String>() + "test result: ok",
                )
            }
            _ => {
                self.read.push(file);
                ("Read", json!({"file_path": path(file)}), source(file))
            }
        }
    }
}

fn path(file: usize) -> String {
    format!("src/part{}/module{file}.rs", file % 5)
}

fn function(file: usize, item: usize) -> String {
    format!("handle_m{file}_case{item}_now")
}

/// The same for each read: from about 500 tokens to about 5,000.
fn source(file: usize) -> String {
    let mut rng = Rng::with_seed(file as u64);
    let function = |item| {
        let body: String = (0..8)
            .map(|n| {
                format!("    let step{n} = input.len() + {n}; // {}\n", prose(&mut Rng::with_seed(n), 4))
            })
            .collect();
        format!(
            "/// Handles one case.\npub fn {}(input: &str) -> usize {{\n{body}    step7\n}}\n\n",
            function(file, item)
        )
    };
    (0..rng.usize(4..36)).map(function).collect()
}

fn prose(rng: &mut Rng, words: usize) -> String {
    (0..words).map(|_| WORDS[rng.usize(..WORDS.len())]).collect::<Vec<_>>().join(" ")
}
