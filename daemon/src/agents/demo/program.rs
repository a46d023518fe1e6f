//! The demo agent's process: plays the script at a readable pace, and obeys what it is told meanwhile.

use std::{
    io::{self, Write},
    path::PathBuf,
    sync::{
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    time::Duration,
};

use pleat_protocol::document::{Answer, AskKind, Choice, Chosen, Format, Setting, Task, ToolStatus};

use super::{gallery::Easel, script};
use crate::agents::{
    COMPACTED,
    event::{Asked, Call, CallResult, Ending, Event, Instruction, Key, Text, Voice, allow, deny},
    json,
};

/// About as fast as a real model writes.
const WORD_EVERY: Duration = Duration::from_millis(18);

/// In bytes, to make up a number of tokens from that is near the map's.
static WRITTEN: AtomicUsize = AtomicUsize::new(0);

const TOOL_TIME: Duration = Duration::from_millis(450);

const ACCEPT_EDITS: &str = "accept-edits";

/// `tools` is the state folder and the ticket that let it draw.
pub fn run(tools: Option<(PathBuf, String)>) {
    let (instruct, instructions) = mpsc::channel();
    std::thread::spawn(move || {
        let lines = io::stdin().lines().map_while(Result::ok);
        lines.filter_map(|line| json::parse(&line)).try_for_each(|instruction| instruct.send(instruction))
    });
    let mut stage = Stage {
        instructions,
        easel: tools.and_then(|(state, ticket)| Easel::open(&state, ticket).ok()),
        keys_made: 0,
        chosen: Chosen::default(),
        heard: Vec::new(),
        tasks: Vec::new(),
    };
    while let Ok(instruction) = stage.instructions.recv() {
        stage.obey(instruction).ok();
        if let Some(prompt) = stage.heard.pop() {
            let played = script::reply(&mut stage, &prompt).and_then(|()| stage.acknowledge_steering());
            stage.heard.clear();
            emit(&Event::ContextUsed { tokens: WRITTEN.load(Relaxed) as u64 / 4 });
            emit(&Event::TurnEnded(played.map_or(Ending::Stopped, |()| Ending::Completed)));
        }
    }
}

/// The user pressed Stop, or the daemon has gone.
pub struct Stopped;

pub struct Heard {
    pub text: String,
    pub file_names: Vec<String>,
}

pub struct Stage {
    instructions: Receiver<Instruction>,
    pub easel: Option<Easel>,
    keys_made: u64,
    chosen: Chosen,
    /// Prompts that have not been answered yet.
    heard: Vec<Heard>,
    /// Each has its call's key as its id.
    tasks: Vec<Task>,
}

impl Stage {
    pub fn say(&mut self, text: &str) -> Result<(), Stopped> {
        self.acknowledge_steering()?;
        self.write(Voice::Reply, text)
    }

    pub fn think(&mut self, text: &str) -> Result<(), Stopped> {
        match self.chosen.effort.as_deref() {
            Some("low") => Ok(()),
            Some("high") => {
                self.write(Voice::Thinking, &format!("{text}\n\nLet me go over that again. {text}"))
            }
            _ => self.write(Voice::Thinking, text),
        }
    }

    /// Shows a call that has begun.
    pub fn begin(&mut self, parent: Option<&Key>, call: Call) -> Key {
        let tool = self.new_key();
        emit(&Event::Tool { tool: tool.clone(), parent: parent.cloned(), call });
        tool
    }

    pub fn finish(&mut self, tool: Key, result: CallResult) -> Result<(), Stopped> {
        self.pause(TOOL_TIME)?;
        emit(&Event::ToolEnded { tool, result });
        Ok(())
    }

    pub fn pretend(&mut self, call: Call, status: ToolStatus, output: &str) -> Result<(), Stopped> {
        let tool = self.begin(None, call);
        self.finish(tool, CallResult::new(status, Some(Text::new(Format::Plain, output))))
    }

    /// Asks first, unless the mode says otherwise. Returns the user's answer if it is no.
    pub fn pretend_to_edit(&mut self, call: Call) -> Result<Option<Answer>, Stopped> {
        let tool = self.begin(None, call.clone());
        if self.chosen.mode.as_deref() != Some(ACCEPT_EDITS) {
            let grants =
                Some("Lets it make its make-believe edits without asking, until you change the mode.".into());
            let always =
                Choice { id: ACCEPT_EDITS.into(), label: "Accept all edits".into(), allows: true, grants };
            let answer = self.ask(Asked {
                tool: Some(tool.clone()),
                target: Some(call.summary),
                detail: call.input,
                agent_said: Some("This is make-believe. No file changes, whichever you choose.".into()),
                choices: vec![allow("Allow"), always, deny("Deny")],
                ..bare_ask(AskKind::Permission, "asks to edit")
            })?;
            if answer.choice == deny("").id {
                emit(&Event::ToolEnded { tool, result: CallResult::new(ToolStatus::Denied, None) });
                return Ok(Some(answer));
            } else if answer.choice == ACCEPT_EDITS {
                self.chosen.mode = Some(answer.choice);
                emit(&Event::Uses { setting: Setting::Mode, value: self.chosen.mode.clone() });
                emit(&Event::Chose { setting: Setting::Mode, value: self.chosen.mode.clone() });
            }
        }
        self.finish(tool, CallResult::new(ToolStatus::Done, None)).map(|()| None)
    }

    /// It runs until the user stops it.
    pub fn leave_running(&mut self, call: Call) {
        let description = call.summary.clone();
        let tool = self.begin(None, call);
        self.tasks.push(Task { id: tool.clone(), description, is_agent: false, started_at: 0 });
        emit(&Event::Tasks(self.tasks.clone()));
        emit(&Event::ToolDetached { tool });
    }

    pub fn ask(&mut self, asked: Asked) -> Result<Answer, Stopped> {
        let key = self.new_key();
        emit(&Event::Asked(Box::new(Asked { ask: key.clone(), ..asked })));
        loop {
            match self.instructions.recv().map_err(|_| Stopped)? {
                Instruction::Answer { ask, answer } if ask == key => return Ok(answer),
                other => self.obey(other)?,
            }
        }
    }

    pub fn pause(&mut self, time: Duration) -> Result<(), Stopped> {
        let is_quick = self.chosen.model.as_deref() == Some("quick-script");
        match self.instructions.recv_timeout(if is_quick { Duration::ZERO } else { time }) {
            Ok(instruction) => self.obey(instruction),
            Err(RecvTimeoutError::Timeout) => Ok(()),
            Err(RecvTimeoutError::Disconnected) => Err(Stopped),
        }
    }

    pub fn new_key(&mut self) -> Key {
        self.keys_made += 1;
        self.keys_made.to_string()
    }

    fn write(&mut self, voice: Voice, text: &str) -> Result<(), Stopped> {
        let block = self.new_key();
        for word in text.split_inclusive(' ') {
            emit(&Event::Delta { block: block.clone(), voice, text: word.into() });
            self.pause(WORD_EVERY)?;
        }
        emit(&Event::Block { block, parent: None, voice, text: text.into() });
        Ok(())
    }

    fn acknowledge_steering(&mut self) -> Result<(), Stopped> {
        while !std::mem::take(&mut self.heard).is_empty() {
            self.write(
                Voice::Reply,
                "I got that in the middle of my turn. A real agent would change course here.",
            )?;
        }
        Ok(())
    }

    fn obey(&mut self, instruction: Instruction) -> Result<(), Stopped> {
        match instruction {
            Instruction::Prompt { prompt, text, files } => {
                emit(&Event::PromptReceived { prompt, known_as: prompt.to_string() });
                self.heard
                    .push(Heard { text, file_names: files.into_iter().map(|file| file.name).collect() });
            }
            Instruction::Choose { setting, value } => *self.chosen.of(setting) = Some(value),
            Instruction::StopTask { task } => {
                self.tasks.retain(|running| running.id != task);
                emit(&Event::ToolEnded { tool: task, result: CallResult::new(ToolStatus::Stopped, None) });
                emit(&Event::Tasks(self.tasks.clone()));
            }
            Instruction::Interrupt => return Err(Stopped),
            Instruction::Answer { .. } | Instruction::RestoreFiles { .. } => {}
        }
        Ok(())
    }
}

pub fn bare_ask(kind: AskKind, wants: &str) -> Asked {
    Asked { kind, ..Asked::new(Key::new(), wants) }
}

pub fn emit(event: &Event) {
    match event {
        Event::Block { text, .. }
        | Event::ToolEnded { result: CallResult { output: Some(Text { text, .. }), .. }, .. } => {
            WRITTEN.fetch_add(text.len(), Relaxed);
        }
        Event::Notice { text, .. } if text == COMPACTED => WRITTEN.store(0, Relaxed),
        _ => {}
    }
    let mut line = pleat_protocol::message::encode(event);
    line.push(b'\n');
    // If nobody reads, our input has ended too, and that ends the program.
    io::stdout().write_all(&line).ok();
}
