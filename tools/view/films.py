"""The film of each study."""

import pkgutil
from typing import Any

from tools.run.folder import RunFolder
from tools.view.show import Film


def study_part(study: str, name: str) -> Any:
    """Each study has a `film(scenario, folder)`. One that evolves offline also has `best_so_far`: see `watch`."""
    return pkgutil.resolve_name(f"tools.view.{study}:{name}")


def film_of(folder: RunFolder) -> Film:
    scenario = folder.scenario()
    film: Film = study_part(scenario.study, "film")(scenario, folder)
    return film
