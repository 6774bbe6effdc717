"""The command line. A subcommand is imported only when it is called, so `--help` is quick."""

import argparse
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import pairbayes
from pairbayes.core.errors import ERROR_PREFIX, EXPECTED_FAILURES, describe_failure
from pairbayes.core.progress import enable_progress
from pairbayes.core.threads import count_available_cores, tune_process
lazy from pairbayes.cli.check import check_source
lazy from pairbayes.cli.init import format_starter_config
lazy from pairbayes.cli.run import run_source
lazy from pairbayes.cli.show import show_report

_SOURCE_HELP = "a YAML config, or a data file to analyse with the defaults"


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pairbayes", description=pairbayes.__doc__)
    parser.add_argument("--version", action="version", version=f"pairbayes {pairbayes.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add_command(name: str, purpose: str, epilog: str | None = None) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, epilog=epilog, allow_abbrev=False)

    run = add_command(
        "run",
        "rank every pair of variables",
        "Any other flag after FILE hands the run to Snakemake, such as --verbose (its job log), --dry-run, "
        "--profile slurm or --config output_dir=DIR.",
    )
    run.add_argument("source", metavar="FILE", help=_SOURCE_HELP)
    run.add_argument("--cores", "-c", type=_parse_cores, metavar="N", help="default: all")

    init = add_command("init", "print a commented config that shows how each column of a file is read")
    init.add_argument("source", metavar="FILE", help="a data file")

    show = add_command("show", "print one pair's table and evidence, or export the tables of all reported pairs")
    show.add_argument("directory", metavar="DIR", help="an analysis's directory, such as results/NAME")
    show.add_argument("variables", metavar="VARIABLE", nargs="*", help="two names or patterns, in either order")
    show.add_argument("--tsv", action="store_true", help="print the table as TSV, one cell a row")
    show.add_argument("--plot", type=Path, metavar="FILE", help="also write the pair's picture, as .svg or .png")
    show.add_argument("--all", action="store_true", help="print the tables of all reported pairs as one TSV")

    check = add_command("check", "run each analysis on shuffled columns, to see what noise scores")
    check.add_argument("source", metavar="FILE", help=_SOURCE_HELP)
    check.add_argument("--seed", type=_make_integer_parser(0), default=0, help="of the shuffles (default: 0)")
    check.add_argument(
        "--shuffles", type=_make_integer_parser(1), help="how many (default: up to 20, fewer for many pairs)"
    )
    check.add_argument("--cores", "-c", type=_parse_cores, metavar="N", default="all", help="default: all")
    return parser


def _make_integer_parser(minimum: int) -> Callable[[str], int]:
    def parse_integer(text: str) -> int:
        if not text.isdecimal() or int(text) < minimum:
            raise argparse.ArgumentTypeError(f"must be an integer, {minimum} or more; got {text!r}")
        return int(text)

    return parse_integer


def _parse_cores(text: str) -> int:
    return count_available_cores() if text == "all" else _make_integer_parser(1)(text)


def _parse_arguments(argv: Sequence[str]) -> tuple[argparse.Namespace, list[str]]:
    """Our arguments, and those for Snakemake."""
    parser = _build_parser()
    arguments, unknown = parser.parse_known_args(argv or ["--help"])
    if arguments.command == "show":  # argparse leaves over the names that follow a flag or start with a dash.
        arguments.variables += [word for word in unknown if word != "--"]
    elif unknown and arguments.command != "run":
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    elif unknown and argv.index(unknown[0]) < argv.index(arguments.source) and not Path(arguments.source).is_file():
        parser.error(f"{arguments.source}: no such file. Put FILE before the flags for Snakemake.")
    return arguments, unknown


def _run_command(arguments: argparse.Namespace, snakemake_flags: list[str]) -> None:
    if arguments.command == "run":
        run_source(arguments.source, snakemake_flags, arguments.cores)
    elif arguments.command == "init":
        sys.stdout.buffer.write(format_starter_config(arguments.source, count_available_cores()).encode())
    elif arguments.command == "show":
        show_report(arguments.directory, arguments.variables, arguments.tsv, arguments.all, arguments.plot)
    else:
        check_source(arguments.source, arguments.seed, arguments.shuffles, arguments.cores)


def main(argv: Sequence[str] | None = None) -> None:
    arguments, snakemake_flags = _parse_arguments(sys.argv[1:] if argv is None else argv)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    tune_process()
    enable_progress()
    try:
        _run_command(arguments, snakemake_flags)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, closed the pipe.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.raise_signal(signal.SIGPIPE)
    except EXPECTED_FAILURES as error:
        sys.exit(ERROR_PREFIX + describe_failure(error))
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
