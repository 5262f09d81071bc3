"""Tries the plain types on each parameter that nothing describes, and keeps what it takes."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from fairwing.python.apart import Tell
from fairwing.python.failures.accidents import is_deliberate
from fairwing.python.failures.blame import is_slip
from fairwing.python.package.inputs.calls import Call
from fairwing.python.package.inputs.chance import Chance
from fairwing.python.package.inputs.composing import Catalogue, Composer
from fairwing.python.package.inputs.shapes import Misfit, Scope, Shape
from fairwing.python.package.learning import guesses, outside
from fairwing.python.package.learning.knowledge import Example, Knowledge, fact, name_of_class
from fairwing.python.package.learning.recording import parts_of
from fairwing.python.package.limits import TooCostly, within_limits
from fairwing.python.package.operations import Describer, Operation, Parameter
from fairwing.python.package.running import arguments_of, called
from fairwing.python.package.surface import Form

BEGUN = "begun"  # a topic that says which member is being tried
# All are guesses.
_SAMPLES = 6  # of each type
_MOST_COMBINATIONS, _MIXED_GUESSES, _MOST_CLASSES = 60, 7, 8
_MOST_KEPT = 4  # types of one parameter
_SECONDS = 0.1  # of the processor's time, for one call
_MOST_COSTLY_CALLS = 3


class _Score(NamedTuple):
    returned: int
    refused: int  # for its value, and not its type
    slipped: int
    wrong: int  # it complained of a type


class Trials:
    def __init__(
        self, describer: Describer, operations: list[Operation], knowledge: Knowledge, home: str
    ) -> None:
        self._describer, self._knowledge, self._home = describer, knowledge, home
        self._catalogue, self._chance = Catalogue(operations), Chance(0)
        self._chance.is_mild = True
        self._attributes = {at.name: set(dir(at.member.owner)) for at in operations}
        given = {kind for at in operations if at.is_shown() for kind, _ in at.results}
        self._met = {at.name for at in operations if at.member.owner in given}  # by callers
        self._missed_attributes: set[str] = set()
        self._complaint, self._costly_calls = "", 0
        self._example: Example | None = None
        self._results: dict[tuple[str, int], None] = {}

    def run(self, tell: Tell, done: set[str]) -> None:
        """Objects must be made before their methods can be tried, so it goes round again."""
        outside.forbid(may_change_files=False)
        order = [Form.CONSTRUCTOR, Form.FUNCTION, Form.METHOD, Form.GETTER, Form.SETTER]
        waiting = sorted(
            self._catalogue.by_head.values(), key=lambda at: order.index(at.member.form)
        )
        waiting = [each for each in waiting if each.name not in done]
        for _ in range(3):
            left = []
            for operation in waiting:
                tell(fact(BEGUN, operation.name, None))
                facts = list(self._facts_of(operation))
                tell("".join(facts))
                self._knowledge.learn(facts)
                self._renew(operation)
                left += [] if self._example or self._costly_calls else [operation]
            if len(left) == len(waiting):
                break
            waiting = [
                self._catalogue.by_head[at.head]
                for at in left
                if at.head in self._catalogue.by_head
            ]
        tell(fact(BEGUN, "", None))

    def _renew(self, old: Operation) -> None:
        new = self._describer.operation_for(old.member)
        self._catalogue.by_head[old.head] = new
        if new.problem:
            del self._catalogue.by_head[old.head]
        self._catalogue.forget_producers()

    def _facts_of(self, operation: Operation) -> Iterator[str]:
        self._example, self._complaint, self._costly_calls, self._results = None, "", 0, {}
        self._missed_attributes.clear()
        unknown = [each for each in operation.parameters() if each.is_unknown]
        try:
            chosen = self._combination(operation, [at for at in unknown if at.is_required])
            found = {each.name: self._taken_by(operation, each, chosen) for each in unknown}
            yield fact("trials", operation.name, found) if unknown else ""
        except outside.Outside as deed:
            yield fact(
                "problems", operation.name, f"it {deed}. Fuzz it from a function of your own"
            )
        yield from (fact("results", operation.name, each) for each in self._results)
        if self._example and not any(each.has_returned for each in operation.examples):
            yield fact("examples", operation.name, self._example)
        elif self._complaint:
            yield fact("complaints", operation.name, self._complaint)

    def _guesses_for(self, operation: Operation, parameter: Parameter) -> list[str]:
        """Of many classes, those with the most attributes that the function wants."""
        every = guesses.in_order(self._describer.guesses, parameter.name)
        mentioned = set(getattr(getattr(operation.member.written(), "__code__", 0), "co_names", ()))
        mentioned |= self._missed_attributes
        classes = [name for name in every if not guesses.is_plain(name)]
        classes[1:] = sorted(
            classes[1:],
            key=lambda at: (-len(mentioned & self._attributes[at]), at not in self._met),
        )
        return [name for name in every if guesses.is_plain(name) or name in classes[:_MOST_CLASSES]]

    def _combination(self, operation: Operation, unknown: list[Parameter]) -> dict[Parameter, str]:
        """Of types with which it returns, or else complains least of a type."""
        best, most = {}, -_SAMPLES - 1
        for names in _combinations([self._guesses_for(operation, each) for each in unknown]):
            chosen = dict(zip(unknown, names, strict=True))
            score = self._score(operation, chosen)
            if score.returned and not score.wrong:
                return chosen
            if (
                merit := 4 * score.returned - score.wrong + bool(score.refused + score.slipped)
            ) > most:
                best, most = chosen, merit
        return best

    def _taken_by(
        self, operation: Operation, parameter: Parameter, chosen: Mapping[Parameter, str]
    ) -> list[tuple[str, bool]]:
        """The types to keep, each with whether it is beyond doubt."""
        names = self._guesses_for(operation, parameter)
        scores = {name: self._score(operation, {**chosen, parameter: name}) for name in names}
        clean = [name for name in names if any(scores[name]) and not scores[name].wrong]
        returning = [name for name in clean if scores[name].returned][:_MOST_KEPT]
        takes_any = sum(bool(each.returned) for each in scores.values()) > len(names) // 2
        if takes_any and not parameter.is_required:  # most likely a switch
            return [(name, name == "bool") for name in dict.fromkeys(["bool", *returning[:2]])]
        # A parser may fail on every text that is tried, and for all that it wants text.
        is_picky = len(clean) <= _MOST_KEPT or scores["str"].refused
        if "str" in clean and is_picky and not takes_any and not scores[names[0]].returned:
            return [(name, name == "str") for name in dict.fromkeys(["str", *returning])]
        if returning:
            return [(name, name == returning[0]) for name in returning]
        return [(name, len(clean) == 1) for name in clean[:_MOST_KEPT]]

    def _score(self, operation: Operation, chosen: Mapping[Parameter, str]) -> _Score:
        given = {each: self._describer.guesses[name] for each, name in chosen.items()}
        verdicts: list[str] = []
        while len(verdicts) < _SAMPLES and verdicts != ["wrong"] * 2:
            verdicts.append(self._attempt(operation, given, len(verdicts)))
        return _Score(*map(verdicts.count, _Score._fields))

    def _attempt(self, operation: Operation, given: Mapping[Parameter, Shape], number: int) -> str:
        """The field of a score that it counts for, if any."""
        if self._costly_calls >= _MOST_COSTLY_CALLS:
            return ""
        self._chance.borrows_samples = bool(number % 2)
        composer, usual = Composer(self._catalogue, self._chance), {at: at.shape for at in given}
        try:
            composer.add(operation, given) if given else composer.add_proven(operation)
            for parameter, shape in given.items():
                parameter.shape = shape
            return self._verdict(composer.calls, operation)
        except Misfit:
            return ""
        finally:
            for parameter, shape in usual.items():
                parameter.shape = shape

    def _verdict(self, calls: Sequence[Call], wanted: Operation) -> str:
        scope = Scope()
        for call in calls:
            if not (operation := self._catalogue.by_head.get(call.head)):
                raise Misfit
            arguments = arguments_of(operation, call, scope)
            try:
                result = within_limits(lambda: called(operation, *arguments), _SECONDS)  # noqa: B023
                scope.results[call.label] = result
            except TooCostly:
                self._costly_calls += 1
                return ""
            except (Exception, SystemExit) as error:
                return self._judged(error) if operation is wanted else ""
        self._example = self._example or Example(list(calls), True, {}, is_made_up=True)
        self._results |= {(name_of_class(type(at)), item): None for item, at in parts_of(result)}
        return "returned"

    def _judged(self, error: BaseException) -> str:
        message = f"{type(error).__name__}: {error}".partition("\n")[0][:100]
        is_about_type = isinstance(error, TypeError | AttributeError)
        self._missed_attributes.add(getattr(error, "name", ""))
        is_meant = is_deliberate(error, self._home)
        if is_about_type and not is_meant and "'NoneType'" in message:  # a slip of its own
            is_about_type = False
        if not self._complaint or not is_about_type:
            self._complaint = message
        if is_about_type:
            return "wrong"
        return "slipped" if is_slip(error) and not is_meant else "refused"


def _combinations(each_one: list[list[str]]) -> list[tuple[str, ...]]:
    """Of a guess for each parameter, the likeliest first."""
    firsts = itertools.product(*(enumerate(names[:_MIXED_GUESSES]) for names in each_one))
    ranks = sorted(itertools.islice(firsts, 1 << 14), key=lambda at: sum(rank for rank, _ in at))
    mixed = [tuple(name for _, name in pairs) for pairs in ranks[:_MOST_COMBINATIONS]]
    alike = [(name,) * len(each_one) for names in each_one[:1] for name in names]
    # Any guess for one, beside the likeliest for the others.
    odd_one = [
        (*mixed[0][:at], name, *mixed[0][at + 1 :])
        for at, names in enumerate(each_one)
        for name in names
    ]
    return list(dict.fromkeys([mixed[0], *alike[:2], *mixed, *alike, *odd_one]))
