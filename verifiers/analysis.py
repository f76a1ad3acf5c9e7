"""Works out what a patch changes, and which suites can judge it."""

from collections.abc import Sequence

from verifiers.change import Change, Function
from verifiers.diff import ChangedFile
from verifiers.languages import languages
from verifiers.languages.language import Language
from verifiers.paths import is_document, is_test_file
from verifiers.workspace import Workspace


def analyse(workspace: Workspace) -> Change:
    case, repository = workspace.case, workspace.repository
    paths = sorted({path for file in case.files for path in (file.path, file.old_path)})
    readable = [path for path in paths if not is_document(path)]
    before, after = (repository.read_many(tree, readable) for tree in (case.base, case.patched))
    trees = [repository.paths(tree) for tree in (case.base, case.patched)]
    chosen = _languages_for(workspace, paths, trees)

    functions: list[Function] = []
    inline_tests = []
    for file in filter(_is_live_source, case.files):
        old, new = before.get(file.old_path, b""), after.get(file.path, b"")
        for language in (language for language in chosen if language.owns(file.path)):
            functions += language.functions(workspace, file, old, new)
            if file.status == "modified" and language.with_tests(file.path, old, new) != old:
                inline_tests.append(file.path)

    def configures_tests(path: str) -> bool:
        old, new = before.get(path, b""), after.get(path, b"")
        if is_test_file(path) and not any(language.is_test_module(path) for language in chosen):
            return True
        return any(language.configures_tests(path, old, new) for language in chosen)

    environments: dict[str, str] = {}
    notices: list[str] = []
    for language in chosen:
        environments[language.name] = language.environment(workspace, case.base).fingerprint
        notices += language.environment(workspace, case.patched).notices
    return Change(
        environments=environments,
        functions=tuple(functions),
        test_files=tuple(filter(is_test_file, paths)),
        test_configuration=tuple(filter(configures_tests, readable)),
        inline_tests=tuple(inline_tests),
        # Where nothing stays loaded, each part of a split suite would build the project again.
        test_modules={
            each.name: sum(map(each.is_test_module, trees[1])) for each in chosen if each.keeps_warm
        },
        documents_only=not readable,
        sandbox=workspace.sandbox.name,
        notices=tuple(notices),
    )


def _is_live_source(file: ChangedFile) -> bool:
    return file.status != "deleted" and not file.binary and not is_test_file(file.path)


def _languages_for(
    workspace: Workspace, changed: list[str], trees: Sequence[Sequence[str]]
) -> list[Language]:
    """Those that the patch touches, or all with a suite if it changes only data and settings."""
    case = workspace.case
    with_suite = [
        language
        for language in languages().values()
        if any(language.has_suite(workspace, paths) for paths in trees)
    ]
    named = [name.partition("::")[0] for name in case.options.fail_to_pass]
    touched = [lang for lang in with_suite if any(map(lang.owns, [*changed, *named]))]
    return touched or with_suite
