"""Reading a web page or a DOT graph back."""

import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.texts, self.tags, self.attributes, self.deepest, self._open = [], set(), [], 0, []
        self.feed(source)
        assert not self._open

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes
        self._open += [tag] * (tag not in ("meta", "br"))
        self.deepest = max(self.deepest, len(self._open))

    def handle_endtag(self, tag):
        assert self._open.pop() == tag

    def handle_data(self, data):
        self.texts.append(data)


def render_with_dot(source):
    if shutil.which("dot") is None:
        pytest.skip("Graphviz's dot is not installed")
    result = subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True, check=True)
    assert b"label" not in result.stderr
    return ["".join(text.itertext()) for text in ElementTree.fromstring(result.stdout).findall(".//{*}text")]
