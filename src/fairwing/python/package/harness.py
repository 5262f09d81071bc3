"""The harness of a package, a class, or a function whose types have to be learned."""

import contextlib
import runpy
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from fairwing.errors import SetupError
from fairwing.model.messages import TargetHints
from fairwing.model.sequences import MARK, PublicFunction
from fairwing.python.failures.blame import Blamer
from fairwing.python.host import host
from fairwing.python.package import pairs
from fairwing.python.package.inputs import calls
from fairwing.python.package.inputs.calls import MOST_CALLS, Call
from fairwing.python.package.inputs.chance import Chance
from fairwing.python.package.inputs.composing import Catalogue, Composer
from fairwing.python.package.inputs.mutating import SequenceMutator
from fairwing.python.package.inputs.shapes import Instance, Misfit, class_of
from fairwing.python.package.inputs.standard import TEXT
from fairwing.python.package.learning import examples
from fairwing.python.package.learning.study import knowledge_of
from fairwing.python.package.limits import give_up_on_waits
from fairwing.python.package.operations import Describer, Operation, Parameter
from fairwing.python.package.running import Runner
from fairwing.python.package.surface import Form, Member, Surface
from fairwing.python.values import signatures
from fairwing.python.values.harness import Caller, CallRecorder
from fairwing.python.values.oracles import with_annotation_checked

_MADE_UP_SEEDS = 4  # of each function; a guess
_MOST_SEED_BYTES = 1 << 20  # of all; see worker/worker.py
_MOST_FUNCTIONS = 0x4000  # FW_MAX_FUNCTIONS


def of_package(module: ModuleType, allows_refusals: bool, has_network: bool) -> Caller:
    _quieten()
    surface = Surface(module)
    api = Api(surface, surface.top, lambda member: True)
    harness = api.harness(allows_refusals)
    give_up_on_waits(has_network)  # only now, so that trials can name the functions that wait
    hints = lambda: api.hints()._replace(advice=pairs.suggestions(surface.members))  # noqa: E731
    return harness._replace(hints=hints)


def of_class(module: ModuleType, kind: type, allows_refusals: bool) -> Caller | None:
    """None if it has no methods to call."""
    surface = Surface(module, has_submodules=False, first=kind)

    def is_wanted(member: Member) -> bool:
        if member.has_receiver:
            return member.owner in kind.__mro__ and member.is_of(kind)
        return member.owner is kind

    if not any(is_wanted(at) and at.form is not Form.CONSTRUCTOR for at in surface.members):
        return None
    _quieten()
    return Api(surface, kind.__name__, is_wanted).harness(allows_refusals)


def of_function(
    module: ModuleType, function: Any, name: str, call: Any, allows_refusals: bool
) -> Caller | None:
    """`call` stands for it. None if bytes are as good a guess as any."""
    surface = Surface(module, has_submodules=False, first=function)
    api = Api(surface, function.__name__, lambda member: member is surface.members[0])
    (operation,) = api.wanted
    guessed = [each for each in operation.parameters() if each.is_required and each.is_unknown]
    if operation.problem or not all(map(api.is_learned, guessed)):
        return None
    first, *others = operation.parameters()
    if first.shape.option_for("") is TEXT and first.shape.keys <= {str, bytes} and not others:
        formal = (signatures.parameters_of(function) or [])[0]
        checked = with_annotation_checked(call, function, [formal])
        return signatures.of_text(signatures.whole(checked, function), name, formal)
    operation.call = call
    harness = api.harness(allows_refusals)
    return harness._replace(hints=lambda: api.hints()._replace(functions=()))


class Api:
    def __init__(self, surface: Surface, word: str, is_wanted: Callable[[Member], bool]) -> None:
        """The other members only make arguments. Tests count if they have the `word`."""
        self._surface, self._word = surface, word
        if len(surface.members) > _MOST_FUNCTIONS:
            raise SetupError(f"{word} has over {_MOST_FUNCTIONS:,} functions. Name a part of it")
        _register_strategies(surface)
        surface.keep_needed(is_wanted)
        self._knowledge = knowledge_of(surface, word)
        describer = Describer(surface, self._knowledge)
        every = [describer.operation_for(member) for member in surface.members]
        constructors = (at for at in surface.members if at.form is Form.CONSTRUCTOR)
        self._inner_classes = {each.function for each in constructors if each.is_used_inside}
        self.operations = [
            at for at in every if not (word == surface.top and self._is_left_to_callers(at))
        ]
        self._helper_count = len(every) - len(self.operations)
        for each in self.operations:
            each.is_wanted = is_wanted(each.member)
        self.wanted = [each for each in self.operations if each.is_wanted]
        self._catalogue = Catalogue(self.operations)

    def _is_left_to_callers(self, operation: Operation) -> bool:
        """A helper may count on what its callers have checked."""
        member = operation.member
        is_typed = "return" in getattr(member.written(), "__annotations__", ())
        home = sys.modules.get(getattr(member.function, "__module__", ""))
        is_listed = hasattr(self._surface.root, "__all__") or hasattr(home, "__all__")
        needed = {class_of(at.shape) for at in operation.parameters() if at.is_required}
        # Neither types nor tests say enough of the state that such an object has to be in.
        is_step = member.is_used_inside and member.form is Form.FUNCTION
        is_step &= bool(needed & self._inner_classes)
        is_helper = member.is_dispatched or (member.is_helper and (is_listed or not is_typed))
        return is_step or (is_helper and not operation.is_shown())

    def is_learned(self, parameter: Parameter) -> bool:
        """Of the one function that is wanted: whether trials found what it takes."""
        return bool(self._knowledge.trials.get(self.wanted[0].name, {}).get(parameter.name))

    def harness(self, allows_refusals: bool) -> Caller:
        if not self._catalogue.wanted:
            why = f" {self.wanted[0].name}: {self.wanted[0].problem}" if self.wanted else ""
            raise SetupError(
                f"{self._word} has no public function or class that can be called.{why} "
                f"{'. '.join(self._surface.notes)}".strip()
            )
        for each in self.operations:
            if each.member.form not in (Form.CONSTRUCTOR, Form.SETTER):
                each.call = with_annotation_checked(each.call, each.member.function)
        counted = [each for each in self.wanted if each.member.is_public]
        numbers = {each.head: number for number, each in enumerate(counted)}
        attempts, successes = host.call_counts(len(counted))

        def count(head: bytes, has_returned: bool) -> None:
            if (number := numbers.get(head)) is not None:
                attempts[number] = min(attempts[number] + 1, 1 << 31)
                successes[number] |= has_returned

        def is_untested(head: bytes) -> bool:
            return head in numbers and not successes[numbers[head]]

        mutator = SequenceMutator(self._catalogue, is_untested, self._calls_in)
        runner = Runner(self._catalogue, Blamer(self._surface.home, allows_refusals), count)

        def call(data: bytes, recorder: CallRecorder | None = None) -> object:
            return runner.run(mutator.decoded(data), recorder)

        return Caller(
            call,
            call,
            may_skip=True,
            hints=self.hints,
            mutate_values=mutator,
            notes=tuple(self._notes()),
            is_sequence=True,
        )

    def _calls_in(self, data: bytes) -> list[Call]:
        """A sample such as a user's seed goes to each function that takes just a text or bytes."""
        if MARK in data:
            return calls.decoded(data)
        found: list[Call] = []
        for each in self._catalogue.wanted if data else ():
            keys = each.positional[0].shape.keys if each.required_count == 1 else ()
            if str in keys or bytes in keys:
                sample = data.decode(errors="ignore") if str in keys else data
                found.append(Call(each.head, len(found) % MOST_CALLS, (sample,)))
        return found[:MOST_CALLS]

    def _notes(self) -> Iterator[str]:
        yield from (*self._surface.notes, *self._knowledge.notes)
        if self._helper_count:
            yield (
                f"{self._helper_count:,} functions that {self._surface.top} does not export are "
                "tested only through their callers. To call one, name it or its module"
            )

    def hints(self) -> TargetHints:
        functions = [self._account_of(each) for each in self.wanted if each.member.is_public]
        return TargetHints(self._seeds(), functions=functions)

    def _account_of(self, operation: Operation) -> PublicFunction:
        complaint = self._knowledge.complaints.get(operation.name)
        untyped = [at.name for at in operation.parameters() if at.is_unknown and at.is_required]
        advice = f"Give {untyped[0]} a type" if untyped else "Call it in a test or a doctest"
        in_vain = f"every call raised{f', as with {complaint}' if complaint else ''}. {advice}"
        return PublicFunction(
            operation.name, operation.problem or self._lack_of(operation), in_vain
        )

    def _lack_of(self, operation: Operation) -> str:
        for each in operation.parameters():
            shape = each.shape
            if not isinstance(shape, Instance) or not each.is_required:
                continue
            if not self._catalogue.producers_of(shape):
                return f"nothing public makes the {shape.kind.__name__} that it needs"
        return ""

    def _seeds(self) -> list[bytes]:
        """Each function has its first before any has a second, in case there are too many."""
        ranked: list[tuple[int, bytes]] = []
        for number, operation in enumerate(self._catalogue.wanted):
            made = [calls.encoded(each.calls) for each in operation.examples]
            for seed in range(_MADE_UP_SEEDS):
                composer = Composer(self._catalogue, Chance(number * _MADE_UP_SEEDS + seed))
                composer.chance.is_mild = not seed
                with contextlib.suppress(Misfit):
                    composer.add(operation)
                    made.insert(2 * seed + 1, calls.encoded(composer.calls))
            ranked += enumerate(made)
        seeds, room = [], _MOST_SEED_BYTES
        for data in dict.fromkeys(data for _, data in sorted(ranked)):
            seeds += [data] if (room := room - len(data)) > 0 else []
        return seeds


def _quieten() -> None:
    """A wait that a caller asks for is no hang, and a warning is no finding."""
    warnings.simplefilter("ignore")
    time.sleep = lambda seconds: None


def _register_strategies(surface: Surface) -> None:
    """A project mostly does that in a conftest."""
    for path in examples.test_files(surface, "register_type_strategy"):
        if path.name == "conftest.py" and b"register_type_strategy" in path.read_bytes():
            try:
                runpy.run_path(str(path))
            except Exception as error:
                surface.notes.append(f"the strategies in {path} are not used: {error!r}")
