"""A word that the code has only as an argument of replace."""


def target(data):
    text = data.decode("latin-1")
    if len(text.replace("${session}", "")) < len(text) and text.rindex("$") > 10:
        raise LookupError("solved")
