"""What the operator chose: which plugins load, and with which settings."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from facewire import settings
from facewire.common import checks, files
from facewire.common.environment import Environment
from facewire.plugin_host.origins import ContractError

type PluginSettings = Mapping[str, Mapping[str, object]]
"""By the plugin's name, and then by the setting's."""

_ALWAYS = ("plain", settings.DEFAULT_RECOGNIZER)


class SelectionError(Exception):
    """The operator's mistake, which stops the engine, where a plugin's own stops only that plugin."""


class Selection:
    """What is not given comes from the `FACEWIRE_*` variables. A given setting overrides the variable's."""

    def __init__(
        self,
        only: Sequence[str] | None = None,
        skip: Sequence[str] | None = None,
        given: PluginSettings | None = None,
    ) -> None:
        environment = Environment.read()
        only = (environment.only_plugins or None) if only is None else only
        self._only = None if only is None else checks.names(only, "plugin")
        self._skip = checks.names(environment.skip_plugins if skip is None else skip, "plugin")
        self._settings = parse(environment.plugin_settings)
        given = {} if given is None else given
        if not isinstance(given, Mapping) or not all(isinstance(each, Mapping) for each in given.values()):
            raise checks.invalid('plugin_settings must look like {"PLUGIN": {"SETTING": VALUE}}.')
        for plugin, values in given.items():
            self._settings.setdefault(plugin, {}).update(values)

    def check(self, installed: Collection[str]) -> None:
        for name in (*(self._only or ()), *self._skip, *self._settings):
            if name not in installed:
                listed = ", ".join(sorted(set(installed)))
                raise checks.invalid(f"There is no plugin named {name!r}. Installed: {listed}.")
            if name in self._skip and name in _ALWAYS:
                raise checks.invalid(f"The plugin {name!r} cannot be skipped: the engine needs it.")

    def wants(self, plugin: str) -> bool:
        return plugin not in self._skip and (self._only is None or plugin in (*self._only, *_ALWAYS))

    def settings(self, plugin: str, declared: Any) -> Any:
        """An instance of the plugin's `Settings` class, or None if it declares none."""
        given = self._settings.get(plugin, {})
        if declared is not None and not (isinstance(declared, type) and dataclasses.is_dataclass(declared)):
            raise ContractError("Its `Settings` must be a dataclass.")
        known = [field.name for field in dataclasses.fields(declared)] if declared else []
        for name in given:
            if name not in known:
                listed = ", ".join(known) or "none"
                raise SelectionError(f"The plugin {plugin!r} has no setting {name!r}. It has: {listed}.")
        if declared is None:
            return None
        import pydantic

        try:
            return pydantic.TypeAdapter(declared).validate_python(given)
        except pydantic.ValidationError as error:
            # The values stay out of the message, since one may be a secret.
            faults = (f"{'.'.join(map(str, (plugin, *e['loc'])))}: {e['msg']}" for e in error.errors())
            # With none given, the plugin waits for its settings: installing it must not stop the engine.
            kind = SelectionError if given else ContractError
            raise kind(f"A setting is wrong or missing. {'; '.join(faults)}") from None


def parse(assignments: Iterable[str]) -> dict[str, dict[str, object]]:
    """From strings of the form `PLUGIN.SETTING=VALUE`."""
    parsed: dict[str, dict[str, object]] = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        plugin, _, name = key.rpartition(".")
        if not (plugin and name and equals):
            raise checks.invalid(f"A plugin's setting is written PLUGIN.SETTING=VALUE; {key!r} is not.")
        parsed.setdefault(plugin, {})[name] = value
    return parsed


def fingerprinted(chosen: Any) -> tuple[tuple[str, ...], bool]:
    """The settings that may change vectors, as text, and whether they all have their defaults."""
    fields = dataclasses.fields(chosen) if chosen is not None else ()
    values = {f: getattr(chosen, f.name) for f in fields if f.metadata.get("fingerprint", True)}
    texts = sorted(f"{field.name}={_stable(value)}" for field, value in values.items())
    return tuple(texts), all(_stable(value) == _stable(_default(field)) for field, value in values.items())


def _default(field: dataclasses.Field[object]) -> object:
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()


def _stable(value: object) -> str:
    """The same in every process and on every machine. A file counts by its contents."""
    if isinstance(value, Path) and value.is_file():
        return files.sha256(value)
    if isinstance(value, set | frozenset):
        return repr(sorted(map(_stable, value)))
    if isinstance(value, list | tuple):
        return repr(list(map(_stable, value)))
    if isinstance(value, float) and value.is_integer():
        return repr(int(value))  # A default of 1 and a given "1" are one setting.
    return repr(value)
