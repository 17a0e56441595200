"""Drives the JSON and text readers with bytes that arrive in pieces."""

from hypothesis import strategies as st

from tundish.errors import InputError

cuts = st.lists(st.integers(0, 120), max_size=8)


def read(reader, chunks):
    """The payloads that came out, and the message of the error that followed them, if any."""
    payloads = []
    try:
        for arrival in reader.read(chunks):
            for payload in arrival:
                payloads.append(payload)
    except InputError as error:
        return payloads, str(error)
    return payloads, None


def pieces(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


def split(data, cuts):
    edges = sorted({cut % (len(data) + 1) for cut in cuts} | {0, len(data)})
    return [data[start:end] for start, end in zip(edges, edges[1:])]


def given_out_before_waiting(reader, chunks):
    """For each chunk, the payloads that came out before the reader asked for another."""
    arrivals = []

    def source():
        for chunk in chunks:
            arrivals.append([])
            yield chunk
        arrivals.append([])

    for arrival in reader.read(source()):
        arrivals[-1].extend(arrival)
    return arrivals[:-1]
