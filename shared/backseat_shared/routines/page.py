"""An observation as a tree, in which rows, cells and labels can be found."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property

from backseat_shared.protocol.observation import Element, Observation

_INLINE = frozenset(
    ["", "a", "abbr", "b", "bdi", "code", "em", "i", "mark", "small", "span", "strong", "sub", "sup", "u"]
)
_TWIN = re.compile(r"(.+?) \((.+)\)")
_PATH_DEPTH = 5
UNKNOWN_TAG = "?"


def tidy(text: str) -> str:
    return " ".join(text.split())


def fold(text: str) -> str:
    """Returns a form that is equal for texts which differ only in case, spacing or invisible marks."""
    return re.sub(r"[\s\u200b-\u200f\u2066-\u2069]+", "", unicodedata.normalize("NFKC", text).casefold())


def _with_outline(observation: Observation) -> Observation:
    """Makes a flat outline from names and lines, for an observation from a release that recorded none."""
    outline: list[tuple[int, str, str]] = [(-1, UNKNOWN_TAG, "")]

    def add(parent: int, text: str = "") -> int:
        outline.append((parent, UNKNOWN_TAG, ""))
        node = len(outline) - 1
        if text:
            outline.append((node, "", text))
        return node

    twins = [_TWIN.fullmatch(each.name) for each in observation.elements]
    stems = [twin[1] if twin else each.name for twin, each in zip(twins, observation.elements, strict=True)]
    elements = []
    for element, twin in zip(observation.elements, twins, strict=True):
        label, cell = (twin[1], twin[2]) if twin and stems.count(twin[1]) > 1 else (element.name, "")
        row = add(0)
        if cell and not cell.isdigit():
            add(row, cell)
        elements.append(element.model_copy(update={"label": label, "node": add(row)}))
    for line in filter(None, observation.text.split("\n")):
        row = add(0)
        for cell in line.split(" ; "):
            add(row, cell)
    return observation.model_copy(update={"elements": elements, "outline": outline})


class Page:
    """An observation's outline as a tree. A node is an index into the outline."""

    def __init__(self, observation: Observation) -> None:
        self.is_outlined = bool(observation.outline)
        self.observation = observation if self.is_outlined else _with_outline(observation)
        self.url, self.elements = observation.url, self.observation.elements
        self._outline = self.observation.outline
        # A parent comes before its children. Anything else, from a broken client, would be a circle.
        self._parents = [parent if 0 <= parent < node else -1 for node, (parent, _, _) in enumerate(self._outline)]
        self._tags = [re.split(r"[#.\[]", selector, maxsplit=1)[0] for _, selector, _ in self._outline]
        self.nodes = range(len(self._outline))

    def named(self, name: str | None) -> Element | None:
        return next((each for each in self.elements if each.name == name), None)

    def node_of(self, element: Element) -> int | None:
        return element.node if element.node in self.nodes else None

    def tag(self, node: int) -> str:
        """Returns the node's tag, which is empty for a text."""
        return self._tags[node]

    def selector(self, node: int) -> str:
        return self._outline[node][1]

    def id(self, node: int) -> str:
        return "".join(re.findall(r"#([^.\[]+)", self.selector(node)))

    def classes(self, node: int) -> list[str]:
        return re.findall(r"\.([^.\[]+)", self.selector(node))

    def lineage(self, node: int | None) -> Iterator[int]:
        """Yields the node, then its ancestors."""
        while node is not None and node >= 0:
            yield node
            node = self._parents[node]

    def parent(self, node: int) -> int:
        """Returns the node's parent, which is -1 for a root."""
        return self._parents[node]

    @cached_property
    def _children(self) -> dict[int, list[int]]:
        children: dict[int, list[int]] = {}
        for node, parent in enumerate(self._parents):
            children.setdefault(parent, []).append(node)
        return children

    def children(self, node: int) -> list[int]:
        return self._children.get(node, [])

    def below(self, node: int) -> Iterator[int]:
        """Yields the node and all that it holds, in document order."""
        waiting = [node]
        while waiting:
            yield (each := waiting.pop())
            waiting += reversed(self.children(each))

    @cached_property
    def _texts(self) -> list[str]:
        texts = [text for _, _, text in self._outline]
        for node in reversed(self.nodes):
            if self._tags[node]:
                inner = "".join(texts[each] for each in self.children(node))
                texts[node] = inner if self._tags[node] in _INLINE else f" {inner} "
        return texts

    def text(self, node: int) -> str:
        return tidy(self._texts[node])

    @cached_property
    def cells(self) -> dict[int, str]:
        """Each text and each short stretch of them, by the outermost node that holds just that."""
        texts = {node: self.text(node) for node in self.nodes if len(self._texts[node]) <= 600}
        return {node: text for node, text in texts.items() if text and texts.get(self._parents[node]) != text}

    def text_before(self, node: int) -> int | None:
        """Returns the nearest text with a letter or a digit that comes before the node."""
        earlier = (each for each in range(node - 1, -1, -1) if re.search(r"\w", self._outline[each][2]))
        return next(earlier, None)

    @cached_property
    def _signatures(self) -> list[int]:
        known: dict[tuple[int, str], int] = {}
        signatures: list[int] = []
        for parent, tag in zip(self._parents, self._tags, strict=True):
            signatures.append(known.setdefault((signatures[parent] if parent >= 0 else -1, tag), len(known)))
        return signatures

    def signature(self, node: int) -> int:
        """Returns a number that is the same for nodes that are reached from the root through the same tags."""
        return self._signatures[node]

    def path(self, node: int) -> str:
        """Returns the selectors of the node and its nearest ancestors, without their numbers."""
        nearest = [*self.lineage(node)][:_PATH_DEPTH] if self.is_outlined else []
        return " ".join(re.sub(r"\d+", "", self.selector(each)) for each in nearest)

    def is_within(self, node: int | None, pattern: str) -> bool:
        return any(re.search(pattern, self.selector(each)) for each in self.lineage(node))

    def is_list_item(self, node: int) -> bool:
        """Tells whether the node has several texts, and two siblings that are built like it."""

        def build(each: int) -> object:
            return self.tag(each), self.classes(each)[:1], [self.tag(child) for child in self.children(each)][:2]

        if self.tag(node) in ("", "td", "th") or sum(not self.tag(each) for each in self.below(node)) < 2:
            return False
        siblings = self.children(self.parent(node))
        nearby = siblings[max(siblings.index(node) - 4, 0) :][:9]
        return [*map(build, nearby)].count(build(node)) > 2

    def peers(self, element: Element) -> list[Element]:
        """Returns the other elements of its role that stand in like places, as in the other rows of a list."""
        if (node := self.node_of(element)) is None:
            return []
        like = (each for each in self.elements if each.role == element.role and each is not element)
        return [e for e in like if (own := self.node_of(e)) is not None and self.signature(own) == self.signature(node)]

    @cached_property
    def headings(self) -> list[str]:
        tops = (self.text(node) for node in self.nodes if self._tags[node] in ("h1", "h2"))
        return [tidy(self.observation.title), *tops]
