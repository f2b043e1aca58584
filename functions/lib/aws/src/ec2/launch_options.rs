//! The blocks of fields that instances and launch templates share.

use aws_sdk_ec2::types as sdk;
use base64::prelude::{BASE64_STANDARD, Engine};

blocks! {
    CapacityReservation
        to [sdk::CapacityReservationSpecification, sdk::LaunchTemplateCapacityReservationSpecificationRequest]
        from [sdk::CapacityReservationSpecificationResponse, sdk::LaunchTemplateCapacityReservationSpecificationResponse]
    {
        capacity_reservation_preference: Option<String>,
        capacity_reservation_target: Option<ReservationTarget>,
    }

    ReservationTarget to [sdk::CapacityReservationTarget] from [sdk::CapacityReservationTargetResponse] {
        capacity_reservation_id: Option<String>,
        capacity_reservation_resource_group_arn: Option<String>,
    }

    CpuOptions
        to [sdk::CpuOptionsRequest, sdk::LaunchTemplateCpuOptionsRequest]
        from [sdk::CpuOptions, sdk::LaunchTemplateCpuOptions]
    {
        amd_sev_snp: Option<String>,
        core_count: Option<i32>,
        threads_per_core: Option<i32>,
    }

    Credits to [sdk::CreditSpecificationRequest] from [sdk::CreditSpecification] {
        cpu_credits: Option<String>,
    }

    Enclave
        to [sdk::EnclaveOptionsRequest, sdk::LaunchTemplateEnclaveOptionsRequest]
        from [sdk::EnclaveOptions, sdk::LaunchTemplateEnclaveOptions]
    {
        enabled: Option<bool>,
    }

    Maintenance
        to [sdk::InstanceMaintenanceOptionsRequest, sdk::LaunchTemplateInstanceMaintenanceOptionsRequest]
        from [sdk::InstanceMaintenanceOptions, sdk::LaunchTemplateInstanceMaintenanceOptions]
    {
        auto_recovery: Option<String>,
    }

    Market
        to [sdk::InstanceMarketOptionsRequest, sdk::LaunchTemplateInstanceMarketOptionsRequest]
        from [sdk::LaunchTemplateInstanceMarketOptions]
    {
        market_type: Option<String>,
        spot_options: Option<Spot>,
    }

    Spot
        to [sdk::SpotMarketOptions, sdk::LaunchTemplateSpotMarketOptionsRequest]
        from [sdk::LaunchTemplateSpotMarketOptions]
    {
        instance_interruption_behavior: Option<String>,
        max_price: Option<String>,
        spot_instance_type: Option<String>,
    }

    Metadata
        to [sdk::InstanceMetadataOptionsRequest, sdk::LaunchTemplateInstanceMetadataOptionsRequest]
        from [sdk::InstanceMetadataOptionsResponse, sdk::LaunchTemplateInstanceMetadataOptions]
    {
        http_endpoint: Option<String>,
        http_protocol_ipv6: Option<String>,
        http_put_response_hop_limit: Option<i32>,
        http_tokens: Option<String>,
        instance_metadata_tags: Option<String>,
    }

    PrivateDnsNames
        to [sdk::PrivateDnsNameOptionsRequest, sdk::LaunchTemplatePrivateDnsNameOptionsRequest]
        from [sdk::PrivateDnsNameOptionsResponse, sdk::LaunchTemplatePrivateDnsNameOptions]
    {
        enable_resource_name_dns_a_record: Option<bool>,
        enable_resource_name_dns_aaaa_record: Option<bool>,
        hostname_type: Option<String>,
    }

    Disk
        to [sdk::EbsBlockDevice, sdk::LaunchTemplateEbsBlockDeviceRequest]
        from [sdk::LaunchTemplateEbsBlockDevice]
    {
        delete_on_termination: Option<bool>,
        encrypted: Option<bool>,
        iops: Option<i32>,
        kms_key_id: Option<String>,
        snapshot_id: Option<String>,
        throughput: Option<i32>,
        volume_size: Option<i32>,
        volume_type: Option<String>,
    }
}

/// Keeps user data as text wherever it is text, so that a plan shows what changes.
pub fn tidy_user_data(text: &mut Option<String>, base64: &mut Option<String>) {
    if let Some(encoded) = base64 {
        encoded.retain(|c| !c.is_ascii_whitespace());
        if let Some(decoded) =
            BASE64_STANDARD.decode(&encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok())
        {
            (*text, *base64) = (Some(decoded), None);
        }
    }
    text.take_if(|text| text.is_empty());
}

pub fn check_user_data(text: &Option<String>, base64: &Option<String>) -> Result<(), String> {
    let decoded = base64.as_ref().map(|encoded| BASE64_STANDARD.decode(encoded)).transpose();
    let decoded = decoded.map_err(|_| "the user data must be encoded as base64")?;
    let size = decoded.map(|bytes| bytes.len()).or(text.as_ref().map(String::len)).unwrap_or(0);
    crate::kind::require(
        size <= 16 * 1024,
        "the user data passes EC2's limit of 16 KiB; have it fetch the rest",
    )
}

/// As the bytes that an instance is given.
pub fn user_data_bytes(text: &Option<String>, base64: &Option<String>) -> Vec<u8> {
    let encoded = encode_user_data(text, base64).unwrap_or_default();
    BASE64_STANDARD.decode(encoded).unwrap_or_default()
}

pub fn encode_user_data(text: &Option<String>, base64: &Option<String>) -> Option<String> {
    base64.clone().or(text.as_ref().map(|text| BASE64_STANDARD.encode(text)))
}
