"""The shape of a type that only Hypothesis can make. It is slow to import."""

from typing import Any

from fairwing.python.package.inputs.calls import Drawn, Node
from fairwing.python.package.inputs.shapes import Maker, Misfit, Scope, Shape
from fairwing.python.values import drawing
from fairwing.python.values.value_mutator import Operands, ValueMutator


class ByStrategy(Shape):
    keys = frozenset([Drawn])

    def __init__(self, strategy: Any, hint: Any) -> None:
        drawing.check_fit()
        self._strategy, self._mutator = strategy, ValueMutator()
        self._kind = hint if isinstance(hint, type) else None
        self._samples = [b"", *drawing.random_inputs({"it": strategy}, ByStrategy)]

    def _built(self, node: Node, scope: Scope) -> Any:
        if type(node) is not Drawn:
            raise Misfit
        drawn = drawing.data_from(node.data)
        self._mutator.remember(node.data, drawn.reading())
        with drawing.context_for(drawn, ByStrategy) as context:
            try:
                value = drawn.draw(self._strategy)
            except (Exception, *drawing.REJECTIONS):
                raise Misfit from None
            if scope.sources is not None:
                scope.sources[node] = drawing.source_of("", [value], {}, context)[1:-1]
        return value

    def holds(self, value: Any, scope: Scope) -> bool:
        return type(value) is self._kind

    def make(self, maker: Maker, depth: int = 0) -> Node:
        return Drawn(maker.chance.pick(self._samples))

    def mutated(self, node: Drawn, seed: int, operands: Operands | None) -> Drawn:
        data = self._mutator(node.data, seed, operands)
        return node if data is None else Drawn(data)
