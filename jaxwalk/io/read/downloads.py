"""Download, cache and verify the public data files that jaxwalk may not redistribute."""

import os
from pathlib import Path
from urllib.parse import quote

from jaxwalk.errors import InputError
from jaxwalk.io.read import files

BASE_URL = "https://raw.githubusercontent.com"
MAX_RETRIES = 3
_USF_ROOT = "DreamingRaven/Word-Association/b641fac77cfa8d1f11b7cbab59aa7741c314211a/ProgramResources/A Appendix"
_SNAFU_ROOT = "AusterweilLab/snafu-py/f1d347c4c7c4f5e455a677be04b153e43927d820"
_HILLS_ROOT = "koenderks/OptimalForaging/c9f53cb1b6b0111be8788ceec8d1c54f0c905dba"
_NORM_CHECKSUMS = {
    "A-B.txt": "8054e6d4f804b35ddc0c21ae76455ab07d3b8b0d2378dbe1242f0f20d1ea0655",
    "C.txt": "443c30bd97b339ddc743e29dc922397716e4486295f089468d50726de3df5de0",
    "D-F.txt": "fbeced5dcc487b673f618296c1d48efdd52a260e384f97a9757dc430dccc338c",
    "G-K.txt": "7a956a7db5a61ad55dcb28c3f576f1174a3c9d253617f09a2c24021e73a5d9c3",
    "L-O.txt": "3aabf55bc66b9bf510d04655effd261fa2420a6431677853169044b99f3135b1",
    "P-R.txt": "2253c07c1c23e8e6d6c3f48a24007c7e63833e907f2292816879b4af08849dcd",
    "S.txt": "6602d847dc99693ef598279c8da73649f11db491da2ec9db3c206d376bda232e",
    "T-Z.txt": "39d492c5cb63cb2347987c58a9a328619870f649d97796a34b25bf214a191264",
}
USF_NORM_FILES = [f"usf/{name}" for name in _NORM_CHECKSUMS]
USF_ANIMALS_FILE = "schemes/USFanimals.txt"
ANIMAL_SCHEME_FILE = "schemes/animals_troyer_hills_scheme.csv"
HILLS_LISTS_FILE = "fluency/hills2012_irt.csv"
# Maps each cache-relative file name to its path under BASE_URL and its SHA-256.
SOURCES = {f"usf/{name}": (f"{_USF_ROOT}/{name}", digest) for name, digest in _NORM_CHECKSUMS.items()} | {
    USF_ANIMALS_FILE: (
        f"{_SNAFU_ROOT}/snet/USFanimals.txt",
        "a7600875bd7ae476136d3ea288abd33057e27f5253336884ae8d5260e79088bf",
    ),
    ANIMAL_SCHEME_FILE: (
        f"{_SNAFU_ROOT}/{ANIMAL_SCHEME_FILE}",
        "03f01741616288776951e8c0e3dd2b0ae5b662c066d5b184fa47847ea4988950",
    ),
    HILLS_LISTS_FILE: (
        f"{_HILLS_ROOT}/testdata.csv",
        "598c5668f8293bf2a1ed459d5268c7f08c25c41ab2195bdcb5a25bad65e4f7f2",
    ),
}


def fetch_files(names: list[str]) -> list[Path]:
    """Return the paths of the files `names`, which are keys of `SOURCES`, after verifying their checksums.

    If JAXWALK_DATA is set, they must be in that directory. Otherwise they are downloaded to the user's cache.
    """
    if data_directory := os.environ.get("JAXWALK_DATA"):
        directory = Path(data_directory).expanduser()
        failure_reason = "Files in JAXWALK_DATA are missing or have the wrong checksum"
    else:
        directory, failure_reason = _download_to_cache(names)
    if invalid_names := [name for name in names if not _has_valid_checksum(directory, name)]:
        instructions = "".join(f"\n  {_build_url(name)} -> {directory / name}" for name in invalid_names)
        raise InputError(f"{failure_reason}. Download each URL to its path, unmodified:{instructions}")
    return [directory / name for name in names]


def _download_to_cache(names: list[str]) -> tuple[Path, str]:
    """Return the cache directory, and the reason to report if a file then fails verification."""
    # Python 3.12 has no lazy imports. A local import lets it run without pooch when JAXWALK_DATA is set.
    import pooch

    directory = Path(pooch.os_cache("jaxwalk"))
    checksums, urls = {name: SOURCES[name][1] for name in names}, {name: _build_url(name) for name in names}
    cache = pooch.create(directory, "", registry=checksums, urls=urls, retry_if_failed=MAX_RETRIES)
    try:
        for name in names:
            cache.fetch(name)
    except (OSError, ValueError) as error:
        return directory, f"The download failed ({error})"
    return directory, "The cache was modified after the download"


def _build_url(name: str) -> str:
    return f"{BASE_URL}/{quote(SOURCES[name][0])}"


def _has_valid_checksum(directory: Path, name: str) -> bool:
    return (directory / name).is_file() and files.compute_checksum(directory / name) == SOURCES[name][1]
