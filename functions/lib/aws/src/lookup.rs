//! Answers the readers' questions about the account.

use async_trait::async_trait;
use aws_sdk_ec2::types::VpcCidrBlockStateCode;
use aws_sdk_kms::types::KeySpec;
use stackdrop_formats::lookup::{
    Bucket, Found, Home, Image, KmsKey, Lookup, PENDING_STAGE, StoredSecret, Subnet,
};

use crate::AwsCloud;
use crate::ec2::filter;
use crate::kind::{AwsError, OrAbsent, owned};
use crate::s3::place::locate;
use crate::secretsmanager::{current_version, describe, version_at};

#[async_trait]
impl Lookup for AwsCloud {
    fn home(&self) -> &Home {
        &self.home
    }

    async fn zones(&self, region: &str) -> Found<Vec<String>> {
        if region != self.home.region {
            // A misspelt region has no endpoint to ask.
            let regions = self
                .regions
                .for_reads(&self.home.region)
                .ec2()
                .describe_regions()
                .send()
                .await
                .map_err(AwsError::from)?;
            if regions.regions().iter().all(|known| known.region_name() != Some(region)) {
                return Ok(None);
            }
        }
        let zones = self
            .regions
            .for_reads(region)
            .ec2()
            .describe_availability_zones()
            .send()
            .await
            .map_err(AwsError::from)?;
        Ok(Some(zones.availability_zones().iter().map(|zone| owned(zone.zone_name())).collect()))
    }

    async fn key(&self, region: &str, key: &str) -> Found<KmsKey> {
        let reply = self
            .regions
            .for_reads(region)
            .kms()
            .describe_key()
            .key_id(key)
            .send()
            .await
            .or_absent()?;
        Ok(reply.and_then(|reply| reply.key_metadata).map(|key| KmsKey {
            arn: owned(key.arn()),
            state: owned(key.key_state().map(|state| state.as_str())),
            symmetric: key.key_spec().is_none_or(|spec| *spec == KeySpec::SymmetricDefault),
        }))
    }

    async fn subnet(&self, region: &str, id: &str) -> Found<Subnet> {
        let aws = self.regions.for_reads(region);
        let reply = aws
            .ec2()
            .describe_subnets()
            .filters(filter("subnet-id", [id]))
            .send()
            .await
            .map_err(AwsError::from)?;
        let Some(subnet) = reply.subnets().first() else { return Ok(None) };
        let vpc = owned(subnet.vpc_id());
        let reply = aws.ec2().describe_vpcs().vpc_ids(&vpc).send().await.map_err(AwsError::from)?;
        let blocks = reply.vpcs().iter().flat_map(|vpc| vpc.cidr_block_association_set());
        let blocks = blocks.filter(|block| {
            block.cidr_block_state().and_then(|state| state.state())
                == Some(&VpcCidrBlockStateCode::Associated)
        });
        Ok(Some(Subnet {
            vpc,
            zone: owned(subnet.availability_zone()),
            vpc_blocks: blocks.map(|block| owned(block.cidr_block())).collect(),
        }))
    }

    async fn vpc_of_group(&self, region: &str, id: &str) -> Found<String> {
        let aws = self.regions.for_reads(region);
        let reply = aws
            .ec2()
            .describe_security_groups()
            .filters(filter("group-id", [id]))
            .send()
            .await
            .map_err(AwsError::from)?;
        Ok(reply.security_groups().first().map(|group| owned(group.vpc_id())))
    }

    async fn parameter(&self, region: &str, name: &str) -> Found<String> {
        let reply = self
            .regions
            .for_reads(region)
            .ssm()
            .get_parameter()
            .name(name)
            .send()
            .await
            .or_absent()?;
        Ok(reply.and_then(|reply| reply.parameter?.value))
    }

    async fn image(&self, region: &str, id: &str) -> Found<Image> {
        let aws = self.regions.for_reads(region);
        let reply = aws
            .ec2()
            .describe_images()
            .filters(filter("image-id", [id]))
            .include_deprecated(true)
            .send()
            .await
            .map_err(AwsError::from)?;
        Ok(reply.images().first().map(|image| Image {
            id: id.to_owned(),
            root_device: owned(image.root_device_name()),
            architecture: owned(image.architecture().map(|architecture| architecture.as_str())),
        }))
    }

    async fn architectures(&self, region: &str, instance_type: &str) -> Found<Vec<String>> {
        let aws = self.regions.for_reads(region);
        let reply = match aws
            .ec2()
            .describe_instance_types()
            .instance_types(instance_type.into())
            .send()
            .await
            .map_err(AwsError::from)
        {
            Err(AwsError(fault)) if fault.code.starts_with("InvalidInstanceType") => {
                return Ok(None);
            }
            reply => reply?,
        };
        let processor = reply.instance_types().first().and_then(|info| info.processor_info());
        Ok(processor.map(|processor| {
            processor
                .supported_architectures()
                .iter()
                .map(|name| name.as_str().to_owned())
                .collect()
        }))
    }

    async fn secret(&self, region: &str, name: &str) -> Found<()> {
        Ok(describe(&self.regions.for_reads(region), name).await?.map(drop))
    }

    async fn own_secret(&self, region: &str, name: &str) -> Found<StoredSecret> {
        let secret = describe(&self.regions.for_reads(region).installation(region), name).await?;
        Ok(secret.map(|secret| StoredSecret {
            current: current_version(&secret),
            pending: version_at(&secret, PENDING_STAGE),
            kms_key: secret.kms_key_id,
        }))
    }

    async fn role(&self, name: &str) -> Found<()> {
        let aws = self.regions.for_reads(&self.home.region);
        Ok(aws.iam().get_role().role_name(name).send().await.or_absent()?.map(drop))
    }

    async fn policy(&self, region: &str, arn: &str) -> Found<()> {
        Ok(self
            .regions
            .for_reads(region)
            .iam()
            .get_policy()
            .policy_arn(arn)
            .send()
            .await
            .or_absent()?
            .map(drop))
    }

    async fn bucket(&self, region: &str, name: &str) -> Found<Bucket> {
        Ok(locate(&self.regions.for_reads(region), name).await?)
    }
}
