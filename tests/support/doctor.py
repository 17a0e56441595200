"""Reading what `doctor` says."""


def findings(output, verdict):
    lines = [line.split(None, 1) for line in output.splitlines()]
    return dict(rest.split(": ", 1) for word, rest in lines if word == verdict)


def faults(user, **options):
    result = user.run("doctor", **options)
    found = findings(result.out, "FAULT")
    assert (result.code, result.err) == (1, f"tundish: found faults in: {', '.join(found)}\n")
    return found
