"""Markdown's comments are left out, as they are for people, except in code."""

import pytest

from tundish.text.markup import without_comments


@pytest.mark.parametrize(
    ("markdown", "seen"),
    [
        ("a <!-- b --> c <!--\n\nd\n--> e", "a  c  e"),
        ("<!-->a<!--->b", "ab"),
        ("a\n<!-- never closed\nb", "a\n"),
        ("a ` b <!-- c -->", "a ` b "),
        ("`a\n\n<!-- b --> `", "`a\n\n `"),
        ("`a\n<!-- b --> `", "`a\n `"),
        ("\\`a <!-- b --> `", "\\`a  `"),
        ("<!-- ``` -->\n<!-- b -->", "\n"),
        ("<!--\n```\n-->a<!-- b -->", "a"),
        ("```\na\n```\n<!-- b -->", "```\na\n```\n"),
        ("```a``` <!-- b -->", "```a``` "),
        ("a\n    <!-- b -->", "a\n    "),
    ],
)
def test_comments_are_left_out(markdown, seen):
    assert without_comments(markdown) == seen


@pytest.mark.parametrize(
    "markdown",
    [
        "`<!-- a -->`",
        "`` ` <!-- a --> ``",
        "```html\r\n<!-- a -->\r\n```",
        "````\n```\n<!-- a -->\n````",
        "> ~~~\n> <!-- a -->",
        "a\n\n    <!-- b -->",
        "\\<!-- a -->",
        "a <!-- is how one starts",
        "x <!-- " * 50_000,
        "".join("`" * n + " " for n in range(1, 600)) + "x <!--",
    ],
    ids=range(10),
)
def test_code_and_what_is_no_comment_stay(markdown):
    assert without_comments(markdown) == markdown
