"""The names and files of the built-in datasets, `embedded` and `usf`."""

from pathlib import Path
from typing import Any

from jaxwalk.io.read import downloads

EMBEDDED_DIRECTORY = Path(__file__).parents[2] / "embedded"
EMBEDDED_SCHEME_PATH = EMBEDDED_DIRECTORY / "animals.csv"
DEFAULT_CUE = "animal"
NETWORK_TITLES = {"embedded": "embedded MiniLM network (not the paper's)", "usf": "USF free-association norms"}
SCHEME_TITLES = {"embedded": "embedded model-labelled categories (not the paper's)", "usf": "Troyer-Hills categories"}


def fetch_builtin_files(dataset_name: str) -> dict[str, Any]:
    """Return the paths of a dataset's files by their `data.` key, downloading any that are not cached."""
    if dataset_name == "embedded":
        return {"network": EMBEDDED_DIRECTORY / "network.csv.gz", "scheme": EMBEDDED_SCHEME_PATH}
    if dataset_name == "usf":
        *norms, animals, categories = downloads.fetch_files(
            [*downloads.USF_NORM_FILES, downloads.USF_ANIMALS_FILE, downloads.ANIMAL_SCHEME_FILE]
        )
        return {"network": norms, "targets": animals, "scheme": categories}
    return {}


def fetch_builtin_scheme(dataset_name: str) -> Path:
    """Return the path of the scheme of `usf` or `embedded`, without downloading the network."""
    return downloads.fetch_files([downloads.ANIMAL_SCHEME_FILE])[0] if dataset_name == "usf" else EMBEDDED_SCHEME_PATH
