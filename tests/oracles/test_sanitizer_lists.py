"""--sanitize with sanitizers that cannot be linked together."""

from pathlib import Path

from support import fairwing, findings, fuzz, harness, seeds, write

SOURCE = harness(
    """
    char *volatile block = malloc(4);
    if (STARTS("past")) sink = block[4];
    if (STARTS("unset") && block[0] == 'x') sink++;
    if (STARTS("race")) {
      pthread_t threads[2];
      for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, add, NULL);
      for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    }
    free(block);
    """,
    """#include <pthread.h>
    static int total, added;
    /* Each waits for the other, in a way that orders nothing, so that the race is always seen. */
    static void *add(void *turn) {
      int first = __atomic_fetch_add(&added, 1, __ATOMIC_RELAXED);
      if (first % 2) usleep(20000);
      total++;
      return turn;
    }""",
)


def test_each_gets_a_build_and_a_command_that_replays_its_findings():
    write(h_c=SOURCE)
    options = "--sanitize=memory,address,thread", "--seeds", seeds(b"past", b"unset", b"race")
    said = fuzz("h.c", *options, runs=10, expect=1).stdout
    builds = {each["summary"].split()[0]: each["build"] for each in findings()}
    assert {name: build and Path(build).name for name, build in builds.items()} == {
        "heap-buffer-overflow": None,
        "use-of-uninitialized-value": "h.memory",
        "data": "h.thread",
    }
    assert "fairwing replay --sanitize=thread" in said
    replayed = fairwing("replay", "--sanitize=memory,address,thread", "h.c", "seeds", expect=1)
    assert "0 ran cleanly, 3 failed" in replayed.stdout
