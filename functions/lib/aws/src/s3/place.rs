//! Where a bucket is, and how to ask for one in a region.

use aws_sdk_s3::types::CreateBucketConfiguration;
use stackdrop_formats::lookup::Bucket;

use crate::kind::{Aws, OrAbsent, Result};

pub async fn locate(aws: &Aws, name: &str) -> Result<Option<Bucket>> {
    match aws.s3().head_bucket().bucket(name).expected_bucket_owner(&aws.home.account).send().await
    {
        Ok(reply) => Ok(Some(Bucket::Ours {
            region: reply.bucket_region.unwrap_or_else(|| aws.region.clone()),
        })),
        Err(error) => match error
            .raw_response()
            .map(|reply| (reply.status().as_u16(), reply.headers().get("x-amz-bucket-region")))
        {
            Some((301, Some(region))) => Ok(Some(Bucket::Ours { region: region.to_owned() })),
            Some((403, _)) => Ok(Some(Bucket::Anothers)),
            _ => Err(error).or_absent(),
        },
    }
}

/// What CreateBucket needs to be told in a region. It refuses to be told `us-east-1`.
pub fn location(region: &str) -> Option<CreateBucketConfiguration> {
    (region != "us-east-1")
        .then(|| CreateBucketConfiguration::builder().location_constraint(region.into()).build())
}
