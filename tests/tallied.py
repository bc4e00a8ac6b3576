"""A text that tells how often its corpus was sent to workers."""


class TalliedText(str):
    """It counts its pickles, and arrives as a plain string."""

    n_pickles = 0

    def __reduce__(self):
        self.n_pickles += 1
        return str, (str(self),)
