//! What every AWS kind imports.

pub use async_trait::async_trait;
pub use serde::{Deserialize, Serialize};
pub use stackdrop_engine::kind::*;

pub use crate::blocks::{Put, take};
pub use crate::clients::Aws;
pub use crate::error::{AwsError, OrAbsent, Result, given, reclassify, tolerate};

#[async_trait]
impl Client for Aws {
    type Error = AwsError;

    async fn reveal(&self, secret: &SecretRef) -> Result<String, Fault> {
        Ok(crate::secretsmanager::reveal(self, secret).await?)
    }
}

pub fn created(id: Option<&str>) -> Result<Created> {
    Ok(Created { physical_id: given(id)?.to_owned(), outputs: Outputs::new() })
}

/// The tags of something that outlives a resource, such as its snapshot.
pub fn left_by<K>(subject: &Subject<K>) -> Tags {
    let stack = subject.tags.get_key_value(stackdrop_model::record::STACK_TAG);
    let mut tags = Tags::from_iter(stack.map(|(key, stack)| (key.clone(), stack.clone())));
    tags.insert("stackdrop:left-by".into(), id_of(subject).into());
    tags
}

/// A failed state, with what to do about it. AWS ends only some causes with a full stop.
pub fn failure(cause: &str, remedy: &str) -> Condition {
    Condition::Failed(format!("{}. {remedy}", cause.trim_end_matches('.')))
}

/// The SDKs make every member optional, even those that AWS always sends.
pub fn owned(text: Option<&str>) -> String {
    text.unwrap_or_default().to_owned()
}

/// For optional text, where AWS may send an empty string for none.
pub fn nonempty(text: Option<&str>) -> Option<String> {
    text.filter(|text| !text.is_empty()).map(str::to_owned)
}

/// One of the SDK's enums, as a field's text.
pub fn word(choice: Option<&impl ToString>) -> Option<String> {
    choice.map(ToString::to_string)
}

/// Writes a CIDR block as EC2 gives it back.
pub fn tidy_block(block: &mut String) {
    if let Ok(parsed) = block.parse::<ipnet::IpNet>() {
        *block = parsed.trunc().to_string();
    }
}

/// The engine's `each`, with AWS's error, so that a closure's `?` knows what to make.
pub async fn each<I, T, F: Future<Output = Result<T>>>(
    items: impl IntoIterator<Item = I>,
    call: impl FnMut(I) -> F,
) -> Result<Vec<T>> {
    stackdrop_engine::kind::each(items, call).await
}

/// [`each`], less the calls that found nothing.
pub async fn each_found<I, T, F: Future<Output = Result<Option<T>>>>(
    items: impl IntoIterator<Item = I>,
    call: impl FnMut(I) -> F,
) -> Result<Vec<T>> {
    Ok(each(items, call).await?.into_iter().flatten().collect())
}
