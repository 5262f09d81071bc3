"""The order of triage's work. Nothing is run."""

from fairwing.triage.lifecycle.agenda import Agenda, Phase


def test_every_finding_is_confirmed_before_any_is_shrunk_and_the_doubted_come_last():
    agenda, done = Agenda(), []

    def task(name):
        done.append(f"confirm {name}")
        yield
        yield Phase.SHRINKING
        done.append(f"shrink {name}")
        yield Phase.EXPLAINING
        done.append(f"explain {name}")

    agenda.add(task("doubted"), Phase.DOUBTED)
    agenda.add(task("a"), Phase.CONFIRMING)
    agenda.add(task("b"), Phase.CONFIRMING)
    assert agenda.waiting == 2
    while agenda:
        agenda.step()
    steps = "confirm", "shrink", "explain"
    assert done[:6] == [f"{step} {name}" for step in steps for name in "ab"]
    assert done[6:] == [f"{step} doubted" for step in steps]
