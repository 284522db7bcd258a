//! One line that says why a request failed, from what may be a Java stack trace.

use std::io;

use hdfs_native::HdfsError;

const NO_SUCH_FILE: &str = "there is no such file or directory";
pub const BY_NAME: &str = "if DataNodes can be reached only by name, set dfs.client.use.datanode.hostname";

pub fn of(error: &HdfsError) -> String {
    const LOG_IN: &str = "log in with kinit, and point HADOOP_CONF_DIR at the cluster's configuration";
    match error {
        HdfsError::IOError(error) => error.to_string(),
        HdfsError::FileNotFound(_) => NO_SUCH_FILE.to_owned(),
        HdfsError::RPCError(class, _) if class.ends_with(".FileNotFoundException") => NO_SUCH_FILE.to_owned(),
        HdfsError::GSSAPIError(_, _, message) | HdfsError::SASLError(message) => {
            format!("Kerberos authentication failed: {}; {LOG_IN}", first_line(message))
        }
        HdfsError::NoSASLMechanism => format!("Kerberos authentication failed: there is no ticket; {LOG_IN}"),
        HdfsError::PermissionDenied(message)
        | HdfsError::AlreadyExists(message)
        | HdfsError::RPCError(_, message)
        | HdfsError::FatalRPCError(_, message) => match first_line(message) {
            line if line.contains("SIMPLE authentication") => {
                format!("the cluster demands Kerberos authentication; {LOG_IN}")
            }
            line if line.starts_with("Permission denied") && !line.contains("user=") => line.to_owned(),
            line if line.starts_with("Permission denied") => {
                format!("{line}; choose the user with hdfs://USER@host, HADOOP_USER_NAME or kinit")
            }
            line => line.to_owned(),
        },
        HdfsError::DataTransferError(message) if message.starts_with("All DataNodes failed") => {
            format!("no DataNode gave a sound copy of one of its blocks; {BY_NAME}, or else run `hdfs fsck`")
        }
        HdfsError::UnsupportedFeature(message) if message.contains("encryption zone") => {
            "it is in an encryption zone, and quern has no client for the key server".to_owned()
        }
        other => first_line(&other.to_string()).to_owned(),
    }
}

pub fn as_io(error: HdfsError) -> io::Error {
    io::Error::other(of(&error))
}

/// Whether the NameNode may have died with the request unanswered.
pub fn is_unanswered(error: &HdfsError) -> bool {
    matches!(error, HdfsError::IOError(_))
}

fn first_line(message: &str) -> &str {
    message.lines().next().unwrap_or_default().trim().trim_end_matches('.')
}
