//! Owners and groups by name, where the system has them.

use std::fs::Metadata;

use quern_core::fs::Status;

#[cfg(unix)]
pub fn describe(metadata: &Metadata, status: &mut Status) {
    use std::os::unix::fs::MetadataExt;

    use uzers::{Groups, Users, UsersCache};

    thread_local!(static NAMES: UsersCache = UsersCache::new());
    let (uid, gid) = (metadata.uid(), metadata.gid());
    NAMES.with(|names| {
        let owner = names.get_user_by_uid(uid).map(|user| user.name().to_string_lossy().into_owned());
        let group = names.get_group_by_gid(gid).map(|group| group.name().to_string_lossy().into_owned());
        status.owner = owner.or_else(|| Some(uid.to_string()));
        status.group = group.or_else(|| Some(gid.to_string()));
    });
    status.permissions = Some(metadata.mode() & 0o7777);
}

#[cfg(not(unix))]
pub fn describe(_: &Metadata, _: &mut Status) {}

#[cfg(unix)]
pub fn set(path: &str, owner: Option<&str>, group: Option<&str>) -> std::io::Result<()> {
    let id = |what: &str, name: &str, found: Option<u32>| {
        let id = found.or_else(|| name.parse().ok());
        id.ok_or_else(|| std::io::Error::other(format!("there is no {what} `{name}`")))
    };
    let uid = owner.map(|name| id("user", name, uzers::get_user_by_name(name).map(|user| user.uid())));
    let gid = group.map(|name| id("group", name, uzers::get_group_by_name(name).map(|group| group.gid())));
    std::os::unix::fs::chown(path, uid.transpose()?, gid.transpose()?)
}

/// Gives `path` the owner and group of `old`, as far as this user may.
#[cfg(unix)]
pub fn try_to_keep(old: &Metadata, path: &str) {
    use std::os::unix::fs::{MetadataExt, chown};
    let _ = chown(path, Some(old.uid()), Some(old.gid())).or_else(|_| chown(path, None, Some(old.gid())));
}

#[cfg(not(unix))]
pub fn try_to_keep(_: &Metadata, _: &str) {}
