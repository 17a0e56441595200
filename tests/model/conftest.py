import pytest

pytest.register_assert_rewrite("model.commands", "model.promises")
