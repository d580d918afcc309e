"""Tells a table's row or a list's entry by its markup."""

import re
from collections.abc import Sequence

from backseat_shared.routines.page import Page

ROW_MARKUP = r"^(tr|li|article)\b|\[(row|listitem|option|treeitem)\]"


def is_marked_row(node: int, page: Page) -> bool:
    return re.search(ROW_MARKUP, page.selector(node)) is not None


def is_entry(node: int, page: Page) -> bool:
    """Tells whether the node is marked as a row, or is built like the nodes beside it."""
    return is_marked_row(node, page) or page.is_list_item(node)


def up_to_row(holders: Sequence[int], page: Page) -> Sequence[int]:
    """Returns the holders up to and with the first that is marked as a row, or none if there is no row."""
    return next((holders[: at + 1] for at, node in enumerate(holders) if is_marked_row(node, page)), [])
