"""The record of the devices and kernels that walks ran on."""

from collections.abc import Iterable
from typing import NamedTuple

SEPARATOR = "; "


class Execution(NamedTuple):
    """Each field is a key of run.json and an array of a checkpoint. It is empty if there were no walks."""

    device: str = ""
    kernel: str = ""
    kernel_reason: str = ""

    def to_record(self) -> dict[str, str | None]:
        return {name: value or None for name, value in self._asdict().items()}


def merge_executions(executions: Iterable[Execution]) -> Execution:
    """Join the distinct values of each field, for a job that used several devices or kernels."""
    fields = zip(Execution(), *executions, strict=True)
    distinct = ({part for value in values for part in value.split(SEPARATOR)} - {""} for values in fields)
    return Execution(*(SEPARATOR.join(sorted(values)) for values in distinct))
