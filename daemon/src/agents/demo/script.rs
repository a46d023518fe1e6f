//! What the demo agent says.

use pleat_protocol::{
    document::{Format, Level, Notice, Progress, Todo, TodoStatus, ToolClass, ToolStatus},
    limits::label,
};

use super::{
    gallery,
    program::{Heard, Stage, Stopped, emit},
    showcase,
};
use crate::agents::event::{Call, CallResult, Event, Text, TodoChange, Voice};

/// What one slash command plays.
pub struct Scene {
    pub name: &'static str,
    pub hint: &'static str,
    pub description: &'static str,
    /// Takes what followed the command's name.
    play: fn(&mut Stage, &str) -> Result<(), Stopped>,
}

pub const SCENES: &[Scene] = &[
    Scene {
        name: "tour",
        hint: "",
        description: "Fix a make-believe bug, with a todo list and a subagent",
        play: tour,
    },
    Scene { name: "gallery", hint: "", description: "Draw every kind of component", play: gallery::show },
    Scene {
        name: "markdown",
        hint: "[times]",
        description: "Write code, a table and lists",
        play: showcase::markdown,
    },
    Scene {
        name: "output",
        hint: "",
        description: "Return colours, a long log and an image",
        play: showcase::output,
    },
    Scene {
        name: "questions",
        hint: "",
        description: "Ask questions, then propose a plan",
        play: showcase::questions,
    },
    Scene { name: "background", hint: "", description: "Leave a task running", play: showcase::background },
    Scene {
        name: "notices",
        hint: "",
        description: "Retry, near a limit, compact and refuse",
        play: showcase::notices,
    },
    Scene {
        name: "history",
        hint: "[entries]",
        description: "Write a long history at once",
        play: showcase::history,
    },
];

const GREETING: &str = "I'm Pleat's **demo agent**: a script, with no model behind it. So I can't act on that, but I \
can show you how a session works.

- Send `show me around` to watch me fix a make-believe bug, and to answer a request for permission.
- Type `/` to see what else I can show.
- For real work, open **New session** and pick Claude Code, Codex, Gemini CLI, pi or OpenCode. That page says how to \
set up any that you lack.";

const SOURCE: &str = "\
export function total(items) {
  let sum = 0;
  for (let i = 1; i < items.length; i++) {
    sum += items[i].price * items[i].count;
  }
  return sum;
}
";

const FIX: &str = "\
@@ -1,5 +1,5 @@
 export function total(items) {
   let sum = 0;
-  for (let i = 1; i < items.length; i++) {
+  for (let i = 0; i < items.length; i++) {
     sum += items[i].price * items[i].count;
   }
";

const FAILING: &str = "\x1b[32m✓\x1b[0m an empty cart costs nothing
\x1b[31m✗ adds up every item\x1b[0m: expected 42, got 30

1 passed, \x1b[1;31m1 failed\x1b[0m";

const PASSING: &str = "\x1b[32m✓\x1b[0m an empty cart costs nothing
\x1b[32m✓\x1b[0m adds up every item

\x1b[1;32m2 passed\x1b[0m";

const TODOS: [&str; 3] = ["Reproduce the failure", "Find the cause", "Fix it and run the tests"];

const THINGS_TO_TRY: &str = "## Things to try

| Do this | And see that |
|---|---|
| Reload while I write | no word is lost or repeated |
| Open this page in a second tab | both are live, and either can answer |
| Send a prompt while I work | it waits in the queue, or steers me with **Send now** |
| Press Escape | the turn ends at once |
| Type `/` | I have more to show |

To follow along on your phone, add a relay and pair the phone:

```sh
pleat relay add https://relay.example.com
pleat pair
```";

pub fn reply(stage: &mut Stage, Heard { text, file_names }: &Heard) -> Result<(), Stopped> {
    let (first_word, rest) = text.trim().split_once(' ').unwrap_or((text.trim(), ""));
    if let Some(scene) = SCENES.iter().find(|scene| first_word.strip_prefix('/') == Some(scene.name)) {
        return (scene.play)(stage, rest);
    } else if first_word == "/terminal" {
        notice(Level::Info, "That command works only in the agent's own interface.");
        return Ok(());
    } else if text.to_lowercase().contains("show me around") {
        return tour(stage, "");
    }
    stage.think(&format!("The prompt is “{}”. I only have a script, so I should say so.", label(text)))?;
    if !file_names.is_empty() {
        stage.say(&format!("These arrived with your prompt: {}.", file_names.join(", ")))?;
    }
    stage.say(GREETING)
}

fn tour(stage: &mut Stage, _: &str) -> Result<(), Stopped> {
    stage.think("A small bug would show the most: a failing test, some reading, then an edit to approve.")?;
    stage.say("I'll fix a bug in a make-believe shop. Nothing on your computer is read or changed.")?;
    show_todos(0);
    stage.pretend(command("npm test"), ToolStatus::Failed, FAILING)?;
    show_todos(1);
    for (path, content) in [
        ("src/cart.js", SOURCE),
        ("src/price.js", "export const TAX = 0.2;"),
        ("src/index.js", "import './cart.js';"),
    ] {
        stage.pretend(call("Read", ToolClass::Read, path, None), ToolStatus::Done, content)?;
    }
    send_subagent(stage)?;
    stage.say("The loop in `total` starts at **1**, so the first item in every cart is free.")?;
    show_todos(2);
    let edit = call("Edit", ToolClass::Edit, "src/cart.js", Some(Text::new(Format::Diff, FIX)));
    let ending = match stage.pretend_to_edit(edit)?.map(|denial| denial.reason) {
        None => {
            stage.pretend(command("npm test"), ToolStatus::Done, PASSING)?;
            show_todos(TODOS.len());
            "Fixed, and both tests pass. Open any dim line above to see all of it."
        }
        Some(None) => "You denied the edit, so the bug stays. A real agent would look for another way.",
        Some(Some(_)) => {
            "You denied the edit, so the bug stays. A real agent would read your reason and act on it."
        }
    };
    stage.say(&format!("{ending}\n\n{THINGS_TO_TRY}"))
}

fn send_subagent(stage: &mut Stage) -> Result<(), Stopped> {
    let agent = stage.begin(None, call("Agent", ToolClass::Agent, "find other callers of total", None));
    let steps = [
        ("Search", ToolClass::Search, "total(", "src/checkout.js:8"),
        ("Read", ToolClass::Read, "src/checkout.js", "charge(total(cart));"),
    ];
    for (calls, (name, class, summary, output)) in (1..).zip(steps) {
        emit(&Event::Progress {
            tool: agent.clone(),
            progress: Progress { calls, activity: format!("{name} {summary}") },
        });
        let tool = stage.begin(Some(&agent), call(name, class, summary, None));
        stage.finish(tool, CallResult::new(ToolStatus::Done, Some(Text::new(Format::Plain, output))))?;
    }
    let text = "Only the checkout calls it, and it expects every item to count.".to_owned();
    emit(&Event::Block { block: stage.new_key(), parent: Some(agent.clone()), voice: Voice::Reply, text });
    stage.finish(agent, CallResult::new(ToolStatus::Done, None))
}

fn show_todos(done: usize) {
    let todos = TODOS.iter().enumerate().map(|(position, &text)| {
        let status = match position.cmp(&done) {
            std::cmp::Ordering::Less => TodoStatus::Completed,
            std::cmp::Ordering::Equal => TodoStatus::InProgress,
            std::cmp::Ordering::Greater => TodoStatus::Pending,
        };
        Todo { id: position.to_string(), text: text.into(), status }
    });
    emit(&Event::Todos(TodoChange::Replace(todos.collect())));
}

pub fn call(name: &str, class: ToolClass, summary: &str, input: Option<Text>) -> Call {
    Call { name: name.into(), class, summary: summary.into(), input }
}

pub fn command(line: &str) -> Call {
    call("Run", ToolClass::Run, line, Some(Text::new(Format::Command, line)))
}

pub fn notice(level: Level, text: &str) {
    emit(&Event::Notice {
        topic: None,
        notice: Notice { level, from_agent: false, resets_at: None },
        text: text.into(),
    });
}
