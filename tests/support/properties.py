"""Settings for property tests."""

from hypothesis import HealthCheck, settings


def examples(count):
    """Run this many examples, or more if the profile asks for more."""
    return settings(
        max_examples=max(count, settings().max_examples),
        suppress_health_check=[HealthCheck.too_slow],
    )
