"""The Node and the dependencies that a tree's code runs with."""

from dataclasses import replace
from pathlib import Path

from verifiers import cache
from verifiers.languages.javascript.installing import (
    Installed,
    dependency_key,
    install,
    link_modules,
)
from verifiers.languages.javascript.managers import manager_of
from verifiers.languages.javascript.node import choose_node, satisfies, tool
from verifiers.languages.javascript.packages import Packages
from verifiers.languages.toolchain import Toolchain, ToolchainEnvironment
from verifiers.record import digest
from verifiers.workspace import Workspace


class NodeEnvironment(ToolchainEnvironment):
    def __init__(self, workspace: Workspace, packages: Packages, node: Toolchain) -> None:
        self.packages, self.node = packages, node
        manager = manager_of(packages)
        if manager.package:
            modules = tool(workspace, node, manager.package)
            node = replace(
                node,
                path=(modules / ".bin", *node.path),
                readable=(*node.readable, modules),
                variables={**node.variables, **manager.variables},
            )
        key = dependency_key(packages)
        base = Packages(workspace, workspace.case.base)
        is_base = key == dependency_key(base)

        def fill(folder: Path) -> None:
            of_base = None if is_base else NodeEnvironment(workspace, base, self.node).entry
            install(workspace, base if is_base else packages, manager, node, folder, of_base)

        # A patch's install scripts may have done anything, so no other patch shares its entry.
        name = digest(workspace.case.repository, node.version, key, is_base or packages.files.tree)
        self.entry = cache.entry(workspace.cache, "node", name[:24], fill, user=workspace.scratch)
        self.installed = Installed.model_validate_json((self.entry / "installed.json").read_bytes())
        self.notices = self.installed.notices
        toolchain = replace(node, readable=(*node.readable, self.entry))
        super().__init__(workspace, toolchain, digest(node.version, key, self.installed.versions))

    def link(self, checkout: Path) -> None:
        link_modules(self.entry, self.packages, checkout)

    def furnish(self, checkout: Path) -> None:
        self.link(checkout)
        super().furnish(checkout)

    def variables(self, tree: Path) -> dict[str, str]:
        folders = dict.fromkeys([self.packages.project.folder, self.packages.root.folder])
        programs = (tree / folder / "node_modules" / ".bin" for folder in folders)
        return super().variables(tree) | {"PATH": self.toolchain.search_path(*programs)}


def node_environment(workspace: Workspace, tree: str) -> NodeEnvironment:
    """The base chooses the Node, so that both sides have the same."""
    base = Packages(workspace, workspace.case.base)
    declared = [
        base.root.table("engines").get("node", "*"),
        base.root.table("volta").get("node", ""),
    ]
    pinned = [base.files.text(base.root.path(name)) for name in (".nvmrc", ".node-version")]
    majors = [text.strip().removeprefix("v").partition(".")[0] for text in (*pinned, declared[1])]
    ranges = [manager_of(base).node_range, declared[0], *filter(str.isdigit, majors)]
    environment = NodeEnvironment(workspace, base, choose_node(workspace, ranges))
    node = environment.node
    if not satisfies(node.version, needs := environment.installed.node_ranges):
        node = choose_node(workspace, [*needs, *ranges])
    elif tree == workspace.case.base:
        return environment
    return NodeEnvironment(workspace, Packages(workspace, tree), node)
