"""The languages. Each package here has a module `language` that lists its own in `LANGUAGES`."""

import pkgutil
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verifiers.languages.language import Language


@cache
def languages() -> Mapping[str, "Language"]:
    packages = [module.name for module in pkgutil.iter_modules(__path__) if module.ispkg]
    found = [import_module(f"{__name__}.{name}.language").LANGUAGES for name in packages]
    return {language.name: language for group in found for language in group}
