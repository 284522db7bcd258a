//! How many requests may be under way: more while the cluster keeps up, and half as many when it does not.

use std::cell::Cell;
use std::time::Duration;

const FIRST_SIZE: f32 = 8.0;
const SIZE_FOR_A_NODE: usize = 32;
const MAX_SIZE: usize = 256;
/// Half of what servers allow a write by default.
const SLOW: Duration = Duration::from_secs(1);

pub struct Window {
    size: Cell<f32>,
    most: f32,
    cuts: Cell<u64>,
}

/// Taken when a request starts.
pub struct Ticket(u64);

impl Window {
    pub fn new(nodes: usize) -> Self {
        Self {
            size: Cell::new(FIRST_SIZE),
            most: (SIZE_FOR_A_NODE * nodes).min(MAX_SIZE) as f32,
            cuts: Cell::new(0),
        }
    }

    pub fn size(&self) -> usize {
        self.size.get() as usize
    }

    pub fn start(&self) -> Ticket {
        Ticket(self.cuts.get())
    }

    /// Requests that were under way together count as one sign of trouble.
    pub fn end(&self, Ticket(cuts): Ticket, has_failed: bool, took: Duration) {
        if !has_failed && took < SLOW {
            self.size.update(|size| (size + 1.0 / size).min(self.most));
        } else if cuts == self.cuts.get() {
            self.cuts.set(cuts + 1);
            self.size.update(|size| (size / 2.0).max(1.0));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_halves_once_for_each_round_of_trouble_and_grows_back() {
        let window = Window::new(2);
        let succeed = || (0..5000).for_each(|_| window.end(window.start(), false, Duration::ZERO));
        succeed();
        assert_eq!(window.size(), 64);
        let round = [window.start(), window.start(), window.start()];
        round.into_iter().for_each(|ticket| window.end(ticket, true, Duration::ZERO));
        assert_eq!(window.size(), 32);
        (0..20).for_each(|_| window.end(window.start(), false, 2 * SLOW));
        assert_eq!(window.size(), 1);
        succeed();
        assert_eq!(window.size(), 64);
    }
}
