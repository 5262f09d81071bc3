"""Makes a test's failed comparisons show their values, as they do under plain pytest.

pytest's own rewriting would hide the constants that guide the search.
"""

import ast

_MOST_CHARACTERS = 80  # of a value


class _Explainer(ast.NodeTransformer):
    def visit_Assert(self, node: ast.Assert) -> ast.Assert:
        test = node.test
        if node.msg or not isinstance(test, ast.Compare) or len(test.ops) > 1:
            return node
        (test.left, left), (test.comparators[0], right) = (
            _kept(test.left, "@left"),
            _kept(test.comparators[0], "@right"),
        )
        value = ast.Name(f"%.{_MOST_CHARACTERS}r")
        form = ast.Constant(f"assert {ast.unparse(ast.Compare(value, test.ops, [value]))}")
        node.msg = ast.BinOp(form, ast.Mod(), ast.Tuple([left, right], ast.Load()))
        return ast.fix_missing_locations(node)


def _kept(operand: ast.expr, name: str) -> tuple[ast.expr, ast.expr]:
    """What evaluates it, and what gives that value again."""
    try:
        ast.literal_eval(operand)
    except (ValueError, TypeError):
        named = ast.NamedExpr(ast.Name(name, ast.Store()), operand)
        return ast.copy_location(named, operand), ast.Name(name, ast.Load())
    return operand, operand


def explain_asserts(tree: ast.Module) -> None:
    _Explainer().visit(tree)
