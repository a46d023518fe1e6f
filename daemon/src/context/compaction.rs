//! Makes the conversation's edits in the request by which an agent has it summed up.
//!
//! Sent whole, that request could outgrow the window, and would bring back in the summary what a person has hidden.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use pleat_protocol::context::{
    Edit, Plan,
    history::{History, Message, Text},
};

use super::Handle;

impl Handle {
    /// The request may hold any part of the conversation, and more. It leaves the map as it is.
    pub async fn plan_for_compaction(&self, history: &History) -> Plan {
        let planning = async {
            let mut context = self.lock().await?;
            context.look_at_session_if_off(self).await?;
            Ok(carry_over(&context.engine.plan(), context.engine.messages(), &history.messages))
        };
        self.or_unchanged(planning).await.unwrap_or_default()
    }
}

/// `plan` is for `known`. Each message of `others` that is one of those gets its edits.
fn carry_over(plan: &Plan, known: &[Arc<Message>], others: &[Arc<Message>]) -> Plan {
    let name = |message: &Message| message.parts.iter().rev().find_map(|part| part.id.clone());
    let mut places = HashMap::<Text, VecDeque<usize>>::new();
    for (at, message) in others.iter().enumerate() {
        name(message).into_iter().for_each(|name| places.entry(name).or_default().push_back(at));
    }
    let place_of: Vec<_> = known.iter().map(|message| places.get_mut(&name(message)?)?.pop_front()).collect();
    let mut edits = Vec::new();
    for edit in &plan.edits {
        match edit {
            Edit::Fold { message, part, text } => {
                let (Some(at), id) = (place_of[*message], &known[*message].parts[*part].id) else { continue };
                // Among a message's parts, an id may repeat.
                let earlier = known[*message].parts[..*part].iter().filter(|other| other.id == *id).count();
                let mut same = others[at].parts.iter().enumerate().filter(|(_, other)| other.id == *id);
                edits.extend(same.nth(earlier).map(|(part, _)| Edit::Fold {
                    message: at,
                    part,
                    text: text.clone(),
                }));
            }
            Edit::Run { messages, summary } => {
                let mut summary = summary.clone();
                let run = |&at: &usize| Edit::Run { messages: at..at + 1, summary: summary.take() };
                edits.extend(place_of[messages.clone()].iter().flatten().map(run));
            }
        }
    }
    edits.sort_by_key(Edit::first_message);
    Plan { edits }
}

#[cfg(test)]
mod tests {
    use pleat_protocol::context::history::{Kind, Part, Role};

    use super::*;

    #[test]
    fn a_request_that_lacks_the_start_and_cuts_a_group_short_gets_the_edits_all_the_same() {
        let said = |words: &str| {
            let message =
                |word: &str| Message::new(Role::User, vec![Part::new(Some(word.into()), Kind::Text, word)]);
            words.split(' ').map(message).map(Arc::new).collect::<Vec<_>>()
        };
        let fold = |message| Edit::Fold { message, part: 0, text: "folded".into() };
        let run = Edit::Run { messages: 3..6, summary: Some((Role::User, "grouped".into())) };
        let (plan, others) = (Plan { edits: vec![fold(0), fold(2), run] }, said("b c d e sum-up"));
        let wire = carry_over(&plan, &said("a b c d e f g"), &others).wire(&others);
        let texts: Vec<_> = wire.iter().map(|message| &*message.parts[0].text).collect();
        assert_eq!(texts, ["b", "folded", "grouped", "sum-up"]);
    }
}
