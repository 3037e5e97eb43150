"""The `jaxwalk` command."""

import atexit
import gc
import os
import re
import signal
import sys
import threading

lazy from platformdirs import user_cache_path

from jaxwalk import __version__
from jaxwalk.commands import NAMES
lazy from jaxwalk.cli import app, usage
lazy from jaxwalk.cli.compile_cache import enable_compile_cache
lazy from jaxwalk.errors import InputError, find_close_matches, format_truncated_list

HELP_FLAGS = {"-h", "--help"}
FLAGS_WITH_VALUES = {
    "--cfg",
    "-c",
    "--package",
    "-p",
    "--info",
    "-i",
    "--config-dir",
    "-cd",
    "--config-name",
    "-cn",
    "--config-path",
    "-cp",
}
SHUTDOWN_TIMEOUT_SECONDS = 3

_interrupted = threading.Event()


def run_console_script() -> None:
    signal.signal(signal.SIGINT, _handle_interrupt)
    # The imports allocate a million long-lived objects, and garbage collection over them is 10% of a short run.
    gc.set_threshold(2_000_000)
    atexit.register(gc.freeze)
    sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]
    try:
        if HELP_FLAGS.isdisjoint(sys.argv):
            enable_compile_cache(user_cache_path("jaxwalk") / "compiled")
        main()
    finally:
        # An import may convert KeyboardInterrupt to another exception, and a partly imported library may crash at exit.
        if _interrupted.is_set():
            os._exit(130)


def _handle_interrupt(*_: object) -> None:
    """Raise KeyboardInterrupt, and exit after a timeout in case an import or the compiler suppresses it."""
    if not _interrupted.is_set():
        _interrupted.set()
        print("jaxwalk: interrupted", file=sys.stderr, flush=True)
        sys.unraisablehook = lambda _: None
        # Discard the resulting traceback, except on a terminal, where the progress bar must restore the cursor.
        if not sys.stderr.isatty():
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
        timer = threading.Timer(SHUTDOWN_TIMEOUT_SECONDS, os._exit, [130])
        timer.daemon = True
        timer.start()
    raise KeyboardInterrupt


def main(arguments: list[str] | None = None) -> None:
    try:
        _dispatch_command(sys.argv[1:] if arguments is None else arguments)
    except BrokenPipeError:
        sys.exit(141)
    except (InputError, OSError) as error:
        sys.exit(f"jaxwalk: {error}")
    except MemoryError as error:
        sys.exit(f"jaxwalk: out of memory. {error}")


def _dispatch_command(arguments: list[str]) -> None:
    argv = [argument for argument in arguments if argument not in HELP_FLAGS]
    if "--version" in argv:
        print(f"jaxwalk {__version__}")
        return
    # Flags may come before the command, with their values.
    value_indices = {index + 1 for index, argument in enumerate(argv) if argument in FLAGS_WITH_VALUES}
    positionals = [value for index, value in enumerate(argv) if index not in value_indices and value[:1] != "-"]
    has_name = positionals and "=" not in positionals[0] and not positionals[0].startswith("~")
    name = argv.pop(argv.index(positionals[0])) if has_name else ""
    if name and name not in NAMES:
        raise InputError(
            f"unknown command {name!r}; try {format_truncated_list(find_close_matches(name, NAMES) or NAMES, 20)}"
        )
    if not HELP_FLAGS.isdisjoint(arguments):
        print(usage.format_command_help(name) if name else usage.format_overview())
    elif any(argument.startswith("query=") for argument in argv) and "COMP_LINE" in os.environ:
        app.launch_command(name or _prepare_completion(), argv)
    else:
        app.launch_command(name or "run", argv)


def _prepare_completion() -> str:
    """Remove the command's name from COMP_LINE, so that Hydra can complete the keys, and return the name."""
    program, *argv = re.split(" +", os.environ["COMP_LINE"])
    if len(argv) == 1:
        print(*(name for name in NAMES if name.startswith(argv[0])), end=" ")
    if len(argv) < 2 or argv[0] not in NAMES:
        return "run"
    os.environ["COMP_LINE"] = " ".join([program, *argv[1:]])
    return argv[0]
