//! The time that is left, from how fast the work has gone so far.

use std::time::{Duration, Instant};

/// What a share of the work is a share of.
#[derive(Clone, Copy)]
pub enum Phase {
    /// The digits of the gap.
    Gap,
    /// One product with the kernel matrix.
    Product,
}

/// For each phase: when it began, the share that it had then, and the last one seen.
#[derive(Default)]
pub struct Pace([Option<(Instant, f64, f64)>; 2]);

impl Pace {
    /// The time that the rest of a phase takes at its pace so far, once that can be told.
    pub fn left(&mut self, phase: Phase, share: f64, now: Instant) -> Option<Duration> {
        /// A share that falls by this much belongs to a new problem or product.
        const RESTART: f64 = 0.2;
        /// Less progress than this says little about the pace.
        const EVIDENCE: f64 = 0.02;
        let known = self.0[phase as usize].filter(|&(_, _, last)| share > last - RESTART);
        let (began, first, _) = known.unwrap_or((now, share, share));
        self.0[phase as usize] = Some((began, first, share));
        (share - first >= EVIDENCE).then(|| (now - began).mul_f64((1.0 - share) / (share - first)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rest_goes_at_the_pace_of_its_own_phase() {
        let (mut pace, start) = (Pace::default(), Instant::now());
        let mut left = |phase, share, seconds| {
            pace.left(phase, share, start + Duration::from_secs(seconds)).map(|left| left.as_secs())
        };
        assert_eq!(left(Phase::Gap, 0.25, 0), None);
        assert_eq!(left(Phase::Product, 0.0, 5), None);
        assert_eq!(left(Phase::Product, 0.25, 15), Some(30));
        assert_eq!(left(Phase::Gap, 0.5, 20), Some(40));
        assert_eq!(left(Phase::Product, 0.0, 50), None);
        assert_eq!(left(Phase::Product, 0.5, 52), Some(2));
    }
}
