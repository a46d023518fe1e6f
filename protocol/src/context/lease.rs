//! Who may steer: one surface at a time, across all the sessions of a machine.

use crate::Millis;

/// How often a surface that shows a map renews the lease.
pub const RENEW_EVERY: Millis = 2_000;

const LAPSES_AFTER: Millis = 6_000;

pub struct Lease<Surface> {
    /// With when it lapses.
    holder: Option<(Surface, Millis)>,
}

impl<Surface> Default for Lease<Surface> {
    fn default() -> Self {
        Self { holder: None }
    }
}

impl<Surface: PartialEq> Lease<Surface> {
    /// Renews it, or takes it if it is free. Otherwise it gives the controller.
    pub fn claim(&mut self, now: Millis, surface: Surface) -> Result<(), &Surface> {
        self.holder.take_if(|(holder, until)| *holder == surface || now >= *until);
        let is_free = self.holder.is_none();
        let (holder, _) = self.holder.get_or_insert((surface, now.saturating_add(LAPSES_AFTER)));
        if is_free { Ok(()) } else { Err(holder) }
    }

    pub fn take(&mut self, now: Millis, surface: Surface) {
        self.holder = Some((surface, now.saturating_add(LAPSES_AFTER)));
    }

    pub fn release(&mut self, surface: &Surface) {
        self.holder.take_if(|(holder, _)| holder == surface);
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(27), ..ProptestConfig::default() })]

        #[test]
        fn a_claim_succeeds_exactly_when_no_other_surface_has_renewed_in_time(
            steps in prop::collection::vec((0..3_u8, 0..4_u8, 0..4_000_u64), 0..40),
        ) {
            let (mut lease, mut now) = (Lease::default(), 0);
            let mut renewed_at = [None; 3];
            for (surface, wish, wait) in steps {
                now += wait;
                let holds = |it: &u8| renewed_at[usize::from(*it)].is_some_and(|at| now < at + 6_000);
                let other = (0..3).filter(|other| *other != surface).find(holds);
                match wish {
                    0 => {
                        lease.release(&surface);
                        renewed_at[usize::from(surface)] = None;
                        continue;
                    }
                    1 => lease.take(now, surface),
                    _ => {
                        prop_assert_eq!(lease.claim(now, surface).err().copied(), other);
                        if other.is_some() {
                            continue;
                        }
                    }
                }
                renewed_at = [None; 3];
                renewed_at[usize::from(surface)] = Some(now);
            }
        }
    }
}
