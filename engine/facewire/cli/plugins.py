"""`plugins`, and the groups of commands that plugins fill."""

import pkgutil
import textwrap
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

import typer

from facewire.errors import FacewireError, Reason
from facewire.terminal import output
from facewire.terminal.options import Json, Server, connect

if TYPE_CHECKING:
    from facewire.plugin import Command

_KINDS = ("recognizers", "analyzers", "restorers", "commands")
_TEXT_WIDTH = 64
_TRAIN_EXTRA = {"matplotlib", "onnxscript", "skimage", "torch"}


def plugins(as_json: Json = False, server: Server = None) -> None:
    """List the plugins and what each offers."""
    with connect(server) as api:
        found = api.plugins()
    if as_json:
        output.table(found, as_json)
        return
    for plugin in found:
        output.say(f"{plugin.name} {plugin.version}")
        offered = {kind: ", ".join(getattr(plugin, kind)) for kind in _KINDS} | {"error": plugin.error or ""}
        for kind, text in offered.items():
            for number, line in enumerate(textwrap.wrap(text, _TEXT_WIDTH, break_on_hyphens=False)):
                output.say(f"  {'' if number else kind:13}{line}")


def add_group(app: typer.Typer, group: Literal["train", "eval"], summary: str) -> None:
    """`facewire GROUP NAME ...` imports only the command that is named, and hands it the rest."""
    passed_on = {"allow_extra_args": True, "ignore_unknown_options": True}

    @app.command(group, help=summary, context_settings=passed_on, add_help_option=False)
    def run(context: typer.Context) -> None:
        from facewire.plugin_host.registry import Registry, pick

        commands = {
            command.name: command for command in Registry().commands.values() if command.group == group
        }
        name, *arguments = context.args or ["--help"]
        if name == "--help":
            print(f"Usage: facewire {group} NAME [OPTIONS]\n\n  {summary}\n")
            output.table(
                [{"name": command.name, "does": command.help} for command in commands.values()], False
            )
            if not commands:
                output.say("No installed plugin offers one.")
            return
        chosen = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
        chosen.command()(_load(pick(commands, name, f"{group} command")))
        chosen(arguments, prog_name=f"facewire {group} {name}")


def _load(command: Command) -> Callable[..., object]:
    try:
        function: Callable[..., object] = pkgutil.resolve_name(command.target)
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        message = f"`facewire {command.group} {command.name}` needs {package}, which is not installed."
        if package in _TRAIN_EXTRA:
            message += " It comes with facewire's `train` extra."
        raise FacewireError(Reason.UNSUPPORTED, message) from error
    except (Exception, SystemExit) as error:
        message = f"`facewire {command.group} {command.name}` cannot load {command.target}: {error!r}"
        raise FacewireError(Reason.PLUGIN_FAILED, message) from error
    return function
