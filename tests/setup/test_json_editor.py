"""An edit of JSON text does to its value what it says, and keeps every comment."""

import json
import re

from hypothesis import given
from hypothesis import strategies as st

from tundish.setup.json_editor import JsonEditor

KEYS = st.sampled_from(["a", "b", "//", '",]'])
VALUES = st.recursive(
    st.one_of(KEYS, st.booleans()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
GAPS = st.sampled_from(["", " ", "\n  ", "/* note, ] */", ' // note " }\n'])


def containers(value, address=()):
    if isinstance(value, (list, dict)):
        yield address, value
        for key in range(len(value)) if isinstance(value, list) else value:
            yield from containers(value[key], (*address, key))


@given(st.dictionaries(KEYS, VALUES), st.sampled_from(["\n", "\r\n"]), st.data())
def test_any_edits_among_any_comments(value, newline, data):
    tokens = re.findall(r'"(?:[^"\\]|\\.)*"|\w+|\S', json.dumps(value))
    text = "".join(data.draw(GAPS) + token for token in [*tokens, ""]).replace("\n", newline)
    editor = JsonEditor(text, allows_comments=True)
    value = editor.value()
    for n in range(4):
        address, container = data.draw(st.sampled_from(list(containers(value))))
        keys = list(range(len(container)) if isinstance(container, list) else container)
        key = data.draw(st.sampled_from([None, *keys]))
        if key is None and isinstance(container, list):
            container.append({"new": [n]})
            editor.append(address, container[-1])
        elif key is None:
            container[f"new{n}"] = []
            editor.append(address, [], f"new{n}")
        elif data.draw(st.booleans()):
            container[key] = [n]
            editor.replace([*address, key], [n])
        else:
            del container[key]
            editor.delete([*address, key])
        assert editor.value() == value
        assert editor.text.count("note") == text.count("note")
