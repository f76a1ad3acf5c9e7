"""What a caller on another machine may not ask for."""

import base64
import fnmatch
import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence

from pydantic import BaseModel

from swarm_service.errors import Forbidden
from swarm_service.settings import Settings
from swarm_service.store.tokens import Caller
from swarm_service.swebench.records import Run
from verifiers.case import Options
from verifiers.errors import BadInput

# Strict, so that git and curl cannot read another host out of it than we do.
_HOST = r"(?P<host>[A-Za-z0-9][A-Za-z0-9.-]*)"
_PATH = r"[A-Za-z0-9_~/][A-Za-z0-9._~/%+@-]*"
_USER = r"(?:[A-Za-z0-9_][A-Za-z0-9._-]*@)?"
_URLS = (
    re.compile(rf"(?:https?://|git://|ssh://{_USER}){_HOST}(?P<port>:[0-9]{{1,5}})?/{_PATH}"),
    re.compile(rf"{_USER}{_HOST}(?P<port>):(?!//){_PATH}"),
)
_WITH_LOGIN = re.compile(r"(?i)https?://[^/]*@|ssh://[^/@]*:[^/]*@")


def check_request(caller: Caller, request: BaseModel) -> None:
    """Refuse options, anywhere in a request, that reach outside the sandbox."""
    if caller.local:
        return
    if isinstance(request, Run):
        _check_sandbox(request.conditions.sandbox)
    for options in _options_in(request):
        if options.python is not None:
            raise Forbidden("--python names a path on the farm's machines: leave it out")
        if options.checkout is not None:
            raise Forbidden("`checkout` names a path on the farm's machines: leave it out")
        if options.reviewer:
            # The goal and the patch command an agent that holds a worker's login.
            caller.require("admin")
        if options.testbed:
            # Its commands run with the network, and with the worker's logins to package indexes.
            caller.require("admin")
        _check_sandbox(options.sandbox)


def check_submodules(caller: Caller, trees: Mapping[str, str], commits: Sequence[str]) -> None:
    """A submitter could otherwise have other files verified than those that a link stands for."""
    if caller.local or "admin" in caller.scopes:
        return
    try:
        contents = [base64.b64decode(commit) for commit in commits]
    except ValueError:
        raise BadInput("an entry of `submodule_commits` is not base64") from None
    proved = {
        hashlib.sha1(b"commit %d\0%b" % (len(each), each)).hexdigest(): each.partition(b"\n")[0]
        for each in contents
    }
    for commit, tree in trees.items():
        if proved.get(commit) != f"tree {tree}".encode(errors="replace"):
            raise Forbidden(
                f"`submodule_commits` does not show that commit {commit[:40]} "
                f"has the tree {tree[:40]}"
            )


def _check_sandbox(name: str | None) -> None:
    if name == "none":
        raise Forbidden("a remote caller cannot turn the farm's sandbox off")


def check_url(settings: Settings, caller: Caller, url: str) -> None:
    if _WITH_LOGIN.match(url):
        raise BadInput(
            "the git URL holds a login, which would be stored: leave it out, and give "
            "the coordinator a git credential helper or an SSH key"
        )
    if url.startswith("-") or not url.isprintable():
        raise BadInput("the git URL is not valid")
    if caller.local:
        return
    match = next(filter(None, (pattern.fullmatch(url) for pattern in _URLS)), None)
    if match is None:
        raise Forbidden("a remote caller's git URL must be https://HOST/PATH or an SSH address")
    host = match["host"].lower() + (match["port"] or "")
    if not any(_allows(pattern.lower(), host) for pattern in settings.git_hosts):
        raise Forbidden(f"the farm may not fetch from {host}: it is not in SWARM_GIT_HOSTS")


def _allows(pattern: str, host: str) -> bool:
    return (":" in pattern) == (":" in host) and fnmatch.fnmatchcase(host, pattern)


def _options_in(value: object) -> Iterator[Options]:
    if isinstance(value, Options):
        yield value
    elif isinstance(value, BaseModel):
        yield from _options_in(dict(value))
    elif isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _options_in(each)
