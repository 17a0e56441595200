"""The rules of delivery, as pure code: no SQL, no clock and no I/O."""
