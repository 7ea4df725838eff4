import threading
from concurrent.futures import ThreadPoolExecutor

from similarities.runtime.cached import cached


def test_two_instances_compute_side_by_side_and_each_once():
    meeting = threading.Barrier(2, timeout=5)

    class Slow:
        @cached
        def place(self):
            return meeting.wait()

    both = [Slow(), Slow()]
    with ThreadPoolExecutor(2) as pool:
        places = list(pool.map(lambda each: each.place, both))
    assert sorted(places) == [0, 1] and [each.place for each in both] == places
