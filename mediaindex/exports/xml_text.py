"""Build XML documents from text that may hold any character."""

import re
from xml.etree import ElementTree as ET

from mediaindex.core.text import to_printable

_NONCHARACTERS = re.compile("[\ufffe\uffff]")


def to_xml_text(value: object) -> str:
    """Return `value` as one line, without the characters that XML 1.0 forbids."""
    return _NONCHARACTERS.sub("\N{REPLACEMENT CHARACTER}", to_printable(value))


def add_element(
    parent: ET.Element, tag: str, text: object = None, **attributes: object
) -> ET.Element:
    """Append a child, without the attributes that are None or empty."""
    texts = {
        name: to_xml_text(value) for name, value in attributes.items() if value not in (None, "")
    }
    element = ET.SubElement(parent, tag, texts)
    if text is not None:
        element.text = to_xml_text(text)
    return element


def serialize_document(root: ET.Element) -> str:
    ET.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ET.tostring(root, "unicode")}\n'
