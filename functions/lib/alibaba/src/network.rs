//! `ALIYUN::ECS::VPC` and `ALIYUN::ECS::VSwitch`

use crate::kind::*;
use crate::rpc::{Listing, TAG, creating};

properties! {
    Vpc {
        cidr_block: Option<String>,
        vpc_name: Option<String>,
        description: Option<String>,
        resource_group_id: Option<String>,
    }

    VSwitch {
        vpc_id: String,
        zone_id: String,
        cidr_block: String,
        v_switch_name: Option<String>,
        description: Option<String>,
    }
}

const VPCS: Listing = Listing {
    product: Product::Vpc,
    describe: "DescribeVpcs",
    name: "Vpc",
    tag_type: "VPC",
    untag: "UnTagResources",
};
const SWITCHES: Listing =
    Listing { describe: "DescribeVSwitches", name: "VSwitch", tag_type: "VSWITCH", ..VPCS };

fn live<K>(found: &Value, id: &str, spec: K) -> Live<K> {
    let condition = pending_if(found["Status"] != "Available");
    Live { condition, ..Live::new(found[id].as_str(), spec, read_tags(&found["Tags"]["Tag"], TAG)) }
}

#[async_trait]
impl Kind<Alibaba> for Vpc {
    const SCHEMA: Schema = Schema {
        replaces: &["CidrBlock", "ResourceGroupId"],
        computed: &["CidrBlock", "ResourceGroupId"],
        seconds_to_ready: 5,
        ..schema("ALIYUN::ECS::VPC", Identity::Token)
    };

    async fn read(client: &Alibaba, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let found = VPCS.find(client, subjects).await?;
        Ok(Vec::from_iter(found.iter().map(|vpc| {
            let [cidr_block, vpc_name, description, resource_group_id] =
                ["CidrBlock", "VpcName", "Description", "ResourceGroupId"]
                    .map(|name| text(&vpc[name]));
            live(vpc, "VpcId", Self { cidr_block, vpc_name, description, resource_group_id })
                .output("VpcName", Some(vpc["VpcName"].as_str().unwrap_or_default()))
                .output("VRouterId", vpc["VRouterId"].as_str())
                .output("RouteTableId", vpc["RouterTableIds"]["RouterTableIds"][0].as_str())
        })))
    }

    async fn create(client: &Alibaba, subject: &Subject<Self>) -> Result<Created> {
        created(&client.rpc(Product::Vpc, "CreateVpc", creating(subject)).await?["VpcId"])
    }

    async fn update(client: &Alibaba, id: &str, spec: &Self, _: &Update<Self>) -> Result {
        let [name, description] =
            [&spec.vpc_name, &spec.description].map(|text| text.clone().unwrap_or_default());
        client
            .rpc(
                Product::Vpc,
                "ModifyVpcAttribute",
                json!({"VpcId": id, "VpcName": name, "Description": description}),
            )
            .await
            .map(drop)
    }

    async fn retag(client: &Alibaba, id: &str, retag: &Retag) -> Result {
        VPCS.retag(client, id, retag).await
    }

    async fn delete(client: &Alibaba, id: &str, _: &Self) -> Result {
        client.rpc(Product::Vpc, "DeleteVpc", json!({"VpcId": id})).await.map(drop)
    }
}

#[async_trait]
impl Kind<Alibaba> for VSwitch {
    const SCHEMA: Schema = Schema {
        replaces: &["VpcId", "ZoneId", "CidrBlock"],
        unique: &["VpcId"],
        exclusive_block: Some("CidrBlock"),
        seconds_to_ready: 5,
        ..schema("ALIYUN::ECS::VSwitch", Identity::Token)
    };

    async fn read(client: &Alibaba, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let found = SWITCHES.find(client, subjects).await?;
        Ok(Vec::from_iter(found.iter().map(|switch| {
            let [vpc_id, zone_id, cidr_block] = ["VpcId", "ZoneId", "CidrBlock"]
                .map(|name| text(&switch[name]).unwrap_or_default());
            let [v_switch_name, description] =
                ["VSwitchName", "Description"].map(|name| text(&switch[name]));
            live(
                switch,
                "VSwitchId",
                Self { vpc_id, zone_id, cidr_block, v_switch_name, description },
            )
            .output("CidrBlock", switch["CidrBlock"].as_str())
            .output("VSwitchName", Some(switch["VSwitchName"].as_str().unwrap_or_default()))
        })))
    }

    async fn create(client: &Alibaba, subject: &Subject<Self>) -> Result<Created> {
        created(&client.rpc(Product::Vpc, "CreateVSwitch", creating(subject)).await?["VSwitchId"])
    }

    async fn update(client: &Alibaba, id: &str, spec: &Self, _: &Update<Self>) -> Result {
        let [name, description] =
            [&spec.v_switch_name, &spec.description].map(|text| text.clone().unwrap_or_default());
        let parameters = json!({"VSwitchId": id, "VSwitchName": name, "Description": description});
        client.rpc(Product::Vpc, "ModifyVSwitchAttribute", parameters).await.map(drop)
    }

    async fn retag(client: &Alibaba, id: &str, retag: &Retag) -> Result {
        SWITCHES.retag(client, id, retag).await
    }

    async fn delete(client: &Alibaba, id: &str, _: &Self) -> Result {
        client.rpc(Product::Vpc, "DeleteVSwitch", json!({"VSwitchId": id})).await.map(drop)
    }
}
