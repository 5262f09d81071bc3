"""A name that has to be the same in three places, each of which is checked before its spelling."""


def target(created: list[str], opened: str, removed: dict[str, int]) -> None:
    if len(opened) > 2 and opened in created and opened in removed and opened == "Trash":  # noqa: SIM102
        if removed[opened] == 77 * len(created):
            raise LookupError("solved")
