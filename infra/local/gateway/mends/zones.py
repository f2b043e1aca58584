"""Every region has the zones a, b and c. Which letters AWS gives depends on the account."""

from moto.ec2.models.availability_zones_and_regions import RegionsAndZonesBackend, Zone
from moto.ec2.models.instance_types import INSTANCE_TYPE_OFFERINGS

from ..cloud import Call, mend
from ..wire import Json


def offer_instances(region: str, zone: str) -> None:
    """moto launches only in a zone that has offerings, so a new one copies another's."""
    offered = INSTANCE_TYPE_OFFERINGS["availability-zone"].get(region, [])
    if all(each["Location"] != zone for each in offered):
        model = [each for each in offered if each["Location"] == offered[0]["Location"]]
        offered.extend(each | {"Location": zone} for each in model)


def add_missing_zones() -> None:
    """A region makes its default subnets when it is first used, so this must come before."""
    for region, zones in RegionsAndZonesBackend.zones.items():
        for name in (region + letter for letter in "abc"):
            if all(zone.name != name for zone in zones):
                stem, _, last = max(zone.zone_id for zone in zones).rpartition("az")
                zones.append(Zone(name, region, f"{stem}az{int(last) + 1}"))
            offer_instances(region, name)
        zones.sort(key=lambda zone: zone.name)


add_missing_zones()


@mend("ec2", "CreateSubnet")
def name_the_zone(call: Call) -> Json:
    """Given only a zone's id, moto takes the subnet for a default one, with public addresses."""
    if zone_id := call.params.get("AvailabilityZoneId"):
        for zone in call.find("AvailabilityZones", "zone-id", zone_id):
            call.params.setdefault("AvailabilityZone", zone["ZoneName"])
    return call.proceed()
