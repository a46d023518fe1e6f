//! What a conductor takes for itself while it is attached, and how it leaves.

use serde::{Deserialize, Serialize};

use super::{Engine, Overlay};
use crate::context::op::Actor;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub conductor: String,
    pub locks: Locks,
}

/// Looking, the budget, `recall` and detaching can never be locked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Locks {
    pub human_steering: bool,
    pub agent_unfold: bool,
    /// The tail target that stands in for the human's.
    pub tail: Option<u64>,
}

impl Engine {
    pub fn conductor(&self) -> Option<&Claim> {
        self.dials.conductor.as_ref()
    }

    pub fn locks(&self) -> Locks {
        self.conductor().map(|claim| claim.locks).unwrap_or_default()
    }

    pub(super) fn attach(&mut self, claim: Claim) -> bool {
        self.freeze();
        let Locks { human_steering, agent_unfold, .. } = claim.locks;
        let is_cleared = |by| by == Actor::Human && human_steering || by == Actor::Agent && agent_unfold;
        self.remove_groups(|group| is_cleared(group.by));
        self.set_overlays(|overlay| match overlay.clone() {
            _ if !overlay.by().is_some_and(is_cleared) => None,
            // Opening it now would show the model a large result for the first time, long after it asked.
            Overlay::Folded { text, is_authored, is_birth: true, .. } => {
                Some(Overlay::Folded { by: Actor::Conductor, text, is_authored, is_birth: true })
            }
            _ => Some(Overlay::None),
        });
        self.dials.conductor = Some(claim);
        true
    }

    /// Hands all that the conductor folded to the human, so that the wire stays as it is. Returns whether there was any.
    pub(super) fn freeze(&mut self) -> bool {
        // Or the tail would grow back, and undo its folds.
        self.dials.tail = self.locks().tail.or(self.dials.tail);
        self.dials.conductor = None;
        let had_open_groups = self.remove_groups(|group| group.by == Actor::Conductor && !group.is_folded);
        let theirs = self.groups.iter_mut().filter(|group| group.by == Actor::Conductor);
        let had_groups = theirs.map(|group| group.by = Actor::Human).count() > 0;
        let had_folds = self.set_overlays(|overlay| match overlay.clone() {
            Overlay::Folded { by: Actor::Conductor, text, is_authored, is_birth } => {
                Some(Overlay::Folded { by: Actor::Human, text, is_authored, is_birth })
            }
            _ => None,
        });
        had_open_groups || had_groups || had_folds
    }
}
