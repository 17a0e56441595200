"""The cache holds code. What is damaged, or open to another user, is never run."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from support import hazards
from support.hazards import item_lines, pull, subscribe
from support.user import finish

NOBODY = 65534


def give_away(path):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file to another user")
    os.chown(path, NOBODY, NOBODY)


def rewrite_keeping_the_date(path, content):
    date = path.stat().st_mtime
    path.write_bytes(content)
    os.utime(path, (date, date))


exposures = pytest.mark.parametrize(
    "expose",
    [
        pytest.param(lambda file: file.chmod(0o602), id="file-open-to-all"),
        pytest.param(lambda file: file.chmod(0o620), id="file-open-to-group"),
        pytest.param(lambda file: file.parent.chmod(0o1777), id="folder-open-to-all"),
        pytest.param(lambda file: file.parent.chmod(0o770), id="folder-open-to-group"),
        pytest.param(give_away, id="file-of-another"),
        pytest.param(lambda file: give_away(file.parent), id="folder-of-another"),
    ],
)
damages = pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda data: b"", id="empty"),
        pytest.param(lambda data: data[: len(data) // 8], id="truncated"),
        pytest.param(lambda data: bytes(len(data)), id="zeros"),
    ],
)


@pytest.fixture
def library(user):
    subscribe(user, "--filter", '.payload.text | test("^a")', "--template", ".payload | tojson")
    user.publish("q", {"text": "a"})
    (library,) = user.cache.glob("*.so")
    return library


def is_loaded(user, library):
    """Whether a new evaluator maps this very file."""
    with library.open("rb") as kept:  # So that no new file can take its inode.
        stream = user.start("publish", "other", "--each", "--jq", ".")
        assert hazards.send(stream, 1).isdigit()
        maps = Path(f"/proc/{hazards.children(stream)[0]}/maps").read_text()
        inode = os.fstat(kept.fileno()).st_ino
    return bool(re.search(rf" {inode} +{re.escape(str(library))}", maps))


@exposures
def test_a_library_that_another_user_can_write_is_not_loaded(user, library, expose):
    assert is_loaded(user, library)
    expose(library)
    assert not is_loaded(user, library)


@damages
def test_a_damaged_library_is_replaced(user, library, damage):
    sound = library.read_bytes()
    library.write_bytes(damage(sound))
    assert item_lines(pull(user)) == ['{"text":"a"}']
    assert library.read_bytes() == sound


def test_a_truncated_library_is_replaced_whatever_its_date(user, library):
    rewrite_keeping_the_date(library, library.read_bytes()[:100_000])
    assert item_lines(pull(user)) == ['{"text":"a"}']


def test_a_library_with_a_bad_block_blames_no_item(user, library):
    sound, expected = library.read_bytes(), pull(user, "--peek")
    for start in range(0, 800_000, 40_960):
        rewrite_keeping_the_date(library, sound[:start] + bytes(4096) + sound[start + 4096 :])
        assert pull(user, "--peek") == expected, start


@pytest.mark.parametrize("instead", ["true", "touch tundish", "ln -s nowhere tundish"])
def test_everything_works_when_the_cache_is_gone(user, library, instead):
    shutil.rmtree(user.cache)
    assert user.shell(instead, cwd=user.cache.parent).code == 0
    assert item_lines(pull(user)) == ['{"text":"a"}']


class TestBytecode:
    @pytest.fixture(params=["built-by-this-python", "built-by-another"])
    def user(self, request, make_user, built, tmp_path):
        if request.param == "built-by-this-python":
            return make_user(built)
        program = hazards.copy_of(built, tmp_path / "copy")
        tag = sys.implementation.cache_tag.encode()
        assert tag in program.read_bytes()[:4096]
        program.write_bytes(program.read_bytes().replace(tag, tag.upper(), 1))
        return make_user(program)

    @pytest.fixture
    def image(self, user):
        assert user.publish("q", 1) == [1]
        (image,) = user.cache.glob("image-*")
        return image

    def test_a_running_command_outlives_the_image_that_it_mapped(self, user, image):
        stream = user.start("publish", "q", "--each")
        assert hazards.send(stream, 1) == "2"
        assert str(image) in Path(f"/proc/{stream.pid}/maps").read_text()
        shutil.rmtree(user.cache)
        result = finish(stream, "2\n{oops}")
        assert result.out == "3\n" and "line 3" in result.err

    @damages
    def test_a_damaged_image_is_replaced(self, user, image, damage):
        damaged = damage(image.read_bytes())
        image.write_bytes(damaged)
        assert user("list") == "q\t1\n"
        assert image.read_bytes() != damaged

    def test_a_truncated_image_is_replaced_whatever_its_date(self, user, image):
        rewrite_keeping_the_date(image, image.read_bytes()[:100_000])
        assert user("list") == "q\t1\n"

    def test_an_image_with_one_wrong_word_is_not_run(self, user, image):
        image.write_bytes(image.read_bytes().replace(b"no item ", b"NO ITEM "))
        assert user.fails(2, "show", 9) == "no item 9"

    @exposures
    def test_an_image_that_another_user_can_write_is_not_run(self, user, image, expose):
        rewrite_keeping_the_date(image, image.read_bytes().replace(b"no item ", b"NO ITEM "))
        assert user.fails(2, "show", 9) == "NO ITEM 9"
        expose(image)
        assert user.fails(2, "show", 9) == "no item 9"
