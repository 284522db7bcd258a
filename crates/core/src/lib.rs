//! What every other part of quern shares: errors, URLs, the key and value codecs, and the traits
//! that a store implements. Jobs name the `quern` crate, not this one.

mod error;
pub mod fs;
pub mod key;
pub mod panic;
pub mod parallel;
pub mod scan;
pub mod spool;
pub mod store;
mod url;
pub mod value;

pub use error::{Error, Result, excerpt, nearest};
pub use url::{Options, Url};
