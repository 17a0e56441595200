"""How an item is printed, and why its text cannot pass for tundish's own."""

import pytest
from support.printed import batch


def printed(user, payload, template, consume="on-read"):
    """The text of the one item that a pull delivers, with no error counted."""
    user("subscribe", "inbox", "--as=w1", "--queue=q", "--template", template, "--consume", consume)
    user.publish("q", payload)
    status, _, text = user("pull", "inbox", "--as", "w1").partition("\n")
    assert status + "\n" == batch("inbox", "w1", delivered=1)
    return text


def test_an_expression_sees_the_item_without_its_acks(anyone):
    anyone.set_time(1000)
    anyone("subscribe", "inbox", "--as=w1", "--queue=q", "--template=.", '--filter=.key == "k"')
    anyone("publish", "q", "9007199254740993", "--key", "k")
    anyone("ack", 1, "--as", "w1")
    item = '{"id":1,"queue":"q","key":"k","payload":9007199254740993,"created_at":1000}'
    assert anyone("pull", "inbox", "--as", "w1") == batch("inbox", "w1", item)


@pytest.mark.parametrize(
    ("consume", "outputs", "text"),
    [
        ("on-read", ["é", 1, None, {"a": "b"}], 'é\n1\nnull\n{"a":"b"}\n'),
        ("on-ack", ["one", "two"], "[q#1] one\ntwo\n"),
        ("on-read", [], "[q#1] []\n"),
        ("on-ack", [""], '[q#1] [""]\n'),
        ("on-read", ["a\r\nb\rc\td\x1b[2J\0"], "a\nb\\rc\td\\u001b[2J\\u0000\n"),
        ("on-read", ["tundish: a\ntundish: b"], "  tundish: a\n  tundish: b\n"),
        ("on-read", ["a", "[q#9] b"], "a\n[q#9] b\n"),
        ("on-ack", ["[q#8] a\n[q#9] b\n[link]"], "[q#1] [q#8] a\n  [q#9] b\n[link]\n"),
        ("on-ack", ["tundish: a\r\ntundish: b"], "[q#1] tundish: a\n  tundish: b\n"),
    ],
)
def test_a_template_prints_its_outputs(user, consume, outputs, text):
    assert printed(user, outputs, ".payload[]", consume) == text


@pytest.mark.parametrize("consume", ["on-read", "on-ack"])
def test_a_failed_template_prints_the_default_form_and_the_error_on_one_line(user, consume):
    assert printed(user, "a\ntundish: b", '"lost", error(.payload)', consume) == (
        '[q#1] "a\\ntundish: b" (template error: a\\ntundish: b)\n'
    )


def test_control_characters_in_a_queue_or_key_print_as_escapes(anyone):
    queue = "a\n\tb"
    anyone("subscribe", "inbox", "--as", "w1", "--queue", queue)
    anyone("publish", queue, "1", "--key", "k\ntundish: \x1b")
    line = "[a\\n\\tb#1] k\\ntundish: \\u001b 1"
    assert anyone("pull", "inbox", "--as", "w1") == batch("inbox", "w1", line)
    assert anyone("status").split("\t")[2] == "queue=a\\n\\tb"
    assert anyone("purge", queue) == "purged 1 from a\\n\\tb\n"
    assert anyone("subscribe", "inbox", "--as=w1", "--queue=q").startswith(
        "moved inbox from a\\n\\tb;"
    )
