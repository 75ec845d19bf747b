"""The errors that a user can mend. Each message names the file or value, and the cause."""


class AscError(Exception):
    """Base of the family; the command line prints these without a traceback."""


class InputError(AscError, ValueError):
    """A file, table or argument cannot be used as given."""


class AudioError(InputError):
    """One recording cannot be read. Jobs over many recordings name it and go on."""


class DownloadError(AscError):
    """A data set or a shared store could not be fetched."""


class TrainingError(AscError):
    """A training cannot go on."""
