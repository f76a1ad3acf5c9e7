"""Open the web page."""

import getpass
import os
import re
import threading
import webbrowser
from contextlib import suppress
from urllib.parse import urlencode

import click

from swarm_service.cli.watching import termination_as_interrupt
from swarm_service.client import Client
from swarm_service.local import connect
from swarm_service.web.relay import Relay
from verifiers.errors import SwarmError

_TOKEN_DAYS = 7


@click.command()
@click.argument("job", metavar="[ID]", required=False)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
@click.option("--no-open", is_flag=True, help="Only print the link.")
def command(job: str | None, port: int, no_open: bool) -> None:
    """Open the web page, at the job ID if one is given.

    The link signs in once, within ten minutes. For the local stack, the page is served on
    127.0.0.1 until Ctrl-C. For a farm, the page uses SWARM_TOKEN and the command ends at once.
    """
    client = connect(reading=True)
    query = f"?{urlencode({'job': client.job(job)['id']})}" if job else ""

    def show(address: str, signed_in: Client) -> threading.Thread:
        link = f"{address.rstrip('/')}/{query}#code={signed_in.post('/v1/logins')['code']}"
        click.echo(link)
        # Some browsers do not return until they are closed.
        opener = threading.Thread(target=lambda: no_open or webbrowser.open(link), daemon=True)
        opener.start()
        return opener

    if not client.is_local:
        show(client.url, client).join()
        return
    user = re.sub(r"[^A-Za-z0-9]", "", getpass.getuser())[:40] or "user"
    name = f"{user}.web-{os.urandom(3).hex()}"
    with Relay(client, port) as relay, suppress(KeyboardInterrupt), termination_as_interrupt():
        order = {"name": name, "scope": "admin", "days": _TOKEN_DAYS}
        secret = client.post("/v1/tokens", order)["secret"]
        try:
            show(relay.url, Client(client.url, secret))
            click.echo("Serving the page until Ctrl-C.", err=True)
            relay.serve_forever()
        finally:
            with suppress(SwarmError):
                client.send("DELETE", f"/v1/tokens/{name}")
