"""Who may call each route. Every route declares it, and the service starts only if all do."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts

from app.access.bodies import SMALL, BodyLimit
from app.access.keys import Key, Role

_STATIC = {"/page", "/docs", "/docs/oauth2-redirect", "/openapi.json"}
"""The page's files and the API's description, which have no function of ours to declare it."""
_ACTS_AS = {
    "gateway": {"gateway"},
    "viewer": {"viewer"},
    "operator": {"viewer", "operator"},
    "admin": {"gateway", "viewer", "operator", "admin"},
}


@dataclass(frozen=True)
class Access:
    """A route declares who may call it with this decorator."""

    role: Role | Literal["anyone"]
    """The least that may call it."""
    body: BodyLimit = SMALL
    reach: Literal["path", "bucket", "filtered"] = "path"
    """The key must cover the structure that the path, or the query's `bucket`, names; and every
    structure if none is named. A `filtered` route keeps to the key's structures by itself."""

    def __call__[F: Callable[..., object]](self, endpoint: F) -> F:
        vars(endpoint)["access"] = self
        return endpoint

    def allows(self, key: Key, structure_id: str | None) -> bool:
        is_covered = key.structures is None if structure_id is None else key.covers(structure_id)
        return self.role in _ACTS_AS[key.role] and (is_covered or self.reach == "filtered")


class Policy:
    """Holds the routes' declarations, for requests that have yet to be routed."""

    def __init__(self, app: FastAPI) -> None:
        self._routes: dict[str, list[tuple[re.Pattern[str], Access]]] = {}
        for route in iter_route_contexts(app.routes):
            own = getattr(route.endpoint, "access", None)
            access = Access("anyone") if route.path in _STATIC else own
            if access is None:
                raise TypeError(f"the route {route.path} does not declare its Access")
            for method in route.methods or ["GET"]:
                self._routes.setdefault(method, []).append((route.path_regex, access))

    def of(self, method: str, path: str) -> tuple[Access, str | None]:
        """Find the route's access and structure. A request that fits no route is only refused."""
        for pattern, access in self._routes.get("GET" if method == "HEAD" else method, ()):
            if match := pattern.match(path):
                return access, match.groupdict().get("id")
        return Access("viewer" if method == "GET" else "admin", reach="filtered"), None
