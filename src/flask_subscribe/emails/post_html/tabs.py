"""Tabs, which mail cannot switch. Each is shown, under its label."""

from .conversion import Conversion
from .tree import Element, Node, Replacement


def convert(element: Element, _post: Conversion) -> Replacement:
    if "tabbed-set" not in element.classes:  # PyMdown's
        return None
    labels = (element.find_class("tabbed-labels") or element).elements("label")
    contents = [each for each in element.elements() if "tabbed-content" in each.classes]
    panels = (
        contents[0].elements() if "tabbed-alternate" in element.classes and contents else contents
    )
    if not labels or len(labels) != len(panels):
        return None
    boxes: list[Node] = []
    for label, panel in zip(labels, panels, strict=True):
        title = Element("p", label.children, look="callout-title")
        boxes.append(Element("div", [title, panel], look="callout"))
    return boxes
