"""Progress reporting for a job's simulations, and the record of the devices and kernels that they use."""

from collections.abc import Callable, Iterator

from jaxwalk.markov.engine.devices import describe_devices
from jaxwalk.markov.engine.selection import Executor
from jaxwalk.markov.execution import Execution, merge_executions

# Called with the number of finished walks and the total number of walks.
type Progress = Callable[[int, int], None]


class Monitor:
    """The mutable state of a job's simulations. It has no effect on their results.

    `while_compiling` is called after a simulation's first batch is submitted, to overlap host work with compilation.
    """

    def __init__(
        self,
        total_walk_count: int,
        progress: Progress | None = None,
        while_compiling: Callable[[], object] | None = None,
    ) -> None:
        self.total_walk_count, self.finished_walk_count = total_walk_count, 0
        self._progress, self._while_compiling = progress, while_compiling
        self._executions: set[Execution] = set()

    @property
    def execution(self) -> Execution:
        return merge_executions(self._executions)

    def record_executor(self, executor: Executor) -> None:
        self._executions.add(Execution(describe_devices(executor.devices), executor.kernel.name, executor.reason))

    def report_progress[Result](
        self, results: Iterator[Result], count_walks: Callable[[Result], int]
    ) -> Iterator[Result]:
        """Yield `results`, and report the progress before each."""
        if self._while_compiling:
            self._while_compiling()
        for result in results:
            self.finished_walk_count += count_walks(result)
            if self._progress:
                self._progress(self.finished_walk_count, self.total_walk_count)
            yield result
