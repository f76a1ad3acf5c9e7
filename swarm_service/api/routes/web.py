"""The web page. Its script sends the token as a header, which no other site's page can do."""

import hashlib
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse

from swarm_service.api.access import Reader
from swarm_service.api.services import Services
from swarm_service.errors import Forbidden
from swarm_service.web.address import Address
from swarm_service.web.logins import Logins

router = APIRouter(include_in_schema=False)
PUBLIC = ("/", "/login")

_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}

_logins = Logins()


async def _from_our_page(request: Request) -> None:
    if request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise Forbidden("another site's page may not ask for this")


_OWN_SITE = [Depends(_from_our_page)]


# Templates are imported at their first use, since most coordinators never show a page.
@router.get("/")
def page() -> Response:
    from swarm_service.web.shell import shell

    document, policy = shell()
    return HTMLResponse(document, headers={**_HEADERS, "Content-Security-Policy": policy})


@router.get("/view", dependencies=_OWN_SITE)
def view(
    address: Annotated[Address, Query()], request: Request, caller: Reader, services: Services
) -> Response:
    from swarm_service.web.views import render

    content = render(services, caller, address).encode()
    tag = f'"{hashlib.sha256(content).hexdigest()[:32]}"'
    headers = {**_HEADERS, "ETag": tag, "Content-Security-Policy": "default-src 'none'; sandbox"}
    if request.headers.get("if-none-match", "").removeprefix("W/") == tag:
        return Response(status_code=304, headers=headers)
    return HTMLResponse(content, headers=headers)


@router.post("/v1/logins", dependencies=_OWN_SITE)
async def offer_login(request: Request, _: Reader) -> dict[str, str]:
    return {"code": _logins.offer(request.headers["authorization"].partition(" ")[2].strip())}


@router.post("/login", dependencies=_OWN_SITE)
async def redeem_login(code: Annotated[str, Body(embed=True)]) -> dict[str, str]:
    return {"token": _logins.redeem(code)}
