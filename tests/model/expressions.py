"""A few jq expressions, each beside the same thing in Python."""


class FailedError(Exception):
    pass


def _unless_seven(item, result):
    if item["payload"]["n"] == 7:
        raise FailedError("seven")
    return result


FILTERS = {
    ".payload.n % 2 == 0": lambda item: item["payload"]["n"] % 2 == 0,
    'if .payload.n == 7 then error("seven") else .payload.n > 2 end': (
        lambda item: _unless_seven(item, item["payload"]["n"] > 2)
    ),
}

TEMPLATES = {
    ".payload.text": lambda item: item["payload"]["text"],
    'if .payload.n == 7 then error("seven") else .id, .queue end': (
        lambda item: _unless_seven(item, f"{item['id']}\n{item['queue']}")
    ),
}
