//! One line that says why a request failed. A server's whole answer may repeat the request's token.

use std::error::Error as _;
use std::io;

use object_store::Error;

pub const NO_KEYS: &str = "there are no keys; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, \
                           or AWS_SKIP_SIGNATURE=true for a public bucket";

pub const TAKEN: &str = "another program has written it meanwhile";

pub fn of(error: &Error) -> String {
    let text = error.to_string();
    let element = |name: &str| Some(text.split_once(&format!("<{name}>"))?.1.split_once('<')?.0);
    let root = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    match (element("Code"), error) {
        (Some("NoSuchBucket"), _) => "there is no such bucket".to_owned(),
        (
            Some(code @ ("InvalidAccessKeyId" | "SignatureDoesNotMatch" | "ExpiredToken" | "InvalidToken")),
            _,
        ) => {
            format!("the server refuses the keys ({code}); check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
        }
        (Some("NoSuchKey"), _) | (None, Error::NotFound { .. }) => {
            "there is no such file or directory".to_owned()
        }
        (_, Error::AlreadyExists { .. }) => TAKEN.to_owned(),
        (_, Error::Precondition { .. }) => "it was replaced while it was being read".to_owned(),
        (Some("AccessDenied"), _) | (None, Error::PermissionDenied { .. }) => {
            "access is denied; check the keys and the bucket's policy".to_owned()
        }
        (Some(code), _) => {
            format!("{} ({code})", first_line(element("Message").unwrap_or("the server refuses")))
        }
        _ if text.contains("redirect without LOCATION") => {
            "the bucket is in another region; set AWS_REGION".to_owned()
        }
        _ => first_line(&root.map_or(text.clone(), ToString::to_string)).to_owned(),
    }
}

/// Whether the keys are good, but not for this request.
pub fn is_denied(error: &Error) -> bool {
    error.to_string().contains("<Code>AccessDenied<")
}

pub fn is_unimplemented(error: &Error) -> bool {
    matches!(error, Error::NotImplemented { .. }) || error.to_string().contains("<Code>NotImplemented<")
}

pub fn as_io(error: Error) -> io::Error {
    io::Error::other(of(&error))
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default().trim_end_matches('.')
}
