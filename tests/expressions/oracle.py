"""Formulas in mpmath, read by Python's own parser. It shares no code with the package."""

import ast
import random
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import mpmath

mp = mpmath.mp.clone()
mp.dps = 100

UNARY = ("1/({})", "exp({})", "log({})", "-({})")
BINARY = ("({})+({})", "({})-({})", "({})*({})", "({})/({})", "({})**({})")
LEAVES = ("a", "D")
FURTHER = ("sqrt({})", "square({})", "cube({})", "sin({})", "cos({})", "tanh({})")
NAMES = ("D", "D2", "D3")


class Alphabet(NamedTuple):
    """What raw trees are made of; by default, the paper's grammar."""

    leaves: tuple[str, ...] = LEAVES
    unary: tuple[str, ...] = UNARY
    binary: tuple[str, ...] = BINARY


PAPER = Alphabet()

_NOISE = mp.mpf(10) ** -70
_STEP = mp.mpf(10) ** -25
_LARGEST_EXPONENT = 1e18
_UNRELATED = ((0.37, (0.61, 1.3, 2.1)), (0.83, (1.7, 0.29, 0.47)), (0.59, (3.3, 2.9, 1.1)))


class Undefined(Exception):
    """The formula is not a real number."""


class OutOfReach(Exception):
    """The formula is a tower that is too tall even for mpmath."""


@cache
def tree_count(nodes, alphabet=PAPER):
    if nodes == 1:
        return len(alphabet.leaves)
    sizes = range(1, nodes - 1)
    pairs = sum(tree_count(n, alphabet) * tree_count(nodes - 1 - n, alphabet) for n in sizes)
    return len(alphabet.unary) * tree_count(nodes - 1, alphabet) + len(alphabet.binary) * pairs


def nth_tree(nodes, index, alphabet=PAPER):
    """Return the text of one raw tree."""
    leaves, unary, binary = alphabet
    if nodes == 1:
        return leaves[index]
    with_unary_root = len(unary) * tree_count(nodes - 1, alphabet)
    if index < with_unary_root:
        operand, operator = divmod(index, len(unary))
        return unary[operator].format(nth_tree(nodes - 1, operand, alphabet))
    pair, operator = divmod(index - with_unary_root, len(binary))
    for left in range(1, nodes - 1):
        right = nodes - 1 - left
        pairs = tree_count(left, alphabet) * tree_count(right, alphabet)
        if pair < pairs:
            x, y = divmod(pair, tree_count(right, alphabet))
            return binary[operator].format(
                nth_tree(left, x, alphabet), nth_tree(right, y, alphabet)
            )
        pair -= pairs
    raise IndexError(index)


def raw_trees(nodes, sample=None, alphabet=PAPER) -> Iterator[str]:
    """Yield every raw tree of this size, or a seeded sample of them."""
    indices = range(tree_count(nodes, alphabet))
    if sample is not None and sample < len(indices):
        indices = random.Random(nodes).sample(indices, sample)
    return (nth_tree(nodes, index, alphabet) for index in indices)


@cache
def _tree(text):
    """Return a formula as nested tuples."""

    def convert(node):
        match node:
            case ast.Name(id=name):
                return name
            case ast.Constant(value=number):
                return mp.mpf(repr(number))
            case ast.Call(func=ast.Name(id=name), args=[operand]):
                return (name, convert(operand))
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return ("neg", convert(operand))
            case ast.BinOp(left=left, op=operator, right=right):
                return (type(operator).__name__, convert(left), convert(right))
        raise ValueError(text)

    return convert(ast.parse(text, mode="eval").body)


def _sum(x, y):
    total = x + y
    return total if abs(total) > _NOISE * abs(x) else mp.zero


def _exp(x):
    if abs(x) > _LARGEST_EXPONENT:
        raise OutOfReach
    return mp.exp(x)


def _log(x):
    return mp.log(x) if abs(x - 1) > _NOISE else mp.zero


def _wave(name, x):
    if abs(x) > _LARGEST_EXPONENT:
        raise OutOfReach
    return getattr(mp, name)(x)


def _sign(values):
    """Return the sign that all values share, or 0."""
    return int(all(x > 0 for x in values)) - int(all(x < 0 for x in values))


@cache
def _integer(tree):
    """Return the integer that an exponent equals at unrelated points, if there is one."""
    found = set()
    for a, parameter in _UNRELATED:
        try:
            (y,), _ = _on_grid(tree, (a,), parameter)
        except (Undefined, OutOfReach):
            continue
        if abs(y) > 1e6 or abs(y - mp.nint(y)) > _NOISE or 0 < abs(y) < 0.5:
            return None
        found.add(int(mp.nint(y)))
    return found.pop() if len(found) == 1 else None


@lru_cache(maxsize=20_000)
def _on_grid(tree, grid, parameter):
    """Return the values on a grid, and whether they, and those of each factor, keep one sign.

    `parameter` is D, or a tuple of the first parameters.
    """
    if not isinstance(tree, tuple):
        given = parameter if isinstance(parameter, tuple) else (parameter,)
        leaf = mp.mpf(given[NAMES.index(tree)]) if tree in NAMES else tree
        values = [mp.mpf(a) if tree == "a" else leaf for a in grid]
        return values, _sign(values) != 0
    operator, *operands = tree
    xs, x_signed = _on_grid(operands[0], grid, parameter)
    ys, y_signed = _on_grid(operands[-1], grid, parameter)
    pairs = zip(xs, ys, strict=True)
    whole = _integer(operands[1]) if operator == "Pow" else None
    if whole is not None:
        if whole <= 0 and not x_signed:
            raise Undefined
        return [x**whole for x in xs], x_signed
    if operator in ("log", "Pow") and not (x_signed and xs[0] > 0):
        raise Undefined
    match operator:
        case "Mult":
            return [x * y for x, y in pairs], x_signed and y_signed
        case "Div":
            if not y_signed:
                raise Undefined
            return [x / y for x, y in pairs], x_signed
        case "neg":
            return [-x for x in xs], x_signed
        case "square" | "cube":
            return [x ** (2 if operator == "square" else 3) for x in xs], x_signed
        case "sqrt":
            if min(xs) < 0:
                raise Undefined
            return [mp.sqrt(x) for x in xs], x_signed
        case "tanh":
            return [mp.tanh(max(-1000, min(x, 1000))) for x in xs], x_signed
        case "sin" | "cos":
            values = [_wave(operator, x) for x in xs]
        case "exp":
            values = [_exp(x) for x in xs]
        case "Pow":
            values = [_exp(y * _log(x)) for x, y in pairs]
        case "log":
            values = [_log(x) for x in xs]
        case "Add":
            values = [_sum(x, y) for x, y in pairs]
        case "Sub":
            values = [_sum(x, -y) for x, y in pairs]
    return values, _sign(values) != 0


def values(text, grid, parameter):
    """Return f on a grid. Raises `Undefined` if it has a pole there or is not real."""
    return _on_grid(_tree(text), tuple(grid), parameter)[0]


def is_viable(text, grid, parameter):
    """Whether f is real, finite and of one sign on a grid. May raise `OutOfReach`."""
    try:
        return _on_grid(_tree(text), tuple(grid), parameter)[1]
    except Undefined:
        return False


def derivatives(text, a, parameter):
    """Return f, df/dln a and d²f/dln a², by central differences."""
    grid = (a * mp.exp(-_STEP), mp.mpf(a), a * mp.exp(_STEP))
    below, f, above = values(text, grid, parameter)
    return f, (above - below) / (2 * _STEP), (above - 2 * f + below) / _STEP**2


def equation_of_state(text, a, parameter):
    """Return w = -1 + f'/(3f), for the density A / f."""
    f, first, _ = derivatives(text, a, parameter)
    if f == 0:
        raise Undefined
    return first / (3 * f) - 1


def rank(text, parameters, up_to_factor):
    """Return the rank of the model's Jacobian at these parameters, by central differences."""
    grid = (0.31, 0.47, 0.69, 0.88)

    def curve(index, step):
        moved = tuple(mp.mpf(x) + step * (i == index) for i, x in enumerate(parameters))
        found = values(text, grid, moved)
        if up_to_factor and not all(found):
            raise Undefined
        return mp.matrix([f / found[0] for f in found] if up_to_factor else found)

    sizes = [abs(f) for f in curve(0, 0) if f]
    if sizes and not 1e-8 < min(sizes) <= max(sizes) < 1e8:
        raise OutOfReach
    slopes = [(curve(i, _STEP) - curve(i, -_STEP)) / _STEP for i in range(len(parameters))]
    singular = mp.svd_r(mp.matrix([list(slope) for slope in slopes]).T, compute_uv=False)
    return sum(value > 1e-40 for value in singular)


def deepest(text, names):
    """Return the most operators with these names (as in `_tree`) on a path to a leaf."""

    def depth(tree):
        if not isinstance(tree, tuple):
            return 0
        return (names is None or tree[0] in names) + max(map(depth, tree[1:]))

    return depth(_tree(text))
