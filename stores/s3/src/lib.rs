//! S3, and the servers that speak its protocol. A directory is a prefix that some key has.

mod cause;
mod config;
mod upload;

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{Cursor, Read};
use std::ops::Range;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{GetOptions, ListResult, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig};
use quern_core::fs::{FileSystem, FileWriter, Kind, Lease, Status, Uploads, Usage, kinds, normalize};
use quern_core::{Error, Result, Url};
use quern_net::{FIRST_RANGE_BYTES, Network, RangeReader};

use crate::upload::Writer;

const FIRST_ANSWER: Duration = Duration::from_secs(8);
/// The most that S3 copies in one request.
const MAX_COPY_BYTES: u64 = 5 << 30;
const NO_RENAME: &str = "S3 can neither rename nor add to an object";

/// One bucket.
#[derive(Clone)]
pub struct S3 {
    network: Network,
    store: AmazonS3,
    /// `s3://bucket`.
    root: String,
}

impl S3 {
    /// Connects to the bucket of `url`, as the `AWS_*` variables say.
    pub fn connect(url: &Url) -> Result<Self> {
        let root = format!("s3://{}", url.host());
        let unusable = |cause: String| Error::io("connect to", &root, cause);
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-._".contains(letter);
        if url.host().is_empty() || !url.host().chars().all(is_plain) || url.user().is_some() {
            let cause = "write s3://BUCKET/path, and give the endpoint and keys in AWS_ENDPOINT_URL, \
                         AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
            return Err(unusable(cause.to_owned()));
        }
        let builder = config::from_environment(url.host()).map_err(unusable)?;
        let network = Network::start().map_err(|error| unusable(error.to_string()))?;
        let store = network.wait(greet(builder, &normalize(url.path())[1..])).map_err(unusable)?;
        Ok(Self { network, store, root })
    }

    fn key(&self, path: &str) -> Result<Path> {
        Path::parse(normalize(path)).map_err(|_| {
            self.cannot("use", &path.escape_debug().to_string(), "its name holds a control character")
        })
    }

    /// Runs `request` on the key of `path`, and words its failure.
    fn ask<T>(
        &self,
        action: &str,
        path: &str,
        request: impl AsyncFnOnce(&AmazonS3, &Path) -> object_store::Result<T>,
    ) -> Result<T> {
        let answer = self.network.wait(request(&self.store, &self.key(path)?));
        answer.map_err(|error| self.cannot(action, path, cause::of(&error)))
    }

    fn cannot(&self, action: &str, path: &str, cause: impl Display) -> Error {
        Error::io(action, self.display(path), cause)
    }
}

/// Makes the first request. Later ones are retried for minutes, but this one must find a wrong
/// endpoint or key quickly: if it is slow, the same without retries tells why.
async fn greet(builder: AmazonS3Builder, prefix: &str) -> Result<AmazonS3, String> {
    let store = builder.clone().build().map_err(|error| cause::of(&error))?;
    let once = async {
        tokio::time::sleep(Duration::from_millis(500)).await;
        let store =
            builder.clone().with_retry(RetryConfig { max_retries: 1, ..RetryConfig::default() }).build()?;
        first_keys(&store, prefix).await
    };
    let answer =
        async { future::select(pin!(first_keys(&store, prefix)), pin!(once)).await.factor_first().0 };
    match tokio::time::timeout(FIRST_ANSWER, answer).await {
        Ok(Ok(_)) => Ok(store),
        Ok(Err(error)) if cause::is_denied(&error) => Ok(store),
        _ if config::lacks_keys(&builder) && !has_keys_by_now(&store).await => Err(cause::NO_KEYS.to_owned()),
        Ok(Err(error)) if error.to_string().contains("<Code>") => Err(cause::of(&error)),
        Ok(Err(error)) => Err(format!("{}; check AWS_ENDPOINT_URL and AWS_REGION", cause::of(&error))),
        Err(_) => Err(format!("no answer in {FIRST_ANSWER:?}; check AWS_ENDPOINT_URL and AWS_REGION")),
    }
}

async fn has_keys_by_now(store: &AmazonS3) -> bool {
    tokio::time::timeout(Duration::from_millis(200), store.credentials().get_credential())
        .await
        .is_ok_and(|keys| keys.is_ok())
}

async fn first_keys(store: &AmazonS3, prefix: &str) -> object_store::Result<ListResult> {
    let options = PaginatedListOptions { max_keys: Some(2), ..PaginatedListOptions::default() };
    Ok(store.list_paginated(Some(prefix), options).await?.result)
}

async fn is_directory(store: &AmazonS3, key: &Path) -> object_store::Result<bool> {
    Ok(key.is_root() || !first_keys(store, &format!("{key}/")).await?.objects.is_empty())
}

/// The key that ends in `/`, by which Hadoop and the AWS console keep an empty directory. Listings
/// give it without the `/`.
fn marker(directory: &Path) -> Path {
    directory.clone().join("")
}

fn describe(object: &ObjectMeta) -> Status {
    let mut status = Status::from(Kind::File(object.size));
    status.modified = Some(object.last_modified.into());
    status
}

impl FileSystem for S3 {
    fn kind(&self, path: &str) -> Result<Option<Kind>> {
        Ok(self.status(path)?.map(|status| status.kind))
    }

    fn list(&self, directory: &str) -> Result<Vec<(String, Kind)>> {
        self.list_statuses(directory).map(kinds)
    }

    fn open(&self, path: &str, offset: u64) -> Result<Box<dyn Read + Send>> {
        self.open_range(path, offset..u64::MAX)
    }

    fn open_range(
        &self,
        path: &str,
        Range { start: offset, end }: Range<u64>,
    ) -> Result<Box<dyn Read + Send>> {
        let (object, start) = self.ask("read", path, async |store, key| {
            match store
                .get_opts(
                    key,
                    GetOptions::new().with_range(Some(offset..end.min(offset + FIRST_RANGE_BYTES))),
                )
                .await
            {
                Ok(answer) => Ok((answer.meta.clone(), answer.bytes().await?)),
                // No range starts at the end of an object.
                Err(error) => match store.head(key).await {
                    Ok(object) if object.size <= offset => Ok((object, bytes::Bytes::new())),
                    _ => Err(error),
                },
            }
        })?;
        let (store, rest) = (self.store.clone(), offset + start.len() as u64..end.min(object.size));
        let rest = RangeReader::new(self.network, rest, move |range| {
            let options = GetOptions::new().with_range(Some(range)).with_if_match(object.e_tag.clone());
            let (store, key) = (store.clone(), object.location.clone());
            let answer = stream::once(async move { store.get_opts(&key, options).await });
            answer.map_ok(|answer| answer.into_stream()).try_flatten().map_err(cause::as_io).boxed()
        });
        Ok(Box::new(Cursor::new(start).chain(rest)))
    }

    fn create(&self, path: &str) -> Result<Box<dyn FileWriter>> {
        Ok(Box::new(Writer::new(self, path)?))
    }

    fn concatenate(&self, target: &str, _: &str, _: u64) -> Result {
        Err(self.cannot("write", target, NO_RENAME))
    }

    fn make_directory(&self, path: &str) -> Result {
        match self.kind(path)? {
            Some(Kind::Directory) => Ok(()),
            Some(_) => Err(self.cannot("create", path, "it is a file")),
            None => self
                .ask("create", path, async |store, key| store.put(&marker(key), "".into()).await)
                .map(drop),
        }
    }

    fn remove_empty_directory(&self, path: &str) -> Result {
        if !self.list(path)?.is_empty() {
            return Err(self.cannot("remove", path, "it is not empty"));
        }
        self.ask("remove", path, async |store, key| store.delete(&marker(key)).await)
    }

    fn rename(&self, from: &str, _: &str) -> Result {
        Err(self.cannot("move", from, NO_RENAME))
    }

    fn remove(&self, path: &str) -> Result {
        self.ask("remove", path, async |store, key| {
            let mut keys = Vec::new();
            let mut below = store.list(Some(key));
            while let Some(object) = below.try_next().await? {
                keys.extend((object.size == 0).then(|| marker(&object.location)));
                keys.push(object.location);
            }
            // Some servers keep real directories, which must be emptied before they go.
            let keys = keys.into_iter().rev().chain([key.clone()]).map(Ok);
            store.delete_stream(stream::iter(keys).boxed()).try_for_each(|_| future::ok(())).await
        })
    }

    fn lock(&self, path: &str) -> Result<Option<Box<dyn Any + Send>>> {
        Ok(Lease::take(Arc::new(self.clone()), path)?.map(|lease| Box::new(lease) as _))
    }

    fn display(&self, path: &str) -> String {
        format!("{}{}", self.root, normalize(path))
    }

    fn uploads(&self) -> Option<&dyn Uploads> {
        Some(self)
    }

    fn status(&self, path: &str) -> Result<Option<Status>> {
        self.ask("read", path, async |store, key| {
            let object = match if key.is_root() { None } else { Some(store.head(key).await) } {
                None | Some(Err(object_store::Error::NotFound { .. })) => None,
                Some(object) => Some(object?),
            };
            // Some tools mark a directory with an empty object of the same name.
            if object.as_ref().is_none_or(|object| object.size == 0) && is_directory(store, key).await? {
                return Ok(Some(Kind::Directory.into()));
            }
            Ok(object.as_ref().map(describe))
        })
    }

    fn list_statuses(&self, directory: &str) -> Result<Vec<(String, Status)>> {
        let key = self.key(directory)?;
        let listed =
            self.ask("list", directory, async |store, key| store.list_with_delimiter(Some(key)).await)?;
        let name = |path: &Path| path.filename().filter(|_| *path != key).map(str::to_owned);
        let mut entries = BTreeMap::from_iter(
            listed.objects.iter().filter_map(|it| Some((name(&it.location)?, describe(it)))),
        );
        for name in listed.common_prefixes.iter().filter_map(name) {
            if let Some(Status { kind: Kind::File(1..), .. }) =
                entries.insert(name.clone(), Kind::Directory.into())
            {
                return Err(self.cannot(
                    "list",
                    directory,
                    format_args!("`{name}` is both a file and a directory"),
                ));
            }
        }
        Ok(entries.into_iter().collect())
    }

    fn try_copy(&self, from: &str, to: &str) -> Result<bool> {
        let target = self.key(to)?;
        self.ask("copy", from, async |store, source| match store.head(source).await?.size {
            ..=MAX_COPY_BYTES => store.copy(source, &target).await.map(|()| true),
            _ => Ok(false),
        })
    }

    fn try_measure(&self, path: &str) -> Result<Option<Usage>> {
        if self.kind(path)? != Some(Kind::Directory) {
            return Ok(None);
        }
        let add = |sum: u64, object: ObjectMeta| future::ok(sum + object.size);
        let bytes =
            self.ask("measure", path, async |store, key| store.list(Some(key)).try_fold(0, add).await)?;
        Ok(Some(Usage { bytes, stored_bytes: bytes }))
    }
}
