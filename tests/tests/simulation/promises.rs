//! What must hold once everything has come to rest.

use std::collections::BTreeMap;

use pleat_protocol::{
    command::{Action, Command, Outcome},
    document::{Delivery, Kind},
};

use crate::{Trouble, daemon::Daemon, viewer::Viewer};

pub fn check(daemon: &Daemon, viewers: &[Viewer]) {
    let stored = daemon.whole_document();
    viewers.iter().for_each(|viewer| assert_eq!(viewer.document(), Some(&stored)));
    assert!(stored.entries.values().all(|entry| entry.ended_at.is_some()), "an entry never ended");

    let prompts: Vec<_> = (stored.entries.values())
        .filter_map(|entry| match &entry.kind {
            Kind::Prompt(prompt) => Some((&prompt.command, prompt.delivery, &entry.text)),
            _ => None,
        })
        .collect();
    for (pending, outcome) in viewers.iter().flat_map(|viewer| &viewer.settled) {
        if let Command::Session { action: Action::Prompt { .. } | Action::Resend { .. }, .. } =
            pending.command
        {
            let in_transcript = prompts.iter().filter(|(command, ..)| **command == pending.id).count();
            let in_queue = stored.state.queue.iter().filter(|queued| queued.id == pending.id).count();
            assert_eq!(in_transcript + in_queue, usize::from(*outcome == Outcome::Done), "{pending:?}");
        }
    }

    let mut allowance = BTreeMap::<&String, (usize, usize)>::new();
    for (_, delivery, text) in prompts {
        let (least, most) = match delivery {
            Delivery::Received | Delivery::Unanswered => (1, 1),
            Delivery::NotSent => (0, 0),
            Delivery::InDoubt | Delivery::Resent => (0, 1),
            Delivery::Waiting | Delivery::Sent | Delivery::Unknown => {
                panic!("{text:?} was left {delivery:?}")
            }
        };
        if delivery == Delivery::InDoubt {
            Trouble::PromptInDoubt.count();
        }
        let (at_least, at_most) = allowance.entry(text).or_default();
        (*at_least, *at_most) = (*at_least + least, *at_most + most);
    }
    for (text, (at_least, at_most)) in &allowance {
        let heard = daemon.heard.iter().filter(|heard| heard == text).count();
        assert!((*at_least..=*at_most).contains(&heard), "{text:?} reached the agent {heard} times");
    }
    assert!(daemon.heard.iter().all(|text| allowance.contains_key(text)), "a prompt ran and is not shown");
}
