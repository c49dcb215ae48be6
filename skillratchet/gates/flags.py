"""Whether a change to Python code sits behind a flag. The code is parsed, and never run."""

import ast
from collections.abc import Mapping


def unflagged(before: Mapping[str, str], after: Mapping[str, str], flag: str) -> str | None:
    """Why turning the flag off would not give the old code back, or None if it would.

    Both map the paths of the changed files to their source. A file may gain imports, functions,
    classes and constants under new names, since the old code cannot reach them.
    """
    try:
        old, new = (
            {path: ast.parse(text, path) for path, text in side.items()} for side in (before, after)
        )
        return _difference(old, new, flag)
    except SyntaxError as error:
        return f"{error.filename}, line {error.lineno}: {error.msg}."
    except (ValueError, RecursionError, MemoryError):
        return "The code cannot be parsed."


def words_in_strings(source: str) -> int:
    """Those that could reach a model, so docstrings are left out."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    values = (n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings)
    return sum(len(value.split()) for value in values if isinstance(value, str))


def _difference(old: dict[str, ast.Module], new: dict[str, ast.Module], flag: str) -> str | None:
    if any(flag in _names(module) for module in old.values()):
        return f"The flag {flag} is in use. Give each change a new one."
    lines = {ast.unparse(statement) for module in new.values() for statement in module.body}
    if f"{flag} = True" not in lines:
        return f"The change must set its flag at the top of a file, as {flag or 'FLAG'} = True."
    for path, module in old.items():
        if path not in new:
            return f"{path} is deleted, which no flag can undo."
        taken = _names(module)
        off = _TurnedOff(flag).visit(new[path])
        kept = [ast.dump(each) for each in off.body if not _only_adds(each, taken, module)]
        if kept != [ast.dump(each) for each in module.body]:
            return (
                f"With {flag} off, {path} is not as it was. "
                f"Put new lines under `if {flag}:`, and those that they replace under `else:`."
            )
    return None


def _only_adds(statement: ast.stmt, taken: set[str], old: ast.Module) -> bool:
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return statement.name not in taken
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name not in taken
        case ast.Import() | ast.ImportFrom():
            known = ast.dump(statement) in map(ast.dump, old.body)
            return not known and not _names(statement) & {*taken, "*"}
    return False


def _names(tree: ast.AST) -> set[str]:
    """Every name that the code binds or reads."""
    names = set()
    for node in ast.walk(tree):
        match node:
            case ast.Name():
                names.add(node.id)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                names.add(node.name)
            case ast.alias():
                names.add(node.asname or node.name)
    return names


class _TurnedOff(ast.NodeTransformer):
    """Keeps only the branches that run when the flag is false."""

    def __init__(self, flag: str) -> None:
        self._flag = flag

    def visit_If(self, node: ast.If) -> object:
        return self._branch(node)

    def visit_IfExp(self, node: ast.IfExp) -> object:
        return self._branch(node)

    def _branch(self, node: ast.If | ast.IfExp) -> object:
        self.generic_visit(node)
        match node.test:
            case ast.Name(id=name) | ast.BoolOp(op=ast.And(), values=[ast.Name(id=name), *_]):
                return node.orelse if name == self._flag else node
            case ast.UnaryOp(op=ast.Not(), operand=ast.Name(id=name)):
                return node.body if name == self._flag else node
        return node
