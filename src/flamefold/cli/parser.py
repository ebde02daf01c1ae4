"""The commands and their options. Each option's name is the keyword of a Python call."""

import argparse
from contextlib import suppress
from typing import Any, NoReturn

from flamefold._core.settings import BACKENDS
from flamefold._version import __version__

INPUTS = (
    "an OpenFOAM case, an AMReX plotfile, VTK, XDMF, EnSight, CGNS, NetCDF, Zarr, BLASTNet, HDF5, "
    "MATLAB, NumPy, Parquet or text; several are one data set"
)
DEMO_FOLDER = "flamefold-demo"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}; see {self.prog} --help\n")


def _components(text: str) -> int | float | str:
    if text.isdecimal():
        return int(text)
    if text.lower() == "kaiser":
        return text
    with suppress(ValueError):
        if 0 < float(text) < 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a count, a share below 1, or kaiser")


def _default_job(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the default job").add_argument
    add(
        "--components",
        type=_components,
        metavar="N",
        help="principal components to keep: a count, a share of the variance or kaiser (default 3)",
    )
    add("--weight-on", metavar="COLUMNS", help="weight by the density of these (default PC1)")


def _recipes(parser: argparse.ArgumentParser) -> None:
    _default_job(parser)
    purpose = "from a solver's files to a screened, projected, split and sampled training set"
    add = (
        parser.add_subparsers(dest="kind", metavar="[training]")
        .add_parser(
            "training", help=purpose, description=purpose, argument_default=argparse.SUPPRESS
        )
        .add_argument
    )
    add("--mechanism", metavar="FILE", help="Cantera's YAML, unless the input has source terms")
    add("--pressure", type=float, metavar="PA", help="if the input has no density or pressure")
    add("--groups", metavar="COLUMN", help="what is held out whole (default: files or flames)")
    add("--components", type=_components, metavar="N", help="as for the default job (default 3)")
    add("--samples", type=int, metavar="N", help="training rows to export (default 1000)")


def _reading(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help=INPUTS)
    add = parser.add_argument_group("reading").add_argument
    add("--times", metavar="TIMES", help="such as 0.1,0.3:0.5 or all (default: a case's latest)")
    add("--names", metavar="FILE", help="the columns' names, one a line")
    add("--delimiter", metavar="CHAR", help="a character, tab, or space for any run of blanks")
    add("--decimal", metavar="CHAR", help="the decimal mark, . or ,")
    add("--skip-rows", type=int, metavar="N", help="how many lines lie above the header")
    add("--encoding", metavar="NAME", help="of text that is not UTF-8, such as cp1252")


def _running(parser: argparse.ArgumentParser, **output: Any) -> None:
    add = parser.add_argument_group("output").add_argument
    add("-o", "--output", metavar="DIR", help="the folder for the results", **output)
    add("--format", help="of the data: parquet (the default), hdf5, npz or csv")
    add("--parts", action="store_true", help="write the data as a folder of files, on all threads")
    add("--prefix", metavar="TEXT", help="put this before the name of every new column")
    add("--keep", metavar="NAMES", help="write only these columns, such as '@added' or 'T,PC*'")
    add("--row-numbers", action="store_true", help="add source_row: each row's place in its input")
    add("--overwrite", action="store_true", help="replace an earlier result")
    add("-q", "--quiet", action="store_true", help="print only errors")
    add = parser.add_argument_group("resources").add_argument
    add("--memory", metavar="SIZE", help="such as 4GB (default: half of what is allowed)")
    add("--scratch", metavar="DIR", help="for what does not fit in memory (default: the output)")
    add("--threads", type=int, metavar="N", help="default: all the cores that are allowed")
    add("--backend", choices=BACKENDS, help="default: auto")
    add("--seed", type=int, metavar="N", help="for random draws (default: a new one, recorded)")
    add = parser.add_argument_group("Dask").add_argument
    add("--scheduler", metavar="ADDRESS", help="run on this cluster, which sees the same files")
    add("--scheduler-file", metavar="FILE", help="the same, from the file that its scheduler wrote")
    add("--workers", type=int, metavar="N", help="run on this many processes on this machine")


def build_parser() -> argparse.ArgumentParser:
    about = "Prepare large combustion data sets for modelling."
    parser = _Parser(prog="flamefold", description=about)
    parser.add_argument("--version", action="version", version=f"flamefold {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, help=purpose, description=purpose, argument_default=argparse.SUPPRESS
        )

    run = command("run", "screen, scale, find components and weight rows, or run a recipe")
    run.add_argument("--recipe", metavar="FILE", help="a TOML recipe, or an earlier summary.json")
    run.add_argument(
        "--columns", metavar="NAMES", help="to analyse, such as 'T,Y_*' (default: the state)"
    )
    _default_job(run)
    _running(run, required=True)
    _reading(run)

    apply = command("apply", "transform new data with what an earlier run fitted")
    apply.add_argument("model", metavar="MODEL", help="that run's model.npz")
    _running(apply, required=True)
    _reading(apply)

    _reading(command("inspect", "show each column's type, range, missing values and role"))
    _recipes(command("recipe", "print the default job as a recipe, or the one for training sets"))
    command("steps", "list the steps that a recipe can have, with their options")
    demo = command("demo", "run the default job on the packaged hydrogen flames")
    _default_job(demo)
    _running(demo, default=DEMO_FOLDER)
    command("doctor", "check the installation, and whether a GPU can be used").add_argument(
        "--calibrate",
        action="store_true",
        help="measure and keep the rates from which --backend auto chooses a device",
    )
    command("compile", "compile the usual loops now, for everyone who shares this install")
    return parser
