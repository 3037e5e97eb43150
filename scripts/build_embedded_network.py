"""Rebuilds jaxwalk/embedded/network.csv.gz.

pip install sentence-transformers && python scripts/build_embedded_network.py
"""

import re
from pathlib import Path

import pandas as pd
from sentence_transformers import SentenceTransformer

import jaxwalk as jw

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
WORDS, NEIGHBOURS = 5000, 12
DIRECTORY = Path(__file__).resolve().parents[1] / "jaxwalk" / "embedded"
# Each inflectional suffix, with the endings of the base form that it may replace.
SUFFIXES = {"s": [""], "es": [""], "ies": ["y"], "ed": ["", "e"], "ied": ["y"], "ing": ["", "e"], "ly": [""]}


def is_inflected(word: str, vocabulary: set[str]) -> bool:
    """Forms of one word are each other's nearest neighbours, and would trap a walk."""
    for suffix, replacements in SUFFIXES.items():
        stem = word.removesuffix(suffix)
        if stem != word and len(stem) > 1:
            undoubled = [stem[:-1]] if stem[-1] == stem[-2] else []
            if vocabulary.intersection([stem + replacement for replacement in replacements] + undoubled):
                return True
    return False


def main() -> None:
    model = SentenceTransformer(MODEL, device="cpu")
    ids = model.tokenizer.get_vocab()
    # The vocabulary is numbered roughly from common words to rare ones.
    tokens = [token for token in sorted(ids, key=ids.get) if re.fullmatch("[a-z]{3,}", token)]
    animals = set(pd.read_csv(DIRECTORY / "animals.csv", comment="#")["word"])
    vocabulary = set(tokens) | animals
    common = [word for word in tokens if word not in animals and not is_inflected(word, vocabulary)]
    words = sorted({"animal", *animals, *common[: WORDS - len(animals)]})

    edges = jw.nearest_neighbours(model.encode(words), words, NEIGHBOURS).matrix.tocoo()
    labels = pd.Index(words)
    table = pd.DataFrame({"source": labels[edges.row], "target": labels[edges.col], "weight": edges.data})
    compression = {"method": "gzip", "mtime": 0}
    table.to_csv(DIRECTORY / "network.csv.gz", index=False, float_format="%.4f", compression=compression)
    print(f"{len(words):,} words, {len(animals)} animals, {len(table):,} edges")


if __name__ == "__main__":
    main()
