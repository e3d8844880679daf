"""A long stack of numbered layers, set in rows. What every layer reads or writes gets one arrow, not one each."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from inspector.drawing.scenes import GROUP, Arrow, Key, Scene

FEWEST_IN_A_SERIES = 8
_LAYERS_IN_A_ROW = 6
_NUMBER_AND_REST = re.compile(r"\d.*", re.DOTALL)


def stem(name: str) -> str:
    """What a series of names has in common."""
    return _NUMBER_AND_REST.sub("*", name)


def fold_stacks(scene: Scene) -> None:
    for stack in list(_stacks(scene)):
        scene.rows += (stack[i : i + _LAYERS_IN_A_ROW] for i in range(0, len(stack), _LAYERS_IN_A_ROW))
        for other in [key for key in scene.boxes if key not in stack]:
            _merge(scene, [(other, layer) for layer in stack], f"to each of {len(stack)}")
            _merge(scene, [(layer, other) for layer in reversed(stack)], f"from each of {len(stack)}")


def _stacks(scene: Scene) -> Iterator[list[Key]]:
    """Each layer feeds the next. One that is expanded parts the stack in two."""
    series = {key: (box.frame, stem(box.lines[0])) for key, box in scene.boxes.items() if key[0] == GROUP}
    sizes, chains = Counter(series.values()), list[list[Key]]()
    for key in (key for key in series if sizes[series[key]] >= FEWEST_IN_A_SERIES):
        if chains and series[last := chains[-1][-1]] == series[key] and (last, key) in scene.arrows:
            chains[-1].append(key)
        else:
            chains.append([key])
    return (chain for chain in chains if len(chain) > 2)


def _merge(scene: Scene, ends: Sequence[tuple[Key, Key]], label: str) -> None:
    """Into the first of them, if all are there."""
    if all(each in scene.arrows for each in ends):
        arrows = [scene.arrows.pop(each) for each in ends]
        copies = {tensor: to for arrow in arrows for tensor, to in arrow.copies.items()}
        scene.arrows[ends[0]] = Arrow({tensor for arrow in arrows for tensor in arrow.tensors}, copies, label)
