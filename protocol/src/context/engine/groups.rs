//! Stretches of whole messages that are sent as one summary.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Engine, MAX_DIGEST_LEN, SYSTEM_ID, ops::Order};
use crate::context::{
    digest,
    history::{Kind, Text},
    op::{Actor, Clamp, Op},
};

const ID_PREFIX: &str = "g:";

/// It is stored, so fields may only be added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub blocks: Range<usize>,
    /// Whoever last changed it.
    pub by: Actor,
    pub is_folded: bool,
    pub summary: Summary,
    /// These two follow from the rest.
    #[serde(skip)]
    pub id: Text,
    /// What is sent for it. Absent if it is dropped.
    #[serde(skip)]
    pub text: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Summary {
    Recap,
    Text(Text),
    Dropped,
}

impl Group {
    /// Whether the agent can unfold or recall it while it is folded.
    pub fn is_tagged(&self) -> bool {
        let is_own = |(code, _)| code == digest::code(&self.id);
        self.text.as_ref().is_none_or(|text| digest::split_tag(text).is_some_and(is_own))
    }
}

impl Summary {
    fn new(actor: Actor, given: Option<&str>) -> Result<Self, Clamp> {
        Ok(match given.map(|text| (text, digest::without_tags(text))) {
            Some((text, _)) if text.len() > MAX_DIGEST_LEN => return Err(Clamp::TooLong),
            Some((text, _)) if text.trim().is_empty() => Self::Dropped,
            None | Some((_, "")) => Self::Recap,
            Some((_, words)) if actor == Actor::Human => Self::Text(words.into()),
            Some((text, _)) => Self::Text(text.into()),
        })
    }
}

impl Engine {
    /// The id that a group which begins with this block has, for a conductor that tags its own summary.
    pub fn group_id(first: &str) -> String {
        format!("{ID_PREFIX}{first}")
    }

    pub fn group_at(&self, block: usize) -> Option<&Group> {
        self.group_index(block).map(|index| &self.groups[index])
    }

    pub fn is_in_folded_group(&self, block: usize) -> bool {
        self.group_at(block).is_some_and(|group| group.is_folded)
    }

    /// Whether somebody's own words stand for this block, or it is dropped, so that the model is not to get it.
    pub fn is_withheld(&self, block: usize) -> bool {
        let hides = |group: &Group| group.is_folded && (group.text.is_none() || !group.is_tagged());
        self.log.blocks[block].is_authored() || self.group_at(block).is_some_and(hides)
    }

    /// By its id, or by a member's.
    pub fn group_named(&self, id: &str) -> Option<&Group> {
        self.group_at(self.index_of(id).or_else(|| self.index_of(id.strip_prefix(ID_PREFIX)?))?)
    }

    fn group_index(&self, block: usize) -> Option<usize> {
        let index = self.groups.partition_point(|group| group.blocks.end <= block);
        self.groups.get(index).filter(|group| group.blocks.contains(&block)).map(|_| index)
    }

    pub(super) fn create_group(
        &mut self,
        order: &Order,
        ends: [&str; 2],
        summary: Option<&str>,
    ) -> Result<(), Clamp> {
        let is_system = |id: &str| id == SYSTEM_ID && self.system().is_some();
        let (first, last) = match ends.map(|id| self.index_of(id).ok_or(is_system(id))) {
            [Err(false), _] | [_, Err(false)] => return Err(Clamp::UnknownId),
            [Err(true), _] | [_, Err(true)] => return Err(Clamp::Bolted),
            [Ok(first), Ok(last)] if first > last => return Err(Clamp::InvalidGroup),
            [Ok(first), Ok(last)] => (first, last),
        };
        let blocks = self.log.blocks_of(self.log.messages_of(&(first..last + 1)));
        self.check_access(order, false, blocks.clone())?;
        let index = self.groups.partition_point(|group| group.blocks.end <= blocks.start);
        if blocks.end > self.tail_from {
            return Err(Clamp::Protected);
        } else if self.groups.get(index).is_some_and(|next| next.blocks.start < blocks.end) {
            return Err(Clamp::InvalidGroup);
        }
        self.check_holds(order.actor, &blocks)?;
        self.check_removable(&blocks)?;
        self.check_reasoning(blocks.start)?;
        let (summary, (id, text)) = (Summary::new(order.actor, summary)?, Default::default());
        let mut group = Group { blocks, by: order.actor, is_folded: true, summary, id, text };
        self.describe(&mut group);
        self.touch(group.blocks.clone());
        self.groups.insert(index, group);
        Ok(())
    }

    pub(super) fn change_group(&mut self, order: &Order, id: &str, op: &Op) -> Result<(), Clamp> {
        if id == SYSTEM_ID && self.system().is_some() {
            return Err(Clamp::Bolted);
        }
        let was = self.group_named(id).ok_or(Clamp::InvalidGroup)?;
        self.check_access(order, matches!(op, Op::UnfoldGroup { .. }), was.blocks.clone())?;
        match order.actor {
            Actor::Conductor if was.by != Actor::Conductor => return Err(Clamp::HumanOverride),
            Actor::Agent if was.is_folded && !was.is_tagged() => return Err(Clamp::HumanOverride),
            _ => {}
        }
        let (is_folded, summary) = match op {
            Op::Summarise { summary, .. } => (true, Summary::new(order.actor, summary.as_deref())?),
            op => (matches!(op, Op::FoldGroup { .. }), was.summary.clone()),
        };
        let is_same = is_folded == was.is_folded && summary == was.summary;
        if !is_same {
            self.check_reasoning(was.blocks.start)?;
        }
        if is_folded {
            self.check_holds(order.actor, &was.blocks)?;
        }
        let mut group = Group { by: order.actor, is_folded, summary, ..was.clone() };
        let index = self.group_index(group.blocks.start).ok_or(Clamp::InvalidGroup)?;
        if matches!(op, Op::Ungroup { .. }) {
            self.remove_group(index);
        } else if is_same {
            return Err(Clamp::Noop);
        } else {
            self.describe(&mut group);
            self.touch(group.blocks.clone());
            self.groups[index] = group;
        }
        Ok(())
    }

    fn check_holds(&self, actor: Actor, blocks: &Range<usize>) -> Result<(), Clamp> {
        let meets_one =
            actor == Actor::Conductor && self.log.blocks[blocks.clone()].iter().any(|it| it.is_held());
        if meets_one { Err(Clamp::HumanOverride) } else { Ok(()) }
    }

    pub(super) fn remove_group(&mut self, index: usize) {
        let group = self.groups.remove(index);
        self.touch(group.blocks);
    }

    /// Returns whether there were any.
    pub(super) fn remove_groups(&mut self, goes: impl Fn(&Group) -> bool) -> bool {
        let removed: Vec<_> = self.groups.extract_if(.., |group| goes(group)).collect();
        removed.iter().for_each(|group| self.touch(group.blocks.clone()));
        !removed.is_empty()
    }

    fn touch(&mut self, blocks: Range<usize>) {
        let rev = self.next_rev();
        self.log.blocks[blocks].iter_mut().for_each(|block| block.marks.changed_at = rev);
    }

    /// Fills in its id and text.
    pub(super) fn describe(&self, group: &mut Group) {
        group.id = Self::group_id(&self.log.blocks[group.blocks.start].id).into();
        group.text = match &group.summary {
            Summary::Recap => Some(digest::tagged(&group.id, &self.recap(group.blocks.clone())).into()),
            Summary::Text(text) => Some(text.clone()),
            Summary::Dropped => None,
        };
    }

    fn recap(&self, blocks: Range<usize>) -> String {
        let (members, mut counts) = (&self.log.blocks[blocks], [0; 6]);
        members.iter().for_each(|block| counts[block.kind as usize] += 1);
        let request = members.iter().find(|block| block.kind == Kind::User);
        digest::recap(
            counts,
            members[0].turn..=members[members.len() - 1].turn,
            members.iter().map(|block| u64::from(block.tokens)).sum(),
            request.map(|block| &*block.original().text),
        )
    }
}
