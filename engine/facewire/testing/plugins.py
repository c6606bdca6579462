"""Puts a plugin through a real engine, and tells its author what is wrong."""

import pkgutil
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import dropwhile, takewhile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import facewire
from facewire.errors import PICTURE_REASONS, FacewireError, Reason
from facewire.imaging.inputs import to_payload
from facewire.testing.pictures import sample_crops, sample_picture
from facewire.types import Image

if TYPE_CHECKING:
    from facewire import Engine, Face
    from facewire.plugin import FittedRecognizer, Recognizer

_THREADS = 4
_GROUP = "three faces"


def check_plugin(
    name: str, settings: Mapping[str, object] | None = None, pictures: Iterable[Image] = ()
) -> None:
    """Raise an `AssertionError` that lists what is wrong with the installed plugin `name`.

    It is loaded with `settings`, beside the other installed plugins, and each of its parts is run on
    ordinary and awkward faces, and on any `pictures` given. The engine needs its models as usual.
    """
    __tracebackhide__ = True  # pytest then shows the message, and not this function.
    problems = _Check(name, settings or {}, pictures).run()
    if problems:
        raise AssertionError("\n- ".join([f"The plugin {name!r} did not pass:", *problems]))


class _Check:
    def __init__(self, name: str, settings: Mapping[str, object], pictures: Iterable[Image]) -> None:
        self._name = name
        self._settings = {name: settings}
        self._problems: list[str] = []
        self._engine = partial(facewire.Engine, ":memory:", plugin_settings=self._settings, preload=False)
        one = sample_picture()
        self._cases: dict[str, tuple[Image, bool]] = {
            "one face": (one, False),
            _GROUP: (sample_picture(3), False),
            "a face cut by the picture's edge": (one[:, 45:], False),
            "an aligned face of 8 pixels": (sample_crops()[0, ::14, ::14], True),
            "an aligned face that is all black": (np.zeros((112, 112, 3), np.uint8), True),
            "an aligned face that is all white": (np.full((112, 112, 3), 255, np.uint8), True),
            **{f"your picture {number}": (image, False) for number, image in enumerate(pictures, 1)},
        }

    def run(self) -> list[str]:
        from facewire.plugin_host.registry import Registry
        from facewire.plugin_host.selection import Selection

        try:
            registry = Registry(Selection(given=self._settings))
        except FacewireError as error:
            hint = "Use the entry point's name, and install the package again after changing that."
            return [error.message + (f" {hint}" if "no plugin named" in error.message else "")]
        found = [info for info in registry.plugins if info.name == self._name]
        if not found:
            return ["FACEWIRE_ONLY_PLUGINS or FACEWIRE_SKIP_PLUGINS keeps it from loading."]
        info = found[-1]  # Of two with one name, the one that lost.
        if info.error:
            return [f"It did not load. {info.error}"]
        if not (info.analyzers or info.recognizers or info.restorers or info.commands):
            return ["It registers nothing. Its entry point must name the module that has the hooks."]
        for key in info.commands:
            with self._noting(f"The command {key!r}"):
                _require(callable(pkgutil.resolve_name(registry.commands[key].target)), "It is no function.")
        with self._engine() as engine:
            engine.analyze(self._cases["one face"][0])  # Missing models are not the plugin's fault.
            for name in info.analyzers:
                self._answers(f"The analyzer {name!r}", partial(engine.analyze, plugins=[name]))
            for name in info.recognizers:
                self._recognizer(engine, registry.recognizers[name])
        for name in info.restorers:
            with self._noting(f"The restorer {name!r}"), self._engine(restorers=[name]) as engine:
                self._vectors(f"The restorer {name!r}", engine, "plain")
        return self._problems

    def _recognizer(self, engine: Engine, recognizer: Recognizer) -> None:
        from facewire.recognition.calibration import Calibration

        who = f"The recognizer {recognizer.name!r}"
        with self._noting(f"{who}, in its calibrations"):
            for path in recognizer.calibrations.values():
                Calibration.load(path)
        if self._vectors(who, engine, recognizer.name):
            with self._noting(f"{who}, fitted on a collection"):
                if fitted := engine.pipeline.encoder(recognizer.name).fitted:
                    _search(engine, fitted)

    def _vectors(self, who: str, engine: Engine, recognizer: str) -> bool:
        before = len(self._problems)
        answers = self._answers(who, partial(engine.analyze, embeddings=True, recognizer=recognizer))
        if _GROUP in answers:
            with self._noting(f"{who}, on {_GROUP}"):
                first, *others = (np.asarray(face.embedding) for face in answers[_GROUP])
                alike = all(np.array_equal(first, other) for other in others)
                _require(not alike, "Different people get the same vector.")
                main = engine.pipeline.find(to_payload(self._cases[_GROUP][0]), False).main()
                gap = np.linalg.norm(engine.pipeline.encoder(recognizer)(main)[0] - first)
                _require(
                    gap <= 1e-3 * np.linalg.norm(first),
                    "A face's vector depends on the other faces in the frame, but each is enrolled alone.",
                )
        return len(self._problems) == before

    def _answers(self, who: str, analyze: Callable[..., list[Face]]) -> dict[str, list[Face]]:
        """The answer to each case, or none once anything has failed."""

        def answer(case: str) -> list[Face]:
            image, aligned = self._cases[case]
            try:
                return analyze(image, aligned=aligned)
            except FacewireError as error:
                # A plugin may refuse an awkward face, if it says why.
                if error.reason in PICTURE_REASONS and case not in ("one face", _GROUP):
                    return []
                raise

        answers = {}
        for case in self._cases:
            with self._noting(f"{who}, on {case}"):
                first = answer(case)
                _require(answer(case) == first, "The same picture twice gets different answers.")
                answers[case] = first
            if case not in answers:
                return {}
        with self._noting(f"{who}, on several threads"), ThreadPoolExecutor(_THREADS) as pool:
            cases = list(answers) * 2
            _require(
                list(pool.map(answer, cases)) == [answers[case] for case in cases],
                "Its answers change when calls overlap. Keep a call's data in local variables, not on self.",
            )
        return answers

    @contextmanager
    def _noting(self, where: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            self._problems.append(f"{where}: {_explain(error)}")


class _Unmet(Exception):
    pass


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise _Unmet(otherwise)


def _search(engine: Engine, recognizer: FittedRecognizer) -> None:
    """Enrol the least that the recognizer takes, and look for one of those faces."""
    people, each = max(recognizer.fewest_people + 1, 3), max(recognizer.fewest_faces, 1)
    crops = sample_crops()
    crops = crops[np.linspace(0, len(crops) - 1, people, dtype=int)]
    collection = engine.create_collection(recognizer.name, recognizer=recognizer.name).name
    for person, crop in enumerate(crops):
        for shift in range(each):
            engine.enroll(collection, str(person), np.roll(crop, shift, axis=1), aligned=True)
    (face,) = engine.analyze(crops[-1], collection=collection, aligned=True)
    _require(
        face.candidates[0].person == str(people - 1),
        "An enrolled face scores best as somebody else. Column i is person i, and higher is more alike.",
    )


def _explain(error: BaseException) -> str:
    """What the engine would keep to its log: the plugin's own exception, and where it was raised."""
    from facewire.plugin_host.origins import ContractError

    if isinstance(error, FacewireError) and error.reason == Reason.PLUGIN_FAILED and error.__cause__:
        error = error.__cause__
    if isinstance(error, _Unmet | ContractError | FacewireError):
        return str(error)
    frames = dropwhile(_is_ours, traceback.extract_tb(error.__traceback__))
    theirs = list(takewhile(lambda frame: not _is_ours(frame), frames))
    return "\n".join(map(str.rstrip, [f"{type(error).__name__}: {error}", *traceback.format_list(theirs)]))


def _is_ours(frame: traceback.FrameSummary) -> bool:
    return Path(frame.filename).is_relative_to(facewire.__path__[0])
