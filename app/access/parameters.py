"""No route ignores what it is sent."""

from typing import get_args, get_origin

from fastapi import Request, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute

from app.problems import Invalid

_EMPTY = b"", b"{}", b"null"
"""What some clients send for no body."""
_declared: dict[object, dict[str, bool]] = {}


def _is_list(annotation: object) -> bool:
    return get_origin(annotation) is list or any(map(_is_list, get_args(annotation)))


def _parameters(route: APIRoute) -> dict[str, bool]:
    """List those of its query, and whether each may be repeated."""
    if route.endpoint not in _declared:
        _declared[route.endpoint] = {
            field.alias: _is_list(field.field_info.annotation)
            for field in get_flat_params(route.dependant)
            if isinstance(field.field_info, params.Query)
        }
    return _declared[route.endpoint]


def _refusal(route: APIRoute, fault: str) -> Invalid:
    names = ", ".join(_parameters(route))
    return Invalid(f"{fault}; its query takes {names or 'no parameters'}")


async def refuse_unused(request: Request) -> None:
    """Every route depends on this. Those that anyone may call are left alone."""
    if "key" not in request.scope:
        return
    route: APIRoute = request.scope["route"]
    query = request.query_params
    for name, value in query.multi_items():
        if name not in _parameters(route):
            raise _refusal(route, f"{name[:100]}: this route has no such parameter")
        if value != query[name] and not _parameters(route)[name]:
            raise _refusal(route, f"{name}: this route takes one value, not several")
    takes_body = route.body_field or "requestBody" in (route.openapi_extra or ())
    if not takes_body and (await request.body()).strip() not in _EMPTY:
        raise _refusal(route, "body: this route takes none")
