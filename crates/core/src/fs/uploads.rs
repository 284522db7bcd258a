use std::io::Write;

use crate::Result;

/// Files that are sent to their final paths, but appear there only when they are completed.
pub trait Uploads: Send + Sync {
    /// Starts a file. What is at `path` stays as it is.
    fn start(&self, path: &str) -> Result<Box<dyn Upload>>;

    /// Shows a file, given the ticket from [`Upload::finish`]. It is no error if that has been done.
    fn complete(&self, path: &str, ticket: &[u8]) -> Result;

    /// Frees what was sent, given the [`Upload::id`]. It is no error if it is completed or gone.
    fn cancel(&self, path: &str, id: &str) -> Result;
}

/// A file that is being sent. Dropping it cancels it.
pub trait Upload: Write + Send {
    /// What any process needs in order to cancel it.
    fn id(&self) -> &str;

    /// Sends the rest, and returns a ticket with which any process can complete it.
    fn finish(self: Box<Self>) -> Result<Vec<u8>>;
}
