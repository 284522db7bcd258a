use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{SystemTime, UNIX_EPOCH};

/// Microseconds since 1970, and never the same twice: a collection that is written again replaces
/// only what is older.
pub fn now() -> i64 {
    static LAST: AtomicI64 = AtomicI64::new(0);
    let micros = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as i64);
    LAST.fetch_max(micros - 1, Relaxed);
    LAST.fetch_add(1, Relaxed) + 1
}
