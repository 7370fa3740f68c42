"""The errors that vagus raises on purpose. Each message is written for the person who will read it."""


class VagusError(Exception):
    """Something that vagus can explain. The command line prints it without a traceback."""


class Refused(VagusError):
    """The request is at fault. An answerer raises this for bad input, and the asker gets it unchanged."""


class NoAnswerer(VagusError):
    """No running plugin answers the query."""


class QueryTimeout(VagusError):
    """The answer did not come in time."""


class AnswerFailed(VagusError):
    """The answerer is at fault: it raised, or it stopped while answering."""


class PluginError(VagusError):
    """A plugin broke its manifest or misused the API. The message says how to mend it."""
