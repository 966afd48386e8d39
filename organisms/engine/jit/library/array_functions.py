"""NumPy's functions that make arrays, and that rearrange them."""

import math
import operator
from typing import Any

import numpy as np

from organisms.engine.jit.dispatch import Step, apply, known, replaces, rule
from organisms.engine.jit.kinds import (
    ITEM,
    Heap,
    Kind,
    Number,
    Refusal,
    Tuple,
    is_list,
    members,
    widened,
)
from organisms.engine.jit.library.arrays import (
    Array,
    copy_into,
    empty,
    flat,
    in_order,
    is_scalar,
    joint_shape,
    place_of,
    shape_from,
    shape_of,
    size_of,
)
from organisms.engine.jit.library.lists import within
from organisms.engine.jit.library.ufuncs import (
    class_of,
    loop_types,
    operand,
    product,
    row_of,
    store,
)
from organisms.engine.jit.rewrites import forms
from organisms.engine.jit.rewrites.forms import fail, iterate, refuse

_MISFIT = "the shapes of arrays do not fit"


@rule(split=0)
def _widest(kind: Kind) -> Step:
    """The dtype that holds any number that these nested items may be."""
    dtypes = _dtypes(kind, set())
    return known(np.result_type(*dtypes) if dtypes else np.dtype(float))


def _dtypes(kind: Kind, seen: set[Kind]) -> set[Any]:
    found: set[Any] = set()
    for member in map(widened, members(kind)):
        if isinstance(member, Number):
            found.add(member.dtype)
        elif isinstance(member, Tuple) and member.cls is np.ndarray:
            found |= _dtypes(member.items[0], seen)
        elif member.cls is str or member in seen:
            raise Refusal("an array compiles only for numbers. Use a list")
        elif isinstance(member, Heap) and is_list(member):
            found |= _dtypes(member.read(ITEM), seen | {member})
        else:
            item = apply(_an_item, member)
            if item.refusal:
                raise Refusal("an array compiles only for numbers. Use a list")
            found |= _dtypes(item.kind, seen | {member})
    return found


def _an_item(items: Any) -> Any:
    return iterate(items)[forms.after(-1)]


@replaces(np.array, np.copy, split=1)
def array(items: Any, dtype: Any = None) -> Any:
    """Of a single number, that number in NumPy's type."""
    wanted = _widest(items) if dtype is None else np.dtype(dtype)
    if is_scalar(items):
        return wanted.type(items)
    if isinstance(items, np.ndarray):
        return items.astype(wanted)
    made = empty(_nested_shape(items), wanted)
    if not _pour(made, items) and dtype is None and (made.size > 0 or wanted.kind != "f"):
        fail("an array's dtype depends on its values. Pass dtype=")
    return made


@replaces(split=1)
def _nested_shape(items: Any) -> Any:
    if is_scalar(items) or isinstance(items, np.ndarray):
        return shape_of(items)
    return (len(items), *_nested_shape(items[0])) if len(items) else _no_items(items)


def _no_items(items: Any) -> Any:
    """An empty list makes a vector. Where there could have been rows, that is another type."""
    if _holds_rows(items):
        fail("an empty list becomes an array of another shape")
    return (0,)


@rule(split=0)
def _holds_rows(kind: Kind) -> Step:
    return known(any(not isinstance(m, Number) for m in members(apply(_an_item, kind).kind)))


@replaces(split=2)
def _pour(target: Any, items: Any) -> Any:
    """Returns whether any of the items needs the target's dtype."""
    if isinstance(items, np.ndarray):
        return (
            copy_into(target, items).dtype == items.dtype
            if items.shape == target.shape
            else fail(_MISFIT)
        )
    if len(items) != len(target):
        fail(_MISFIT)
    needed = False
    for at in range(len(target)):
        if target.ndim == 1:
            target[at] = items[at]
            needed |= _has_dtype(items[at], target.dtype)
        else:
            needed |= _pour(target[at], items[at])
    return needed


@replaces(split=1)
def _has_dtype(x: Any, dtype: Any) -> Any:
    return np.dtype(type(x)) == dtype


@replaces(np.asarray, split=1)
def asarray(items: Any, dtype: Any = None) -> Any:
    if isinstance(items, np.ndarray) and (dtype is None or items.dtype == np.dtype(dtype)):
        return items
    return np.array(items, dtype)


@replaces(np.zeros, np.empty)
def zeros(shape: Any, dtype: Any = float) -> Any:
    return empty(shape_from(shape), dtype)


@replaces(np.ones)
def ones(shape: Any, dtype: Any = float) -> Any:
    return np.full(shape, 1, dtype)


@replaces(np.full, split=2)
def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    value = np.array(fill_value, dtype)
    return copy_into(empty(shape_from(shape), class_of(value)), value)


@replaces(np.full_like)
def full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    like: Any = np.asarray(a)
    return copy_into(
        empty(like.shape, like.dtype if dtype is None else dtype, in_order(like)), fill_value
    )


@replaces(np.zeros_like, np.empty_like)
def zeros_like(a: Any, dtype: Any = None) -> Any:
    return np.full_like(a, 0, dtype)


@replaces(np.ones_like)
def ones_like(a: Any, dtype: Any = None) -> Any:
    return np.full_like(a, 1, dtype)


@replaces(np.eye, np.identity)
def eye(n: Any, *, dtype: Any = float) -> Any:
    return np.array([[row == column for column in range(n)] for row in range(n)], dtype)


@replaces(np.arange, split=3)
def arange(start: Any, stop: Any = None, step: Any = 1, *, dtype: Any = None) -> Any:
    if stop is None:
        return np.arange(0, start, step, dtype=dtype)
    if not isinstance(start + stop + step, float):
        return np.array(range(start, stop, step), int if dtype is None else dtype)
    if dtype is not None:
        refuse("np.arange of floats compiles without dtype=")
    first = float(start)
    second = first + step  # NumPy takes the step from the first two
    count = math.ceil((stop - start) / step)
    return np.array(
        [second if n == 1 else first + n * (second - first) for n in range(count)], float
    )


@replaces(np.linspace)
def linspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True) -> Any:
    step = (float(stop) - float(start)) / (num - 1 if endpoint else num)
    points = np.arange(num) * step + float(start)
    if endpoint:
        points[-1] = stop
    return points


@replaces(np.concatenate, split=1)
def concatenate(parts: Any, axis: Any = 0) -> Any:
    first, dtype = np.asarray(parts[0]), _widest(parts)
    along = within(axis, first.ndim)
    shape = _with(first.shape, along, sum(np.asarray(x).shape[along] for x in parts))
    made = empty(shape, dtype, all(in_order(np.asarray(x)) for x in parts))
    start, needed = 0, False
    for part in parts:
        piece = np.asarray(part)
        target = _cut(made, along, start, piece.shape[along])
        needed |= _pour(target, piece)
        start += piece.shape[along]
    return made if needed else fail("an array's dtype depends on its values. Use astype")


def _with(items: Any, at: int, value: int) -> Any:
    return (
        ()
        if len(items) == 0
        else (value if at == 0 else items[0], *_with(items[1:], at - 1, value))
    )


def _cut(a: Any, axis: int, start: int, size: int) -> Any:
    return Array(
        a.cells, a.offset + start * a.steps[axis], _with(a.shape, axis, size), a.steps, True
    )


@replaces(split=1)
def _as_array(x: Any) -> Any:
    return np.array([x]) if is_scalar(x) else np.asarray(x)


@replaces(np.append, split=2)
def append(arr: Any, values: Any) -> Any:
    return np.concatenate((flat(_as_array(arr)), flat(_as_array(values))))


@replaces(np.hstack)
def hstack(parts: Any) -> Any:
    pieces = [_as_array(x) for x in parts]
    return np.concatenate(pieces, min(pieces[0].ndim - 1, 1))


@replaces(np.vstack)
def vstack(parts: Any) -> Any:
    return np.concatenate([_as_matrix(x) for x in parts])


@replaces(split=1)
def _as_matrix(x: Any) -> Any:
    a: Any = np.asarray(x)
    return a[None] if a.ndim == 1 else a


@replaces(np.stack)
def stack(parts: Any) -> Any:
    return np.concatenate([_as_row(x) for x in parts])


@replaces(split=1)
def _as_row(x: Any) -> Any:
    return np.array([x]) if is_scalar(x) else np.asarray(x)[None]


@replaces(np.transpose)
def transpose(a: Any) -> Any:
    return np.asarray(a).T


@replaces(np.ravel)
def ravel(a: Any) -> Any:
    return np.asarray(a).ravel()


@replaces(np.reshape)
def reshape(a: Any, shape: Any) -> Any:
    return np.asarray(a).reshape(shape)


@replaces(np.ndindex)
def ndindex(first: Any, *others: Any) -> Any:
    shape = shape_from(first if len(others) == 0 else (first, *others))
    return (place_of(at, shape) for at in range(empty(shape, bool).size))


@replaces(np.ndenumerate)
def ndenumerate(items: Any) -> Any:
    a = np.asarray(items)
    return ((place, a[place]) for place in np.ndindex(a.shape))


@replaces(np.unravel_index, split=1)
def unravel_index(indices: Any, shape: Any) -> Any:
    if isinstance(indices, tuple) or _widest(indices).kind != "i":
        refuse("flat indices compile as ints, alone or in a list or array")
    if np.min(indices) < 0 or np.max(indices) >= size_of(shape):
        fail("an index is out of range")
    return place_of(np.array(indices, int), shape_from(shape))


@replaces(np.flip)
def flip(m: Any, axis: Any = None) -> Any:
    a: Any = np.asarray(m)
    for each in range(a.ndim):
        if axis is None or each == within(axis, a.ndim):
            offset = a.offset + (a.shape[each] - 1) * a.steps[each]
            a = Array(a.cells, offset, a.shape, _with(a.steps, each, -a.steps[each]), a.natural)
    return a


@replaces(np.flipud)
def flipud(m: Any) -> Any:
    return np.flip(m, 0)


@replaces(np.fliplr)
def fliplr(m: Any) -> Any:
    return np.flip(m, 1)


@replaces(np.rot90)
def rot90(m: Any, k: Any = 1) -> Any:
    a: Any = np.asarray(m)
    if a.ndim != 2:
        refuse("np.rot90 compiles for a matrix")
    (rows, columns), (down, across), offset = a.shape, a.steps, a.offset
    for _ in range(k % 4):
        offset += (columns - 1) * across
        rows, columns, down, across = columns, rows, -across, down
    return Array(a.cells, offset, (rows, columns), (down, across), a.natural)


@replaces(np.roll)
def roll(items: Any, shift: Any, axis: Any = None) -> Any:
    a: Any = np.asarray(items)
    if axis is None:
        return np.roll(flat(a), shift, 0).reshape(a.shape)
    along = within(axis, a.ndim)
    size = a.shape[along]
    cut, made = operator.index(shift) % max(size, 1), empty(a.shape, a.dtype, in_order(a))
    copy_into(_cut(made, along, 0, cut), _cut(a, along, size - cut, cut))
    copy_into(_cut(made, along, cut, size - cut), _cut(a, along, 0, size - cut))
    return made


@replaces(np.pad)
def pad(array: Any, pad_width: Any, mode: Any = "constant", *, constant_values: Any = 0) -> Any:
    if mode != "constant" or not is_scalar(pad_width) or not is_scalar(constant_values):
        refuse("np.pad compiles for one width and one constant")
    a: Any = np.asarray(array)
    made = inner = copy_into(
        empty(_grown(a.shape, 2 * pad_width), a.dtype, in_order(a)), constant_values
    )
    for axis in range(a.ndim):
        inner = _cut(inner, axis, within(pad_width, pad_width + 1), a.shape[axis])
    copy_into(inner, a)
    return made


def _grown(shape: Any, more: Any) -> Any:
    return () if len(shape) == 0 else (shape[0] + int(more), *_grown(shape[1:], more))


@replaces(np.diff)
def diff(items: Any) -> Any:
    a: Any = np.asarray(items)
    if a.ndim > 1 or a.dtype.kind == "b":
        refuse("np.diff compiles for a vector of numbers")
    return a[1:] - a[:-1]


@replaces(np.interp, split=1)
def interp(x: Any, xp: Any, fp: Any) -> Any:
    if not is_scalar(x):
        return np.array([interp(each, xp, fp) for each in x], float)
    if len(xp) != len(fp) or x != x or not all(xp[n - 1] < xp[n] for n in range(1, len(xp))):
        fail("np.interp compiles for points that rise")
    left = max(sum(point <= x for point in xp) - 1, 0)
    if left == len(xp) - 1 or x <= xp[left]:
        return np.float64(fp[left])
    slope = (float(fp[left + 1]) - float(fp[left])) / (float(xp[left + 1]) - float(xp[left]))
    return np.float64(slope * (float(x) - float(xp[left])) + float(fp[left]))


@replaces(np.where, split=3)
def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    if x is None:
        return np.nonzero(condition)
    mask, yes, no = operand(condition), operand(x), operand(y)
    dtype = loop_types(np.maximum, class_of(yes), class_of(no))[2]
    shape = joint_shape(shape_of(mask), joint_shape(shape_of(yes), shape_of(no)))
    if len(shape) == 0:
        return dtype.type(yes) if mask else dtype.type(no)
    made = copy_into(empty(shape, dtype, in_order(mask) and in_order(yes) and in_order(no)), no)
    chosen, values = row_of(mask, shape, np.dtype(bool)), row_of(yes, shape, dtype)
    for at in range(made.size):
        if chosen[at]:
            made.cells[at] = values[at]
    return made


@replaces(np.clip, split=3)
def clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None) -> Any:
    raised = np.array(a) if a_min is None else np.maximum(np.array(a), a_min)
    clipped = raised if a_max is None else np.minimum(raised, a_max)
    return clipped if out is None else store(out, clipped)


@replaces(np.round, np.around, split=1)
def rounded(items: Any, decimals: Any = 0) -> Any:
    a = np.array(items)
    if not 0 <= decimals <= 18:
        fail("np.round compiles for 0 to 18 digits")
    if np.dtype(class_of(a)).kind != "f":
        return a
    return np.rint(a * float(10**decimals)) / float(10**decimals)


for _name, _function in {
    "clip": clip,
    "round": rounded,
    "dot": product,
    "transpose": transpose,
}.items():
    setattr(Array, _name, _function)
