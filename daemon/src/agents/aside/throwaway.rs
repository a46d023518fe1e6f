//! Starts an agent for one question, and ends it.

use std::{fs, io, os::unix::fs::DirBuilderExt, path::Path, time::Duration};

use futures_util::StreamExt;
use pleat_conductors::wire::Completion;
use pleat_protocol::{document::Chosen, id::EntryId};
use tempfile::TempDir;
use tokio::{io::AsyncWriteExt, task::spawn_blocking, time::timeout};
use tokio_util::codec::FramedRead;

use super::{Answer, Aside, FOLDER};
use crate::{
    agents::{
        Profile,
        adapter::{Output, translate},
        event::{Ending, Event, Instruction, Key, Trouble, Voice},
        launch::{Wanted, launch},
        route::Asides,
        runner::{Order, prepare, terms_for},
        terms::Verdict,
    },
    daemon::Daemon,
    process::{Kept, Lines, last_words},
    session::Exit,
};

/// Thinking counts against a reply's limit, and a summary needs little.
const EFFORT: &str = "low";

const LISTING_LIMIT: Duration = Duration::from_secs(30);

/// For its last words, once its output has ended.
const EXIT_LIMIT: Duration = Duration::from_secs(3);

/// In bytes: several times the longest reply of any model.
const MAX_REPLY_LEN: usize = 4 << 20;

pub async fn ask(
    daemon: &Daemon,
    profile: &'static Profile,
    way: Asides,
    order: Order,
    request: Completion,
) -> Result<Answer, String> {
    let wanted = prepare(daemon, profile, order).await.map_err(|exit| match exit {
        Exit::Failed(trouble) => told(trouble),
        Exit::Untrusted => {
            "The session's folder is not trusted. Send a prompt, and Pleat will ask about it.".into()
        }
    })?;
    let listing = match way {
        Asides::AsPromptAfter(arguments) => {
            daemon.keepers.printed_by(&wanted.program, arguments, &wanted.environment, LISTING_LIMIT).await
        }
        Asides::AsPrompt | Asides::OverItsLines => None,
    };
    let own_files = daemon.home.state.clone();
    let made = spawn_blocking(move || make_scratch(&own_files, request, listing.unwrap_or_default()))
        .await
        .map_err(io::Error::other)
        .flatten();
    let (scratch, aside) =
        made.map_err(|error| format!("Pleat could not write in its own folder: {error}."))?;
    let effort = profile.abilities.effort.then(|| EFFORT.into());
    let chosen = Chosen { model: wanted.chosen.model.clone(), effort, ..Chosen::default() };
    let wanted = Wanted { resume: None, chosen, aside: Some(aside.clone()), ..wanted };

    let (Kept { mut keeper, mut stdin, stdout, stderr }, mut adapter) =
        launch(daemon, profile, &wanted).await.map_err(told)?;
    // Listed as ours until it has gone, which it does once `stdin` is dropped.
    let gone = daemon.tasks.spawn(async move {
        let (_, said) = tokio::join!(keeper.wait(), last_words(stderr));
        spawn_blocking(|| drop(scratch)).await.ok();
        said
    });
    let (mut lines, mut output, mut reply) =
        (FramedRead::new(stdout, Lines::default()), Output::default(), Reply::default());
    adapter.begin(&mut output);
    loop {
        for event in std::mem::take(&mut output.events) {
            match event {
                Event::Login(login) if wanted.local_model.is_none() => {
                    match terms_for(daemon, profile, &login).await {
                        Verdict::Runs => {}
                        Verdict::Notice(terms) => {
                            return Err(format!("{}. Send a prompt to see its terms.", terms.title));
                        }
                        Verdict::Blocked(trouble) => return Err(told(trouble)),
                    }
                }
                Event::Ready if way == Asides::OverItsLines => {
                    adapter.handle_aside(0, Some(&aside.request), &mut output)
                }
                Event::Ready => adapter.handle_instruction(prompt(&aside.request), &mut output),
                event => {
                    if let Some(answer) = reply.handle(event) {
                        return Ok(answer);
                    }
                }
            }
        }
        if let Some((_, answer)) = adapter.poll_aside() {
            return Ok(answer);
        }
        for line in output.lines.drain(..) {
            stdin.write_all(format!("{line}\n").as_bytes()).await.ok();
        }
        if output.events.is_empty() {
            let Some(Ok(line)) = lines.next().await else { break };
            translate(line, adapter.as_mut(), &mut output);
        }
    }
    drop(stdin);
    let said = timeout(EXIT_LIMIT, gone).await.ok().and_then(Result::ok).unwrap_or_default();
    Err(format!(
        "{} stopped before it answered. {}",
        profile.name,
        said.trim().lines().last().unwrap_or_default()
    ))
}

fn make_scratch(own_files: &Path, request: Completion, listing: Vec<u8>) -> io::Result<(TempDir, Aside)> {
    let folder = own_files.join(FOLDER);
    fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let scratch = tempfile::tempdir_in(folder)?;
    let aside = Aside { request, listing: listing.into(), scratch: scratch.path().into() };
    fs::write(aside.system_file(), &aside.request.system)?;
    Ok((scratch, aside))
}

fn prompt(Completion { prompt, .. }: &Completion) -> Instruction {
    // An agent takes a prompt that begins with a sign for one of its commands.
    let is_plain = prompt.starts_with(|first: char| first.is_alphanumeric() || first == '<');
    let text = if is_plain { prompt.clone() } else { format!("Request:\n{prompt}") };
    Instruction::Prompt { prompt: EntryId(0), text, files: Vec::new() }
}

/// The agent's own words, where there are any, since ours are about prompts.
fn told(trouble: Trouble) -> String {
    trouble.agent_said.unwrap_or(trouble.message)
}

/// What the agent has said and spent so far.
#[derive(Default)]
struct Reply {
    blocks: Vec<(Key, String)>,
    input_tokens: u64,
    output_tokens: u64,
    micro_usd: Option<u64>,
}

impl Reply {
    /// Gives the answer once there is one.
    fn handle(&mut self, event: Event) -> Option<Answer> {
        let text = match event {
            Event::Delta { block, voice: Voice::Reply, text } => return self.write(block, &text, false),
            Event::Block { block, voice: Voice::Reply, text, .. } => return self.write(block, &text, true),
            Event::Abandoned { block } => {
                self.blocks.retain(|(key, _)| *key != block);
                return None;
            }
            Event::Spent { input_tokens, output_tokens, cost_micro_usd } => {
                self.input_tokens = self.input_tokens.saturating_add(input_tokens);
                self.output_tokens = self.output_tokens.saturating_add(output_tokens);
                self.micro_usd = self.micro_usd.into_iter().chain(cost_micro_usd).reduce(u64::saturating_add);
                return None;
            }
            Event::Tool { .. } | Event::Asked(_) => {
                Err("The model tried to use a tool instead of answering.".into())
            }
            Event::TurnEnded(Ending::Completed) => {
                Ok(self.blocks.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join("\n\n"))
            }
            Event::TurnEnded(Ending::Failed(trouble)) => Err(told(trouble)),
            Event::TurnEnded(_) => Err("The agent gave up.".into()),
            _ => return None,
        };
        Some(self.answer(text))
    }

    fn write(&mut self, block: Key, text: &str, is_whole: bool) -> Option<Answer> {
        match self.blocks.iter_mut().rfind(|(key, _)| *key == block) {
            Some((_, written)) if is_whole => *written = text.into(),
            Some((_, written)) => written.push_str(text),
            None => self.blocks.push((block, text.into())),
        }
        let len: usize = self.blocks.iter().map(|(key, text)| key.len() + text.len()).sum();
        (len > MAX_REPLY_LEN).then(|| self.answer(Err("The reply was cut short at 4 MiB.".into())))
    }

    fn answer(&self, text: Result<String, String>) -> Answer {
        Answer {
            text,
            input_tokens: self.input_tokens,
            output_tokens: self.output_tokens,
            micro_usd: self.micro_usd,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_what_was_not_taken_back_with_all_that_it_cost() {
        let delta =
            |block: &str, voice, text: &str| Event::Delta { block: block.into(), voice, text: text.into() };
        let spent = || Event::Spent { input_tokens: 100, output_tokens: 7, cost_micro_usd: Some(3) };
        let events = [
            delta("void", Voice::Reply, "Never"),
            Event::Abandoned { block: "void".into() },
            spent(),
            delta("thought", Voice::Thinking, "Hm."),
            delta("one", Voice::Reply, "On"),
            Event::Block { block: "one".into(), parent: None, voice: Voice::Reply, text: "One.".into() },
            delta("two", Voice::Reply, "Tw"),
            delta("two", Voice::Reply, "o."),
            spent(),
            Event::TurnEnded(Ending::Completed),
        ];
        let mut reply = Reply::default();
        let expected = Answer {
            text: Ok("One.\n\nTwo.".into()),
            input_tokens: 200,
            output_tokens: 14,
            micro_usd: Some(6),
        };
        assert_eq!(events.into_iter().find_map(|event| reply.handle(event)), Some(expected));
    }
}
