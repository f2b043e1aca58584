//! A group's instances: whether they have come up, and replacing those that are out of date.

use std::collections::BTreeSet;

use aws_sdk_autoscaling::primitives::DateTime;
use aws_sdk_autoscaling::types::{
    AutoScalingGroup, Instance, InstanceRefreshStatus as Refresh, LifecycleState,
    ScalingActivityStatusCode as Activity,
};
use stackdrop_model::diff::get;
use stackdrop_model::{Fields, Timestamp};

use super::group::{Group, describe};
use super::policies;
use crate::ec2::launch_template::{self, LaunchTemplate};
use crate::ec2::{self, instance};
use crate::kind::*;

/// `since` is when the step that asks began. Failures from before then are not its concern.
pub async fn condition(
    aws: &Aws,
    group: &AutoScalingGroup,
    since: Option<Timestamp>,
) -> Result<Condition> {
    if group.status().is_some() {
        return Ok(Condition::Deleting);
    }
    let Some(since) = since else { return Ok(Condition::Ready) };
    let is_recent = |at: Option<&DateTime>| at.is_some_and(|at| at.secs() >= since.as_second());
    let name = group.auto_scaling_group_name.clone();

    let in_service = group
        .instances()
        .iter()
        .filter(|instance| instance.lifecycle_state() == Some(&LifecycleState::InService))
        .count();
    let wanted = group.desired_capacity().unwrap_or_default() as usize;
    let waiting =
        || Condition::Pending(format!("{in_service} of {wanted} instances are in service"));
    if in_service < wanted && group.instances().len() >= wanted {
        return Ok(waiting());
    }
    if in_service < wanted {
        let reply = aws
            .autoscaling()
            .describe_scaling_activities()
            .set_auto_scaling_group_name(name)
            .max_records(1)
            .send()
            .await?;
        let failed = reply.activities().first().filter(|last| {
            matches!(last.status_code(), Some(Activity::Failed | Activity::Cancelled))
                && is_recent(last.start_time())
        });
        return Ok(match failed.map(|activity| owned(activity.status_message())) {
            // Auto Scaling tries again by itself, and IAM catches up.
            Some(reason) if reason.to_lowercase().contains("instance profile") => {
                Condition::Pending(reason)
            }
            Some(reason) => failure(
                &format!("an instance failed to launch: {reason}"),
                "Correct that, then retry",
            ),
            None => waiting(),
        });
    }
    if is_recent(group.created_time()) {
        return Ok(Condition::Ready);
    }
    let reply = aws
        .autoscaling()
        .describe_instance_refreshes()
        .set_auto_scaling_group_name(name)
        .max_records(1)
        .send()
        .await?;
    Ok(match reply.instance_refreshes().first().map(|last| (last.status(), last)) {
        Some((Some(Refresh::Failed), last)) if is_recent(last.start_time()) => failure(
            &format!("replacing its instances failed: {}", owned(last.status_reason())),
            "See the group's activity history, correct the cause, then retry",
        ),
        Some((
            Some(Refresh::Pending | Refresh::InProgress | Refresh::Baking | Refresh::Cancelling),
            _,
        )) => Condition::Pending("its instances are being replaced".into()),
        _ => Condition::Ready,
    })
}

/// Whether a group that refreshes its instances launches whichever version a change to its template makes.
pub fn follows_template(group: &Fields, template: &Fields) -> bool {
    let is_set = |fields, path| !get(fields, path).is_null();
    let mixed = "mixedInstancesPolicy.launchTemplate.launchTemplateSpecification.version";
    let version = get(group, "launchTemplate.version").as_str().or(get(group, mixed).as_str());
    let is_followed = match version.unwrap_or("$Default") {
        "$Latest" => true,
        "$Default" => {
            get(template, "updateDefaultVersion") == true || is_set(template, "defaultVersion")
        }
        _ => false,
    };
    is_followed && is_set(group, "instanceRefresh")
}

/// Replaces the instances if the template or subnets no longer describe them. If only tags have
/// changed, it retags them instead.
pub async fn bring_up_to_date(
    aws: &Aws,
    live: &Group,
    spec: &Group,
    how: &policies::Refresh,
) -> Result {
    let (name, subnets) = (&spec.name, &spec.vpc_zone_identifier);
    let template = |group: &Group| {
        group.launch_template.clone().and_then(|template| Some((template.id?, template.version)))
    };
    let Some((old, new)) = template(live).zip(template(spec)) else {
        return refresh(aws, name, how).await;
    };
    let launches = |id: String, version: Option<String>| async move {
        Ok(launch_template::version(aws, &id, version.as_deref().unwrap_or("$Default"))
            .await?
            .map(|(_, data)| data))
    };
    let names = [name.to_owned()];
    let (mut data, groups) = futures::try_join!(
        each([old, new], |(id, version)| launches(id, version)),
        describe(aws, &names)
    )?;
    let wanted = data
        .pop()
        .flatten()
        .ok_or_else(|| Fault::not_yet("the launch template's new version is not listed yet"))?;

    let members: Vec<_> = groups.iter().flat_map(|group| group.instances()).collect();
    let Some(origins) = templates_of(&members) else { return refresh(aws, name, how).await };
    let ids = members.iter().filter_map(|member| member.instance_id());
    let (origins, instances) = futures::try_join!(
        each(origins, |(id, version)| launches(id, version)),
        instance::describe(aws, ec2::filters("instance-id", ids))
    )?;

    let is_current = origins
        .iter()
        .all(|origin| origin.as_ref().is_some_and(|origin| origin.launches_same_as(&wanted)))
        && instances.iter().all(|instance| {
            instance.subnet_id().is_none_or(|subnet| subnets.is_empty() || subnets.contains(subnet))
        });
    if !is_current {
        return refresh(aws, name, how).await;
    }
    let earlier: Vec<_> = data.into_iter().chain(origins).flatten().collect();
    let interfaces = instances
        .iter()
        .flat_map(|instance| instance.network_interfaces())
        .filter_map(|interface| interface.network_interface_id());
    let tagged = [
        (
            "instance",
            instances.iter().filter_map(|instance| instance.instance_id()).collect::<Vec<_>>(),
        ),
        ("volume", instances.iter().filter_map(instance::root_volume_id).collect()),
        ("network-interface", interfaces.collect()),
    ];
    let changes = tagged.map(|(sort, ids)| (ids, retag(sort, &earlier, &wanted)));
    let needed = Vec::from_iter(changes.iter().filter(|(ids, _)| !ids.is_empty()));
    each(needed, |(ids, retag)| ec2::retag(aws, ids, retag)).await.map(drop)
}

/// Ids and versions. `None` if a member has no template: it was attached, or came from a launch
/// configuration.
fn templates_of(members: &[&Instance]) -> Option<BTreeSet<(String, Option<String>)>> {
    members
        .iter()
        .map(|member| {
            let template = member.launch_template()?;
            Some((nonempty(template.launch_template_id())?, template.version.clone()))
        })
        .collect()
}

fn retag(resource_type: &str, earlier: &[LaunchTemplate], wanted: &LaunchTemplate) -> Retag {
    let set = wanted.tags_for(resource_type);
    let dropped: BTreeSet<_> = earlier
        .iter()
        .flat_map(|earlier| earlier.tags_for(resource_type).into_keys())
        .filter(|key| !set.contains_key(key))
        .collect();
    Retag { set, remove: Vec::from_iter(dropped) }
}

pub async fn refresh(aws: &Aws, name: &str, how: &policies::Refresh) -> Result {
    let started = aws
        .autoscaling()
        .start_instance_refresh()
        .auto_scaling_group_name(name)
        .strategy(how.strategy.put())
        .set_preferences(how.preferences.put())
        .send()
        .await;
    let Err(AwsError(fault)) = started.map_err(AwsError::from) else { return Ok(()) };
    if fault.code == "InstanceRefreshInProgress" {
        // The one under way aims at an older target.
        aws.autoscaling()
            .cancel_instance_refresh()
            .auto_scaling_group_name(name)
            .send()
            .await
            .or_absent()?;
    }
    Err(fault.into())
}

#[cfg(test)]
mod tests {
    use aws_sdk_autoscaling::types::LaunchTemplateSpecification;

    use super::*;

    #[test]
    fn a_member_with_no_template_leaves_nothing_to_compare() {
        let template =
            LaunchTemplateSpecification::builder().launch_template_id("lt-1").version("2");
        let launched = Instance::builder().launch_template(template.build()).build();
        let attached = Instance::builder().build();
        let only = BTreeSet::from([("lt-1".to_owned(), Some("2".to_owned()))]);
        assert_eq!(templates_of(&[&launched, &launched]), Some(only));
        assert_eq!(templates_of(&[&launched, &attached]), None);
    }
}
