//! `recall` and `unfold`, by which an agent gets back what was folded.

use std::sync::Arc;

use pleat_protocol::context::{Engine, Reach, digest, op::Actor};
use rmcp::model::Tool;
use serde::Deserialize;
use serde_json::json;

use super::{Handle, state::applied, words};
use crate::components::desk::Verdict;

pub const RECALL: &str = "recall";
pub const UNFOLD: &str = "unfold";
pub const NAMES: [&str; 2] = [RECALL, UNFOLD];

/// In one call.
const MAX_CODES: usize = 32;

/// Far beyond the largest context.
const MAX_PART: usize = 100_000;

#[derive(Deserialize)]
struct Arguments {
    codes: Vec<String>,
    part: Option<usize>,
}

pub fn definitions() -> Vec<Tool> {
    let codes = json!({"type": "array", "items": {"type": "string"}, "description": "Such as [\"abc123\"]"});
    let part = json!({"type": "integer", "description": "For a long original, from 1"});
    let schema = |properties| {
        let schema = json!({"type": "object", "properties": properties, "required": ["codes"]});
        Arc::new(schema.as_object().cloned().unwrap_or_default())
    };
    let recall = "Returns the original of earlier content that was folded to a line starting {#abc123 FOLDED}. Use it \
        whenever you need what such a line stands for, rather than guessing or running the tool again.";
    let unfold = "Puts content folded to {#abc123 FOLDED} back in its place, from the next request on. That makes the \
        whole conversation cost more, so prefer recall.";
    let mut recall = Tool::new(RECALL, recall, schema(json!({"codes": codes, "part": part})));
    // Claude Code would otherwise pass on only the start of a long original. This is the most that it allows.
    recall.meta = serde_json::from_value(json!({"anthropic/maxResultSizeChars": 500_000})).ok();
    vec![recall, Tool::new(UNFOLD, unfold, schema(json!({"codes": codes})))]
}

pub async fn call(handle: &Handle, tool: &str, arguments: &str) -> Verdict {
    let arguments = serde_json::from_str::<Arguments>(arguments).ok();
    let Some(Arguments { mut codes, part }) =
        arguments.filter(|it| (1..=MAX_CODES).contains(&it.codes.len()))
    else {
        return Err(format!("Give `codes`: 1 to {MAX_CODES} strings, each the six characters of a tag."));
    };
    for code in &mut codes {
        *code = digest::split_tag(code.trim())
            .map_or(code.trim().trim_start_matches('#'), |(code, _)| code)
            .into();
    }
    let mut context = handle.current().await.map_err(|failure| failure.message)?;
    // A preview has sent no tags.
    let resolve =
        |code: &String| if context.engine.is_steering() { context.engine.resolve(code) } else { Vec::new() };
    let (found, missed): (Vec<_>, Vec<_>) =
        codes.iter().map(|code| (code, resolve(code))).partition(|(_, reached)| !reached.is_empty());
    let missed: Vec<_> = missed.iter().map(|(code, _)| digest::excerpt(code, 20)).collect();
    let missed = (!missed.is_empty()).then(|| format!("Nothing is folded under: {}.", missed.join(", ")));
    if found.is_empty() {
        return Err(missed.unwrap_or_default());
    }
    let reached: Vec<_> =
        found.iter().flat_map(|(code, all)| all.iter().map(|reach| (code.as_str(), *reach))).collect();
    let (name, before) = (context.source.state.agent.name.clone(), context.checkpoint());
    let said = if tool == RECALL {
        context.log(Some(Actor::Agent), &name, format!("recalled {}", words::counted(reached.len(), "fold")));
        // Only the log's line is at stake.
        context.commit_or_undo(handle, before).await.ok();
        let id = |(_, reach): &(&str, Reach)| {
            context.engine.unfolding(*reach).target().map(|id| id.as_str().into())
        };
        let ids = reached.iter().filter_map(id).collect();
        context.tell_of_deed(Actor::Agent, ids);
        let part_len = context.source.route.map_or(1, |route| route.recall_len);
        recalled(&context.engine, &reached, part.unwrap_or(1).clamp(1, MAX_PART), part_len)
    } else {
        let ops = reached.iter().map(|(_, reach)| context.engine.unfolding(*reach)).collect();
        let event = context.engine.transact(Actor::Agent, None, ops).event;
        let ops = applied(event.clone());
        if ops.is_empty() {
            return Err("That cannot be unfolded here. Use recall.".into());
        }
        context.note(event);
        let what = words::of_ops(&context.engine, &ops);
        context.log(Some(Actor::Agent), &name, what);
        context.commit_or_undo(handle, before).await.map_err(|failure| failure.message)?;
        context.tell_of_deed(Actor::Agent, Vec::new());
        let when = context.source.route.map_or("", |route| route.applies);
        format!("Unfolded {} of {}. The content is back {when}.", ops.len(), reached.len())
    };
    Ok([Some(said), missed].into_iter().flatten().collect::<Vec<_>>().join("\n\n"))
}

/// One original comes as it is, and several each under its code. An agent would cut the middle out of a result that is
/// too long for it, so that comes in parts.
fn recalled(engine: &Engine, reached: &[(&str, Reach)], part: usize, part_len: usize) -> String {
    let (mut text, end) = (String::new(), part * part_len);
    for (code, reach) in reached {
        if text.len() > end {
            break;
        } else if reached.len() > 1 {
            text += &format!("{}[{code}]\n", if text.is_empty() { "" } else { "\n\n" });
        }
        text += &engine.recall(*reach);
    }
    match &text[text.floor_char_boundary(end - part_len)..text.floor_char_boundary(end)] {
        "" if part == 1 => "[The original is empty.]".into(),
        "" => format!("[It ends before part {part}.]"),
        shown if text.len() > end => {
            format!("{shown}\n\n[It goes on. Recall the same codes with part {}.]", part + 1)
        }
        shown => shown.into(),
    }
}

#[cfg(test)]
mod tests {
    use pleat_protocol::context::history::{History, Kind, Message, Part, Role};

    use super::*;

    #[test]
    fn a_long_original_is_recalled_whole_in_parts() {
        let part = Part::new(Some("a".into()), Kind::User, "abcd語efghi");
        let messages = vec![Arc::new(Message::new(Role::User, vec![part]))];
        let mut engine = Engine::default();
        engine.sync(&History { messages, ..History::default() });
        let recall = |part, len| recalled(&engine, &[("abc123", Reach::Block(0))], part, len);
        assert_eq!(
            [recall(1, 6), recall(2, 6), recall(3, 6), recall(1, 12)],
            [
                "abcd\n\n[It goes on. Recall the same codes with part 2.]",
                "語efghi",
                "[It ends before part 3.]",
                "abcd語efghi"
            ]
        );
    }
}
