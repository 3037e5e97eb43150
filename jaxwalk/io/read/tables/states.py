"""Readers of lists of states, sets of states, and values by state."""

import numpy as np

from jaxwalk.column_names import WEIGHT_NAMES, normalize_name
from jaxwalk.errors import InputError, format_truncated_list
from jaxwalk.io.read.options import ReadOptions
from jaxwalk.io.read.tables import layout
from jaxwalk.io.read.tables.sources import read_table
from jaxwalk.io.read.tables.table import RawTable, Roles
from jaxwalk.markov.chain import Chain
from jaxwalk.markov.labels import normalize_label

_SINGULAR_NAMES = (
    "word",
    "item",
    "target",
    "label",
    "state",
    "node",
    "name",
    "entry",
    "member",
    "exemplar",
    "animal",
    "start",
)
WORD_NAMES = (*_SINGULAR_NAMES, *(f"{name}s" for name in _SINGULAR_NAMES))
WEIGHT_ROLES = {"word": WORD_NAMES, "weight": WEIGHT_NAMES}
REWARD_ROLES = {"word": WORD_NAMES, "reward": ("reward", "cost", "value", "utility", "payoff", "amount", "price")}
SET_ROLES = {"set": ("set", "target", "name", "group", "class", "category"), "word": ("state", "node", "label", "word")}


def read_values(source: object, options: ReadOptions, are_weights: bool) -> tuple[dict[str, float], list[str]]:
    """Read rows of state and number. The weights of a repeated state are summed. Rewards may be negative."""
    roles = WEIGHT_ROLES if are_weights else REWARD_ROLES
    table = read_table(source, roles, options)
    table = table.apply_header(bool(layout.detect_header(table, [0], roles)))
    states, column = _find_two_columns(table, roles, "state and weight" if are_weights else "state and reward")
    values = table.parse_weights(column) if are_weights else table.parse_numbers([column], "reward")[0]
    if not np.isfinite(values).all():
        raise InputError(f"{table.describe_row(int(np.isfinite(values).argmin()))} has no finite reward")
    values_by_label: dict[str, float] = {}
    for label, value in zip(table.get_labels(states, "state").to_pylist(), values, strict=True):
        if label in values_by_label and not are_weights:
            raise InputError(f"{label!r} has two rewards; keep one row for each state")
        values_by_label[label] = values_by_label.get(label, 0) + value
    description = "weighted by" if are_weights else "with rewards in"
    return values_by_label, [
        f"{len(values_by_label):,} states in {table.format_name(states)}, {description} {table.format_name(column)}",
        *table.notes,
    ]


def read_sets(source: object, options: ReadOptions) -> tuple[dict[str, list[str]], list[str]]:
    """Read rows of set and state. Set names that differ only in case and spaces are merged."""
    table = read_table(source, SET_ROLES, options)
    table = table.apply_header(table.is_header is not False and layout.count_roles(table.first_row, SET_ROLES) > 0)
    names, states = _find_two_columns(table, SET_ROLES, "set and state")
    sets, first_spellings = dict[str, list[str]](), dict[str, str]()
    rows = zip(table.get_labels(names, "set").to_pylist(), table.get_labels(states, "state").to_pylist(), strict=True)
    for name, state in rows:
        sets.setdefault(first_spellings.setdefault(normalize_label(name), name), []).append(state)
    return sets, [
        f"{len(sets):,} sets in {table.format_name(names)}, of the states in {table.format_name(states)}",
        *table.notes,
    ]


def _find_two_columns(table: RawTable, roles: Roles, expected: str) -> tuple[int, int]:
    """Find the columns of both `roles` by name. In a table of two columns, the default order is that of `roles`."""
    first, second = (table.match_names(names) for names in roles.values())
    if len(first) == len(second) == 1:
        return first[0], second[0]
    if table.width != 2:
        raise InputError(
            f"expected two columns, {expected}, not "
            f"{format_truncated_list(map(table.get_key, table.get_other_columns()))}"
        )
    return (1, 0) if first == [1] or second == [0] else (0, 1)


def read_states(source: object, options: ReadOptions, chain: Chain) -> tuple[list[str], list[str]]:
    """Read one label per line, one line of labels, or a table with a column such as 'word'."""
    table = read_table(source, {"word": WORD_NAMES}, options, one_column=True)
    word_columns = table.match_names(WORD_NAMES)
    if not table.row_count:
        labels = table.first_row
    elif table.width == 1 and not table.is_header:
        labels = _skip_header(table.apply_header(False).get_text(0).to_pylist(), chain)
    elif table.width > 1 and (
        len(word_columns) != 1 or (not table.is_header and all(map(chain.vocabulary.find_matches, table.first_row)))
    ):
        raise InputError(
            f"the first row, {format_truncated_list(table.first_row)}, needs one column 'word'; or list one label per "
            "line"
        )
    else:
        labels = table.apply_header(True).get_text(word_columns[0] if word_columns else 0).to_pylist()
    if not (labels := [label for label in labels if label]):
        raise InputError("the file lists no states")
    return labels, [f"{len(labels):,} labels, from {labels[0]!r}", *table.notes]


def read_labels(source: object, options: ReadOptions) -> tuple[tuple[list[str], bool], list[str]]:
    """Return a matrix's labels, and whether the first may be a header. The caller decides that from their count."""
    table = read_table(source, {"word": WORD_NAMES}, options, one_column=True)
    labels, may_have_header = table.first_row, False
    if table.row_count:
        columns = (
            table.match_names(WORD_NAMES)
            or [i for i in table.get_other_columns() if table.is_text(i)]
            or table.get_other_columns()
        )
        if len(columns) != 1:
            raise InputError(
                f"cannot identify the label column among {format_truncated_list(table.first_row)}; name it 'label'"
            )
        is_header = layout.detect_header(table, columns, {})
        is_header = normalize_name(table.header[columns[0]]) in WORD_NAMES if is_header is None else is_header
        labels, may_have_header = (
            table.apply_header(is_header).get_labels(columns[0], "label").to_pylist(),
            not is_header,
        )
    return (labels, may_have_header), [f"{len(labels):,} labels, from {labels[0]!r}", *table.notes]


def _skip_header(cells: list[str], chain: Chain) -> list[str]:
    """Drop the cells up to a known column name, if one precedes the first state of `chain`."""
    for row, cell in enumerate(cells[: layout.MAX_TITLE_ROWS]):
        is_name, is_state = normalize_name(cell) in WORD_NAMES, bool(chain.vocabulary.find_matches(cell))
        if is_name and is_state:
            raise InputError(
                f"{cell!r} could be a header or a state; put '# ' before it if it is a header, or move it below the "
                "first state"
            )
        if is_name or is_state:
            return cells[row + 1 :] if is_name else cells
    return cells
