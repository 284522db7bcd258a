//! The endpoint, region and keys: from the `AWS_*` variables, and then from the profile in `~/.aws`.

use std::env;
use std::path::PathBuf;

use ini::{Ini, ParseOption};
use object_store::ClientConfigKey;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};

/// What only the AWS command can turn into keys.
const INDIRECT_LOGINS: [&str; 4] = ["role_arn", "sso_session", "sso_start_url", "credential_process"];

/// Whether the keys would have to come from the instance that this runs on.
pub fn lacks_keys(builder: &AmazonS3Builder) -> bool {
    let sources = [
        Key::AccessKeyId,
        Key::WebIdentityTokenFile,
        Key::ContainerCredentialsRelativeUri,
        Key::ContainerCredentialsFullUri,
    ];
    let is_anonymous = builder.get_config_value(&Key::SkipSignature).is_some_and(|skip| skip != "false");
    !is_anonymous && sources.iter().all(|key| builder.get_config_value(key).is_none())
}

pub fn from_environment(bucket: &str) -> Result<AmazonS3Builder, String> {
    // Not `from_env`, which keeps empty values, and the CR that a file saved on Windows gives each.
    let names = env::vars_os()
        .filter_map(|(name, _)| name.into_string().ok())
        .filter(|name| name.starts_with("AWS_"));
    let given = names.filter_map(|name| Some((name.to_ascii_lowercase().parse().ok()?, variable(&name)?)));
    let builder = given.fold(AmazonS3Builder::new(), |builder, (key, value)| builder.with_config(key, value));
    let mut builder = builder.with_bucket_name(bucket);
    let profile = profile()?;
    let setting =
        |name: &str| profile.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value);
    let mut inherited = vec![(Key::Region, "region"), (Key::Endpoint, "endpoint_url")];
    if lacks_keys(&builder) {
        if let Some(login) = INDIRECT_LOGINS.into_iter().find(|login| setting(login).is_some()) {
            return Err(format!(
                "the AWS profile logs in by {login}; run `eval \"$(aws configure export-credentials --format env)\"` first"
            ));
        }
        inherited.push((Key::AccessKeyId, "aws_access_key_id"));
        inherited.push((Key::SecretAccessKey, "aws_secret_access_key"));
        inherited.push((Key::Token, "aws_session_token"));
    }
    for (key, name) in inherited {
        if let Some(value) = setting(name).filter(|_| builder.get_config_value(&key).is_none()) {
            builder = builder.with_config(key, value);
        }
    }
    if lacks_keys(&builder)
        && variable("AWS_EC2_METADATA_DISABLED").is_some_and(|off| off.eq_ignore_ascii_case("true"))
    {
        return Err(crate::cause::NO_KEYS.to_owned());
    }
    let endpoint = builder.get_config_value(&Key::S3Endpoint).or(builder.get_config_value(&Key::Endpoint));
    let client = |builder: AmazonS3Builder, key, value: &str| builder.with_config(Key::Client(key), value);
    match endpoint.as_deref().map(|endpoint| endpoint.split_once("://").map(|(scheme, _)| scheme)) {
        None | Some(Some("https")) => {}
        Some(Some("http")) => builder = client(builder, ClientConfigKey::AllowHttp, "true"),
        Some(_) => return Err("AWS_ENDPOINT_URL must start with https:// or http://".to_owned()),
    }
    // The default bounds a whole request to 30 s, which a part on a slow line exceeds.
    Ok(client(client(builder, ClientConfigKey::Timeout, "1h"), ClientConfigKey::ReadTimeout, "2m"))
}

/// The settings of the chosen profile, those of the credentials file first.
fn profile() -> Result<Vec<(String, String)>, String> {
    let chosen = variable("AWS_PROFILE");
    let name = chosen.as_deref().unwrap_or("default");
    let (mut settings, mut exists) = (Vec::new(), false);
    for (override_by, default) in
        [("AWS_SHARED_CREDENTIALS_FILE", "credentials"), ("AWS_CONFIG_FILE", "config")]
    {
        let file = variable(override_by)
            .map(PathBuf::from)
            .or_else(|| Some(env::home_dir()?.join(".aws").join(default)));
        let Some(file) = file.filter(|file| file.is_file()) else { continue };
        let literally = ParseOption { enabled_quote: false, enabled_escape: false, ..ParseOption::default() };
        let ini = Ini::load_from_file_opt(&file, literally).map_err(|error| match error {
            // Its message may quote a secret.
            ini::Error::Parse(error) => {
                format!("{}, line {}: this is no `name = value`", file.display(), error.line)
            }
            ini::Error::Io(error) => format!("cannot read {}: {error}", file.display()),
        })?;
        for section in [name.to_owned(), format!("profile {name}")]
            .into_iter()
            .filter_map(|name| ini.section(Some(name)))
        {
            settings.extend(section.iter().map(|(key, value)| (key.to_owned(), value.to_owned())));
            exists = true;
        }
    }
    match chosen.filter(|_| !exists) {
        Some(name) => {
            Err(format!("AWS_PROFILE names `{name}`, which is not in ~/.aws/credentials or ~/.aws/config"))
        }
        None => Ok(settings),
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
