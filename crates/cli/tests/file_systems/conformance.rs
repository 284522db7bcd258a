//! What `FileSystem` promises.

use std::io::{Read, Write};

use quern::store::Kind;

use crate::site::{Site, tree};

pub fn files_are_read_from_any_offset(site: &Site) {
    let (fs, mut rng) = (site.fs(), fastrand::Rng::with_seed(1));
    // Around the first range, a part of an upload, and several of them.
    for len in [0, 1, 128 << 10, (128 << 10) + 1, 8 << 20, (25 << 20) + 7] {
        let (name, mut bytes) = (len.to_string(), vec![0; len]);
        rng.fill(&mut bytes);
        site.write([(&name, &bytes)]);
        std::fs::write(site.scratch.path().join(&name), &bytes).unwrap();
        assert_eq!(fs.kind(&site.path(&name)).unwrap(), Some(Kind::File(len as u64)));
        for offset in [0, rng.usize(..=len), len, len + 1] {
            let mut read = Vec::new();
            fs.open(&site.path(&name), offset as u64).unwrap().read_to_end(&mut read).unwrap();
            assert!(read == bytes[offset.min(len)..], "{len} bytes from {offset}");
        }
    }
    site.download("seen");
    site.stdout("for name in [0-9]*; do cmp $name seen/$name; done");
    let missing = fs.open(&site.path("missing"), 0).err().unwrap().to_string();
    assert!(
        missing.contains(&site.path("missing")) && missing.to_lowercase().contains("no such file"),
        "{missing}"
    );
}

pub fn any_name_is_listed_as_it_was_written(site: &Site) {
    let mut names =
        ["a b", "a+b", "100%", "a%20b", "#1", "what?", "x=1&y=2", "日本語", "[*]{a,b}", "<'\">", "_x", "-"];
    site.write(names.map(|name| (format!("d/{name}"), name)));
    names.sort_unstable();
    let mut listed = site.fs().list(&site.path("d")).unwrap();
    listed.sort_by(|a, b| a.0.cmp(&b.0));
    assert_eq!(listed, names.map(|name| (name.to_owned(), Kind::File(name.len() as u64))));
    assert_eq!(site.tree(), names.map(|name| (format!("d/{name}"), name.to_owned())).into());
    site.fs().remove(&site.path("d")).unwrap();
    assert_eq!(site.tree(), tree([]));
}

pub fn directories_are_made_and_removed(site: &Site) {
    let (fs, path) = (site.fs(), |name| site.path(name));
    site.write([("out/deep/a", "a"), ("out.txt", "b"), ("out2/c", "c")]);
    for _ in 0..2 {
        fs.make_directory(&path("out/empty")).unwrap();
    }
    assert!(fs.make_directory(&path("out.txt")).is_err());
    for name in ["out", "out/", "out/empty", "out/deep/../deep/."] {
        assert_eq!(fs.kind(&path(name)).unwrap(), Some(Kind::Directory), "{name}");
    }
    for name in ["ou", "out/none", "out.txt/below"] {
        assert_eq!(fs.kind(&path(name)).unwrap(), None, "{name}");
    }
    assert_eq!(fs.list(&path("out")).unwrap().len(), 2);
    assert_eq!(fs.list(&path("out/empty")).unwrap(), []);
    assert!(fs.remove_empty_directory(&path("out")).is_err());
    fs.remove_empty_directory(&path("out/empty")).unwrap();
    assert_eq!(fs.kind(&path("out/empty")).unwrap(), None);
    fs.make_directory(&path("out/empty")).unwrap();
    for _ in 0..2 {
        fs.remove(&path("out")).unwrap();
    }
    assert_eq!(fs.kind(&path("out")).unwrap(), None);
    assert_eq!(site.tree(), tree([("out.txt", "b"), ("out2/c", "c")]));
}

pub fn a_file_appears_in_one_step(site: &Site) {
    let (fs, path) = (site.fs(), site.path("file"));
    site.write([("file", "old")]);
    if let Some(uploads) = fs.uploads() {
        let send = |text: &str| {
            let mut upload = uploads.start(&path).unwrap();
            upload.write_all(text.as_bytes()).unwrap();
            (upload.id().to_owned(), upload.finish().unwrap())
        };
        let ((id, ticket), (lost_id, lost_ticket)) = (send("new bytes"), send("bad bytes"));
        assert_eq!((site.tree(), site.uploads()), (tree([("file", "old")]), 2));
        for _ in 0..2 {
            uploads.complete(&path, &ticket).unwrap();
            uploads.cancel(&path, &id).unwrap();
            uploads.cancel(&path, &lost_id).unwrap();
        }
        assert!(uploads.complete(&path, &lost_ticket).is_err());
        drop(uploads.start(&path).unwrap());
        site.assert_no_uploads();
    } else {
        site.write([("draft", ""), ("more", "-new"), ("rest", " bytes")]);
        for (source, offset) in [("more", 1), ("more", 4), ("rest", 0)] {
            fs.concatenate(&site.path("draft"), &site.path(source), offset).unwrap();
        }
        fs.set_permissions(&path, 0o600).unwrap();
        assert!(fs.try_move(&site.path("draft"), &path).is_err());
        fs.rename(&site.path("draft"), &path).unwrap();
        assert_eq!(fs.status(&path).unwrap().unwrap().permissions, Some(0o600));
        ["more", "rest"].into_iter().for_each(|name| fs.remove(&site.path(name)).unwrap());
    }
    assert_eq!(site.tree(), tree([("file", "new bytes")]));
}

pub fn a_lock_has_one_holder(site: &Site) {
    let lock = || site.fs().lock(&site.path("lock")).unwrap();
    let first = lock().unwrap();
    assert!(lock().is_none());
    drop(first);
    let contenders =
        std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(lock)).map(|it| it.join().unwrap()));
    assert!(contenders.into_iter().flatten().count() <= 1);
    assert!(lock().is_some());
}
