"""Every region has the zones a, b and c. Which letters AWS gives depends on the account."""

from moto.ec2.models.availability_zones_and_regions import RegionsAndZonesBackend, Zone

from ..cloud import Call, mend
from ..wire import Json


def add_missing_zones() -> None:
    """A region makes its default subnets when it is first used, so this must come before."""
    for region, zones in RegionsAndZonesBackend.zones.items():
        for name in (region + letter for letter in "abc"):
            if all(zone.name != name for zone in zones):
                stem, _, last = max(zone.zone_id for zone in zones).rpartition("az")
                zones.append(Zone(name, region, f"{stem}az{int(last) + 1}"))
        zones.sort(key=lambda zone: zone.name)


add_missing_zones()


@mend("ec2", "CreateSubnet")
def name_the_zone(call: Call) -> Json:
    """Given only a zone's id, moto takes the subnet for a default one, with public addresses."""
    if zone_id := call.params.get("AvailabilityZoneId"):
        for zone in call.find("AvailabilityZones", "zone-id", zone_id):
            call.params.setdefault("AvailabilityZone", zone["ZoneName"])
    return call.proceed()
