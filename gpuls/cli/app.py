"""The entry point: gather the subcommands, and turn a user's mistake into one line."""

import logging
from collections.abc import Sequence
from typing import Annotated

import typer

import gpuls
from gpuls.cli.demo import demo
from gpuls.cli.doctor import doctor
from gpuls.cli.messages import MISTAKE_STATUS, MISTAKES, report_mistake
from gpuls.cli.segment import segment

_DECODER_LOGGERS = ("imagecodecs", "nibabel.global", "tifffile")

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for subcommand in (segment, demo, doctor):
    app.command()(subcommand)


@app.callback(invoke_without_command=True)
def _before_subcommand(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Statistical level set segmentation of 2D and 3D images."""
    if version:
        typer.echo(f"gpuls {gpuls.__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command on `arguments`, or on the process's own, and return its exit status."""
    # A damaged file gets our one line, without the decoder's running commentary. The records must
    # still be made, since the TIFF reader learns of damage from them.
    for name in _DECODER_LOGGERS:
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [logging.NullHandler()], False
    try:
        return app(arguments, prog_name="gpuls", standalone_mode=False) or 0
    except typer.TyperException as error:
        report_mistake(error.format_message())
    except (*MISTAKES, gpuls.BackendError) as error:
        report_mistake(error)
    return MISTAKE_STATUS
