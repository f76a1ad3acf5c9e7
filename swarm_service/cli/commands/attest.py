"""Check, create and share the signed records of merges."""

import json
from pathlib import Path

import click

from swarm_service.attestation import notes
from swarm_service.attestation.checking import Signer, Standing, check
from swarm_service.attestation.keys import PublicKey
from swarm_service.cli import exits
from swarm_service.cli.options import json_option, repo_option
from swarm_service.cli.rendering import echo, styled
from swarm_service.cli.text import counted, one_line
from swarm_service.client import Client, Refused
from swarm_service.local import connect
from swarm_service.merging.checkouts import open_repository
from swarm_service.submitting.checkout import Checkout
from swarm_service.submitting.merging import person
from swarm_service.submitting.request import read_file
from verifiers.errors import BadInput
from verifiers.git import GitError, Repository
from verifiers.secrets import mask

_KEY_BYTES = 1 << 16
_CONFLICT = 409


@click.group()
def command() -> None:
    pass


@command.command()
@click.argument("revision", metavar="COMMIT|A..B", default="HEAD")
@click.option("--key", type=click.Path(allow_dash=True), metavar="FILE", help="The public key.")
@click.option("--identity", help="The keyless signer, such as a workflow's URL or an address.")
@click.option("--issuer", metavar="URL", help="The OIDC issuer of --identity.")
@click.option(
    "--trust-config",
    type=click.Path(path_type=Path),
    envvar="SWARM_SIGSTORE_CONFIG",
    metavar="FILE",
    help="For a private Sigstore.",
)
@click.option("--remote", metavar="NAME|URL", help="Where to fetch notes. Default: origin.")
@click.option("--no-fetch", is_flag=True, help="Use the notes that are here.")
@repo_option
@json_option
def verify(
    revision: str,
    key: str | None,
    identity: str | None,
    issuer: str | None,
    trust_config: Path | None,
    remote: str | None,
    no_fetch: bool,
    repo: str,
    as_json: bool,
) -> int:
    """Check a commit's attestation, or list the commits of a range that lack one.

    With neither --key nor --identity, the signer must be your own coordinator's key. A range
    follows first parents. Exits 0 if all are attested, and 1 if not.
    """
    checkout = Checkout(repo)
    commits = _commits(checkout, revision)
    signer, repository = (
        _signer(key, identity, issuer, trust_config),
        open_repository(checkout.root),
    )
    if not no_fetch and (remote or "origin" in repository.text("remote").split()):
        _fetch(repository, remote)
    standings = list(check(repository, commits, signer))
    lacking = [standing for standing in standings if standing.problem]
    if as_json:
        listed = [standing.model_dump(mode="json") for standing in standings]
        click.echo(json.dumps({"format": 1, "signer": signer.name, "commits": listed}))
    elif ".." in revision:
        for standing in lacking:
            _print(standing, signer)
        echo(f"{len(commits) - len(lacking):,} of {counted(len(commits), 'commit')} attested")
    else:
        _print(standings[0], signer)
    return exits.for_verdict("reject" if lacking else "accept")


@command.command()
@click.argument("revision", metavar="COMMIT", default="HEAD")
@click.option("--push", "remote", metavar="REMOTE", help="Then send the notes to this remote.")
@click.option("--approve", is_flag=True, help="Sign a tree whose verdict was review, in your name.")
@click.option("--reason", default="", help="Why you approve.")
@repo_option
def create(revision: str, remote: str | None, approve: bool, reason: str, repo: str) -> int:
    """Sign a commit that a forge has merged, if that very tree was verified. Exits 1 if not."""
    checkout, client = Checkout(repo), connect()
    commit, repository = checkout.commit(revision), open_repository(checkout.root)
    checkout.upload(client, [commit])
    approval = {"approved_by": person(str(checkout.root)), "reason": reason} if approve else {}
    order = {"repository": checkout.name, "commit": commit, **approval}
    try:
        bundle = client.post("/v1/attestations", order)
    except Refused as refusal:
        if refusal.status != _CONFLICT:
            raise
        click.echo(f"swarm: {one_line(str(refusal))}", err=True)
        return exits.for_verdict("reject")
    notes.add(repository, commit, json.dumps(bundle, separators=(",", ":")))
    if remote:
        notes.push(repository, remote)
    echo(f"Attested {commit}")
    return 0


@command.command()
@click.argument("remote", default="origin")
@repo_option
def push(remote: str, repo: str) -> None:
    """Merge the notes here and on REMOTE, so that both sides have them all."""
    repository = open_repository(Checkout(repo).root)
    if notes.resolve(repository, notes.ATTESTATIONS) is None:
        raise BadInput("This repository has no attestation to push.")
    notes.push(repository, remote)


@command.command()
def key() -> None:
    """Print the coordinator's public key."""
    click.echo(_own_key(connect(reading=True)), nl=False)


def _own_key(client: Client) -> bytes:
    return client.send("GET", "/v1/attestations/key")


def _signer(
    key: str | None, identity: str | None, issuer: str | None, trust: Path | None
) -> Signer:
    if (identity is None) != (issuer is None) or (key is not None and identity is not None):
        raise BadInput("Give either --key, or --identity with --issuer.")
    if identity is not None and issuer is not None:
        from swarm_service.attestation.keyless import Identity

        return Identity(identity, issuer, trust)
    if key is not None:
        return PublicKey.parse(read_file(key, "--key", _KEY_BYTES), f"--key {key}")
    return PublicKey.parse(_own_key(connect(reading=True)), "The coordinator's key")


def _commits(checkout: Checkout, revision: str) -> list[str]:
    if "..." in revision:
        raise BadInput(f"Write the range {revision} with two dots.")
    start, dots, end = revision.partition("..")
    if not dots:
        return [checkout.commit(revision)]
    ends = [checkout.commit(end or "HEAD"), f"^{checkout.commit(start or 'HEAD')}"]
    if commits := checkout.git.text("rev-list", "--first-parent", *ends, "--").split():
        return commits
    raise BadInput(f"The range {revision} holds no commit.")


def _fetch(repository: Repository, remote: str | None) -> None:
    try:
        notes.pull(repository, remote or "origin")
    except GitError as error:
        problem = f"The notes of {remote or 'origin'} cannot be fetched: {mask(error.stderr)}"
        if remote:
            raise BadInput(problem) from None
        click.echo(f"swarm: {one_line(problem)}", err=True)


def _print(standing: Standing, signer: Signer) -> None:
    if (checked := standing.attestation) is None:
        echo(f"{styled('reject', 'NOT ATTESTED')}  {standing.commit[:12]}: {standing.problem}")
        return
    approval = checked.approval
    rows = {
        "signed by": signer.name,
        "written by": checked.agent or "no agent of Swarm's",
        "model": checked.model,
        "verdict": f"{checked.verdict}, composite {checked.composite:.2f}",
        "approved by": approval and f"{approval.by} {approval.reason}",
        **checked.layers,
        "commands": "; ".join(checked.commands),
        "tree": checked.tree,
        "base": checked.base,
        "policy": checked.policy_digest,
        "report": checked.report,
    }
    echo(f"{styled('accept', 'ATTESTED')}  {standing.commit}")
    for label, text in rows.items():
        if text:
            echo(f"  {one_line(label):<12} {one_line(str(text))}")
