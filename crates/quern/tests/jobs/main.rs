//! Jobs on the public API, over real files.

mod commit;
mod delimited;
mod failures;
mod harness;
mod keys;
mod operators;
mod paths;
mod round_trips;
mod stores;
mod support;
mod text;
