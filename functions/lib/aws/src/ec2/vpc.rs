//! `ec2/VPC`

use aws_sdk_ec2::types::{self as sdk, ResourceType, VpcAttributeName as Attribute, VpcState};

use super::blockers::Holders;
use super::{by_id_or_token, flag, read_tags, tagged};
use crate::kind::*;

const IPV6_ASSOCIATION: &str = "ipv6AssociationId";

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Vpc {
    cidr_block: String,
    instance_tenancy: Option<String>,
    assign_generated_ipv6_cidr_block: bool,
    enable_dns_hostnames: bool,
    enable_dns_support: Option<bool>,
    enable_network_address_usage_metrics: Option<bool>,
}

async fn is_on(aws: &Aws, vpc: &sdk::Vpc, name: Attribute) -> Result<bool> {
    let call = aws.ec2().describe_vpc_attribute().set_vpc_id(vpc.vpc_id.clone());
    let reply = call.attribute(name.clone()).send().await?;
    let attribute = match name {
        Attribute::EnableDnsHostnames => reply.enable_dns_hostnames,
        Attribute::EnableDnsSupport => reply.enable_dns_support,
        _ => reply.enable_network_address_usage_metrics,
    };
    Ok(attribute.and_then(|attribute| attribute.value) == Some(true))
}

async fn live(aws: &Aws, vpc: sdk::Vpc, with_metrics: bool, is_new: bool) -> Result<Live<Vpc>> {
    let attribute = async |name, default| match is_new {
        true => Ok(default),
        false => is_on(aws, &vpc, name).await,
    };
    let metrics =
        with_metrics.then(|| attribute(Attribute::EnableNetworkAddressUsageMetrics, false));
    let (hostnames, support, metrics) = futures::join!(
        attribute(Attribute::EnableDnsHostnames, false),
        attribute(Attribute::EnableDnsSupport, true),
        futures::future::OptionFuture::from(metrics)
    );
    let ipv6 = vpc.ipv6_cidr_block_association_set().iter().find_map(|block| {
        let state = block.ipv6_cidr_block_state()?.state()?.as_str();
        state.starts_with("associat").then_some((block, state == "associating"))
    });
    let spec = Vpc {
        cidr_block: owned(vpc.cidr_block()),
        instance_tenancy: word(vpc.instance_tenancy()),
        assign_generated_ipv6_cidr_block: ipv6.is_some(),
        enable_dns_hostnames: hostnames?,
        enable_dns_support: Some(support?),
        enable_network_address_usage_metrics: metrics.transpose()?,
    };
    let pending =
        vpc.state() == Some(&VpcState::Pending) || ipv6.is_some_and(|(_, pending)| pending);
    Ok(Live {
        condition: pending_if(pending),
        ..Live::new(vpc.vpc_id(), spec, read_tags(vpc.tags()))
    }
    .output("arn", Some(&aws.arn("ec2", &format!("vpc/{}", owned(vpc.vpc_id())))))
    .output("cidrBlock", vpc.cidr_block())
    .output("ipv6CidrBlock", ipv6.and_then(|(block, _)| block.ipv6_cidr_block()))
    .output(IPV6_ASSOCIATION, ipv6.and_then(|(block, _)| block.association_id())))
}

#[async_trait]
impl Kind<Aws> for Vpc {
    const SCHEMA: Schema = Schema {
        replaces: &["cidrBlock", "instanceTenancy"],
        computed: &["enableNetworkAddressUsageMetrics"],
        retags_together: true,
        manifest: Some(Manifest {
            passed_over: &[("ipv6CidrBlock", None), ("ipv6CidrBlockNetworkBorderGroup", None)],
            ..Manifest::new(1, Naming::Assigned).assuming(&[("ipv6NetmaskLength", "0")])
        }),
        terraform: Some("aws_vpc"),
        ..Schema::new("ec2/VPC", Identity::Tag)
    };

    fn tidy(&mut self) {
        tidy_block(&mut self.cidr_block);
        self.enable_dns_support.get_or_insert(true);
        self.instance_tenancy.take_if(|tenancy| tenancy == "default");
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let with_metrics = subjects
            .iter()
            .any(|subject| subject.spec.enable_network_address_usage_metrics.is_some());
        let vpcs = describe!(aws, describe_vpcs, by_id_or_token("vpc-id", subjects));
        let are_new = subjects.iter().all(|subject| subject.is_new);
        each(vpcs, |vpc| live(aws, vpc, with_metrics, are_new)).await
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        let call = aws
            .ec2()
            .create_vpc()
            .cidr_block(&spec.cidr_block)
            .set_instance_tenancy(spec.instance_tenancy.put())
            .set_amazon_provided_ipv6_cidr_block(
                spec.assign_generated_ipv6_cidr_block.then_some(true),
            );
        let reply = call.tag_specifications(tagged(ResourceType::Vpc, tags)).send().await?;
        created(reply.vpc().and_then(|vpc| vpc.vpc_id()))
    }

    async fn update(aws: &Aws, id: &str, spec: &Self, update: &Update<Self>) -> Result {
        // One attribute to a call, and host names need DNS support.
        let modify = || aws.ec2().modify_vpc_attribute().vpc_id(id);
        if update.touches(&["enableDnsSupport"]) {
            modify()
                .enable_dns_support(flag(spec.enable_dns_support != Some(false)))
                .send()
                .await?;
        }
        if update.touches(&["enableDnsHostnames"]) {
            modify().enable_dns_hostnames(flag(spec.enable_dns_hostnames)).send().await?;
        }
        if update.touches(&["enableNetworkAddressUsageMetrics"]) {
            let on = flag(spec.enable_network_address_usage_metrics == Some(true));
            modify().enable_network_address_usage_metrics(on).send().await?;
        }
        match (spec.assign_generated_ipv6_cidr_block, update.outputs.get(IPV6_ASSOCIATION)) {
            (true, None) => {
                let call = aws.ec2().associate_vpc_cidr_block().vpc_id(id);
                call.amazon_provided_ipv6_cidr_block(true).send().await?;
            }
            (false, Some(association)) if update.touches(&["assignGeneratedIpv6CidrBlock"]) => {
                aws.ec2().disassociate_vpc_cidr_block().association_id(association).send().await?;
            }
            _ => {}
        }
        Ok(())
    }

    async fn retag_all(aws: &Aws, ids: &[&str], retag: &Retag) -> Result {
        super::retag(aws, ids, retag).await
    }

    async fn delete(aws: &Aws, id: &str, _: &Self) -> Result {
        Holders::of_vpc(id).explain(aws, aws.ec2().delete_vpc().vpc_id(id).send().await).await
    }
}
