//! `install`: uploads the code and the template, deploys them, and sees a function answer.

mod cloudformation;
mod package;
pub mod uninstall;

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail};
use aws_config::SdkConfig;
use aws_sdk_cloudformation::types::Stack;
use aws_sdk_s3::error::{ProvideErrorMetadata, SdkError};
use stackdrop_backend::{Teams, describe};
use stackdrop_model::digest;

use self::package::Package;
use crate::Exit;
use crate::arguments::InstallOptions;
use crate::session::{aws_config, find_installation, outputs};
use crate::terminal::{confirm, say, table, warn};

const TEMPLATE: &str = include_str!("../../../template.yaml");

type Parameters = BTreeMap<String, String>;

fn failed<E: ProvideErrorMetadata + std::error::Error + 'static>(
    doing: &str,
) -> impl FnOnce(SdkError<E>) -> anyhow::Error {
    move |error| anyhow!("{doing}: {}", describe(&error))
}

/// The names that one of the template's top-level sections declares.
fn declared(section: &str) -> Vec<&'static str> {
    let lines = TEMPLATE.lines().skip_while(|line| line.strip_suffix(':') != Some(section)).skip(1);
    let body = lines.take_while(|line| line.is_empty() || line.starts_with(' '));
    body.filter_map(|line| line.strip_prefix("  ")?.strip_suffix(':'))
        .filter(|name| name.chars().all(char::is_alphanumeric))
        .collect()
}

pub async fn install(options: &InstallOptions) -> Result<Exit> {
    let config = aws_config().await?;
    let region = config.region().context("no AWS region is set")?.to_string();
    let identity = aws_sdk_sts::Client::new(&config)
        .get_caller_identity()
        .send()
        .await
        .map_err(failed("finding the AWS account"))?;
    let account = identity.account().context("AWS did not name the account")?;
    let existing = find_installation(&config).await?;
    let package = Package::build(options.function_zip.as_deref(), options.functions_run_here)?;

    let code_bucket = format!("stackdrop-code-{account}-{region}");
    let code_key = format!("{}.zip", digest(&package.zip));
    let ours = [
        ("BucketName", options.bucket.as_str()),
        ("CodeBucket", &code_bucket),
        ("CodeKey", &code_key),
        ("Architecture", package.architecture),
        ("TeamRoles", ""),
        ("TeamReadRoles", ""),
    ];
    let mut parameters = parameters(existing.as_ref(), options, &ours)?;
    // The template cannot read JSON, so it is given the roles to allow as lists.
    let teams = Teams::parse(parameters.get("Teams").map_or("{}", String::as_str), account)
        .map_err(|problem| anyhow!(problem))?;
    let (roles, readers): (Vec<_>, Vec<_>) =
        teams.0.into_values().map(|team| (team.role, team.read_role)).unzip();
    parameters.extend([
        ("TeamRoles".into(), roles.join(",")),
        ("TeamReadRoles".into(), readers.join(",")),
    ]);

    let verb = if existing.as_ref().is_some_and(|stack| !outputs(stack).is_empty()) {
        "Upgrade"
    } else {
        "Install"
    };
    say(format!("{verb} stackdrop in account {account}, region {region}"));
    if options.dry_run {
        say(table(parameters.iter().map(|(name, value)| [format!("  {name}"), value.clone()])));
        say(format!(
            "Resources: {}\nThis was a dry run, and nothing was changed.",
            declared("Resources").join(", ")
        ));
        return Ok(Exit::Success);
    }
    if !options.yes && !confirm("Go ahead?")? {
        bail!("nothing was changed; pass --yes to go ahead without being asked");
    }

    warn(format!(
        "Uploading the functions ({} MiB, {})",
        package.zip.len() >> 20,
        package.architecture
    ));
    let template_key = format!("{}.yaml", digest(TEMPLATE));
    upload_code(
        &config,
        account,
        &code_bucket,
        [(&code_key, package.zip), (&template_key, TEMPLATE.into())],
    )
    .await?;
    let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
    let template_url = format!("https://s3.{region}.{domain}/{code_bucket}/{template_key}");
    warn("Deploying through CloudFormation");
    let stack = cloudformation::deploy(&config, existing, &template_url, parameters).await?;
    see_answer(&config, &stack).await?;
    say(format!(
        "Installed. Upload a file to s3://{}/stacks/, or run `stackdrop apply FILE`.",
        options.bucket
    ));
    Ok(Exit::Success)
}

/// An upgrade keeps each parameter that is not given again.
fn parameters(
    existing: Option<&Stack>,
    options: &InstallOptions,
    ours: &[(&str, &str)],
) -> Result<Parameters> {
    let known = declared("Parameters");
    let settable: Vec<_> =
        known.iter().copied().filter(|name| ours.iter().all(|(own, _)| own != name)).collect();
    if let Some((name, _)) =
        options.parameter.iter().find(|(name, _)| !settable.contains(&name.as_str()))
    {
        bail!("{name} is not a parameter that can be set; those are {}", settable.join(", "));
    }
    let working = existing.filter(|stack| !outputs(stack).is_empty());
    let previous = working
        .iter()
        .flat_map(|stack| stack.parameters())
        .filter_map(|old| old.parameter_key.clone().zip(old.parameter_value.clone()));
    let mut parameters: Parameters =
        previous.filter(|(name, _)| known.contains(&name.as_str())).collect();
    if let Some(bucket) = parameters.get("BucketName").filter(|bucket| **bucket != options.bucket) {
        bail!(
            "stackdrop is installed here with the bucket {bucket}, which holds its stacks' history; pass --bucket {bucket}"
        );
    }
    parameters.extend(options.parameter.iter().cloned());
    parameters.extend(ours.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())));
    Ok(parameters)
}

/// A new bucket is private and encrypted. The owner is named, since anyone could take the name first.
async fn upload_code(
    config: &SdkConfig,
    account: &str,
    bucket: &str,
    objects: [(&str, Vec<u8>); 2],
) -> Result<()> {
    let s3 = aws_sdk_s3::Client::new(config);
    if s3.head_bucket().bucket(bucket).expected_bucket_owner(account).send().await.is_err() {
        let location =
            config.region().and_then(|region| stackdrop_aws::bucket_location(region.as_ref()));
        s3.create_bucket()
            .bucket(bucket)
            .set_create_bucket_configuration(location)
            .send()
            .await
            .map_err(failed("making the code bucket"))?;
    }
    for (key, bytes) in objects {
        if s3
            .head_object()
            .bucket(bucket)
            .key(key)
            .expected_bucket_owner(account)
            .send()
            .await
            .is_err()
        {
            s3.put_object()
                .bucket(bucket)
                .key(key)
                .expected_bucket_owner(account)
                .body(bytes.into())
                .send()
                .await
                .map_err(failed("uploading the code"))?;
        }
    }
    Ok(())
}

/// The sweep reads the table and a queue, and is harmless at any time.
async fn see_answer(config: &SdkConfig, stack: &Stack) -> Result<()> {
    let function = *outputs(stack)
        .get("SweepFunction")
        .context("the installation does not name its functions")?;
    let call = aws_sdk_lambda::Client::new(config)
        .invoke()
        .function_name(function)
        .payload(b"{}".to_vec().into());
    let reply = call.send().await.map_err(failed("calling a function"))?;
    if reply.function_error().is_some() {
        bail!(
            "the functions are deployed but do not work: {}",
            String::from_utf8_lossy(reply.payload().map_or(&[], AsRef::as_ref))
        );
    }
    Ok(())
}
