//! A session in one row.

use pleat_protocol::{
    Millis,
    document::{Ask, AskBrief, AskKind, Content, Document, Format, Summary},
    id::SessionId,
};

use super::Memory;

pub fn summarise(id: &SessionId, document: &Document, memory: &Memory, updated_at: Millis) -> Summary {
    let state = &document.state;
    let (asked, ask) = state.asks.first().map(brief).unzip();
    Summary {
        id: id.clone(),
        seq: document.seq,
        title: state.title.clone(),
        agent: state.agent.clone(),
        folder: state.folder.clone(),
        status: state.status(),
        activity: match (asked, &state.turn) {
            (Some(asked), _) => asked,
            (None, Some(turn)) => turn.activity.clone(),
            (None, None) if state.terminal.is_some() => "In a terminal · read-only here".to_owned(),
            (None, None) => memory.last_ending.clone(),
        },
        todos: (state.todos.iter().filter(|todo| !todo.is_left()).count(), state.todos.len()),
        current_todo: state.current_todo().map(|todo| todo.text.clone()),
        usage: state.usage,
        updated_at,
        turn: state.turn.clone(),
        ask,
        tasks: state.tasks.len(),
        last_end: memory.last_end,
        archived: memory.archived,
        worktree: memory.worktree.as_ref().map(|worktree| worktree.branch.clone()),
        model: state.model.clone(),
    }
}

/// With the line that stands for it.
fn brief(ask: &Ask) -> (String, AskBrief) {
    let mut line = ask.headline();
    let whole = ask.detail.as_ref().filter(|detail| detail.blob.is_none());
    let subject = match (&ask.target, &ask.detail, whole) {
        (Some(target), None, _) | (Some(target), _, Some(Content { format: Format::Diff, .. })) => {
            Some(target)
        }
        (None, _, Some(Content { format: Format::Command, preview, .. })) => Some(preview),
        _ => None,
    };
    // A headline is cut, and loses line breaks.
    let is_exact = subject.is_some_and(|subject| line == ask.title_with(subject));
    if let Some(Content { format: Format::Diff, preview, .. }) = whole {
        let count = |sign| preview.lines().filter(|line| line.starts_with(sign)).count();
        line += &format!(" +{} −{}", count('+'), count('-'));
    }
    let narrowest = ask.choices.first().filter(|choice| choice.allows && choice.grants.is_none());
    let allow = narrowest.filter(|_| is_exact && ask.kind == AskKind::Permission);
    let deny = ask.choices.iter().find(|choice| !choice.allows);
    let [allow, deny] = [allow, deny].map(|choice| choice.map(|choice| choice.id.clone()));
    (line, AskBrief { id: ask.id, at: ask.at, allow, deny })
}

#[cfg(test)]
mod tests {
    use pleat_protocol::{document::Choice, id::AskId};

    use super::*;

    fn ask(target: Option<&str>, format: Format, text: &str) -> Ask {
        let choice = |id: &str, allows| Choice { id: id.into(), label: id.into(), allows, grants: None };
        Ask {
            id: AskId(1),
            at: 0,
            kind: AskKind::Permission,
            title: "It asks".into(),
            target: target.map(Into::into),
            link: None,
            detail: Some(Content { format, preview: text.into(), size: text.len(), blob: None }),
            agent_said: None,
            questions: Vec::new(),
            choices: vec![choice("yes", true), choice("no", false)],
        }
    }

    #[test]
    fn a_row_may_allow_only_what_its_line_says_exactly() {
        let allowed =
            |ask: Ask| Some(brief(&ask)).filter(|(_, brief)| brief.allow.is_some()).map(|(line, _)| line);
        assert_eq!(allowed(ask(None, Format::Command, "npm test")).unwrap(), "It asks: npm test");
        assert_eq!(
            allowed(ask(Some("a.rs"), Format::Diff, "@@\n-a\n+b\n+c")).unwrap(),
            "It asks: a.rs +2 −1"
        );
        for hidden in [
            ask(None, Format::Command, "echo\nrm -r ~"),
            ask(None, Format::Command, &"x".repeat(300)),
            ask(None, Format::Command, "ls \u{202E}x"),
            ask(Some("a tool"), Format::Json, "{}"),
            ask(Some("/elsewhere"), Format::Command, "rm -r ."),
            Ask { kind: AskKind::Plan, ..ask(None, Format::Command, "ls") },
        ] {
            assert_eq!(allowed(hidden), None);
        }
    }
}
