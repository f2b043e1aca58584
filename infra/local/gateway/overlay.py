"""Members that moto drops: we remember what a write was given, and lay it over what is read."""

import copy
from collections import defaultdict

from .cloud import Call, mend
from .wire import Json


def member_at(holder: Json, path: str) -> object:
    name, _, rest = path.partition(".")
    return member_at(holder.get(name, {}), rest) if rest else holder.get(name)


def put_at(holder: Json, path: str, value: object) -> None:
    name, _, rest = path.partition(".")
    if rest:
        put_at(holder.setdefault(name, {}), rest, value)
    else:
        holder[name] = copy.deepcopy(value)


class Overlay:
    """Each member is a dotted path, or `in the request > in the reply` where the two differ."""

    def __init__(self, *members: str) -> None:
        self.paths = [(each.split(" > ")[0], each.split(" > ")[-1]) for each in members]
        self.values: defaultdict[str, Json] = defaultdict(dict)

    def remember(self, resource: str, params: Json) -> None:
        for given, shown in self.paths:
            if (value := member_at(params, given)) is not None:
                self.values[resource][shown] = value

    def forget(self, resource: str, *paths: str) -> None:
        for path in paths:
            self.values[resource].pop(path, None)

    def lay_over(self, resource: str, described: Json) -> None:
        for path, value in self.values.get(resource, {}).items():
            put_at(described, path, value)

    def serve(self, service: str, things: str, key: str, *writes: str) -> None:
        """For a list whose items are known by `key`, as each write or its reply knows them."""

        @mend(service, *writes)
        def write(call: Call) -> Json:
            given = copy.deepcopy(call.params)
            reply = call.proceed()
            self.remember(given.get(key) or reply.get(things, [reply])[0][key], given)
            return reply

        @mend(service, f"Describe{things}")
        def describe(call: Call) -> Json:
            reply = call.proceed()
            for thing in reply.get(things, []):
                self.lay_over(thing.get(key, ""), thing)
            return reply
