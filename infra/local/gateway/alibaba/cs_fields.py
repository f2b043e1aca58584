"""The commonly used fields of the container service's larger requests.

A pool has three shapes in the SDK: on its own, inside CreateCluster, and when it is modified.
"""

from .shapes import fields, without
from .tagging import REST_TAGS

TAINTS = [fields("effect key value")]
MAINTENANCE_WINDOW = fields("duration maintenance_time recurrence weekly_period", booleans="enable")
OPERATION_POLICY = fields(cluster_auto_upgrade=fields("channel", booleans="enabled"))

AUTO_SCALING = fields(
    "eip_internet_charge_type type",
    integers="eip_bandwidth max_instances min_instances",
    booleans="enable is_bond_eip",
)
KUBERNETES_CONFIG = fields(
    "cpu_policy node_name_mode pre_user_data runtime runtime_version user_data",
    booleans="cms_enabled unschedulable",
    labels=REST_TAGS,
    taints=TAINTS,
)
MANAGEMENT = fields(
    booleans="auto_repair auto_upgrade auto_vul_fix enable",
    auto_repair_policy=fields(booleans="restart_node"),
    auto_upgrade_policy=fields(booleans="auto_upgrade_kubelet"),
    auto_vul_fix_policy=fields("vul_level", booleans="restart_node"),
    upgrade_config=fields(
        integers="max_unavailable surge surge_percentage", booleans="auto_upgrade"
    ),
)
DATA_DISK = fields(
    "auto_snapshot_policy_id category device disk_name encrypted file_system kms_key_id "
    "mount_target performance_level snapshot_id",
    integers="provisioned_iops size",
    booleans="auto_format bursting_enabled",
)
SCALING_GROUP = fields(
    "deploymentset_id image_id image_type instance_charge_type internet_charge_type key_pair "
    "login_password multi_az_policy period_unit platform ram_role_name scaling_policy "
    "security_group_id spot_strategy system_disk_category system_disk_encrypt_algorithm "
    "system_disk_kms_key_id system_disk_performance_level system_disk_snapshot_policy_id",
    integers="auto_renew_period desired_size internet_max_bandwidth_out on_demand_base_capacity "
    "on_demand_percentage_above_base_capacity period spot_instance_pools "
    "system_disk_provisioned_iops system_disk_size",
    booleans="auto_renew cis_enabled compensate_with_on_demand login_as_non_root "
    "security_hardening_os soc_enabled spot_instance_remedy system_disk_bursting_enabled "
    "system_disk_encrypted",
    lists="instance_types rds_instances security_group_ids system_disk_categories vswitch_ids",
    data_disks=[DATA_DISK],
    private_pool_options=fields("id match_criteria"),
    spot_price_limit=[fields("instance_type price_limit")],
    tags=REST_TAGS,
)
# The Python SDK sends every list of a model, even an empty one, so these rare ones must pass.
SCALING_GROUP |= fields(disk_init=[dict], instance_patterns=[dict])

CREATE_POOL = fields(
    integers="count max_nodes",
    auto_scaling=AUTO_SCALING,
    kubernetes_config=KUBERNETES_CONFIG,
    management=MANAGEMENT,
    node_components=[dict],
    nodepool_info=fields("name resource_group_id type"),
    scaling_group=SCALING_GROUP,
    tee_config=fields(booleans="tee_enable"),
)
POOL_IN_CLUSTER = CREATE_POOL | fields(
    kubernetes_config=without(KUBERNETES_CONFIG, "pre_user_data unschedulable"),
    scaling_group=without(
        SCALING_GROUP,
        "cis_enabled security_hardening_os soc_enabled system_disk_snapshot_policy_id",
    ),
)
MODIFY_POOL = without(CREATE_POOL, "count max_nodes node_components") | fields(
    booleans="concurrency update_nodes",
    nodepool_info=fields("name resource_group_id"),
    scaling_group=without(
        SCALING_GROUP,
        "cis_enabled login_as_non_root ram_role_name security_group_id security_hardening_os "
        "soc_enabled",
    ),
)

CREATE_CLUSTER = fields(
    "api_audiences charge_type client_token cluster_domain cluster_spec cluster_type "
    "container_cidr controlplane_log_project controlplane_log_ttl cpu_policy custom_san "
    "encryption_provider_key image_id image_type ip_stack key_pair kubernetes_version "
    "load_balancer_id load_balancer_spec login_password name node_cidr_mask node_name_mode "
    "node_port_range os_type period_unit platform profile proxy_mode region_id resource_group_id "
    "security_group_id service_account_issuer service_cidr timezone user_ca user_data vpcid "
    "worker_instance_charge_type worker_period_unit worker_system_disk_category "
    "worker_system_disk_performance_level",
    integers="auto_renew_period num_of_nodes period timeout_mins worker_auto_renew_period "
    "worker_period worker_system_disk_size",
    booleans="auto_renew cloud_monitor_flags deletion_protection disable_rollback enable_rrsa "
    "endpoint_public_access format_disk is_enterprise_security_group keep_instance_name "
    "security_hardening_os snat_entry soc_enabled worker_auto_renew",
    lists="controlplane_log_components extra_sans pod_vswitch_ids rds_instances vswitch_ids "
    "worker_instance_types worker_vswitch_ids zone_ids",
    addons=[fields("config name version", booleans="disabled")],
    maintenance_window=MAINTENANCE_WINDOW | fields(exclusions=[dict]),
    nodepools=[POOL_IN_CLUSTER],
    operation_policy=OPERATION_POLICY,
    rrsa_config=fields(booleans="enabled"),
    runtime=fields("name version"),
    tags=REST_TAGS,
    taints=TAINTS,
    worker_data_disks=[fields("category encrypted performance_level size")],
)
MODIFY_CLUSTER = fields(
    "api_server_eip_id client_token cluster_name cluster_spec resource_group_id "
    "security_group_id timezone",
    booleans="api_server_eip deletion_protection enable_rrsa instance_deletion_protection",
    lists="vswitch_ids",
    maintenance_window=CREATE_CLUSTER["maintenance_window"],
    operation_policy=OPERATION_POLICY,
)
